"""`Check`: run one call's counterpart in R, and compare its answer with the Python result."""

import re
import reprlib
import sys
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from knnparity.errors import ParityError
from knnparity.rbridge.session import RError
from knnparity.rbridge.session_pool import call_shared_session
from knnparity.rbridge.values import from_r_state

# The source of the counterpart replaces FUNCTION. `printed` is in scope for it.
_RUN_FROM_STATE = """function(state, ...) {
  printed <- function(value) paste0(capture.output(print(value)), "\\n", collapse = "")
  assign(".Random.seed", state, globalenv())
  value <- suppressMessages(suppressWarnings((FUNCTION)(...)))
  # Doubles transfer to Python as one buffer. A state word of -2^31 is NA in R.
  list(value = value, state = as.double(get(".Random.seed", globalenv())))
}"""
# R for Windows is built with GCC, and NumPy with MSVC, whose long double is a double.
_HAS_NARROWER_LONG_DOUBLE = sys.platform == "win32"


class NoAnswerError(Exception):
    """R has no answer to compare, for a documented reason. The call counts as unverified."""


class Check:
    """The comparison of one Python call with R. Every difference raises `ParityError`."""

    def __init__(self, name: str, arguments: Mapping[str, Any], state: NDArray[np.int32]) -> None:
        self._name, self._arguments, self._r_state = name, arguments, state

    def run(
        self, function: str, *arguments: Any, package: str = "base", no_answer: str | None = None
    ) -> Any:
        """Call `function` as `RSession.call` does, in an R installation that has `package`.

        R's generator continues from the previous `run`, or else from the call's initial state.
        An R error is a difference, unless its message matches the pattern `no_answer`.
        """
        source = _RUN_FROM_STATE.replace("FUNCTION", function)
        try:
            reply = call_shared_session(package, source, self._r_state, *arguments)
        except RError as error:
            if no_answer and (match := re.search(no_answer, str(error))):
                raise NoAnswerError(f"R stops with {match[0]!r}.") from None
            self._raise_difference("outcome", None, "a result", str(error))
        self._r_state = from_r_state(reply["state"])
        return reply["value"]

    def compare(self, quantity: str, actual: Any, expected: Any, tolerance: float = 0.0) -> None:
        """Compare `actual`, from Python, with `expected`, from R. Missing values are equal.

        A matrix is compared with R's column-major vector. `tolerance` is absolute below 1 and
        relative above.
        """
        values = np.atleast_1d(np.asarray(actual))
        dtype = np.float64 if values.dtype.kind in "fiub" else object
        flat = values.astype(dtype).ravel(order="F")
        r_flat = np.array([] if expected is None else expected, dtype).ravel(order="F")
        if len(flat) != len(r_flat):
            self._raise_difference(f"length of {quantity}", None, len(flat), len(r_flat))
        if dtype is object:
            flat[pd.isna(flat)] = r_flat[pd.isna(r_flat)] = None
            is_equal = flat == r_flat
        else:
            is_equal = (flat == r_flat) | (np.isnan(flat) & np.isnan(r_flat))
            with np.errstate(invalid="ignore"):
                is_equal |= abs(flat - r_flat) / np.maximum(1, abs(r_flat)) <= tolerance
        if not is_equal.all():
            index = int(is_equal.argmin())
            column, row = divmod(index, len(values))
            quantity += f", column {column}" if values.ndim > 1 else ""
            value, r_value = values.ravel(order="F").item(index), r_flat.item(index)
            if values.dtype.kind in "iub" and r_value.is_integer():
                r_value = type(value)(r_value)
            self._raise_difference(quantity, row, value, r_value)

    def compare_text(self, actual: str, expected: str | list[str]) -> None:
        """Compare printed text, byte for byte. The error's row is the line index."""
        lines = zip_longest(actual.split("\n"), "".join(expected).split("\n"))
        for row, (line, r_line) in enumerate(lines):
            if line != r_line:
                self._raise_difference("printed text", row, line, r_line)

    def compare_generator_state(self, state: NDArray[np.int32]) -> None:
        """Compare `state` with R's `.Random.seed` after the last `run`."""
        self.compare("generator state", state, self._r_state)

    def _raise_difference(
        self, quantity: str, row: int | None, actual: Any, expected: Any
    ) -> NoReturn:
        arguments = ", ".join(
            f"{name}={_describe_argument(value)}"
            for name, value in self._arguments.items()
            if name not in ("self", "rng")
        )
        error = ParityError(f"{self._name}({arguments})", quantity, row, actual, expected)
        if _HAS_NARROWER_LONG_DOUBLE:
            error.add_note(
                "On Windows, R accumulates sums in 80 bits and NumPy in 64. Means and standard "
                "deviations then differ in their last bits, which can also change a near tie."
            )
        raise error from None


def _describe_argument(value: Any) -> str:
    if shape := getattr(value, "shape", ()):
        return f"<{type(value).__name__} {' x '.join(map(str, shape))}>"
    return reprlib.repr(value)
