"""The commands. Each imports its dependencies when it runs, so that --help stays fast."""

import sys
from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from knnparity.cli import flags
from knnparity.console import print_message
from knnparity.errors import InputError
from knnparity.storage.files import is_same_file_as_any, write_atomically

if TYPE_CHECKING:
    from knnparity.storage.results import Chapters
    from knnparity.workflow.plan import Plan


def report(
    table: flags.OptionalTable = None,
    /,
    *,
    study: flags.Studies = None,
    test: flags.Test = None,
    out: flags.Out = None,
    to: flags.To = None,
    title: flags.Title = None,
    author: flags.Authors = None,
    seed: flags.Seed = None,
    full: flags.Full = None,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    read_options: flags.ReadFlags = None,
    settings: flags.Settings = None,
) -> int:
    plan = _build_plan(**locals())
    from knnparity.report.document import TitleBlock
    from knnparity.report.terminal import format_findings
    from knnparity.tools.install import InstallError
    from knnparity.workflow.runner import open_result_store, run_plan
    from knnparity.workflow.site import prepare_site, render_site

    with open_result_store(plan) as store:
        try:
            formats, has_quarto = prepare_site(store.directory, plan.run_options.to), True
        except InstallError as error:
            print_message(f"{error}\nWriting the results and the unrendered Quarto project only.")
            formats, has_quarto = ["qmd"], False
        chapters = run_plan(plan, store)
        for _, result in chapters.values():
            # On the embedded data, print only the main finding of each study that passed.
            max_findings = None if plan.table or result.failed else 1
            print_message(format_findings(result.findings[:max_findings]))
        pages = render_site(
            store, formats, TitleBlock(plan.run_options.title, plan.run_options.author)
        )
    _write_stdout("".join(f"{page}\n" for page in pages))
    return _get_exit_code(chapters) if has_quarto else 1


def run(
    table: flags.OptionalTable = None,
    /,
    *,
    study: flags.Studies = None,
    test: flags.Test = None,
    out: flags.Out = None,
    json: flags.Json = False,
    seed: flags.Seed = None,
    full: flags.Full = None,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    read_options: flags.ReadFlags = None,
    settings: flags.Settings = None,
) -> int:
    plan = _build_plan(**locals())
    from knnparity.workflow.runner import run_and_commit

    return _print_results(plan, run_and_commit(plan), json)


def inspect(
    table: flags.Table, /, *, json: flags.Json = False, read_options: flags.ReadFlags = None
) -> None:
    plan = _build_plan(**locals())
    from knnparity.data.description import describe_dataset
    from knnparity.report.terminal import format_reading

    description = describe_dataset(plan.load_dataset("evaluate"))
    _write_stdout(
        _format_json(description) if json else format_reading(description, max_names=None)
    )


def verify(
    table: flags.OptionalTable = None,
    /,
    *,
    json: flags.Json = False,
    seed: flags.Seed = None,
    jobs: flags.Jobs = None,
    read_options: flags.ReadFlags = None,
    settings: flags.Settings = None,
) -> int:
    plan = _build_plan(study=["parity"], **locals())
    from knnparity.workflow.runner import run_plan

    return _print_results(plan, run_plan(plan, None), json)


def fit(
    table: flags.Table,
    /,
    *,
    out: Annotated[Path, Parameter(help="The .knn file to write. It holds the training rows.")],
    overwrite: flags.Overwrite = False,
    seed: flags.Seed = None,
    jobs: flags.Jobs = None,
    read_options: flags.ReadFlags = None,
    settings: flags.Settings = None,
) -> None:
    plan = _build_plan(table, read_options, settings, ["evaluate"], seed=seed, jobs=jobs)
    from knnparity.storage.model_file import NOTICE, serialize_model_state
    from knnparity.storage.output_file import check_replaceable, write_output_file
    from knnparity.workflow.fit import fit_model

    _check_output_file(out, ".knn", [table, *plan.input_paths])
    if not overwrite:
        check_replaceable(out)
    model = fit_model(plan)
    write_output_file(out, serialize_model_state(model.export_state()), overwrite)
    chosen = (
        f"{key} = {value:.4g}" if isinstance(value, float) else f"{key} = {value}"
        for key, value in model.best_params_.items()
        if value is not None
    )
    print_message(f"Fitted on {len(model.train_matrix_):,} rows: {', '.join(chosen)}.\n{NOTICE}")
    _write_stdout(f"{out}\n")


def predict(
    table: Annotated[
        Path, Parameter(help="A .knn file from `fit`; or a table or a study.toml to fit on.")
    ],
    new: Annotated[Path, Parameter(help="The rows to predict, with the same columns.")],
    /,
    *,
    explain: Annotated[
        bool,
        Parameter(
            help="Add each row's neighbours, their distances and classes, and its main features.",
            negative=(),
            show_default=False,
        ),
    ] = False,
    out: Annotated[
        Path | None, Parameter(help="A .csv file to write, instead of printing.")
    ] = None,
    overwrite: flags.Overwrite = False,
    seed: flags.Seed = None,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    read_options: flags.ReadFlags = None,
    settings: flags.Settings = None,
) -> None:
    from knnparity.storage.csv_tables import add_byte_order_mark, serialize_rows
    from knnparity.storage.output_file import check_replaceable, write_output_file
    from knnparity.workflow import predict as prediction

    options: dict[str, Any] = {"seed": seed, "jobs": jobs, "scheduler": scheduler}
    if is_model := prediction.is_fitted_model(table):
        options |= read_options.model_dump(exclude_unset=True) if read_options else {}
        plan = prediction.make_model_plan(**options, **settings.to_settings() if settings else {})
    else:
        plan = _build_plan(table, read_options, settings, ["evaluate"], **options)
    if out:
        _check_output_file(out, ".csv", [table, new, *plan.input_paths])
        if not overwrite:
            check_replaceable(out)
    if is_model:
        rows = prediction.predict_from_model(table, plan, new, explain, restore_types=False)
    else:
        rows = prediction.predict_from_table(plan, new, explain, restore_types=False)
    if out:
        write_output_file(out, add_byte_order_mark(serialize_rows(rows)), overwrite)
    else:
        sys.stdout.buffer.write(serialize_rows(rows))


def init(
    table: flags.Table,
    /,
    *,
    out: Annotated[Path, Parameter(help="The file to write.")] = Path("study.toml"),
    study: flags.Studies = None,
    test: flags.Test = None,
    seed: flags.Seed = None,
    full: flags.Full = None,
    read_options: flags.ReadFlags = None,
    settings: flags.Settings = None,
) -> None:
    path = out / "study.toml" if out.is_dir() else out
    _check_output_file(path, ".toml", [table])
    if path.exists():
        raise InputError(f"{path} already exists. Edit it, or name another file with --out.")
    plan = _build_plan(table, read_options, settings, study, test=test, seed=seed, full=full)
    from knnparity.data.description import describe_dataset
    from knnparity.report.terminal import format_reading

    print_message(format_reading(describe_dataset(plan.load_dataset("evaluate"))))
    write_atomically(path, plan.to_toml(path.parent).encode())
    _write_stdout(f"{path}\n")


def _build_plan(
    table: Path | None,
    read_options: flags.ReadFlags = None,
    settings: flags.Settings = None,
    study: list[str] | None = None,
    json: bool = False,
    **options: Any,
) -> "Plan":
    """Build the plan from a command's arguments. `json` affects only the output and is ignored."""
    from knnparity.workflow.plan import make_plan

    options |= read_options.model_dump(exclude_unset=True) if read_options else {}
    plan = make_plan(table, studies=study, **options)
    return plan.with_flags(settings.to_settings()) if settings else plan


def _check_output_file(path: Path, suffix: str, input_paths: list[Path]) -> None:
    if is_same_file_as_any(path, input_paths):
        raise InputError(f"--out {path} is an input of this command. Name another file.")
    if path.suffix.lower() != suffix or path.is_dir():
        raise InputError(f"--out {path} must name a file that ends in {suffix}.")


def _print_results(plan: "Plan", chapters: "Chapters", json: bool) -> int:
    """Print the results and return the exit code."""
    from knnparity.report.terminal import format_reading, format_result

    if json:
        summary = {
            name: {"figures": result.figures, "findings": list(map(asdict, result.findings))}
            for name, (_, result) in chapters.items()
        }
        _write_stdout(_format_json(summary))
    else:
        parts = [
            format_result(provenance.title, result) for provenance, result in chapters.values()
        ]
        if plan.table is not None:
            parts.insert(0, format_reading(next(iter(chapters.values()))[0].data))
        _write_stdout("\n".join(parts))
    return _get_exit_code(chapters)


def _get_exit_code(chapters: "Chapters") -> int:
    return int(any(result.failed for _, result in chapters.values()))


def _format_json(value: Any) -> str:
    return dumps(value, indent=2, allow_nan=False) + "\n"


def _write_stdout(text: str) -> None:
    """Write `text`, backslash-escaping the characters that the stream's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
