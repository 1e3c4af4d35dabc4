"""The exporter of `otelconv send`. It keeps several requests in flight, and starts them in order.

A batch goes through these states:

    waiting       `submit` blocks, so that only the batches in flight take memory. The batch starts when the concurrency
                  limit and StreamOrder allow it, no batch is being written, and no logs, nor its own signal, retry.
    writing       A sender thread writes the request. One batch at a time does so, which keeps their order.
    in flight     The thread waits for the response.
    retrying      The first attempt was not accepted. Such batches of one signal take turns, oldest first.
    acknowledged  The backend has accepted it, or its refusal has been dealt with.

A callback given to `on_acknowledged` runs once all earlier batches are acknowledged. A batch that fails the run is
never acknowledged, so no checkpoint can pass it.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from queue import SimpleQueue

from otelconv.batch import Batch, Signal
from otelconv.errors import OtelconvError, UsageError
from otelconv.export.concurrency import ConcurrencyLimit, StreamOrder
from otelconv.export.retry import DEFAULT_TIMING, RetryingSender, Timing
from otelconv.export.stats import Outcome
from otelconv.formats.encodings import RequestEncoding
from otelconv.terminal import quantity
from otelconv.transport.destination import Destination
from otelconv.transport.result import ExportStatus

MAX_WAITING_CALLBACKS = 64
ABORT_POLL_SECONDS = 0.1  # Waiters poll, because a signal handler cannot safely take a lock to wake them.
CLOSE_GRACE_SECONDS = 2.0  # A failed run waits this long for outstanding responses, so that it can count them.


class OtlpExporter(AbstractContextManager["OtlpExporter"]):
    """Sends the batches of one submitting thread. Leaving its `with` block without an exception flushes it.

    With `retry_for=None` it retries for ever, also on 401 and 403, and asks a backend without traces again later.
    `keep_refused` stores a permanently refused batch, given as plain protobuf, and is called again while it raises
    OSError. Without it, a refusal ends the run. Refused spans never end or delay a run that also sends logs: they are
    stored if that works at once, and a run with `retry_for` that lost some fails at its end.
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
            max_records=max(1, int(min(rate or sys.maxsize, sys.maxsize))),  # A request holds at most a second's worth.
            timing=timing,
        )
        self.stats = self._sender.stats
        self.is_waiting_for_disk = False  # This is true while `keep_refused` fails to store logs.
        self._destination = destination
        self._retry_for = retry_for
        self._rate = rate
        self._keep_refused = keep_refused
        self._timing = timing
        self._next_start = 0.0
        self._aborted = False
        self._queue: SimpleQueue[tuple[int, Batch] | None] = SimpleQueue()
        self._senders = 0

        self._changed = threading.Condition()  # This lock guards all the attributes below.
        self._submitted = 0
        self._unacknowledged: dict[int, Batch] = {}  # The keys number the batches in order of submission.
        self._running = 0
        self._writing: int | None = None
        self._retrying: dict[Signal, set[int]] = {"logs": set(), "traces": set()}
        self._order = StreamOrder()
        self._concurrency = ConcurrencyLimit(in_flight)
        self._callbacks: deque[tuple[int, Callable[[], None]]] = deque()  # Each follows that many batches.
        self._in_callback = False
        self._callbacks_stopped = False
        self._failure: Exception | None = None
        self._closed = False

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self.flush()
                self._check_spans()
        finally:
            self.close()

    def encoding(self, signal: Signal) -> RequestEncoding | None:
        return self._sender.encoding(signal)

    def submit(self, batch: Batch) -> None:
        for part in self._sender.fit(batch):
            self._start(part)

    def on_acknowledged(self, callback: Callable[[], None]) -> None:
        with self._changed:
            self._wait(lambda: len(self._callbacks) < MAX_WAITING_CALLBACKS)
            self._callbacks.append((self._submitted, callback))
        self._run_callbacks()

    def flush(self) -> None:
        with self._changed:
            self._wait(lambda: not self._unacknowledged and not self._callbacks)

    def abort(self) -> None:
        """Make all waiting and later calls raise OtelconvError. This is safe in any thread and in a signal handler."""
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
                # The thread is a daemon, so that a request to a silent server cannot delay the exit.
                threading.Thread(target=self._run_sender, name="otelconv-sender", daemon=True).start()
        if self._rate:
            self._next_start = time.monotonic() + batch.count / self._rate
        self._queue.put((number, batch))

    def _may_start(self, batch: Batch) -> bool:
        return (
            len(self._unacknowledged) < self._concurrency.size
            and self._writing is None
            and not self._retrying["logs"]
            and not self._retrying[batch.signal]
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
            self._changed.wait(min(early, ABORT_POLL_SECONDS) if early > 0 else ABORT_POLL_SECONDS)

    def _run_sender(self) -> None:
        while job := self._queue.get():
            try:
                self._send(*job)
                self._run_callbacks()
            except Exception as error:
                self._fail(error)
            del job  # An idle thread would otherwise keep the request's body in memory.
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _send(self, number: int, batch: Batch) -> None:
        outcome = Outcome(batch.signal, [batch])
        retrying = self._retrying[batch.signal]
        started = time.monotonic()
        self._sender.attempt(outcome, None, lambda: self._written(number))
        accepted = outcome.status is ExportStatus.ACCEPTED
        if not accepted or outcome.delivered:  # Skipped spans were never sent, so they say nothing of the latency.
            with self._changed:
                self._concurrency.note(time.monotonic() - started, accepted)
        if not accepted:
            with self._changed:
                retrying.add(number)
                self._written(number)  # A request that could not connect must not block the other signal.
                self._changed.wait_for(lambda: min(retrying) == number or self._closed)
            self._sender.retry(outcome, None if self._retry_for is None else time.monotonic() + self._retry_for)
            self._handle_failure(outcome)
        with self._changed:
            del self._unacknowledged[number]
            retrying.discard(number)
            if outcome.status is ExportStatus.ACCEPTED:
                self._order.acknowledge(batch)
            self._written(number)  # Skipped spans are never written, but must let the next batch start.
            self._changed.notify_all()

    def _written(self, number: int) -> None:
        with self._changed:
            if self._writing == number:
                self._writing = None
                self._changed.notify_all()

    def _handle_failure(self, outcome: Outcome) -> None:
        """Store or drop what the backend did not accept, or raise OtelconvError if the run cannot go on."""
        if outcome.status is ExportStatus.ACCEPTED:
            return
        if outcome.status is ExportStatus.RETRY and self._retry_for is not None:
            raise OtelconvError(f"{outcome.problem}. Gave up, as --retry-for allows {self._retry_for:g} s")
        if not outcome.pending and self._sender.is_optional(outcome.signal):
            self._keep_or_drop_spans(outcome)
            return
        if outcome.pending or self._keep_refused is None:
            raise OtelconvError(outcome.problem)
        self._sender.notify(outcome.problem, "refused")
        request = self._sender.refused_request(outcome)
        while True:
            try:
                self._keep_refused(request)
                self.is_waiting_for_disk = False
                return
            except OSError as error:
                self.is_waiting_for_disk = True
                problem = f"cannot keep a refused batch: {error.strerror or error}"
                self._sender.notify(f"retrying: {problem}", "not kept")
            with self._changed:
                if self._changed.wait_for(lambda: self._closed, self._timing.longest_pause):
                    raise OtelconvError(problem)

    def _keep_or_drop_spans(self, outcome: Outcome) -> None:
        fate = "the spans are dropped"
        if self._keep_refused:
            try:
                self._keep_refused(self._sender.refused_request(outcome))
            except OSError as error:
                fate += f" ({error.strerror or error})"
            else:
                self._sender.notify(f"{outcome.problem}. Logs go on, and the spans are kept", "spans kept")
                return
        with self._changed:
            self.stats.lost_spans += outcome.rejected
            self.stats.span_refusal = self.stats.span_refusal or outcome.refusal
        self._sender.notify(f"{outcome.problem}. Logs go on, and {fate}", "spans lost")

    def _run_callbacks(self) -> None:
        """Run the callbacks that are due, unless another thread is doing so."""
        while True:
            with self._changed:
                acknowledged = next(iter(self._unacknowledged), self._submitted)
                is_due = self._callbacks and self._callbacks[0][0] <= acknowledged
                if self._in_callback or self._callbacks_stopped or not is_due:
                    return
                self._in_callback = True
                callback = self._callbacks[0][1]
            try:
                callback()
            except Exception as error:
                self._callbacks_stopped = True
                self._fail(error)
                raise
            finally:
                with self._changed:
                    self._callbacks.popleft()
                    self._in_callback = False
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
                f"{self._destination.traces.url} refused {spans}: {self.stats.span_refusal}."
                " All logs were delivered; --no-logs sends only the spans again, and --no-traces leaves them out"
            )
        if self.stats.skipped_spans and not self.stats.delivered["logs"]:
            spans = quantity(self.stats.skipped_spans, "span")
            raise OtelconvError(f"nothing was delivered: {self._destination.traces.url} did not take the {spans}")

    def close(self) -> None:
        """Stop sending, without flushing and without judging the run by its refused spans."""
        self._sender.close()
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            grace = ABORT_POLL_SECONDS if self._aborted else CLOSE_GRACE_SECONDS
            self._changed.wait_for(lambda: not self._running, grace)
            # The caller may now release what the callbacks write to, so none may run later.
            self._callbacks_stopped = True
            self._changed.wait_for(lambda: not self._in_callback)
        for _ in range(self._senders):
            self._queue.put(None)
