"""`sweep_k`."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import knnparity as kp

WDBC = kp.load_wdbc()
X, Y = WDBC.drop(columns="diagnosis"), WDBC["diagnosis"]


def test_sweep_matches_separate_knn_calls():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 4, (200, 4)), rng.choice(["a", "b", "c"], 200)
    ks, splitter = [8, 1, 2, 5, 30], KFold(4, shuffle=True, random_state=0)
    table = kp.sweep_k(x, y, ks, splitter, "none", rng=5)
    assert table["k"].tolist() == ks
    for row in table.itertuples():
        misclassified_by_fold = [
            y[test][kp.knn(x[train], x[test], y[train], row.k, rng=5).labels != y[test]]
            for train, test in splitter.split(x)
        ]
        misclassified = np.concatenate(misclassified_by_fold).tolist()
        assert (row.errors, row.missed_a, row.missed_c) == (
            len(misclassified),
            *map(misclassified.count, "ac"),
        )
        assert row.accuracy == pytest.approx(1 - len(misclassified) / 200)
        assert row.accuracy_sd == pytest.approx(
            np.std([len(fold) / 50 for fold in misclassified_by_fold], ddof=1)
        )


@pytest.mark.slow
def test_sweep_scaling_matches_scikit_learn_pipeline():
    x, y, ks = X[:560], Y[:560], [1, 4, 21]
    pipeline = make_pipeline(MinMaxScaler(), kp.KNNClassifier())
    search = GridSearchCV(pipeline, {"knnclassifier__n_neighbors": ks}, cv=5).fit(x, y)
    table = kp.sweep_k(x, y, ks, StratifiedKFold(5), "minmax")
    np.testing.assert_allclose(table["accuracy"], search.cv_results_["mean_test_score"])


@pytest.mark.slow
def test_sweep_keeps_groups_and_duplicates_in_one_fold():
    rng = np.random.default_rng(1)
    subjects = np.repeat(np.arange(150), 3)
    duplicates, y = rng.normal(size=(150, 5))[subjects], rng.integers(0, 2, 150)[subjects]
    visits = duplicates + rng.normal(size=duplicates.shape) / 100
    assert kp.sweep_k(visits, y, [1], groups=range(len(y)))["accuracy"].item() > 0.95
    assert kp.sweep_k(visits, y, [1], groups=subjects)["accuracy"].item() < 0.65
    assert kp.sweep_k(visits, y, [1], GroupKFold(), groups=subjects)["accuracy"].item() < 0.65
    assert kp.sweep_k(duplicates, y, [1])["accuracy"].item() < 0.65


@pytest.mark.slow
def test_sweep_is_determined_by_seed():
    first = kp.sweep_k(X, Y, range(1, 9), rng=-3)
    assert first.equals(kp.sweep_k(X, Y, range(1, 9), rng=kp.RRandom(-3)))
    assert not first.equals(kp.sweep_k(X, Y, range(1, 9), rng=4))


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [
        ({"ks": []}, "`ks`"),
        ({"ks": [1, 0]}, "`ks`.* 0"),
        ({"folds": 1}, "`folds`.* 1"),
        ({"folds": [([], [1])]}, "Split 1.*`folds`"),
        ({"scaling": "z-score"}, "'z-score'.*'zscore'"),
        ({"groups": [1, 2]}, "569.*`groups`.* 2 "),
        ({"groups": np.arange(569) % 50, "folds": list(KFold().split(X))}, "`folds`.*`groups`"),
        ({"folds": []}, "`folds`"),
        ({"scaling": object()}, "zscore"),
        ({"x": range(20), "y": np.arange(20) / 3}, "`y`.* 20 .*KNNRegressor"),
        ({"x": [0, 1] * 5, "y": list("ab") * 5}, "Column 0.*`x`.*`y`"),
    ],
)
def test_sweep_error_names_invalid_argument(arguments, pattern):
    with pytest.raises(kp.InputError, match=pattern):
        kp.sweep_k(**{"x": X, "y": Y, "ks": [1]} | arguments)
