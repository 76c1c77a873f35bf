"""Number formatting for the report and the terminal."""

import re
from collections.abc import Mapping
from numbers import Integral, Real

import numpy as np
import pandas as pd

MISSING = "–"


def format_number(value: object, spec: str | None = None) -> str:
    """Format by a Python format spec, or else to four significant digits.

    >>> format_number(0.98, ".1%"), format_number(12345), format_number(0.123456)
    ('98.0%', '12,345', '0.1235')
    >>> format_number(-0.0002, ".3f"), format_number(-0.0002, "+.1%"), format_number(-0.002, ".3f")
    ('0.000', '+0.0%', '-0.002')
    """
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value)
    if spec is None:
        spec = ",.0f" if isinstance(value, Integral) or abs(float(value)) >= 1000 else ".4g"
    text = format(value, spec)
    is_negative_zero = re.fullmatch(r"-0[.0]*%?", text)
    return format(abs(value), spec) if is_negative_zero else text


def format_percent(value: float, digits: int = 1) -> str:
    return format_number(value, f".{digits}%")


def format_table(
    frame: pd.DataFrame, formats: Mapping[str, str]
) -> tuple[list[list[str]], list[str]]:
    """Each cell as text, and each column's alignment. The format `"*"` covers the other floats."""
    columns, alignments = [], []
    for name, column in frame.items():
        spec = formats.get(name, formats.get("*") if column.dtype.kind == "f" else None)
        columns.append([format_number(value, spec) for value in column])
        is_numeric = column.dtype.kind in "iuf" or name in formats
        alignments.append("right" if is_numeric else "left")
    return [list(row) for row in zip(*columns, strict=True)], alignments
