"""The `evaluate` study on a numeric outcome."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression

import knnparity as kp
from knnparity.studies import NAMES
from support.evaluation_cases import build_numeric_dataset, get_messages, make_curve, run_evaluation

pytestmark = pytest.mark.slow


def test_figures_match_the_saved_predictions_and_beat_ridge_on_a_curve():
    result = run_evaluation(build_numeric_dataset(*make_curve(200)))
    for prefix in ("", "reference_"):
        rows = result.rows[f"{prefix}predictions"]
        for name, metric in (("rmse", sk.root_mean_squared_error), ("r2", sk.r2_score)):
            expected = metric(rows["truth"], rows["predicted"])
            assert result.figures[prefix + name] == pytest.approx(expected)
    assert result.figures["rmse_difference_high"] < 0
    assert result.findings[0].code == "better-than-baseline"
    assert result.facts["task"] == "regression"
    assert "tertiles" in get_messages(result)["strongest-predictors"]


def test_visits_with_a_random_outcome_score_at_chance():
    rng, ids = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    x = rng.normal(size=(60, 5))[ids] + rng.normal(0, 0.05, (240, 5))
    result = run_evaluation(build_numeric_dataset(x, rng.normal(size=60)[ids], ids))
    assert result.figures["r2"] < 0.1
    assert result.figures["ungrouped_r2"] > 0.8
    assert result.findings[0].code == "no-better-than-baseline"


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
@pytest.mark.parametrize(("shift", "expected_code"), [(0, "cohort-accuracy"), (9, "cohort-worse")])
def test_cohort_is_scored_without_its_overlap(estimator, shift, expected_code):
    data, (x, y) = build_numeric_dataset(*make_curve(100)), make_curve(50, seed=1)
    x[:5] = data.features[:5]
    cohort = build_numeric_dataset(x, y + shift)
    result = run_evaluation(replace(data, cohort=cohort), estimator=estimator)
    assert (result.figures["cohort_overlap"], result.figures["cohort_tested"]) == (5, 45)
    assert expected_code in get_messages(result)


@pytest.mark.parametrize("options", [{"metric": "accuracy"}, {"min_sensitivity": 0.9}])
def test_classification_settings_are_rejected(options):
    with pytest.raises(kp.InputError, match="numeric"):
        run_evaluation(build_numeric_dataset(*make_curve(30)), **options)


@pytest.mark.parametrize("study", sorted({*NAMES} - {"evaluate", "parity"}))
def test_other_studies_reject_a_numeric_outcome(tmp_path, study):
    with pytest.raises(kp.InputError, match=f"{study}.*numeric"):
        kp.run(build_numeric_dataset(*make_curve(30)), studies=["evaluate", study], out=tmp_path)


cell_values = st.sampled_from([0.0, 1.0, 2.5, np.nan])
tiny_rows = st.tuples(cell_values, cell_values, st.sampled_from([-1e6, 0.0, 0.5, 3.0]))


@pytest.mark.filterwarnings("error")
@settings(max_examples=15)
@given(
    st.lists(tiny_rows, min_size=2, max_size=12).filter(lambda rows: len({r[2] for r in rows}) > 1)
)
def test_tiny_tables_give_finite_figures(rows):
    table = np.array(rows)
    figures = run_evaluation(build_numeric_dataset(table[:, :2], table[:, 2])).figures
    assert np.isfinite(list(figures.values())).all()
    assert figures["rmse_low"] <= figures["rmse"] <= figures["rmse_high"]
