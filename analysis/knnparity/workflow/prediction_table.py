"""Read new rows, and append a fitted model's prediction columns to them."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from knnparity.arrays import BoolArray
from knnparity.console import print_message
from knnparity.data.dataset import Dataset
from knnparity.errors import InputError
from knnparity.io.formats.dispatch import Source
from knnparity.io.options import ReadOptions
from knnparity.io.reader import read_new_rows
from knnparity.io.schema.label_values import restore_labels, restore_target_column
from knnparity.job import Job
from knnparity.parallel.cluster import check_cluster
from knnparity.parallel.threads import limit_threads, resolve_thread_count
from knnparity.studies.evaluate.estimator import FittedEstimator
from knnparity.studies.evaluate.fitting import Model, predict_rows
from knnparity.text import format_count

_BLOCK_ROW_COUNT = 5_000


@dataclass(frozen=True)
class NewRows:
    """The rows to predict."""

    original: pd.DataFrame
    features: pd.DataFrame
    """Parsed as the training table's features were."""
    is_from_file: bool


def read_rows(new: Source, dataset: Dataset, options: ReadOptions, job: Job) -> NewRows:
    """Read `new` like `dataset`. Call this before a fit, so that bad input fails early."""
    if job.scheduler:
        check_cluster(job.scheduler)
    original, features = read_new_rows(new, dataset, options)
    if features.empty:
        raise InputError("The new table has no rows to predict.")
    return NewRows(original, features, isinstance(new, str | PathLike))


def build_prediction_table(
    model: Model, dataset: Dataset, rows: NewRows, job: Job, explain: bool, restore_types: bool
) -> pd.DataFrame:
    """Return `rows` with the predictions of `model`, which was fitted on `dataset`.

    Unless `restore_types`, labels and the lists of an explanation are text.
    """
    original, features = rows.original, rows.features
    with limit_threads(resolve_thread_count(job.jobs)):
        # A local search is already multithreaded, but an explanation's lists are slow and large.
        block_size = _BLOCK_ROW_COUNT if job.scheduler or explain else len(features)
        blocks = [features.iloc[i : i + block_size] for i in range(0, len(features), block_size)]
        shared = model, dataset, explain, restore_types
        tables = job.map(_predict_block, shared, blocks, "predict")
    predictions = pd.concat(tables).set_axis(original.index)
    is_missing = features.isna().to_numpy()
    _print_summary(model, dataset.name, is_missing)
    if (is_empty_row := is_missing.all(axis=1)).any():
        is_flag = predictions.columns.isin(["tied", "out_of_range"])
        predictions.iloc[is_empty_row, ~is_flag] = np.nan
        predictions.iloc[is_empty_row, is_flag] = False
    if restore_types:
        if rows.is_from_file:
            original = restore_target_column(original, dataset)
        for name in predictions.columns.intersection(["predicted", "at_threshold"]):
            predictions[name] = restore_labels(predictions[name], dataset)
    while conflicts := [name for name in predictions if name in original.columns]:
        print_message(
            f"The new table already has a column {conflicts[0]!r}, so added columns end in _knn."
        )
        predictions = predictions.add_suffix("_knn")
    return pd.concat([original, predictions], axis="columns")


def _predict_block(
    shared: tuple[Model, Dataset, bool, bool], features: pd.DataFrame
) -> pd.DataFrame:
    model, dataset, explain, restore_types = shared
    table = predict_rows(model, features, dataset)
    if not explain or isinstance(model, FittedEstimator):
        return table
    explanation = model.explain(features)
    # Number the neighbors as the results do: the training file's data rows, from 1.
    row_numbers = dataset.target.index.to_numpy() + 1
    explanation["neighbors"] = [row_numbers[rows].tolist() for rows in explanation["neighbors"]]
    if not restore_types:
        explanation = pd.DataFrame(np.frompyfunc(_format_list, 1, 1)(explanation), dtype=object)
    return pd.concat([table, explanation.set_axis(table.index)], axis="columns")


def _format_list(items: list[Any]) -> str:
    """Join `items`, which have one type, with semicolons. Floats get four significant digits.

    >>> _format_list([0.123456, 2.0]), _format_list([123456, 7]), _format_list([])
    ('0.1235; 2', '123456; 7', '')
    """
    item_format = "%.4g" if items and isinstance(items[0], float) else "%s"
    return "; ".join([item_format] * len(items)) % tuple(items)


def _print_summary(model: Model, table_name: str, is_missing: BoolArray) -> None:
    is_empty_row = np.asarray(is_missing.all(axis=1))
    predicted = f"Predicted {format_count(int((~is_empty_row).sum()), 'row')}"
    if isinstance(model, FittedEstimator):
        print_message(f"{predicted} with the estimator, fitted on {table_name}.")
    else:
        k = model.best_params_["k"]
        print_message(f"{predicted} from the {k} nearest neighbours in {table_name}.")
        if imputed_count := int((is_missing.any(axis=1) & ~is_empty_row).sum()):
            print_message(f"Imputed missing values in {imputed_count:,} of them from {table_name}.")
    if empty_count := int(is_empty_row.sum()):
        print_message(f"Skipped {format_count(empty_count, 'row')} with every feature missing.")
