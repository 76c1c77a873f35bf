import dataclasses
import json
import re

import numpy as np
import pandas as pd
import pytest

import knnparity as kp
from knnparity.job import Job
from knnparity.rbridge.session import RSession
from knnparity.studies import evaluate, parity
from knnparity.studies.evaluate import Settings
from knnparity.studies.parity import comparison, sampling
from knnparity.tools import bundles
from support.evaluation_cases import build_dataset, build_numeric_dataset, make_blobs, make_curve


def run_verify(cli, *arguments, status=0):
    result = json.loads(cli("verify", *arguments, "--json", status=status).out)["parity"]
    return result["figures"], {
        finding["code"]: finding["message"] for finding in result["findings"]
    }


@pytest.mark.slow
def test_tutorial_matches_r_and_sklearn_differs(tmp_path):
    result = kp.run(studies="parity", out=tmp_path)["parity"]
    assert (result.figures["disagreements"], result.figures["rows"]) == (0, 2 * 50 * 100 + 569)
    minmax = result.tables["sklearn"].iloc[0]
    assert (minmax["calls_with_labels"], minmax["calls_with_shares"]) == (9, 15)


@pytest.mark.slow
def test_verify_checks_every_row_of_a_table_and_writes_nothing(
    cli, small_table_arguments, tmp_path
):
    figures, findings = run_verify(cli, *small_table_arguments)
    assert (figures["rows"], figures["disagreements"]) == (60, 0)
    assert figures["calls"] == 3
    assert "r-agrees" in findings
    assert [path.name for path in tmp_path.iterdir()] == ["small.csv"]


def flip_first_label(votes, rng):
    codes = votes.labels.codes.copy()
    codes[0] = 1 - codes[0]
    labels = pd.Categorical.from_codes(codes, dtype=votes.labels.dtype)
    return dataclasses.replace(votes, labels=labels)


def perturb_prob(votes, rng):
    return dataclasses.replace(votes, prob=np.nextafter(votes.prob, 0))


def advance_rng(votes, rng):
    rng.runif(1)
    return votes


@pytest.mark.parametrize(
    ("inject_fault", "expected_check", "has_row"),
    [
        (flip_first_label, "label", True),
        (perturb_prob, "vote proportion", True),
        (advance_rng, "generator state", False),
    ],
)
@pytest.mark.slow
def test_disagreement_is_recorded_and_exits_1(
    cli, small_table_arguments, monkeypatch, inject_fault, expected_check, has_row
):
    monkeypatch.setattr(comparison, "knn", lambda *a, rng: inject_fault(kp.knn(*a, rng=rng), rng))
    _, findings = run_verify(cli, *small_table_arguments, status=1)
    assert findings.keys() & {"r-agrees", "r-disagrees"} == {"r-disagrees"}

    output = cli("run", *small_table_arguments, "--out", "out", status=1).out
    first = pd.read_csv("out/results/parity/rows/disagreements.csv").iloc[0]
    assert first["what"].startswith(expected_check)
    assert pd.notna(first["row"]) == has_row
    assert first["what"] in " ".join(output.split())


@pytest.mark.slow
def test_failed_result_is_not_cached(cli, small_table_arguments, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(comparison, "knn", lambda *a, rng: advance_rng(kp.knn(*a, rng=rng), rng))
        cli("run", *small_table_arguments, status=1)
    assert "r-agrees" in cli("run", *small_table_arguments).out


def test_rows_with_too_many_ties_count_as_unanswered(r):
    train = np.r_[8, 9, np.zeros(5000)][:, None]
    labels = pd.Categorical(["a", "b"] * 2501)
    test, rows = np.array([[0.0], [8.2], [9.0]]), np.arange(3)
    case = comparison.ParityCase("", "", train, labels, test, labels[:3], rows, [1], seed=1)
    [call] = comparison.compare_with_r(r, case)
    assert (call.rows, call.unanswered, call.disagreements) == (2, 1, [])


@pytest.mark.parametrize("class_count", [2, 100])
@pytest.mark.parametrize(
    ("train_count", "test_count", "fold_count", "expected_rows"),
    [
        (513, 57, 10, 570),
        (18_000, 2_000, 10, 20_000),
        (40_000, 10_000, 1, 10_000),
        (90_000, 10_000, 10, 20_000),
        (160_000, 40_000, 1, 5_000),
        (800_000, 200_000, 1, 1_137),
    ],
)
def test_sample_size_depends_only_on_the_table_size(
    train_count, test_count, fold_count, expected_rows, class_count
):
    shape, pair_count = (train_count, 29 + class_count), train_count * test_count * fold_count
    holdout_fraction = 0.2 if train_count + test_count > 20_000 else None
    sample = sampling.sample_fold(
        shape, test_count, pair_count, 30, class_count, 21, holdout_fraction
    )
    rows = np.concatenate(sample.calls)
    assert len(np.unique(rows)) * fold_count == len(rows) * fold_count == expected_rows
    assert (sample.share_step > 1) == (class_count > 2 and train_count > 1_000)


@pytest.mark.parametrize(("k", "is_sampled"), [(5, False), (331, True)])
def test_a_large_k_reduces_only_the_rows_whose_losing_classes_are_checked(k, is_sampled):
    sample = sampling.sample_fold((6_300, 10), 700, 6_300 * 7_000, 10, 150, k)
    assert sum(map(len, sample.calls)) == 700
    assert (sample.share_step > 1) == is_sampled


@pytest.mark.slow
def test_result_does_not_depend_on_the_number_of_r_sessions(monkeypatch):
    monkeypatch.setattr(sampling, "R_STEPS_PER_SECOND", 200)
    data, settings = build_dataset(*make_blobs([20, 20, 20], shift=1)), Settings(k=4, folds=2)
    dependencies = {"evaluate": (settings, evaluate.run(data, settings, Job(jobs=1)))}
    serial, parallel = (
        parity.run(data, parity.Settings(), Job(jobs=jobs, dependencies=dependencies))
        for jobs in (1, 2)
    )
    assert (serial.figures["calls"] > 2, serial.figures["disagreements"]) == (True, 0)
    pd.testing.assert_frame_equal(serial.tables["calls"], parallel.tables["calls"])


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[30, 30], [54, 6], [20, 20, 20]])
def test_verify_checks_the_folds_of_the_full_evaluation(sizes):
    data, settings = build_dataset(*make_blobs(sizes, shift=1)), Settings(folds=2)
    full, reduced = (
        run(data, settings, Job(jobs=1)) for run in (evaluate.run, evaluate.STUDY.run_as_dependency)
    )
    assert reduced.facts["decision"] == full.facts["decision"]
    pd.testing.assert_frame_equal(reduced.tables["folds"], full.tables["folds"])
    pd.testing.assert_frame_equal(reduced.rows["predictions"], full.rows["predictions"])


@pytest.mark.slow
def test_sampling_is_reported(cli, small_table_arguments, monkeypatch):
    monkeypatch.setattr(sampling, "R_STEPS_PER_SECOND", 200)
    figures, findings = run_verify(cli, *small_table_arguments)
    assert 0 < figures["rows"] == figures["fold_rows_asked"] < figures["fold_rows"] == 60
    assert {str(figures["rows"]), "60"} <= set(findings["r-agrees"].split())


def run_reproduce_r(r, results):
    """Return the lines that reproduce.R prints, with its messages."""
    return r.call(
        """function(script) suppressWarnings(system2(file.path(R.home("bin"), "Rscript"),
               c("--vanilla", shQuote(script)), stdout = TRUE, stderr = TRUE))""",
        str(results.out / "results" / "reproduce.R"),
    )


@pytest.mark.slow
def test_reproduce_r_prints_the_same_crosstable(small_table_arguments, r, tmp_path):
    names = {"case": 'bénin"); stop("run', "control": "对照 \\ `x`"}
    table = pd.read_csv(small_table_arguments[0]).replace(names).assign(site=list("abc") * 20)
    table.loc[3, "age"] = np.nan
    results = kp.run(table, "class", studies="evaluate", out=tmp_path / "my résults")
    lines = run_reproduce_r(r, results)
    assert "\n".join(lines).strip() == results["evaluate"].facts["crosstable"].strip()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "settings"),
    [
        ([80, 20], {"k": 5, "min_sensitivity": 0.8}),
        ([80, 20], {"k": 5, "min_specificity": 1}),
        ([90, 10], {"k": 10}),
        ([30, 30, 30, 1], {"k": 4}),
    ],
)
def test_r_reproduces_thresholds_and_tied_votes(r, tmp_path, sizes, settings):
    x, y = make_blobs(sizes, shift=0.5)
    classes = [str(code) for code in reversed(range(len(sizes)))]
    data = build_dataset(x.round(), y, classes=classes)
    results = kp.run(data, None, {"evaluate": {"folds": 2} | settings}, out=tmp_path)
    figures = results["parity"].figures
    assert (figures["rows"], figures["disagreements"]) == (sum(sizes), 0)
    assert not [name for name in figures if "sklearn" in name]
    assert (
        "\n".join(run_reproduce_r(r, results)).strip()
        == results["evaluate"].facts["crosstable"].strip()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "expected_check"),
    [
        ("share_2", "reported vote proportions"),
        ("predicted", "reported label"),
    ],
)
def test_wrong_reported_value_is_a_disagreement(column, expected_check):
    data, settings = build_dataset(*make_blobs([20, 20, 20], shift=3)), Settings(k=3, folds=2)
    result = evaluate.run(data, settings, Job(jobs=1))
    rows = result.rows["predictions"]
    rows.loc[rows["truth"].eq("0").idxmax(), column] = "1" if column == "predicted" else 1e-9
    checked = parity.run(
        data, parity.Settings(), Job(dependencies={"evaluate": (settings, result)})
    )
    assert checked.rows["disagreements"]["what"].tolist() == [expected_check]


@pytest.mark.slow
def test_winning_share_is_checked_outside_the_sample_of_all_shares(r):
    data, settings = build_dataset(*make_blobs([20, 20, 20], shift=9)), Settings(k=3, folds=2)
    result = evaluate.STUDY.run_as_dependency(data, settings, Job(jobs=1))
    fold = next(evaluate.iter_prepared_folds(data, settings, result))
    shares = fold.reported_values.copy()
    shares[1] *= 0.9
    fold = dataclasses.replace(fold, reported_values=shares)
    [task] = parity._build_fold_tasks(data, fold, sampling.FoldSample([np.arange(30)], 10))
    [call] = task(r)
    assert (call.rows, call.rows_winner_only) == (30, 27)
    assert [item.row for item in call.disagreements] == [fold.reported["row"].iloc[1]]


@pytest.mark.slow
def test_reproduce_r_names_the_rows_that_r_cannot_count(r, tmp_path):
    x, y = make_blobs([1200, 1200], columns=1)
    x[20:] = 0
    settings = {"evaluate": {"folds": 2, "k": 1, "repeats": "separate"}}
    results = kp.run(build_dataset(x, y), None, settings, studies="evaluate", out=tmp_path)
    message, *lines = run_reproduce_r(r, results)
    assert 2380 <= int(re.findall(r"\d+", message)[0]) < 2400
    assert "\n".join(lines).strip() == results["evaluate"].facts["crosstable"].strip()


@pytest.mark.slow
def test_numeric_predictions_equal_those_of_knnreg(tmp_path):
    x, y = make_curve(90)
    data = build_numeric_dataset(x.round(), y)
    results = kp.run(data, None, {"evaluate": {"folds": 3}}, out=tmp_path)
    assert (results["parity"].figures["rows"], results["parity"].failed) == (90, False)
    with RSession(bundles.R_PACKAGES, ["caret"]) as r:
        names, values = (line.split() for line in run_reproduce_r(r, results)[-2:])
    expected = [results["evaluate"].figures[name] for name in names]
    assert list(map(float, values)) == pytest.approx(expected, rel=1e-8)


@pytest.mark.slow
def test_files_for_r_are_small_for_categorical_columns(tmp_path):
    codes = np.random.default_rng(0).integers(0, 30, (600, 10))
    data = build_dataset(pd.DataFrame(codes).astype("category"), codes[:, 0] < 15)
    settings = {"evaluate": {"folds": 2, "k": 5, "weighting": "uniform"}}
    kp.run(data, None, settings, studies="evaluate", out=tmp_path)
    dense_size = 600 * 300 * 8
    assert (tmp_path / "results/reproduce/fold-1.bin").stat().st_size < dense_size / 15
