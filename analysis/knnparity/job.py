"""The execution context of a study: its seeds, its scale, and where its tasks run."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, TypeVar

from knnparity.console import track_progress
from knnparity.parallel.cluster import run_on_cluster
from knnparity.parallel.local import run_in_threads, run_locally
from knnparity.result import Result

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Output = TypeVar("Output")


@dataclass(frozen=True)
class Job:
    """The execution context that a study's ``run`` function receives.

    Parameters
    ----------
    seed : int, default=1
        The master seed, from which `seed_for` derives each task's seed.
    full : bool, default=False
        Whether to run as many repetitions as the published studies did.
    jobs : int, optional
        The number of CPU cores to use. By default, all of them.
    scheduler : str, optional
        The address of a Dask scheduler, such as ``"tcp://HOST:8786"``. By default, tasks run on
        this machine.
    dependencies : mapping of str to (settings, Result), default={}
        The settings and result of each study that this study depends on, by study name.

    Examples
    --------
    >>> Job(seed=7, jobs=1)
    Job(seed=7, full=False, jobs=1, scheduler=None)
    """

    seed: int = 1
    full: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    dependencies: Mapping[str, tuple[Any, Result]] = field(default_factory=dict, repr=False)

    def seed_for(self, *name: object) -> int:
        """Derive a task's seed from the master seed and the task's name.

        The seed does not depend on the worker that runs the task, or on the order of execution.

        Parameters
        ----------
        *name : object
            The parts of the task's name. Each is converted with `str`.

        Returns
        -------
        int
            A seed in ``range(2**31)``, valid for both NumPy and R.

        Examples
        --------
        >>> Job(seed=7).seed_for("fold", 3) == Job(seed=7, jobs=2).seed_for("fold", 3)
        True
        >>> Job(seed=7).seed_for("fold", 3) == Job(seed=7).seed_for("fold", 4)
        False
        """
        digest = hashlib.sha256("/".join(map(str, (self.seed, *name))).encode()).digest()
        return int.from_bytes(digest[:4]) >> 1

    def map(
        self,
        function: Callable[[Shared, Task], Output],
        shared: Shared,
        tasks: Sequence[Task],
        label: str,
        *,
        max_threads: int | None = None,
    ) -> list[Output]:
        """Call ``function(shared, task)`` for each task, in parallel where that is faster.

        Parameters
        ----------
        function : callable
            Takes `shared` and one task. It must be serializable with cloudpickle.
        shared : object
            Input common to all tasks. Put large data here: a cluster worker receives it once.
        tasks : sequence
            The input of each call.
        label : str
            The label of the progress bar.
        max_threads : int, default=None
            If set, this machine runs the tasks in at most this many threads, not in processes.
            `function` must be thread-safe and mostly release the GIL. Its warnings are discarded.

        Returns
        -------
        list
            The return values, in the order of `tasks`.

        Examples
        --------
        >>> Job(jobs=1).map(pow, 2, [3, 4, 5], "powers")
        [8, 16, 32]
        """
        if self.scheduler:
            iterator = run_on_cluster(function, shared, tasks, self.scheduler)
        elif max_threads:
            iterator = run_in_threads(function, shared, tasks, self.jobs, max_threads)
        else:
            iterator = run_locally(function, shared, tasks, self.jobs)
        outputs = []
        # A stored traceback, as in Jupyter, would otherwise keep an interrupted iterator open.
        with closing(iterator), track_progress(label, len(tasks)) as advance:
            for output in iterator:
                outputs.append(output)
                advance()
        return outputs
