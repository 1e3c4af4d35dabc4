"""Get one batch to the backend: retries, halving, and the rules that keep spans from holding up logs."""

import math
import random
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from otelconv.batch import Batch, Signal
from otelconv.export.rate_limited_log import RateLimitedLog, describe
from otelconv.export.span_health import SpanHealth
from otelconv.export.stats import NOUNS, DeliveryStats, Outcome
from otelconv.export.victorialogs import VICTORIALOGS_PATH, FlatEncoding
from otelconv.formats.encodings import Compression, RequestEncoding
from otelconv.terminal import quantity
from otelconv.transport.client import Transport
from otelconv.transport.destination import Destination
from otelconv.transport.result import ExportResult, ExportStatus
from otelconv.transport.target import Target


@dataclass(frozen=True, slots=True)
class Timing:
    """In seconds."""

    first_pause: float = 0.25
    longest_pause: float = 5.0
    longest_retry_after: float = 600.0  # so that one wild header cannot stop a sidecar for days
    shortest_attempt: float = 1.0  # what an attempt gets when the deadline is nearer than that
    ask_about_traces: float = 30.0  # the longest pause before a backend without traces is asked again
    span_patience: float = 30.0  # how long logs wait for spans that fail while logs do not

    def pause(self, failures: int, retry_after: float | None) -> float:
        backoff = min(self.longest_pause, self.first_pause * 2.0 ** min(failures - 1, 32)) * random.uniform(0.5, 1)
        return max(backoff, min(retry_after or 0.0, self.longest_retry_after))


DEFAULT_TIMING = Timing()
MAX_FUTILE_PARTS = (
    16  # a backend that finds this many single records too large, and takes none, is not asked about each
)
# After spans are given up, they pause this many times as long as their last attempt took, so logs get most of the time.
SPAN_PAUSE_FACTOR = 10
# The shortest age at which a backend in docs/backends.md drops a log record and still reports success.
RISKY_AGE_HOURS = 18


@dataclass(slots=True)
class _Route:
    target: Target
    sink: Transport
    encoding: RequestEncoding  # shrinks when the backend says "too large"


class RetryingSender:
    """Thread-safe. A `lasting` courier, a sidecar's or the relay's, asks again later whether traces are taken.

    A `relaying` one has a sender that can repeat a request, so only a fault in the data counts as a refusal of logs.
    """

    def __init__(
        self,
        destination: Destination,
        *,
        logs: bool = True,
        traces: bool = True,
        long_running: bool = False,
        relaying: bool = False,
        notify: Callable[[str], None],
        max_records: int = sys.maxsize,
        timing: Timing = DEFAULT_TIMING,
    ) -> None:
        self.stats = DeliveryStats()
        self.notices = RateLimitedLog(notify)
        self._long_running = long_running
        self._relaying = relaying
        self._timing = timing
        self._routes: dict[Signal, _Route] = {}
        for target, wanted in ((destination.logs, logs), (destination.traces, traces)):
            if wanted:
                compression: Compression | None = "gzip" if target.gzip else None
                kind = FlatEncoding if target.path.endswith(VICTORIALOGS_PATH) else RequestEncoding
                encoding = kind(target.protocol == "http/json", compression, max_records=max_records)
                self._routes[target.signal] = _Route(target, Transport(target), encoding)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._spans = SpanHealth()
        self._failing: dict[Signal, float] = {}
        self._announced: set[Signal] = set()  # failing, and the user has been told
        for warning in destination.warnings:
            notify(warning)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End all retrying. A request that is on its way runs to its end."""
        self._closed.set()
        for route in self._routes.values():
            route.sink.close()

    def encoding(self, signal: Signal) -> RequestEncoding | None:
        route = self._routes.get(signal)
        return route.encoding if route else None

    def fit(self, batch: Batch) -> list[Batch]:
        """Cut a batch that was encoded before the backend's size limit was known."""
        encoding = self._routes[batch.signal].encoding
        if batch.count > 1 and encoding.size(batch) >= encoding.max_bytes:
            return encoding.encode(encoding.decode(batch))
        return [batch]

    def deliver(self, batch: Batch, deadline: float | None) -> Outcome:
        """Retry until `deadline`, by time.monotonic(). Without one, retry for ever, also when BLOCKED."""
        outcome = Outcome(batch.signal, self.fit(batch))
        self.persist(outcome, deadline)
        return outcome

    def persist(self, outcome: Outcome, deadline: float | None) -> None:
        """Go on until nothing is pending or there is no hope."""
        while outcome.pending:
            if outcome.failures and self._must_give_way(outcome, deadline):
                self._give_up_spans(outcome)
                return
            if outcome.failures and not self._pause(outcome, deadline):
                return
            if self._closed.is_set():
                outcome.verdict, outcome.problem = ExportStatus.RETRY, "delivery was stopped"
                return
            # The deadline cuts only retries short, or a slow backend would get nothing.
            self.attempt(outcome, deadline if outcome.failures else None)

    def attempt(self, outcome: Outcome, deadline: float | None, written: Callable[[], None] = lambda: None) -> None:
        """Send the first pending request once."""
        route, batch = self._routes[outcome.signal], outcome.pending[0]
        outcome.started_at = time.monotonic()
        if batch.signal == "traces" and outcome.started_at < self._spans.paused_until:
            if self._spans.pause_is_failure:
                self._refuse_pending(outcome)
            else:
                self._skip(outcome)
        else:
            timeout = route.target.timeout
            if deadline is not None:
                timeout = min(timeout or math.inf, max(deadline - time.monotonic(), self._timing.shortest_attempt))
            self._take(route.sink.send(batch.body, timeout, written), outcome, route)
        if not outcome.pending:
            self._conclude(outcome, route.target)

    def is_optional(self, signal: Signal) -> bool:
        """Whether the run has logs to go on with if `signal` fails."""
        return signal == "traces" and "logs" in self._routes

    def refused_request(self, outcome: Outcome) -> Batch:
        """Return what was refused as one plain protobuf request. Protobuf messages merge by concatenation."""
        parts = [self._routes[outcome.signal].encoding.decode(batch) for batch in outcome.refused]
        return replace(parts[0], body=b"".join(part.body for part in parts), count=sum(part.count for part in parts))

    def _take(self, answer: ExportResult, outcome: Outcome, route: _Route) -> None:
        target, verdict = route.target, self._verdict(answer, outcome.signal)
        outcome.last_answer = answer
        if verdict in (ExportStatus.RETRY, ExportStatus.MISCONFIGURED):
            outcome.verdict, outcome.retry_after = verdict, answer.retry_after
            outcome.problem = f"cannot send {target.signal} to {target.url}: {describe(answer, target)}"
            outcome.failures, outcome.failed_at = outcome.failures + 1, time.monotonic()
            if target.signal == "traces":
                self._spans.note_failure(describe(answer, target))
            else:
                self._spans.note_failure_of_logs(min(answer.retry_after or 0.0, self._timing.longest_retry_after))
            self._set_failing(target, True)
            return
        outcome.failures, outcome.retry_after = 0, None
        self._set_failing(target, False)
        if target.signal == "traces" and verdict is not ExportStatus.UNSUPPORTED:
            self._spans.note_success()
        hopeless = len(outcome.refused) >= MAX_FUTILE_PARTS and not outcome.delivered
        if verdict is ExportStatus.TOO_LARGE and outcome.pending[0].count > 1 and not hopeless:
            self._halve(outcome, route)
        elif verdict is ExportStatus.UNSUPPORTED and self.is_optional(target.signal):
            # The pause grows with the time since the first such answer, so a single stray 404 causes no pause.
            pause = min(self._spans.seconds_failing_alone(), self._timing.ask_about_traces)
            self._spans.note_failure(describe(answer, target))
            self._spans.pause(pause if self._long_running else math.inf, is_failure=False)
            text = f"{target.url} takes no traces ({answer.what}), so only logs are sent"
            self.notices.tell("no traces", text, math.inf)
            self._skip(outcome)
        else:
            self._settle(answer, outcome, route)

    def _verdict(self, answer: ExportResult, signal: Signal) -> ExportStatus:
        verdict = answer.verdict
        if verdict is ExportStatus.UNSUPPORTED and self.is_optional(signal):
            # A backend that has taken spans does take traces, so its 404 is a passing fault.
            return ExportStatus.RETRY if self.stats.delivered["traces"] else verdict
        if self._relaying and verdict in (ExportStatus.REFUSED, ExportStatus.UNSUPPORTED) and not answer.blames_data:
            return ExportStatus.RETRY if self.is_optional(signal) else ExportStatus.MISCONFIGURED
        return verdict

    def _must_give_way(self, outcome: Outcome, deadline: float | None) -> bool:
        """Whether to stop retrying spans, so that the logs behind them can go on."""
        if not self.is_optional(outcome.signal):
            return False
        is_overdue = self._spans.seconds_failing_alone() >= self._timing.span_patience
        if outcome.last_answer.verdict is ExportStatus.RETRY:
            # In an outage, a batch run ends at its deadline instead, and so loses nothing if it is resumed.
            return is_overdue and self._long_running
        return is_overdue or (
            deadline is not None and (outcome.verdict is ExportStatus.MISCONFIGURED or outcome.failed_at >= deadline)
        )

    def _give_up_spans(self, outcome: Outcome) -> None:
        target = self._routes["traces"].target
        asked = min(outcome.retry_after or 0.0, self._timing.longest_retry_after)
        if self._spans.seconds_failing_alone() >= self._timing.span_patience:
            self._spans.pause(max(asked, SPAN_PAUSE_FACTOR * (outcome.failed_at - outcome.started_at)), is_failure=True)
        with self._lock:
            self._announced.discard("traces")
        self._set_failing(target, False)
        self._refuse_pending(outcome)
        self._conclude(outcome, target)

    def _refuse_pending(self, outcome: Outcome) -> None:
        count = sum(batch.count for batch in outcome.pending)
        outcome.refused += outcome.pending
        outcome.pending = []
        outcome.rejected += count
        outcome.refusal = outcome.refusal or self._spans.problem
        with self._lock:
            self.stats.refused["traces"] += count

    def _skip(self, outcome: Outcome) -> None:
        with self._lock:
            self.stats.skipped_spans += outcome.pending.pop(0).count

    def _halve(self, outcome: Outcome, route: _Route) -> None:
        batch, encoding = outcome.pending[0], route.encoding
        outcome.too_large = min(encoding.size(batch), outcome.too_large or sys.maxsize)
        halving = replace(encoding, max_records=(batch.count + 1) // 2)
        outcome.pending[:1] = halving.encode(encoding.decode(batch))

    def _settle(self, answer: ExportResult, outcome: Outcome, route: _Route) -> None:
        batch, target = outcome.pending.pop(0), route.target
        taken = answer.verdict in (ExportStatus.ACCEPTED, ExportStatus.PARTIAL)
        rejected = min(answer.rejected, batch.count) if taken else batch.count
        outcome.delivered += batch.count - rejected
        outcome.rejected += rejected
        with self._lock:
            self.stats.delivered[batch.signal] += batch.count - rejected
            self.stats.refused[batch.signal] += rejected
            # Only a smaller request's success shows that size was the trouble.
            if taken and outcome.too_large and (limit := outcome.too_large * 3 // 4) < route.encoding.max_bytes:
                route.encoding = replace(route.encoding, max_bytes=limit)
        if taken and self._long_running:
            self._report_age(batch, target)
        if rejected:
            if answer.verdict is ExportStatus.TOO_LARGE and batch.count == 1:
                size = route.encoding.size(batch)
                answer = replace(answer, hint=f"one record alone takes {size:,} bytes, so raise the receiver's limit")
            outcome.refused.append(batch)
            outcome.refusal = outcome.refusal or describe(answer, target)
        elif answer.quote:
            self.notices.tell("warning", f"{target.url} accepted a request with {describe(answer, target)}")

    def _report_age(self, batch: Batch, target: Target) -> None:
        """A batch run says this in its summary, which a long run would give too late."""
        now = time.time_ns()
        oldest = min((first for first, _ in batch.streams.values()), default=now)
        if (hours := (now - oldest) / 3600e9) > RISKY_AGE_HOURS:
            text = f"{target.url} accepted records up to {hours:,.0f} hours old; many backends then drop such records"
            self.notices.tell("old", text, 3600)

    def _conclude(self, outcome: Outcome, target: Target) -> None:
        if outcome.rejected:
            outcome.verdict = ExportStatus.PARTIAL if outcome.delivered else ExportStatus.REFUSED
            refused = quantity(outcome.rejected, NOUNS[outcome.signal])
            outcome.problem = f"{target.url} refused {refused}: {outcome.refusal}"
        else:
            outcome.verdict, outcome.problem = ExportStatus.ACCEPTED, ""

    def _pause(self, outcome: Outcome, deadline: float | None) -> bool:
        """Wait until the next attempt is due. Return False if there will be none."""
        due = outcome.failed_at + self._timing.pause(outcome.failures, outcome.retry_after)
        if self._long_running and self.is_optional(outcome.signal):
            due = min(due, outcome.failed_at + self._timing.span_patience)
        if deadline is not None:
            if outcome.verdict is ExportStatus.MISCONFIGURED or outcome.failed_at >= deadline:
                return False
            if outcome.retry_after and outcome.failed_at + outcome.retry_after > deadline:
                outcome.problem += f"; it asks for a pause of {outcome.retry_after:,.0f} s"
                return False
            due = min(due, deadline)
        if not self._closed.is_set() and self.notices.tell("retrying", f"retrying: {outcome.problem}"):
            self._announced.add(outcome.signal)
        if self._closed.wait(max(0.0, due - time.monotonic())):
            return False
        with self._lock:
            self.stats.retries += 1
        return True

    def _set_failing(self, target: Target, failing: bool) -> None:
        with self._lock:
            recovered = not failing and target.signal in self._announced
            if failing:
                self._failing.setdefault(target.signal, time.monotonic())
            else:
                self._failing.pop(target.signal, None)
                self._announced.discard(target.signal)
            self.stats.failing_since = min(self._failing.values(), default=None)
        if recovered:
            self.notices.tell("recovered", f"{target.url} answers again", 0)
