"""The Python equivalents of the `run` and `report` commands."""

from collections.abc import Sequence
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from knnparity.data.dataset import Dataset
from knnparity.errors import InputError
from knnparity.io.formats.dispatch import Source
from knnparity.report.terminal import format_result
from knnparity.result import Result
from knnparity.storage.output_directory import JOURNAL_PATH, open_output_directory
from knnparity.storage.results import Chapters, ResultStore, load_chapters
from knnparity.workflow.options import RunOptions, validate_model
from knnparity.workflow.plan import SettingsByStudy, make_plan
from knnparity.workflow.runner import run_and_commit


class Results(dict[str, Result]):
    """A dict of each study's `Result`, by study name, as returned by `run` and `load_results`.

    `print(results)` gives the text of ``knnparity run``.

    Attributes
    ----------
    provenance : dict of str to Provenance
        The inputs of each study.
    out : Path
        The absolute path of the output directory.
    options : RunOptions
        The options of the run; the defaults for loaded results.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as out:
    ...     results = run(studies="tutorial", out=out)
    >>> results  # doctest: +ELLIPSIS
    <Results in '...': tutorial>
    >>> results["tutorial"].failed
    False
    """

    def __init__(self, chapters: Chapters, out: Path, options: RunOptions | None = None) -> None:
        super().__init__({name: result for name, (_, result) in chapters.items()})
        self.provenance = {name: provenance for name, (provenance, _) in chapters.items()}
        self.out = out
        self.options = options or RunOptions()

    def __repr__(self) -> str:
        return f"<Results in {str(self.out)!r}: {', '.join(self)}>"

    def __str__(self) -> str:
        return "\n".join(format_result(self.provenance[name].title, self[name]) for name in self)

    def _repr_html_(self) -> str:
        return "".join(
            f"<h3>{escape(f'{self.provenance[name].title} ({name})')}</h3>{result._repr_html_()}"
            for name, result in self.items()
        )


class ReportPaths(list[Path]):
    """The report file of each format. A notebook displays the HTML report, with its plots."""

    def _repr_html_(self) -> str | None:
        page = next((path for path in self if path.suffix == ".html"), None)
        if page is None:
            return None
        # Without this base, a link to a section would load the notebook's own URL into the frame.
        html = page.read_text("utf-8").replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f"<p>{escape(', '.join(map(str, self)))}</p>"
            '<iframe sandbox="allow-scripts" title="Report" width="100%" height="700" '
            f'srcdoc="{escape(html)}"></iframe>'
        )


def run(
    table: Source | Dataset | None = None,
    target: str | None = None,
    settings: SettingsByStudy | None = None,
    *,
    studies: str | Sequence[str] | None = None,
    test: Source | None = None,
    estimator: Any = None,
    weighting: str | None = None,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    out: str | PathLike[str] | None = None,
    to: str | Sequence[str] | None = None,
    title: str | None = None,
    author: str | Sequence[str] | None = None,
    seed: int | None = None,
    full: bool | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    task: Literal["auto", "classification", "regression"] | None = None,
    positive: str | float | None = None,
    id: str | None = None,
    keep: str | Sequence[str] | None = None,
    drop: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    not_missing: str | float | Sequence[str | float] | None = None,
    exact_labels: bool | None = None,
    substages: bool | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    skip: int | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: str | float | None = None,
    subgroup: str | Sequence[str] | None = None,
    site: str | None = None,
    date: str | None = None,
) -> Results:
    """Run studies and save their results, as ``knnparity run`` does.

    A saved result is reused if its data, settings and code are unchanged. An argument that is
    None takes its value from study.toml, if `table` is one, or else the default given below.

    Parameters
    ----------
    table : path, DataFrame or Dataset, default: the embedded tables
        The labelled table, or a study.toml that names one.
    target : str, optional
        The column that holds the outcome. Required with a table file or a DataFrame.
    settings : dict of str to dict, optional
        Settings by study, such as ``{"evaluate": {"k": 5}}``.
    studies : str or sequence of str, optional
        Any of "tutorial", "parity", "evaluate", "compare", "duplication", "softmax", "missing"
        and "survival". Default: "evaluate" and "parity", or all of them if `table` is None.
    test : path or DataFrame, optional
        A second labelled table, for external validation by the "evaluate" study.
    estimator : scikit-learn classifier, regressor or pipeline, optional
        The model that "evaluate" scores instead of kNN; "parity" is then skipped. Each fit gives a
        clone the training rows as a data frame, with their original labels.
    weighting : {"auto", "none"}, default "auto"
        Whether "evaluate" learns the distance, or uses the plain Euclidean distance.
    min_sensitivity, min_specificity : float, optional
        A minimum, such as 0.9, that the decision threshold must reach in the inner folds.
    out : path, default "build"
        The output directory.
    to, title, author : optional
        The defaults for `render` of the returned results.
    seed : int, default 1
        The master seed for every split, fit and random draw.
    full : bool, default False
        Run the published number of repetitions instead of a reduced number.
    jobs : int, default: all cores
        The number of cores to use. The results are the same for any number.
    scheduler : str, optional
        The address of a Dask scheduler on which to run the tasks.
    task, positive, id, keep, drop, categorical, time, event, event_value : optional
        The kind of outcome, the positive class and the roles of columns, as in `read_table`.
    subgroup, site, date : optional
        The columns for subgroup, leave-one-site-out and temporal validation, as in `read_table`.
    missing, not_missing, exact_labels, substages : optional
        How cell values are interpreted, as in `read_table`.
    sheet, header, skip, delimiter, decimal, encoding : optional
        The layout of the file, as in `read_table`.

    Returns
    -------
    Results
        Each requested study's `Result`, by name.

    Raises
    ------
    InputError
        If the table, an option or a setting is invalid.
    ToolError
        If R or the cluster is needed and is unavailable.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as out:
    ...     results = run(studies="tutorial", out=out)
    >>> results["tutorial"].figures["accuracy"]
    0.98
    """
    plan = make_plan(**locals())
    options = plan.run_options
    return Results(run_and_commit(plan), options.out.expanduser().absolute(), options)


def render(
    results: Results | str | PathLike[str] = "build",
    to: str | Sequence[str] | None = None,
    *,
    title: str | None = None,
    author: str | Sequence[str] | None = None,
) -> list[Path]:
    """Write the report of saved results to site/ in their output directory.

    Parameters
    ----------
    results : Results or path, default "build"
        The return value of `run`, or an output directory, whose last run is rendered.
    to : str or sequence of str, default ("html", "pdf")
        The formats: any of "html", "pdf", "docx", and "qmd" for an editable Quarto project.
    title : str, optional
        The report's title.
    author : str or sequence of str, optional
        The report's authors, in order.

    Returns
    -------
    list of Path
        The report file of each format. A notebook displays the HTML report inline.

    Raises
    ------
    InputError
        If the results were modified, replaced by a later run, or computed by another version.
    ToolError
        If Quarto is unavailable or fails.

    Examples
    --------
    >>> [path.name for path in render(run(studies="tutorial"), to="html")]  # doctest: +SKIP
    ['index.html']
    """
    from knnparity.report.document import TitleBlock
    from knnparity.workflow.site import prepare_site, render_site

    stored = load_results(results.out if isinstance(results, Results) else results)
    if isinstance(results, Results) and results.provenance != stored.provenance:
        raise InputError(
            f"A later run has replaced these results in {stored.out}. "
            "Run them again, or give each run its own `out`."
        )
    defaults = dict((results if isinstance(results, Results) else stored).options)
    arguments = {"to": to, "title": title, "author": author}
    overrides = {key: value for key, value in arguments.items() if value is not None}
    options = validate_model(RunOptions, defaults | overrides)
    with open_output_directory(stored.out) as directory:
        formats = prepare_site(directory, options.to)
        title_block = TitleBlock(options.title, options.author)
        return ReportPaths(render_site(ResultStore(directory), formats, title_block))


def load_results(out: str | PathLike[str] = "build") -> Results:
    """Load the results of the last run in an output directory, saved by this or an earlier release.

    Parameters
    ----------
    out : path, default "build"
        The output directory.

    Returns
    -------
    Results
        Each study's `Result`, by name.

    Raises
    ------
    InputError
        If `out` holds no results, or one of their files was modified.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as out:
    ...     _ = run(studies="tutorial", out=out)
    ...     list(load_results(out))
    ['tutorial']
    """
    root = Path(out).expanduser()
    if (root / JOURNAL_PATH).exists():
        with open_output_directory(root):
            pass  # Opening the directory completes the interrupted commit.
    return Results(load_chapters(root), root.absolute())
