"""normalize and scale against live R, bit for bit."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import knnparity as kp
from knnparity.errors import InputError
from knnparity.rcompat.base.scaling import fit_scaling

R_FUNCTIONS = {
    "scale": "function(x) as.vector(t(scale(x)))",
    "normalize": """function(x) as.vector(t(apply(x, 2, function(x)
      (x - min(x, na.rm = TRUE)) / (max(x, na.rm = TRUE) - min(x, na.rm = TRUE)))))""",
}
parametrize_functions = pytest.mark.parametrize("name", R_FUNCTIONS)


def scale_in_r(r, name, values):
    return np.reshape(r.call(R_FUNCTIONS[name], values), values.shape)


def generate_matrix(rng):
    row_count, column_count = (
        rng.choice([2, 3, 10, 569, 9000], p=[0.2, 0.2, 0.3, 0.27, 0.03]),
        rng.integers(1, 6),
    )
    values = rng.normal(rng.choice([0, 5, 1e6], column_count), 1, (row_count, column_count))
    values = values.round(rng.choice([1, 3, 15])) * 10.0 ** rng.integers(-20, 20, column_count)
    values[0] = values[1] * 2 + 1e-20
    values[2:][rng.random((row_count - 2, column_count)) < rng.choice([0, 0.2])] = np.nan
    return values


@parametrize_functions
@pytest.mark.slow
def test_generated_matrices_match_r_in_either_memory_order(r, name):
    for case in range(200):
        values = generate_matrix(np.random.default_rng(case))
        expected = scale_in_r(r, name, values)
        for x in (values, np.asfortranarray(values)):
            np.testing.assert_array_equal(getattr(kp, name)(x), expected, f"case {case}")


@pytest.mark.parametrize("row", [0, 7, 8, 2500, 4999])
def test_block_reduction_finds_extrema_in_any_row(row):
    values = np.ones((5000, 2))
    values[row] = 3, -1
    scaling = fit_scaling(values, "minmax")
    assert (scaling.center.tolist(), scaling.spread.tolist()) == ([1, -1], [2, 2])


@parametrize_functions
def test_tutorial_features_match_r_and_keep_their_labels(r, name):
    features = kp.load_wdbc().drop(columns="diagnosis")[::-1]
    expected = pd.DataFrame(
        scale_in_r(r, name, features.to_numpy()), features.index, features.columns
    )
    rescale = getattr(kp, name)
    pd.testing.assert_frame_equal(rescale(features), expected, check_exact=True)
    pd.testing.assert_frame_equal(features.apply(rescale), expected, check_exact=True)


@parametrize_functions
def test_result_is_independent_of_numeric_dtype(name):
    rescale = getattr(kp, name)
    expected = rescale(np.array([1.0, 0, np.nan, 1]))
    for x in (
        [1, 0, None, 1],
        (True, False, np.nan, True),
        np.ma.masked_equal([1, 0, 9, 1], 9),
        np.array([1, 0, np.nan, 1], dtype=np.float32),
        *(pd.Series([1, 0, None, 1], dtype=dtype) for dtype in ("Int8", "boolean", "object")),
    ):
        np.testing.assert_array_equal(rescale(x), expected)


def test_int8_does_not_overflow():
    assert kp.normalize(np.array([-128, 127], dtype=np.int8)).tolist() == [0, 1]


@parametrize_functions
def test_constant_columns_become_zero_with_a_warning(name):
    row_count = 300_000  # enough for rounding error to make the mean differ from 0.1
    frame = pd.DataFrame({"size": np.arange(row_count), "batch": 0.1, "empty": np.nan})
    frame.loc[0, "batch"] = np.nan
    with pytest.warns(UserWarning, match="'batch'.*'empty'") as caught:
        scaled = getattr(kp, name)(frame)
    assert [warning.filename for warning in caught] == [__file__]
    assert scaled.isna().equals(frame.isna())
    assert (scaled["batch"][1:] == 0).all()


@parametrize_functions
def test_column_varying_by_one_ulp_is_not_constant(r, name):
    values = np.array([[1.0], [np.nextafter(1, 2)], [1.0]])
    np.testing.assert_array_equal(getattr(kp, name)(values), scale_in_r(r, name, values))


@settings(max_examples=40)
@given(arrays(float, (5, 3), elements=st.floats(-1e9, 1e9)))
@pytest.mark.slow
def test_scaled_values_are_bounded_and_input_is_not_mutated(values):
    original = values.copy()
    scaled = fit_scaling(values, "minmax").transform(values)
    assert ((scaled >= 0) & (scaled <= 1)).all()
    assert np.isfinite(fit_scaling(values, "zscore").transform(values)).all()
    np.testing.assert_array_equal(values, original)


@parametrize_functions
@pytest.mark.parametrize(
    ("x", "expected_parts"),
    [
        (pd.DataFrame({"a": [1, 2], "diagnosis": ["B", "M"]}), ["'B'", "row 0", "'diagnosis'"]),
        (pd.DataFrame({"a": ["1", "2", "?"]}), ["'?'", "row 2", "column 'a'"]),
        (pd.DataFrame({"a": [1, 2], "b": [3, -np.inf]}), ["inf", "row 1", "column 'b'"]),
        (pd.Series([np.inf, np.inf], ["p", "q"], name="a"), ["inf", "index p", "column 'a'"]),
        (pd.Series(pd.to_datetime(["2020-01-01", "2021-01-01"])), ["2020-01-01", "row 0"]),
        ([1.7e308, -1.7e308], ["1.7e+308"]),
        ([[1, 2], [3]], ["length"]),
        ([], ["rows"]),
        (3.0, ["3.0"]),
        ("area", ["str"]),
        (np.zeros((2, 2, 2)), ["3 dimensions"]),
    ],
)
def test_invalid_input_error_names_argument_and_value(name, x, expected_parts):
    with pytest.raises(InputError, match="`x`") as caught:
        getattr(kp, name)(x)
    assert [part for part in expected_parts if part not in str(caught.value)] == []


@pytest.mark.slow
def test_table_functions_do_not_import_numba_scipy_or_sklearn():
    script = """import sys, knnparity as kp
str(kp.crosstable([1, 2], [1, 2])), kp.summary([1]), kp.scale([1, 2]), kp.normalize([1, 2])
print(*{"numba", "scipy", "sklearn"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
