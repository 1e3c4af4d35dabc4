"""What the HTTP and gRPC connections share."""

import http.client
import select
import socket
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

from otelconv import __version__
from otelconv.batch import Body
from otelconv.transport import hints
from otelconv.transport.result import ExportResult, ExportStatus
from otelconv.transport.target import Target

USER_AGENT = f"otelconv/{__version__} Python/{sys.version_info.major}.{sys.version_info.minor}"
TLS_ALERT = b"\x15\x03"
WANTS_TLS = ExportResult(ExportStatus.MISCONFIGURED, "the port speaks TLS", hint=hints.USE_TLS)


@dataclass(frozen=True, slots=True)
class Timer:
    """The time that one attempt has."""

    end: float | None

    @classmethod
    def after(cls, seconds: float | None) -> Self:
        return cls(None if seconds is None else time.monotonic() + seconds)

    def left(self) -> float | None:
        if self.end is None:
            return None
        if (seconds := self.end - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


class Connection(ABC):
    """Carries one request at a time over a link that is already open."""

    alpn: ClassVar[str]

    def __init__(self, target: Target, link: http.client.HTTPConnection) -> None:
        self._target = target
        self._link = link
        self._socket: socket.socket = link.sock
        self._spent = False

    @abstractmethod
    def exchange(self, body: Body, timer: Timer, written: Callable[[], None]) -> ExportResult:
        """Raise OSError or HTTPException if no answer comes."""

    @abstractmethod
    def is_reusable(self) -> bool: ...

    def close(self) -> None:
        self._link.close()


def is_tunnelled(target: Target) -> bool:
    """A proxy forwards plain HTTP/1.1 itself; anything else goes through CONNECT."""
    return target.tls is not None or target.protocol == "grpc"


def has_input(connection: socket.socket) -> bool:
    # Unlike select, poll takes descriptors above 1023, which a process that follows many files has.
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(0))
