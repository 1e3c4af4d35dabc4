"""Worker processes on this machine.

Text and batches pass through shared memory, since a pipe would cost a third as much as converting does. A worker
that gets ahead waits for room there, so memory is bounded whatever the text grows to.
"""

import gc
import mmap
import os
import signal
import warnings
from collections.abc import Iterator, Mapping
from itertools import cycle, pairwise
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from threading import Thread
from typing import NamedTuple

from otelconv.batch import Batch, Signal
from otelconv.errors import OtelconvError
from otelconv.jobs.executors import Executor
from otelconv.jobs.plan import BUFFER_BYTES, TaskWithData
from otelconv.jobs.slots import SLOT_BYTES, Slots
from otelconv.jobs.tasks import PackedFragments, Result, Task, TaskDone, WorkerConfig, convert_task

# Each worker has a second task at hand, so that it never waits for the reading.
_TASKS_EACH = 2
# The parent keeps the shared pages of this many workers mapped. Mapping the others anew each time bounds its size.
_RESIDENT_WORKERS = 2


class _BatchInSlot(NamedTuple):
    """A batch whose body is in one of the worker's slots."""

    signal: Signal
    slot: int
    size: int
    records: int
    streams: Mapping[int, tuple[int, int]]


class _RunsInSlot(NamedTuple):
    slot: int
    size: int


class Pool(Executor):
    def __init__(self, config: WorkerConfig, workers: int) -> None:
        self._started = 0
        self._workers: list[_Worker] = []
        try:
            for number in range(workers):
                self._workers.append(_Worker(config, keep_mapped=number < _RESIDENT_WORKERS))
        except BaseException:
            self.close()
            raise

    @property
    def capacity(self) -> int:
        return len(self._workers) * _TASKS_EACH

    def new_buffer(self) -> memoryview:
        return memoryview(self._workers[self._started % len(self._workers)].texts[0])

    def start(self, planned: TaskWithData) -> Iterator[Result]:
        worker = self._workers[self._started % len(self._workers)]
        self._started += 1
        return worker.start(planned.task)

    def close(self) -> None:
        for worker in self._workers:
            worker.end()


class _Worker:
    def __init__(self, config: WorkerConfig, keep_mapped: bool) -> None:
        self.texts = [mmap.mmap(-1, BUFFER_BYTES) for _ in range(_TASKS_EACH)]  # the next task's comes first
        self._slots = Slots(keep_mapped)
        self._keep_mapped = keep_mapped
        self._status: int | None = None
        self._connection, theirs = Pipe()
        with warnings.catch_warnings():
            # About threads such as fsspec's and the senders, whose locks a worker never takes.
            warnings.simplefilter("ignore", DeprecationWarning)
            self._pid = os.fork()
        if self._pid == 0:
            try:
                _work(config, self.texts, self._slots, theirs)
            finally:
                os._exit(1)
        theirs.close()

    def start(self, task: Task) -> Iterator[Result]:
        try:
            self._connection.send(task)
        except OSError:
            raise self._death() from None
        if not self._keep_mapped:
            self.texts[0].madvise(mmap.MADV_DONTNEED)
        self.texts.append(self.texts.pop(0))
        return self._results()

    def end(self) -> int:
        """Return its exit status, or minus the signal that ended it."""
        if self._status is None:
            self._connection.close()
            os.kill(self._pid, signal.SIGKILL)
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._status

    def _results(self) -> Iterator[Result]:
        while True:
            try:
                result = self._connection.recv()
            except (EOFError, OSError):
                raise self._death() from None
            if isinstance(result, Exception):
                raise result
            if isinstance(result, _BatchInSlot):
                body = self._slots.body(result.slot, result.size)
                result = Batch(result.signal, body, result.records, result.streams)
            elif isinstance(result, _RunsInSlot):
                result = PackedFragments(bytes(self._slots.body(result.slot, result.size)))
            yield result
            if isinstance(result, TaskDone):
                return

    def _death(self) -> OtelconvError:
        status = self.end()
        cause = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return OtelconvError(f"a worker process {cause}; if memory ran out, run again with fewer --workers")


def _work(config: WorkerConfig, texts: list[mmap.mmap], slots: Slots, connection: Connection) -> None:
    # The parent decides how a run ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Holding the parent's descriptors would hide its death, and keep its locks and sockets. The objects that
    # owned them must then never be collected.
    gc.freeze()
    kept = [2, *sorted([connection.fileno(), slots.returned.fileno()]), max(map(int, os.listdir("/dev/fd"))) + 1]
    for below, above in pairwise(kept):
        os.closerange(below + 1, above)
    tasks: SimpleQueue[Task] = SimpleQueue()
    listener = Thread(target=_listen, args=(connection, tasks), daemon=True)
    listener.start()
    try:
        context = config.context()
        for text in cycle(texts):
            for result in convert_task(config, context, tasks.get(), memoryview(text)):
                connection.send(_slotted(result, slots))
    except Exception as error:
        connection.send(error)
        listener.join()  # or the parent would meet a closed pipe before it has read the cause


def _slotted(result: Result, slots: Slots) -> Result | _BatchInSlot | _RunsInSlot:
    if isinstance(result, Batch) and len(result.body) <= SLOT_BYTES:
        return _BatchInSlot(result.signal, slots.fill(result.body), len(result.body), result.count, result.streams)
    if isinstance(result, PackedFragments) and 0 < len(result.packed) <= SLOT_BYTES:
        return _RunsInSlot(slots.fill(result.packed), len(result.packed))
    return result


def _listen(connection: Connection, tasks: SimpleQueue[Task]) -> None:
    """Takes tasks also while the worker waits for the parent, who would otherwise block on a long one."""
    try:
        while True:
            tasks.put(connection.recv())
    finally:
        os._exit(0)
