"""Run tasks on a Dask cluster."""

import logging
import pickle
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from knnparity.errors import InputError, KnnparityError, ToolError
from knnparity.text import format_list
from knnparity.versions import get_library_versions, hash_analysis_code

_CONNECT_TIMEOUT_SECONDS = 3
_WORKER_TIMEOUT_SECONDS = 30
_MAX_BATCHES = 400
# Warning filters and the BLAS thread count are process-wide, so a worker runs one task at a time.
_task_lock = threading.Lock()


def check_cluster(address: str) -> None:
    """Raise unless the cluster is reachable and every worker has this machine's versions."""
    with _connect_client(address) as client:
        _wait_for_worker(client, address)
        expected = _get_versions()
        for worker, actual in client.run(_get_versions, on_error="return").items():
            if isinstance(actual, Exception):
                raise ToolError(f"The worker at {worker} cannot run knnparity: {actual!r}")
            if mismatches := [
                f"{name} {actual.get(name)} (expected {version})"
                for name, version in expected.items()
                if actual.get(name) != version
            ]:
                raise ToolError(
                    f"The worker at {worker} has {format_list(mismatches, len(expected))}, so its "
                    "results could differ from this machine's. Install the same versions on both."
                )


def run_on_cluster(
    function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any], address: str
) -> Generator[Any, None, None]:
    """Yield `function(shared, task)` in order. Dask reschedules the tasks of a lost worker."""
    with _connect_client(address, was_reachable=True) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Submitted as a task, the data is recomputed if its workers die; scattered data is lost.
        # It is pickled first so that the scheduler does not need to import knnparity.
        context = client.submit(pickle.loads, cloudpickle.dumps((function, shared)), pure=False)
        batch_size = -(-len(tasks) // _MAX_BATCHES) or 1
        batches = [
            cloudpickle.dumps(tasks[start : start + batch_size])
            for start in range(0, len(tasks), batch_size)
        ]
        for future in client.map(_run_batch, batches, context=context, pure=False):
            yield from _wait_for_result(future, client, address)
            future.release()


def _run_batch(batch: bytes, context: tuple[Callable[[Any, Any], Any], Any]) -> list[Any]:
    function, shared = context
    with _task_lock, threadpool_limits(1):
        return [function(shared, task) for task in pickle.loads(batch)]


def _wait_for_result(future: Any, client: Any, address: str) -> Any:
    while True:
        with suppress(TimeoutError):
            return future.result(timeout=5)
        _wait_for_worker(client, address)


def _get_versions() -> dict[str, str]:
    libraries = {name: text for name, text in get_library_versions().items() if name != "Python"}
    return libraries | {"knnparity's code": hash_analysis_code()[:8]}


def _wait_for_worker(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        raise ToolError(
            f"The scheduler at {address} has had no worker for {_WORKER_TIMEOUT_SECONDS} s. "
            f"Start some with `dask worker {address} --nworkers auto --nthreads 1`."
        ) from None


@contextmanager
def _connect_client(address: str, was_reachable: bool = False) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'knnparity[cluster]'") from None
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except Exception as error:  # A malformed address raises several unrelated types.
        if was_reachable:
            raise _build_lost_scheduler_error(address) from None
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Check the address, such as "
            "tcp://HOST:8786, and that `dask scheduler` runs there; or leave out --scheduler."
        ) from None
    with _suppress_client_errors(), client:
        try:
            yield client
        except KnnparityError:
            raise
        # Without its scheduler, the client raises whichever type the interrupted call does.
        except Exception as error:
            if client.status != "running" or isinstance(error, CancelledError | CommClosedError):
                raise _build_lost_scheduler_error(address) from None
            if isinstance(error, OSError | KilledWorker):
                raise ToolError(f"The cluster at {address} stopped working: {error}") from None
            raise


def _build_lost_scheduler_error(address: str) -> ToolError:
    return ToolError(
        f"The connection to the Dask scheduler at {address} was lost. Restart the scheduler, or "
        "leave out --scheduler, and run the command again: finished studies are kept."
    )


@contextmanager
def _suppress_client_errors() -> Iterator[None]:
    """Drop the client's errors and tracebacks: it logs one for each closed connection."""

    def is_plain_message(record: logging.LogRecord) -> bool:
        return record.levelno < logging.ERROR and not record.exc_info

    loggers = [logging.getLogger(f"distributed.{name}") for name in ("client", "batched")]
    for logger in loggers:
        logger.addFilter(is_plain_message)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_plain_message)
