"""Results as text for the terminal."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from tabulate import tabulate

from knnparity.console import escape_control_characters
from knnparity.report.numbers import format_number, format_table
from knnparity.result import Finding, Result

_WIDTH = 100
_LEVEL_LABELS = {"good": "ok", "note": "note", "warning": "WARNING", "failure": "FAILED"}
_MAX_FIGURE_COUNT = 12
_MAIN_FIGURE = re.compile(
    r"(cohort_|leak_free_)?(auc|macro_auc|accuracy|sensitivity|specificity|rmse|mae|r2)"
    r"|reference_(auc|rmse)|baseline|k|tested|calibration_slope|concordance|\w+_mean"
)


def format_result(title: str, result: Result) -> str:
    parts = [f"{title}\n{'=' * len(title)}"]
    parts.append(format_findings(result.findings))
    for name, heading in result.shown.items():
        body = _format_frame(result.tables[name]) if name in result.tables else result.facts[name]
        parts.append(f"{heading}\n\n{body}")
    parts.append(_format_figures(result.figures))
    return escape_control_characters("\n\n".join(parts) + "\n")


def format_findings(findings: Iterable[Finding]) -> str:
    lines = (
        f"{_LEVEL_LABELS[finding.level]}: {finding.message} [{finding.code}]"
        for finding in findings
    )
    return "\n".join(map(_wrap_paragraph, lines))


def format_reading(data: Mapping[str, Any], max_names: int | None = 100) -> str:
    """Describe how a table was read, naming at most `max_names` columns of each kind."""

    def truncate_names(names: Sequence[str]) -> list[str]:
        shown = list(names[:max_names])
        omitted_count = len(names) - len(shown)
        return shown + [f"and {omitted_count:,} more (`inspect` lists all)"] * (omitted_count > 0)

    classes = ", ".join(f"{label} ({count:,})" for label, count in data["classes"].items())
    outcome = f"with classes {classes}" if classes else "numeric"
    lines = [
        f"Table: {data['name']}, {data['rows']:,} rows, {data['missing_cells']:,} missing cells",
        f"Target: {data['target']}, {outcome}",
    ]
    if data["positive"] is not None:
        lines.append(f"Positive class: {data['positive']}, because {data['positive_rule']}")
    features = truncate_names(data["features"])
    lines.append(f"Features ({len(data['features']):,}): {', '.join(features)}")
    if data["categorical"]:
        lines.append(f"Of these, categories: {', '.join(truncate_names(data['categorical']))}")
    exclusions = [f"{name} ({reason})" for name, reason in data["set_aside"].items()]
    lines += [f"Excluded: {exclusion}" for exclusion in truncate_names(exclusions)]
    lines += [f"Note: {note}" for note in data["notes"]]
    return escape_control_characters("\n".join(map(_wrap_paragraph, lines)) + "\n")


def _format_figures(figures: Mapping[str, float]) -> str:
    """List at most `_MAX_FIGURE_COUNT` figures, the main ones first if some are omitted."""
    names, suffix = list(figures), ""
    if len(names) > _MAX_FIGURE_COUNT:
        names = [name for name in names if not name.endswith(("_low", "_high"))]
        names = sorted(names, key=lambda name: not _MAIN_FIGURE.fullmatch(name))[:_MAX_FIGURE_COUNT]
        suffix = f"  ({len(figures) - len(names):,} more in --json or Result.figures)"
    pairs = "  ".join(f"{name}={format_number(figures[name])}" for name in names)
    return _wrap_paragraph(f"Figures: {pairs}{suffix}")


def _wrap_paragraph(text: str) -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _format_frame(frame: pd.DataFrame) -> str:
    cells, alignments = format_table(frame, {})
    return tabulate(
        cells, list(frame.columns), colalign=alignments if cells else None, disable_numparse=True
    )
