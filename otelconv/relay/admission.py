"""Bounds the number and the size of the relay's pending requests, and so its memory, across both listeners.

A request goes through these states:

    waiting    It does not fit yet. It is refused if it waits too long, or if too many others are waiting.
    receiving  The most that its body can take is reserved, and the body is being read. It is evicted if it is slow
               while another request waits; otherwise eight stalled gRPC calls would reserve all the memory.
    received   Its reservation has its real size, and lasts until the request is answered.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import MappingProxyType

from google.rpc import code_pb2  # type: ignore[import-untyped]

from otelconv.relay.settings import Limits

FULL = "the relay is full; try again"
STOPPING = "the relay is stopping; try again"


class Rejection(Exception):
    """The request is at fault, and sending it again would not help."""

    http_status = 400
    http_headers: Mapping[str, str] = MappingProxyType({})
    grpc_code: int = code_pb2.INVALID_ARGUMENT
    retry_after: float | None = None  # Without this many seconds to wait, a client uses its own backoff.


class WrongPath(Rejection):
    """The request is not for logs."""

    http_status = 404
    grpc_code = code_pb2.UNIMPLEMENTED


class WrongMethod(Rejection):
    """The request is no POST."""

    http_status = 405
    http_headers = MappingProxyType({"Allow": "POST"})


class WrongType(Rejection):
    """The headers name a format that the relay does not read."""

    http_status = 415
    grpc_code = code_pb2.UNIMPLEMENTED


class TooLarge(Rejection):
    """The request exceeds the size limit."""

    http_status = 413
    grpc_code = code_pb2.RESOURCE_EXHAUSTED

    def __init__(self, limit: int) -> None:
        super().__init__(f"the request is larger than {limit:,} bytes, as sent or decompressed; send smaller batches")


class TryLater(Rejection):
    """The client must keep the request and send it again."""

    http_status = 503
    grpc_code = code_pb2.UNAVAILABLE

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


@dataclass(eq=False, slots=True)
class Reservation:
    """The memory that one request may use, and the means to evict the request."""

    size: int
    since: float
    disconnect: Callable[[], object]
    received: bool = False


class AdmissionController:
    """Grants reservations within the limits, to any number of threads."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._changed = threading.Condition()
        self._reservations: list[Reservation] = []  # The oldest comes first.
        self._waiting = 0
        self.is_open = True

    @contextmanager
    def admit(self, size: int, disconnect: Callable[[], object]) -> Iterator[Reservation]:
        """Reserve `size` bytes, or raise TryLater. `disconnect` must make the reading of the body fail."""
        with self._changed:
            self._wait_for_capacity(size)
            reservation = Reservation(size, time.monotonic(), disconnect)
            self._reservations.append(reservation)
        try:
            yield reservation
        finally:
            with self._changed:
                if reservation in self._reservations:
                    self._reservations.remove(reservation)
                self._changed.notify_all()

    def mark_received(self, reservation: Reservation, size: int) -> None:
        """Record that the request has been received and now takes `size` bytes. Raise TryLater if it was evicted."""
        with self._changed:
            if reservation not in self._reservations:
                raise TryLater(FULL if self.is_open else STOPPING)
            reservation.size, reservation.received = size, True
            self._changed.notify_all()

    def check_memory(self) -> None:
        """Raise TryLater if decompression and conversion have made the pending requests outgrow the limit."""
        if self.load()[0] > self._limits.pending_bytes:
            raise TryLater(FULL)

    def load(self) -> tuple[int, float]:
        """Return the bytes of the received requests, and the age of the oldest in seconds."""
        with self._changed:
            received = [each for each in self._reservations if each.received]
            return sum(each.size for each in received), time.monotonic() - received[0].since if received else 0.0

    def drain(self, seconds: float) -> None:
        """Refuse new requests, evict those still being received, and wait up to `seconds` for the others."""
        with self._changed:
            self.is_open = False
            while receiving := self._oldest_receiving():
                self._evict(receiving)
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._reservations, seconds)

    def _wait_for_capacity(self, size: int) -> None:
        limits = self._limits
        deadline = time.monotonic() + limits.wait_seconds
        while self.is_open:
            reserved = sum(reservation.size for reservation in self._reservations)
            if len(self._reservations) < limits.pending_requests and reserved + size <= limits.pending_bytes:
                return
            now = time.monotonic()
            receiving = self._oldest_receiving()
            slow_from = receiving.since + limits.slow_seconds if receiving else deadline
            if receiving and now >= slow_from:
                self._evict(receiving)
            elif now >= deadline or self._waiting >= limits.pending_requests:
                raise TryLater(FULL)
            else:
                self._waiting += 1
                self._changed.wait(min(deadline, slow_from) - now)
                self._waiting -= 1
        raise TryLater(STOPPING)

    def _oldest_receiving(self) -> Reservation | None:
        return next((reservation for reservation in self._reservations if not reservation.received), None)

    def _evict(self, reservation: Reservation) -> None:
        self._reservations.remove(reservation)
        reservation.disconnect()
