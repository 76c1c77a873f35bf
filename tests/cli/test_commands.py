import io
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import knnparity as kp
from knnparity.io.options import ReadOptions
from knnparity.studies import NAMES
from knnparity.workflow.options import RunOptions
from knnparity.workflow.plan import make_plan

EVALUATE = ["--study", "evaluate"]


@pytest.mark.slow
def test_help_imports_no_numerical_library():
    code = (
        "import sys; from knnparity.cli import main; main(['--help']); main(['run', '--help']);"
        "assert not {'numpy', 'pandas'} & sys.modules.keys()"
    )
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "--target" in output.stdout


def test_inspect_reports_the_inferred_schema(cli, biopsies_path):
    description = json.loads(cli("inspect", biopsies_path, "--target", "diagnosis", "--json").out)
    assert (description["rows"], len(description["features"]), description["missing_cells"]) == (
        569,
        30,
        0,
    )
    assert (description["classes"], description["positive"]) == ({"B": 357, "M": 212}, "M")
    assert list(description["set_aside"]) == ["id"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--study", "evalute"], "'evaluate'"),
        (["--k", "0"], "'0'"),
        (["--k", "many"], "'many'"),
        (["--seed", "-1"], "seed is -1"),
        (["--seed", "x"], "--seed"),
        (["--jobs", "0"], "jobs is 0"),
        (["--scaling", "z"], "'zscore'"),
        (["--rounds", "3"], "--rounds"),
        (["--to", "word"], "docx"),
        (["--positive", "ill"], "'ill'"),
        (["--test", "absent.csv"], "absent.csv"),
        (["--out", "small.csv"], "small.csv"),
        (["--colour"], "--colour"),
    ],
)
@pytest.mark.slow
def test_bad_input_exits_2_with_its_cause(cli, small_table_arguments, flags, expected):
    output = cli("report", *small_table_arguments, *flags, status=2)
    assert expected in output.err
    assert not output.out


def test_table_and_target_require_each_other(cli, small_table_arguments):
    assert "--target" in cli("run", small_table_arguments[0], status=2).err
    assert "--target" in cli("run", "--target", "class", status=2).err
    assert not Path("build").exists()


@pytest.mark.slow
def test_predict_keeps_rows_and_columns_and_escapes_formulas(cli, small_table_arguments):
    Path("new.csv").write_text("note,grade,size,age\n=1+1,1,5,002\nplain,2,0,-3\n")
    table = pd.read_csv(
        io.StringIO(
            cli("predict", small_table_arguments[0], "new.csv", *small_table_arguments[1:]).out
        ),
        dtype=str,
    )
    assert table.iloc[:, :5].to_numpy().tolist() == [
        ["'=1+1", "1", "5", "002", "case"],
        ["plain", "2", "0", "-3", "control"],
    ]
    assert {"predicted", "share_case", "share_control", "tied"} <= set(table)


@pytest.mark.slow
def test_predict_uses_the_evaluated_model(small_table_arguments, tmp_path):
    table = pd.read_csv(small_table_arguments[0])
    train, new = table[:40], table[40:]
    result = kp.run(train, "class", test=new, studies="evaluate", out=tmp_path)["evaluate"]
    predictions = kp.predict(train, new, "class")
    assert predictions.index.equals(new.index)
    assert (
        predictions["predicted"].tolist() == result.rows["cohort_predictions"]["predicted"].tolist()
    )


def test_predict_names_a_missing_column_and_never_replaces_an_input(cli, small_table_arguments):
    Path("new.csv").write_text("size,age\n1,2\n")
    command = ["predict", small_table_arguments[0], "new.csv", *small_table_arguments[1:]]
    assert "'grade'" in cli(*command, status=2).err
    for name in ("new.csv", "small.csv"):
        before = Path(name).read_bytes()
        assert name in cli(*command, "--out", name, status=2).err
        assert Path(name).read_bytes() == before


@pytest.mark.slow
def test_study_toml_replaces_the_table_and_flags(cli, small_table_arguments, tmp_path, monkeypatch):
    flags = [
        *small_table_arguments,
        *EVALUATE,
        "--seed",
        "7",
        "--positive",
        "control",
        "--k",
        "3,5",
    ]
    expected_json = cli("run", *flags, "--json").out
    cli("init", *flags)
    assert "study.toml" in cli("init", *flags, status=2).err
    monkeypatch.chdir(tmp_path.parent)
    stored = cli("run", tmp_path / "study.toml", "--json")
    assert (stored.out, "unchanged" in stored.err) == (expected_json, True)
    assert cli("run", tmp_path / "study.toml", "--seed", "8", "--json").out != expected_json


def test_study_toml_has_every_setting_under_a_comment(cli, small_table_arguments):
    cli("init", *small_table_arguments)
    text, plan = Path("study.toml").read_text(), make_plan("study.toml")
    keys = [*ReadOptions.model_fields, *RunOptions.model_fields]
    keys += [key for name in NAMES for key in plan.resolve_settings(name).model_dump()]
    for key in keys:
        assert re.search(rf"^# \w.*\n(# )?{key} =", text, re.MULTILINE), key
    assert tomllib.loads(text)["table"] == "small.csv"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sed = 2", "'seed'"),
        ("[evaluate]\nfold = 3", "'folds'"),
        ("[evalute]\nfolds = 3", "'evaluate'"),
        ("[evaluate]\nfolds = 1", "[evaluate] folds is 1"),
        ("seed = ", "line 3"),
        ("format = 2", "format 2"),
    ],
)
def test_an_invalid_study_toml_names_the_key_and_value(cli, small_table_arguments, text, expected):
    Path("study.toml").write_text(f'table = "small.csv"\ntarget = "class"\n{text}\n')
    assert expected in cli("run", "study.toml", status=2).err


@pytest.mark.slow
def test_only_inspect_lists_every_feature_of_a_wide_table(cli):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 150))).add_prefix("gene")
    table.assign(label=["a", "b"] * 15).to_csv("wide.csv", index=False)
    assert "gene149" in cli("inspect", "wide.csv", "--target", "label").out
    reading = " ".join(cli("init", "wide.csv", "--target", "label").err.split())
    assert "gene99, and 50 more" in reading
