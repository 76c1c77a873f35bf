"""95% confidence intervals of the classification metrics, from jackknife variances."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from knnparity.arrays import BoolArray, FloatArray, IndexArray
from knnparity.metrics.classification import (
    build_metric_table,
    compute_confusion_matrix,
    compute_metrics,
    compute_metrics_from_margins,
    count_margins,
)
from knnparity.metrics.intervals import SamplingDesign

_OVERALL_INSTABILITY = 1.5
"""For `scale_inflation`: the factor for accuracy, kappa and means over classes."""
_MAX_EXTRA_CLASS_INSTABILITY = 6.5
"""For `scale_inflation`: added to the factor of a per-class metric when there is no signal."""


def compute_metric_intervals(
    y_true: IndexArray, y_pred: IndexArray, classes: Sequence[str], design: SamplingDesign
) -> pd.DataFrame:
    """Return the table of `build_metric_table` with the confidence limits `low` and `high`."""
    confusion, n_rows = compute_confusion_matrix(y_true, y_pred, len(classes)), len(y_true)
    metrics = compute_metrics(confusion)
    variances = _estimate_jackknife_variances(y_true, y_pred, len(classes), design.blocks)

    def compute_class_limits(
        estimates: FloatArray,
        variances: FloatArray,
        get_mask: Callable[[int], BoolArray],
        instability: ArrayLike = 1,
    ) -> FloatArray:
        limits = []
        for code, factor in enumerate(np.broadcast_to(instability, len(classes))):
            mask = get_mask(code)
            class_design = design.select_rows(mask).scale_inflation(factor)
            limits.append(
                class_design.compute_interval(estimates[code], variances[code], int(mask.sum()))
            )
        return np.array(limits)

    # The lower a class's Youden index, the more fits differ in how often they predict the class.
    # That trades sensitivity against specificity, and cancels out in the overall metrics.
    youden_index = np.nan_to_num(metrics["sensitivity"] + metrics["specificity"] - 1).clip(0)
    instability = 1 + _MAX_EXTRA_CLASS_INSTABILITY * (1 - youden_index) ** 2
    # Rates within a class, or within a predicted class, undercover below the published factor.
    rate_instability = 1 / design.wilson_fraction
    denominator_masks: dict[str, Callable[[int], BoolArray]] = {
        "sensitivity": lambda code: y_true == code,
        "specificity": lambda code: y_true != code,
        "precision": lambda code: y_pred == code,
        "npv": lambda code: y_pred != code,
    }
    limits = {
        name: compute_class_limits(
            metrics[name],
            variances[name],
            get_mask,
            np.maximum(rate_instability, 0 if name in ("precision", "npv") else instability),
        )
        for name, get_mask in denominator_masks.items()
    }
    # F1 = 2J / (1 + J), where the Jaccard index J is a proportion: TP / (TP + FP + FN).
    f1 = metrics["f1"]
    jaccard_limits = compute_class_limits(
        f1 / (2 - f1),
        variances["f1"] * 4 / (2 - f1) ** 4,
        lambda code: (y_true == code) | (y_pred == code),
        instability,
    )
    limits["f1"] = 2 * jaccard_limits / (1 + jaccard_limits)
    accuracy = float(metrics["accuracy"])
    mean_design = design.scale_inflation(_OVERALL_INSTABILITY)
    limits["accuracy"] = np.array(
        mean_design.compute_interval(accuracy, float(variances["accuracy"]), n_rows)
    )
    for name in metrics.keys() - limits.keys() - {"kappa"}:
        value, variance = float(metrics[name]), float(variances[name])
        limits[name] = np.array(
            mean_design.compute_interval(value, variance, n_rows, is_proportion=False)
        )
    sensitivity_limits = compute_class_limits(
        metrics["sensitivity"], variances["sensitivity"], denominator_masks["sensitivity"]
    )
    limits["balanced_accuracy"] = limits["macro_sensitivity"] = _combine_balanced_limits(
        metrics["sensitivity"], sensitivity_limits, limits["balanced_accuracy"]
    )
    # Kappa is accuracy rescaled so that chance agreement is 0, so rescale limits for accuracy.
    chance_error = 1 - float((confusion.sum(1) / n_rows) @ (confusion.sum(0) / n_rows))
    variance = float(variances["kappa"]) * chance_error**2
    agreement_limits = mean_design.compute_interval(accuracy, variance, n_rows, is_proportion=False)
    error_limits = 1 - np.array(agreement_limits)
    limits["kappa"] = np.maximum(1 - error_limits / (chance_error or np.nan), -1)

    table = build_metric_table(confusion, classes)
    low, high = np.vstack([limits[name] for name in metrics]).T
    table.insert(3, "low", low)
    table.insert(4, "high", high)
    return table


def _combine_balanced_limits(
    sensitivities: FloatArray, class_limits: FloatArray, jackknife_limits: FloatArray
) -> FloatArray:
    """Widen the `jackknife_limits` of balanced accuracy to cover the pooled `class_limits`.

    A small class with sensitivity 0 or 1 has no jackknife variance, although it is uncertain.
    """
    below, above = np.sqrt(np.nansum((class_limits - sensitivities[:, None]) ** 2, axis=0))
    n_classes = np.count_nonzero(~np.isnan(sensitivities))
    mean, (low, high) = np.nanmean(sensitivities), jackknife_limits
    return np.array([min(low, mean - below / n_classes), max(high, mean + above / n_classes)])


def _estimate_jackknife_variances(
    y_true: IndexArray, y_pred: IndexArray, n_classes: int, blocks: IndexArray
) -> dict[str, FloatArray]:
    """Return each metric's variance, from its values with one block left out at a time."""
    n_blocks = int(blocks.max()) + 1
    margins = count_margins(y_true, y_pred, n_classes, blocks, n_blocks).astype(np.float64)
    remaining, variances = margins.sum(axis=1, keepdims=True) - margins, {}
    for name, values in compute_metrics_from_margins(*remaining).items():
        is_defined = np.isfinite(values)
        mean = np.where(is_defined, values, 0).sum(0) / np.maximum(is_defined.sum(0), 1)
        variances[name] = (np.where(is_defined, values - mean, 0) ** 2).sum(0) * (1 - 1 / n_blocks)
    return variances
