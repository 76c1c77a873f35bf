"""Argument validation of `knn`, `knn_cv` and `knn1`, and the `Votes` result."""

import numpy as np
import pandas as pd
import pytest

import knnparity as kp
from support.knn_cases import make_case

X = pd.DataFrame({"size": [0.0, 1, 10, 11], "depth": [5.0, 5, 0, 0]})
Y = pd.Series(["a", "a", "b", "b"], name="kind")


def replace_depth(value):
    """Return a copy of `X` with `value` in row 2 of the column "depth"."""
    return X.assign(depth=[value if row == 2 else cell for row, cell in enumerate(X["depth"])])


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [
        ({"train": replace_depth(np.nan)}, "`train`.*NaN.*row 2.*'depth'"),
        ({"train": replace_depth(None).astype("Float64")}, "`train`.*row 2.*'depth'"),
        ({"test": replace_depth(np.inf).to_numpy()}, "`test`.*infinite.*row 2.*column 1"),
        ({"test": replace_depth(np.nan)[2:]}, "`test`.*row 0.*index 2"),
        ({"train": replace_depth("n/a")}, "`train`.*'n/a'.*row 2.*'depth'"),
        ({"test": [[1, 2], [3, "x"]]}, "`test`.*'x'.*row 1.*column 1"),
        ({"test": X.to_numpy() + 1j}, "`test`.*1j.*row 0.*column 0"),
        ({"test": np.ma.masked_equal(X.to_numpy(), 10)}, "`test`.*NaN.*row 2"),
        ({"train": X.assign(depth=np.nan)}, "`train`.*'depth'.*constant"),
        ({"train": X.assign(kind=[0, 0, 1, 1])}, r"train\.drop\(columns='kind'\)"),
        ({"train": X[:0], "cl": Y[:0]}, "`train`.*rows"),
        ({"train": "table.csv"}, "`train`.*str"),
        ({"test": None}, "`test`.*NoneType"),
        ({"test": [[1, 2], [3]]}, "`test`.*length"),
        ({"test": np.zeros((2, 3))}, "`train`.* 2 .*`test`.* 3"),
        ({"test": X[["size"]]}, "`train`.*`test`.*'depth'"),
        ({"test": X.assign(id=1)}, "`test`.*`train`.*'id'"),
        ({"train": X * 1e200}, "overflow"),
        ({"cl": Y[:3]}, "`train`.* 4 .*`cl`.* 3 "),
        ({"cl": ["a", None, "b", "b"]}, "`cl`.*row 1"),
        ({"cl": [0, 1, np.nan, 1]}, "`cl`.*row 2"),
        ({"cl": "kind"}, "`cl`.*scalar"),
        ({"train": X[:0:-1], "cl": Y[1:]}, r"cl\.loc\[train\.index\]"),
        *(({"k": k}, f"`k`.*{k}") for k in (0, -1, 2.5, "3", None, True, np.nan)),
        ({"l": -1}, "`l`.*-1"),
        ({"use_all": "no"}, "`use_all`.*'no'"),
        *(({"rng": seed}, "`rng`.*RRandom") for seed in (1.5, None, 2**31, "1")),
    ],
)
def test_knn_error_names_invalid_argument(arguments, pattern):
    with pytest.raises(kp.InputError, match=pattern):
        kp.knn(**{"train": X, "test": X, "cl": Y, "k": 2} | arguments)


@pytest.mark.parametrize(
    ("call", "pattern"),
    [
        (lambda: kp.summary(kp.knn(X, X, Y)), r"\.labels"),
        (lambda: kp.knn_cv([[1]], ["a"]), "`train`.* 1 .* 2 "),
        (lambda: kp.knn1(X * 1e200, X + 1, Y.where(Y == "a")), "`cl`.*row 2"),
        (lambda: kp.knn1(X * 1e200, X, Y), "overflow"),
    ],
)
@pytest.mark.slow
def test_related_functions_reject_invalid_arguments(call, pattern):
    with pytest.raises(kp.InputError, match=pattern):
        call()


@pytest.mark.parametrize(
    "test",
    [
        X[["depth", "size"]],
        X.astype("Int64"),
        X.astype("float32"),
        X.astype("int8").to_numpy(),
        X.convert_dtypes(dtype_backend="pyarrow"),
        X.to_numpy().tolist(),
    ],
)
def test_table_types_give_equal_labels(test):
    assert list(kp.knn(X, test, Y).labels) == list(kp.knn(test, test, Y).labels) == list(Y)


@pytest.mark.slow
def test_vector_is_one_row_and_empty_test_gives_empty_votes():
    assert list(kp.knn(X, [10, 0], Y).labels) == ["b"]
    assert list(kp.knn(X, pd.Series({"depth": 5, "size": 0}), Y).labels) == ["a"]
    assert len(kp.knn(X, X[:0], Y)) == len(kp.knn1(X, X[:0], Y)) == 0


def test_vector_is_one_column_with_single_feature():
    assert list(kp.knn([0, 10], pd.Series([1, 9, 2]), ["a", "b"]).labels) == ["a", "b", "a"]


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_votes_equality_compares_labels(container):
    votes, actual = kp.knn([0, 10], [1, 9, 2], ["a", "b"]), container(["a", "b", "b"])
    assert list(votes == actual) == list(actual == votes) == [True, True, False]
    assert list(votes != actual) == list(actual != votes) == [False, False, True]


def test_k_is_clipped_with_warning():
    with pytest.warns(UserWarning, match="k = 9.*k = 3"):
        assert kp.knn_cv(X, Y, k=9).counts.sum(axis=1).tolist() == [3] * 4


def test_string_labels_use_r_level_order():
    votes = kp.knn(X, X, ["Malignant", "Malignant", "benign", "benign"])
    assert list(votes.labels.categories) == ["benign", "Malignant"]
    assert votes.shares["benign"].tolist() == [0, 0, 1, 1]


def test_votes_render_as_escaped_html_table():
    html = kp.knn([0, 10], [1], ["<a>", "b"])._repr_html_()
    assert "<td>&lt;a&gt;</td>" in html


def test_votes_keep_the_index_of_the_test_rows():
    votes = kp.knn(X, X[2:], Y, k=4, l=3)
    assert votes.to_frame().index.tolist() == [2, 3]
    assert votes.labels.isna().all()


@pytest.mark.slow
def test_tied_flags_every_seed_dependent_label():
    tied_count = seed_dependent_count = 0
    for case in map(make_case, range(150)):
        if case.test is not None:
            arguments = case.train, case.test, case.labels, case.k, case.l, case.use_all
            runs = [kp.knn(*arguments, rng=seed) for seed in range(8)]
            is_seed_dependent = np.ptp([votes.labels.codes for votes in runs], axis=0) > 0
            assert all(votes.tied[is_seed_dependent].all() for votes in runs), case.seed
            tied_count, seed_dependent_count = (
                tied_count + runs[0].tied.sum(),
                seed_dependent_count + is_seed_dependent.sum(),
            )
    assert 0 < tied_count < 1.5 * seed_dependent_count
