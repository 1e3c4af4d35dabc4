"""Delivers what was read in rounds. A round is the batches of one step of the follower, and then their checkpoint.

A round starts only once the one before is acknowledged and saved, so a kill repeats at most one. Delivery runs in
another thread: the reader must go on opening new files while the backend is down, or they could be deleted unseen.
"""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from typing import Final

from otelconv.batch import Batch, Encoding, Exporter, Signal

MAX_ROUNDS: Final = 2  # One round is being delivered while the next is ready.
MAX_REQUEST_BYTES: Final = 200_000  # The core keeps several buffers of a request's size.


@dataclass(frozen=True, slots=True)
class _SmallRequests:
    """An encoding that asks the core for smaller requests than the backend would take."""

    _encoding: Encoding

    @property
    def request_bytes(self) -> int:
        return min(self._encoding.request_bytes, MAX_REQUEST_BYTES)

    def encode(self, request: Batch) -> list[Batch]:
        return self._encoding.encode(request)


@dataclass(frozen=True, slots=True)
class _Round:
    began_at: float
    text_bytes: int
    delivery: Future[None]


class CheckpointedBatches:
    """An exporter that collects batches into rounds and never blocks. `executor` must run one job at a time."""

    def __init__(self, exporter: Exporter, executor: Executor) -> None:
        self._exporter = exporter
        self._executor = executor
        self.batches: list[Batch] = []
        self._pending: deque[_Round] = deque()
        self._failed = False

    @property
    def has_capacity(self) -> bool:
        return len(self._pending) < MAX_ROUNDS

    @property
    def pending_bytes(self) -> int:
        return sum(each.text_bytes for each in self._pending)

    @property
    def pending_since(self) -> float | None:
        return self._pending[0].began_at if self._pending else None

    def encoding(self, signal: Signal) -> Encoding | None:
        encoding = self._exporter.encoding(signal)
        return _SmallRequests(encoding) if encoding else None

    def submit(self, batch: Batch) -> None:
        self.batches.append(batch)

    def on_acknowledged(self, callback: Callable[[], None], text_bytes: int = 0) -> None:
        batches, self.batches = self.batches, []
        delivery = self._executor.submit(self._deliver, batches, callback)
        self._pending.append(_Round(time.monotonic(), text_bytes, delivery))

    def flush(self, timeout: float | None = None) -> None:
        self._wait(len(self._pending), timeout)

    def wait_for_capacity(self, timeout: float) -> None:
        """Wait until another round may start. Finished rounds are removed, and their errors are raised."""
        self._wait(0 if self.has_capacity else 1, timeout)

    def _wait(self, count: int, timeout: float | None) -> None:
        wait([each.delivery for each in self._pending][:count], timeout)
        while self._pending and self._pending[0].delivery.done():
            self._pending.popleft().delivery.result()

    def _deliver(self, batches: list[Batch], callback: Callable[[], None]) -> None:
        if self._failed:
            return
        self._failed = True  # If this round raises, no later one may save a position past it.
        for batch in batches:
            self._exporter.submit(batch)
        self._exporter.flush()
        callback()
        self._failed = False
