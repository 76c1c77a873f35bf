"""The exceptions that the command line and notebooks show as a message, without internals."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path

from knnparity.text import format_list


class KnnparityError(Exception):
    """Base class of every exception whose message is written for the user.

    Attributes
    ----------
    exit_code : int
        The command line's exit status for this exception.

    Examples
    --------
    >>> issubclass(InputError, KnnparityError), issubclass(ToolError, KnnparityError)
    (True, True)
    """

    exit_code = 1

    def _render_traceback_(self) -> list[str]:
        """Return the lines that IPython displays: the caller's frames, and then the message."""
        package_directory = Path(__file__).parent
        caller_frames = takewhile(
            lambda frame: not Path(frame.filename).is_relative_to(package_directory),
            traceback.extract_tb(self.__traceback__)[1:],  # The first frame is IPython's own.
        )
        lines = [f"line {frame.lineno}, in {frame.name}: {frame.line}" for frame in caller_frames]
        return [*lines, f"{type(self).__name__}: {self}"]


class InputError(KnnparityError, ValueError):
    """A file, an argument or a setting is invalid.

    The message gives the cause, its location and the remedy. This is also a `ValueError`.

    Attributes
    ----------
    exit_code : int
        The command line's exit status, 2.

    Examples
    --------
    >>> import knnparity as kp
    >>> try:
    ...     kp.run(studies="evalute")
    ... except kp.InputError as error:
    ...     print(error)
    There is no study 'evalute'. Did you mean 'evaluate'?
    """

    exit_code = 2


class ToolError(KnnparityError):
    """R, Quarto or a Dask cluster is unavailable or has failed.

    Attributes
    ----------
    exit_code : int
        The command line's exit status, 1.

    Examples
    --------
    >>> ToolError("Quarto failed.").exit_code
    1
    """


class ParityError(KnnparityError):
    """Inside `verify_in_r`, a call gave a different answer than live R.

    Attributes
    ----------
    call : str
        The function and its arguments.
    quantity : str
        What differs, such as "label" or "generator state".
    row : int or None
        The 0-based index of the first row, or line of text, that differs.
    actual, expected : object
        The answer of knnparity, and that of R.

    Examples
    --------
    >>> print(ParityError("knn(k=3)", "label", 7, "B", "M"))
    knn(k=3) differs from R in label, row 7 (counting from 0):
      knnparity: 'B'
      R:         'M'
    """

    def __init__(
        self, call: str, quantity: str, row: int | None, actual: object, expected: object
    ) -> None:
        super().__init__(call, quantity, row, actual, expected)
        self.call, self.quantity, self.row = call, quantity, row
        self.actual, self.expected = actual, expected

    def __str__(self) -> str:
        location = "" if self.row is None else f", row {self.row} (counting from 0)"
        return (
            f"{self.call} differs from R in {self.quantity}{location}:\n"
            f"  knnparity: {self.actual!r}\n  R:         {self.expected!r}"
        )


def suggest_alternatives(value: object, allowed: Iterable[str]) -> str:
    """Suggest the names in `allowed` closest to `value`, or list up to 12 if none is close.

    >>> suggest_alternatives("PFD", ["html", "pdf"]), suggest_alternatives(1, ["html", "pdf"])
    ("Did you mean 'pdf'?", "Choose from 'html' and 'pdf'.")
    """
    names = {name.casefold(): name for name in allowed}
    if matches := get_close_matches(str(value).casefold(), names, n=3):
        return f"Did you mean {' or '.join(repr(names[match]) for match in matches)}?"
    return f"Choose from {format_list(map(repr, names.values()), max_items=12)}."
