"""Worker processes on this machine.

Text and batches pass through shared memory, since a pipe would cost a third as much as converting does. A worker
that gets ahead waits for room there, so memory is bounded whatever the text grows to.
"""

import gc
import mmap
import os
import signal
import warnings
from collections.abc import Iterator
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import NamedTuple

from otelconv.batch import Batch
from otelconv.core.limits import MAX_REQUEST_BYTES
from otelconv.errors import OtelconvError
from otelconv.jobs.executors import Executor
from otelconv.jobs.plan import BUFFER_BYTES, Planned
from otelconv.jobs.tasks import Finished, Recipe, Result, Task, convert_task

# Each worker has a second task at hand, so that it never waits for the reading.
_TASKS_EACH = 2
_SLOTS_EACH = 20
# Slots go back several at a time, since each message interrupts the worker.
_SLOTS_A_RETURN = 5
_SLOT_BYTES = MAX_REQUEST_BYTES + 4096
# The parent keeps the shared pages of this many workers mapped. Mapping the others anew each time bounds its size.
_RESIDENT_WORKERS = 2


class _InSlot(NamedTuple):
    """A batch whose body is in the worker's next slot."""

    batch: Batch
    size: int


class _Ring:
    """Shared buffers that both sides take in the same order."""

    def __init__(self, count: int, size: int) -> None:
        self._buffers = [mmap.mmap(-1, size) for _ in range(count)]
        self._used = 0

    @property
    def current(self) -> memoryview:
        return memoryview(self._buffers[self._used % len(self._buffers)])

    def advance(self, keep_mapped: bool = True) -> None:
        if not keep_mapped:
            self._buffers[self._used % len(self._buffers)].madvise(mmap.MADV_DONTNEED)
        self._used += 1


class Pool(Executor):
    def __init__(self, recipe: Recipe, workers: int) -> None:
        self._started = 0
        self._workers: list[_Worker] = []
        try:
            for number in range(workers):
                self._workers.append(_Worker(recipe, keep_mapped=number < _RESIDENT_WORKERS))
        except BaseException:
            self.close()
            raise

    @property
    def capacity(self) -> int:
        return len(self._workers) * _TASKS_EACH

    def new_buffer(self) -> memoryview:
        return self._workers[self._started % len(self._workers)].texts.current

    def start(self, planned: Planned) -> Iterator[Result]:
        worker = self._workers[self._started % len(self._workers)]
        self._started += 1
        return worker.start(planned.task)

    def close(self) -> None:
        for worker in self._workers:
            worker.end()


class _Worker:
    def __init__(self, recipe: Recipe, keep_mapped: bool) -> None:
        self.texts = _Ring(_TASKS_EACH, BUFFER_BYTES)
        self._slots = _Ring(_SLOTS_EACH, _SLOT_BYTES)
        self._slots_read = 0
        self._keep_mapped = keep_mapped
        self._status: int | None = None
        self._connection, theirs = Pipe()
        with warnings.catch_warnings():
            # About threads such as fsspec's and the senders, whose locks a worker never takes.
            warnings.simplefilter("ignore", DeprecationWarning)
            self._pid = os.fork()
        if self._pid == 0:
            try:
                _work(recipe, self.texts, self._slots, theirs)
            finally:
                os._exit(1)
        theirs.close()

    def start(self, task: Task) -> Iterator[Result]:
        self._send(task)
        self.texts.advance(self._keep_mapped)
        return self._results()

    def end(self) -> int:
        """Return its exit status, or minus the signal that ended it."""
        if self._status is None:
            self._connection.close()
            os.kill(self._pid, signal.SIGKILL)
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._status

    def _send(self, message: Task | None) -> None:
        try:
            self._connection.send(message)
        except OSError:
            raise self._death() from None

    def _results(self) -> Iterator[Result]:
        while True:
            try:
                result = self._connection.recv()
            except (EOFError, OSError):
                raise self._death() from None
            if isinstance(result, Exception):
                raise result
            if isinstance(result, _InSlot):
                result = replace(result.batch, body=bytes(self._slots.current[: result.size]))
                self._slots.advance(self._keep_mapped)
                self._slots_read += 1
                if self._slots_read % _SLOTS_A_RETURN == 0:
                    self._send(None)
            yield result
            if isinstance(result, Finished):
                return

    def _death(self) -> OtelconvError:
        status = self.end()
        cause = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return OtelconvError(f"a worker process {cause}; if memory ran out, run again with fewer --workers")


def _work(recipe: Recipe, texts: _Ring, slots: _Ring, connection: Connection) -> None:
    # The parent decides how a run ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Holding the parent's descriptors would hide its death, and keep its locks and sockets. The objects that
    # owned them must then never be collected.
    gc.freeze()
    os.closerange(3, connection.fileno())
    os.closerange(connection.fileno() + 1, max(map(int, os.listdir("/dev/fd"))) + 1)
    tasks: SimpleQueue[Task] = SimpleQueue()
    free_slots = Semaphore(_SLOTS_EACH)
    listener = Thread(target=_listen, args=(connection, tasks, free_slots), daemon=True)
    listener.start()
    try:
        toolkit = recipe.toolkit()
        while True:
            for result in convert_task(recipe, toolkit, tasks.get(), texts.current):
                if isinstance(result, Batch) and len(result.body) <= _SLOT_BYTES:
                    free_slots.acquire()
                    slots.current[: len(result.body)] = result.body
                    slots.advance()
                    connection.send(_InSlot(replace(result, body=b""), len(result.body)))
                else:
                    connection.send(result)
            texts.advance()
    except Exception as error:
        connection.send(error)
        listener.join()  # or the parent would meet a closed pipe before it has read the cause


def _listen(connection: Connection, tasks: SimpleQueue[Task], free_slots: Semaphore) -> None:
    """A message is a task, or None for slots that have been read."""
    try:
        while True:
            if message := connection.recv():
                tasks.put(message)
            else:
                free_slots.release(_SLOTS_A_RETURN)
    finally:
        os._exit(0)
