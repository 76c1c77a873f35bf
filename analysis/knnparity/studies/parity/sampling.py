"""Choose the test rows that R checks, and divide them into calls that can run in parallel.

R's run time is estimated from an operation count, so every machine makes the same choices.
"""

import math
from dataclasses import dataclass

import numpy as np

from knnparity.arrays import IndexArray

R_STEPS_PER_SECOND = 2e9
MAX_UNSAMPLED_SECONDS, TARGET_SAMPLE_SECONDS = 60, 15
# R reads the whole training matrix for each test row, which is slower beyond the CPU's cache.
_MAX_CACHED_CELLS, _UNCACHED_SLOWDOWN = 1_000_000, 4
# Each call transfers the training matrix again, so only a long one is divided.
_MIN_SECONDS_PER_CALL, _MAX_CALLS_PER_FOLD = 3, 4


@dataclass(frozen=True)
class FoldSample:
    calls: list[IndexArray]
    """For each call of R, the indices of its rows among the fold's test rows."""
    share_step: int
    """The spacing of those rows of a call for which R also computes the losing classes' shares."""


def estimate_r_seconds(pair_count: float, column_count: int) -> float:
    return pair_count * (column_count + 3) / R_STEPS_PER_SECOND


def compute_sample_step(seconds: float) -> int:
    """Return the spacing of the sampled test rows, if all of them would take R `seconds`."""
    return math.ceil(seconds / TARGET_SAMPLE_SECONDS) if seconds > MAX_UNSAMPLED_SECONDS else 1


def sample_fold(
    train_shape: tuple[int, ...],
    test_count: int,
    pair_count: int,
    encoded_column_count: int,
    class_count: int,
    k: int,
    holdout_fraction: float | None = None,
) -> FoldSample:
    """Sample one fold of an evaluation whose folds have `pair_count` distances in all.

    A learned distance's scores, the columns beyond `encoded_column_count`, never reduce the sample.
    With `holdout_fraction`, the folds get at least as many rows as such a hold-out set would.
    """
    train_count, column_count = train_shape
    counted_columns = min(column_count, encoded_column_count)
    step = compute_sample_step(estimate_r_seconds(pair_count, counted_columns))
    if holdout_fraction:
        row_count = train_count + test_count
        holdout_count = holdout_fraction * row_count
        seconds = estimate_r_seconds(holdout_count * (row_count - holdout_count), counted_columns)
        test_ratio = round(pair_count / train_count / holdout_count)
        step = min(step, max(test_ratio, 1) * compute_sample_step(seconds))
    indices = np.arange(0, test_count, step)
    seconds = estimate_r_seconds(train_count * len(indices), column_count)
    call_count = min(int(seconds / _MIN_SECONDS_PER_CALL), _MAX_CALLS_PER_FOLD, len(indices))
    calls = np.array_split(indices, max(call_count, 1))
    if class_count <= 2:
        return FoldSample(calls, 1)
    # R searches again for each class beyond the second, at most.
    seconds = estimate_r_seconds(pair_count * (class_count - 1), column_count)
    if train_count * column_count > _MAX_CACHED_CELLS:
        seconds *= _UNCACHED_SLOWDOWN
    # Keeping the k nearest rows in order takes longer than the distances if there are few columns.
    ordering_steps = k**2 * (1 + math.log(train_count / k))
    seconds += pair_count / train_count * (class_count - 1) * ordering_steps / R_STEPS_PER_SECOND
    return FoldSample(calls, max(compute_sample_step(seconds) // step, 1))
