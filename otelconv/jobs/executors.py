"""The seam between a run and whoever converts its tasks."""

import mmap
import os
from collections.abc import Iterator, Sequence
from typing import Protocol

from otelconv.jobs.plan import BUFFER_BYTES, SourceCursor, TaskWithData
from otelconv.jobs.tasks import Result, WorkerConfig, convert_task

# Below this much text, starting workers takes longer than they save.
POOL_BYTES = 16 << 20
# The one process that reads and delivers keeps about this many busy.
MAX_DEFAULT_WORKERS = 8


class Executor(Protocol):
    @property
    def capacity(self) -> int:
        """How many tasks may be under way. Their results are read in the order in which they were started."""
        return 1

    def new_buffer(self) -> memoryview:
        """For the next task's text. It stays valid until that task's results have been read."""

    def start(self, planned: TaskWithData) -> Iterator[Result]: ...

    def takes_whole(self, work: SourceCursor) -> bool:
        """Whether it would rather open this source itself."""
        return False

    def start_whole(self, works: Sequence[SourceCursor]) -> Iterator[Result]:
        raise AssertionError("it takes no source whole")

    def close(self) -> None:
        return


class LocalExecutor(Executor):
    def __init__(self, config: WorkerConfig) -> None:
        self.config = config
        self._context = config.context()
        # Pages of a mapping cost nothing until they are touched, which a small log never does.
        self._buffer = memoryview(mmap.mmap(-1, BUFFER_BYTES))

    def new_buffer(self) -> memoryview:
        return self._buffer

    def start(self, planned: TaskWithData) -> Iterator[Result]:
        return convert_task(self.config, self._context, planned.task, planned.data)

    def forget(self) -> None:
        """Drop what a task has left behind whose results were not all read."""
        self._context.output.discard()


class LazyPoolExecutor(Executor):
    """Starts workers once the text has proved to be large, which that of a pipe or a compressed file may."""

    def __init__(self, here: LocalExecutor) -> None:
        self._here = here
        self._current: Executor = here
        self._unbroken_bytes = 0  # since the input last made us wait

    @property
    def capacity(self) -> int:
        return self._current.capacity

    def new_buffer(self) -> memoryview:
        if self._current is self._here and self._unbroken_bytes >= POOL_BYTES:
            self._current, self._unbroken_bytes = _pool(self._here, None), 0
        return self._current.new_buffer()

    def start(self, planned: TaskWithData) -> Iterator[Result]:
        self._unbroken_bytes = 0 if planned.task.is_live else self._unbroken_bytes + planned.task.segments[-1].end
        return self._current.start(planned)

    def close(self) -> None:
        self._current.close()


def local_executor(here: LocalExecutor, workers: int | None, text_bytes: int) -> Executor:
    return LazyPoolExecutor(here) if workers is None and text_bytes < POOL_BYTES else _pool(here, workers)


def _pool(here: LocalExecutor, workers: int | None) -> Executor:
    workers = workers or min(usable_cores(), MAX_DEFAULT_WORKERS)
    if workers == 1:
        return here
    from otelconv.jobs.pool import Pool

    try:
        return Pool(here.config, workers)
    except OSError:  # no more processes or memory are allowed
        return here


def usable_cores() -> int:
    """The cores that this process may run on, within its container's CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        with open("/sys/fs/cgroup/cpu.max") as limit:
            quota, period = map(int, limit.read().split())
    except (OSError, ValueError):
        return cores
    return max(1, min(cores, -(-quota // period)))
