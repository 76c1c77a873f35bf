import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from knnparity.metrics.calibration import build_calibration_table
from knnparity.metrics.classification import (
    compute_confusion_matrix,
    compute_metrics,
)
from knnparity.metrics.classification_intervals import compute_metric_intervals
from knnparity.metrics.curves import build_auc_table, compute_roc_curve
from knnparity.metrics.intervals import (
    SamplingDesign,
    compute_overlap_inflation,
    compute_wilson_interval,
)
from knnparity.metrics.probabilities import estimate_brier_score

label_pairs = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=40)


def build_interval_table(y_true, y_pred, groups=None):
    design = SamplingDesign.from_groups(len(y_true), groups)
    table = compute_metric_intervals(np.array(y_true), np.array(y_pred), ["a", "b", "c"], design)
    return table.set_index(["metric", "class"])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@settings(max_examples=30)
@given(label_pairs)
def test_metrics_match_scikit_learn(rows):
    y_true, y_pred = np.array(rows).T
    actual = compute_metrics(compute_confusion_matrix(y_true, y_pred, 3))
    expected = {
        "accuracy": sk.accuracy_score(y_true, y_pred),
        "balanced_accuracy": sk.balanced_accuracy_score(y_true, y_pred),
        "kappa": sk.cohen_kappa_score(y_true, y_pred),
    }
    for average, prefix in ((None, ""), ("macro", "macro_")):
        values = sk.precision_recall_fscore_support(
            y_true, y_pred, labels=[0, 1, 2], average=average, zero_division=np.nan
        )
        names = [prefix + name for name in ("precision", "sensitivity", "f1")]
        expected |= dict(zip(names, values[:3], strict=True))
    expected["specificity"] = [
        sk.recall_score(y_true != code, y_pred != code, zero_division=np.nan) for code in range(3)
    ]
    for name, value in expected.items():
        np.testing.assert_allclose(actual[name], value, atol=1e-12, err_msg=name)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(label_pairs, st.integers(1, 4))
def test_intervals_contain_the_estimate_and_stay_in_range(rows, group_size):
    table = build_interval_table(*np.array(rows).T, np.arange(len(rows)) // group_size)
    assert (table["value"].isna() == table["low"].isna()).all()
    assert (table.loc[table["value"].isna(), "reason"] != "").all()
    defined = table.dropna()
    assert (defined["low"] <= defined["value"] + 1e-9).all()
    assert (defined["value"] <= defined["high"] + 1e-9).all()
    assert (defined["high"] <= 1 + 1e-9).all()
    assert (defined.drop("kappa", level=0, errors="ignore")["low"] >= -1e-9).all()


def test_unpredicted_class_has_undefined_precision_with_a_reason():
    table = build_interval_table([0, 0, 1], [0, 0, 0])
    assert table.loc[("sensitivity", "b"), "value"] == 0
    assert np.isnan(table.loc[("precision", "b"), "value"])
    assert table.loc[("precision", "b"), "reason"]
    assert not table.loc[("precision", "a"), "reason"]


@pytest.mark.parametrize("correct_count", [0, 37, 98, 100])
def test_independent_rows_give_the_wilson_interval(correct_count):
    expected = tuple(binomtest(correct_count, 100).proportion_ci(method="wilson"))
    assert compute_wilson_interval(correct_count, 100) == pytest.approx(expected)
    accuracy = build_interval_table(
        [0] * 100, [0] * correct_count + [1] * (100 - correct_count)
    ).loc["accuracy", ""]
    assert (accuracy["low"], accuracy["high"]) == pytest.approx(expected, abs=1e-3)


def draw_probabilities(n_rows=200, n_classes=3):
    """Draw class codes, and informative probabilities from 7 votes per row."""
    rng = np.random.default_rng(0)
    y_true = rng.choice(
        n_classes, n_rows, p=np.arange(1, n_classes + 1) / sum(range(n_classes + 1))
    )
    votes = rng.multinomial(7, (np.eye(n_classes)[y_true] + 1) / (n_classes + 1))
    return y_true, votes / 7


def test_copying_every_row_does_not_narrow_any_interval():
    y_true, probabilities = draw_probabilities()
    limits = []
    for copy_count in (1, 5):
        groups = np.repeat(np.arange(200), copy_count)
        design = SamplingDesign.from_groups(len(groups), groups)
        tables = [
            compute_metric_intervals(
                y_true[groups], probabilities.argmax(axis=1)[groups], list("abc"), design
            ),
            build_auc_table(probabilities[groups], y_true[groups], list("abc"), design),
        ]
        limits.append(pd.concat(tables)[["low", "high"]].to_numpy())
    np.testing.assert_allclose(*limits, atol=0.025)


def test_interval_width_depends_on_the_group_count_of_the_class():
    y_true = np.repeat([0, 1], [500, 60])
    table = build_interval_table(y_true, y_true, np.append(np.arange(3, 503), np.arange(60) % 3))
    assert table.loc[("sensitivity", "b"), "low"] < compute_wilson_interval(3, 3)[0]
    assert table.loc[("sensitivity", "a"), "low"] == pytest.approx(
        compute_wilson_interval(500, 500)[0]
    )


def test_kappa_and_balanced_accuracy_intervals_match_the_bootstrap():
    counts = np.array([[2120, 130], [670, 140]])
    y_true, y_pred = np.divmod(np.repeat(np.arange(4), counts.ravel()), 2)
    table = build_interval_table(y_true, y_pred)
    samples = np.random.default_rng(0).multinomial(
        counts.sum(), counts.ravel() / counts.sum(), 4000
    )
    bootstrap = compute_metrics(samples.reshape(-1, 2, 2))
    for name in ("kappa", "balanced_accuracy"):
        limits = table.loc[(name, ""), ["low", "high"]].tolist()
        assert limits == pytest.approx(np.quantile(bootstrap[name], [0.025, 0.975]), abs=0.004)


def test_roc_curve_and_auc_match_scikit_learn():
    y_true, probabilities = draw_probabilities()
    table = build_auc_table(
        probabilities, y_true, list("abc"), SamplingDesign.from_groups(200, None)
    )
    aucs = table["value"].tolist()
    assert aucs[:3] == pytest.approx(
        sk.roc_auc_score(y_true, probabilities, multi_class="ovr", average=None)
    )
    assert aucs[3] == pytest.approx(sk.roc_auc_score(y_true, probabilities, multi_class="ovr"))
    expected = sk.roc_curve(y_true == 1, probabilities[:, 1], drop_intermediate=False)[:2]
    np.testing.assert_allclose(compute_roc_curve(probabilities[:, 1], y_true == 1).T, expected)


def test_calibration_and_brier_score_match_scikit_learn():
    y_true, probabilities = draw_probabilities(n_classes=2)
    table = build_calibration_table(
        probabilities[:, 1], y_true == 1, SamplingDesign.from_groups(200, None)
    )
    expected = calibration_curve(y_true, probabilities[:, 1], n_bins=5)
    np.testing.assert_allclose(table[["observed", "share"]].T, expected)
    design = SamplingDesign.from_groups(200, None)
    assert estimate_brier_score(y_true, probabilities, design).value == pytest.approx(
        sk.brier_score_loss(y_true, probabilities[:, 1])
    )


@pytest.mark.parametrize(
    ("metric", "label", "successes", "row_count", "factor"),
    [
        ("accuracy", "", 180, 200, 1.45),
        ("sensitivity", "a", 90, 100, 1 + 10 / 9),
        ("precision", "a", 90, 100, 1 + 10 / 9),
        ("npv", "a", 90, 100, 1 + 10 / 9),
    ],
)
def test_cross_validation_divides_the_sample_size_by_the_factor(
    metric, label, successes, row_count, factor
):
    y_true, y_pred = np.divmod(np.repeat(np.arange(4), [90, 10, 10, 90]), 2)
    design = SamplingDesign.from_groups(200, None, compute_overlap_inflation(10))
    table = compute_metric_intervals(y_true, y_pred, ["a", "b"], design)
    limits = table.set_index(["metric", "class"]).loc[(metric, label), ["low", "high"]]
    expected = compute_wilson_interval(successes / factor, row_count / factor)
    # The jackknife variance of a rate among 100 rows is 1.5% above the binomial one.
    assert limits.tolist() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("fold_count", [2, 5, 10])
def test_student_interval_has_the_nadeau_bengio_variance(fold_count):
    values = np.random.default_rng(0).normal(size=100)
    plain, corrected = (
        SamplingDesign.from_groups(100, None, compute_overlap_inflation(count)).estimate_mean(
            values
        )
        for count in (1, fold_count)
    )
    expected = (1 / fold_count + 1 / (fold_count - 1)) * fold_count
    ratio = (corrected.high - corrected.low) / (plain.high - plain.low)
    assert ratio**2 == pytest.approx(expected)
