"""Deliver what was read in rounds, each followed by its checkpoint.

A round starts only once the one before is acknowledged and saved, so a kill repeats at most one. That happens in
another thread: the reader must go on opening new files while the backend is down, or they could be deleted unseen.
"""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from typing import Final

from otelconv.batch import Batch, Encoding, Exporter, Signal

MAX_ROUNDS: Final = 2  # one on its way, one ready


@dataclass(frozen=True, slots=True)
class _Round:
    began_at: float
    text_bytes: int
    delivery: Future[None]


class CheckpointedBatches:
    """An outlet that never blocks, and in which a mark ends a round. `executor` must run one job at a time."""

    def __init__(self, exporter: Exporter, executor: Executor) -> None:
        self._exporter = exporter
        self._executor = executor
        self._batches: list[Batch] = []
        self._pending: deque[_Round] = deque()
        self._failed = False

    @property
    def has_room(self) -> bool:
        return len(self._pending) < MAX_ROUNDS

    @property
    def has_batches(self) -> bool:
        return bool(self._batches)

    @property
    def pending_bytes(self) -> int:
        return sum(each.text_bytes for each in self._pending)

    @property
    def pending_since(self) -> float | None:
        return self._pending[0].began_at if self._pending else None

    def encoding(self, signal: Signal) -> Encoding | None:
        return self._exporter.encoding(signal)

    def submit(self, batch: Batch) -> None:
        self._batches.append(batch)

    def mark(self, reached: Callable[[], None], text_bytes: int = 0) -> None:
        batches, self._batches = self._batches, []
        self._pending.append(
            _Round(time.monotonic(), text_bytes, self._executor.submit(self._deliver, batches, reached))
        )

    def flush(self, timeout: float | None = None) -> None:
        self._wait(len(self._pending), timeout)

    def wait_for_room(self, timeout: float) -> None:
        """Also takes note of the rounds that have ended, and raises what one has raised."""
        self._wait(0 if self.has_room else 1, timeout)

    def _wait(self, count: int, timeout: float | None) -> None:
        wait([each.delivery for each in self._pending][:count], timeout)
        while self._pending and self._pending[0].delivery.done():
            self._pending.popleft().delivery.result()

    def _deliver(self, batches: list[Batch], reached: Callable[[], None]) -> None:
        if self._failed:
            return
        self._failed = True  # until the end is reached, so that no later round saves a position past this one
        for batch in batches:
            self._exporter.submit(batch)
        self._exporter.flush()
        reached()
        self._failed = False
