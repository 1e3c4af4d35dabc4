"""Delivers one batch: each attempt sends its first pending request, and the result decides what follows.

    ACCEPTED, PARTIAL, REFUSED  The request is finished, and its records are counted.
    RETRY                       It is sent again after a growing pause, until the deadline.
    MISCONFIGURED               It is sent again only if there is no deadline.
    TOO_LARGE                   It is replaced by its two halves. A single record counts as refused.
    UNSUPPORTED                 Spans are skipped if logs are sent too. Anything else counts as refused.

Spans that keep failing while logs succeed are dropped, so that they cannot hold up the logs.
"""

import math
import random
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from otelconv.batch import Batch, Signal
from otelconv.export.rate_limited_log import RateLimitedLog
from otelconv.export.stats import NOUNS, DeliveryStats, Outcome, SpanHealth
from otelconv.export.victorialogs import VICTORIALOGS_PATH, VictoriaLogsEncoding
from otelconv.formats.encodings import Compression, RequestEncoding
from otelconv.terminal import quantity
from otelconv.transport.client import Transport
from otelconv.transport.destination import Destination
from otelconv.transport.result import ExportResult, ExportStatus
from otelconv.transport.target import Target


@dataclass(frozen=True, slots=True)
class Timing:
    """The pauses and time limits of retrying, in seconds."""

    first_pause: float = 0.25
    longest_pause: float = 5.0
    longest_retry_after: float = 600.0  # The cap keeps one absurd Retry-After from stopping a sidecar for days.
    shortest_attempt: float = 1.0  # An attempt gets this much time even if the deadline is nearer.
    ask_about_traces: float = 30.0  # A backend without traces is asked again after at most this long.
    span_patience: float = 30.0  # Logs wait this long for spans that fail while logs do not.

    def pause(self, failures: int, retry_after: float | None) -> float:
        # The exponent is capped so that the power cannot overflow in a long outage.
        backoff = min(self.longest_pause, self.first_pause * 2.0 ** min(failures - 1, 32)) * random.uniform(0.5, 1)
        return max(backoff, min(retry_after or 0.0, self.longest_retry_after))


DEFAULT_TIMING = Timing()
MAX_FUTILE_PARTS = 16  # Halving ends once a backend has refused this many parts of a batch and accepted none.
# After spans are dropped, they pause this many times as long as their last attempt took, so logs get most of the time.
SPAN_PAUSE_FACTOR = 10
# Some backends in docs/backends.md drop a log record that is older than this, and still report success.
RISKY_AGE_HOURS = 18


@dataclass(slots=True)
class _SignalClient:
    target: Target
    transport: Transport
    encoding: RequestEncoding  # Its size limit shrinks when the backend finds a request too large.


class RetryingSender:
    """Sends batches to a destination, from any number of threads.

    If `long_running`, it asks a backend without traces again later. If `relaying`, the relay's client still has the
    records and can repeat them, so only a fault in the data counts as a refusal of logs.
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
        self.notify = RateLimitedLog(notify)
        self._long_running = long_running
        self._relaying = relaying
        self._timing = timing
        self._clients: dict[Signal, _SignalClient] = {}
        for target, wanted in ((destination.logs, logs), (destination.traces, traces)):
            if wanted:
                compression: Compression | None = "gzip" if target.gzip else None
                kind = VictoriaLogsEncoding if target.path.endswith(VICTORIALOGS_PATH) else RequestEncoding
                encoding = kind(target.protocol == "http/json", compression, max_records=max_records)
                self._clients[target.signal] = _SignalClient(target, Transport(target), encoding)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._spans = SpanHealth()
        self._failing: dict[Signal, float] = {}
        self._announced: set[Signal] = set()  # The user has been told that these signals are failing.
        for warning in destination.warnings:
            notify(warning)

    def close(self) -> None:
        """End all retrying. A request that is on its way runs to its end."""
        self._closed.set()
        for client in self._clients.values():
            client.transport.close()

    def encoding(self, signal: Signal) -> RequestEncoding | None:
        client = self._clients.get(signal)
        return client.encoding if client else None

    def fit(self, batch: Batch) -> list[Batch]:
        """Split a batch that was encoded before the backend's size limit was known."""
        encoding = self._clients[batch.signal].encoding
        if batch.count > 1 and encoding.size(batch) >= encoding.max_bytes:
            return encoding.encode(encoding.decode(batch))
        return [batch]

    def deliver(self, batch: Batch, deadline: float | None) -> Outcome:
        """Send a batch, and retry until `deadline`, which is a value of time.monotonic(), or else for ever."""
        outcome = Outcome(batch.signal, self.fit(batch))
        self.retry(outcome, deadline)
        return outcome

    def retry(self, outcome: Outcome, deadline: float | None) -> None:
        """Make attempts until nothing is pending, or no further attempt is allowed."""
        while outcome.pending:
            if outcome.failures and self._should_drop_spans(outcome, deadline):
                self._drop_spans(outcome)
                return
            if outcome.failures and not self._pause(outcome, deadline):
                return
            if self._closed.is_set():
                outcome.status, outcome.problem = ExportStatus.RETRY, "delivery was stopped"
                return
            # The deadline cuts only retries short, or a slow backend would get nothing.
            self.attempt(outcome, deadline if outcome.failures else None)

    def attempt(self, outcome: Outcome, deadline: float | None, written: Callable[[], None] = lambda: None) -> None:
        """Send the first pending request once."""
        client, batch = self._clients[outcome.signal], outcome.pending[0]
        outcome.started_at = time.monotonic()
        if batch.signal == "traces" and outcome.started_at < self._spans.paused_until:
            if self._spans.pause_is_failure:
                self._refuse_pending(outcome)
            else:
                self._skip(outcome)
        else:
            timeout = client.target.timeout
            if deadline is not None:
                timeout = min(timeout or math.inf, max(deadline - time.monotonic(), self._timing.shortest_attempt))
            self._handle_result(client.transport.send(batch.body, timeout, written), outcome, client)
        if not outcome.pending:
            self._conclude(outcome, client.target)

    def is_optional(self, signal: Signal) -> bool:
        """Return whether the run has logs to go on with if `signal` fails."""
        return signal == "traces" and "logs" in self._clients

    def refused_request(self, outcome: Outcome) -> Batch:
        """Return what was refused as one plain protobuf request. Protobuf messages merge by concatenation."""
        parts = [self._clients[outcome.signal].encoding.decode(batch) for batch in outcome.refused]
        return replace(parts[0], body=b"".join(part.body for part in parts), count=sum(part.count for part in parts))

    def _handle_result(self, result: ExportResult, outcome: Outcome, client: _SignalClient) -> None:
        target, status = client.target, self._effective_status(result, outcome.signal)
        outcome.last_result = result
        if status in (ExportStatus.RETRY, ExportStatus.MISCONFIGURED):
            outcome.status, outcome.retry_after = status, result.retry_after
            outcome.problem = f"cannot send {target.signal} to {target.url}: {result.describe(target)}"
            outcome.failures, outcome.failed_at = outcome.failures + 1, time.monotonic()
            if target.signal == "traces":
                self._spans.note_failure(result.describe(target))
            else:
                self._spans.note_failure_of_logs(min(result.retry_after or 0.0, self._timing.longest_retry_after))
            self._set_failing(target, True)
            return
        outcome.failures, outcome.retry_after = 0, None
        self._set_failing(target, False)
        if target.signal == "traces" and status is not ExportStatus.UNSUPPORTED:
            self._spans.note_success()
        hopeless = len(outcome.refused) >= MAX_FUTILE_PARTS and not outcome.delivered
        if status is ExportStatus.TOO_LARGE and outcome.pending[0].count > 1 and not hopeless:
            self._halve(outcome, client)
        elif status is ExportStatus.UNSUPPORTED and self.is_optional(target.signal):
            # The pause grows with the time since the first such answer, so a single stray 404 causes no pause.
            pause = min(self._spans.seconds_failing_alone(), self._timing.ask_about_traces)
            self._spans.note_failure(result.describe(target))
            self._spans.pause(pause if self._long_running else math.inf, is_failure=False)
            text = f"{target.url} takes no traces ({result.summary}), so only logs are sent"
            self.notify(text, "no traces", math.inf)
            self._skip(outcome)
        else:
            self._record_final_result(result, outcome, client)

    def _effective_status(self, result: ExportResult, signal: Signal) -> ExportStatus:
        status = result.status
        if status is ExportStatus.UNSUPPORTED and self.is_optional(signal):
            # A backend that has taken spans does take traces, so its 404 is a passing fault.
            return ExportStatus.RETRY if self.stats.delivered["traces"] else status
        if self._relaying and status in (ExportStatus.REFUSED, ExportStatus.UNSUPPORTED) and not result.blames_data:
            return ExportStatus.RETRY if self.is_optional(signal) else ExportStatus.MISCONFIGURED
        return status

    def _should_drop_spans(self, outcome: Outcome, deadline: float | None) -> bool:
        """Return whether to stop retrying spans, so that the logs behind them can go on."""
        if not self.is_optional(outcome.signal):
            return False
        is_overdue = self._spans.seconds_failing_alone() >= self._timing.span_patience
        if outcome.last_result.status is ExportStatus.RETRY:
            # In an outage, a batch run ends at its deadline instead, and so loses nothing if it is resumed.
            return is_overdue and self._long_running
        return is_overdue or (
            deadline is not None and (outcome.status is ExportStatus.MISCONFIGURED or outcome.failed_at >= deadline)
        )

    def _drop_spans(self, outcome: Outcome) -> None:
        target = self._clients["traces"].target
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

    def _halve(self, outcome: Outcome, client: _SignalClient) -> None:
        batch, encoding = outcome.pending[0], client.encoding
        outcome.too_large = min(encoding.size(batch), outcome.too_large or sys.maxsize)
        halving = replace(encoding, max_records=(batch.count + 1) // 2)
        outcome.pending[:1] = halving.encode(encoding.decode(batch))

    def _record_final_result(self, result: ExportResult, outcome: Outcome, client: _SignalClient) -> None:
        batch, target = outcome.pending.pop(0), client.target
        taken = result.status in (ExportStatus.ACCEPTED, ExportStatus.PARTIAL)
        rejected = min(result.rejected, batch.count) if taken else batch.count
        outcome.delivered += batch.count - rejected
        outcome.rejected += rejected
        with self._lock:
            self.stats.delivered[batch.signal] += batch.count - rejected
            self.stats.refused[batch.signal] += rejected
            # The limit is lowered only after a smaller request has succeeded, which proves that size was the fault.
            if taken and outcome.too_large and (limit := outcome.too_large * 3 // 4) < client.encoding.max_bytes:
                client.encoding = replace(client.encoding, max_bytes=limit)
        if taken and self._long_running:
            self._report_age(batch, target)
        if rejected:
            if result.status is ExportStatus.TOO_LARGE and batch.count == 1:
                size = client.encoding.size(batch)
                result = replace(result, hint=f"one record alone takes {size:,} bytes, so raise the receiver's limit")
            outcome.refused.append(batch)
            outcome.refusal = outcome.refusal or result.describe(target)
        elif result.quote:
            self.notify(f"{target.url} accepted a request with {result.describe(target)}", "warning")

    def _report_age(self, batch: Batch, target: Target) -> None:
        """Warn of old records now, because the closing summary of a long run would come too late."""
        now = time.time_ns()
        oldest = min((first for first, _ in batch.streams.values()), default=now)
        if (hours := (now - oldest) / 3600e9) > RISKY_AGE_HOURS:
            text = f"{target.url} accepted records up to {hours:,.0f} hours old; many backends then drop such records"
            self.notify(text, "old", interval=3600)

    def _conclude(self, outcome: Outcome, target: Target) -> None:
        if outcome.rejected:
            outcome.status = ExportStatus.PARTIAL if outcome.delivered else ExportStatus.REFUSED
            refused = quantity(outcome.rejected, NOUNS[outcome.signal])
            outcome.problem = f"{target.url} refused {refused}: {outcome.refusal}"
        else:
            outcome.status, outcome.problem = ExportStatus.ACCEPTED, ""

    def _pause(self, outcome: Outcome, deadline: float | None) -> bool:
        """Wait until the next attempt is due. Return False if there will be none."""
        due = outcome.failed_at + self._timing.pause(outcome.failures, outcome.retry_after)
        if self._long_running and self.is_optional(outcome.signal):
            due = min(due, outcome.failed_at + self._timing.span_patience)
        if deadline is not None:
            if outcome.status is ExportStatus.MISCONFIGURED or outcome.failed_at >= deadline:
                return False
            if outcome.retry_after and outcome.failed_at + outcome.retry_after > deadline:
                outcome.problem += f"; it asks for a pause of {outcome.retry_after:,.0f} s"
                return False
            due = min(due, deadline)
        if not self._closed.is_set() and self.notify.is_due("retrying"):
            self.notify(f"retrying: {outcome.problem}")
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
            self.notify(f"{target.url} answers again")
