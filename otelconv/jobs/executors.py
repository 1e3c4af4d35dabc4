"""The seam between a run and whoever converts its tasks."""

import os
from collections.abc import Iterator

from otelconv.jobs.plan import TaskWithData
from otelconv.jobs.scheduler import Executor, LocalExecutor
from otelconv.jobs.tasks import Result

# Below this much text, starting workers takes longer than they save.
POOL_BYTES = 16 << 20
# The one process that reads and delivers keeps about this many busy.
MAX_DEFAULT_WORKERS = 8


class LazyPoolExecutor(Executor):
    """Starts workers once the text has proved to be large, which that of a pipe or a compressed file may."""

    def __init__(self, here: LocalExecutor) -> None:
        self._here = here
        self._current: Executor = here
        self._unbroken_bytes = 0  # since the input last made us wait

    def new_buffer(self) -> memoryview:
        if self._current is self._here and self._unbroken_bytes >= POOL_BYTES:
            self._current, self._unbroken_bytes = _pool(self._here, None), 0
            self.capacity = self._current.capacity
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
