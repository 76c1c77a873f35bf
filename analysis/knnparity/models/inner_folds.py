"""Out-of-fold neighbor votes for every candidate distance and k, from a bounded number of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from knnparity.arrays import BoolArray, FloatArray, IndexArray
from knnparity.evaluate.splits import Split
from knnparity.preprocessing.distance import fit_distance
from knnparity.preprocessing.imputing_encoder import ImputingEncoder
from knnparity.preprocessing.weighting import DistanceMap
from knnparity.rcompat.base.scaling import ScalingMethod
from knnparity.search.index import NeighborIndex

MAX_SCORED_ROWS = 1_500
"""On a larger table, a sample of this size chooses the weighting, and then k."""
MAX_THRESHOLD_ROWS = 100_000
"""A threshold that meets a minimum needs more rows: its error must be within the reported CI."""
_MAX_SCREENING_TRAIN_ROWS, _MAX_SCREENING_K = 2_500, 70
_MAX_POOL_ROWS = 15_000
"""To sample enough rows of a rare class, folds are added until they hold this many test rows."""
_MAX_TIED_ROWS = 600
"""R's `knn` fails at 1,000 voters, which this many equal rows can reach together with k others."""

PredictEachK = Callable[[NeighborIndex, FloatArray, np.ndarray, Sequence[int]], FloatArray]
"""Maps an index, test rows, training targets and ks to predictions of shape (ks, rows, ...)."""


@dataclass(frozen=True)
class OutOfFold:
    """Pooled predictions of the inner folds."""

    y_true: np.ndarray
    row_weights: FloatArray
    """The inverse of each row's sampling probability."""
    train_count: int
    """The number of training rows in the smallest fold."""
    weightings: Sequence[str]
    ks: list[int]
    predictions: FloatArray
    """Of shape (weightings, ks, rows, ...)."""
    has_excess_ties: BoolArray
    """For each weighting, whether it maps so many rows to one point that R could not verify it."""


@dataclass(frozen=True)
class InnerFolds:
    """The training rows of a tuned model, and their division into folds."""

    values: FloatArray
    y: np.ndarray
    strata: IndexArray
    folds: list[Split]
    encoder: ImputingEncoder
    scaling: ScalingMethod
    predict_each_k: PredictEachK
    seed: int

    def predict_sample(
        self, weightings: Sequence[str], ks: Sequence[int], max_rows: int | None = None
    ) -> OutOfFold:
        """Predict up to `max_rows` rows, each from all training rows of its fold."""
        folds = self._sample_test_rows(max_rows or MAX_SCORED_ROWS)
        return self._predict_folds(folds, weightings, ks)

    def screen_weightings(self, weightings: Sequence[str], ks: Sequence[int]) -> OutOfFold:
        """Like `predict_sample`, but from a sample of the training rows, so that it is cheap."""
        rng = np.random.default_rng(self.seed)
        folds = [
            replace(
                fold, train=_sample_rows(fold.train, self.strata, _MAX_SCREENING_TRAIN_ROWS, rng)
            )
            for fold in self._sample_test_rows(MAX_SCORED_ROWS)
        ]
        result = self._predict_folds(
            folds, weightings, [k for k in ks if k <= _MAX_SCREENING_K] or ks[:1]
        )
        # The scores must refer to the class proportions of the sampled training rows.
        strata = self.strata[np.concatenate([fold.test for fold in folds])]
        train_counts = np.bincount(self.strata[folds[0].train], minlength=strata.max() + 1)
        return replace(result, row_weights=_weight_rows(strata, np.maximum(train_counts, 1)))

    def _sample_test_rows(self, max_rows: int) -> list[Split]:
        """Sample from the fewest folds that fill each quota, since each fold costs a fit."""
        counts = np.unique(self.strata, return_counts=True)[1]
        pool_size = min(max_rows * counts.mean() / counts.min(), _MAX_POOL_ROWS)
        sizes = np.cumsum([len(fold.test) for fold in self.folds])
        folds = self.folds[: 1 + np.searchsorted(sizes, max(pool_size, 2 * max_rows))]
        pool = np.concatenate([fold.test for fold in folds])
        is_sampled = np.zeros(len(self.y), bool)
        is_sampled[_sample_rows(pool, self.strata, max_rows, np.random.default_rng(self.seed))] = 1
        sampled = [replace(fold, test=fold.test[is_sampled[fold.test]]) for fold in folds]
        return [fold for fold in sampled if len(fold.test)]

    def _predict_folds(
        self, folds: list[Split], weightings: Sequence[str], ks: Sequence[int]
    ) -> OutOfFold:
        max_k = min(len(fold.train) for fold in folds)
        ks = [k for k in ks if k <= max_k] or [max_k]
        rows = np.concatenate([fold.test for fold in folds])
        blocks, tie_flags = zip(
            *(self._predict_fold(fold, weightings, ks) for fold in folds), strict=True
        )
        row_weights = _weight_rows(self.strata[rows], np.bincount(self.strata))
        predictions, is_tied = np.concatenate(blocks, axis=2), np.any(tie_flags, axis=0)
        return OutOfFold(self.y[rows], row_weights, max_k, weightings, ks, predictions, is_tied)

    def _predict_fold(
        self, fold: Split, weightings: Sequence[str], ks: Sequence[int]
    ) -> tuple[FloatArray, list[bool]]:
        """Return one fold's part of `OutOfFold.predictions` and `OutOfFold.has_excess_ties`."""
        y = self.y[fold.train]
        fitted = fit_distance(self.values[fold.train], y, self.encoder, self.scaling, weightings)
        test = fitted.scaler.transform(fitted.encoder.transform(self.values[fold.test]))

        # Weightings that fall back to "uniform" share its map, which is searched once.
        @cache
        def predict_with_map(distance_map: DistanceMap) -> tuple[FloatArray, bool]:
            index, copy_count = NeighborIndex(distance_map.transform(fitted.scaled_train)), 0
            if len(weightings) > 1 and len(self.y) > _MAX_TIED_ROWS:
                copy_count = np.unique(index.train.sum(axis=1), return_counts=True)[1].max() - 1
            has_excess_ties = copy_count * len(self.y) > _MAX_TIED_ROWS * len(y)
            return self.predict_each_k(index, distance_map.transform(test), y, ks), has_excess_ties

        blocks, tie_flags = zip(*map(predict_with_map, fitted.maps), strict=True)
        return np.stack(blocks), list(tie_flags)


def _weight_rows(strata: IndexArray, totals: IndexArray) -> FloatArray:
    """Return row weights that sum to `totals` within each stratum."""
    return np.asarray(totals[strata] / np.bincount(strata)[strata])


def _sample_rows(
    rows: IndexArray, strata: IndexArray, max_rows: int, rng: np.random.Generator
) -> IndexArray:
    """Sample `max_rows` of `rows` with an equal quota per stratum, so rare classes stay whole."""
    if len(rows) <= max_rows:
        return rows
    shuffled = rng.permutation(rows)
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    sorted_strata = strata[by_stratum]
    ranks = np.arange(len(rows)) - np.searchsorted(sorted_strata, sorted_strata)
    return np.sort(by_stratum[np.argsort(ranks, kind="stable")[:max_rows]])
