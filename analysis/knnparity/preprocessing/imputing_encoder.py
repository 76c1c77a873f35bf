"""Imputation and one-hot encoding of the matrix from `TableEncoder`."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone

from knnparity.arrays import BoolArray, FloatArray, IndexArray
from knnparity.preprocessing.choices import check_choice

ImputationMethod = Literal["median", "mean", "zero", "forest"]

MAX_ENCODED_CATEGORIES = 30
"""Only this many of a column's categories, the most frequent, get an indicator column."""


class ImputingEncoder(TransformerMixin, BaseEstimator):
    """Return the imputed numeric columns, then an indicator column per frequent category.

    Columns that are constant or empty in the training rows are dropped. A missing category is
    imputed with the most frequent one, and any category without an indicator is all zeros.

    Parameters
    ----------
    is_categorical : ndarray of bool, of shape (n_features,)
        Which columns hold category codes.
    filling : {"median", "mean", "zero", "forest"} or imputer, default="median"
        How numeric columns are imputed. A scikit-learn imputer is cloned, receives the numeric
        and indicator columns but never the target, and must keep all columns.
    drop_binary : bool, default=False
        Whether a column with two categories gets one indicator, like a column of 0 and 1.
    random_state : int, default=1
        Seeds a randomized imputer.

    Attributes
    ----------
    sources_ : ndarray of int, of shape (n_output_columns,)
        The input column of each output column.
    """

    def __init__(
        self,
        is_categorical: BoolArray,
        filling: ImputationMethod | Any = "median",
        drop_binary: bool = False,
        random_state: int = 1,
    ) -> None:
        self.is_categorical = is_categorical
        self.filling = filling
        self.drop_binary = drop_binary
        self.random_state = random_state

    def fit(self, X: FloatArray, y: Any = None) -> Self:
        if isinstance(self.filling, str):
            check_choice(self.filling, "filling", ImputationMethod)
        # Zero imputation can make a constant column vary, so it precedes the test for variation.
        tested = np.nan_to_num(X) if self.filling == "zero" else X
        is_varying = np.fmax.reduce(tested, axis=0) > np.fmin.reduce(tested, axis=0)
        numeric = np.flatnonzero(is_varying & ~self.is_categorical)
        sources, codes, is_mode = list(numeric), [], []
        for column in np.flatnonzero(is_varying & self.is_categorical):
            levels = _rank_levels(X[:, column])
            first_rank = int(self.drop_binary and len(levels) == 2)
            for rank in range(first_rank, len(levels) if len(levels) > 1 else 0):
                sources.append(column)
                codes.append(levels[rank])
                is_mode.append(rank == 0)
        self.sources_, self.numeric_count_ = np.array(sources, np.intp), len(numeric)
        self.indicator_codes_, self.is_mode_ = np.array(codes, float), np.array(is_mode, bool)
        self.fill_values_: FloatArray = np.zeros(len(numeric))
        self.imputer_rows_: FloatArray | None = None
        if self.filling in ("median", "mean"):
            values = self._select_numeric(X)
            is_median = self.filling == "median"
            self.fill_values_ = _compute_medians(values) if is_median else np.nanmean(values, 0)
        elif self.filling != "zero" and len(numeric):
            self.imputer_rows_ = np.hstack([self._select_numeric(X), self._encode_categories(X)])
        self._imputer: Any = None
        return self

    def transform(self, X: FloatArray) -> FloatArray:
        values, indicators = self._select_numeric(X), self._encode_categories(X)
        if (is_missing := np.isnan(values)).any():
            if self.imputer_rows_ is None:
                values = np.where(is_missing, self.fill_values_, values)
            else:
                imputed = self._get_imputer().transform(np.hstack([values, indicators]))
                values = np.asarray(imputed)[:, : self.numeric_count_]
        return np.hstack([values, indicators]) if indicators.shape[1] else values

    def _select_numeric(self, X: FloatArray) -> FloatArray:
        is_whole = self.numeric_count_ == X.shape[1]
        return X if is_whole else X.take(self.sources_[: self.numeric_count_], axis=1)

    def _encode_categories(self, X: FloatArray) -> BoolArray:
        columns, counts = np.unique(self.sources_[self.numeric_count_ :], return_counts=True)
        codes = X.take(columns, axis=1)
        # Codes are small integers, so float32 is exact and halves the largest array.
        expanded_codes = codes.astype(np.float32).repeat(counts, axis=1)
        indicators = expanded_codes == self.indicator_codes_.astype(np.float32)
        if (is_missing := np.isnan(codes)).any():
            indicators |= is_missing.repeat(counts, axis=1) & self.is_mode_
        return np.asarray(indicators)

    def _get_imputer(self) -> Any:
        """Fit the imputer on first use. Its rows and seed determine it, so only they are state."""
        if getattr(self, "_imputer", None) is None:
            from knnparity.preprocessing.forest_imputer import ForestImputer

            template = (
                ForestImputer(random_state=None) if self.filling == "forest" else self.filling
            )
            self._imputer = clone_with_seed(template, self.random_state).fit(self.imputer_rows_)
        return self._imputer


def clone_with_seed(estimator: Any, seed: int) -> Any:
    """Clone a scikit-learn estimator, and set every `random_state` that is None to `seed`."""
    cloned = clone(estimator)
    unseeded_parameters = [
        name
        for name, value in cloned.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return cloned.set_params(**dict.fromkeys(unseeded_parameters, seed))


def _compute_medians(values: FloatArray) -> FloatArray:
    """Equivalent to `np.nanmedian(values, axis=0)`, but several times faster. NaN sorts last."""
    sorted_values, columns = np.sort(values, axis=0), np.arange(values.shape[1])
    n_observed = len(values) - np.isnan(values).sum(axis=0)
    lower, upper = sorted_values[[(n_observed - 1) // 2, n_observed // 2], columns]
    return np.asarray(lower / 2 + upper / 2)


def _rank_levels(codes: FloatArray) -> IndexArray:
    """Return the most frequent codes, in descending order of frequency."""
    counts = np.bincount(codes[codes >= 0].astype(np.intp))
    level_count = min(MAX_ENCODED_CATEGORIES, np.count_nonzero(counts))
    return np.argsort(-counts, kind="stable")[:level_count]
