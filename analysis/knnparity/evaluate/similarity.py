"""Distances between rows for the leak checks: on normal scores, and skipping missing values."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from knnparity.arrays import FloatArray, IndexArray
from knnparity.search.index import NeighborIndex

MAX_COLUMNS = 128
"""A wider table is checked on this many evenly spaced columns."""
_MAX_KNOT_ROWS = 2000
_KNOT_QUANTILES = np.array([0, 0.04, 0.25, 0.5, 0.75, 0.96, 1])
"""Normal scores are linear between these. More knots would distort small distances."""
_MAX_INDICATORS = 8
_TYPICAL_RANK, _EXTRA_CANDIDATES = 2, 32
_TIE_BREAKING_SD = 1e-3
"""Noise that bounds the number of tied neighbors, which the search would all return."""


def select_evenly(count: int, max_count: int) -> IndexArray:
    """Return up to `max_count` evenly spaced indices below `count`."""
    return np.linspace(0, count - 1, min(count, max_count)).astype(np.intp)


def sample_indices(count: int, max_count: int) -> IndexArray:
    """Return up to `max_count` indices below `count`, ascending: random, but always the same."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, max_count), replace=False))


def compute_normal_scores(features: pd.DataFrame) -> FloatArray:
    """Map numeric columns to normal quantiles and categorical ones to indicators. NaN stays NaN."""
    columns: list[FloatArray] = []
    knot_rows = sample_indices(len(features), _MAX_KNOT_ROWS)
    for _, column in features.iloc[:, select_evenly(features.shape[1], MAX_COLUMNS)].items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes = column.array.codes
            counts = np.bincount(codes[codes >= 0])
            levels = np.argsort(-counts, kind="stable")[: min((counts > 0).sum(), _MAX_INDICATORS)]
            if len(levels) > 1:
                scale, levels = (np.sqrt(2), levels[:1]) if len(levels) == 2 else (1.0, levels)
                columns += [np.where(codes < 0, np.nan, scale * (codes == c)) for c in levels]
            continue
        values = column.to_numpy(np.float64)
        observed = np.sort(values[knot_rows])
        observed = observed[~np.isnan(observed)]
        if len(observed) and observed[0] < observed[-1]:
            knots = np.unique(observed[np.round(_KNOT_QUANTILES * (len(observed) - 1)).astype(int)])
            ranks = observed.searchsorted(knots) + observed.searchsorted(knots, "right")
            quantiles = [NormalDist().inv_cdf(rank / (2 * len(observed))) for rank in ranks]
            columns.append(np.interp(values, knots, quantiles))
    return np.array(columns, np.float32).reshape(len(columns), len(features)).T.copy()


def compute_column_means(values: FloatArray) -> FloatArray:
    """Return the mean of each column's observed values, or 0 if it has none."""
    ones = np.ones(len(values))
    means: FloatArray = ones @ np.nan_to_num(values)
    return means / np.maximum(ones @ ~np.isnan(values), 1e-12)


def average_squares(squares: FloatArray, weights: FloatArray) -> FloatArray:
    """Average over the last axis, skipping NaN; inf if under a third of the weight is observed."""
    is_missing = np.isnan(squares)
    weights = (weights / weights.sum()).astype(squares.dtype)
    if not is_missing.any():
        return np.asarray(squares @ weights)
    observed_weight = ~is_missing @ weights
    totals = np.where(is_missing, 0, squares) @ weights
    return np.where(observed_weight > 1 / 3, totals / np.maximum(observed_weight, 1 / 3), np.inf)


def add_jitter(matrix: FloatArray) -> FloatArray:
    """Add seeded noise to column 0 in place, so that distances rarely tie; return `matrix`."""
    matrix[:, 0] += np.random.default_rng(0).normal(0, _TIE_BREAKING_SD, len(matrix))
    return matrix


def query_nearest(pool: FloatArray, queries: FloatArray, count: int) -> IndexArray:
    """Return the indices of each query's `count` nearest rows in `pool`. Both must be finite."""
    blocks = NeighborIndex(pool).search(queries, [count])
    return np.vstack([block.indices[:, :count] for block in blocks]).astype(np.intp)


def find_neighbors(
    scores: FloatArray, weights: FloatArray, rows: IndexArray, count: int
) -> tuple[IndexArray, FloatArray]:
    """Return the `count` nearest other rows to each of `rows`, and their mean squared differences.

    The candidates are found with missing values at their column's mean, then ranked without them.
    """
    matrix = scores * np.sqrt(weights / weights.mean(), dtype=np.float32)
    is_missing = np.isnan(matrix)
    if has_missing := bool(is_missing.any()):
        matrix = np.where(is_missing, compute_column_means(matrix).astype(np.float32), matrix)
    matrix = add_jitter(matrix)
    candidate_count = min(len(scores), count + 1 + _EXTRA_CANDIDATES * has_missing)
    candidates = query_nearest(matrix, matrix[rows], candidate_count)
    distances = np.empty(candidates.shape, np.float32)
    missing_shares, shares = np.zeros_like(distances), np.float32(weights / weights.sum())
    block_size = 1 + 2**20 // (candidate_count * scores.shape[1])
    for start in range(0, len(rows), block_size):
        block = slice(start, start + block_size)
        squares = (scores[candidates[block]] - scores[rows[block], None]) ** 2
        if has_missing:
            missing_shares[block], squares = np.isnan(squares) @ shares, np.nan_to_num(squares)
        distances[block] = squares @ shares
    # A missing difference counts as one that is typical between close rows.
    distances += missing_shares * np.median(distances[:, : _TYPICAL_RANK + 1].max(axis=1))
    distances[candidates == rows[:, None]] = -1
    order = np.argsort(distances, axis=1, kind="stable")[:, 1 : count + 1]
    return np.take_along_axis(candidates, order, 1), np.take_along_axis(distances, order, 1)
