"""The operating point of `KNNClassifierCV`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knnparity as kp
from knnparity.models.thresholds import apply_threshold, find_threshold
from support.model_cases import make_clinical_table, make_shifted_classes


@settings(deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1),
    st.floats(0, 1),
    st.booleans(),
)
@pytest.mark.slow
def test_threshold_meets_the_minimum(rows, minimum, is_sensitivity):
    votes, is_positive = map(np.array, zip(*rows, strict=True))
    threshold = find_threshold(votes / 5, is_positive, minimum, is_sensitivity)
    is_correct = apply_threshold(votes / 5, threshold) == is_positive
    constrained = is_correct[is_positive == is_sensitivity]
    assert constrained.sum() >= minimum * len(constrained) - 1e-6


def test_default_threshold_is_the_prevalence_of_the_inferred_positive_class():
    frame, _, labels = make_clinical_table()
    for seed in (1, 2):
        model = kp.KNNClassifierCV(random_state=seed).fit(frame, labels)
        assert (model.positive_, model.decision_) == ("case", "majority")
        assert model.threshold_ == np.mean(labels == "case")


@pytest.mark.slow
def test_rare_outcome_is_predicted_at_the_threshold():
    x, y = make_shifted_classes(3000, 2, prevalence=0.04, shift=0.7)
    model = kp.KNNClassifierCV().fit(x[:1000], y[:1000])
    events = x[1000:][y[1000:] == 1]
    assert model.decision_ == "threshold"
    assert model.predict(events).mean() > 0.5
    assert model.set_params(decision="majority").fit(x, y).predict(events).mean() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(("parameter", "label"), [("min_sensitivity", 1), ("min_specificity", 0)])
def test_minimum_holds_on_fresh_rows_on_average(parameter, label):
    recalls = []
    for seed in range(12):
        x, y = make_shifted_classes(1200, 3, prevalence=0.3, seed=seed)
        model = kp.KNNClassifierCV(**{parameter: 0.9}).fit(x[:200], y[:200])
        recalls.append(np.mean(model.predict(x[200:][y[200:] == label]) == label))
    assert 0.88 <= np.mean(recalls) <= 0.95
