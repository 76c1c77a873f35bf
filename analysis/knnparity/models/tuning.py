"""Score the candidate weightings and values of k on the inner folds, and choose among them."""

import math
from typing import Literal, NamedTuple

import numpy as np

from knnparity.arrays import FloatArray
from knnparity.metrics.classification import compute_metrics_from_margins
from knnparity.metrics.probabilities import compute_brier_losses
from knnparity.models.inner_folds import OutOfFold

Metric = Literal["auto", "log_loss", "brier", "accuracy", "balanced_accuracy", "kappa", "macro_f1"]

K_GRID: tuple[int, ...] = (1, 3, 5, 7, 9, 11, 15, 21, 31, 45, 65, 99, 149, 221, 331)
_DEFAULT_K_FACTOR = 2.5
"""The default k is this multiple of √(training rows), and at most half the mean class size."""
_K_DEVIANCE, _WEIGHTING_DEVIANCE = 6.0, 16.0
_STABLE_VOTE_COUNT = 100
"""A share of this many votes has a standard error of at most 0.05."""
_BINARY_SCORE_K_DEVIANCE = 24.0
_PSEUDO_VOTE_COUNT = 0.5
"""Votes that the log loss adds in the classes' overall proportions, so that it stays finite."""


class CandidateScores(NamedTuple):
    """Arrays of shape (weightings, ks)."""

    scores: FloatArray
    penalties: FloatArray  # in the unit of the scores
    losses: FloatArray  # the quantity that the selection minimizes


def compute_default_k(row_count: int, class_count: int | None) -> float:
    """Return the default k for `row_count` training rows. A numeric target has no `class_count`."""
    return min(_DEFAULT_K_FACTOR * math.sqrt(row_count), row_count / (class_count or 2) / 2)


def compute_prior_deviances(result: OutOfFold, class_count: int | None = None) -> FloatArray:
    """Return the deviance by which each candidate must beat the default, of shape (weightings, ks).

    On a few hundred rows, the best of 90 inner scores is largely chance. This prior favors the
    first weighting and a k near the default; its influence vanishes as the row count grows.

    With two classes, "score" is nearly one-dimensional, so a larger k adds little bias, while the
    sampling error of a few votes misorders the rows. Its default k is doubled, up to
    `_STABLE_VOTE_COUNT`, and its prior is narrower, so that resamples choose similar values of k.
    """
    ks, default_k = np.array(result.ks), compute_default_k(result.train_count, class_count)
    deviances = np.tile(_K_DEVIANCE * np.log(ks / default_k) ** 2, (len(result.weightings), 1))
    if class_count == 2 and default_k < _STABLE_VOTE_COUNT:
        log_ratios = np.log(ks / min(2 * default_k, _STABLE_VOTE_COUNT))
        deviances[np.array(result.weightings) == "score"] = _BINARY_SCORE_K_DEVIANCE * log_ratios**2
    # A grid that excludes a weighting's default k must not count against that weighting.
    deviances -= deviances.min(axis=1, keepdims=True)
    deviances[1:] += _WEIGHTING_DEVIANCE
    return deviances


def score_shares(metric: str, shares: FloatArray, result: OutOfFold) -> FloatArray:
    """Return `metric` at each k, for vote shares of shape (ks, rows, classes)."""
    y_true, weights = result.y_true, result.row_weights / result.row_weights.sum()
    class_count = shares.shape[2]
    proportions = np.bincount(y_true, weights, class_count)
    if metric == "log_loss":
        ks, true_shares = np.array(result.ks)[:, None], shares[:, np.arange(len(y_true)), y_true]
        smoothed_votes = true_shares * ks + proportions[y_true] * _PSEUDO_VOTE_COUNT
        row_losses = -np.log(smoothed_votes / (ks + _PSEUDO_VOTE_COUNT))
        return np.asarray((row_losses * weights).sum(axis=1))
    if metric == "brier":
        row_losses = np.array([compute_brier_losses(y_true, k_shares) for k_shares in shares])
        return np.asarray((row_losses * weights).sum(axis=1))
    margins = [
        (
            np.bincount(y_pred, weights * (y_pred == y_true), class_count),
            proportions,
            np.bincount(y_pred, weights, class_count),
        )
        for y_pred in shares.argmax(axis=2)
    ]
    return np.nan_to_num(compute_metrics_from_margins(*np.stack(margins, axis=1))[metric])


def find_best_candidate(candidates: CandidateScores, result: OutOfFold) -> tuple[int, int]:
    """Return the indices of the weighting and of the k with the lowest loss.

    Ties go to the first weighting, and to its median k, which is farthest from worse scores. A
    weighting with excess ties is chosen only if all have them.
    """
    is_excluded = result.has_excess_ties & ~result.has_excess_ties.all()
    losses = np.where(is_excluded[:, None], np.inf, candidates.losses)
    lowest = losses.min()
    is_best = losses <= lowest + 1e-12 * abs(lowest)
    row = int(is_best.any(axis=1).argmax())
    tied_columns = np.flatnonzero(is_best[row])
    return row, int(tied_columns[(len(tied_columns) - 1) // 2])


def tabulate_scores(
    weightings: list[str], ks: list[int], candidates: CandidateScores
) -> dict[str, np.ndarray]:
    """Build `cv_results_`."""
    return {
        "weighting": np.repeat(np.array(weightings, object), len(ks)),
        "k": np.tile(np.array(ks, np.intp), len(weightings)),
        "score": candidates.scores.ravel(),
        "penalty": candidates.penalties.ravel(),
    }
