"""The learned distance: maps of standardized columns that are fitted to the outcome."""

from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtri
from sklearn.base import BaseEstimator

from knnparity.arrays import FloatArray, IndexArray
from knnparity.preprocessing.ridge import fit_averaged_ridge
from knnparity.preprocessing.scalers import has_interior_values

LearnedWeighting = Literal["score", "sparse_score", "ridge", "f_statistic", "selection", "uniform"]

WEIGHTING_DESCRIPTIONS = {
    "none": "the plain Euclidean distance",
    "score": "a ridge regression's score beside the features weighted by its coefficients",
    "sparse_score": "the significant features, with a ridge regression's score from them",
    "ridge": "feature weights from ridge regression coefficients",
    "f_statistic": "feature weights from each feature's F statistic",
    "selection": "a selection of the features with a significant effect or interaction",
    "uniform": "equal weights for all standardised features",
}
MAX_WEIGHTED_COLUMNS = 500
"""Bounds the weighted columns, the size of the ridge system, and the columns tested in pairs."""
_COLUMN_SPREAD = 0.2
"""In a map with scores, the weighted columns' total spread relative to that of the scores."""
_ABSOLUTE_TERM_SPREAD = 0.5
"""The spread of a column's absolute value as a ridge term; below 1, it is penalized more."""
_EXPECTED_FALSE_SELECTIONS = 0.25
_MAX_PAIR_ROWS = 5_000


class DistanceMap(BaseEstimator):
    """Maps a standardized matrix to its scores, followed by its columns with nonzero `weights`.

    Parameters
    ----------
    weights : ndarray of shape (n_columns,)
        The factor of each column.
    coefficients : ndarray of shape (2, n_scores, n_columns), default=None
        Each score's coefficients for the columns, and for their absolute values.
    """

    def __init__(self, weights: FloatArray, coefficients: FloatArray | None = None) -> None:
        self.weights = weights
        self.coefficients = coefficients

    def transform(self, X: FloatArray) -> FloatArray:
        columns = np.flatnonzero(self.weights)
        matrix = X if len(columns) == X.shape[1] else X.take(columns, axis=1)
        if (self.weights[columns] != 1).any():
            matrix = matrix * self.weights[columns]
        if self.coefficients is not None:
            # Unlike BLAS, einsum sums a row in the same order whatever its index and the row count.
            scores = np.einsum("ij,kj->ik", X, self.coefficients[0])
            scores += np.einsum("ij,kj->ik", np.abs(X), self.coefficients[1])
            matrix = np.hstack([scores, matrix])
        return matrix if matrix.shape[1] else np.zeros((len(X), 1))


class WeightingLearner:
    """Fits every learned map to one training set, computing their shared statistics once.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
        Standardized columns.
    y : ndarray of shape (n_rows,)
        Integer class codes, or float targets.
    sources : ndarray of int, of shape (n_columns,)
        The feature of each column. The indicators of one categorical feature share a value.
    """

    def __init__(self, X: FloatArray, y: np.ndarray, sources: IndexArray) -> None:
        self._X, self._sources = X, sources
        self._contrasts = _build_contrasts(y)

    def fit_map(self, weighting: str) -> DistanceMap:
        """Return the named map, or "uniform" where the outcome gives no column any weight."""
        if weighting != "uniform" and self._X.size and self._contrasts.size:
            coefficients = None
            if weighting == "f_statistic":
                squared_weights = _compute_f_statistics(self._X, self._contrasts) - 1
            elif weighting == "selection":
                squared_weights = np.sqrt(self._excess_statistics)
            elif weighting == "sparse_score":
                squared_weights, coefficients = self._fit_selected_ridge()
            else:
                squared_weights, coefficients = self._ridge_fit
            if squared_weights.max() > 0:
                weights = _normalize_weights(squared_weights)
                if weighting in ("score", "sparse_score"):
                    return DistanceMap(_COLUMN_SPREAD * weights, coefficients)
                return DistanceMap(weights)
        return self._uniform_map

    @cached_property
    def _uniform_map(self) -> DistanceMap:
        return DistanceMap(np.bincount(self._sources)[self._sources] ** -0.5)

    def _fit_selected_ridge(self) -> tuple[FloatArray, FloatArray]:
        """Return `_fit_ridge` on the significant columns, with zeros for the other columns."""
        columns = np.flatnonzero(self._excess_statistics)
        squared_weights = np.zeros(self._X.shape[1])
        coefficients = np.zeros((2, self._contrasts.shape[1], self._X.shape[1]))
        if len(columns):
            fitted = _fit_ridge(self._X.take(columns, axis=1), self._contrasts)
            squared_weights[columns], coefficients[:, :, columns] = fitted
        return squared_weights, coefficients

    @cached_property
    def _excess_statistics(self) -> FloatArray:
        """Each column's largest excess over a Bonferroni bound, alone or in a product."""
        X, contrast_count = self._X, self._contrasts.shape[1]
        statistics = contrast_count * _compute_f_statistics(X, self._contrasts)
        excess = statistics - chdtri(contrast_count, _EXPECTED_FALSE_SELECTIONS / X.shape[1])
        columns = _find_largest(statistics, MAX_WEIGHTED_COLUMNS)
        stride = 1 + len(X) // _MAX_PAIR_ROWS
        values, contrasts = X[::stride].take(columns, axis=1), self._contrasts[::stride]
        contrasts = (contrasts - contrasts.mean(axis=0)) * np.sqrt(stride)
        sums_of_squares = sum(((values.T * contrast) @ values) ** 2 for contrast in contrasts.T)
        squares = values * values
        pair_statistics = sums_of_squares / np.maximum(squares.T @ squares / len(values), 1e-12)
        pair_count = len(columns) * (len(columns) + 1) / 2
        pair_bound = chdtri(contrast_count, _EXPECTED_FALSE_SELECTIONS / pair_count)
        excess[columns] = np.maximum(excess[columns], pair_statistics.max(axis=1) - pair_bound)
        return np.asarray(np.maximum(excess, 0))

    @cached_property
    def _ridge_fit(self) -> tuple[FloatArray, FloatArray]:
        return _fit_ridge(self._X, self._contrasts)


def _fit_ridge(X: FloatArray, contrasts: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Regress the contrasts on the columns and their absolute values, which fit curvature.

    Return each column's sum of squared coefficients, and the coefficients of `DistanceMap`,
    scaled so that the scores' total variance is 1.
    """
    # The absolute value of a column with two values is a linear function of that column.
    linear_columns, curved_columns = np.arange(X.shape[1]), np.flatnonzero(has_interior_values(X))
    linear, absolutes = X, X.take(curved_columns, axis=1)
    np.abs(absolutes, out=absolutes)
    absolutes -= absolutes.mean(axis=0)
    spreads = np.sqrt(np.einsum("ij,ij->j", absolutes, absolutes) / len(X))
    factors = _ABSOLUTE_TERM_SPREAD / np.maximum(spreads, 1e-3)
    absolutes *= factors
    if min(len(X), X.shape[1] + len(curved_columns)) > MAX_WEIGHTED_COLUMNS:
        statistics = [_compute_f_statistics(terms, contrasts) for terms in (linear, absolutes)]
        kept = _find_largest(np.concatenate(statistics), MAX_WEIGHTED_COLUMNS)
        linear_columns, kept = kept[kept < X.shape[1]], kept[kept >= X.shape[1]] - X.shape[1]
        curved_columns, factors = curved_columns[kept], factors[kept]
        linear, absolutes = X.take(linear_columns, axis=1), absolutes.take(kept, axis=1)
    fitted = fit_averaged_ridge(linear, absolutes, contrasts)
    solution = np.zeros((2, X.shape[1], contrasts.shape[1]))
    solution[0, linear_columns], solution[1, curved_columns] = fitted
    scores = linear @ fitted[0] + absolutes @ fitted[1]
    coefficients = solution / max(np.sqrt(scores.var(axis=0).sum()), 1e-12)
    coefficients[1, curved_columns] *= factors[:, None]
    solution[1] *= _ABSOLUTE_TERM_SPREAD
    return (solution**2).sum(axis=(0, 2)), _round_parameters(coefficients.transpose(0, 2, 1))


def _build_contrasts(y: np.ndarray) -> FloatArray:
    """Return an orthonormal basis of the centered target, or of the centered class indicators."""
    if y.dtype.kind == "f":
        centered = (y - y.mean())[:, None]
        return np.asarray(centered / np.sqrt((centered**2).sum()) if np.ptp(y) else centered[:, :0])
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    basis = np.linalg.qr(np.sqrt(counts)[:, None], mode="complete")[0][:, 1:]
    return np.asarray((basis / np.sqrt(counts)[:, None])[codes])


def _compute_f_statistics(X: FloatArray, contrasts: FloatArray) -> FloatArray:
    """Return the F statistic of each column's regression on the contrasts."""
    row_count, contrast_count = contrasts.shape
    total = np.einsum("ij,ij->j", X, X) - row_count * X.mean(axis=0) ** 2
    explained = ((X.T @ contrasts) ** 2).sum(axis=1)
    residual = np.maximum(total - explained, 1e-6 * row_count)
    return np.asarray(explained / residual * (row_count - contrast_count - 1) / contrast_count)


def _find_largest(values: FloatArray, max_count: int) -> IndexArray:
    """Return the indices of the `max_count` largest values, in ascending order of index."""
    return np.sort(np.argsort(-values, kind="stable")[:max_count])


def _normalize_weights(squared_weights: FloatArray) -> FloatArray:
    """Return weights of unit norm, with at most `MAX_WEIGHTED_COLUMNS` above zero."""
    kept = np.zeros(len(squared_weights))
    columns = _find_largest(squared_weights, MAX_WEIGHTED_COLUMNS)
    kept[columns] = np.maximum(squared_weights[columns], 0)
    return _round_parameters(np.sqrt(kept / kept.sum()))


def _round_parameters(values: FloatArray) -> FloatArray:
    """Round to float32, which discards the rounding error that varies between BLAS builds."""
    return np.ascontiguousarray(values.astype(np.float32), np.float64)
