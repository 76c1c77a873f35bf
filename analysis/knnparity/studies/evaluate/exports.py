"""Extra files for the results directory: the CrossTables, and reproduce.R with its folds."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from knnparity.arrays import IndexArray
from knnparity.data.dataset import Dataset
from knnparity.evaluate.groups import apply_grouping
from knnparity.evaluate.scoring import get_probability_column
from knnparity.parallel.local import compute_max_threads, run_in_threads
from knnparity.parallel.threads import resolve_thread_count
from knnparity.rbridge.script import PreparedFold, build_reproduction_files
from knnparity.result import Result
from knnparity.studies.evaluate.designs import build_design_splits
from knnparity.studies.evaluate.fitting import ModelMethod
from knnparity.studies.evaluate.settings import Settings


def iter_prepared_folds(
    data: Dataset, settings: Settings, result: Result
) -> Iterator[PreparedFold]:
    """Rebuild each outer fold's matrices from the choices stored in `result`, without tuning."""
    data, folds = apply_grouping(data, settings.repeats), list(result.tables["folds"].itertuples())
    design_rows = {split.name: split.train for split in build_design_splits(data) or ()}
    shared = data, settings, result, design_rows
    # One fold per thread at a time, so that the matrices of all folds are never in memory together.
    batch_size = min(resolve_thread_count(), compute_max_threads(data.features.size))
    for start in range(0, len(folds), batch_size):
        batch = folds[start : start + batch_size]
        yield from list(run_in_threads(_prepare_fold, shared, batch, None, batch_size))


def _prepare_fold(
    shared: tuple[Dataset, Settings, Result, dict[str, IndexArray]], fold: Any
) -> PreparedFold:
    data, settings, result, design_rows = shared
    predictions = result.rows["predictions"]
    reported = predictions[predictions["fold"] == fold.fold]
    is_test = np.isin(data.target.index + 1, reported["row"])
    train_rows = design_rows.get(fold.fold, np.flatnonzero(~is_test))
    train, test = data.take(train_rows), data.take(np.flatnonzero(is_test))
    choices = {"k": int(fold.k), "weighting": fold.weighting}
    choices |= {"min_sensitivity": None, "min_specificity": None}
    method = ModelMethod(settings.model_copy(update=choices), "majority")
    model = method.build_knn(train, int(fold.seed)).fit(train.features, train.target)
    return PreparedFold(
        name=fold.fold,
        train=model.train_matrix_,
        test=model.transform(test.features),
        train_labels=train.target.array,
        test_labels=test.target.array,
        encoded_column_count=len(model.encoder_.sources_),
        k=int(fold.k),
        seed=int(fold.seed),
        positive=data.positive,
        threshold=None if math.isnan(fold.threshold) else float(fold.threshold),
        uses_threshold=result.facts["decision"] == "threshold",
        reported=reported,
        reported_values=reported[_get_value_columns(data)].to_numpy(np.float64),
    )


def _get_value_columns(data: Dataset) -> list[str]:
    return list(map(get_probability_column, data.classes)) or ["predicted"]


def iter_exports(data: Dataset, settings: Settings, result: Result) -> Iterator[tuple[str, bytes]]:
    for name in ("crosstable", "cohort_crosstable"):
        if name in result.facts:
            yield f"evaluate/{name}.txt", result.facts[name].encode()
    if settings.estimator is None:
        yield from build_reproduction_files(
            iter_prepared_folds(data, settings, result), data.classes
        )
