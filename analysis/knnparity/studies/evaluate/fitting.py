"""Fit the evaluated model: on each outer training set, and on all rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from knnparity.data.dataset import Dataset
from knnparity.evaluate.groups import apply_grouping
from knnparity.evaluate.resample import Predictions, Resampled, resample
from knnparity.evaluate.scoring import get_probability_column
from knnparity.evaluate.splits import Split, get_strata, split_holdout, stratified_folds
from knnparity.job import Job
from knnparity.models.thresholds import choose_decision
from knnparity.models.tuned_classifier import KNNClassifierCV
from knnparity.models.tuned_regressor import KNNRegressorCV
from knnparity.studies.evaluate.designs import build_design_splits
from knnparity.studies.evaluate.estimator import FittedEstimator, fit_estimator
from knnparity.studies.evaluate.operating_point import compute_training_rates
from knnparity.studies.evaluate.permutation import compute_query_budget, predict_permuted
from knnparity.studies.evaluate.settings import Settings

KNNModel = KNNClassifierCV | KNNRegressorCV
Model = KNNModel | FittedEstimator

HOLDOUT_FRACTION = 0.2
MIN_HOLDOUT_GROUPS = 500
"""With fewer groups, a hold-out set would test too few of them, whatever the row count."""


def fit_final_model(data: Dataset, settings: Settings, job: Job) -> Model:
    """Fit on all rows the model that `evaluate` scores and `predict` applies to new rows."""
    settings.check_outcome(data)
    data = apply_grouping(data, settings.repeats)
    # BLAS rounding depends on its thread count, and the outer folds use one thread.
    with threadpool_limits(1):
        return ModelMethod.for_dataset(data, settings).fit(
            data, job.seed_for("evaluate", "all rows")
        )


def cross_validate(
    data: Dataset, settings: Settings, job: Job, *, permute: bool = False
) -> tuple[list[Split], Resampled]:
    """Predict the splits by date or site, the outer folds, or a large table's hold-out set.

    With `permute`, each fit also has the `permuted` predictions for permutation importance.
    """
    strata, seed = get_strata(data), job.seed_for("evaluate", "splits")
    has_enough_groups = count_groups(data) >= min(MIN_HOLDOUT_GROUPS, len(data))
    if design_splits := build_design_splits(data):
        splits = design_splits
    elif len(data) > settings.holdout_above and has_enough_groups:
        splits = [split_holdout(strata, data.groups, HOLDOUT_FRACTION, seed)]
    else:
        splits = stratified_folds(strata, data.groups, settings.folds, seed)
    method = ModelMethod.for_dataset(data, settings)
    if permute:
        method = replace(method, query_budget=compute_query_budget(data, len(splits)))
    # A user's estimator may not be thread-safe, and forest imputation mostly holds the GIL.
    use_threads = settings.estimator is None and settings.filling != "forest"
    resampled = resample(data, {"knn": method}, splits, job, "evaluate", use_threads=use_threads)
    resampled.raise_on_failed_fit()
    return splits, resampled


def count_groups(data: Dataset) -> int:
    return len(data) if data.groups is None else len(np.unique(data.groups))


def predict_rows(model: Model, features: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Return `model.predict_table(features)`, with the same columns for every training set.

    A training set may lack a class of `data`. Labels get the dtype of `data.target`.
    """
    table = model.predict_table(features)
    if isinstance(model, KNNClassifierCV):
        table["at_threshold"] = table.get("at_threshold", table["predicted"])
        columns = ["predicted", *map(get_probability_column, data.classes), "tied"]
        columns += ["out_of_range"] if data.positive is None else ["at_threshold", "out_of_range"]
        table = table.reindex(columns=columns, fill_value=0.0)
    label_columns = table.columns.intersection(["predicted", "at_threshold"])
    return table.astype(dict.fromkeys(label_columns, data.target.dtype))


@dataclass(frozen=True)
class ModelMethod:
    """The evaluated model, as a method for `resample`."""

    settings: Settings
    decision: Literal["threshold", "majority"]
    """Chosen once from the class counts, so that every fold applies the final model's rule."""
    query_budget: int = 0
    """The number of permuted test rows that a fit may also predict."""

    @classmethod
    def for_dataset(cls, data: Dataset, settings: Settings) -> "ModelMethod":
        if data.positive is None:
            return cls(settings, "majority")
        class_counts = data.target.value_counts().to_numpy()
        return cls(settings, choose_decision(class_counts, settings.minimum is not None))

    def build_knn(self, train: Dataset, seed: int) -> KNNModel:
        """Return the unfitted kNN model for the outcome of `train`."""
        names = {"k", "weighting", "inner_folds", "scaling", "filling"}
        if train.task == "regression":
            return KNNRegressorCV(**self.settings.model_dump(include=names), random_state=seed)
        names |= {"metric", "min_sensitivity", "min_specificity"}
        return KNNClassifierCV(
            **self.settings.model_dump(include=names),
            positive=train.positive,
            decision=self.decision,
            random_state=seed,
        )

    def fit(self, train: Dataset, seed: int) -> Model:
        if self.settings.estimator is not None:
            return fit_estimator(train, self.settings, seed)
        return self.build_knn(train, seed).fit(train.features, train.target, train.groups)

    def __call__(self, train: Dataset, test: pd.DataFrame, seed: int) -> Predictions:
        model = self.fit(train, seed)
        table = predict_rows(model, test, train)
        details: dict[str, Any] = {"threshold": get_threshold(model, train)}
        if self.settings.minimum:
            details["training_rates"] = compute_training_rates(model.predict_table, train)
        if not isinstance(model, FittedEstimator):
            details |= {
                "k": model.best_params_["k"],
                "weighting": model.best_params_["weighting"],
                "curve": get_k_curve(model),
                "ignored": model.ignored_features_,
            }
        if self.query_budget:
            predict = partial(predict_rows, model, data=train)
            details["permuted"] = predict_permuted(predict, train, test, self.query_budget, seed)
        return Predictions(table.pop("predicted").array, dict(table.items()), details)


def get_threshold(model: Model, data: Dataset) -> float | None:
    """Return the model's decision threshold, if `data` has a positive class."""
    return None if data.positive is None else getattr(model, "threshold_", None)


def get_k_curve(model: KNNModel) -> dict[int, float]:
    """Return the inner-fold score at each k, with the chosen weighting."""
    results = model.cv_results_
    is_chosen = results["weighting"] == model.best_params_["weighting"]
    ks, scores = (results[name][is_chosen].tolist() for name in ("k", "score"))
    return dict(zip(ks, scores, strict=True))
