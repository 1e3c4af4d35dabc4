"""The state of delivery: of one batch, of the spans as a whole, and the totals that summaries and metrics report."""

import math
import time
from dataclasses import dataclass, field

from otelconv.batch import Batch, Signal
from otelconv.transport.result import ACCEPTED, ExportResult, ExportStatus

NOUNS: dict[Signal, str] = {"logs": "log record", "traces": "span"}


@dataclass(slots=True)
class Outcome:
    """The state of one batch's delivery. When RetryingSender has finished with it, `status` is one of these:

    ACCEPTED       Everything was acknowledged, or these are spans for a backend that takes none.
    PARTIAL        `rejected` records were refused permanently, and the others acknowledged.
    REFUSED        All were refused permanently, or these are spans that were dropped so that logs can go on.
    RETRY          The time ran out or the sender was closed, and a later attempt may succeed.
    MISCONFIGURED  The credentials, TLS or the address are at fault.
    """

    signal: Signal
    pending: list[Batch]  # These requests have no final response yet. Halving makes more than one.
    status: ExportStatus = ExportStatus.RETRY
    problem: str = ""  # This gives the cause and the remedy, and is safe to print.
    delivered: int = 0
    rejected: int = 0
    refused: list[Batch] = field(default_factory=list)  # These requests hold the rejected records.
    refusal: str = ""  # This is the reason for the first refusal.
    retry_after: float | None = None  # The backend asked for a pause of this many seconds.
    last_result: ExportResult = ACCEPTED
    failures: int = 0  # This many attempts in a row have failed.
    started_at: float = 0.0  # The last attempt began at this value of time.monotonic().
    failed_at: float = 0.0
    too_large: int | None = None  # This is the smallest size in bytes that the backend found too large.


@dataclass(slots=True)
class DeliveryStats:
    """Counts of records and spans. Any thread may read them."""

    delivered: dict[Signal, int] = field(default_factory=lambda: {"logs": 0, "traces": 0})
    refused: dict[Signal, int] = field(default_factory=lambda: {"logs": 0, "traces": 0})
    skipped_spans: int = 0  # These were not sent, because the backend takes no traces.
    lost_spans: int = 0  # These were refused, and not stored in a state folder.
    span_refusal: str = ""  # This is why the first of those were refused.
    retries: int = 0
    failing_since: float | None = None  # This is a value of time.monotonic().

    def add(self, other: "DeliveryStats") -> None:
        for signal in self.delivered:
            self.delivered[signal] += other.delivered[signal]
            self.refused[signal] += other.refused[signal]
        self.skipped_spans += other.skipped_spans
        self.lost_spans += other.lost_spans
        self.span_refusal = self.span_refusal or other.span_refusal
        self.retries += other.retries


@dataclass(slots=True)
class SpanHealth:
    """Decides when failing spans are dropped so that logs can go on. Times are values of time.monotonic()."""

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
        """Note that logs fail too, in which case the backend is down, and dropping spans would gain nothing."""
        self._logs_fail_until = time.monotonic() + retry_after
        if self.pause_is_failure:
            self.paused_until = -math.inf

    def seconds_failing_alone(self) -> float:
        if self.failing_since is None:
            return 0.0
        return max(0.0, time.monotonic() - max(self.failing_since, self._logs_fail_until))

    def pause(self, seconds: float, *, is_failure: bool) -> None:
        self.paused_until, self.pause_is_failure = time.monotonic() + seconds, is_failure
