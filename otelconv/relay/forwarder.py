"""Convert one request, deliver it, and put the backend's answer in the sender's terms."""

import threading
import time
from collections.abc import Callable
from typing import Final

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse

from otelconv.batch import Batch
from otelconv.core.relay.bodies import Relay
from otelconv.export.retry import RetryingSender
from otelconv.export.stats import Outcome
from otelconv.pipeline import encode_requests
from otelconv.relay.admission import STOPPING, AdmissionController, Reservation
from otelconv.relay.rejections import Rejection, TryLater
from otelconv.relay.settings import Limits
from otelconv.telemetry.status import StatusSnapshot

MAX_REASON_CHARACTERS: Final = 300


class Forwarder:
    """Thread-safe. Requests are converted one at a time and delivered side by side."""

    def __init__(self, core: Relay, sender: RetryingSender, limits: Limits) -> None:
        self.limits = limits
        self.room = AdmissionController(limits)
        self._core = core
        self._sender = sender
        self._converting = threading.Lock()
        self._given_up = False

    def forward(
        self, place: Reservation, body: bytes, unpack: Callable[[bytes], bytes] = bytes
    ) -> ExportLogsServiceResponse:
        """Return once the backend has answered for good, or raise Rejection. `unpack` gives plain protobuf."""
        self.room.settle(place, len(body))
        batches = self._convert(place, body, unpack)
        # Spans go first: if they then have to be sent again, no log record is stored twice.
        batches.sort(key=lambda batch: batch.signal == "logs")
        logs: list[Outcome] = []
        spans: list[Outcome] = []
        for batch in batches:
            patience = self.limits.finish_seconds if logs else self.limits.retry_seconds
            (logs if batch.signal == "logs" else spans).append(self._deliver(batch, patience))
        response = _respond(logs, spans)
        if problem := response.partial_success.error_message:
            # Many senders ignore a partial success, so this may be the only report of the loss.
            self._sender.notices.tell("partial success", problem)
        return response

    def report(self, rejection: Rejection) -> None:
        self._sender.notices.tell(type(rejection).__name__, f"turned a request away: {rejection}")

    def flush(self) -> None:
        """Take nothing new, and give what is in hand some time to finish."""
        self.room.close()
        self.room.wait_until_empty(self.limits.drain_seconds)
        self._given_up = True
        self._sender.close()

    def readings(self) -> StatusSnapshot:
        counts, stats = self._core.counts, self._sender.stats
        held_bytes, oldest_seconds = self.room.load()
        failing_since = stats.failing_since
        return StatusSnapshot(
            lag_bytes=held_bytes,
            lag_seconds=max(oldest_seconds, time.monotonic() - failing_since if failing_since else 0.0),
            # Not tied to the backend: only a request shows that it is back, and an unready relay gets none.
            ready=self.room.is_open,
        ).with_totals(counts, stats)

    def _convert(self, place: Reservation, body: bytes, unpack: Callable[[bytes], bytes]) -> list[Batch]:
        # Unpacking is inside the lock, so that only one request at a time can swell.
        with self._converting:
            self.room.check_overdraft()
            try:
                batches = encode_requests(self._core.convert(unpack(body), time.time_ns()), self._sender)
            except (ValueError, DecodeError) as error:
                raise Rejection(f"cannot take this as OTLP logs: {str(error)[:MAX_REASON_CHARACTERS]}") from None
            except Rejection:
                raise
            except Exception as error:  # Left to gRPC, it would become a status on which senders drop the data.
                raise TryLater(f"otelconv failed on this request with {type(error).__name__}") from error
            self.room.settle(place, len(body) + sum(len(batch.body) for batch in batches))
        return batches

    def _deliver(self, batch: Batch, patience: float) -> Outcome:
        outcome = Outcome(batch.signal, self._sender.fit(batch))
        deadline = time.monotonic() + patience
        # The deadline ends the retries. A first attempt gets its whole timeout, or a slow backend would get nothing.
        while outcome.pending and not outcome.failures:
            if self._given_up:
                raise TryLater(STOPPING)
            self._sender.attempt(outcome, None)
        self._sender.persist(outcome, deadline)
        # The sender must keep its records unless they are at fault themselves, so this includes 401, 404 and 500.
        if outcome.pending:
            raise TryLater(outcome.problem, outcome.retry_after)
        return outcome


def _respond(logs: list[Outcome], spans: list[Outcome]) -> ExportLogsServiceResponse:
    problem = next((outcome.problem for outcome in (*logs, *spans) if outcome.rejected), "")
    if any(outcome.rejected for outcome in logs) and not any(outcome.delivered for outcome in logs):
        raise Rejection(problem)
    response = ExportLogsServiceResponse()
    if problem:
        response.partial_success.rejected_log_records = sum(outcome.rejected for outcome in logs)
        response.partial_success.error_message = problem
    return response
