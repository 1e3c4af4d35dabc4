"""Worker processes on this machine.

Text and batches pass through shared memory, since a pipe would cost a third as much as converting does. A worker
that gets ahead waits for room there, so memory is bounded whatever the text grows to.
"""

import mmap
import multiprocessing
import os
import signal
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import Semaphore, Thread

from otelconv.batch import Batch
from otelconv.core.limits import MAX_REQUEST_BYTES
from otelconv.errors import OtelconvError
from otelconv.jobs.plan import BUFFER_BYTES, Planned
from otelconv.jobs.tasks import Finished, Recipe, Result, Task, convert_task

# Each worker has a second task at hand, so that it never waits for the reading.
_TASKS_EACH = 2
_SLOTS_EACH = 20
_SLOT_BYTES = MAX_REQUEST_BYTES + 4096


@dataclass(frozen=True, slots=True)
class _InSlot:
    """A batch whose body is in the worker's next slot."""

    batch: Batch
    size: int


class Pool:
    def __init__(self, recipe: Recipe, workers: int) -> None:
        self.capacity = workers * _TASKS_EACH
        self._texts = memoryview(mmap.mmap(-1, self.capacity * BUFFER_BYTES))
        self._started = 0
        self._workers: list[_Worker] = []
        try:
            for _ in range(workers):
                self._workers.append(_Worker(recipe, self._texts, self._workers))
        except OSError:
            self.close()
            raise

    def new_buffer(self) -> memoryview:
        return _buffer(self._texts, self._started % self.capacity)

    def start(self, planned: Planned) -> Iterator[Result]:
        worker = self._workers[self._started % len(self._workers)]
        worker.send((planned.task, self._started % self.capacity))
        self._started += 1
        return worker.results()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


class _Worker:
    def __init__(self, recipe: Recipe, texts: memoryview, others: "list[_Worker]") -> None:
        context = multiprocessing.get_context("fork")
        self._slots = memoryview(mmap.mmap(-1, _SLOTS_EACH * _SLOT_BYTES))
        self._received = 0
        self._connection, theirs = context.Pipe()
        ours = [worker._connection for worker in (*others, self)]
        self._process = context.Process(target=_work, args=(recipe, texts, self._slots, theirs, ours), daemon=True)
        with warnings.catch_warnings():
            # About threads such as fsspec's, whose locks a worker never takes.
            warnings.simplefilter("ignore", DeprecationWarning)
            self._process.start()
        theirs.close()

    def send(self, message: tuple[Task, int] | None) -> None:
        try:
            self._connection.send(message)
        except OSError:
            raise self._death() from None

    def results(self) -> Iterator[Result]:
        while True:
            try:
                result = self._connection.recv()
            except (EOFError, OSError):
                raise self._death() from None
            if isinstance(result, Exception):
                raise result
            if isinstance(result, _InSlot):
                result = replace(result.batch, body=bytes(_slot(self._slots, self._received)[: result.size]))
                self._received += 1
                self.send(None)
            yield result
            if isinstance(result, Finished):
                return

    def close(self) -> None:
        self._connection.close()
        self._process.kill()
        self._process.join()

    def _death(self) -> OtelconvError:
        self._process.join(5)
        status = self._process.exitcode or 0
        cause = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return OtelconvError(f"a worker process {cause}; if memory ran out, run again with fewer --workers")


def _buffer(texts: memoryview, number: int) -> memoryview:
    return texts[number * BUFFER_BYTES : (number + 1) * BUFFER_BYTES]


def _slot(slots: memoryview, number: int) -> memoryview:
    start = number % _SLOTS_EACH * _SLOT_BYTES
    return slots[start : start + _SLOT_BYTES]


def _work(
    recipe: Recipe, texts: memoryview, slots: memoryview, connection: Connection, foreign: list[Connection]
) -> None:
    # The parent decides how a run ends. Its ends of the pipes are closed here, so that its death is seen.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for other in foreign:
        other.close()
    tasks: SimpleQueue[tuple[Task, int]] = SimpleQueue()
    free_slots = Semaphore(_SLOTS_EACH)
    Thread(target=_listen, args=(connection, tasks, free_slots), daemon=True).start()
    toolkit = recipe.toolkit()
    sent = 0
    try:
        while True:
            task, buffer = tasks.get()
            for result in convert_task(recipe, toolkit, task, _buffer(texts, buffer)):
                if isinstance(result, Batch) and len(result.body) <= _SLOT_BYTES:
                    free_slots.acquire()
                    _slot(slots, sent)[: len(result.body)] = result.body
                    sent += 1
                    connection.send(_InSlot(replace(result, body=b""), len(result.body)))
                else:
                    connection.send(result)
    except OSError:
        pass
    except Exception as error:
        connection.send(error)


def _listen(connection: Connection, tasks: SimpleQueue[tuple[Task, int]], free_slots: Semaphore) -> None:
    """A message is a task, or None for a slot that has been read."""
    try:
        while True:
            if message := connection.recv():
                tasks.put(message)
            else:
                free_slots.release()
    except (EOFError, OSError):
        os._exit(0)
