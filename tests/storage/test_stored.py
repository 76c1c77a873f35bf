"""Files stored by earlier releases load completely. The fixtures are never regenerated."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import knnparity as kp
from knnparity.storage.manifest import read_manifest
from knnparity.studies import NAMES
from knnparity.workflow.plan import make_plan


@pytest.fixture
def format_1(tmp_path):
    return Path(
        shutil.copytree(Path(__file__).parents[1] / "stored/format-1", tmp_path / "project")
    )


def test_results_of_format_1(format_1):
    results = kp.load_results(format_1 / "out")
    result = results["evaluate"]
    assert (result.figures["accuracy"], result.figures["k"]) == (0.675, 3)
    assert results.provenance["evaluate"].seed == 7
    assert result.findings[0].code == "no-better-than-baseline"
    assert len(result.tables) == 10
    assert result.tables["confusion"]["count"].sum() == 40
    rows = result.rows["predictions"]
    assert rows["id"].tolist() == [f"P{number:03}" for number in range(40)]
    assert (rows["truth"] == rows["predicted"]).sum() == 27
    assert "Total Observations in Table:  40" in str(results)


def test_a_manifest_of_format_1_is_rewritten_unchanged(format_1):
    expected = (format_1 / "out/results/manifest.json").read_text()
    assert json.dumps(read_manifest(format_1 / "out").to_json_value(), indent=1) == expected


@pytest.mark.slow
def test_a_study_file_of_format_1_runs_over_its_results(format_1):
    plan = make_plan(format_1 / "study.toml")
    assert (plan.resolve_settings("evaluate").k, plan.resolve_settings("evaluate").folds) == (
        (1, 3, 5),
        3,
    )
    assert plan.resolve_settings("duplication").main_percent == 80
    results = kp.run(format_1 / "study.toml")
    assert (results.out, results.provenance["evaluate"].seed) == (format_1 / "out", 7)
    assert results["evaluate"].figures["tested"] == 40
    assert not (results.out / "edited").exists()


@pytest.fixture
def all_studies(tmp_path):
    source = Path(__file__).parents[1] / "stored/format-1-all-studies"
    return Path(shutil.copytree(source, tmp_path / "project"))


@pytest.mark.slow
def test_every_study_of_release_0_1_opens_whole(all_studies):
    manifest = json.loads((all_studies / "out/results/manifest.json").read_text("utf-8"))
    results = kp.load_results(all_studies / "out")
    assert set(results) == set(NAMES)
    for name, entry in manifest["studies"].items():
        result = results[name]
        assert (result.figures, result.facts) == (entry["figures"], entry["facts"])
        assert [asdict(finding) for finding in result.findings] == entry["findings"]
        for key, table in (*result.tables.items(), *result.rows.items()):
            stored = entry["tables"].get(key) or entry["rows"][key]
            assert list(table) == [column["name"] for column in stored["columns"]]
        assert (result.tables.keys(), result.rows.keys()) == (
            entry["tables"].keys(),
            entry["rows"].keys(),
        )
    assert "Total Observations in Table:  48" in str(results)


@pytest.mark.r
def test_a_study_file_of_release_0_1_runs_every_study(all_studies):
    results = kp.run(all_studies / "study.toml")
    assert set(results) == set(NAMES)
    assert results["parity"].figures["disagreements"] == 0
    assert not (results.out / "edited").exists()
