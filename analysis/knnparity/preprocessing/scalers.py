"""Scaling of the matrix from `ImputingEncoder`: for the plain and for the learned distance."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from knnparity.arrays import BoolArray, FloatArray
from knnparity.rcompat.base.scaling import ScalingMethod, fit_scaling

MAX_Z_SCORE = 4.0
_MIN_SKEWNESS = 1.0
_PREFIX_ROWS = 16
_MAX_SHAPE_ROWS = 5_000
"""Skewness and the logarithm's offset are estimated from about this many evenly spaced rows."""


def has_interior_values(values: FloatArray) -> BoolArray:
    """Return whether each column has more than two distinct values."""
    # The first few rows already show it for most columns.
    has_interior = _find_interior_columns(values[:_PREFIX_ROWS])
    columns = np.flatnonzero(~has_interior)
    if 3 * len(columns) > values.shape[1]:
        return _find_interior_columns(values)
    has_interior[columns] = _find_interior_columns(values.take(columns, axis=1))
    return has_interior


def _find_interior_columns(values: FloatArray) -> BoolArray:
    return np.asarray(((values > values.min(axis=0)) & (values < values.max(axis=0))).any(axis=0))


class PlainScaler(TransformerMixin, BaseEstimator):
    """Scale the first `numeric_count` columns as R does; the others are indicators.

    Standardizing indicators would give rare categories very large distances. Instead, two
    categories are √2 apart, the RMS difference of two z-scores, or 1 apart, the min-max range.
    """

    def __init__(self, method: ScalingMethod, numeric_count: int) -> None:
        self.method = method
        self.numeric_count = numeric_count

    def fit(self, X: FloatArray, y: Any = None) -> Self:
        scaling = fit_scaling(X[:, : self.numeric_count], self.method)
        indicator_count = X.shape[1] - self.numeric_count
        self.center_ = np.append(scaling.center, np.zeros(indicator_count))
        self.spread_ = np.append(scaling.spread, np.ones(indicator_count))
        indicator_weight = 0.5**0.5 if self.method == "minmax" else 1.0
        self.weights_ = np.append(~scaling.constant, np.full(indicator_count, indicator_weight))
        return self

    def transform(self, X: FloatArray) -> FloatArray:
        scaled = np.subtract(X, self.center_, order="C")
        scaled /= self.spread_
        if (self.weights_ != 1).any():
            scaled *= self.weights_
        return np.asarray(scaled)


class RobustStandardizer(TransformerMixin, BaseEstimator):
    """Take logarithms of right-skewed, non-negative columns; standardize; clip the z-scores.

    The logarithm is `log(x + offset)`, where the offset is a fraction of the column's typical
    positive value, so the result does not depend on the unit and zeros stay finite. Columns with
    two values are only standardized and clipped, so their coding does not matter.

    >>> skewed = np.array([[1.0], [2.0], [3.0], [4.0], [5.0], [1000.0]])
    >>> RobustStandardizer().fit(skewed).log_columns_.tolist()
    [0]
    """

    def fit(self, X: FloatArray, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: FloatArray, y: Any = None) -> FloatArray:
        self._fit_logarithms(X)
        values = self._apply_log_transform(X)
        self.center_ = values.mean(axis=0)
        values -= self.center_
        spread = np.sqrt(np.einsum("ij,ij->j", values, values) / max(len(X) - 1, 1))
        self.spread_ = np.where(spread > 0, spread, 1.0)
        return self._scale_centered(values)

    def transform(self, X: FloatArray) -> FloatArray:
        values = self._apply_log_transform(X)
        values -= self.center_
        return self._scale_centered(values)

    def _fit_logarithms(self, X: FloatArray) -> None:
        sample = X[:: 1 + len(X) // _MAX_SHAPE_ROWS]
        columns = np.flatnonzero((X.min(axis=0) >= 0) & has_interior_values(sample))
        values = sample.take(columns, axis=1)
        centered = (values - values.mean(axis=0)) / np.ptp(values, axis=0)
        squares = centered * centered
        third_moment = np.einsum("ij,ij->j", squares, centered) / len(values)
        is_skewed = third_moment > _MIN_SKEWNESS * squares.mean(axis=0) ** 1.5
        self.log_columns_, values = columns[is_skewed], np.sort(values[:, is_skewed], axis=0)
        # The offset is the lowest decile of the positive values.
        zero_counts = (values == 0).sum(axis=0)
        ranks = zero_counts + (len(values) - zero_counts) // 10
        self.log_offsets_ = values[ranks, np.arange(len(ranks))]

    def _apply_log_transform(self, X: FloatArray) -> FloatArray:
        """Return a copy of `X`. A new row's negative value in a logged column counts as 0."""
        values = np.array(X, order="C")
        shifted = np.maximum(X.take(self.log_columns_, axis=1), 0) + self.log_offsets_
        values[:, self.log_columns_] = np.log(shifted)
        return values

    def _scale_centered(self, values: FloatArray) -> FloatArray:
        values /= self.spread_
        return np.clip(values, -MAX_Z_SCORE, MAX_Z_SCORE, out=values)
