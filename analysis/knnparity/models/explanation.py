"""Attribute a tuned model's distances to its input features."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from knnparity.arrays import FloatArray
from knnparity.search.index import NeighborIndex


def compute_feature_weights(model: Any, scaled_train: FloatArray) -> FloatArray:
    """Return each input feature's share of the mean squared distance between training rows.

    A score's variance is divided among the columns in proportion to that of their terms.
    """
    # Variances come from mean squares, since `var` would copy the table.
    mean_squares = np.einsum("ij,ij->j", scaled_train, scaled_train) / len(scaled_train)
    variances = np.maximum(mean_squares - scaled_train.mean(axis=0) ** 2, 0)
    amounts = variances * model.map_.weights**2
    if (coefficients := model.map_.coefficients) is not None:
        terms = variances * coefficients[0] ** 2
        absolute_variances = np.maximum(mean_squares - np.abs(scaled_train).mean(axis=0) ** 2, 0)
        terms += absolute_variances * coefficients[1] ** 2
        amounts += model.train_matrix_[:, : len(terms)].var(axis=0) @ _normalize_rows(terms)
    totals = np.bincount(model.encoder_.sources_, amounts, model.n_features_in_)
    return _normalize_rows(totals)


def build_explanation(
    model: Any, scaled: FloatArray, outcome_name: str, outcomes: np.ndarray, max_features: int
) -> pd.DataFrame:
    """Build the table of `explain` for the standardized rows `scaled`."""
    train, test = model.train_matrix_, model.map_.transform(scaled)
    center = train.mean(axis=0)
    centered = train - center
    excess_squares = centered**2 - train.var(axis=0)
    names = np.array(model.table_encoder_.columns_, object)
    columns = ["neighbors", "distances", outcome_name, "features", "contributions"]
    cells: dict[str, list[list[Any]]] = {name: [] for name in columns}
    for block in NeighborIndex(train).search(test, [model.best_params_["k"]], model.n_jobs):
        sizes, neighbors = block.sizes[0], block.indices[block.get_voter_mask()]
        entries = np.repeat(1 / sizes, sizes), neighbors, np.append(0, sizes.cumsum())
        averages = csr_array(entries, (len(sizes), len(train)))
        # Per column, the mean squared difference from all rows, minus that from the neighbors.
        gains = 2 * (test[block.rows] - center) * (averages @ centered) - averages @ excess_squares
        shares = _attribute_gains(model, np.maximum(gains, 0), scaled[block.rows])
        leading = np.argsort(-shares, axis=1, kind="stable")[:, :max_features]
        shares = np.take_along_axis(shares, leading, axis=1)
        tables = block.indices, np.sqrt(block.distances), outcomes[block.indices]
        lengths = 3 * [sizes] + 2 * [(shares > 0).sum(axis=1)]
        for name, table, row_lengths in zip(
            columns, (*tables, names[leading], shares), lengths, strict=True
        ):
            cells[name] += [row[:n].tolist() for row, n in zip(table, row_lengths, strict=True)]
    return pd.DataFrame(cells, dtype=object)


def _attribute_gains(model: Any, gains: FloatArray, scaled: FloatArray) -> FloatArray:
    """Convert each row's amount per column of the mapped matrix to a share per input feature."""
    coefficients, columns = model.map_.coefficients, np.flatnonzero(model.map_.weights)
    score_count = 0 if coefficients is None else coefficients.shape[1]
    amounts = np.zeros(scaled.shape)
    amounts[:, columns] = gains[:, score_count : score_count + len(columns)]
    for score in range(score_count):
        # A score's gain is divided by how far each column moves it from that of an all-mean row.
        terms = coefficients[0, score] * scaled + coefficients[1, score] * np.abs(scaled)
        amounts += gains[:, score, None] * _normalize_rows(np.abs(terms))
    totals = np.zeros((model.n_features_in_, len(scaled)))
    np.add.at(totals, model.encoder_.sources_, amounts.T)
    return _normalize_rows(np.ascontiguousarray(totals.T))


def _normalize_rows(values: np.ndarray) -> FloatArray:
    totals = values.sum(axis=-1, keepdims=True)
    return np.asarray(values / np.where(totals > 0, totals, 1))
