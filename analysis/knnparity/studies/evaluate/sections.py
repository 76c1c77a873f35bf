"""The parts of the `evaluate` study's result, each a function of an `Evaluation`."""

from knnparity.evaluate import leakage
from knnparity.evaluate.groups import find_groups
from knnparity.evaluate.near_duplicates import estimate_near_duplicate_fraction
from knnparity.evaluate.scoring import compare_with_reference, compute_overall_score
from knnparity.preprocessing.weighting import WEIGHTING_DESCRIPTIONS
from knnparity.result import Result
from knnparity.studies.evaluate import findings, leakage_findings, predictors, tables
from knnparity.studies.evaluate.designs import get_design_name
from knnparity.studies.evaluate.estimator import FittedEstimator, describe_estimator
from knnparity.studies.evaluate.evaluation import Evaluation
from knnparity.studies.evaluate.fitting import count_groups, cross_validate, get_threshold
from knnparity.studies.evaluate.metric_names import METRIC_NAMES
from knnparity.studies.evaluate.reference import REFERENCE_NAMES, build_reference_findings
from knnparity.studies.reader_findings import build_reader_findings


def build_performance_section(evaluation: Evaluation) -> Result:
    """Report the out-of-fold performance, and the rule that converts scores to labels."""
    data, scores = evaluation.data, evaluation.scores
    figures = scores.figures | {"groups": count_groups(data)}
    facts = {
        "task": data.task,
        "design": get_design_name(data, len(evaluation.splits)),
        "positive": data.positive,
        "positive_rule": data.positive_rule,
        "decision": evaluation.decision,
        **scores.facts,
    }
    if (threshold := get_threshold(evaluation.model, data)) is not None:
        minimum = evaluation.settings.minimum
        figures["threshold"] = threshold
        facts["threshold_rule"] = f"min_{minimum[0]}" if minimum else "prevalence"
    return Result(
        figures,
        [
            findings.build_verdict(figures),
            *findings.build_positive_class_findings(figures, data.positive, data.positive_rule),
            *findings.build_operating_point_findings(evaluation, figures),
            *findings.build_class_findings(evaluation),
        ],
        scores.tables | {"folds": tables.build_fold_table(evaluation.resampled.fits)},
        facts,
        shown={tables.choose_terminal_table(data): "Out-of-fold predictions"},
        rows={"predictions": tables.build_prediction_table(data, evaluation.predictions)},
    )


def build_reference_section(evaluation: Evaluation) -> Result:
    """Compare the model with the reference model, paired on the same test rows."""
    data, reference = evaluation.data, evaluation.reference_predictions
    figures = compare_with_reference(evaluation.predictions, reference, evaluation.design)
    return Result(
        figures,
        list(build_reference_findings(figures, data.task)),
        facts={"reference_model": REFERENCE_NAMES[data.task]},
        rows={"reference_predictions": tables.build_prediction_table(data, reference)},
    )


def build_leakage_section(evaluation: Evaluation) -> Result:
    """Report the grouping and its effect, and the columns that may leak the outcome."""
    data, job = evaluation.data, evaluation.job
    figures = {"near_copies": estimate_near_duplicate_fraction(data)}
    for name, alternative in leakage_findings.build_alternative_datasets(data).items():
        _, resampled = cross_validate(alternative, evaluation.settings, job)
        figures[name] = compute_overall_score(resampled.predictions)
    score = {leakage_findings.get_score_name(data): compute_overall_score(evaluation.predictions)}
    seed = job.seed_for("evaluate", "columns")
    column_scores = leakage.score_single_columns(data, data.groups, seed)
    ignored_columns = tables.count_ignored_columns(evaluation.resampled.fits)
    has_signal = findings.exceeds_chance(evaluation.scores.figures)
    return Result(
        figures,
        [
            *leakage_findings.build_group_findings(data, figures | score),
            *leakage.build_column_findings(column_scores, ignored_columns),
            *predictors.build_proxy_findings(data, seed),
            *(predictors.build_predictor_findings(column_scores, data.task) if has_signal else ()),
        ],
        {"single_columns": column_scores, "ignored_columns": ignored_columns},
        {"grouping": list(find_groups(data).reasons)},
    )


def build_tuning_section(evaluation: Evaluation) -> Result:
    """Name the model, and what its inner folds chose."""
    model = evaluation.model
    if isinstance(model, FittedEstimator):
        name = describe_estimator(model.estimator)
        warning_findings = findings.build_warning_findings(evaluation.resampled.warning_messages)
        return Result({}, list(warning_findings), facts={"model": name})
    k, weighting = model.best_params_["k"], model.best_params_["weighting"]
    k_curve = tables.build_k_curve(evaluation.resampled.fits, model)
    return Result(
        {"k": k},
        [
            *findings.build_k_findings(k, k_curve["k"].tolist(), evaluation.settings.ks),
            *findings.build_tie_findings(evaluation),
        ],
        {"k_curve": k_curve},
        {
            "model": "k-nearest neighbours",
            "weighting": weighting,
            "weighting_name": WEIGHTING_DESCRIPTIONS[weighting],
            "metric": model.metric_,
            "metric_name": METRIC_NAMES[model.metric_],
        },
    )


def build_reader_section(evaluation: Evaluation) -> Result:
    """Report every decision of the reader, for the table and for the external cohort."""
    return Result({}, list(build_reader_findings(evaluation.data)))
