"""The outlet of `otelconv send`: several requests in flight, started in order.

A batch starts once there is room, the one before it is written, none of its signal is being retried, and its streams
allow it. Until then `submit` blocks, so the only batches in memory are those in flight. A signal's batches that need
more than one attempt take turns, oldest first. A batch that ends the run stays unacknowledged, so no later mark is
ever reached.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import Self

from otelconv.batch import Batch, Signal
from otelconv.errors import OtelconvError, UsageError
from otelconv.export.concurrency import ConcurrencyLimit
from otelconv.export.order import StreamOrder
from otelconv.export.retry import DEFAULT_TIMING, RetryingSender, Timing
from otelconv.export.stats import Outcome
from otelconv.formats.encodings import RequestEncoding
from otelconv.terminal import quantity
from otelconv.transport.destination import Destination
from otelconv.transport.result import ExportStatus

MAX_MARKS = 64  # that wait for an acknowledgement
ABORT_CHECK = 0.1  # seconds; a signal handler can set a flag, but cannot safely take a lock to wake a waiter
GRACE = 2.0  # seconds that a failed run waits for the answers still due, to count them


class OtlpExporter:
    """An Outlet for one submitting thread. Leaving its `with` block without an exception drains it.

    With `retry_for=None` it serves a sidecar: it retries for ever, also on 401 and 403, and asks again about traces.
    `keep_refused` gets what was refused for good, as plain protobuf. If it returns, the batch is dealt with; if it
    raises OSError, it is called again. Without it, a refusal ends the run. Refused spans never end or hold up a run
    that also sends logs: they are kept if that works at once, and a batch run that lost some fails at its end.
    """

    def __init__(
        self,
        destination: Destination,
        *,
        logs: bool = True,
        traces: bool = True,
        retry_for: float | None,
        in_flight: int | None = None,
        rate: float | None = None,
        notify: Callable[[str], None],
        keep_refused: Callable[[Batch], None] | None = None,
        timing: Timing = DEFAULT_TIMING,
    ) -> None:
        if not (in_flight is None or in_flight > 0) or not (rate is None or rate > 0):
            raise UsageError("the rate and the number of requests in flight must be above zero")
        self._sender = RetryingSender(
            destination,
            logs=logs,
            traces=traces,
            long_running=retry_for is None,
            notify=notify,
            max_records=max(1, int(min(rate or sys.maxsize, sys.maxsize))),  # a second's worth
            timing=timing,
        )
        self.stats = self._sender.stats
        self.is_waiting_for_disk = False  # to keep refused logs
        self._destination = destination
        self._retry_for = retry_for
        self._rate = rate
        self._keep_refused = keep_refused
        self._timing = timing
        self._next_start = 0.0
        self._aborted = False
        self._span_refusal = ""
        self._jobs: SimpleQueue[tuple[int, Batch] | None] = SimpleQueue()
        self._senders = 0

        self._changed = threading.Condition()  # guards all below
        self._submitted = 0
        self._unacknowledged: dict[int, Batch] = {}  # by number, oldest first
        self._running = 0
        self._writing: int | None = None
        self._troubled: dict[Signal, set[int]] = {"logs": set(), "traces": set()}
        self._order = StreamOrder()
        self._window = ConcurrencyLimit(in_flight)
        self._marks: deque[tuple[int, Callable[[], None]]] = deque()  # each with the number of batches before it
        self._marking = False
        self._marks_stopped = False
        self._failure: Exception | None = None
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self.flush()
                self._check_spans()
        finally:
            self._close()

    def encoding(self, signal: Signal) -> RequestEncoding | None:
        return self._sender.encoding(signal)

    def submit(self, batch: Batch) -> None:
        for part in self._sender.fit(batch):
            self._start(part)

    def mark(self, reached: Callable[[], None]) -> None:
        with self._changed:
            self._wait(lambda: len(self._marks) < MAX_MARKS)
            self._marks.append((self._submitted, reached))
        self._reach_marks()

    def flush(self) -> None:
        with self._changed:
            self._wait(lambda: not self._unacknowledged and not self._marks)

    def abort(self) -> None:
        """Give up now: calls raise OtelconvError. Safe in any thread and in a signal handler."""
        self._aborted = True

    def _start(self, batch: Batch) -> None:
        with self._changed:
            self._wait(lambda: self._may_start(batch), self._next_start)
            number = self._writing = self._submitted
            self._submitted += 1
            self._unacknowledged[number] = batch
            self._running += 1
            if self._senders < len(self._unacknowledged):
                self._senders += 1
                # A daemon, since a request to a silent server must not hold up the exit.
                threading.Thread(target=self._serve, name="otelconv-sender", daemon=True).start()
        if self._rate:
            self._next_start = time.monotonic() + batch.count / self._rate
        self._jobs.put((number, batch))

    def _may_start(self, batch: Batch) -> bool:
        return (
            len(self._unacknowledged) < self._window.size
            and self._writing is None
            and not self._troubled["logs"]
            and not self._troubled[batch.signal]
            and not self._order.must_wait(batch, self._unacknowledged.values())
        )

    def _wait(self, ready: Callable[[], bool], not_before: float = 0.0) -> None:
        while True:
            if self._failure:
                raise self._failure
            if self._aborted or self._closed:
                raise OtelconvError(f"stopped before {self._destination.identity} had acknowledged everything")
            early = not_before - time.monotonic()
            if early <= 0 and ready():
                return
            self._changed.wait(min(early, ABORT_CHECK) if early > 0 else ABORT_CHECK)

    def _serve(self) -> None:
        while job := self._jobs.get():
            try:
                self._send(*job)
                self._reach_marks()
            except Exception as error:
                self._fail(error)
            del job  # or an idle thread would hold on to the body
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _send(self, number: int, batch: Batch) -> None:
        outcome = Outcome(batch.signal, [batch])
        troubled = self._troubled[batch.signal]
        started = time.monotonic()
        self._sender.attempt(outcome, None, lambda: self._written(number))
        accepted = outcome.verdict is ExportStatus.ACCEPTED
        if not accepted or outcome.delivered:  # skipped spans say nothing of the distance
            with self._changed:
                self._window.note(time.monotonic() - started, accepted)
        if not accepted:
            with self._changed:
                troubled.add(number)
                self._written(number)  # a request that could not connect must not block the other signal
                self._changed.wait_for(lambda: min(troubled) == number or self._closed)
            self._sender.persist(outcome, None if self._retry_for is None else time.monotonic() + self._retry_for)
            self._deal_with(outcome)
        with self._changed:
            del self._unacknowledged[number]
            troubled.discard(number)
            if outcome.verdict is ExportStatus.ACCEPTED:
                self._order.acknowledge(batch)
            self._written(number)  # skipped spans never were
            self._changed.notify_all()

    def _written(self, number: int) -> None:
        with self._changed:
            if self._writing == number:
                self._writing = None
                self._changed.notify_all()

    def _deal_with(self, outcome: Outcome) -> None:
        """Return if the run can go on."""
        if outcome.verdict is ExportStatus.ACCEPTED:
            return
        if outcome.verdict is ExportStatus.RETRY and self._retry_for is not None:
            raise OtelconvError(f"{outcome.problem}. Gave up, as --retry-for allows {self._retry_for:g} s")
        if not outcome.pending and self._sender.is_optional(outcome.signal):
            self._set_spans_aside(outcome)
            return
        if outcome.pending or self._keep_refused is None:
            raise OtelconvError(outcome.problem)
        self._sender.notices.tell("refused", outcome.problem)
        request = self._sender.refused_request(outcome)
        while True:
            try:
                self._keep_refused(request)
                self.is_waiting_for_disk = False
                return
            except OSError as error:
                self.is_waiting_for_disk = True
                problem = f"cannot keep a refused batch: {error.strerror or error}"
                self._sender.notices.tell("not kept", f"retrying: {problem}")
            with self._changed:
                if self._changed.wait_for(lambda: self._closed, self._timing.longest_pause):
                    raise OtelconvError(problem)

    def _set_spans_aside(self, outcome: Outcome) -> None:
        fate = "the spans are dropped"
        if self._keep_refused:
            try:
                self._keep_refused(self._sender.refused_request(outcome))
            except OSError as error:
                fate += f" ({error.strerror or error})"
            else:
                self._sender.notices.tell("spans kept", f"{outcome.problem}. Logs go on, and the spans are kept")
                return
        with self._changed:
            self.stats.lost_spans += outcome.rejected
            self._span_refusal = self._span_refusal or outcome.refusal
        self._sender.notices.tell("spans lost", f"{outcome.problem}. Logs go on, and {fate}")

    def _reach_marks(self) -> None:
        """Run the marks that are due, unless another thread is doing so."""
        while True:
            with self._changed:
                acknowledged = next(iter(self._unacknowledged), self._submitted)
                if self._marking or self._marks_stopped or not self._marks or self._marks[0][0] > acknowledged:
                    return
                self._marking = True
                reached = self._marks[0][1]
            try:
                reached()
            except Exception as error:
                self._marks_stopped = True
                self._fail(error)
                raise
            finally:
                with self._changed:
                    self._marks.popleft()
                    self._marking = False
                    self._changed.notify_all()

    def _fail(self, error: Exception) -> None:
        with self._changed:
            self._failure = self._failure or error
            self._changed.notify_all()

    def _check_spans(self) -> None:
        if self._retry_for is None:
            return
        if self.stats.lost_spans:
            spans = quantity(self.stats.lost_spans, "span")
            raise OtelconvError(
                f"{self._destination.traces.url} refused {spans}: {self._span_refusal}."
                " All logs were delivered; --no-logs sends only the spans again, and --no-traces leaves them out"
            )
        if self.stats.skipped_spans and not self.stats.delivered["logs"]:
            spans = quantity(self.stats.skipped_spans, "span")
            raise OtelconvError(f"nothing was delivered: {self._destination.traces.url} did not take the {spans}")

    def _close(self) -> None:
        self._sender.close()
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._running, ABORT_CHECK if self._aborted else GRACE)
            # The caller may now release what the marks write to, so none may run later.
            self._marks_stopped = True
            self._changed.wait_for(lambda: not self._marking)
        for _ in range(self._senders):
            self._jobs.put(None)
