"""Parse the target column, as class labels or as a numeric outcome."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from knnparity.arrays import FloatArray, IndexArray
from knnparity.data.dataset import Dataset
from knnparity.errors import InputError, suggest_alternatives
from knnparity.io.arrow_arrays import to_text
from knnparity.io.limits import MAX_CLASSES
from knnparity.io.schema.column_parser import ColumnParser
from knnparity.io.schema.labels import (
    is_misspelling,
    make_label_key,
    read_labels,
)
from knnparity.io.schema.numeric_target import MAX_ORDINAL_LEVELS, read_numeric_target
from knnparity.io.schema.tumor_stages import contains_stages, merge_stages
from knnparity.io.tokens import split_words
from knnparity.text import format_count

_UNKNOWN_CLASS = re.compile(
    r"(unknown|unk|unstaged|missing|no data|not (available|collected|documented|known|recorded"
    r"|reported|stated))( (stage|grade|status|unstaged))?"
)


@dataclass(frozen=True)
class Target:
    values: pd.Categorical | FloatArray
    """One label or number per row of the raw table; missing where the outcome is unknown."""
    notes: tuple[str, ...]
    unmerged_labels: pd.Categorical | None = None
    """The labels as written, if substages were merged."""

    def to_series(self, rows: IndexArray, name: str) -> pd.Series:
        values = self.values[rows]
        if isinstance(values, pd.Categorical):
            values = values.remove_unused_categories()
        return pd.Series(values, rows, name=name)


def read_target(parser: ColumnParser, name: str) -> Target:
    """Parse the target of a training table, as class labels or as a numeric outcome."""
    values = read_numeric_target(parser, name)
    if values is None:
        return _read_class_target(parser, name)
    notes = _describe_unknown_rows(values, name)
    if parser.options.task == "auto":
        notes.append(
            f"Read {name!r} as a numeric outcome; --task classification reads it as classes."
        )
    return Target(values, tuple(notes))


def read_aligned_target(parser: ColumnParser, name: str, reference: Dataset) -> Target:
    """Parse the target of a second table with the task and the classes of `reference`."""
    if reference.task == "regression":
        advice = f"It is a numeric outcome in {reference.name}. Correct it, or pass --missing."
        values = parser.require_numbers(name, advice)
        return Target(values, tuple(_describe_unknown_rows(values, name)))
    merge_substages = reference.origin is not None and reference.origin.merge_substages
    target = _read_class_target(parser, name, reference.classes, merge_substages)
    labels = pd.Categorical(target.values)
    if unknown_labels := [label for label in labels.categories if label not in reference.classes]:
        parser.raise_on_invalid_cell(
            name,
            np.asarray(labels == unknown_labels[0]),
            f"is not a class of {reference.name}",
            f"{suggest_alternatives(unknown_labels[0], reference.classes)} "
            "Or exclude such rows with --missing.",
        )
    return target


def _describe_unknown_rows(values: pd.Categorical | FloatArray, name: str) -> list[str]:
    missing_count = int(pd.isna(values).sum())
    rows = format_count(missing_count, "row")
    return [f"Left out {rows} of {len(values):,} with no known {name!r}."] if missing_count else []


def _read_class_target(
    parser: ColumnParser,
    name: str,
    known_labels: Sequence[str] = (),
    merge_substages: bool | None = None,
) -> Target:
    """Parse class labels; `known_labels` and `merge_substages` come from a reference dataset."""
    table = parser.table
    if not known_labels:
        _check_class_count(parser, name)
    unmerged_labels, merged_variants = read_labels(parser, name, known_labels)
    unknown_labels = _find_unknown_labels(parser, name, unmerged_labels, known_labels)
    unmerged_labels = unmerged_labels.remove_categories(unknown_labels)
    if not known_labels and not parser.options.exact_labels:
        _reject_suspect_labels(parser, name, unmerged_labels)
    notes = [
        f"In {name!r}, {variant!r} was read as {label!r}."
        for variant, label in merged_variants.items()
    ]
    notes += [
        f"In {name!r}, {label!r} was read as missing; --not-missing keeps it as a class."
        for label in unknown_labels
    ]
    raw_labels = to_text(table.columns[name]).drop_null().unique().to_pylist()
    if any(label != label.strip() != "" and label.strip() in raw_labels for label in raw_labels):
        notes.append(f"In {name!r}, labels that differ only in spaces around them are one class.")
    if merge_substages is None:
        merge_substages = not parser.options.substages and contains_stages(
            name, list(unmerged_labels.categories), parser
        )
    labels = unmerged_labels
    if merge_substages:
        labels, stage_notes = merge_stages(unmerged_labels)
        notes += stage_notes
    notes += _describe_unknown_rows(labels, name)
    return Target(labels, tuple(notes), unmerged_labels if merge_substages else None)


def _find_unknown_labels(
    parser: ColumnParser, name: str, labels: pd.Categorical, known_labels: Sequence[str]
) -> list[str]:
    """Return the labels that say that the class is unknown: words, or codes such as -999."""
    if parser.options.exact_labels:
        return []
    exempt_keys = {make_label_key(label) for label in (*known_labels, *parser.options.not_missing)}
    unknown_labels = [
        label
        for label in labels.categories
        if _UNKNOWN_CLASS.fullmatch(" ".join(split_words(label.casefold())))
    ]
    numbers = np.asarray(pd.to_numeric(labels.categories, errors="coerce"), np.float64)
    is_factor = pa.types.is_dictionary(parser.table.columns[name].type)
    if parser.missing_codes is not None and not is_factor and not np.isnan(numbers).all():
        values = np.append(numbers, np.nan)[labels.codes]
        parser.missing_codes.mask_codes(name, values, np.nanmin(numbers), np.nanmax(numbers))
        codes = list(parser.missing_codes.counts.get(name, ()))
        unknown_labels += list(labels.categories[np.isin(numbers, codes)])
    unknown_labels = [label for label in unknown_labels if make_label_key(label) not in exempt_keys]
    return unknown_labels if len(labels.categories) - len(unknown_labels) >= 2 else []


def _check_class_count(parser: ColumnParser, name: str) -> None:
    text = parser.get_text(name).drop_null()
    distinct_count, context = len(text.unique()), f"The target {name!r} of {parser.table.name}"
    # Merging spellings only lowers the count, so it matters only where a limit below could apply.
    if min(MAX_ORDINAL_LEVELS, len(text) - 1) < distinct_count < 5 * MAX_CLASSES:
        distinct_count = len(read_labels(parser, name)[0].categories)
    if not distinct_count:
        raise InputError(
            f"{context} has no values. Specify the column of class labels with --target."
        )
    advice = "Specify a class column with --target, or pass --task regression for a measurement."
    if distinct_count == len(text) > 2 or distinct_count > max(MAX_ORDINAL_LEVELS, len(text) / 2):
        raise InputError(
            f"{context} has {distinct_count:,} distinct values in {len(text):,} rows, "
            f"which suggests an id or a measurement. {advice}"
        )
    if distinct_count > MAX_CLASSES:
        raise InputError(
            f"{context} has {distinct_count:,} classes; the limit is {MAX_CLASSES}. {advice}"
        )


def _reject_suspect_labels(parser: ColumnParser, name: str, labels: pd.Categorical) -> None:
    """Reject rare labels that look like typos or comments, which the report would publish."""
    row_counts = labels.value_counts()
    for label, row_count in row_counts[row_counts <= 3].items():
        common_labels = list(row_counts.index[row_counts >= 10 * row_count])
        if corrections := [other for other in common_labels if is_misspelling(label, other)]:
            cause = f"may be a typo for {corrections[0]!r}"
        elif (
            row_count == 1
            and common_labels
            and _is_comment_label(label, list(row_counts.index[row_counts > 1]))
        ):
            cause = "looks like a comment, not a class"
        else:
            continue
        advice = "Correct it or empty the cell. If it is a class, pass --exact-labels."
        parser.raise_on_invalid_cell(name, np.asarray(labels == label), cause, advice)


def _is_comment_label(label: str, classes: list[str]) -> bool:
    return len(label.split()) >= max(4, 2 * max(len(other.split()) for other in classes) + 1)
