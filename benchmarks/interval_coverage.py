"""Coverage of 95% confidence intervals for the final model's score on new rows, by method.

Do not name this file `coverage.py`: Numba would import it instead of the coverage package.
"""

from dataclasses import dataclass

import pandas as pd

from benchmarks import interval_methods
from benchmarks.interval_methods import Figures, UniformDesign
from benchmarks.interval_scenarios import SCENARIOS, draw_tables
from benchmarks.timing import format_table
from knnparity.evaluate.scoring import RatePair, compare_with_reference, score_predictions
from knnparity.job import Job
from knnparity.metrics.diagnostic import estimate_likelihood_ratios
from knnparity.metrics.intervals import SamplingDesign, flatten_estimates
from knnparity.studies.evaluate import Settings
from knnparity.studies.evaluate.evaluation import evaluate_model
from knnparity.studies.evaluate.fitting import ModelMethod, predict_rows
from knnparity.studies.evaluate.reference import predict_with_reference

TABLE_INDICES = range(14 * len(SCENARIOS), 56 * len(SCENARIOS))
"""The variance factors were chosen on tables outside this range."""
NESTED_CYCLES = range(15, 56, 9)
"""The cycles through the scenarios that also run nested cross-validation, which takes 75 fits."""
MINIMUM = 0.9
REPORTED, NESTED = "reported", "nested CV"
METHODS = (REPORTED, "plain", "factor 2.11", "corrected t")
METRICS = (
    "accuracy",
    "balanced_accuracy",
    "kappa",
    "sensitivity",
    "specificity",
    "precision",
    "npv",
    "f1",
    "macro_f1",
    "positive_likelihood_ratio",
    "negative_likelihood_ratio",
    "auc",
    "macro_auc",
    "average_precision",
    "brier",
    "calibration_slope",
    "calibration_intercept",
    "auc_difference",
    "brier_difference",
    "rmse",
    "mae",
    "r2",
    "rmse_difference",
    "reference_auc",
    "reference_brier",
    "reference_rmse",
    "reference_mae",
    "reference_r2",
)
THRESHOLD_METRICS = ("threshold_sensitivity", "threshold_specificity")


@dataclass(frozen=True)
class Trial:
    """The out-of-fold predictions of one simulated table, and the final model's true values."""

    predictions: pd.DataFrame
    reference: pd.DataFrame
    positive: str | None
    design: SamplingDesign
    constrained_metric: str | None
    training_rates: RatePair | None
    true_values: Figures
    nested_figures: Figures


def compute_figures(
    predictions: pd.DataFrame,
    reference: pd.DataFrame,
    positive: str | None,
    design: SamplingDesign,
    training_rates: RatePair | None = None,
) -> Figures:
    figures = score_predictions(predictions, positive, design, training_rates).figures
    if positive is not None:
        is_predicted, is_positive = (predictions[["predicted", "truth"]] == positive).to_numpy().T
        figures |= flatten_estimates(estimate_likelihood_ratios(is_predicted, is_positive, design))
    return figures | compare_with_reference(predictions, reference, design)


def simulate_trial(index: int) -> Trial:
    """Cycle through the scenarios and, with two classes, through no minimum and each minimum."""
    cycle, job = index // len(SCENARIOS), Job(jobs=1)
    data, fresh = draw_tables(index)
    constrained = (None, "sensitivity", "specificity")[cycle % 3] if data.positive else None
    settings = Settings.model_validate({f"min_{constrained}": MINIMUM} if constrained else {})
    evaluation = evaluate_model(data, settings, job)
    data, model, nested_figures = evaluation.data, evaluation.model, {}
    if cycle in NESTED_CYCLES:
        method = ModelMethod.for_dataset(data, settings)
        nested_figures = interval_methods.estimate_nested_cross_validation(data, method, job)
    reference = predict_with_reference(data, fresh.features, seed=0)
    true_values = compute_figures(
        predict_rows(model, fresh.features, data).assign(truth=fresh.target),
        pd.DataFrame({**reference.columns, "predicted": reference.labels, "truth": fresh.target}),
        data.positive,
        SamplingDesign.from_groups(len(fresh), None),
    )
    return Trial(
        evaluation.predictions,
        evaluation.reference_predictions,
        data.positive,
        evaluation.design,
        constrained,
        evaluation.training_rates,
        true_values,
        nested_figures,
    )


def build_interval_records(trial: Trial) -> list[dict[str, object]]:
    """Return a record for each method and metric that has an interval and a true value."""
    tables, design = (trial.predictions, trial.reference), trial.design
    designs = [design, *(UniformDesign(design.groups, factor) for factor in (1, design.inflation))]
    figures = [compute_figures(*tables, trial.positive, d, trial.training_rates) for d in designs]
    figures += [interval_methods.estimate_corrected_t(*tables), trial.nested_figures]
    return [
        {
            "method": method,
            "metric": metric,
            "covered": values[f"{metric}_low"] <= true_value <= values[f"{metric}_high"],
            "width": values[f"{metric}_high"] - values[f"{metric}_low"],
            "true_value": true_value,
            "minimum": trial.constrained_metric or "none",
            "has_nested": bool(trial.nested_figures),
        }
        for method, values in zip((*METHODS, NESTED), figures, strict=True)
        for metric, true_value in trial.true_values.items()
        if metric in (*METRICS, *THRESHOLD_METRICS) and f"{metric}_low" in values
    ]


def format_coverage(records: pd.DataFrame) -> str:
    if records.empty:
        return ""
    return f"{records['covered'].mean():.1%} ({records['width'].median():.2f})"


def format_method_table(records: pd.DataFrame, methods: tuple[str, ...]) -> str:
    """Tabulate coverage and median width, for the metrics that have an interval by `methods`."""
    rows = []
    for metric in METRICS:
        cells = [records.query(f"metric == {metric!r} and method == {m!r}") for m in methods]
        if any(map(len, cells[1:])):
            rows.append([metric, len(cells[0]), *map(format_coverage, cells)])
    return format_table(["figure", "tables", *methods], rows)


def format_threshold_table(records: pd.DataFrame) -> str:
    rows = []
    for minimum, group in records[records["method"] == REPORTED].groupby("minimum"):
        cells = [group[group["metric"] == metric] for metric in THRESHOLD_METRICS]
        means = [f"{cell['true_value'].mean():.1%}" for cell in cells]
        cells.append(group[group["metric"] == "accuracy"])
        rows.append([minimum, len(cells[0]), *map(format_coverage, cells), *means])
    headers = ["sensitivity", "specificity", "accuracy"]
    headers += ["mean true sensitivity", "mean true specificity"]
    return format_table([f"minimum of {MINIMUM:.0%}", "tables", *headers], rows)


def summarize_records(records: pd.DataFrame) -> str:
    return "\n\n".join(
        [
            format_method_table(records, METHODS),
            "On the tables that also ran nested cross-validation:",
            format_method_table(records[records["has_nested"]], (REPORTED, NESTED)),
            "The reported intervals by minimum. Accuracy with none includes many-class tables:",
            format_threshold_table(records),
        ]
    )


def run_trial(_shared: None, index: int) -> list[dict[str, object]]:
    return build_interval_records(simulate_trial(index))


def build_section() -> str:
    trials = Job().map(run_trial, None, TABLE_INDICES, "interval coverage")
    return summarize_records(pd.DataFrame([record for trial in trials for record in trial]))
