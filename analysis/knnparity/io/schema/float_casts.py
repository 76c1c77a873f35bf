"""Cast columns of plain numbers, such as 1.5 or 2e-3, to floats."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnparity.arrays import FloatArray
from knnparity.io.arrow_arrays import is_text
from knnparity.io.limits import choose_thread_count
from knnparity.io.raw_table import RawTable

_AS_FLOAT = pc.CastOptions.unsafe(pa.float64())
_BATCH_CELL_COUNT = 20_000
_BYTES_PER_CELL = 8


def cast_to_float(cells: pa.Array) -> FloatArray | None:
    """Return `cells` as floats, or None if one is not a plain number."""
    try:
        # Try a prefix first: a failing cast of a long text column is slow.
        if len(cells) > 1000:
            pc.cast(cells[:20], options=_AS_FLOAT)
        return np.asarray(pc.cast(cells, options=_AS_FLOAT).to_numpy(False))
    except pa.ArrowInvalid:
        return None


class BatchCaster:
    """Casts a table's text columns ahead of their use, in threads if the table is large.

    Short columns are cast in batches, to amortize the cost of a call.
    """

    def __init__(self, table: RawTable) -> None:
        columns = [(name, cells) for name, cells in table.columns.items() if is_text(cells)]
        size = _BATCH_CELL_COUNT // max(len(table), 1) + 1
        # Assembling a batch holds the GIL, so threads help only with long columns.
        byte_count = len(table) * len(columns) * _BYTES_PER_CELL
        thread_count = choose_thread_count(byte_count) if size == 1 else 1
        pool = ThreadPoolExecutor(thread_count)
        self._get_batch: dict[str, Callable[[], dict[str, FloatArray]]] = {}
        for start in range(0, len(columns), size):
            task = partial(_cast_batch, batch := dict(columns[start : start + size]))
            get_batch = pool.submit(task).result if thread_count > 1 else cache(task)
            self._get_batch.update(dict.fromkeys(batch, get_batch))
        pool.shutdown(wait=False)

    def pop_numbers(self, name: str) -> FloatArray | None:
        """Return the text column `name` as floats, once; None if its batch has another cell."""
        return self._get_batch[name]().pop(name, None)


def _cast_batch(columns: dict[str, pa.Array]) -> dict[str, FloatArray]:
    cells = list(columns.values())
    chunks = [chunk for column in cells for chunk in getattr(column, "chunks", [column])]
    values = cast_to_float(pa.concat_arrays(chunks) if len(columns) > 1 else cells[0])
    if values is None:
        return {}
    return dict(zip(columns, values.reshape(len(cells), len(cells[0])), strict=True))
