"""Converts tasks in forked worker processes on this machine.

Tasks and small results go through a pipe. Text and batches go through shared memory, since batches in the pipe make a
run 5% to 8% slower, and ProcessPoolExecutor about 15%. The memory is an anonymous mapping, which unlike SharedMemory is
not limited by a container's small /dev/shm. A worker that gets ahead waits for a free slot, so memory is bounded.
"""

import gc
import mmap
import os
import signal
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, pairwise
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from threading import Thread

from otelconv.batch import Batch
from otelconv.core.limits import MAX_REQUEST_BYTES
from otelconv.errors import OtelconvError
from otelconv.jobs.plan import BUFFER_BYTES, TaskWithData
from otelconv.jobs.scheduler import Executor
from otelconv.jobs.tasks import Result, Task, TaskDone, WorkerConfig, convert_task

# Each worker has a second task queued, so that it never waits while the parent reads.
_TASKS_PER_WORKER = 2
# The parent unmaps the shared pages of any further workers after each use, which bounds its resident memory.
_RESIDENT_WORKERS = 2
_SLOTS_PER_WORKER = 20
_SLOT_BYTES = MAX_REQUEST_BYTES + 4096  # The margin is for a frame's length and gzip's overhead.


class Pool(Executor):
    """An executor that gives tasks to its worker processes in turn."""

    def __init__(self, config: WorkerConfig, workers: int) -> None:
        self.capacity = workers * _TASKS_PER_WORKER
        self._workers: list[_Worker] = []  # The first one gets the next task.
        try:
            for number in range(workers):
                self._workers.append(_Worker(config, keep_mapped=number < _RESIDENT_WORKERS))
        except BaseException:
            self.close()
            raise

    def new_buffer(self) -> memoryview:
        return memoryview(self._workers[0].texts[0])

    def start(self, planned: TaskWithData) -> Iterator[Result]:
        self._workers.append(self._workers.pop(0))
        return self._workers[-1].start(planned.task)

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()


class _Worker:
    """One worker process and the memory that it shares with the parent. Only `_serve` runs in the worker."""

    def __init__(self, config: WorkerConfig, keep_mapped: bool) -> None:
        self.texts = [mmap.mmap(-1, BUFFER_BYTES) for _ in range(_TASKS_PER_WORKER)]  # The next task uses the first.
        self._slots = [mmap.mmap(-1, _SLOT_BYTES) for _ in range(_SLOTS_PER_WORKER)]
        # The parent writes a slot's number here once it has copied the slot out.
        self._freed_reader, self._freed_writer = Pipe(duplex=False)
        self._keep_mapped = keep_mapped
        self._status: int | None = None
        self._connection, to_parent = Pipe()
        with warnings.catch_warnings():
            # Python warns of forking beside threads, but a worker never takes the locks of the senders or of fsspec.
            warnings.simplefilter("ignore", DeprecationWarning)
            self._pid = os.fork()
        if self._pid == 0:
            try:
                self._serve(config, to_parent)
            finally:
                os._exit(1)
        to_parent.close()

    def start(self, task: Task) -> Iterator[Result]:
        try:
            self._connection.send(task)
        except OSError:
            raise self._exit_error() from None
        self._release_pages(self.texts[0])
        self.texts.append(self.texts.pop(0))
        return self._results()

    def kill(self) -> int:
        """End the process, and return its exit status or minus the signal that ended it."""
        if self._status is None:
            self._connection.close()
            os.kill(self._pid, signal.SIGKILL)
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._status

    def _results(self) -> Iterator[Result]:
        result = None
        while not isinstance(result, TaskDone):
            try:
                result, slot, size = self._connection.recv()
            except (EOFError, OSError):
                raise self._exit_error() from None
            if isinstance(result, Exception):
                raise result
            if slot is not None:
                result = replace(result, body=self._slots[slot][:size])
                self._release_pages(self._slots[slot])
                self._freed_writer.send(slot)
            yield result

    def _release_pages(self, buffer: mmap.mmap) -> None:
        if not self._keep_mapped:
            buffer.madvise(mmap.MADV_DONTNEED)

    def _exit_error(self) -> OtelconvError:
        status = self.kill()
        cause = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return OtelconvError(f"a worker process {cause}; if memory ran out, run again with fewer --workers")

    def _serve(self, config: WorkerConfig, parent: Connection) -> None:
        _detach_from_parent(parent, self._freed_reader)
        tasks: SimpleQueue[Task] = SimpleQueue()
        receiver = Thread(target=_receive_tasks, args=(parent, tasks), daemon=True)
        receiver.start()
        unused = list(range(_SLOTS_PER_WORKER))
        try:
            driver = config.driver()
            for text in cycle(self.texts):
                for result in convert_task(config, driver, tasks.get(), memoryview(text)):
                    if isinstance(result, Batch) and (size := len(result.body)) <= _SLOT_BYTES:
                        # A freed slot is preferred, because a slot takes no memory until its first use.
                        slot = unused.pop() if unused and not self._freed_reader.poll() else self._freed_reader.recv()
                        self._slots[slot][:size] = result.body
                        parent.send((replace(result, body=b""), slot, size))
                    else:
                        parent.send((result, None, 0))
        except Exception as error:
            parent.send((error, None, 0))
            # If the worker exited now, the parent could meet a closed pipe before it has read the error.
            receiver.join()


def _detach_from_parent(*kept: Connection) -> None:
    """Leave signals to the parent, and close the inherited descriptors, which would hold its locks and sockets."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Collecting an object that owned one of those descriptors would close its number a second time.
    gc.freeze()
    bounds = [2, *sorted(connection.fileno() for connection in kept), max(map(int, os.listdir("/dev/fd"))) + 1]
    for below, above in pairwise(bounds):
        os.closerange(below + 1, above)


def _receive_tasks(parent: Connection, tasks: SimpleQueue[Task]) -> None:
    """Queue tasks even while the worker waits for a slot, to prevent a deadlock. Exit when the parent is gone."""
    try:
        while True:
            tasks.put(parent.recv())
    finally:
        os._exit(0)
