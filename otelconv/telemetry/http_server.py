"""An HTTP/1.1 server for the probes and the relay, with a thread per connection and h11 for the protocol.

A connection is idle until a request's headers are complete, and again after the response. At the limit on connections,
the one that has been idle longest is closed, so stalled clients cannot keep others out. http.server has no such limit
and reads no chunked body, and in cheroot each half-sent request blocks one of a fixed number of threads.
"""

import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import h11

from otelconv.telemetry.address import listen
from otelconv.transport.connection import Deadline
from otelconv.transport.target import Address

MAX_CONNECTIONS = 512  # This is well under the usual limit of 1,024 open files.
IDLE_SECONDS = 120.0  # Go clients give a connection up after 90 s, so they close first.
TRANSFER_SECONDS = 30.0
LINGER_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class HttpResponse:
    """What a handler returns."""

    status: int
    body: bytes = b""
    content_type: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)


class _ServerConnection:
    def __init__(self, stream: socket.socket, peer: str) -> None:
        self.peer = peer
        self._stream = stream
        self.protocol = h11.Connection(h11.SERVER)

    def next_event(self, deadline: Deadline) -> object:
        while (event := self.protocol.next_event()) is h11.NEED_DATA:
            self.protocol.receive_data(self._receive(deadline))
        return event

    def send(self, *events: h11.Event) -> None:
        self._stream.settimeout(TRANSFER_SECONDS)
        self._stream.sendall(b"".join(self.protocol.send(event) or b"" for event in events))

    def respond(self, response: HttpResponse, *, last: bool, head_only: bool = False) -> None:
        headers = {"Content-Type": response.content_type, "Content-Length": str(len(response.body)), **response.headers}
        if last:
            headers["Connection"] = "close"
        reason = HTTPStatus(response.status).phrase
        head = h11.Response(status_code=response.status, reason=reason, headers=list(headers.items()))
        self.send(head, h11.Data(b"" if head_only else response.body), h11.EndOfMessage())

    def discard_the_rest(self) -> None:
        """Read until the client closes. Closing with input unread would reset the connection and lose the response."""
        deadline = Deadline(LINGER_SECONDS)
        while self._receive(deadline):
            pass

    def disconnect(self) -> None:
        """Make the connection's reads fail. Any thread may call this."""
        with suppress(OSError):
            socket.socket.shutdown(self._stream, socket.SHUT_RDWR)  # SSLSocket.shutdown is not safe during a read.

    def _receive(self, deadline: Deadline) -> bytes:
        self._stream.settimeout(deadline.left())
        return self._stream.recv(256 * 1024)


class HttpRequest:
    """A request whose body has not been read yet."""

    def __init__(self, head: h11.Request, connection: _ServerConnection) -> None:
        self.method = head.method.decode("latin-1")
        self.path = head.target.decode("latin-1").partition("?")[0]
        self.headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in head.headers}
        self.peer = connection.peer
        self.disconnect = connection.disconnect
        self._connection = connection
        # The length of a chunked body is unknown.
        self.length = None if "transfer-encoding" in self.headers else int(self.headers.get("content-length", 0))

    def read(self, limit: int) -> bytes | None:
        """Return the body, or None as soon as it proves longer than `limit`."""
        if self._connection.protocol.they_are_waiting_for_100_continue:
            self._connection.send(h11.InformationalResponse(status_code=100, reason="Continue", headers=[]))
        deadline = Deadline(TRANSFER_SECONDS)
        body = bytearray()
        while isinstance(event := self._connection.next_event(deadline), h11.Data):
            body += event.data
            if len(body) > limit:
                return None
        return bytes(body)


Handler = Callable[[HttpRequest], HttpResponse]
Reporter = Callable[[str, str], None]  # This is told why a connection was refused, and the client's address.


class _Server(socketserver.ThreadingTCPServer):
    """socketserver accepts with `get_request`, admits with `verify_request`, and runs `finish_request` in a thread."""

    def __init__(
        self, listener: socket.socket, handle: Handler, tls: ssl.SSLContext | None, limit: int, report: Reporter
    ) -> None:
        self._report = report
        socketserver.BaseServer.__init__(self, listener.getsockname(), socketserver.BaseRequestHandler)
        self.socket = listener
        self._handle = handle
        self._tls = tls
        self._limit = limit
        self._lock = threading.Lock()
        self._open: dict[object, _ServerConnection] = {}
        self._idle: dict[object, _ServerConnection] = {}  # The connection that has been idle longest comes first.
        self._closing = False

    def get_request(self) -> tuple[socket.socket, Any]:
        stream, peer = self.socket.accept()
        if self._tls:  # The handshake is left to the connection's first read, in its own thread.
            stream = self._tls.wrap_socket(stream, server_side=True, do_handshake_on_connect=False)
        return stream, peer

    def verify_request(self, request: Any, client_address: Any) -> bool:
        with self._lock:
            if len(self._open) >= self._limit:
                if not self._idle:
                    return False
                longest = next(iter(self._idle))
                del self._idle[longest]
                self._open.pop(longest).disconnect()
            self._open[request] = self._idle[request] = _ServerConnection(request, client_address[0])
            return True

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            connection = self._open.get(request)
            # A client that is gone, too slow or fails the handshake can be told nothing.
            with suppress(OSError, h11.ProtocolError):
                while connection and self._answer(request, connection):
                    connection.protocol.start_next_cycle()
        finally:
            with self._lock:
                self._open.pop(request, None)
                self._idle.pop(request, None)

    def _answer(self, key: object, connection: _ServerConnection) -> bool:
        """Serve one request, and say whether another may follow."""
        protocol = connection.protocol
        try:
            head = connection.next_event(Deadline(IDLE_SECONDS))
            with self._lock:
                if not isinstance(head, h11.Request) or not self._idle.pop(key, None):
                    return False
            response = self._handle(HttpRequest(head, connection))
            if protocol.their_state is h11.SEND_BODY:
                protocol.next_event()  # This consumes the end of a request that has no body.
        except ssl.SSLError as error:
            if not isinstance(error, ssl.SSLEOFError):  # A probe of the port leaves without a word.
                self._report(f"TLS failed with {error.reason}", connection.peer)
            return False
        except h11.RemoteProtocolError as error:
            self._report("it broke off or does not speak HTTP/1.1; check its protocol, port and TLS", connection.peer)
            connection.respond(HttpResponse(error.error_status_hint, b"this is not valid HTTP/1.1\n"), last=True)
            return False
        unread = protocol.their_state is h11.SEND_BODY
        connection.respond(response, last=unread or self._closing, head_only=head.method == b"HEAD")
        with self._lock:
            if self._closing:
                return False
            self._idle[key] = connection
        if unread:
            connection.discard_the_rest()
        return protocol.our_state is h11.DONE

    def stop(self) -> None:
        self.shutdown()
        with self._lock:
            self._closing = True
            while self._idle:
                self._idle.popitem()[1].disconnect()
        self.server_close()


@contextmanager
def serve_http(
    address: Address,
    handle: Handler,
    tls: ssl.SSLContext | None = None,
    max_connections: int = MAX_CONNECTIONS,
    report: Reporter = lambda reason, peer: None,
) -> Iterator[Address]:
    """Serve in the background and yield the address bound. Leaving waits for the requests that are being handled."""
    listener = listen(address)
    server = _Server(listener, handle, tls, max_connections, report)
    threading.Thread(target=server.serve_forever, args=(0.2,), name=f"http {address}", daemon=True).start()
    try:
        yield Address(*listener.getsockname()[:2])
    finally:
        server.stop()
