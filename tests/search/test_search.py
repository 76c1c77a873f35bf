"""Every algorithm and thread count returns the voters of the reference implementation."""

import os
import subprocess
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import Parallel, delayed

import knnparity as kp
from knnparity.parallel.threads import limit_threads
from knnparity.search import index as index_module
from knnparity.search.index import NeighborIndex
from support import reference_knn as reference
from support.knn_cases import KINDS

ALGORITHMS = ("all_pairs", "brute_force", "kd_tree", "sequential_scan")


def sample_cell_mask(rng, table, fraction):
    return rng.random(table.shape) < fraction


DISTORTIONS = {
    "none": lambda rng, x: x,
    "unscaled": lambda rng, x: x * 10.0 ** rng.integers(-6, 7, x.shape[1]),
    "large offset": lambda rng, x: x + 10.0 ** rng.integers(4, 15, x.shape[1]),
    "above float32": lambda rng, x: x * 1e60,
    "below float32": lambda rng, x: x * 1e-60,
    "squares underflow": lambda rng, x: x * 1e-161,
    "outliers": lambda rng, x: np.where(
        sample_cell_mask(rng, x, 0.02), 10.0 ** rng.integers(3, 60), x
    ),
    "far clusters": lambda rng, x: x + rng.choice([-1e7, 0, 1e4], (len(x), 1)),
    "tiny cluster": lambda rng, x: x * rng.choice([1, 1e-14, 1e-30], (len(x), 1)),
    "sorted": lambda rng, x: x[np.argsort(x[:, 0])],
}


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([2, 5, 40, 95, 97, 300, 700]))
    table = draw(st.sampled_from(KINDS))(
        rng, (rows + 5, draw(st.sampled_from([1, 2, 3, 8, 33, 300])))
    )
    table = DISTORTIONS[draw(st.sampled_from(list(DISTORTIONS)))](rng, table)
    return table[:rows], table[rows:]


def collect_voters(index, test, ks, **options):
    """Return a list of (distance, training row) for each k and test row."""
    voters = [[] for _ in ks]
    for block in index.search(test, ks, **options):
        for voters_at_k, sizes in zip(voters, block.sizes, strict=True):
            for distances, rows, size in zip(block.distances, block.indices, sizes, strict=True):
                voters_at_k.append(
                    list(zip(distances[:size].tolist(), rows[:size].tolist(), strict=True))
                )
    return voters


@pytest.mark.slow
@settings(max_examples=600)
@given(tables(), st.lists(st.integers(1, 70), min_size=1, max_size=3), st.sampled_from([1, 2, 2]))
def test_every_algorithm_matches_reference(table, ks, p):
    train, test = table
    ks = [min(k, len(train)) for k in ks]
    expected = [[reference.voters(train, point, k, p) for point in test] for k in ks]
    for algorithm in (None, *ALGORITHMS):
        assert collect_voters(NeighborIndex(train, p), test, ks, algorithm=algorithm) == expected, (
            algorithm
        )


@pytest.mark.slow
@settings(max_examples=300)
@given(tables(), st.integers(1, 70), st.sampled_from([1, 2, 2]))
def test_skipping_exact_distances_changes_no_voter(table, k, p):
    train, test = (np.tile(rows, 1 + 64 // rows.shape[1]) for rows in table)
    k = min(k, len(train))
    index, actual = NeighborIndex(train, p), []
    for block in index._search_rows(test, np.arange(len(test)), [k], 1, "brute_force", False):
        actual += map(sorted, map(np.extract, block.get_voter_mask(), block.indices))
    [expected] = collect_voters(index, test, [k], algorithm="all_pairs")
    assert actual == [sorted(row for _, row in voters) for voters in expected]


@pytest.mark.slow
@settings(max_examples=60)
@given(tables(), st.integers(1, 9))
def test_leave_one_out_matches_reference(table, k):
    train = table[0][:100]
    k = min(k, len(train) - 1)
    expected = [[reference.voters(train, x, k, leave_out=i) for i, x in enumerate(train)]]
    for algorithm in ALGORITHMS:
        assert collect_voters(NeighborIndex(train), None, [k], algorithm=algorithm) == expected, (
            algorithm
        )


@pytest.mark.slow
@settings(max_examples=150)
@given(tables(), st.integers(1, 30), st.sampled_from([1.5, 1.9, 3, 4.5]))
def test_minkowski_orders(table, k, p):
    train, test = table
    k = min(k, len(train))
    [voters] = collect_voters(NeighborIndex(train, p), test, [k], algorithm="sequential_scan")
    for algorithm in ALGORITHMS:
        assert collect_voters(NeighborIndex(train, p), test, [k], algorithm=algorithm) == [
            voters
        ], algorithm
    # Implementations of pow differ in the last bit, which changes ties: compare distances only.
    for point, actual in zip(test, voters, strict=True):
        nearest = sorted(reference.compute_distances(train, point, p))[:k]
        assert [d for d, _ in actual[:k]] == pytest.approx(nearest, rel=1e-12, abs=1e-300)


@pytest.mark.slow
@settings(max_examples=150)
@given(tables())
def test_knn1_matches_reference(table):
    train, test = table
    codes = np.arange(len(train)) % 3
    expected = reference.knn1(train, test, codes, reference.Generator(1))
    assert list(kp.knn1(train, test, codes).labels) == expected


@pytest.mark.slow
def test_knn1_accepts_consecutive_near_ties_across_chunks():
    train = np.sqrt(1.00009 ** np.arange(3000))[:, None]
    assert kp.knn1(train, [0], np.arange(3000) > 0).counts.tolist() == [[1, 2999]]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_result_is_independent_of_thread_count(monkeypatch, kind):
    monkeypatch.setattr(index_module, "_choose_thread_count", lambda _, n_jobs: n_jobs or 3)
    table = kind(np.random.default_rng(1), (2200, 7))
    train, test = table[:1000], table[1000:]
    [expected] = collect_voters(NeighborIndex(train), test, [4], n_jobs=1)
    assert expected[::100] == [reference.voters(train, point, 4) for point in test[::100]]
    for algorithm, n_jobs in zip(ALGORITHMS, (5, 2, 3, 7), strict=True):
        assert collect_voters(
            NeighborIndex(train), test, [4], n_jobs=n_jobs, algorithm=algorithm
        ) == [expected]


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "order"), [(np.float32, "C"), (np.float64, "F")])
def test_large_arrays_are_not_copied(monkeypatch, dtype, order):
    monkeypatch.setattr(index_module, "_MAX_COPY_BYTES", 0)
    train = np.random.default_rng(2).normal(size=(500, 9)).astype(dtype, order=order)
    index, test = NeighborIndex(train), train[:20] + 0.5
    assert np.shares_memory(index.train, train)
    expected = [[reference.voters(train, point, 5) for point in test]]
    for algorithm in ALGORITHMS:
        assert collect_voters(index, test, [5], algorithm=algorithm) == expected, algorithm


@pytest.mark.slow
def test_identical_rows_need_no_quadratic_memory():
    train, labels = np.ones((100_000, 3)), np.arange(100_000) % 4 == 0
    kp.knn(train[:999], train[:2], labels[:999], 21)
    tracemalloc.start()
    with limit_threads(2):
        votes = kp.knn(train, np.arange(360).reshape(120, 3), labels, 21)
        leave_one_out_votes = kp.knn_cv(train, labels, 21)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert votes.counts.tolist() == [[75_000, 25_000]] * 120
    assert leave_one_out_votes.counts[:2].tolist() == [[75_000, 24_999], [74_999, 25_000]]
    assert peak < 80e6


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_threads_and_workers_agree(backend):
    table = np.random.default_rng(0).integers(0, 5, (6000, 6)).astype(float)
    model = kp.KNNClassifier(6, n_jobs=2).fit(table[:3000], np.arange(3000) % 3)
    tests = [table[start:] for start in range(2000, 3000, 200)]
    expected = [model.predict(test).tolist() for test in tests]
    pool = Parallel(4 if backend == "threading" else 2, backend, timeout=120, max_nbytes=0)
    assert [labels.tolist() for labels in pool(map(delayed(model.predict), tests))] == expected


@pytest.mark.parametrize(
    ("test_shape", "ks", "pattern"),
    [((1, 3), [1], r"\(1, 3\).*\(4, 2\)"), ((1, 2), [0, 2, 9], r"\b4\b.*0 and 9")],
)
def test_invalid_query_raises_input_error(test_shape, ks, pattern):
    with pytest.raises(kp.InputError, match=pattern):
        NeighborIndex(np.zeros((4, 2))).search(np.zeros(test_shape), ks)


@pytest.mark.slow
def test_knn_imports_no_scikit_learn():
    script = (
        "import sys, knnparity; knnparity.knn([[0], [2]], [[1]], ['a', 'b']);"
        "print(sorted({'sklearn', 'joblib', 'matplotlib', 'rpy2'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


_COMPARISON_SCRIPT = """
import numpy as np
from knnparity.search.index import NeighborIndex
table = np.random.default_rng(0).normal(size=(400, 301))
expected = ((table[370:, None] - table[:370]) ** 2).sum(axis=2).argsort(axis=1)[:, :7]
for algorithm in ("all_pairs", "brute_force"):
    [block] = NeighborIndex(table[:370]).search(table[370:], [7], algorithm=algorithm)
    assert (block.indices[:, :7] == expected).all()
"""


@pytest.mark.slow
def test_portable_code_and_a_damaged_cache_give_the_same_neighbors(tmp_path):
    variables = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", _COMPARISON_SCRIPT]
    subprocess.run(command, env=os.environ | variables, check=True)
    cache_files = sorted(tmp_path.rglob("*.nb?"))
    assert cache_files
    for path in cache_files[::3]:
        path.write_bytes(path.read_bytes()[:40])
    subprocess.run(command, env=os.environ | variables, check=True)


@pytest.mark.slow
def test_index_is_freed_without_the_garbage_collector():
    index = NeighborIndex(np.arange(20.0).reshape(10, 2))
    list(index.search(None, [2]))
    reference_to_index = weakref.ref(index)
    del index
    assert reference_to_index() is None
