"""The outlet of `otelconv send`: several requests in flight, started in order.

A batch starts once there is room, the one before it is written, none is being retried, and its streams allow it.
Until then `submit` blocks, so the only batches in memory are those in flight. Batches that need more than one attempt
take turns, oldest first. A batch that fails for good stays unacknowledged, so no later mark is ever reached.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import Self

from otelconv.batch import Batch, Signal
from otelconv.delivery.courier import DEFAULT_TIMING, Courier, Timing
from otelconv.delivery.order import StreamOrder
from otelconv.delivery.outcome import Outcome
from otelconv.delivery.window import Window
from otelconv.errors import OtelconvError, UsageError
from otelconv.otlp.encodings import RequestEncoding
from otelconv.sinks.answer import Verdict
from otelconv.sinks.destination import Destination
from otelconv.terminal import quantity

MAX_MARKS = 64  # that wait for an acknowledgement
ABORT_CHECK = 0.1  # seconds; a signal handler can set a flag, but cannot safely take a lock to wake a waiter
GRACE = 2.0  # seconds that a failed run waits for the answers still due, to count them


class NetworkOutlet:
    """An Outlet for one submitting thread. Leaving its `with` block without an exception drains it.

    With `retry_for=None` it serves a sidecar: it retries for ever, also on 401 and 403, and asks again about traces.
    `keep_refused` gets what was refused for good, as plain protobuf. If it returns, the batch is dealt with; if it
    raises OSError, it is called again. Without it, a refusal ends the run.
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
        self._courier = Courier(
            destination,
            logs=logs,
            traces=traces,
            lasting=retry_for is None,
            notify=notify,
            max_records=max(1, int(min(rate or sys.maxsize, sys.maxsize))),  # a second's worth
            timing=timing,
        )
        self.tally = self._courier.tally
        self._destination = destination
        self._retry_for = retry_for
        self._rate = rate
        self._keep_refused = keep_refused
        self._timing = timing
        self._next_start = 0.0
        self._aborted = False
        self._jobs: SimpleQueue[tuple[int, Batch] | None] = SimpleQueue()
        self._senders = 0

        self._changed = threading.Condition()  # guards all below
        self._submitted = 0
        self._unacknowledged: dict[int, Batch] = {}  # by number, oldest first
        self._running = 0
        self._writing: int | None = None
        self._troubled: set[int] = set()
        self._order = StreamOrder()
        self._window = Window(in_flight)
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
                self.drain()
                self._check_something_was_taken()
        finally:
            self._close()

    def encoding(self, signal: Signal) -> RequestEncoding | None:
        return self._courier.encoding(signal)

    def submit(self, batch: Batch) -> None:
        for part in self._courier.fit(batch):
            self._start(part)

    def mark(self, reached: Callable[[], None]) -> None:
        with self._changed:
            self._wait(lambda: len(self._marks) < MAX_MARKS)
            self._marks.append((self._submitted, reached))
        self._reach_marks()

    def drain(self) -> None:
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
            and not self._troubled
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
        started = time.monotonic()
        self._courier.attempt(outcome, None, lambda: self._written(number))
        accepted = outcome.verdict is Verdict.ACCEPTED
        if not accepted or outcome.delivered:  # skipped spans say nothing of the distance
            with self._changed:
                self._window.note(time.monotonic() - started, accepted)
        if not accepted:
            with self._changed:
                self._troubled.add(number)
                self._changed.wait_for(lambda: min(self._troubled) == number or self._closed)
            self._courier.persist(outcome, None if self._retry_for is None else time.monotonic() + self._retry_for)
            self._deal_with(outcome)
        with self._changed:
            del self._unacknowledged[number]
            self._troubled.discard(number)
            if outcome.verdict is Verdict.ACCEPTED:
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
        if outcome.verdict is Verdict.ACCEPTED:
            return
        if outcome.verdict is Verdict.RETRY and self._retry_for is not None:
            raise OtelconvError(f"{outcome.problem}. Gave up, as --retry-for allows {self._retry_for:g} s")
        if outcome.pending or self._keep_refused is None:
            raise OtelconvError(outcome.problem)
        self._courier.notices.tell("refused", outcome.problem)
        request = self._courier.refused_request(outcome)
        while True:
            try:
                self._keep_refused(request)
                return
            except OSError as error:
                problem = f"cannot keep a refused batch: {error.strerror or error}"
                self._courier.notices.tell("not kept", f"retrying: {problem}")
            with self._changed:
                if self._changed.wait_for(lambda: self._closed, self._timing.longest_pause):
                    raise OtelconvError(problem)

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

    def _check_something_was_taken(self) -> None:
        if self._retry_for is not None and self.tally.skipped_spans and not self.tally.delivered["logs"]:
            spans = quantity(self.tally.skipped_spans, "span")
            raise OtelconvError(f"nothing was delivered: {self._destination.traces.url} did not take the {spans}")

    def _close(self) -> None:
        self._courier.close()
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._running, ABORT_CHECK if self._aborted else GRACE)
            # The caller may now release what the marks write to, so none may run later.
            self._marks_stopped = True
            self._changed.wait_for(lambda: not self._marking)
        for _ in range(self._senders):
            self._jobs.put(None)
