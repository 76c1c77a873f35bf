"""The ridge fit, against scikit-learn's at the same penalty."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from knnparity.preprocessing import ridge


def draw_problem(row_count, column_count, curvature):
    rng = np.random.default_rng(0)
    X = rng.normal(0.3, size=(row_count, column_count))
    optional = np.abs(X) - np.abs(X).mean(axis=0)
    targets = X[:, :1] + curvature * optional[:, :1] + rng.normal(size=(row_count, 1))
    targets -= targets.mean()
    return X, optional, targets / np.linalg.norm(targets)


@pytest.mark.parametrize("column_count", [4, 30, 90])
@pytest.mark.parametrize("weights", [(1.0, 0.0), (0.0, 1.0), (0.25, 0.75)])
def test_the_average_equals_that_of_two_ridge_fits(monkeypatch, column_count, weights):
    X, optional, targets = draw_problem(40, column_count, 1)
    monkeypatch.setattr(ridge, "_PENALTY_GRID", np.array([0.5]))
    monkeypatch.setattr(ridge, "softmax", lambda _: weights)
    expected = np.zeros(2 * column_count)
    for weight, terms in zip(weights, (np.hstack([X, optional]), X), strict=True):
        penalty = 0.5 * len(terms) * terms.var(axis=0).sum() / min(terms.shape)
        expected[: terms.shape[1]] += weight * Ridge(penalty).fit(terms, targets[:, 0]).coef_
    actual = np.vstack(ridge.fit_averaged_ridge(X, optional, targets))[:, 0]
    np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_optional_terms_need_evidence():
    unused, used = (ridge.fit_averaged_ridge(*draw_problem(400, 8, c))[1] for c in (0, 1))
    assert np.abs(unused).max() < 0.01 * used[0, 0]
