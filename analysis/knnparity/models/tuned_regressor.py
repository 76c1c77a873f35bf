"""`KNNRegressorCV`: the tuned model for a numeric outcome."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import column_or_1d

from knnparity.arrays import FloatArray
from knnparity.errors import InputError
from knnparity.models.inner_folds import OutOfFold
from knnparity.models.tuned_base import TunedKNNBase, Weighting
from knnparity.models.tuning import K_GRID, CandidateScores, compute_prior_deviances
from knnparity.preprocessing.imputing_encoder import ImputationMethod
from knnparity.rcompat.base.scaling import ScalingMethod
from knnparity.search.index import NeighborIndex
from knnparity.validation import convert_columns, convert_to_pandas, format_row_location

_STRATUM_COUNT = 10
"""The inner folds are stratified by this many quantile groups of the target."""


class KNNRegressorCV(RegressorMixin, TunedKNNBase):
    """A kNN regressor for raw tables, with its distance and k chosen by mean squared error.

    A prediction is the mean target of the rows that would vote in R's `class::knn`.

    Parameters
    ----------
    k, weighting, inner_folds, scaling, filling, random_state, n_jobs
        As in `KNNClassifierCV`.

    Attributes
    ----------
    best_params_ : dict
        The chosen `k` and `weighting`. With these parameters, `fit` runs no folds.
    cv_results_ : dict of str to ndarray
        Each candidate's `weighting`, `k`, inner-fold `score` (mean squared error) and `penalty`.
    feature_weights_, ignored_features_
        As in `KNNClassifierCV`.
    train_matrix_, train_targets_ : ndarray
        The transformed training rows, and their targets.

    Examples
    --------
    >>> x = np.arange(100.0)[:, None]
    >>> KNNRegressorCV().fit(x, 2 * x[:, 0]).predict([[50.0]]).tolist()
    [100.0]
    """

    def __init__(
        self,
        k: int | Sequence[int] = K_GRID,
        *,
        weighting: Weighting = "auto",
        inner_folds: int = 5,
        scaling: ScalingMethod = "zscore",
        filling: ImputationMethod = "median",
        random_state: int | np.random.RandomState | None = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.weighting = weighting
        self.inner_folds = inner_folds
        self.scaling = scaling
        self.filling = filling
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose the distance and k in inner folds, then fit all rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Numbers, booleans, dates and categories, with or without missing values.
        y : array-like of shape (n_samples,)
            The finite numeric targets.
        groups : array-like of shape (n_samples,), default=None
            The subject of each row. The rows of one subject share an inner fold.

        Returns
        -------
        self

        Examples
        --------
        >>> KNNRegressorCV(1, weighting="none").fit([[0], [9]], [1.5, 2.5]).best_params_
        {'k': 1, 'weighting': 'none'}
        """
        self.metric_ = "mse"
        values = self._fit_table(X, y)
        targets = self.train_targets_ = _validate_targets(convert_to_pandas(y))
        strata = np.searchsorted(np.sort(targets), targets) * _STRATUM_COUNT // len(targets)
        self._tune_and_fit(values, targets, strata, groups, needs_folds=False)
        return self

    def predict(self, X: Any) -> FloatArray:
        """Predict the mean target of each row's neighbors.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_queries, n_features)
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (n_queries,)

        Examples
        --------
        >>> KNNRegressorCV(2).fit([[0], [1], [9]], [10, 20, 90]).predict([[0]]).tolist()
        [15.0]
        """
        return self._predict_values(self._encode_table(X))

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Return the columns `predicted` and `out_of_range`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_queries, n_features)
            Rows with the training columns.

        Returns
        -------
        DataFrame with the index of `X`

        Examples
        --------
        >>> KNNRegressorCV(1).fit([[0], [9]], [10, 90]).predict_table([[12]])
           predicted  out_of_range
        0       90.0          True
        """
        return self._build_prediction_table(
            X, lambda rows: {"predicted": self._predict_values(rows)}
        )

    def _predict_values(self, values: FloatArray) -> FloatArray:
        index, test, ks = self._prepare_search(values)
        [means] = self._predict_each_k(index, test, self.train_targets_, ks)
        return np.asarray(means)

    def _predict_each_k(
        self, index: NeighborIndex, test: FloatArray, y: np.ndarray, ks: Sequence[int]
    ) -> FloatArray:
        means = np.empty((len(ks), len(test)))
        index.reduce_into(means, lambda block: block.compute_means(y), test, ks, self.n_jobs)
        return means

    def _score_candidates(self, result: OutOfFold) -> CandidateScores:
        scores = np.average((result.predictions - result.y_true) ** 2, 2, result.row_weights)
        # With normal errors, the deviance is the row count times the logarithm of the score.
        penalties = scores * np.expm1(compute_prior_deviances(result) / len(result.y_true))
        return CandidateScores(scores, penalties, scores + penalties)

    def _get_outcomes(self) -> tuple[str, np.ndarray]:
        return "targets", self.train_targets_


def _validate_targets(y: Any) -> FloatArray:
    column = column_or_1d(np.asarray(y), warn=True)
    targets = convert_columns(column[:, None], "y")[:, 0]
    if (is_invalid := ~np.isfinite(targets)).any():
        row = int(is_invalid.argmax())
        raise InputError(
            f"`y` has {targets[row]} in {format_row_location(y, row)}; NaN and infinite targets "
            "are not allowed. Drop the row."
        )
    return targets
