import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import knnparity as kp
from knnparity.storage import csv_tables
from knnparity.workflow import prediction_table

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored" / "model-format-1"


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "size": rng.normal(20, 5, 90).round(2),
            "site": rng.choice(["lip", "gum", "=tongue"], 90),
            "smoker": rng.random(90) < 0.4,
            "seen": pd.date_range("2020-01-01", periods=90, freq="5D").strftime("%Y-%m-%d"),
        }
    )
    table["outcome"] = np.where(table["size"] + rng.normal(0, 3, 90) > 21, 10, 2)
    table.loc[::9, "size"] = np.nan
    return table


@pytest.mark.parametrize("is_numeric", [False, True])
def test_saved_model_predicts_as_its_table_does_in_a_new_process(cli, table, is_numeric):
    if is_numeric:
        table["outcome"] += np.random.default_rng(1).normal(size=90)
    table[:70].to_csv("train.csv", index=False)
    table[70:].drop(columns="outcome").to_csv("new.csv", index=False)
    expected = cli("predict", "train.csv", "new.csv", "--target", "outcome", "--explain").out
    cli("fit", "train.csv", "--target", "outcome", "--out", "model.knn")
    Path("train.csv").unlink()
    command = [sys.executable, "-m", "knnparity", "predict", "model.knn", "new.csv", "--explain"]
    assert subprocess.check_output(command, text=True) == expected


def test_explained_csv_matches_the_lists_for_any_block_size(cli, table, monkeypatch):
    table.to_csv("train.csv", index=False)
    new = table.drop(columns="outcome").astype(object)
    new.iloc[8] = None
    new.assign(note="=é").to_csv("new.csv", index=False)
    cli("fit", "train.csv", "--target", "outcome", "--out", "model.knn", "--k", "3")
    expected = cli("predict", "model.knn", "new.csv", "--explain").out
    monkeypatch.setattr(prediction_table, "_BLOCK_ROW_COUNT", 7)
    monkeypatch.setattr(csv_tables, "_BLOCK_ROW_COUNT", 11)
    assert cli("predict", "model.knn", "new.csv", "--explain").out == expected
    cells = pd.read_csv(io.StringIO(expected))
    lists = kp.predict("model.knn", "new.csv", explain=True)
    assert set(cells["note"]) == {"'=é"}
    assert cells.loc[8, "neighbors":].isna().all()
    for name in ("neighbors", "distances", "classes"):
        for text, values in zip(cells[name].drop(8), lists[name].drop(8), strict=True):
            parsed = np.array(text.split("; "), float)
            np.testing.assert_allclose(parsed, np.array(values, float), rtol=5e-4)


def test_labels_keep_their_type_and_neighbors_are_file_rows(cli, table):
    table.loc[3, "outcome"] = np.nan
    table.to_csv("train.csv", index=False)
    cli("fit", "train.csv", "--target", "outcome", "--out", "model.knn", "--k", "1")
    new = table.loc[[10, 11, 12]]
    predictions = kp.predict("model.knn", new, explain=True)
    assert predictions["predicted"].tolist() == new["outcome"].tolist()
    assert predictions["neighbors"].tolist() == [[11], [12], [13]]
    assert set(kp.load_model("model.knn").classes_) == {2, 10}


def test_model_from_python_round_trips_and_serves_the_command(cli, table):
    features = table.drop(columns=["outcome", "seen"])
    model = kp.KNNClassifierCV().fit(features, table["outcome"])
    kp.save_model(model, "model.knn")
    np.testing.assert_array_equal(
        kp.load_model("model.knn").predict_proba(features), model.predict_proba(features)
    )
    features.assign(size=features["size"].fillna(1000)).to_csv("new.csv", index=False)
    output = pd.read_csv(io.StringIO(cli("predict", "model.knn", "new.csv").out))
    is_complete = features["size"].notna()
    assert output["out_of_range"].tolist() == (~is_complete).tolist()
    assert (
        output["predicted"][is_complete].tolist() == model.predict(features[is_complete]).tolist()
    )
    assert set(output["site"]) == {"lip", "gum", "'=tongue"}


def test_damaged_and_newer_files_raise_input_error(tmp_path):
    content, path = (STORED / "classifier.knn").read_bytes(), tmp_path / "model.knn"
    middle = len(content) // 4
    for damaged in (b"", content[:middle], content[:middle] + b"!!!!" + content[middle + 4 :]):
        path.write_bytes(damaged)
        with pytest.raises(kp.InputError, match="damaged"):
            kp.load_model(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps({"format": 2, "knnparity": "9.0"}))
    with pytest.raises(kp.InputError, match=r"format 2.*9\.0"):
        kp.load_model(path)


def test_save_model_replaces_no_other_file(tmp_path):
    (path := tmp_path / "table.csv").write_text("a,b")
    with pytest.raises(kp.InputError, match=r"table\.csv"):
        kp.save_model(kp.KNNClassifierCV(1).fit([[0], [1]], [0, 1]), path)
    assert path.read_text() == "a,b"


def test_fitting_flags_are_refused_with_a_saved_model(cli):
    error = cli("predict", STORED / "classifier.knn", STORED / "new.csv", "--k", "3", status=2).err
    assert "--k" in error


@pytest.mark.parametrize("name", ["classifier", "regressor"])
def test_stored_models_predict_as_when_they_were_saved(cli, name):
    output = cli("predict", STORED / f"{name}.knn", STORED / "new.csv").out
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(output)), pd.read_csv(STORED / f"{name}.csv")
    )


@pytest.mark.filterwarnings("ignore:Read these codes")
def test_saved_model_reads_new_rows_as_its_table_does(cli, table):
    """Booleans, dates, spelling variants and missing-value codes, by every route."""
    table.to_csv("train.csv", index=False)
    cli("fit", "train.csv", "--target", "outcome", "--weighting", "none", "--out", "model.knn")
    new = table[:4].assign(size=[999, -9, 21, 18], site=["lip", "gum", "Lip ", "gum"])
    expected = kp.predict("train.csv", new, "outcome", weighting="none")
    assert not expected["out_of_range"].any()
    pd.testing.assert_frame_equal(kp.predict("model.knn", new), expected)
    actual = kp.load_model("model.knn").predict_table(new)
    pd.testing.assert_frame_equal(actual, expected[actual.columns])


@pytest.mark.parametrize("kind", ["dates", "token categories", "no names"])
def test_predict_equals_the_methods_of_a_model_from_python(table, kind):
    features = {
        "dates": table[["size"]].assign(seen=pd.to_datetime(table["seen"], utc=True)),
        "token categories": table[["size", "site"]].replace({"lip": "None", "gum": "NA"}),
        "no names": table[["size", "smoker"]].set_axis([0, 1], axis="columns"),
    }[kind]
    model = kp.KNNClassifierCV(9, weighting="uniform").fit(features, table["outcome"])
    expected = features.join(model.predict_table(features))
    pd.testing.assert_frame_equal(kp.predict(model, features), expected)


def test_fit_prints_a_rounded_threshold(cli, table):
    table.to_csv("train.csv", index=False)
    message = cli("fit", "train.csv", "--target", "outcome", "--out", "model.knn").err
    assert f"threshold = {kp.load_model('model.knn').threshold_:.4g}." in message


def test_own_estimator_is_not_said_to_impute_and_is_not_a_table(table, capsys):
    features, estimator = table[["size", "smoker"]], DecisionTreeClassifier()
    kp.predict(features.join(table["outcome"]), features, "outcome", estimator=estimator)
    assert "Imputed" not in capsys.readouterr().err
    with pytest.raises(kp.InputError, match="`table` is a DecisionTreeClassifier"):
        kp.predict(estimator, features)
