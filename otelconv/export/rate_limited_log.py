"""Limits otelconv's notices, so that a lasting fault neither floods its log nor feeds on the lines that report it."""

import math
import threading
import time
from collections.abc import Callable

NOTICES_PER_WINDOW = 30
WINDOW_SECONDS = 60.0


class RateLimitedLog:
    """Passes on a bounded number of notices in each window, and none that repeats the one before it."""

    def __init__(self, output: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._output = output
        self._clock = clock
        self._lock = threading.Lock()
        self._quiet_until: dict[str, float] = {}  # This stays small, because topics are constants of the code.
        self._window_ends = -math.inf
        self._written = self._held_back = 0
        self._previous = ""

    def is_due(self, topic: str, interval: float = WINDOW_SECONDS) -> bool:
        """Return True at most once in `interval` seconds for each topic."""
        with self._lock:
            now = self._clock()
            if due := now >= self._quiet_until.get(topic, now):
                self._quiet_until[topic] = now + interval
        return due

    def __call__(self, text: str, topic: str | None = None, interval: float = WINDOW_SECONDS) -> None:
        if topic and not self.is_due(topic, interval):
            return
        with self._lock:
            now = self._clock()
            if now >= self._window_ends:
                self._window_ends, self._written, self._previous = now + WINDOW_SECONDS, 0, ""
            if text == self._previous or self._written == NOTICES_PER_WINDOW:
                self._held_back += 1
                return
            note = f" (notices held back before this one: {self._held_back})" if self._held_back else ""
            self._written, self._previous, self._held_back = self._written + 1, text, 0
        self._output(text + note)
