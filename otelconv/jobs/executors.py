"""Chooses between converting in this process and in a pool of workers, by the size of the job and the cores."""

import os
from collections.abc import Iterator

from otelconv.jobs.plan import TaskWithData
from otelconv.jobs.scheduler import Executor, LocalExecutor
from otelconv.jobs.tasks import Result

# Below this much text, starting workers takes longer than they save.
POOL_BYTES = 16 << 20
# The one process that reads and exports can keep about this many workers busy.
MAX_DEFAULT_WORKERS = 8


class LazyPoolExecutor(Executor):
    """Converts in this process until the text proves large, since a pipe's or compressed file's size is unknown."""

    def __init__(self, local: LocalExecutor) -> None:
        self._local = local
        self._current: Executor = local
        self._unbroken_bytes = 0  # This counts the text since the input last made us wait.

    def new_buffer(self) -> memoryview:
        if self._current is self._local and self._unbroken_bytes >= POOL_BYTES:
            self._current, self._unbroken_bytes = _pool(self._local, None), 0
            self.capacity = self._current.capacity
        return self._current.new_buffer()

    def start(self, planned: TaskWithData) -> Iterator[Result]:
        self._unbroken_bytes = 0 if planned.task.is_live else self._unbroken_bytes + planned.task.segments[-1].end
        return self._current.start(planned)

    def close(self) -> None:
        self._current.close()


def choose_executor(local: LocalExecutor, workers: int | None, text_bytes: int) -> Executor:
    return LazyPoolExecutor(local) if workers is None and text_bytes < POOL_BYTES else _pool(local, workers)


def _pool(local: LocalExecutor, workers: int | None) -> Executor:
    workers = workers or min(usable_cores(), MAX_DEFAULT_WORKERS)
    if workers == 1:
        return local
    from otelconv.jobs.pool import Pool

    try:
        return Pool(local.config, workers)
    except OSError:  # The system allows no more processes or memory.
        return local


def usable_cores() -> int:
    """Count the cores that this process may run on, within its container's CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        with open("/sys/fs/cgroup/cpu.max") as limit:
            quota, period = map(int, limit.read().split())
    except (OSError, ValueError):
        return cores
    return max(1, min(cores, -(-quota // period)))
