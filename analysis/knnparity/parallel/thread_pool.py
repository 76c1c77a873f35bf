"""A thread pool whose running tasks are interrupted and joined when the caller stops."""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import Any

_POLL_INTERVAL_SECONDS = 0.2
"""On Windows, Ctrl-C cannot interrupt a wait that has no timeout."""


def map_in_threads(
    function: Callable[[Any], Any], tasks: Sequence[Any], thread_count: int
) -> Iterator[Any]:
    """Yield `function(task)` for each task, in order. No thread outlives the iterator.

    Python delivers Ctrl-C to the main thread only. So after any exception, `KeyboardInterrupt`
    is also raised in each running task, at its next bytecode instruction.

    >>> list(map_in_threads(abs, [-1, 2, -3], 2))
    [1, 2, 3]
    """
    if thread_count == 1:
        yield from map(function, tasks)
        return
    running_thread_ids, lock, is_stopped = set[int](), threading.Lock(), False

    def run_task(task: Any) -> Any:
        # The lock confines the interrupt to this function, outside the executor's own code.
        try:
            with lock:
                if is_stopped:
                    raise CancelledError
                running_thread_ids.add(threading.get_ident())
            return function(task)
        finally:
            with lock:
                running_thread_ids.discard(threading.get_ident())

    with ThreadPoolExecutor(thread_count) as pool:
        try:
            futures = deque(pool.submit(run_task, task) for task in tasks)
            while futures:
                if wait([futures[0]], _POLL_INTERVAL_SECONDS).done:
                    yield futures.popleft().result()
        finally:
            with lock:
                is_stopped = True
                for thread_id in running_thread_ids:
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(
                        ctypes.c_ulong(thread_id), ctypes.py_object(KeyboardInterrupt)
                    )
