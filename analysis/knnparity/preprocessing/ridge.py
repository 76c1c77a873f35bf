"""Ridge regression whose penalty and optional terms are chosen by marginal likelihood."""

import numpy as np
from scipy.special import softmax

from knnparity.arrays import FloatArray

_PENALTY_GRID = np.logspace(-4, 3, 29)
"""Candidate penalties, relative to the mean eigenvalue of the Gram matrix."""


def fit_averaged_ridge(
    X: FloatArray, optional: FloatArray, targets: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Average the fits with and without the `optional` terms, weighted by marginal likelihood.

    Return the coefficients of `X` and of `optional`. `optional` is centered, and `targets` has
    centered, orthonormal columns. `X` is centered through its Gram matrix, which saves a copy.
    """
    row_count, column_count = X.shape
    term_count = column_count + optional.shape[1]
    is_wide = term_count > row_count
    if is_wide:
        gram = X @ X.T
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
        full_gram, products = gram + optional @ optional.T, targets
    else:
        means, cross = X.mean(axis=0), X.T @ optional
        gram = X.T @ X - row_count * np.outer(means, means)
        full_gram = np.block([[gram, cross], [cross.T, optional.T @ optional]])
        products = np.vstack([X.T @ targets, optional.T @ targets])
    solution, deviance = _solve_ridge(full_gram, products, row_count, term_count, is_wide)
    combined = solution
    if 0 < column_count < term_count:
        reduced, reduced_deviance = _solve_ridge(
            gram, products[: len(gram)], row_count, column_count, is_wide
        )
        weight, reduced_weight = softmax([-deviance / 2, -reduced_deviance / 2])
        solution = weight * solution
        combined = solution[: len(gram)] + reduced_weight * reduced
    if is_wide:
        return X.T @ (combined - combined.mean(axis=0)), optional.T @ solution
    return combined[:column_count], solution[column_count:]


def _solve_ridge(
    gram: FloatArray, products: FloatArray, row_count: int, term_count: int, is_dual: bool
) -> tuple[FloatArray, float]:
    """Return the solution at the penalty of least marginal deviance, and that deviance.

    If `is_dual`, `gram` holds the rows' inner products, and `products` the targets themselves.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    eigenvalues, rotated = np.maximum(eigenvalues, 0), eigenvectors.T @ products
    explained = (rotated**2).mean(axis=1) * (eigenvalues if is_dual else 1)
    mean_eigenvalue = eigenvalues.sum() / min(row_count, term_count)
    penalties = _PENALTY_GRID[:, None] * max(mean_eigenvalue, 1e-12)
    residuals = np.maximum(1 - (explained / (eigenvalues + penalties)).sum(axis=1), 1e-12)
    deviances = (row_count - 1) * np.log(residuals) + np.log1p(eigenvalues / penalties).sum(axis=1)
    solution = eigenvectors @ (rotated / (eigenvalues + penalties[deviances.argmin()])[:, None])
    return solution, deviances.min() * products.shape[1]
