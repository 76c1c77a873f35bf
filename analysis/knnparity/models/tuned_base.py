"""What `KNNClassifierCV` and `KNNRegressorCV` share: preprocessing, tuning and neighbor search."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from numbers import Integral
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from knnparity.arrays import BoolArray, FloatArray, IndexArray
from knnparity.errors import InputError
from knnparity.evaluate.splits import stratified_folds
from knnparity.models.explanation import build_explanation, compute_feature_weights
from knnparity.models.inner_folds import MAX_SCORED_ROWS, MAX_THRESHOLD_ROWS, InnerFolds, OutOfFold
from knnparity.models.source_table import build_read_options, build_source_dataset
from knnparity.models.state import export_estimator, restore_estimator
from knnparity.models.tuning import (
    CandidateScores,
    compute_default_k,
    find_best_candidate,
    tabulate_scores,
)
from knnparity.parallel.threads import limit_threads, resolve_thread_count
from knnparity.preprocessing.choices import check_choice
from knnparity.preprocessing.distance import fit_distance
from knnparity.preprocessing.imputing_encoder import ImputingEncoder
from knnparity.preprocessing.table_encoder import TableEncoder
from knnparity.preprocessing.weighting import LearnedWeighting
from knnparity.rcompat.base.scaling import ScalingMethod
from knnparity.search.index import NeighborIndex
from knnparity.validation import check_integer

Weighting = Literal["auto", "none", LearnedWeighting]


class TunedKNNBase(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg, unused-ignore]
    """A kNN model whose distance and k are chosen by grouped cross-validation.

    A subclass defines the parameters, `_predict_each_k`, `_score_candidates` and `_get_outcomes`.
    """

    k: int | Sequence[int]
    weighting: Weighting
    inner_folds: int
    scaling: ScalingMethod
    filling: Any
    random_state: Any
    n_jobs: int | None
    metric_: str

    def transform(self, X: Any) -> FloatArray:
        """Map rows to the space in which the model measures Euclidean distances.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_queries, n_features)
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (n_queries, n_columns)
            The `test` argument of R's `knn`, whose `train` argument is `train_matrix_`.

        Examples
        --------
        >>> from knnparity import KNNRegressorCV
        >>> model = KNNRegressorCV(1, weighting="none").fit([[0], [1], [2]], [5, 6, 7])
        >>> model.transform([[3]]).tolist()
        [[2.0]]
        """
        return self._map_values(self._encode_table(X))

    def flag_out_of_range(self, X: Any) -> BoolArray:
        """Flag rows with a number outside its column's training range, or an unseen category.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_queries, n_features)
            Rows with the training columns.

        Returns
        -------
        ndarray of bool, of shape (n_queries,)

        Examples
        --------
        >>> from knnparity import KNNRegressorCV
        >>> KNNRegressorCV(1).fit([[0], [2]], [5, 7]).flag_out_of_range([[1], [9]]).tolist()
        [False, True]
        """
        return self._flag_values(self._encode_table(X))

    def explain(self, X: Any, max_features: int = 3) -> pd.DataFrame:
        """List each row's neighbors, and the features that contribute most to choosing them.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_queries, n_features)
            Rows with the training columns.
        max_features : int, default=3
            The maximum number of features to list for each row.

        Returns
        -------
        DataFrame with one row per row of `X`
            Each cell is a list. `neighbors` holds the 0-based training row indices of all rows
            that vote, nearest first, with their `distances` and their `classes` (for a regressor,
            `targets`). `features` holds the leading features, and `contributions` their shares of
            the amount by which the neighbors are closer than the average training row.

        Examples
        --------
        >>> from knnparity import KNNClassifierCV
        >>> model = KNNClassifierCV(1).fit(pd.DataFrame({"size": [0, 1, 9]}), ["B", "B", "M"])
        >>> model.explain(pd.DataFrame({"size": [8]}))[["neighbors", "classes", "features"]]
          neighbors classes features
        0       [2]     [M]   [size]
        """
        max_features = check_integer(max_features, "max_features", 1)
        scaled = self._scale_values(self._encode_table(X))
        explanation = build_explanation(self, scaled, *self._get_outcomes(), max_features)
        return explanation.set_axis(_get_row_index(X, len(scaled)))

    def export_state(self) -> dict[str, Any]:
        """Return the parameters and the fitted state, which includes the training rows.

        Returns
        -------
        dict
            Nested dicts with text keys and lists, whose leaves are None, bool, int, float, str
            and NumPy arrays of numbers or booleans.

        Examples
        --------
        >>> from knnparity import KNNRegressorCV
        >>> KNNRegressorCV(1).fit([[0], [2]], [5, 7]).export_state()["estimator"]
        'KNNRegressorCV'
        """
        check_is_fitted(self)
        return export_estimator(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Restore a fitted model without tuning or fitting again.

        Parameters
        ----------
        state : dict
            The result of `export_state` on a model of this class.

        Returns
        -------
        self

        Examples
        --------
        >>> from knnparity import KNNRegressorCV
        >>> state = KNNRegressorCV(1).fit([[0], [2]], [5, 7]).export_state()
        >>> KNNRegressorCV.from_state(state).predict([[3]]).tolist()
        [7.0]
        """
        model: Self = restore_estimator(state, cls)
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _predict_each_k(
        self, index: NeighborIndex, test: FloatArray, y: np.ndarray, ks: Sequence[int]
    ) -> FloatArray:
        raise NotImplementedError

    def _score_candidates(self, result: OutOfFold) -> CandidateScores:
        raise NotImplementedError

    def _get_outcomes(self) -> tuple[str, np.ndarray]:
        """Return the outcome column's name in `explain`, and each training row's outcome."""
        raise NotImplementedError

    def _fit_table(self, X: Any, y: Any) -> FloatArray:
        """Fit the table encoder, and return the encoded training rows."""
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        self.table_encoder_ = TableEncoder().fit(X)
        values = self.train_values_ = self.table_encoder_.transform(X)
        columns = self.table_encoder_.columns_
        self.n_features_in_ = len(columns)
        for stale_name in ("feature_names_in_", "source_"):
            self.__dict__.pop(stale_name, None)
        if isinstance(columns[0], str):
            self.feature_names_in_ = np.array(columns, object)
        # An empty training column has the range [inf, -inf], which excludes every value.
        self.feature_min_ = np.fmin.reduce(values, axis=0, initial=np.inf)
        self.feature_max_ = np.fmax.reduce(values, axis=0, initial=-np.inf)
        return values

    def _tune_and_fit(
        self, values: FloatArray, y: np.ndarray, strata: IndexArray, groups: Any, needs_folds: bool
    ) -> tuple[np.ndarray, FloatArray] | None:
        """Choose the weighting and k, and fit all rows.

        Return the targets and predictions of the inner folds at the chosen values, or None if no
        folds were run. They run if there is a choice to make, or if `needs_folds`.
        """
        if len(y) != len(values):
            raise InputError(
                f"`y` has {len(y)} values; expected {len(values)}, one per row of `X`."
            )
        ks, weightings, seed = (
            self._resolve_ks(len(y)),
            self._resolve_weightings(),
            self._get_seed(),
        )
        fold_count = check_integer(self.inner_folds, "inner_folds", 2)
        group_codes = _encode_groups(groups, len(y))
        encoder = ImputingEncoder(self.table_encoder_.is_categorical, self.filling, False, seed)
        # Rows of a single group have no folds, and keep these defaults.
        class_count = len(self.classes_) if hasattr(self, "classes_") else None
        log_ratios = np.log([k / compute_default_k(len(y), class_count) for k in ks if k <= len(y)])
        default_k = ks[int(np.abs(log_ratios).argmin())]
        self.best_params_: dict[str, Any] = {"k": default_k, "weighting": weightings[0]}
        self.cv_results_ = tabulate_scores([], [], CandidateScores(*np.empty((3, 0, 0))))
        self.skipped_ks_: list[int] = []
        self.inner_row_count_, out_of_fold = 0, None
        can_split = len(y) > 1 if group_codes is None else group_codes.any()
        with self._limit_threads():
            if can_split and (needs_folds or len(ks) * len(weightings) > 1):
                folds = stratified_folds(strata, group_codes, fold_count, seed)
                inner = InnerFolds(
                    values, y, strata, folds, encoder, self.scaling, self._predict_each_k, seed
                )
                out_of_fold = self._select_parameters(inner, weightings, ks, needs_folds)
            fitted = fit_distance(
                values, y, encoder, self.scaling, [self.best_params_["weighting"]]
            )
            self.encoder_, self.scaler_, [self.map_] = fitted.encoder, fitted.scaler, fitted.maps
        self.train_matrix_ = np.array(self.map_.transform(fitted.scaled_train), order="C")
        self.ignored_features_ = self.table_encoder_.list_other_columns(self.encoder_.sources_)
        self.feature_weights_ = compute_feature_weights(self, fitted.scaled_train)
        return out_of_fold

    def _select_parameters(
        self, inner: InnerFolds, weightings: list[str], ks: list[int], needs_folds: bool
    ) -> tuple[np.ndarray, FloatArray]:
        if len(inner.y) > MAX_SCORED_ROWS and len(weightings) > 1:
            screened = inner.screen_weightings(weightings, ks)
            row = find_best_candidate(self._score_candidates(screened), screened)[0]
            weightings = [weightings[row]]
        result = inner.predict_sample(weightings, ks)
        scores = self._score_candidates(result)
        row, column = find_best_candidate(scores, result)
        # If no fold can serve the smallest k, the folds used a smaller one in its place.
        self.best_params_ = {"k": max(result.ks[column], ks[0]), "weighting": weightings[row]}
        self.cv_results_ = tabulate_scores(weightings, result.ks, scores)
        self.skipped_ks_ = [k for k in ks if k > max(result.train_count, ks[0])]
        self.inner_row_count_ = len(result.y_true)
        if needs_folds and len(inner.y) > len(result.y_true):
            result = inner.predict_sample(
                [weightings[row]], [result.ks[column]], MAX_THRESHOLD_ROWS
            )
            row = column = 0
        return result.y_true, result.predictions[row, column]

    def _resolve_ks(self, row_count: int) -> list[int]:
        is_grid = isinstance(self.k, Iterable) and not isinstance(self.k, str)
        requested: Any = self.k if is_grid else [self.k]
        ks = sorted({check_integer(k, "k", 1) for k in requested})
        if not ks:
            raise InputError("`k` is empty. Pass one value, or the values to choose from.")
        if ks[0] > row_count:
            raise InputError(
                f"k = {ks[0]} exceeds the {row_count} rows of a training set. Choose a smaller k."
            )
        return ks

    def _resolve_weightings(self) -> list[str]:
        check_choice(self.weighting, "weighting", Weighting)
        check_choice(self.scaling, "scaling", ScalingMethod)
        if self.weighting == "auto":
            return list(get_args(LearnedWeighting)) if self.scaling == "zscore" else ["none"]
        if self.weighting != "none" and self.scaling != "zscore":
            raise InputError(
                f"weighting={self.weighting!r} needs scaling='zscore'; got {self.scaling!r}."
            )
        return [self.weighting]

    def _get_seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return check_integer(self.random_state, "random_state", 0)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _limit_threads(self) -> Any:
        if self.n_jobs is None:
            return nullcontext()
        return limit_threads(resolve_thread_count(check_integer(self.n_jobs, "n_jobs", -(2**31))))

    def _encode_table(self, X: Any) -> FloatArray:
        check_is_fitted(self, "train_matrix_")
        if hasattr(self, "source_"):
            X = self._parse_like_source(X)
        values: FloatArray = self.table_encoder_.transform(X, type(self).__name__)
        return values

    def _parse_like_source(self, X: Any) -> Any:
        """Apply the reader's decisions on the training table, such as missing-value codes."""
        from knnparity.io.reader import read_new_rows

        frame = self.table_encoder_.select_columns(X, type(self).__name__)
        if frame.empty:
            return frame
        frame = frame.set_axis(self.table_encoder_.columns_, axis="columns")
        return read_new_rows(frame, build_source_dataset(self), build_read_options(self))[1]

    def _scale_values(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.scaler_.transform(self.encoder_.transform(values)))

    def _map_values(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.map_.transform(self._scale_values(values)))

    def _flag_values(self, values: FloatArray) -> BoolArray:
        return np.asarray(((values < self.feature_min_) | (values > self.feature_max_)).any(axis=1))

    def _prepare_search(self, values: FloatArray) -> tuple[NeighborIndex, FloatArray, list[int]]:
        """Return the training rows' index, the mapped `values`, and the chosen k as a list."""
        return NeighborIndex(self.train_matrix_), self._map_values(values), [self.best_params_["k"]]

    def _build_prediction_table(
        self, X: Any, predict_columns: Callable[[FloatArray], dict[str, Any]]
    ) -> pd.DataFrame:
        """Return the columns predicted from the encoded `X`, followed by `out_of_range`."""
        values = self._encode_table(X)
        columns = predict_columns(values) | {"out_of_range": self._flag_values(values)}
        return pd.DataFrame(columns, _get_row_index(X, len(values)))


def _get_row_index(table: Any, row_count: int) -> pd.Index:
    """Return the index of a pandas `table`, or a range index for any other table."""
    return table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(row_count)


def _encode_groups(groups: Any, row_count: int) -> IndexArray | None:
    """Return a code per row, from 0. Each row with a missing group is a group of its own."""
    if groups is None:
        return None
    values = np.ravel(np.array(groups, object) if isinstance(groups, list) else groups)
    if len(values) != row_count:
        raise InputError(f"`groups` has {len(values)} values; expected {row_count}, one per row.")
    codes = pd.factorize(values)[0]
    return np.asarray(pd.factorize(np.where(codes < 0, -1 - np.arange(row_count), codes))[0])
