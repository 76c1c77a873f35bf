"""The reader's entry points: `read_table`, `read_cohort` and `read_new_rows`."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Literal

import pandas as pd
import pyarrow as pa

from knnparity.data.dataset import Dataset, SourceSchema
from knnparity.errors import InputError
from knnparity.io.alignment import find_aligned_id_column, read_aligned_features, read_aligned_table
from knnparity.io.codebook import align_codes, resolve_option_codes
from knnparity.io.formats.dispatch import Source, read_raw_table
from knnparity.io.limits import translate_memory_error
from knnparity.io.missing_options import check_missing_options
from knnparity.io.option_columns import resolve_option_columns
from knnparity.io.options import ReadOptions
from knnparity.io.outcome import build_feature_frame, read_outcome
from knnparity.io.raw_table import RawTable
from knnparity.io.schema.column_parser import ColumnParser
from knnparity.io.schema.column_roles import ColumnRoleInference
from knnparity.io.schema.design_columns import read_subgroup
from knnparity.io.schema.event_rows import check_event_rows
from knnparity.io.schema.follow_up import read_event_target
from knnparity.io.schema.id_columns import read_id_column
from knnparity.io.schema.identifiers import IdentifierKind
from knnparity.io.schema.label_values import find_label_values, find_source_dtypes
from knnparity.io.schema.missing_codes import MissingCodes
from knnparity.io.schema.positive_class import choose_positive
from knnparity.io.schema.post_outcome import build_detector, build_post_outcome_findings
from knnparity.io.schema.target import read_aligned_target, read_target
from knnparity.io.tokens import normalize_name
from knnparity.text import format_count, format_list

_REASON_BY_OPTION = {
    "target": "the target",
    "time": "the follow-up time",
    "event": "the event",
    "site": "the site",
    "date": "the date",
    "id": "id",
    "drop": "named with --drop",
}


@translate_memory_error()
def read_table(
    source: Source,
    target: str | None = None,
    *,
    task: Literal["auto", "classification", "regression"] = "auto",
    positive: str | float | None = None,
    id: str | None = None,
    keep: str | Sequence[str] = (),
    drop: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    missing: str | float | Sequence[str | float] = (),
    not_missing: str | float | Sequence[str | float] = (),
    exact_labels: bool = False,
    substages: bool = False,
    sheet: str | int | None = None,
    header: bool | None = None,
    skip: int | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: str | float | None = None,
    subgroup: str | Sequence[str] = (),
    site: str | None = None,
    date: str | None = None,
) -> Dataset:
    """Read a table and infer the type and role of each column.

    Parameters
    ----------
    source : str, path-like or data frame
        A pandas, Polars or Arrow data frame, or a delimited text, Excel, OpenDocument, Parquet,
        R, SPSS, Stata, SAS or ARFF file, optionally compressed. The format is detected from the
        content.
    target : str, optional
        The outcome column. Without a header, columns are named V1, V2, ... It may be omitted if
        `time` and `event` are given; the classes are then Censored and Event.
    task : {"auto", "classification", "regression"}, default="auto"
        Whether the target holds classes or a numeric outcome. "auto" reads numbers with more than
        12 distinct values as a numeric outcome, unless they look like class codes.
    positive : str or float, optional
        The positive class of two. Default: a label for disease or yes, else the rarer class.
    id : str, optional
        The subject id column, which groups rows by its values as given; "none" declares the rows
        independent. Default: inferred.
    keep : str or sequence of str, default=()
        Columns to use as features even if the reader would exclude them.
    drop : str or sequence of str, default=()
        Columns to exclude.
    categorical : str or sequence of str, default=()
        Numeric columns to read as categorical.
    missing : str, float or sequence of these, default=()
        Additional missing-value tokens, such as -999; "COLUMN=VALUE" for one column only.
    not_missing : str, float or sequence of these, default=()
        Default missing-value tokens and detected codes to read as ordinary values, such as "NA"
        or 99; "COLUMN=VALUE" for a code in one column only.
    exact_labels : bool, default=False
        Read labels verbatim: do not merge spelling variants or reject suspected typos.
    substages : bool, default=False
        Keep tumor stages as written, instead of reading T4a as T4 and TX as unknown.
    sheet : str or int, optional
        The workbook sheet, by name or 1-based number, or the object in an .rda file.
        Default: the largest one that contains `target`.
    header : bool, optional
        Whether the first row contains the column names. Default: inferred.
    skip : int, optional
        The number of lines or rows to skip before the table. Default: inferred.
    delimiter : str, optional
        The field delimiter of a text file: one character, "tab" or "space". Default: inferred.
    decimal : {".", ","}, optional
        The decimal mark; the other mark is the thousands separator. Default: inferred.
    encoding : str, optional
        The encoding of a text file. Default: UTF-8, UTF-16 or Windows-1252, as detected.
    time : str, optional
        The follow-up time column, for survival analysis. Requires `event`.
    event : str, optional
        The event indicator column, for survival analysis. Requires `time`.
    event_value : str or float, optional
        The value of `event` that denotes the event, or several separated by commas; any other
        value is censored. Default: inferred from labels such as "dead" and "alive".
    subgroup : str or sequence of str, default=()
        Columns by whose levels performance is reported. Their use as features is unchanged.
    site : str, optional
        The column of sites, each of which is left out and tested in turn. It is not a feature,
        and rows without a site are excluded.
    date : str, optional
        The column of dates or years, by which earlier rows train and later rows test. It is not a
        feature, and rows without a date are excluded.

    Returns
    -------
    Dataset
        The features and target of the rows whose outcome is known, and the reader's decisions.

    Raises
    ------
    InputError
        If an option is invalid, or the table is unreadable, ambiguous or over a size limit.

    Examples
    --------
    >>> table = pd.DataFrame({"id": [7, 8, 9], "size": [1.5, 2, 9], "class": ["B", "B", "M"]})
    >>> dataset = read_table(table, "class")
    >>> list(dataset.features), dataset.set_aside, dataset.positive
    (['size'], {'id': 'id'}, 'M')
    """
    arguments = {key: value for key, value in locals().items() if key != "source"}
    options = ReadOptions.from_keywords(**arguments)
    dataset = _read_dataset(source, options)
    # Arrow's allocator would keep the memory of the text cells, which NumPy cannot reuse.
    pa.default_memory_pool().release_unused()
    return dataset


def _read_dataset(source: Source, options: ReadOptions) -> Dataset:
    if options.target is None and options.time is None and options.event is None:
        raise InputError(
            "Specify the outcome column with --target, or survival with --time and --event."
        )
    required_name = options.target or options.event or options.time or ""
    table = read_raw_table(source, options, [required_name])
    side_note_columns = table.find_side_note_columns()
    table = table.drop_margin_columns()
    check_missing_options(table, options)
    options = resolve_option_codes(table, options)
    roles = _assign_explicit_roles(table, options)
    has_target = options.target is not None
    name = table.require_column(required_name, "--target" if has_target else "--event")
    codes = MissingCodes(table, options.not_missing)
    target = (read_target if has_target else read_event_target)(
        ColumnParser(table, options, codes), name
    )
    outcome = read_outcome(table, options, target, name, codes)
    positive, rule = choose_positive(outcome.target, options.positive) if has_target else (None, "")

    parser = outcome.parser
    keep, categorical = (
        set(resolve_option_columns(table, options, key)) for key in ("keep", "categorical")
    )
    other_names = [table.raw_names[column] for column in table.columns if column != name]
    detector = build_detector(outcome.target, outcome.event, other_names)
    inference = ColumnRoleInference(
        parser, outcome.codings[0], keep, categorical, outcome.detect_leakage, detector
    )
    for column in table.columns:
        if column in side_note_columns and column not in roles and column not in keep:
            inference.excluded[column] = "notes beside the table"
        elif column not in roles:
            inference.add_column(column)
        elif column != name:
            inference.excluded[column] = _REASON_BY_OPTION[roles[column]]
            if roles[column] == "drop":
                inference.add_dropped_column(column)
            elif roles[column] == "id":
                inference.id_kinds[column] = IdentifierKind.EXPLICIT
    id_columns = inference.resolve_id_columns(outcome.target.values)
    rows = outcome.target.index.to_numpy()
    check_event_rows(ColumnParser(table, options), rows, inference.excluded, inference.features)
    if not inference.features:
        raise InputError(_format_no_features_error(table, inference.excluded))
    is_independent = options.id is not None and _resolve_id_column(table, options) is None
    id_columns = [] if is_independent else id_columns
    excluded = {c: inference.excluded[c] for c in table.columns if c in inference.excluded}
    dataset = outcome.build_dataset(inference.features, id_columns)
    origin = SourceSchema(
        tuple(table.columns),
        len(table),
        outcome.merge_substages,
        tuple(inference.date_columns),
        parser.units,
        id_columns[0].pattern if id_columns else "",
        missing_codes={column: tuple(counts) for column, counts in codes.counts.items()},
        codebooks=table.codebooks,
        label_values=find_label_values(table, name, dataset.target),
        dtypes=find_source_dtypes(table) if not isinstance(source, str | PathLike) else {},
    )
    return replace(
        dataset,
        positive=positive,
        positive_rule=rule,
        set_aside=excluded,
        infer_groups=not is_independent,
        findings=(*dataset.findings, *build_post_outcome_findings(excluded)),
        notes=(*dataset.notes, *_describe_duplicate_names(table), *inference.notes),
        origin=origin,
        subgroups=_read_subgroups(ColumnParser(parser.table, options, codes), dataset),
    )


def _read_subgroups(parser: ColumnParser, dataset: Dataset) -> pd.DataFrame | None:
    """Return the columns of --subgroup, typed as in `dataset` if they are there."""
    known = {str(s.name): s for s in (dataset.sites, dataset.dates) if s is not None}
    columns = {}
    for name in resolve_option_columns(parser.table, parser.options, "subgroup"):
        if name == dataset.target.name:
            raise InputError(f"--target and --subgroup both name {name!r}. Remove one of them.")
        values = dataset.features.get(name, known.get(name))
        if values is None:
            values = pd.Series(read_subgroup(parser, name), dataset.target.index)
        columns[name] = values.dt.year if values.dtype.kind == "M" else values
    return pd.DataFrame(columns) if columns else None


@translate_memory_error()
def read_cohort(source: Source, reference: Dataset, options: ReadOptions | None = None) -> Dataset:
    """Read an external validation table with the features, types and classes of `reference`."""
    table, options = read_aligned_table(source, reference, options, is_labeled=True)
    table = align_codes(table, reference)
    options = options.model_copy(update={"site": None, "date": None})
    name = table.require_column(str(reference.target.name), "the target")
    codes = MissingCodes(table, options.not_missing, reference)
    target = read_aligned_target(ColumnParser(table, options, codes), name, reference)
    if not all(column and table.match_column(column) for column in (options.time, options.event)):
        options = options.model_copy(update={"time": None, "event": None})
    outcome = read_outcome(table, options, target, str(reference.target.name), codes)
    features = read_aligned_features(outcome.parser, reference)
    origin, id_columns = reference.origin, []
    if (id_name := find_aligned_id_column(outcome.parser, reference)) is not None:
        pattern = origin.subject_pattern if origin else ""
        id_columns = [read_id_column(outcome.parser, id_name, IdentifierKind.SUBJECT, pattern)]
    dataset = outcome.build_dataset(features, id_columns)
    return replace(
        dataset,
        target=dataset.target.cat.set_categories(reference.classes)
        if reference.classes
        else dataset.target,
        positive=reference.positive,
        positive_rule=reference.positive_rule,
        infer_groups=reference.infer_groups,
        origin=origin and replace(origin, columns=tuple(table.columns), row_count=len(table)),
    )


@translate_memory_error()
def read_new_rows(
    source: Source, reference: Dataset, options: ReadOptions | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the unparsed table and its features, typed as in `reference`, for prediction.

    Categories absent from `reference` are appended after its categories. They emit a warning, as do
    numeric columns that are empty or mostly outside the reference range.
    """
    table, options = read_aligned_table(source, reference, options, is_labeled=False)
    original, table = table.to_frame(), align_codes(table, reference)
    codes = MissingCodes(table, options.not_missing, reference)
    features = read_aligned_features(parser := ColumnParser(table, options, codes), reference)
    for note in (*parser.notes, *(finding.message for finding in codes.build_findings(features))):
        warnings.warn(note, stacklevel=3)
    return original, build_feature_frame(features, original.index)


def _resolve_id_column(table: RawTable, options: ReadOptions) -> str | None:
    if (options.id or "none").lower() == "none":
        return None
    return resolve_option_columns(table, options, "id")[0]


def _assign_explicit_roles(table: RawTable, options: ReadOptions) -> dict[str, str]:
    """Map each column that `options` exclude from the features to that option, target first."""
    if (options.time is None) != (options.event is None):
        raise InputError("--time and --event go together: specify both columns.")
    if options.event_value is not None and options.event is None:
        raise InputError("--event-value requires --event, the event indicator column.")
    option_by_column: dict[str, str] = {}
    for key in (*_REASON_BY_OPTION, "keep"):
        if key == "id" and _resolve_id_column(table, options) is None:
            continue
        for name in resolve_option_columns(table, options, key):
            first_key = option_by_column.setdefault(name, key)
            is_compatible = (first_key, key) == ("target", "event") or (
                key == "drop" and first_key != "target"
            )
            if first_key != key and not is_compatible:
                raise InputError(
                    f"--{first_key} and --{key} both name {name!r}. Remove one of them."
                )
    return {name: key for name, key in option_by_column.items() if key != "keep"}


def _describe_duplicate_names(table: RawTable) -> list[str]:
    renamed = [
        name
        for name, raw_name in table.raw_names.items()
        if raw_name not in ("", name) and name != normalize_name(raw_name)
    ]
    note = f"Numbered {format_count(len(renamed), 'repeated column name')}"
    return [f"{note}, as in {renamed[0]!r}."] if renamed else []


def _format_no_features_error(table: RawTable, excluded: dict[str, str]) -> str:
    if not excluded:
        return f"{table.name} has no column besides the target. If it should, pass --delimiter."
    reasons = format_list((f"{name!r} ({reason})" for name, reason in excluded.items()), 10)
    return f"{table.name} has no feature left. Excluded: {reasons}. Override with --keep."
