"""Results are identical in this process, in worker processes and on a real Dask cluster."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import psutil
import pytest

import knnparity as kp
from knnparity.job import Job
from knnparity.parallel import cluster, local
from knnparity.parallel.threads import resolve_thread_count
from knnparity.workflow import prediction_table

STUDY_SETTINGS = {
    "compare": {"rounds": 2},
    "duplication": {"rounds": 2, "train_percents": (), "classifiers": ("entropy_tree", "bayes")},
    "softmax": {"rounds": 3},
    "evaluate": {"folds": 4},
}


@contextmanager
def start_cluster(directory, worker_count):
    """Start a scheduler and workers on loopback; yield the scheduler's address and process id."""
    common_options = [
        "--scheduler-file",
        directory / "scheduler.json",
        "--host",
        "127.0.0.1",
        "--no-dashboard",
    ]
    common_options += ["--dashboard-address", "127.0.0.1:0"]
    worker_arguments = [
        "worker",
        *common_options,
        "--nthreads",
        "1",
        "--no-nanny",
        "--local-directory",
        directory,
    ]
    with ExitStack() as stack:
        for arguments in (
            *[worker_arguments] * worker_count,
            ["scheduler", *common_options, "--port", "0"],
        ):
            command = [sys.executable, "-m", "dask", *arguments]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        from distributed import Client

        with Client(scheduler_file=directory / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(worker_count, timeout=180)
        yield json.loads((directory / "scheduler.json").read_text())["address"], process.pid


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """The address of a scheduler with two worker processes."""
    with start_cluster(tmp_path_factory.mktemp("dask"), 2) as (address, _):
        yield address


def run_studies(small_table_arguments, out, **options):
    results = kp.run(
        small_table_arguments[0],
        "class",
        STUDY_SETTINGS,
        studies=list(STUDY_SETTINGS),
        out=out,
        **options,
    )
    return {
        name: (
            result.figures,
            [
                table.drop(columns="seconds", errors="ignore").to_csv()
                for table in result.rows.values()
            ],
        )
        for name, result in results.items()
    }


@pytest.mark.slow
def test_workers_change_nothing(small_table_arguments, tmp_path, monkeypatch):
    expected = run_studies(small_table_arguments, tmp_path / "serial", jobs=1)
    pids = []

    def run_and_record_pids(function, shared, tasks, jobs):
        def run_task(shared, task):
            return function(shared, task), os.getpid()

        for output, pid in local.run_locally(run_task, shared, tasks, jobs):
            pids.append(pid)
            yield output

    # These tasks are too quick to start the pool by themselves.
    monkeypatch.setattr(local, "_should_use_workers", lambda *_: True)
    monkeypatch.setattr("knnparity.job.run_locally", run_and_record_pids)
    assert run_studies(small_table_arguments, tmp_path / "parallel", jobs=2) == expected
    assert pids
    assert os.getpid() not in pids


@pytest.mark.cluster
def test_cluster_matches_local_results_and_survives_a_killed_worker(
    scheduler, small_table_arguments, tmp_path, monkeypatch
):
    expected = run_studies(small_table_arguments, tmp_path / "local", jobs=1)
    assert run_studies(small_table_arguments, tmp_path / "cluster", scheduler=scheduler) == expected

    table = pd.read_csv(small_table_arguments[0])
    arguments = table, table, "class", {"evaluate": {"k": 2}}
    monkeypatch.setattr(prediction_table, "_BLOCK_ROW_COUNT", 7)
    predictions = kp.predict(*arguments, scheduler=scheduler)
    assert predictions["tied"].any()
    pd.testing.assert_frame_equal(predictions, kp.predict(*arguments))

    unpickle_log, kill_marker = str(tmp_path / "arrivals"), str(tmp_path / "killed")

    class SharedData:
        def __init__(self):
            self.factor = 3

        def __setstate__(self, state):
            self.__dict__ = state
            with Path(unpickle_log).open("a") as log:
                print(os.getpid(), file=log)

    def multiply_or_die(data, task):
        time.sleep(0.05)
        if task == 30 and not Path(kill_marker).exists():
            Path(kill_marker).touch()
            psutil.Process().kill()
        return data.factor * task, os.getpid()

    values, worker_pids = zip(
        *Job(scheduler=scheduler).map(multiply_or_die, SharedData(), range(60), ""), strict=True
    )
    assert (values, Path(kill_marker).exists()) == (tuple(range(0, 180, 3)), True)
    unpickling_pids = Path(unpickle_log).read_text().split()
    assert len(unpickling_pids) == len(set(unpickling_pids)) == 2
    assert set(map(str, worker_pids)) <= set(unpickling_pids)


@pytest.mark.cluster
def test_worker_version_mismatch_raises_tool_error(scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "get_library_versions", lambda: {"numpy": "0.1"})
    with pytest.raises(kp.ToolError, match=r"numpy \d.*\b0\.1\b"):
        cluster.check_cluster(scheduler)


@pytest.mark.slow
def test_unreachable_scheduler_exits_with_its_address(cli, small_table_arguments):
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        assert address in cli("run", *small_table_arguments, "--scheduler", address, status=2).err


@pytest.mark.cluster
def test_lost_scheduler_raises_tool_error_and_logs_no_traceback(tmp_path, capfd, caplog):
    def kill_scheduler(pid, task):
        if task == 2:
            psutil.Process(pid).kill()

    with start_cluster(tmp_path, 1) as (address, scheduler_pid):
        for tasks in (range(9), [0]):
            with pytest.raises(kp.ToolError, match="was lost"):
                Job(scheduler=address).map(kill_scheduler, scheduler_pid, tasks, "")
    assert "Traceback" not in capfd.readouterr().err + caplog.text


def test_threads_run_concurrently_and_restore_the_warning_filters():
    def wait_for_other_task(barrier, task):
        warnings.simplefilter("error")
        barrier.wait(timeout=60)
        return task, resolve_thread_count()

    filters, barrier = list(warnings.filters), threading.Barrier(2)
    outputs = Job(jobs=2).map(wait_for_other_task, barrier, range(4), "tasks", max_threads=2)
    assert outputs == [(0, 1), (1, 1), (2, 1), (3, 1)]
    assert warnings.filters == filters


@pytest.mark.parametrize("error_type", [KeyboardInterrupt, ZeroDivisionError])
def test_an_interrupt_or_an_error_stops_running_threads_and_restores_warnings(error_type):
    started, completed = [], []

    def run_until_interrupted(barrier, task):
        started.append(task)
        with warnings.catch_warnings(record=True):
            if task < 2:
                barrier.wait(timeout=60)
            if task == 0 and error_type is KeyboardInterrupt:
                signal.raise_signal(signal.SIGINT)
            elif task == 0:
                raise error_type
            for _ in range(2000):
                time.sleep(0.005)
            completed.append(task)

    threads = set(threading.enumerate())
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with warnings.catch_warnings(record=True, action="always") as caught_warnings:
        try:
            with pytest.raises(error_type):
                Job(jobs=2).map(
                    run_until_interrupted, threading.Barrier(2), range(9), "", max_threads=2
                )
        finally:
            signal.signal(signal.SIGINT, previous_handler)
        assert set(threading.enumerate()) <= threads
        warnings.warn("after the tasks", stacklevel=1)
    assert [str(warning.message) for warning in caught_warnings] == ["after the tasks"]
    assert len(started) <= 3
    assert completed == []
