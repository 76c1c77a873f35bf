"""Generate the methods paragraphs from the settings, splits and fitted model of a run."""

import numpy as np

from knnparity import __version__
from knnparity.data.dataset import Dataset
from knnparity.evaluate.groups import find_groups
from knnparity.preprocessing.imputing_encoder import MAX_ENCODED_CATEGORIES
from knnparity.preprocessing.weighting import WEIGHTING_DESCRIPTIONS
from knnparity.result import Result
from knnparity.studies.evaluate.designs import describe_design
from knnparity.studies.evaluate.estimator import FittedEstimator, describe_estimator
from knnparity.studies.evaluate.evaluation import Evaluation
from knnparity.studies.evaluate.fitting import KNNModel, count_groups, get_k_curve
from knnparity.studies.evaluate.metric_names import METRIC_NAMES
from knnparity.studies.evaluate.reference import REFERENCE_NAMES
from knnparity.studies.evaluate.settings import Settings
from knnparity.text import format_count, format_list

_SCALING_DESCRIPTIONS = {
    "zscore": "Numeric features were standardised to z-scores",
    "minmax": "Numeric features were rescaled to the range 0 to 1",
    "none": "Numeric features were left unscaled",
}
_ROBUST_SCALING_DESCRIPTION = (
    "Skewed features were log-transformed, and all were standardised to z-scores with extreme "
    "values limited"
)
_IMPUTATION_DESCRIPTIONS = {
    "median": "the column's median",
    "mean": "the column's mean",
    "zero": "zero",
    "forest": "a random forest's prediction",
}


def build_methods_section(evaluation: Evaluation) -> Result:
    data, settings, model = evaluation.data, evaluation.settings, evaluation.model
    design = [_describe_model(evaluation), _describe_splits(evaluation), *_describe_groups(data)]
    if data.cohort is not None:
        design.append(
            "For external validation, the model fitted on all rows predicted a cohort of "
            f"{format_count(len(data.cohort), 'row')}; any that the development table also held "
            "were not scored."
        )
    paragraphs = [design]
    if not isinstance(model, FittedEstimator):
        paragraphs += [
            _describe_preprocessing(data, settings, model),
            [_describe_tuning(evaluation, model)],
        ]
    reference = (
        f"The reference model was {REFERENCE_NAMES[data.task]} on imputed and standardised "
        "features, fitted on the same splits; differences from it are paired."
    )
    paragraphs += [[_describe_decision(evaluation), reference], [_describe_intervals(evaluation)]]
    methods = "\n\n".join(" ".join(filter(None, sentences)) for sentences in paragraphs)
    return Result({}, facts={"methods": methods}, shown={"methods": "Methods"})


def _describe_model(evaluation: Evaluation) -> str:
    data, model = evaluation.data, evaluation.model
    task = f"We classified {len(data):,} rows into {len(data.classes)} classes"
    rule = (
        "the votes are those of R's class::knn, in which all rows tied with the k-th nearest vote"
    )
    if data.task == "regression":
        task = f"We predicted a numeric outcome in {len(data):,} rows"
        rule = "a prediction is the mean outcome of the k nearest rows and of those tied with them"
    task += f" from {format_count(data.features.shape[1], 'feature')}"
    software = f"(knnparity {__version__}, seed {evaluation.job.seed})"
    if isinstance(model, FittedEstimator):
        return (
            f"{task} with the scikit-learn estimator {describe_estimator(model.estimator)}, fitted "
            f"anew on each training set {software}."
        )
    return f"{task} by k-nearest neighbours {software}: {rule}."


def _describe_splits(evaluation: Evaluation) -> str:
    splits, is_nested = evaluation.splits, bool(getattr(evaluation.model, "inner_row_count_", 0))
    if description := describe_design(evaluation.data, splits):
        return description
    if len(splits) == 1:
        return (
            f"Performance was estimated on a stratified hold-out of {len(splits[0].test):,} rows."
        )
    return (
        f"Performance was estimated by {'nested, ' if is_nested else ''}stratified "
        f"{len(splits)}-fold cross-validation, pooling the out-of-fold predictions."
    )


def _describe_groups(data: Dataset) -> list[str]:
    grouping, sentences = find_groups(data), []
    if data.unfiltered is not None:
        count = format_count(len(data.unfiltered) - len(data), "synthetic row")
        sentences.append(f"We excluded {count}, interpolated between others, before any split.")
    if data.groups is not None:
        kinds = {
            "one identifier": grouping.has_repeated_ids,
            "copied features": grouping.has_copies,
            "one inferred subject": grouping.has_inferred_groups,
        }
        criteria = " or ".join(kind for kind, is_used in kinds.items() if is_used) or "one group"
        sentences.append(
            f"Rows with {criteria} were kept on one side of every split "
            f"({count_groups(data):,} groups)."
        )
    return sentences


def _describe_preprocessing(data: Dataset, settings: Settings, model: KNNModel) -> list[str]:
    categorical = data.features.select_dtypes("category")
    numeric, steps = data.features.drop(columns=categorical.columns), []
    if numeric.isna().to_numpy().any():
        steps.append(
            f"Missing numbers were imputed with {_IMPUTATION_DESCRIPTIONS[settings.filling]}"
        )
    if not categorical.empty:
        step = "Categories were encoded as indicators"
        if categorical.nunique().max() > MAX_ENCODED_CATEGORIES:
            step += f" (at most the {MAX_ENCODED_CATEGORIES} most frequent per feature)"
        if categorical.isna().to_numpy().any():
            step += ", a missing one counting as the most frequent"
        steps.append(step)
    if model.best_params_["weighting"] != "none":
        steps.append(_ROBUST_SCALING_DESCRIPTION)
    elif not numeric.empty:
        steps.append(_SCALING_DESCRIPTIONS[settings.scaling])
    return [f"{step}." for step in (*steps, "All preprocessing was fitted on training rows only")]


def _describe_tuning(evaluation: Evaluation, model: KNNModel) -> str:
    k, weighting = model.best_params_["k"], model.best_params_["weighting"]
    settings, grid, choices = evaluation.settings, list(get_k_curve(model)), []
    if len(grid) > 1:
        choices.append(
            f"the number of neighbours ({len(grid)} values from {grid[0]} to {grid[-1]})"
        )
    if grid and settings.weighting == "auto" and weighting != "none":
        choices.append("the feature weighting of the Euclidean distance")
    outcome = f"k = {k}" if len(grid) > 1 else f"k fixed at {k}"
    outcome = (
        f"The model fitted on all rows has {outcome} and uses {WEIGHTING_DESCRIPTIONS[weighting]}."
    )
    if not choices:
        return outcome
    criterion = METRIC_NAMES[model.metric_]
    if np.any(model.cv_results_.get("penalty", 0)):
        criterion += ", with a small penalty for departing from a default choice"
    is_sampled = model.inner_row_count_ < len(evaluation.data)
    return (
        f"Within each training set, stratified {settings.inner_folds}-fold cross-validation"
        f"{f', scoring a sample of about {model.inner_row_count_:,} rows,' if is_sampled else ''} "
        f"chose {format_list(choices)} by {criterion}. {outcome}"
    )


def _describe_decision(evaluation: Evaluation) -> str:
    positive, minimum = evaluation.data.positive, evaluation.settings.minimum
    text = "" if positive is None else f"The positive class was “{positive}”."
    if evaluation.decision == "majority":
        text += " The majority vote decided, a tie going to the first class in sorted order."
    elif minimum:
        text += (
            f" The decision threshold was chosen for a {minimum[0]} of at least "
            f"{100 * minimum[1]:g}% by cross-validation within each training set."
        )
    elif evaluation.decision == "threshold":
        text += " Since one class is rare, the decision threshold was the training prevalence."
    return text.strip()


def _describe_intervals(evaluation: Evaluation) -> str:
    unit = "rows" if evaluation.data.groups is None else "groups"
    if evaluation.data.task == "regression":
        text = (
            "The 95% confidence intervals are Student intervals from the delta-method variance "
            f"over {unit}, on the log scale for RMSE, MAE and 1 - R²"
        )
    else:
        text = (
            "The 95% confidence intervals of proportions are Wilson intervals at an effective "
            f"sample size, taken from the jackknife variance over {unit} (DeLong's for the AUC); "
            "the others use the delta method"
        )
    if (fold_count := len(evaluation.splits)) > 1:
        text += (
            ". To allow for the dependence between folds, variances were multiplied by "
            f"{evaluation.design.inflation:.2f}, Nadeau and Bengio's (2003) correction for "
            f"{fold_count} folds"
        )
        if evaluation.data.task != "regression":
            text += (
                ". The factor was smaller for the Brier score "
                f"({evaluation.design.wilson_inflation:.1f}), AUC, accuracy and other overall "
                "measures, and larger for the difference in AUC and, at weak discrimination, for "
                "sensitivity and specificity. These adjustments were calibrated on simulated "
                "tables with 10 folds, so that at least 93% of intervals covered the final model's "
                "value on new data"
            )
    if evaluation.settings.minimum:
        text += (
            ". Since each fit estimates its own threshold, the intervals of measures at the "
            "threshold were extended by the difference between the final model and the evaluated "
            "ones on their training rows"
        )
    return f"{text}."
