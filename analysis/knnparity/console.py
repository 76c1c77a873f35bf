"""Messages and progress bars. Both go to standard error; standard output is reserved for data."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from html import escape

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LOG_DELAY_SECONDS = 3
_REFRESH_SECONDS = 0.2
_stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def escape_control_characters(text: str) -> str:
    """Backslash-escape control characters, which terminals interpret and documents reject."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_message(message: str, style: str | None = None) -> None:
    _stderr.print(escape_control_characters(message), style=style)


@contextmanager
def track_progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Show a progress bar, and yield the function that advances it by one step.

    If standard error is not interactive, log a line at each quarter of `total` instead, once
    `_LOG_DELAY_SECONDS` have elapsed.
    """
    if _stderr.is_jupyter:
        yield from _track_in_notebook(label, total)
        return
    columns = TextColumn(label, markup=False), BarColumn(), MofNCompleteColumn()
    interactive = _stderr.is_terminal
    progress = Progress(
        *columns, TimeRemainingColumn(), console=_stderr, transient=True, disable=not interactive
    )
    # On exit, rich 13 writes an empty line even for a disabled bar.
    with progress if interactive else nullcontext():
        progress.add_task(label, total=total)
        task = progress.tasks[0]

        def update_progress() -> None:
            progress.advance(task.id)
            completed = int(task.completed)
            new_quarter = 4 * completed // total > 4 * (completed - 1) // total
            is_slow = (task.elapsed or 0) > _LOG_DELAY_SECONDS
            if not interactive and new_quarter and completed < total and is_slow:
                remaining = task.time_remaining or 0
                print_message(f"  {label}: {completed}/{total}, about {remaining:.0f} s left")

        yield update_progress


def _track_in_notebook(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Show an HTML progress element, because rich's bar needs ipywidgets in a notebook."""
    from IPython.display import DisplayHandle

    handle, completed, refresh_time = DisplayHandle(), 0, time.monotonic()

    def format_bar() -> dict[str, str]:
        bar = f'<progress value="{completed}" max="{total}"></progress>'
        return {"text/html": f"{escape(label)} {bar} {completed}/{total}"}

    def update_progress() -> None:
        nonlocal completed, refresh_time
        completed += 1
        if time.monotonic() - refresh_time > _REFRESH_SECONDS:
            refresh_time = time.monotonic()
            handle.update(format_bar(), raw=True)

    handle.display(format_bar(), raw=True)
    try:
        yield update_progress
    finally:
        handle.update({"text/html": ""}, raw=True)
