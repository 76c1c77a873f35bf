"""`KNNClassifierCV`: the tuned classifier that `evaluate` scores and `predict` applies."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from knnparity.arrays import FloatArray, IndexArray, IntArray
from knnparity.errors import InputError, suggest_alternatives
from knnparity.evaluate.scoring import get_probability_column
from knnparity.io.schema.positive_class import infer_positive_from_labels
from knnparity.models.inner_folds import OutOfFold
from knnparity.models.thresholds import apply_threshold, choose_decision, find_threshold
from knnparity.models.tuned_base import TunedKNNBase, Weighting
from knnparity.models.tuning import (
    K_GRID,
    CandidateScores,
    Metric,
    compute_prior_deviances,
    score_shares,
)
from knnparity.preprocessing.choices import check_choice
from knnparity.preprocessing.imputing_encoder import ImputationMethod
from knnparity.rcompat.base.scaling import ScalingMethod
from knnparity.rcompat.class_.votes import count_votes
from knnparity.search.index import NeighborIndex
from knnparity.validation import convert_to_pandas, format_row_location

Decision = Literal["auto", "threshold", "majority"]


class KNNClassifierCV(ClassifierMixin, TunedKNNBase):
    """A kNN classifier for raw tables, with its distance and k chosen by cross-validation.

    The votes are those of R's `knn(train_matrix_, transform(X), train_codes_, k)`. A row's
    prediction depends only on its own votes: a tied majority goes to the first class in `classes_`.

    Parameters
    ----------
    k : int or sequence of int, default=K_GRID
        The number of neighbors, or the values to choose from.
    weighting : str, default="auto"
        "auto" chooses among the learned distances "score", "sparse_score", "ridge",
        "f_statistic", "selection" and "uniform"; each can be named. "none" is the plain distance.
    metric : str, default="auto"
        The inner-fold score that selects the weighting and k: "log_loss", "brier", "accuracy",
        "balanced_accuracy", "kappa" or "macro_f1". "auto" is the log loss plus a small penalty for
        departing from the "score" weighting and from a default k that grows with √rows.
    inner_folds : int, default=5
        The number of stratified folds.
    scaling : {"zscore", "minmax", "none"}, default="zscore"
        The scaling of the plain distance. "minmax" and "none" imply `weighting="none"`.
    filling : {"median", "mean", "zero", "forest"}, default="median"
        How missing numbers are imputed. A missing category becomes the most frequent one.
    positive : label, default=None
        The positive one of two classes. None infers it from labels such as "case" and "control",
        or else takes the second class.
    min_sensitivity, min_specificity : float, default=None
        A minimum from 0 to 1 that the threshold meets in the inner folds.
    threshold : float, default=None
        A fixed threshold, which overrides a minimum. With neither, it is the prevalence.
    decision : {"auto", "threshold", "majority"}, default="auto"
        The rule of `predict`. "auto" is the threshold if it or a minimum is given, or if one of
        two classes has under 20% of the rows.
    random_state : int, RandomState or None, default=1
        Seeds the folds and the forest imputer.
    n_jobs : int, default=None
        The number of search threads; None uses all cores. Results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    best_params_ : dict
        The chosen `k`, `weighting` and `threshold`. With these parameters, `fit` runs no folds.
    cv_results_ : dict of str to ndarray
        Each candidate's `weighting`, `k`, inner-fold `score` (named by `metric_`) and `penalty`.
    skipped_ks_ : list of int
        The values of `k` that exceed the training rows of an inner fold.
    positive_, threshold_ : label and float, or None
        With two classes, a row is positive if its probability of `positive_` exceeds `threshold_`.
    decision_ : {"threshold", "majority"}
        The rule of `predict`.
    feature_weights_ : ndarray of shape (n_features,)
        Each feature's share of the mean squared distance.
    ignored_features_ : tuple
        The columns that are constant or empty in the training rows.
    train_matrix_, train_codes_ : ndarray
        The transformed training rows, and their indices into `classes_`.

    Examples
    --------
    >>> from knnparity import load_wdbc
    >>> table = load_wdbc()
    >>> features, labels = table.drop(columns="diagnosis"), table["diagnosis"]
    >>> model = KNNClassifierCV().fit(features[:469], labels[:469])
    >>> model.score(features[469:], labels[469:]) > 0.95
    True
    """

    def __init__(
        self,
        k: int | Sequence[int] = K_GRID,
        *,
        weighting: Weighting = "auto",
        metric: Metric = "auto",
        inner_folds: int = 5,
        scaling: ScalingMethod = "zscore",
        filling: ImputationMethod = "median",
        positive: Any = None,
        min_sensitivity: float | None = None,
        min_specificity: float | None = None,
        threshold: float | None = None,
        decision: Decision = "auto",
        random_state: int | np.random.RandomState | None = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.weighting = weighting
        self.metric = metric
        self.inner_folds = inner_folds
        self.scaling = scaling
        self.filling = filling
        self.positive = positive
        self.min_sensitivity = min_sensitivity
        self.min_specificity = min_specificity
        self.threshold = threshold
        self.decision = decision
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose the distance, k and the threshold in inner folds, then fit all rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Numbers, booleans, dates and categories, with or without missing values.
        y : array-like of shape (n_samples,)
            The class labels.
        groups : array-like of shape (n_samples,), default=None
            The subject of each row. The rows of one subject share an inner fold.

        Returns
        -------
        self

        Examples
        --------
        >>> KNNClassifierCV().fit([[0], [1], [8], [9]], list("aabb"), groups=[1, 2, 3, 4]).classes_
        array(['a', 'b'], dtype='<U1')
        """
        check_choice(self.metric, "metric", Metric)
        self.metric_ = "log_loss" if self.metric == "auto" else self.metric
        values = self._fit_table(X, y)
        self.classes_, self.train_codes_ = _encode_labels(convert_to_pandas(y))
        self._check_operating_point()
        self.positive_ = self._resolve_positive()
        codes, minimum = self.train_codes_, self._get_minimum()
        out_of_fold = self._tune_and_fit(values, codes, codes, groups, minimum is not None)
        self.threshold_ = self.best_params_["threshold"] = self._resolve_threshold(out_of_fold)
        is_requested = self.decision == "threshold" or (minimum, self.threshold) != (None, None)
        inferred = choose_decision(np.bincount(codes), is_requested)
        self.decision_ = "majority" if self.decision == "majority" else inferred
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's class by the rule `decision_`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_queries, n_features)
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (n_queries,)

        Examples
        --------
        >>> KNNClassifierCV(1).fit([[0], [9]], ["a", "b"]).predict([[2], [7]]).tolist()
        ['a', 'b']
        """
        return self.classify_counts(self.count_votes(X))

    def predict_proba(self, X: Any) -> FloatArray:
        """Predict class probabilities, as each class's proportion of the votes.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_queries, n_features)
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (n_queries, n_classes)

        Examples
        --------
        >>> KNNClassifierCV(2).fit([[0], [9]], ["a", "b"]).predict_proba([[2]]).tolist()
        [[0.5, 0.5]]
        """
        return _compute_shares(self.count_votes(X))

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Return every prediction column from one neighbor search.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_queries, n_features)
            Rows with the training columns.

        Returns
        -------
        DataFrame with the index of `X`
            `predicted`, `share_<class>`, `tied` (several classes have the most votes),
            `at_threshold` (with two classes) and `out_of_range`.

        Examples
        --------
        >>> KNNClassifierCV(1).fit([[0], [9]], ["a", "b"]).predict_table([[12]])
          predicted  share_a  share_b   tied at_threshold  out_of_range
        0         b      0.0      1.0  False            b          True
        """
        return self._build_prediction_table(X, self._predict_columns)

    def count_votes(self, X: Any) -> IntArray:
        """Count each row's neighbors by class. Rows tied with the k-th neighbor vote too, as in R.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_queries, n_features)
            Rows with the training columns.

        Returns
        -------
        ndarray of int, of shape (n_queries, n_classes)

        Examples
        --------
        >>> KNNClassifierCV(2).fit([[0], [1], [9]], ["a", "a", "b"]).count_votes([[0]]).tolist()
        [[2, 0]]
        """
        return self._count_votes(self._encode_table(X))

    def classify_counts(self, counts: IntArray, decision: Decision = "auto") -> NDArray[Any]:
        """Convert the result of `count_votes` to labels.

        Parameters
        ----------
        counts : ndarray of int, of shape (n_queries, n_classes)
            The votes.
        decision : {"auto", "threshold", "majority"}, default="auto"
            The rule. "auto" is `decision_`. Without a threshold, each is the majority vote.

        Returns
        -------
        ndarray of shape (n_queries,)

        Examples
        --------
        >>> KNNClassifierCV(1).fit([[0], [9]], ["a", "b"]).classify_counts(np.array([[1, 4]]))
        array(['b'], dtype='<U1')
        """
        check_is_fitted(self, "decision_")
        check_choice(decision, "decision", Decision)
        rule = self.decision_ if decision == "auto" else decision
        if rule == "majority" or self.threshold_ is None:
            return np.asarray(self.classes_[counts.argmax(axis=1)])
        code = self._get_positive_code()
        is_positive = apply_threshold(_compute_shares(counts)[:, code], self.threshold_)
        return np.asarray(self.classes_[np.where(is_positive, code, 1 - code)])

    def _predict_columns(self, values: FloatArray) -> dict[str, Any]:
        counts = self._count_votes(values)
        names = [get_probability_column(str(label)) for label in self.classes_]
        columns = {
            "predicted": self.classify_counts(counts),
            **dict(zip(names, _compute_shares(counts).T, strict=True)),
            "tied": (counts == counts.max(axis=1, keepdims=True)).sum(axis=1) > 1,
        }
        if self.threshold_ is not None:
            columns["at_threshold"] = self.classify_counts(counts, "threshold")
        return columns

    def _count_votes(self, values: FloatArray) -> IntArray:
        index, test, ks = self._prepare_search(values)
        [counts] = count_votes(index, test, self.train_codes_, len(self.classes_), ks, self.n_jobs)
        return np.asarray(counts)

    def _predict_each_k(
        self, index: NeighborIndex, test: FloatArray, y: np.ndarray, ks: Sequence[int]
    ) -> FloatArray:
        return _compute_shares(count_votes(index, test, y, len(self.classes_), ks))

    def _score_candidates(self, result: OutOfFold) -> CandidateScores:
        scores = np.stack(
            [score_shares(self.metric_, shares, result) for shares in result.predictions]
        )
        # The deviance is twice the summed log loss.
        penalties = compute_prior_deviances(result, len(self.classes_)) / (2 * len(result.y_true))
        penalties *= self.metric == "auto"
        losses = (scores if self.metric_ in ("log_loss", "brier") else -scores) + penalties
        if self._get_minimum() is not None:
            # A candidate that meets the minimum only by predicting one class is the last resort.
            thresholds = [
                [self._find_threshold_for_minimum(result.y_true, shares) for shares in shares_by_k]
                for shares_by_k in result.predictions
            ]
            if not (is_trivial := np.isin(thresholds, (0, 1))).all():
                losses[is_trivial] = np.inf
        return CandidateScores(scores, penalties, losses)

    def _get_outcomes(self) -> tuple[str, np.ndarray]:
        return "classes", self.classes_[self.train_codes_]

    def _check_operating_point(self) -> None:
        check_choice(self.decision, "decision", Decision)
        if self.min_sensitivity is not None and self.min_specificity is not None:
            raise InputError("Set either `min_sensitivity` or `min_specificity`, not both.")
        for name in ("min_sensitivity", "min_specificity", "threshold"):
            if (value := getattr(self, name)) is None:
                continue
            if isinstance(value, bool) or not (isinstance(value, Real) and 0 <= float(value) <= 1):
                raise InputError(f"`{name}` must be a number from 0 to 1, not {value!r}.")
            if len(self.classes_) > 2:
                raise InputError(f"`{name}` needs two classes; `y` has {len(self.classes_)}.")

    def _resolve_positive(self) -> Any:
        labels = list(self.classes_)
        if len(labels) != 2:
            return None
        texts = [str(label) for label in labels]
        if self.positive is None:
            inferred = infer_positive_from_labels(texts)
            return labels[texts.index(inferred[0]) if inferred else 1]
        if self.positive not in labels:
            hint = suggest_alternatives(self.positive, texts)
            raise InputError(f"`positive` is {self.positive!r}, which is not a class. {hint}")
        return labels[labels.index(self.positive)]

    def _get_positive_code(self) -> int:
        return list(self.classes_).index(self.positive_)

    def _get_minimum(self) -> float | None:
        """Return the minimum that the inner folds must meet, if any."""
        if self.positive_ is None or self.threshold is not None:
            return None
        return self.min_specificity if self.min_sensitivity is None else self.min_sensitivity

    def _find_threshold_for_minimum(self, y_true: np.ndarray, shares: FloatArray) -> float:
        code, is_sensitivity = self._get_positive_code(), self.min_sensitivity is not None
        minimum = self._get_minimum() or 0.0
        return find_threshold(shares[:, code], y_true == code, minimum, is_sensitivity)

    def _resolve_threshold(self, out_of_fold: tuple[np.ndarray, FloatArray] | None) -> float | None:
        if self.positive_ is None:
            return None
        if self.threshold is not None:
            return float(self.threshold)
        if self._get_minimum() is None:
            return float(np.mean(self.train_codes_ == self._get_positive_code()))
        if out_of_fold is None:
            raise InputError(
                "A minimum sensitivity or specificity needs inner folds, but all training rows "
                "belong to one group."
            )
        return self._find_threshold_for_minimum(*out_of_fold)


def _compute_shares(counts: IntArray) -> FloatArray:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


def _encode_labels(y: Any) -> tuple[NDArray[Any], IndexArray]:
    """Return the sorted classes, and each label's index into them."""
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and isinstance(y, list) and not all(map(_is_text, y)):
        labels = np.array(y, object)  # NumPy would convert NaN beside text to the label "nan".
    if labels.ndim != 1:
        labels = column_or_1d(labels, warn=True)
    codes, classes = pd.factorize(labels, sort=True)
    if (is_missing := codes < 0).any():
        location = format_row_location(y, int(is_missing.argmax()))
        raise InputError(f"`y` has a missing label (NaN) in {location}. Drop the row.")
    if labels.dtype.kind in "fc" and not isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        check_classification_targets(classes if len(classes) <= 20 else labels)
    classes = np.asarray(classes, labels.dtype)
    if pd.api.types.infer_dtype(classes) in ("integer", "boolean"):
        classes = np.array(classes.tolist(), None if classes.dtype == object else classes.dtype)
    return classes, np.asarray(codes, np.intp)


def _is_text(label: Any) -> bool:
    return isinstance(label, str)
