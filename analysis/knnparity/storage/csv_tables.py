"""CSV files that round-trip exactly and whose cells a spreadsheet never evaluates as formulas."""

import codecs
import io
from collections.abc import Callable, Sequence
from csv import writer
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from knnparity.io.arrow_arrays import match_pattern
from knnparity.storage.manifest import ColumnSchema

_BLOCK_ROW_COUNT = 1_000
# Leading apostrophes are part of the prefix, so that escaping is reversible.
_FORMULA_PREFIX = r"'*(?:\s*[=+@-]|[\t\r])"
_SIGN_OR_SIGNED_NUMBER = r"\s*(?:[+-]|[+-][\d., ]*\d[\d.,]*(?:[eE][+-]?\d+)?%?)\s*"


def escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Prefix an apostrophe to each column name and cell that a spreadsheet would evaluate.

    >>> escape_formulas(pd.DataFrame({"@x": ["=1+1", "-2.5", "a"]})).to_dict("list")
    {"'@x": ["'=1+1", '-2.5', 'a']}
    """
    return _transform_text(frame, _escape_text)


def _escape_text(text: pa.Array) -> pa.Array:
    is_formula = match_pattern(text, f"^{_FORMULA_PREFIX}")
    if not is_formula.any():
        return text
    is_formula = is_formula & ~match_pattern(text, f"^{_SIGN_OR_SIGNED_NUMBER}$")
    return pc.if_else(is_formula, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _remove_escapes(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, f"^'({_FORMULA_PREFIX})", r"\1", max_replacements=1)


def serialize_table(frame: pd.DataFrame) -> tuple[bytes, list[ColumnSchema]]:
    """Return the CSV content, and the column schemas that `read_saved_table` needs."""
    frame = frame.infer_objects()
    schemas = [_describe_column(str(name), column) for name, column in frame.items()]
    sink = pa.BufferOutputStream()
    csv.write_csv(pa.Table.from_pandas(escape_formulas(frame), preserve_index=False), sink)
    return add_byte_order_mark(sink.getvalue().to_pybytes()), schemas


def serialize_rows(frame: pd.DataFrame) -> bytes:
    """Return a user's rows as CSV, quoting only the cells that require it.

    A block's text cells are escaped as one column, since pandas is slow with thousands of columns.
    """
    cells = np.empty(frame.shape, object)
    is_text = np.array([dtype.kind == "O" for dtype in frame.dtypes])
    cells[:, is_text] = frame.iloc[:, is_text].to_numpy(object, na_value=None)
    for index in np.flatnonzero(~is_text):
        cells[:, index] = frame.iloc[:, index].astype("string").to_numpy(object, na_value=None)
    output = io.BytesIO()
    stream = io.TextIOWrapper(output, "utf-8", newline="")
    csv_writer = writer(stream, lineterminator="\n")
    csv_writer.writerow(_escape_text(pa.array(map(str, frame.columns), pa.string())).to_pylist())
    for start in range(0, len(cells), _BLOCK_ROW_COUNT):
        block = cells[start : start + _BLOCK_ROW_COUNT].copy()
        text = ["" if cell is None else str(cell) for cell in block[:, is_text].flat]
        escaped = _escape_text(pa.array(text, pa.large_string())).to_numpy(zero_copy_only=False)
        block[:, is_text] = escaped.reshape(len(block), -1)
        csv_writer.writerows(block.tolist())
    stream.flush()
    return output.getvalue()


def add_byte_order_mark(content: bytes) -> bytes:
    """Prefix non-ASCII `content` with a byte-order mark, which Excel needs to detect UTF-8."""
    return content if content.isascii() else codecs.BOM_UTF8 + content


def read_saved_table(path: Path, schemas: Sequence[ColumnSchema]) -> pd.DataFrame:
    if not schemas:
        return pd.DataFrame()
    arrow_types = {"float": pa.float64(), "integer": pa.int64(), "boolean": pa.bool_()}
    # Columns are keyed by index, because their names may repeat.
    types = {str(i): arrow_types.get(schema.type, pa.string()) for i, schema in enumerate(schemas)}
    table = csv.read_csv(
        pa.BufferReader(path.read_bytes()),
        csv.ReadOptions(column_names=list(types), skip_rows_after_names=1, block_size=2**26),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    frame = _transform_text(table.to_pandas(), _remove_escapes)
    for key, schema in zip(types, schemas, strict=True):
        if schema.categories is not None:
            categories = pd.Index(schema.categories)
            codes = categories.astype("str").get_indexer(frame[key])
            frame[key] = pd.Categorical.from_codes(codes, categories)
    return frame.set_axis([schema.name for schema in schemas], axis="columns")


def _describe_column(name: str, column: pd.Series) -> ColumnSchema:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return ColumnSchema(name=name, type="category", categories=column.cat.categories.tolist())
    types = {"f": "float", "i": "integer", "u": "integer", "b": "boolean"}
    return ColumnSchema.model_validate({"name": name, "type": types.get(column.dtype.kind, "text")})


def _transform_text(frame: pd.DataFrame, transform: Callable[[pa.Array], pa.Array]) -> pd.DataFrame:
    """Apply `transform` to the column names and to every text, categorical or object column."""
    output = frame.copy(deep=False)
    for index, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            text = pa.array(column.astype("string[pyarrow]")).cast(pa.string())
            output.isetitem(index, transform(text).to_pandas().array)
    names = transform(pa.array(map(str, frame.columns), pa.string()))
    return output.set_axis(names.to_pylist(), axis="columns")
