"""Translate between the codes and value labels of SPSS, Stata and haven columns.

The same variable is often saved with its labels in one file and as bare codes in another.
"""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knnparity.data.dataset import Dataset
from knnparity.io.arrow_arrays import combine_chunks, map_text, to_text
from knnparity.io.options import ReadOptions
from knnparity.io.raw_table import RawTable
from knnparity.io.schema.labels import BOOLEAN_BY_KEY, make_label_key, match_label
from knnparity.io.tokens import is_numeric_token


def resolve_option_codes(table: RawTable, options: ReadOptions) -> ReadOptions:
    """Replace the codes in `positive` and `event_value` with their value labels."""
    if not table.codebooks:
        return options
    updates = {}
    for key, column in (("positive", options.target), ("event_value", options.event)):
        codebook = table.codebooks.get(table.match_column(column or "") or "", {})
        labels = [label for label in codebook.values() if label]
        if (value := getattr(options, key)) and labels and not match_label(value, labels):
            codes = value.split(",")
            updates[key] = ",".join(codebook.get(_normalize_code(code)) or code for code in codes)
    return options.model_copy(update=updates)


def align_codes(table: RawTable, reference: Dataset) -> RawTable:
    """Return `table` with labels where `reference` has labels, and codes where it has codes."""
    reference_codebooks = reference.origin.codebooks if reference.origin else {}
    if not reference_codebooks and not table.codebooks:
        return table
    columns = dict(table.columns)
    for name, known in (*reference.features.items(), (reference.target.name, reference.target)):
        if (column := table.match_column(str(name))) is None:
            continue
        own_codebook = table.codebooks.get(column, {})
        code_by_label = {label: code for code, label in own_codebook.items() if label}
        codebook = reference_codebooks.get(str(name), {})
        if not code_by_label:
            columns[column] = _decode_cells(columns[column], codebook)
        # If both files have labels, the labels decide: each file may assign its own codes.
        elif not any(codebook.values()) and _contains_codes(known, code_by_label):
            columns[column] = _replace_cells(to_text(columns[column]), code_by_label)
    return replace(table, columns=columns)


def _contains_codes(known: pd.Series, code_by_label: Mapping[str, str]) -> bool:
    """Return whether the reference column `known` has the codes, rather than the labels."""
    is_categorical = isinstance(known.dtype, pd.CategoricalDtype)
    values = set(known.cat.categories if is_categorical else known.dropna())
    if all(map(is_numeric_token, code_by_label)) or (
        values <= {0, 1, "0", "1"}
        and all(make_label_key(label) in BOOLEAN_BY_KEY for label in code_by_label)
    ):
        return False  # Such labels already parse as the reference's values.
    return not is_categorical or (
        values.isdisjoint(code_by_label) and values.issubset(code_by_label.values())
    )


def _decode_cells(cells: pa.Array, codebook: Mapping[str, str | None]) -> pa.Array:
    if not codebook:
        return cells
    text = to_text(cells)
    replacements = {
        cell: codebook[code]
        for cell in text.unique().drop_null().to_pylist()
        if (code := _normalize_code(cell)) in codebook
    }
    labels = {label for label in codebook.values() if label}
    if not labels:
        # Only missing codes are declared, so typed numbers stay typed.
        is_missing = pc.is_in(text, pa.array(list(replacements), pa.string()))
        return pc.if_else(is_missing, None, combine_chunks(cells)) if replacements else cells
    # A label may itself be a number, as in 1 = "0", 2 = "1", 3 = "2 or more".
    if labels.issuperset(cell for cell, label in replacements.items() if label):
        replacements = {cell: None for cell in replacements if cell not in labels}
    return _replace_cells(text, replacements)


def _replace_cells(text: pa.Array, replacements: Mapping[str, str | None]) -> pa.Array:
    return map_text(text, lambda cell: replacements.get(cell, cell))


def _normalize_code(cell: str) -> str:
    return cell.strip().removesuffix(".0")
