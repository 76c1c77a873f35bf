"""Polars and Arrow data give the results of the same data in pandas."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import knnparity as kp

RNG = np.random.default_rng(0)
FEATURES = pd.DataFrame({"size": RNG.normal(0, 1, 40), "count": RNG.integers(0, 30, 40)})
LABELS = pd.Series(np.where(FEATURES["count"] > 14, "b", "a"), name="label")


def convert_to_arrow(data):
    return pa.chunked_array([data.tolist()]) if data.ndim == 1 else pa.table(data)


def convert_to_arrow_batch(data):
    return pa.array(data.tolist()) if data.ndim == 1 else pa.RecordBatch.from_pandas(data)


def convert_to_lazy_polars(data):
    return pl.from_pandas(data) if data.ndim == 1 else pl.from_pandas(data).lazy()


@pytest.fixture(
    params=[pl.from_pandas, convert_to_lazy_polars, convert_to_arrow, convert_to_arrow_batch]
)
def convert(request):
    return request.param


@pytest.mark.slow
@pytest.mark.parametrize("classify", [kp.knn, kp.knn1])
def test_columns_are_matched_by_name(convert, classify):
    swapped = FEATURES[["count", "size"]]
    for train, test in [(convert(FEATURES), convert(swapped)), (FEATURES, convert(swapped))]:
        assert list(classify(train, test, convert(LABELS)).labels) == LABELS.tolist()
    with pytest.raises(kp.InputError, match="'count'"):
        classify(convert(FEATURES), convert(FEATURES.rename(columns={"count": "n"})), LABELS)


def test_cross_validation_matches_pandas(convert):
    x, y, groups = convert(FEATURES), convert(LABELS), pd.Series(np.arange(40) // 2)
    assert list(kp.knn_cv(x, y, 4).labels) == list(kp.knn_cv(FEATURES, LABELS, 4).labels)
    pd.testing.assert_frame_equal(
        kp.sweep_k(x, y, ks=[1, 3], folds=3, groups=convert(groups)),
        kp.sweep_k(FEATURES, LABELS, ks=[1, 3], folds=3, groups=groups),
    )


def test_errors_name_the_column(convert):
    with pytest.raises(kp.InputError, match="column 'label'"):
        kp.knn_cv(convert(FEATURES.assign(label=LABELS)), LABELS.to_numpy())
    with pytest.raises(kp.InputError, match="column 'size'"):
        kp.KNNClassifier().fit(convert(FEATURES.assign(size=np.nan)), convert(LABELS))


def test_summary_and_crosstable_match_pandas(convert):
    table = FEATURES.assign(label=LABELS, large=FEATURES["size"] > 0)
    assert str(kp.summary(convert(table))) == str(kp.summary(table))
    assert str(kp.summary(convert(table["size"]))) == str(kp.summary(table["size"]))
    actual, expected = (
        kp.crosstable(x, y, dnn=("x", "y"))
        for x, y in [(convert(LABELS), convert(table["large"])), (LABELS, table["large"])]
    )
    assert str(actual) == str(expected)


@pytest.mark.parametrize("transform", [kp.scale, kp.normalize])
@pytest.mark.parametrize("convert", [pl.from_pandas, convert_to_arrow])
def test_scaling_returns_the_type_of_its_input(convert, transform):
    for data in (FEATURES, FEATURES["size"]):
        assert transform(convert(data)).equals(convert(transform(data)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (kp.KNNClassifier(3), LABELS),
        (kp.KNNRegressor(3), FEATURES["size"] * 2),
        (kp.SoftmaxClassifier(), LABELS),
        (kp.KNNSurvival(3), pd.DataFrame({"time": np.arange(1.0, 41), "event": LABELS == "a"})),
    ],
)
def test_estimators_match_pandas(convert, estimator, y):
    expected = estimator.fit(FEATURES, y).predict(FEATURES)
    estimator.fit(convert(FEATURES), convert(y))
    np.testing.assert_array_equal(estimator.predict(convert(FEATURES)), expected)
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(convert(FEATURES[["count", "size"]]))


@pytest.mark.slow
def test_tuned_model_and_imputer_match_pandas(convert):
    features = FEATURES.assign(size=FEATURES["size"].mask(FEATURES.index < 3))
    np.testing.assert_array_equal(
        kp.ForestImputer().fit_transform(convert(features)),
        kp.ForestImputer().fit_transform(features),
    )
    model = kp.KNNClassifierCV().fit(convert(features), convert(LABELS))
    np.testing.assert_array_equal(
        model.predict_proba(convert(features[["count", "size"]])),
        kp.KNNClassifierCV().fit(features, LABELS).predict_proba(features),
    )


def test_only_a_polars_enum_declares_a_level_order():
    for dtype, expected in [(pl.Enum(["b", "a"]), ["b", "a"]), (pl.Categorical, ["a", "b"])]:
        labels = pl.Series(["b", "a"], dtype=dtype)
        assert list(kp.knn([0, 1], [0], labels).labels.categories) == expected


def test_decimal_columns_are_numbers():
    train = pl.DataFrame({"dose": [Decimal("0.5"), Decimal("2.5")]})
    assert list(kp.knn(train, train, ["a", "b"]).labels) == ["a", "b"]


@pytest.mark.parametrize("categories", [[False, True], [True, False]])
@pytest.mark.slow
def test_categorical_of_booleans_works_as_labels(categories):
    expected = (LABELS == "b").tolist()
    for y in (pd.Categorical(expected, categories), pd.Series(expected, dtype="category")):
        assert list(kp.knn(FEATURES, FEATURES, y).labels) == expected
        assert kp.sweep_k(FEATURES, y, ks=[1], folds=3)["accuracy"][0] > 0.5
        assert kp.crosstable(y, y).counts.to_numpy().trace() == 40
        predicted = kp.KNNClassifier(1).fit(FEATURES, y).predict(FEATURES)
        assert (predicted.dtype, predicted.tolist()) == (bool, expected)
        for estimator in (kp.SoftmaxClassifier(), kp.KNNClassifierCV()):
            assert estimator.fit(FEATURES, y).predict(FEATURES).dtype == bool


@pytest.mark.slow
@pytest.mark.parametrize("convert", [pl.from_pandas, convert_to_arrow])
def test_predict_matches_pandas(convert):
    table = FEATURES.assign(label=(LABELS == "b") * 1)
    new_rows = FEATURES[["count", "size"]]
    pd.testing.assert_frame_equal(
        kp.predict(convert(table), convert(new_rows), "label"), kp.predict(table, new_rows, "label")
    )
