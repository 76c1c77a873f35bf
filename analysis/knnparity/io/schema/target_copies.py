"""Detect target leakage: columns that are a recoding or rescaling of an outcome."""

import numpy as np
import pandas as pd

from knnparity.arrays import FloatArray, IndexArray

_MIN_ROW_COUNT = 6
"""With fewer rows, exact agreement is likely by chance."""
_MIN_MERGE_ROW_COUNT = 30
"""In a smaller table, a legitimate feature is often constant within each class."""
_MAX_PREFIX_ROWS = 4000


def as_numbers(values: FloatArray | pd.Categorical) -> FloatArray:
    """Return floats unchanged, and categories as their codes with NaN for missing values."""
    if isinstance(values, pd.Categorical):
        return np.where(values.codes < 0, np.nan, values.codes)
    return values


def is_recoding(values: FloatArray, codes: IndexArray, max_extra_values: int = 0) -> bool:
    """Return whether `values` and the class `codes` correspond one-to-one where both are known.

    `max_extra_values` lets classes split into that many more values, as "dead" into causes.
    """
    max_count = int(codes.max()) + 1 + max_extra_values
    if _has_more_distinct_values(values, max_count):
        return False
    is_known = ~np.isnan(values) & (codes >= 0)
    value_codes, distinct = pd.factorize(values[is_known])
    if not 2 <= len(distinct) <= max_count or is_known.sum() < max(
        _MIN_ROW_COUNT, 2 * len(distinct)
    ):
        return False
    pair_count = len(pd.unique(value_codes * max_count + codes[is_known]))
    class_count = len(pd.unique(codes[is_known]))
    # Agreement in a mostly missing column needs at least 10 rows outside its mode.
    has_enough_evidence = (
        is_known.mean() > 0.5 or is_known.sum() - np.bincount(value_codes).max() >= 10
    )
    return bool(
        pair_count == len(distinct) <= class_count + max_extra_values
        and class_count > 1
        and has_enough_evidence
    )


def is_class_merge(values: FloatArray, codes: IndexArray) -> bool:
    """Return whether `values` are a many-to-one function of the class, such as an indicator."""
    max_count = int(codes.max())
    if max_count < 2 or _has_more_distinct_values(values, max_count):
        return False
    is_known = ~np.isnan(values) & (codes >= 0)
    value_codes, distinct = pd.factorize(values[is_known])
    class_count = len(pd.unique(codes[is_known]))
    if not 2 <= len(distinct) < class_count or is_known.sum() < max(
        _MIN_MERGE_ROW_COUNT, 3 * class_count
    ):
        return False
    pair_count = len(pd.unique(codes[is_known] * len(distinct) + value_codes))
    # A rare indicator may coincide with a class of one or two rows by chance.
    return bool(pair_count == class_count and is_known.sum() - np.bincount(value_codes).max() >= 3)


def _has_more_distinct_values(values: FloatArray, max_count: int) -> bool:
    """Fast path: return whether a prefix of `values` has over `max_count` distinct values."""
    return (
        len({value for value in values[: 5 * max_count + 5].tolist() if value == value}) > max_count
    )


def is_rescaling(values: FloatArray, time: FloatArray) -> bool:
    """Return whether `values` are `time` in another unit, rounded, or binned."""
    is_known = ~np.isnan(values)
    values, time = values[is_known], time[is_known]
    is_linear = len(values) > 1 and _is_collinear(values, time)
    if not is_linear and not _may_be_monotonic_or_binned(values, time):
        return False
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) < 2 or np.ptp(time) == 0:
        return False
    is_increasing, is_disjoint = _compare_time_ranges(codes, time)
    is_binned = is_disjoint and len(distinct) <= len(values) / 3
    if not (is_linear or is_increasing or is_binned):
        return False
    # Count distinct times, so that repeated rows of one patient add no evidence.
    counts = pd.Series(time).groupby(codes).nunique()
    time_count = counts.sum()
    if is_linear or len(distinct) > time_count / 3:
        return bool(time_count >= 12 and (is_linear or is_increasing))
    return bool(time_count >= 12 and is_binned and time_count - counts.max() >= 4)


def _is_collinear(values: FloatArray, time: FloatArray) -> bool:
    """Return whether the absolute correlation exceeds 0.995."""
    x, y = values - values.mean(), time - time.mean()
    # einsum, since BLAS would wake its threads for each column.
    xy, xx, yy = (float(np.einsum("i,i", *pair)) for pair in ((x, y), (x, x), (y, y)))
    return bool(abs(xy) > 0.995 * xx**0.5 * yy**0.5)


def _may_be_monotonic_or_binned(values: FloatArray, time: FloatArray) -> bool:
    """Fast path: a prefix of the rows usually rules out both, without sorting all rows."""
    if len(values) <= _MAX_PREFIX_ROWS:
        return True
    codes = np.unique(values[:_MAX_PREFIX_ROWS], return_inverse=True)[1]
    is_increasing, is_disjoint = _compare_time_ranges(codes, time[:_MAX_PREFIX_ROWS])
    return is_increasing or (is_disjoint and len(np.unique(values)) <= len(values) / 3)


def _compare_time_ranges(codes: IndexArray, time: FloatArray) -> tuple[bool, bool]:
    """Return whether the codes' time ranges ascend with the code, and whether none overlap."""
    code_count = codes.max() + 1
    min_times, max_times = np.full(code_count, np.inf), np.full(code_count, -np.inf)
    np.minimum.at(min_times, codes, time)
    np.maximum.at(max_times, codes, time)
    is_increasing = (max_times[:-1] <= min_times[1:]).all()
    return bool(is_increasing), bool((np.sort(max_times)[:-1] <= np.sort(min_times)[1:]).all())
