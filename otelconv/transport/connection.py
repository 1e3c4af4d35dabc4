"""The base of the HTTP and gRPC connections: reading and writing a socket within the deadline of one attempt."""

import http.client
import select
import socket
import ssl
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from otelconv import __version__
from otelconv.transport import hints
from otelconv.transport.result import ExportResult, misconfigured
from otelconv.transport.target import Target

USER_AGENT = f"otelconv/{__version__} Python/{sys.version_info.major}.{sys.version_info.minor}"
TLS_ALERT = b"\x15\x03"  # A TLS server answers plain text with a record that starts like this.
WANTS_TLS = misconfigured("the port speaks TLS", hint=hints.USE_TLS)


class UnusableResponseError(http.client.HTTPException):
    """The server's response cannot be read to its end, and `result` says why."""

    def __init__(self, result: ExportResult) -> None:
        self.result = result


class Deadline:
    """A time limit that several socket calls share. None stands for no limit."""

    def __init__(self, seconds: float | None) -> None:
        self._end = None if seconds is None else time.monotonic() + seconds

    def left(self) -> float | None:
        """Return the seconds that remain, or raise TimeoutError if none do."""
        if self._end is None:
            return None
        if (seconds := self._end - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


class Connection(ABC):
    """Carries one request at a time over a socket that is already connected."""

    alpn: ClassVar[str]  # This is the protocol's name in the TLS handshake.

    def __init__(self, target: Target, connected: socket.socket) -> None:
        self._target = target
        self._socket = connected
        self._must_close = False

    @abstractmethod
    def exchange(self, body: bytes, deadline: Deadline, written: Callable[[], None]) -> ExportResult:
        """Send a request and classify the response. Raise OSError or HTTPException if no usable one comes."""

    @abstractmethod
    def is_reusable(self) -> bool: ...

    def close(self) -> None:
        self._socket.close()

    def _send(self, deadline: Deadline, *parts: bytes) -> bool:
        """Return False if the server has disconnected. A response that it sent before that can still be read."""
        self._socket.settimeout(deadline.left())
        try:
            for part in parts:
                self._socket.sendall(part)
        except (ConnectionError, ssl.SSLEOFError):
            self._must_close = True
            return False
        return True

    def _recv(self, deadline: Deadline) -> bytes:
        self._socket.settimeout(deadline.left())
        return self._socket.recv(64 * 1024)

    def _has_input(self) -> bool:
        # Unlike select, poll takes descriptors above 1023, which a process that follows many files has.
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(0))
