"""A trial deletes cells, imputes them with one method, and cross-validates a random forest."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from knnparity.arrays import FloatArray
from knnparity.data.dataset import Dataset
from knnparity.data.row_codes import decode_classes
from knnparity.evaluate.resample import Predictions, resample
from knnparity.evaluate.splits import stratified_folds
from knnparity.job import Job
from knnparity.preprocessing.forest_imputer import ForestImputer
from knnparity.preprocessing.preprocessor import Preprocessor, fit_preprocessor
from knnparity.preprocessing.random_forest import SmallForest

ARM_LABELS = {
    "complete": "Nothing deleted",
    "zero": "Zero",
    "mean": "Mean",
    "median": "Median",
    "forest": "Forest",
    "unsplit": "Forest, before the split",
    "leaking": "Forest that sees the label (leaks)",
}
MASKED_PERCENT = 20
"""Where no cell is deleted, imputation error is measured by masking this percentage of the
observed cells of the incomplete columns."""


@dataclass(frozen=True)
class Trial:
    """Trials with equal `round` share folds and deleted cells, so their differences are paired."""

    arm: str
    percent: int
    """The percentage of the observed cells to delete."""
    round: int
    shuffled: bool = False
    """Permute the labels first, as a negative control."""


@dataclass(frozen=True)
class Experiment:
    data: Dataset
    fold_count: int
    tree_count: int
    imputer: ForestImputer
    seed: int

    def run_trials(self, trials: Sequence[Trial], job: Job, label: str) -> pd.DataFrame:
        """Return a row per trial and fold, with the fields of `Trial` and of `Resampled.fits`.

        Additional columns: `correct_count`; the CPU times `filling_seconds` and `forest_seconds`;
        and `squared_error`, the sum of squared standardized errors over `cell_count` imputed cells.
        """
        return pd.concat(job.map(_run_trial, self, trials, label), ignore_index=True)


def delete_cells(features: pd.DataFrame, percent: int, seed: int) -> pd.DataFrame:
    """Set `percent` of the observed cells to NaN. For one `seed`, the deleted sets are nested.

    >>> int(delete_cells(pd.DataFrame(np.ones((10, 5))), 70, seed=1).isna().sum().sum())
    35
    """
    observed = np.random.default_rng(seed).permutation(np.flatnonzero(features.notna()))
    is_deleted = np.zeros(features.size, bool)
    is_deleted[observed[: round(len(observed) * percent / 100)]] = True
    return features.mask(is_deleted.reshape(features.shape))


def impute_before_splitting(
    features: pd.DataFrame, target: pd.Series | None, imputer: ForestImputer, seed: int
) -> pd.DataFrame:
    """Impute all rows together, test rows included. A `target` leaks into the imputed values."""
    inputs = features.set_axis(map(str, range(features.shape[1])), axis="columns")
    if target is not None:
        inputs = inputs.assign(label=target)
    transformer = Preprocessor("none", imputer, random_state=seed).fit(inputs)
    imputed = features.copy()
    indices = inputs.columns.get_indexer(transformer.numeric_features_).tolist()
    for index, values in zip(indices, transformer.transform(inputs).T, strict=False):
        imputed.isetitem(index, values)
    return imputed


class _SerialJob(Job):
    """Runs tasks in order with no progress bar, because a trial already runs in a worker."""

    def map(
        self,
        function: Callable[[Any, Any], Any],
        shared: Any,
        tasks: Sequence[Any],
        label: str,
        *,
        max_threads: int | None = None,
    ) -> list[Any]:
        return [function(shared, task) for task in tasks]


def _run_trial(experiment: Experiment, trial: Trial) -> pd.DataFrame:
    job, data = _SerialJob(experiment.seed), experiment.data
    label_seed, deletion_seed, fold_seed, tree_seed = (
        job.seed_for(name, trial.round) for name in ("labels", "holes", "folds", "trees")
    )
    if trial.shuffled:
        order = np.random.default_rng(label_seed).permutation(len(data))
        data = replace(data, target=data.target.iloc[order].set_axis(data.target.index))
    original = data.features
    features = masked = delete_cells(original, trial.percent, deletion_seed)
    if not trial.percent:
        incomplete = original.loc[:, original.isna().any()]
        masked = original.copy()
        masked[incomplete.columns] = delete_cells(incomplete, MASKED_PERCENT, deletion_seed)

    start_time = time.process_time()
    if trial.arm in ("unsplit", "leaking"):
        target = data.target if trial.arm == "leaking" else None
        features = masked = impute_before_splitting(features, target, experiment.imputer, tree_seed)
    presplit_seconds = time.process_time() - start_time

    imputers = {"forest": experiment.imputer, "zero": "zero", "median": "median"}
    preprocessor = Preprocessor("none", imputers.get(trial.arm, "mean"))
    method = _ImputeThenClassify(preprocessor, experiment.tree_count, tree_seed, masked, original)
    folds = stratified_folds(data.target.array.codes, data.groups, experiment.fold_count, fold_seed)
    resampled = resample(replace(data, features=features), {trial.arm: method}, folds, job, "")
    resampled.raise_on_failed_fit(f"The imputation method {trial.arm!r}")
    fits = resampled.fits
    return fits.assign(
        **vars(trial),
        correct_count=(fits["accuracy"] * fits["test_rows"]).round(),
        filling_seconds=fits["filling_seconds"] + presplit_seconds / len(fits),
    )


@dataclass(frozen=True)
class _ImputeThenClassify:
    """Also imputes the test rows of `masked`, and measures the error against `original`."""

    preprocessor: Preprocessor
    tree_count: int
    seed: int
    """The repetition's seed. It replaces the per-fit seed, so all arms draw the same tree rows."""
    masked: pd.DataFrame
    original: pd.DataFrame

    def __call__(self, train: Dataset, test: pd.DataFrame, seed: int) -> Predictions:
        rows = pd.concat([train.features, test, self.masked.loc[test.index]])
        start_time = time.process_time()
        transformer = fit_preprocessor(self.preprocessor, train.features, self.seed)
        x_train, x_test, x_masked = np.split(
            transformer.transform(rows), [len(train), len(train) + len(test)]
        )
        imputed_time = time.process_time()
        one_hot = np.eye(len(train.classes))[train.target.array.codes]
        forest = SmallForest(self.tree_count, "sqrt", random_state=self.seed).fit(x_train, one_hot)
        codes = forest.predict(x_test).argmax(axis=1)
        seconds = {
            "filling_seconds": imputed_time - start_time,
            "forest_seconds": time.process_time() - imputed_time,
        }
        errors = self._compute_errors(x_masked, test.index, transformer.numeric_features_)
        return Predictions(
            decode_classes(codes, train),
            details=seconds | {"squared_error": errors @ errors, "cell_count": len(errors)},
        )

    def _compute_errors(
        self, imputed: FloatArray, rows: pd.Index, columns: list[str]
    ) -> FloatArray:
        """Return the error of each masked cell, in standard deviations of its column."""
        original = self.original[columns].to_numpy(np.float64)
        std, indices = np.nanstd(original, axis=0), self.original.index.get_indexer(rows)
        errors = (imputed[:, : len(columns)] - original[indices]) / np.where(std, std, np.nan)
        is_masked = np.isnan(self.masked[columns].to_numpy(np.float64)[indices])
        return np.asarray(errors[is_masked & ~np.isnan(errors)])
