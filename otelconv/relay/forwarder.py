"""Converts and delivers each request before answering it, so that the client's queue keeps what is not delivered."""

import posixpath
import threading
import time
from collections import deque
from collections.abc import Callable

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse

from otelconv.batch import Batch
from otelconv.core.driver import Driver
from otelconv.core.relay.bodies import Conversion, Relay
from otelconv.core.resource import Attributes
from otelconv.correlation.correlator import Correlator
from otelconv.correlation.store import IN_MEMORY
from otelconv.export.retry import RetryingSender
from otelconv.export.stats import Outcome
from otelconv.pipeline import RECONCILE_IDLE_SECONDS, encode_requests
from otelconv.relay.admission import AdmissionController, Rejection, Reservation, TryLater
from otelconv.relay.settings import Limits
from otelconv.sources.layouts import writer_of
from otelconv.telemetry.status import StatusSnapshot

MAX_REASON_CHARACTERS = 300
MAX_PATH_CHARACTERS = 4096


class Forwarder:
    """Forwards the requests of any number of threads. They are converted one at a time, and delivered concurrently."""

    def __init__(self, core: Relay, sender: RetryingSender, limits: Limits) -> None:
        self.limits = limits
        self.admission = AdmissionController(limits)
        self._core = core
        self._sender = sender
        self._converting = threading.Lock()
        self._joining = threading.Lock()
        self._joiner = Driver(core.settings)
        self._correlator = Correlator(self._joiner, IN_MEMORY)
        self._joined: deque[Batch] = deque()

    def forward(
        self, reservation: Reservation, peer: str, body: bytes, unpack: Callable[[bytes], bytes]
    ) -> ExportLogsServiceResponse:
        """Return once the backend has given its final answer, or raise Rejection. `unpack` must return protobuf."""
        self.admission.mark_received(reservation, len(body))
        conversion = self._convert(peer, body, unpack)
        response = None
        try:
            response = self._deliver(reservation, conversion, len(body))
            with self._joining:  # This comes last, because a client that is turned away sends the same facts again.
                self._correlator.add(conversion.facts)
        finally:
            with self._converting:
                self._core.conclude(conversion, is_delivered=response is not None)
        if problem := response.partial_success.error_message:
            # Many clients ignore a partial success, so this may be the only report of the loss.
            self._sender.notify(problem, "partial success")
        return response

    def _deliver(self, reservation: Reservation, conversion: Conversion, body_bytes: int) -> ExportLogsServiceResponse:
        batches = encode_requests(conversion.requests, self._sender)
        conversion.requests.clear()
        self.admission.mark_received(reservation, body_bytes + sum(len(batch.body) for batch in batches))
        # Spans go first: if they then have to be sent again, no log record is stored twice.
        batches.sort(key=lambda batch: batch.signal == "logs")
        logs: list[Outcome] = []
        spans: list[Outcome] = []
        for batch in batches:
            retry_seconds = self.limits.finish_seconds if logs else self.limits.retry_seconds
            outcome = self._sender.deliver(batch, time.monotonic() + retry_seconds)
            # The client must keep its records unless they are at fault themselves, so also after 401, 404 and 500.
            if outcome.pending:
                raise TryLater(outcome.problem, outcome.retry_after)
            (logs if batch.signal == "logs" else spans).append(outcome)
        return _respond(logs, spans)

    def send_joined(self, *, is_end: bool = False) -> None:
        """Deliver the spans that are made from several requests. Those that the backend does not take wait."""
        is_behind = bool(self._joined)
        with self._converting:
            expired = self._core.expire(time.time_ns(), is_end)
        self._joined += encode_requests(expired.requests, self._sender)
        with self._joining:
            self._correlator.add(expired.facts)
            if is_end or not is_behind:
                self._correlator.close_reconciles(0 if is_end else RECONCILE_IDLE_SECONDS)
                self._joined += encode_requests(self._correlator.join(is_end=is_end), self._sender)
                self._core.counts.spans += self._joiner.counts.spans
                self._joiner.counts.spans = 0
        deadline = time.monotonic() + self.limits.retry_seconds
        while self._joined and not self._sender.deliver(self._joined[0], deadline).pending:
            self._joined.popleft()
        if is_end and self._joined:
            lost = sum(batch.count for batch in self._joined)
            self._sender.notify(f"stopped with {lost} spans that the backend did not take", "spans left")

    def report(self, rejection: Rejection, peer: str) -> None:
        """Log why a request was refused. Each class of reason is logged at most once a minute."""
        self._sender.notify(f"turned a request away from {peer}: {rejection}", type(rejection).__name__)

    def report_connection(self, reason: str, peer: str) -> None:
        self._sender.notify(f"turned a connection away from {peer}: {reason[:MAX_REASON_CHARACTERS]}", "connection")

    def drain(self) -> None:
        """Refuse new requests, give the pending ones some time to finish, and then end their retries."""
        self.admission.drain(self.limits.drain_seconds)
        self.send_joined(is_end=True)
        self._correlator.close()
        self._sender.close()

    def get_status(self) -> StatusSnapshot:
        counts, stats = self._core.counts, self._sender.stats
        held_bytes, oldest_seconds = self.admission.load()
        failing_since = stats.failing_since
        return StatusSnapshot(
            lag_bytes=held_bytes,
            lag_seconds=max(oldest_seconds, time.monotonic() - failing_since if failing_since else 0.0),
            # Readiness ignores the backend: only a request can show that it is back, and an unready relay gets none.
            ready=self.admission.is_open,
        ).with_totals(counts, stats)

    def _convert(self, peer: str, body: bytes, unpack: Callable[[bytes], bytes]) -> Conversion:
        # Unpacking is inside the lock, so that only one request at a time can grow in memory.
        with self._converting:
            self.admission.check_memory()
            try:
                return self._core.convert(unpack(body), time.time_ns(), peer)
            except (ValueError, DecodeError) as error:
                raise Rejection(f"cannot take this as OTLP logs: {str(error)[:MAX_REASON_CHARACTERS]}") from None
            except Rejection:
                raise
            except Exception as error:  # gRPC would turn this into a status on which clients drop the data.
                raise TryLater(f"otelconv failed on this request with {type(error).__name__}") from error


def _respond(logs: list[Outcome], spans: list[Outcome]) -> ExportLogsServiceResponse:
    problem = next((outcome.problem for outcome in (*logs, *spans) if outcome.rejected), "")
    if any(outcome.rejected for outcome in logs) and not any(outcome.delivered for outcome in logs):
        raise Rejection(problem)
    response = ExportLogsServiceResponse()
    if problem:
        response.partial_success.rejected_log_records = sum(outcome.rejected for outcome in logs)
        response.partial_success.error_message = problem
    return response


def identity_from_path(path: str) -> tuple[Attributes, str]:
    """Return the resource attributes that a file's path shows, such as its pod, and the name of the file's stem."""
    if not 0 < len(path) <= MAX_PATH_CHARACTERS:
        return {}, ""
    # The path is on the client's machine, so the relay's working folder must not be put before it.
    writer = writer_of(posixpath.join("/", path))
    # Without its folders, a kubelet's file name such as 0.log shows only a restart count.
    return dict(writer.resource), "" if writer.stem.isdecimal() else writer.stem
