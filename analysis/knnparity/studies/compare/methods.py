"""The compared models as methods for `resample`, with class scores from which to compute AUC."""

from typing import Any

import numpy as np
import pandas as pd

from knnparity.arrays import FloatArray
from knnparity.data.dataset import Dataset
from knnparity.data.row_codes import decode_classes
from knnparity.evaluate.repeated_holdout import SCORE_PREFIX
from knnparity.evaluate.resample import Classifier, Method, Predictions
from knnparity.models.tuned_classifier import KNNClassifierCV
from knnparity.studies.compare.settings import ComparisonSettings

TUNED_KNN_DESCRIPTION = "distance and k chosen in inner folds, as in the evaluate study"
_MAX_SCORED_CLASSES = 20
"""With more classes, the scores of every repetition would take too much memory."""


def build_scored_methods(settings: ComparisonSettings, tune_knn: bool) -> dict[str, Method]:
    if settings.protocol == "published":
        return settings.build_methods()
    return {
        spec.name: _run_tuned_knn
        if key == "knn" and tune_knn
        else _ScoredClassifier(spec.estimator)
        for key, spec in settings.classifier_specs.items()
    }


class _ScoredClassifier(Classifier):
    def _predict(self, model: Any, test: FloatArray, train: Dataset) -> Predictions:
        return _predict_with_scores(model, test, train)


def _run_tuned_knn(train: Dataset, test: pd.DataFrame, seed: int) -> Predictions:
    # Like the other models, it predicts the most probable class.
    model = KNNClassifierCV(decision="majority", random_state=seed)
    model.fit(train.features, train.target.array.codes, train.groups)
    return _predict_with_scores(model, test, train)


def _predict_with_scores(model: Any, test: Any, train: Dataset) -> Predictions:
    """`model` was fitted on class codes. One without scores has no AUC."""
    labels = decode_classes(model.predict(test), train)
    score = getattr(model, "predict_proba", None) or getattr(model, "decision_function", None)
    if score is None or len(train.classes) > _MAX_SCORED_CLASSES:
        return Predictions(labels)
    scores = np.asarray(score(test), np.float64)
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    if scores.shape[1] != len(model.classes_):  # One-versus-one scores rank no single class.
        return Predictions(labels)
    # A class that the training rows lack gets a constant score.
    all_scores = np.zeros((len(train.classes), len(labels)))
    all_scores[model.classes_] = scores.T
    return Predictions(
        labels, {f"{SCORE_PREFIX}{code}": row for code, row in enumerate(all_scores)}
    )
