"""The tutorial notebook and error messages in a real kernel."""

from html import escape
from importlib.machinery import PathFinder
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.ipynb"


@pytest.mark.r
@pytest.mark.quarto
@pytest.mark.slow
def test_the_tutorial_notebook_runs_and_displays_its_report(tmp_path):
    notebook = nbformat.read(TUTORIAL, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    html = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert "<iframe" in html
    assert escape('<base href="about:srcdoc">') in html
    assert "data:image/" in html
    assert (tmp_path / "build/site/report.pdf").exists()


@pytest.mark.slow
def test_an_input_error_shows_the_calling_line_and_its_message_only(tmp_path):
    cell = nbformat.v4.new_code_cell("import knnparity as kp\nkp.RRandom('seed')")
    notebook = nbformat.v4.new_notebook(cells=[cell])
    NotebookClient(
        notebook, allow_errors=True, resources={"metadata": {"path": tmp_path}}
    ).execute()
    [output] = notebook.cells[0].outputs
    assert output.traceback == [
        "line 2, in <module>: kp.RRandom('seed')",
        f"InputError: {output.evalue}",
    ]


def test_the_install_cell_ignores_a_directory_named_knnparity(tmp_path, monkeypatch):
    (tmp_path / "knnparity").mkdir()
    namespace_spec = PathFinder.find_spec("knnparity", [str(tmp_path)])
    monkeypatch.setattr("importlib.util.find_spec", lambda _: namespace_spec)
    variables = {}
    exec(nbformat.read(TUTORIAL, as_version=4).cells[1].source.replace("%pip", "#"), variables)
    assert variables["source"] == ".."
