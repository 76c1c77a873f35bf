import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

import knnparity as kp
from knnparity.data.embedded import load_wdbc_dataset
from knnparity.evaluate.overlap import find_overlap
from knnparity.job import Job
from knnparity.studies.evaluate import Settings, fit_final_model, run
from support.evaluation_cases import build_dataset, get_messages, make_blobs, run_evaluation


def find_quoted_names(message):
    return re.findall("“(.*?)”", message)


@pytest.fixture(scope="module")
def wdbc():
    return run(load_wdbc_dataset(), Settings(), Job(jobs=1))


@pytest.mark.slow
def test_wdbc_accuracy_is_between_95_and_99_percent_without_warnings(wdbc):
    figures = wdbc.figures
    assert 0.95 < figures["accuracy"] < 0.99
    assert figures["baseline"] == 357 / 569
    assert wdbc.findings[0].code == "better-than-baseline"
    assert {finding.level for finding in wdbc.findings} == {"note"}
    assert wdbc.facts["positive"] == "Malignant"
    assert wdbc.facts["positive_rule"] in get_messages(wdbc)["positive-class"]


@pytest.mark.slow
def test_figures_match_the_saved_predictions(wdbc):
    rows = wdbc.rows["predictions"]
    assert rows["row"].tolist() == list(range(1, 570))
    y_true, y_pred, y_threshold = (
        rows[name] == "Malignant" for name in ("truth", "predicted", "at_threshold")
    )
    expected = {
        "accuracy": sk.accuracy_score(y_true, y_pred),
        "sensitivity": sk.recall_score(y_true, y_pred),
        "specificity": sk.recall_score(~y_true, ~y_pred),
        "auc": sk.roc_auc_score(y_true, rows["share_Malignant"]),
        "brier_baseline": sk.brier_score_loss(y_true, np.full(569, y_true.mean())),
        "threshold_sensitivity": sk.recall_score(y_true, y_threshold),
        "npv": sk.precision_score(~y_true, ~y_pred),
        "average_precision": sk.average_precision_score(y_true, rows["share_Malignant"]),
        "brier": sk.brier_score_loss(y_true, rows["share_Malignant"]),
        "tied": rows["tied"].sum(),
    }
    assert {name: wdbc.figures[name] for name in expected} == pytest.approx(expected)
    assert wdbc.tables["confusion"]["count"].tolist() == [*sk.confusion_matrix(y_true, y_pred).flat]
    baselines = wdbc.tables["metrics"].set_index(["metric", "class"])["baseline"]
    keys = [("accuracy", ""), ("kappa", ""), ("sensitivity", "Malignant"), ("auc", "Malignant")]
    assert baselines[keys].tolist() == pytest.approx([357 / 569, 0, 0, 0.5])


def test_final_model_matches_the_reported_parameters(wdbc):
    model = fit_final_model(load_wdbc_dataset(), Settings(), Job())
    assert model.best_params_ == {
        "k": wdbc.figures["k"],
        "weighting": wdbc.facts["weighting"],
        "threshold": wdbc.figures["threshold"],
    }
    assert wdbc.figures["k"] in wdbc.tables["k_curve"]["k"].tolist()


@pytest.mark.slow
def test_methods_paragraph_reflects_the_settings(wdbc):
    for phrase in (
        "nested, stratified 10-fold",
        "z-scores",
        wdbc.facts["metric_name"],
        "“Malignant”",
    ):
        assert phrase in wdbc.facts["methods"]
    x, y = make_blobs([30, 30, 30])
    x[0, 0] = np.nan
    result = run_evaluation(
        build_dataset(x, y, np.arange(90) // 2), k=5, scaling="minmax", filling="mean"
    )
    for phrase in ("by stratified 4-fold", "range 0 to 1", "mean", "k fixed at 5", "45 groups"):
        assert phrase in result.facts["methods"]
    assert "threshold" not in result.facts["methods"]


@pytest.mark.slow
def test_changing_the_positive_class_swaps_sensitivity_and_specificity():
    data = build_dataset(*make_blobs([70, 30], shift=0.6))
    original, swapped = run_evaluation(data), run_evaluation(replace(data, positive="0"))
    for prefix in ("", "threshold_"):
        assert original.figures[f"{prefix}sensitivity"] == swapped.figures[f"{prefix}specificity"]
    assert original.figures["auc"] == pytest.approx(swapped.figures["auc"])
    assert "“0”" in get_messages(swapped)["positive-class"]


@pytest.mark.slow
def test_majority_vote_that_misses_a_class_quotes_the_threshold_result():
    result = run_evaluation(build_dataset(*make_blobs([310, 90], shift=0.4)))
    assert result.figures["sensitivity"] < 0.3 < 0.5 < result.figures["threshold_sensitivity"]
    threshold_sensitivity = f"{result.figures['threshold_sensitivity']:.1%}"
    assert threshold_sensitivity in get_messages(result)["class-mostly-missed"]


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "kappa", "macro_f1"])
def test_metric_setting_selects_k(metric):
    result = run_evaluation(
        build_dataset(*make_blobs([50, 30, 20], shift=0.8)), metric=metric, folds=2
    )
    curve = result.tables["k_curve"].set_index("k")["score"]
    assert result.facts["metric"] == metric
    assert curve[result.figures["k"]] == pytest.approx(curve.max())


@pytest.mark.slow
def test_rare_and_singleton_classes_are_scored_and_reported():
    result = run_evaluation(build_dataset(*make_blobs([60, 60, 6, 1], shift=4)))
    assert result.tables["classes"]["found"].tolist() == [60, 60, 6, 0]
    assert find_quoted_names(get_messages(result)["small-class"]) == ["2", "3"]
    assert find_quoted_names(get_messages(result)["class-mostly-missed"]) == ["3"]


@pytest.mark.slow
def test_small_class_finding_counts_groups_not_rows():
    x, y = make_blobs([60, 60])
    ids = np.where(y == 1, np.arange(120) % 5, 5 + np.arange(120))
    message = get_messages(run_evaluation(build_dataset(x, y, ids)))["small-class"]
    assert find_quoted_names(message) == ["1"]
    assert "(5)" in message


@pytest.mark.slow
def test_many_classes_truncate_the_output():
    result = run_evaluation(build_dataset(*make_blobs([8] * 40, shift=5)))
    assert result.figures["accuracy"] > 0.95
    assert result.figures["balanced_baseline"] == 1 / 40
    assert len(find_quoted_names(get_messages(result)["small-class"])) == 5
    assert "crosstable" not in result.shown


cell_values = st.sampled_from([0.0, 1.0, 2.5, np.nan])
tiny_rows = st.tuples(
    cell_values, cell_values, st.sampled_from(["a", "b", None]), st.integers(0, 2)
)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(
    st.lists(tiny_rows, min_size=2, max_size=14).filter(lambda rows: len({r[3] for r in rows}) > 1)
)
def test_tiny_tables_give_finite_figures(rows):
    table = pd.DataFrame(rows).astype({2: "category"})
    result = run_evaluation(build_dataset(table[[0, 1, 2]], table[3]))
    assert np.isfinite(list(result.figures.values())).all()
    assert result.figures["tested"] == len(rows)
    assert "small-class" in get_messages(result)


def test_k_above_the_training_row_count_is_rejected():
    with pytest.raises(kp.InputError, match=r"\b50\b.*\b20\b"):
        run_evaluation(build_dataset(*make_blobs([10, 10])), k=50)


@pytest.mark.slow
def test_large_table_uses_one_holdout_split():
    result = run_evaluation(build_dataset(*make_blobs([400, 200])), holdout_above=500)
    assert result.tables["classes"]["rows"].tolist() == [80, 40]
    assert (result.facts["design"], result.figures["tested"]) == ("hold-out", 120)
    assert "120" in result.facts["methods"]
    assert "Nadeau" not in result.facts["methods"]


@pytest.mark.slow
def test_columns_constant_or_empty_within_a_fold_are_reported():
    x, y = make_blobs([30, 30])
    table = pd.DataFrame(x).assign(spike=np.eye(60)[0], sparse=[1, 2, *[np.nan] * 58])
    result = run_evaluation(build_dataset(table, y))
    assert dict(result.tables["ignored_columns"].to_numpy())["spike"] == 1
    assert set(find_quoted_names(get_messages(result)["constant-column"])) == {"spike", "sparse"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "make_column",
    [
        lambda y, noise: 6 * y + noise,
        lambda y, noise: np.where(y, noise, np.nan),
        lambda y, noise: pd.Categorical(np.where(y, "chemo", np.where(noise > 0, "none", "diet"))),
    ],
)
def test_target_leakage_in_a_column_is_reported(make_column):
    x, y = make_blobs([50, 50], shift=0)
    result = run_evaluation(
        build_dataset(pd.DataFrame(x[:, 1:]).assign(after=make_column(y, x[:, 0])), y)
    )
    assert result.tables["single_columns"].query("telling")["column"].tolist() == ["after"]
    assert "“after”" in get_messages(result)["telling-column"]


@pytest.mark.slow
def test_chance_separation_among_many_columns_is_not_target_leakage():
    x, y = make_blobs([6, 6], shift=0, columns=300)
    x[:, 0] += 50 * y
    result = run_evaluation(build_dataset(x, y), folds=2)
    assert result.tables["single_columns"]["balanced_accuracy"].max() == pytest.approx(1)
    assert "telling-column" not in get_messages(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "shift", "grid", "expected_k", "suggests_wider_grid"),
    [
        ([50, 50], 0.4, (1, 15), 15, True),
        ([80, 20], 2, (5, 48), 5, True),
        ([50, 50], 0.4, (1, 15, 400), 15, False),
    ],
)
def test_k_at_the_grid_boundary_is_reported(sizes, shift, grid, expected_k, suggests_wider_grid):
    result = run_evaluation(build_dataset(*make_blobs(sizes, shift=shift)), k=grid)
    assert result.figures["k"] == expected_k
    assert ("--k" in get_messages(result)["k-at-edge"]) == suggests_wider_grid


@pytest.mark.slow
def test_requested_k_that_no_inner_fold_can_try_is_reported():
    data = build_dataset(*make_blobs([20, 20]))
    assert "500" in get_messages(run_evaluation(data, k=(3, 5, 500)))["k-skipped"]
    assert "k-skipped" not in get_messages(run_evaluation(data))


@pytest.mark.slow
def test_fixed_k_is_not_at_a_grid_boundary():
    assert "k-at-edge" not in get_messages(
        run_evaluation(build_dataset(*make_blobs([50, 50], shift=0.4)), k=15)
    )


@pytest.mark.slow
def test_tied_votes_are_counted():
    data = build_dataset(*make_blobs([50, 50], shift=0.4))
    even, odd = run_evaluation(data, k=2), run_evaluation(data, k=3)
    assert even.figures["tied"] == (even.rows["predictions"]["share_1"] == 0.5).sum()
    assert "many-draws" in get_messages(even)
    assert "many-draws" not in get_messages(odd)


@pytest.mark.slow
def test_well_separated_classes_are_not_near_duplicates():
    x, y = make_blobs([40, 40, 40], shift=1000, columns=8)
    assert run_evaluation(build_dataset(x, y), folds=2).figures["near_copies"] < 0.05


def make_training_data(ids=None):
    return build_dataset(*make_blobs([50, 50], shift=1.2, columns=6), ids)


def evaluate_with_cohort(data, x, y, ids=None):
    return run_evaluation(replace(data, cohort=build_dataset(x, y, ids, data.classes)))


@pytest.mark.slow
def test_cohort_is_scored_by_the_final_model_and_changes_no_other_figure():
    data, (x, y) = make_training_data(), make_blobs([40, 40], shift=1.2, columns=6, seed=1)
    result = evaluate_with_cohort(data, x, y)
    expected = run_evaluation(data).figures
    assert {name: result.figures[name] for name in expected} == expected
    model = fit_final_model(data, Settings(inner_folds=3), Job())
    predicted = model.predict(build_dataset(x, y).features)
    assert result.figures["cohort_accuracy"] == (predicted == y.astype(str)).mean()
    assert [code for code in get_messages(result) if "cohort" in code] == ["cohort-accuracy"]


@pytest.mark.slow
def test_cohort_rows_in_the_training_table_are_excluded():
    data = make_training_data(np.arange(500, 600))
    x, y = make_blobs([20, 20], shift=1.2, columns=6, seed=1)
    x[:3] = data.features[:3]
    result = evaluate_with_cohort(
        data, x, y, [*map(str, range(900, 935)), *map(str, range(595, 600))]
    )
    assert (result.figures["cohort_overlap"], result.figures["cohort_tested"]) == (8, 32)
    assert re.findall(r"\d+", get_messages(result)["cohort-overlap"])[:4] == ["8", "40", "5", "3"]


@pytest.mark.slow
def test_cohort_equal_to_the_training_table_is_not_scored():
    result = evaluate_with_cohort(make_training_data(), *make_blobs([50, 50], shift=1.2, columns=6))
    assert "cohort_accuracy" not in result.figures
    assert result.figures["cohort_overlap"] == 100
    assert "cohort-overlap" in get_messages(result)


@pytest.mark.slow
def test_row_number_ids_and_chance_duplicates_are_not_overlap():
    (x, y), (new_x, new_y) = (make_blobs([50, 50], columns=3, seed=seed) for seed in (0, 1))
    data = build_dataset(np.sign(x), y, range(100))
    cohort = build_dataset(np.sign(new_x), new_y, range(100))
    result = run_evaluation(replace(data, cohort=cohort))
    assert result.figures["cohort_overlap"] == 0
    reason = find_overlap(data, cohort).id_skip_reason
    assert reason
    assert reason in get_messages(result)["cohort-accuracy"]


@pytest.mark.slow
def test_shifted_cohort_is_reported_as_worse():
    x, y = make_blobs([40, 40], shift=1.2, columns=6, seed=1)
    assert "cohort-worse" in get_messages(evaluate_with_cohort(make_training_data(), x + 3, y))


@pytest.mark.slow
def test_single_class_cohort_omits_undefined_figures():
    x, y = make_blobs([30], columns=6, seed=1)
    figures = evaluate_with_cohort(make_training_data(), x, y).figures
    assert figures["cohort_specificity"] == figures["cohort_accuracy"]
    assert not {"cohort_sensitivity", "cohort_auc"} & figures.keys()
