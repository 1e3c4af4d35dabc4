"""Tracks whether a backend fails on spans alone, which decides when spans are dropped so that logs can go on."""

import math
import time
from dataclasses import dataclass


@dataclass(slots=True)
class SpanHealth:
    """Since when spans have been failing, and until when none are sent. Times are values of time.monotonic()."""

    failing_since: float | None = None
    paused_until: float = -math.inf
    pause_is_failure: bool = False  # If false, spans are paused because the backend seems to take no traces.
    problem: str = ""
    _logs_fail_until: float = -math.inf

    def note_success(self) -> None:
        self.failing_since = None

    def note_failure(self, problem: str) -> None:
        self.problem = problem
        if self.failing_since is None:
            self.failing_since = time.monotonic()

    def note_failure_of_logs(self, retry_after: float) -> None:
        """Stop blaming the spans: if logs fail too, the backend is down, and dropping spans would gain nothing."""
        self._logs_fail_until = time.monotonic() + retry_after
        if self.pause_is_failure:
            self.paused_until = -math.inf

    def seconds_failing_alone(self) -> float:
        if self.failing_since is None:
            return 0.0
        return max(0.0, time.monotonic() - max(self.failing_since, self._logs_fail_until))

    def pause(self, seconds: float, *, is_failure: bool) -> None:
        self.paused_until, self.pause_is_failure = time.monotonic() + seconds, is_failure
