"""Run tasks on this machine: in threads, or serially until worker processes would be faster."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from knnparity.errors import ToolError
from knnparity.parallel.thread_pool import map_in_threads
from knnparity.parallel.threads import limit_threads, resolve_thread_count

# Estimated remaining work above which workers are faster, given the overhead of starting the
# pool, or of sending the data to a running pool.
_MIN_SECONDS_TO_START_POOL = 4.0
_MIN_SECONDS_TO_REUSE_POOL = 0.3
# More threads would mostly wait for the GIL, so further cores go to the search within each task.
_MAX_TASK_THREADS = 5
# A thread holds about six copies of its table, so this bounds concurrent tasks to about 300 MB.
_MAX_CONCURRENT_CELLS = 6_000_000
_pool_started = threading.Event()


def run_locally(
    function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any], jobs: int | None
) -> Generator[Any, None, None]:
    """Yield `function(shared, task)` for each task, in order."""
    core_count, durations = resolve_thread_count(jobs), list[float]()
    # BLAS rounding depends on its thread count. Workers use one thread, so use one here too.
    with threadpool_limits(1), limit_threads(core_count):
        for task in tasks:
            if core_count > 1 and _should_use_workers(durations, len(tasks) - len(durations)):
                break
            start_time = time.perf_counter()
            yield function(shared, task)
            durations.append(time.perf_counter() - start_time)
    if remaining := tasks[len(durations) :]:
        yield from _run_in_workers(function, shared, remaining, core_count)


def compute_max_threads(cell_count: int) -> int:
    """Return how many tasks may run at once, if each fits a model to `cell_count` cells.

    >>> [compute_max_threads(cell_count) for cell_count in (10_000, 3_000_000, 100_000_000)]
    [5, 2, 1]
    """
    return min(max(_MAX_CONCURRENT_CELLS // max(cell_count, 1), 1), _MAX_TASK_THREADS)


def run_in_threads(
    function: Callable[[Any, Any], Any],
    shared: Any,
    tasks: Sequence[Any],
    jobs: int | None,
    max_threads: int,
) -> Generator[Any, None, None]:
    """Like `run_locally`, for a thread-safe `function`. Threads need no imports and no copies."""
    core_count = resolve_thread_count(jobs)
    thread_count = max(min(core_count, len(tasks), max_threads), 1)
    # `catch_warnings` is not thread-safe, so this outer one restores whatever the tasks change.
    # That requires every task to have ended first, even after an error or Ctrl-C.
    with (
        warnings.catch_warnings(action="ignore"),
        threadpool_limits(1),
        limit_threads(core_count // thread_count),
    ):
        yield from map_in_threads(partial(function, shared), tasks, thread_count)


def _should_use_workers(durations: list[float], remaining_count: int) -> bool:
    # The first duration includes imports, so it is used as an estimate only if it is very long.
    samples = durations[1:] or [first for first in durations if first > _MIN_SECONDS_TO_START_POOL]
    if not samples or remaining_count < 2:
        return False
    remaining_seconds = sum(samples) / len(samples) * remaining_count
    if _pool_started.is_set():
        return remaining_seconds > _MIN_SECONDS_TO_REUSE_POOL
    return sum(samples) > 0.2 and remaining_seconds > _MIN_SECONDS_TO_START_POOL


def _run_in_workers(
    function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any], core_count: int
) -> Iterator[Any]:
    from joblib import Parallel, delayed, parallel_config

    _pool_started.set()
    with parallel_config(
        "loky", inner_max_num_threads=1, initializer=_initialize_worker, initargs=(os.getpid(),)
    ):
        pool = Parallel(core_count, return_as="generator", mmap_mode="c")
    try:
        yield from pool(delayed(function)(shared, task) for task in tasks)
    except BrokenExecutor:
        raise ToolError(
            "A worker process was terminated unexpectedly, usually because memory ran out. "
            "Try again with --jobs 1."
        ) from None


def _initialize_worker(parent_pid: int) -> None:
    """Ignore SIGINT, which the parent handles, and exit when the parent does, even on SIGKILL."""

    def watch_parent() -> None:
        if sys.platform == "win32":
            import _winapi

            # Windows does not reparent an orphan, so `getppid` never changes.
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent_pid)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
        else:
            while os.getppid() == parent_pid:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch_parent, daemon=True).start()
