"""`Evaluation`: the fitted models and their test predictions, from which all results derive."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from knnparity.data.dataset import Dataset
from knnparity.evaluate.groups import apply_grouping
from knnparity.evaluate.resample import Resampled, resample
from knnparity.evaluate.scoring import PredictionScores, RatePair, score_predictions
from knnparity.evaluate.splits import Split
from knnparity.job import Job
from knnparity.metrics.intervals import SamplingDesign, compute_overlap_inflation
from knnparity.studies.evaluate.estimator import FittedEstimator
from knnparity.studies.evaluate.fitting import Model, cross_validate, fit_final_model
from knnparity.studies.evaluate.operating_point import compute_training_rates
from knnparity.studies.evaluate.reference import predict_with_reference
from knnparity.studies.evaluate.settings import Settings


@dataclass(frozen=True)
class Evaluation:
    data: Dataset
    """With its final groups. `splits` and the `row` columns index into it."""
    settings: Settings
    job: Job
    model: Model
    """Fitted on all rows."""
    splits: list[Split]
    """The outer folds, or one hold-out split."""
    resampled: Resampled
    predictions: pd.DataFrame
    """`resampled.predictions` in row order: `split`, `row`, `truth` and those of `predict_rows`."""
    reference_predictions: pd.DataFrame
    """The reference model's predictions of the same rows, in the same order."""
    design: SamplingDesign
    """The dependence between the rows of `predictions`, for confidence intervals."""
    training_rates: RatePair | None
    """With a minimum sensitivity or specificity: see `score_predictions`."""
    scores: PredictionScores

    @property
    def decision(self) -> str | None:
        """The rule behind `predicted`: "threshold", "majority", or None for the model's own."""
        if isinstance(self.model, FittedEstimator):
            return None if self.model.threshold_ is None else "threshold"
        return getattr(self.model, "decision_", None)


def evaluate_model(data: Dataset, settings: Settings, job: Job) -> Evaluation:
    """Fit the final model, then cross-validate it and the reference model on the same splits."""
    data = apply_grouping(data, settings.repeats)
    # This fit runs first and in this process, so an estimator's error keeps its traceback.
    model = fit_final_model(data, settings, job)
    splits, resampled = cross_validate(data, settings, job, permute=True)
    methods = {"reference": predict_with_reference}
    reference = resample(data, methods, splits, job, "reference", use_threads=True)
    reference.raise_on_failed_fit("The reference model")
    predictions, reference_predictions = (
        result.predictions.sort_values("row", ignore_index=True)
        for result in (resampled, reference)
    )
    design = build_sampling_design(data, predictions, len(splits))
    training_rates = None
    if settings.minimum:
        with threadpool_limits(1):
            final_rates = compute_training_rates(model.predict_table, data)
        training_rates = np.mean(resampled.fits["training_rates"].tolist(), axis=0), final_rates
    scores = score_predictions(predictions, data.positive, design, training_rates)
    return Evaluation(
        data,
        settings,
        job,
        model,
        splits,
        resampled,
        predictions,
        reference_predictions,
        design,
        training_rates,
        scores,
    )


def build_sampling_design(
    data: Dataset, predictions: pd.DataFrame, split_count: int
) -> SamplingDesign:
    groups = None if data.groups is None else data.groups[predictions["row"]]
    inflation = compute_overlap_inflation(split_count)
    return SamplingDesign.from_groups(len(predictions), groups, inflation)
