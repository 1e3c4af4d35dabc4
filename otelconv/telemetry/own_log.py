"""The log of a long-running otelconv, written so that it cannot feed on it.

A follower knows the lines by their mark. Where the log comes back another way, such as through a Collector and the
relay, a notice can only cause the same notice again. That one is held back, and nothing is ever written on a timer,
so the loop ends there.
"""

import math
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from otelconv.terminal import printable

# No container runtime escapes any of these characters.
OWN_LOG_MARK: Final = b"[otelconv-log]"

NOTICES_PER_WINDOW: Final = 30
WINDOW_SECONDS: Final = 60.0
MAX_LINE_CHARACTERS: Final = 2000  # A runtime cuts lines at 16 KiB, and only the first piece would have the mark.


def announce(text: str) -> None:
    """Write to standard error past the rate limit. For what is said once, such as the closing summary."""
    prefix = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {OWN_LOG_MARK.decode()}"
    lines = "".join(f"{prefix} {printable(line)[:MAX_LINE_CHARACTERS]}\n" for line in text.split("\n") if line)
    with suppress(OSError):  # A full disk or a closed pipe under the log must not stop the deliveries.
        sys.stderr.write(lines)
        sys.stderr.flush()


class Throttle:
    """Passes on a bounded number of notices in each window, and none that repeats the one before it."""

    def __init__(self, write: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._write = write
        self._clock = clock
        self._lock = threading.Lock()
        self._window_ends = -math.inf
        self._written = 0
        self._previous = ""
        self._held_back = 0

    def __call__(self, text: str) -> None:
        with self._lock:
            now = self._clock()
            if now >= self._window_ends:
                self._window_ends, self._written, self._previous = now + WINDOW_SECONDS, 0, ""
            if text == self._previous or self._written == NOTICES_PER_WINDOW:
                self._held_back += 1
                return
            note = f" (notices held back before this one: {self._held_back})" if self._held_back else ""
            self._written, self._previous, self._held_back = self._written + 1, text, 0
        self._write(text + note)


notify: Final = Throttle(announce)
