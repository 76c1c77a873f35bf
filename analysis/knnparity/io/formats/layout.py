"""Layout detection: separate the header and data from titles, units rows and footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from knnparity.io.options import ReadOptions
from knnparity.io.tokens import MISSING_TOKENS, is_numeric_token, make_name_key
from knnparity.text import format_count

HEAD_ROW_COUNT = 200
_SAMPLED_COLUMN_COUNT = 60
_COMMENT = re.compile(r"```|#(?![\w/]+[!?]?$)")

_TYPE_OR_ROLE = re.compile(
    r"(?i)[cdstimw]|continuous|discrete|string|time|class|meta|ignore|weight|numeric|number|num"
    r"|nominal|ordinal|categorical|factor|character|text|integer|int|float|double|real|boolean"
    r"|logical|date|<\w+>"
)
_ROLES = {"", "class", "meta", "ignore", "weight", "c", "m", "i", "w"}
_MAX_SUBHEADER_COUNT = 3

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    start: int
    """The index of the first data row."""
    notes: tuple[str, ...] = ()


def is_comment_row(row: Row) -> bool:
    """Return whether `row` is a `#` comment or a code fence; cells like #12 and #N/A are not."""
    return bool(row) and _COMMENT.match(row[0].lstrip()) is not None


def find_layout(head: Sequence[Row], options: ReadOptions, expected_names: Sequence[str]) -> Layout:
    """Detect the layout from the first rows; `expected_names` help to locate the header."""
    rows = {
        index: cells
        for index, row in enumerate(head)
        if index >= (options.skip or 0) and any(cells := list(map(str.strip, row)))
    }
    if not rows:
        return Layout(None, len(head))
    comment_count = _count_leading_comments(rows, options, expected_names)
    rows = dict(list(rows.items())[comment_count:])
    first_index, has_expected_name = _find_first_row(rows, options, expected_names)
    rows_below = [
        row for index, row in rows.items() if index > first_index and not is_comment_row(row)
    ]
    title_count = comment_count + sum(index < first_index for index in rows)
    notes = [f"Skipped {format_count(title_count, 'line')} above the table."] if title_count else []
    has_header = options.header
    if has_header is None:
        has_header = has_expected_name or _is_header(rows[first_index], rows_below, expected_names)
    if not has_header:
        return Layout(None, first_index, (*notes, "There is no header, so columns are V1, V2, …"))

    header, start = list(head[first_index]), first_index + 1
    header[0] = re.sub(r"^#\s+(?=\S)", "", header[0])
    if (
        rows_below
        and all(len(row) == len(header) + 1 for row in rows_below)
        and any(r[-1] for r in rows_below)
    ):
        header.insert(0, "")  # R's write.table omits the header cell of the row names.
    elif _count_nonempty(row_above := rows.get(first_index - 1, [])) > 1 and not is_comment_row(
        row_above
    ):
        header = _fill_header(header, row_above)
    if subheader_count := _count_subheaders(rows_below) if start in rows else 0:
        if not all(_TYPE_OR_ROLE.fullmatch(cell) for cell in rows[start] if cell):
            header = _fill_header(header, rows[start])
        skipped = "a row" if subheader_count == 1 else f"{subheader_count} rows"
        notes.append(f"Skipped {skipped} of units, types or subheadings under the header.")
        data_indices = [i for i, row in rows.items() if i >= start and not is_comment_row(row)]
        start = data_indices[subheader_count - 1] + 1
    return Layout(header, start, tuple(notes))


def _count_leading_comments(
    rows: dict[int, list[str]], options: ReadOptions, expected_names: Sequence[str]
) -> int:
    """Count the `#` lines above a header, even those with a cell per column, as in cBioPortal."""
    cells = list(rows.values())
    count = next((i for i, row in enumerate(cells) if not row[0].startswith("#")), 0)
    if not count or options.header is False:
        return 0
    keys = set(map(make_name_key, expected_names))
    if not keys.isdisjoint(map(make_name_key, cells[count])):
        return count
    # Otherwise the last `#` line may itself be the header, as in "#,size,class".
    has_name = not keys.isdisjoint(make_name_key(cell.lstrip("#")) for cell in cells[count - 1])
    return 0 if has_name or not _is_units_row(cells[count], cells[count + 1 :]) else count


def _count_subheaders(rows: Sequence[Row]) -> int:
    """Count the leading `rows` that give units, types or roles, as Orange and Qualtrics write."""
    count = 0
    while count < _MAX_SUBHEADER_COUNT and len(rows) - count > 2:
        if _is_units_row(rows[count], rows[count + 1 :]) or _is_type_row(rows[count:]):
            count += 1
        # Orange's row of types may list a column's categories, but its row of roles follows.
        elif not count and _ROLES.issuperset(rows[1]) and _is_type_row(rows[1:]):
            count = 2
        else:
            break
    return count


def _is_type_row(rows: Sequence[Row]) -> bool:
    """Return whether `rows[0]` has only names of types or roles, which are not values below it."""
    return (
        all(_TYPE_OR_ROLE.fullmatch(cell) for cell in rows[0] if cell)
        and any(len(cell) > 1 for cell in rows[0])
        and not _count_cell_types(rows[0], rows[1:])["repeated_text"]
    )


def _count_nonempty(row: Row) -> int:
    return len(row) - row.count("")


def _fill_header(header: list[str], other_row: Row) -> list[str]:
    """Fill the empty cells of `header` from `other_row`, for headers that span two rows."""
    fallback_names = dict(enumerate(other_row))
    return [
        name or (fallback_names[i] if re.search(r"\w", fallback_names.get(i, "")) else "")
        for i, name in enumerate(header)
    ]


def _find_first_row(
    rows: dict[int, list[str]], options: ReadOptions, expected_names: Sequence[str]
) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether it contains an expected name."""
    content_rows = [row for row in rows.values() if not is_comment_row(row)] or list(rows.values())
    last_half = content_rows[len(content_rows) // 2 :]
    typical_count = median(map(_count_nonempty, last_half))
    width = Counter(map(len, last_half)).most_common(1)[0][0]
    keys = {make_name_key(name) for name in expected_names if not is_numeric_token(name)} - {""}
    indices = list(rows)[: None if options.skip is None else 1]
    for index in indices if options.header is not False else ():
        row = rows[index]
        if _count_nonempty(row) <= typical_count / 2 or (is_comment_row(row) and len(row) != width):
            continue
        for i, cell in enumerate(row):
            if cell[:1] and not is_numeric_token(cell) and make_name_key(cell.lstrip("#")) in keys:
                # A class label passed as the target by mistake recurs in its column; a column name
                # does not.
                recurrences = (r for r in content_rows if r[i : i + 1] == [cell] and r != row)
                if not any(_count_nonempty(r) >= _count_nonempty(row) for r in recurrences):
                    return index, True
        if sum(map(is_numeric_token, row)) > len(row) / 2:
            break
    for index in indices:
        row = rows[index]
        is_title = _count_nonempty(row) <= typical_count / 2 and not is_numeric_token(
            next(filter(None, row))
        )
        if not is_title and not (is_comment_row(row) and (row[0] != "#" or len(row) != width)):
            return index, False
    return indices[0], False


def _count_cell_types(row: Row, rows_below: Sequence[Row]) -> Counter[str]:
    """Count the cells of `row` by how each compares with the values below it."""
    counts: Counter[str] = Counter()
    half = _SAMPLED_COLUMN_COUNT // 2
    for i in {*range(len(row))[:half], *range(len(row))[-half:]}:
        cell = row[i]
        column = [r[i] for r in rows_below[:60] if i < len(r) and r[i] not in MISSING_TOKENS]
        if cell in MISSING_TOKENS:
            continue
        if is_numeric_token(cell):
            counts["number"] += 1
        elif cell in column:
            counts["repeated_text"] += 1
        elif sum(map(is_numeric_token, column)) > len(column) / 2:
            counts["text_above_numbers"] += 1
        elif len(set(column)) <= len(column) / 2:
            counts["unseen_text"] += 1
    return counts


def _is_header(row: Row, rows_below: Sequence[Row], expected_names: Sequence[str]) -> bool:
    if len(row) > 2 and [cell for cell in row if cell][:-1] == list(
        map(str, range(_count_nonempty(row) - 1))
    ):
        return True  # pandas' default column names: 0, 1, 2, ...
    counts = _count_cell_types(row, rows_below)
    if not rows_below:
        return not counts["number"]
    header_score = counts["text_above_numbers"] + counts["unseen_text"]
    data_score = counts["number"] + counts["repeated_text"]
    if all(re.fullmatch(r"V\d+", name) for name in expected_names):
        return header_score > data_score
    return header_score >= data_score or (
        header_score > 0 and not counts["repeated_text"] and len(row) > 20
    )


def _is_units_row(row: Row, rows_below: Sequence[Row]) -> bool:
    counts = _count_cell_types(row, rows_below)
    return counts["text_above_numbers"] > counts["unseen_text"] / 2 and not (
        counts["number"] or counts["repeated_text"]
    )
