"""The `verify_in_r` mechanism."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest

import knnparity as kp
from knnparity.rbridge import RSession, check, session_pool
from knnparity.rcompat.base import random
from knnparity.rcompat.caret import neighbors
from knnparity.tools import bundles


def test_difference_names_the_call_the_row_and_both_answers(verification, monkeypatch):
    monkeypatch.setattr(neighbors, "select_knn3_classes", lambda *_: np.array([0, 0]))
    with pytest.raises(kp.ParityError) as raised:
        kp.caret.knn3([0, 10], ["a", "b"], k=1).predict(np.array([1, 9]), "class")
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.call == "KNN3.predict(newdata=<ndarray 2>, type='class')"
    assert (error.quantity, error.row, error.actual, error.expected) == ("label", 1, "a", "b")


def test_a_difference_under_a_narrower_long_double_has_a_note(monkeypatch):
    monkeypatch.setattr(check, "_HAS_NARROWER_LONG_DOUBLE", True)
    with pytest.raises(kp.ParityError) as raised:
        check.Check("scale", {}, kp.RRandom(1).state).compare("value", 0.1 + 0.2, 0.3)
    assert "80 bits" in raised.value.__notes__[0]


def test_an_extra_draw_is_a_difference(verification, monkeypatch):
    fill_uniform = random._fill_uniform

    def fill_and_draw(rng_state, draws):
        fill_uniform(rng_state, draws)
        fill_uniform(rng_state, np.empty(1))

    monkeypatch.setattr(random, "_fill_uniform", fill_and_draw)
    with pytest.raises(kp.ParityError) as raised:
        kp.RRandom(1).runif(3)
    assert raised.value.quantity == "generator state"


@pytest.mark.r
def test_only_outermost_calls_of_the_block_are_checked_and_results_are_unchanged():
    with kp.verify_in_r() as verification:
        folds = kp.caret.create_multi_folds(iter("aabbab"), 2, 2, rng=5)
        thread = threading.Thread(target=kp.RRandom(1).runif, args=(1,))
        thread.start()
        thread.join()
    np.testing.assert_equal(folds, kp.caret.create_multi_folds(list("aabbab"), 2, 2, rng=5))
    assert verification.verified == ["create_multi_folds"]


def test_call_that_r_cannot_answer_is_reported_as_unverified(verification):
    with pytest.warns(UserWarning, match="too many ties") as warnings:
        kp.knn(np.zeros(1200), [0], ["a", "b"] * 600)
    assert (verification.verified, verification.unverified) == ([], ["knn"])
    assert warnings[0].filename == __file__


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_names_and_labels_stay_text_in_r(verification, tmp_path):
    code = f"file.create('{tmp_path / 'created'}')"
    frame = pd.DataFrame({code: np.arange(12.0), f"`+{code}+`": [code, "b", "c"] * 4})
    y = [code, f"');{code};('"] * 6
    kp.caret.pre_process(frame).predict(frame)
    kp.caret.knn3(frame, y).predict(frame)
    kp.caret.train(frame, y, tr_control=kp.caret.train_control("cv", 2)).predict(frame)
    assert (len(verification.verified), list(tmp_path.iterdir())) == (6, [])


def test_interrupted_call_does_not_leave_a_stale_reply(verification, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    kp.RRandom(1).runif(1)
    with monkeypatch.context() as patch:
        patch.setattr(pickle, "load", raise_interrupt)
        with pytest.raises(KeyboardInterrupt):
            kp.RRandom(2).runif(2)
    kp.RRandom(3).runif(3)
    assert len(verification.verified) == 2


def test_missing_r_is_an_error_not_a_skipped_check(monkeypatch):
    def raise_tool_error(self, bundle, extra_packages):
        raise kp.ToolError(bundle.key)

    monkeypatch.setattr(session_pool, "_sessions", {})
    monkeypatch.setattr(RSession, "__init__", raise_tool_error)
    with kp.verify_in_r(), pytest.raises(kp.ToolError, match=bundles.R_PACKAGES.key):
        kp.caret.create_resample([1, 2, 3])
