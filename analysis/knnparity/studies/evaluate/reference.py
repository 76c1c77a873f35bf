"""The reference model: regularised logistic regression, or ridge regression for numbers."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

from knnparity.arrays import FloatArray
from knnparity.data.dataset import Dataset
from knnparity.data.row_codes import decode_classes
from knnparity.evaluate.resample import Predictions
from knnparity.evaluate.scoring import get_probability_column
from knnparity.evaluate.splits import get_strata
from knnparity.preprocessing.preprocessor import Preprocessor
from knnparity.result import Finding
from knnparity.studies.evaluate.metric_names import METRIC_NAMES
from knnparity.text import format_figure

REFERENCE_NAMES = {
    "classification": "L2-regularised logistic regression",
    "regression": "ridge regression",
}
_MAX_ITERATIONS = 300
_RIDGE_PENALTIES = np.logspace(-2, 6, 17)
_MAX_TUNED_ROWS_PER_COLUMN = 50
"""With more rows the ridge penalty hardly matters, so it is 1 and the costly SVD is skipped."""
_MIN_AUC_LOSS, _MIN_RELATIVE_ERROR_INCREASE = 0.01, 0.05
"""A smaller significant loss, as on a large table, is a note instead of a warning."""


def predict_with_reference(train: Dataset, test: pd.DataFrame, seed: int) -> Predictions:
    """Fit the reference model on imputed, one-hot encoded and standardised features."""
    preprocessor, y = Preprocessor(standardize_indicators=True), get_strata(train)
    train_matrix = preprocessor.fit_transform(train.features)
    test_matrix = preprocessor.transform(test)
    if train.task == "regression":
        is_tuned = 2 < len(train) <= _MAX_TUNED_ROWS_PER_COLUMN * train_matrix.shape[1]
        regressor = RidgeCV(_RIDGE_PENALTIES) if is_tuned else Ridge()
        return Predictions(regressor.fit(train_matrix, y).predict(test_matrix))
    if train_matrix.shape[1] > 2 * len(train):
        train_matrix, test_matrix = _project_onto_row_space(train_matrix, test_matrix)
    model = LogisticRegression(max_iter=_MAX_ITERATIONS) if np.ptp(y) else DummyClassifier()
    model.fit(train_matrix, y)
    probabilities = np.zeros((len(test), len(train.classes)))
    probabilities[:, model.classes_] = model.predict_proba(test_matrix)
    labels = decode_classes(probabilities.argmax(axis=1), train)
    names = map(get_probability_column, train.classes)
    return Predictions(labels, dict(zip(names, probabilities.T, strict=True)))


def _project_onto_row_space(train: FloatArray, test: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Rotate onto the span of the training rows, where an L2-penalised solution lies."""
    eigenvalues, eigenvectors = np.linalg.eigh(train @ train.T)
    is_kept = eigenvalues > 1e-12 * eigenvalues[-1]
    norms, basis = np.sqrt(eigenvalues[is_kept]), eigenvectors[:, is_kept]
    return basis * norms, test @ train.T @ basis / norms


def build_reference_findings(figures: Mapping[str, float], task: str) -> Iterator[Finding]:
    """Report the paired differences. The model is worse if one's CI excludes 0 to its detriment."""
    parts, is_worse, is_material = [], False, False
    for metric in ("auc", "brier", "rmse"):
        if (key := f"{metric}_difference") not in figures:
            continue
        reference = figures[f"reference_{metric}"]
        if metric == "auc":
            is_significant, is_large = figures[f"{key}_high"] < 0, -figures[key] >= _MIN_AUC_LOSS
        else:
            is_significant = figures[f"{key}_low"] > 0
            is_large = figures[key] >= _MIN_RELATIVE_ERROR_INCREASE * reference
        is_worse |= is_significant
        is_material |= is_significant and is_large
        value = format_figure(figures, f"reference_{metric}", with_interval=False)
        parts.append(
            f"its {METRIC_NAMES[metric]} is {value}, "
            f"and the model's differs by {format_figure(figures, key)}"
        )
    if not parts:
        return
    subject, details = f"{REFERENCE_NAMES[task]} on the same splits", "; ".join(parts)
    if is_worse:
        message = (
            f"The model is {'' if is_material else 'slightly '}worse than {subject}: {details}."
        )
        yield Finding("worse-than-reference", "warning" if is_material else "note", message)
    else:
        yield Finding("reference-model", "note", f"The reference model is {subject}: {details}.")
