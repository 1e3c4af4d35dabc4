"""The bound on what the relay has in hand, shared by its listeners.

A request takes its place before its body is read, at the most that the body can weigh. While it is still arriving it
can be turned out, but only if it is slow and another request is waiting. Once it has arrived it stays until answered.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Final

from otelconv.relay.rejections import TryLater
from otelconv.relay.settings import Limits

FULL: Final = "the relay is full; try again"
STOPPING: Final = "the relay is stopping; try again"


@dataclass(eq=False, slots=True)
class Reservation:
    size: int
    since: float
    hang_up: Callable[[], object]
    arrived: bool = False


class AdmissionController:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._changed = threading.Condition()
        self._places: list[Reservation] = []  # Oldest first.
        self._waiting = 0
        self.is_open = True

    @property
    def most_callers(self) -> int:
        """How many threads can be inside or waiting at once. Any further one is refused without a wait."""
        return 2 * self._limits.requests_in_hand

    @contextmanager
    def admit(self, size: int, hang_up: Callable[[], object]) -> Iterator[Reservation]:
        """Hold a place for up to `size` bytes. `hang_up` must make the reading of the body fail."""
        with self._changed:
            self._wait_for_room(size)
            place = Reservation(size, time.monotonic(), hang_up)
            self._places.append(place)
        try:
            yield place
        finally:
            with self._changed:
                if place in self._places:
                    self._places.remove(place)
                self._changed.notify_all()

    def settle(self, place: Reservation, size: int) -> None:
        """Record that the request has arrived, and what it weighs now."""
        with self._changed:
            if place not in self._places:
                raise TryLater(FULL if self.is_open else STOPPING)
            place.size, place.arrived = size, True
            self._changed.notify_all()

    def check_overdraft(self) -> None:
        """Requests grow when they are decompressed and converted. Call this before letting one more do so."""
        if self.load()[0] > self._limits.bytes_in_hand:
            raise TryLater(FULL)

    def load(self) -> tuple[int, float]:
        """Return the bytes of the requests that have arrived, and the age of the oldest in seconds."""
        with self._changed:
            arrived = [place for place in self._places if place.arrived]
            return sum(place.size for place in arrived), time.monotonic() - arrived[0].since if arrived else 0.0

    def close(self) -> None:
        """Let nobody else in, and turn out what has not arrived yet."""
        with self._changed:
            self.is_open = False
            while arriving := self._longest_arriving():
                self._turn_out(arriving)
            self._changed.notify_all()

    def wait_until_empty(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._places, seconds)

    def _wait_for_room(self, size: int) -> None:
        deadline = time.monotonic() + self._limits.wait_seconds
        while self.is_open:
            if self._fits(size):
                return
            now = time.monotonic()
            arriving = self._longest_arriving()
            slow_from = arriving.since + self._limits.slow_seconds if arriving else deadline
            if arriving and now >= slow_from:
                self._turn_out(arriving)
            elif now >= deadline or self._waiting >= self._limits.requests_in_hand:
                raise TryLater(FULL)
            else:
                self._waiting += 1
                self._changed.wait(min(deadline, slow_from) - now)
                self._waiting -= 1
        raise TryLater(STOPPING)

    def _fits(self, size: int) -> bool:
        held = sum(place.size for place in self._places)
        return len(self._places) < self._limits.requests_in_hand and held + size <= self._limits.bytes_in_hand

    def _longest_arriving(self) -> Reservation | None:
        return next((place for place in self._places if not place.arrived), None)

    def _turn_out(self, place: Reservation) -> None:
        self._places.remove(place)
        place.hang_up()
