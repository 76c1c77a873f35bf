"""A softmax network trained as published, compared with the same training on z-scores."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from knnparity.arrays import FloatArray
from knnparity.data.dataset import Dataset
from knnparity.evaluate import repeated_holdout
from knnparity.evaluate.repeated_holdout import MAJORITY, HoldoutDesign
from knnparity.evaluate.resample import Classifier, Method, Predictions
from knnparity.job import Job
from knnparity.models.softmax import SoftmaxClassifier
from knnparity.preprocessing.preprocessor import Preprocessor
from knnparity.result import Claim, Finding, Result
from knnparity.studies.replica import FigureComparison, StatementCheck, mark_as_replica
from knnparity.studies.study import Study, StudySettings

MODEL_NAMES = {"published": "Unscaled", "standardised": "Standardised", "default": "Default"}
"""By the prefix of each model's figures."""
PUBLISHED_ACCURACIES = (0.9053, 0.9112, 0.8817)
FULL_REPETITIONS, REDUCED_REPETITIONS = 200, 40
MAX_LOSS_INCREASE_FRACTION = 0.1
"""Training has not converged if the loss increases on a larger fraction of the steps."""


class Settings(StudySettings):
    learning_rate: PositiveFloat = 0.5
    """The learning rate of the published model and of its standardised variant."""
    steps: PositiveInt = 1000
    """Steps of full-batch gradient descent."""
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.297
    """The fraction of rows in the test set: 169 of 569 in the published study."""
    stratify: bool = True
    """Whether each split preserves the class proportions."""
    rounds: Annotated[int, Field(ge=2)] | None = None
    """Repetitions of the random split. Unset: 40, or 200 with --full."""
    sample_rows: Annotated[int, Field(ge=50)] = 5000
    """A larger table is reduced to a stratified random sample of about this many rows."""


class _LossRecordingClassifier(Classifier):
    """A `SoftmaxClassifier` method that adds its loss curve to the fit's details."""

    def _predict(self, model: Any, test: FloatArray, train: Dataset) -> Predictions:
        losses = model.loss_curve_
        # The relative tolerance ignores float32 rounding noise in a converged loss.
        increases = np.diff(losses) > 1e-5 * losses[1:]
        details = {"steps": len(increases), "rises": increases.sum(), "losses": losses}
        return replace(super()._predict(model, test, train), details=details)


def run(data: Dataset, settings: Settings, job: Job) -> Result:
    sample = repeated_holdout.draw_sample(data, settings.sample_rows, job)
    repetition_count = settings.rounds or (FULL_REPETITIONS if job.full else REDUCED_REPETITIONS)
    series = {"shuffle": (settings.test_share, range(repetition_count))}
    splits = HoldoutDesign(series, settings.stratify).build_splits(sample.data, job)
    methods = _build_methods(settings)
    fits = repeated_holdout.score_splits("softmax", sample.data, methods, splits, job)
    scores = repeated_holdout.drop_failed_cells(fits)
    if (scores["model"] == MAJORITY).all():
        raise repeated_holdout.build_all_failed_error(fits)

    summary = repeated_holdout.summarize_cells(scores).set_index("model")
    training = scores.groupby("model")[["steps", "rises"]].mean()
    summary = summary.assign(steps=training["steps"], rising=training["rises"] / training["steps"])
    figures = {"rounds": float(repetition_count), "baseline": float(summary["mean"][MAJORITY])}
    for prefix, model in MODEL_NAMES.items():
        if model in summary.index:
            values = summary.loc[model, ["min", "median", "mean", "max", "std", "rising"]].dropna()
            figures |= {f"{prefix}_{name}": float(value) for name, value in values.items()}
    first_repetition = scores[(scores["round"] == 1) & (scores["model"] != MAJORITY)]
    losses = first_repetition[["model", "losses"]].explode("losses").astype({"losses": float})
    losses = losses.assign(step=losses.groupby("model").cumcount())
    model_summary = summary.drop(MAJORITY).reset_index()
    result = Result(
        figures=figures,
        findings=[
            *_build_findings(figures, model_summary["model"], scores),
            *repeated_holdout.build_fit_findings(fits),
            *sample.findings,
        ],
        tables={
            "summary": model_summary,
            "accuracy": model_summary[["model", "min", "median", "max", "rounds"]].round(4),
            "rounds": scores.drop(columns="losses"),
            "losses": losses.rename(columns={"losses": "loss"}),
        },
        facts={"replica": False, "unsettled": _is_oscillating(figures)},
        shown={"accuracy": "Accuracy over the shuffles"},
        rows={"fits": fits.drop(columns="losses")},
    )
    if data.embedded and settings.model_copy(update={"rounds": None}) == STUDY.published:
        return _add_published_comparison(result, repetition_count)
    return result


def _build_methods(settings: Settings) -> dict[str, Method]:
    published = SoftmaxClassifier(
        learning_rate=settings.learning_rate,
        max_iter=settings.steps,
        tol=0,
        alpha=0,
        standardize=False,
        dtype="float32",
    )
    return {
        MODEL_NAMES["published"]: _LossRecordingClassifier(published, Preprocessor("none")),
        MODEL_NAMES["standardised"]: _LossRecordingClassifier(published, Preprocessor("zscore")),
        MODEL_NAMES["default"]: _LossRecordingClassifier(SoftmaxClassifier(), Preprocessor("none")),
        MAJORITY: repeated_holdout.predict_majority_class,
    }


def _is_oscillating(figures: dict[str, float]) -> bool:
    return figures.get("published_rising", 0) > MAX_LOSS_INCREASE_FRACTION


def _build_findings(
    figures: dict[str, float], models: pd.Series, scores: pd.DataFrame
) -> Iterator[Finding]:
    def format_range(prefix: str) -> str:
        low, median, high = (figures[f"{prefix}_{name}"] for name in ("min", "median", "max"))
        return f"{median:.1%} (from {low:.1%} to {high:.1%})"

    if "published_median" in figures and "standardised_median" in figures:
        is_improved = figures["standardised_median"] - figures["published_median"] >= 0.01
        yield Finding(
            "scaling-helps" if is_improved else "scaling-gains-little",
            "note",
            f"Over {figures['rounds']:.0f} shuffles, the published pipeline's median accuracy is "
            f"{format_range('published')}. Standardised on the training rows, it has "
            f"{format_range('standardised')}.",
        )
    if _is_oscillating(figures):
        yield Finding(
            "training-never-settles",
            "warning",
            f"On unscaled columns the loss rises on {figures['published_rising']:.0%} of the "
            "steps, so a single run's accuracy depends on where it happens to stop.",
        )
    if not repeated_holdout.compare_with_majority(scores, models).any():
        yield Finding(
            "no-better-than-baseline",
            "warning",
            f"No pipeline is shown to be better than the {figures['baseline']:.1%} of always "
            "predicting the majority class.",
        )


def _add_published_comparison(result: Result, repetition_count: int) -> Result:
    figures = result.figures
    comparisons = [
        FigureComparison(
            label,
            aggregate(PUBLISHED_ACCURACIES),
            figures[f"published_{statistic}"],
            figures[f"standardised_{statistic}"],
            repetition_count,
        )
        for label, statistic, aggregate in (
            ("Median", "median", statistics.median),
            ("Mean", "mean", statistics.mean),
            ("Worst run", "min", min),
            ("Best run", "max", max),
        )
    ]
    published_median = comparisons[0].published
    median, mean, low, high = (comparison.reproduced for comparison in comparisons)
    checks = [
        StatementCheck(
            f"A typical run scores {published_median:.2%}",
            f"median {median:.2%}",
            abs(median - published_median) <= 0.02,
        ),
        StatementCheck("The runs average about 90%", f"mean {mean:.2%}", abs(mean - 0.9) <= 0.02),
        StatementCheck(
            "Accuracy varies slightly between runs", f"{low:.1%} to {high:.1%}", high - low <= 0.1
        ),
        StatementCheck(
            "Descent slows as it nears the minimum",
            f"the loss rises on {figures['published_rising']:.0%} of steps",
            not _is_oscillating(figures),
        ),
        StatementCheck(
            "The baseline to beat is 50%",
            f"the largest class gives {figures['baseline']:.1%}",
            abs(figures["baseline"] - 0.5) <= 0.02,
        ),
    ]
    claim = Claim(
        "One softmax layer classifies about 90% of biopsies",
        f"{published_median:.1%} (median of {len(PUBLISHED_ACCURACIES)})",
        f"{median:.1%} (median of {repetition_count})",
        f"no leak; {figures['standardised_median']:.1%} once scaled",
    )
    return mark_as_replica(result, comparisons, checks, claim)


STUDY = Study("A softmax network", run, defaults=Settings(), published=Settings(stratify=False))
