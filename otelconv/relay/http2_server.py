"""An HTTP/2 server on the library h2. One thread does the I/O of all connections, and a pool runs the handlers.

A handler starts when a request's headers have come. Until it asks for the body, HTTP/2's flow control lets the client
send only 64 KiB of it, so a request that has not been admitted takes next to no memory.
"""

import asyncio
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import cast

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error, StreamClosedError
from hyperframe.frame import GoAwayFrame

from otelconv.telemetry.address import listen
from otelconv.telemetry.http_server import TRANSFER_SECONDS, Reporter
from otelconv.transport.target import Address

HANDSHAKE_SECONDS = 10.0
# A client is then asked to reconnect. It looks the name up again, and so finds new replicas.
MAX_AGE_SECONDS = 300.0
# A client that has been asked to reconnect has this long to finish its requests.
GRACE_SECONDS = 120.0
STOP_GRACE_SECONDS = 2.0
_CONNECTION_WINDOW = 1 << 30
_ANY_STREAM = (1 << 31) - 1


@dataclass(frozen=True, slots=True)
class Http2Response:
    """A response without trailers ends with its headers."""

    headers: Mapping[str, str]
    body: bytes = b""
    trailers: Mapping[str, str] = field(default_factory=dict)


class Http2Request:
    """A request whose body has not been read yet. Its methods are for the handler's thread."""

    def __init__(self, connection: "_Connection", stream: int, headers: dict[str, str]) -> None:
        self.headers = headers
        self.peer = connection.peer
        self._connection = connection
        self._stream = stream
        self._body = bytearray()
        self._limit: int | None = None
        self._is_whole = False
        self._done = threading.Event()

    def read(self, limit: int) -> bytes | None:
        """Return the body, or None as soon as it proves longer than `limit`. Raise TimeoutError if it does not come."""
        self._limit = limit
        self._connection.schedule(lambda h2: h2.increment_flow_control_window(limit + 1, self._stream))
        if len(self._body) <= limit:
            self._done.wait(TRANSFER_SECONDS)
        if len(self._body) > limit:
            return None
        if not self._is_whole:
            raise TimeoutError
        body, self._body = bytes(self._body), bytearray()
        return body

    def disconnect(self) -> None:
        """Make `read` fail. Any thread may call this."""
        self._done.set()

    def _add(self, data: bytes) -> None:
        self._body += data
        if self._limit is not None and len(self._body) > self._limit:
            self._done.set()

    def _end(self) -> None:
        self._is_whole = True
        self._done.set()


Handler = Callable[[Http2Request], Http2Response]


class _Connection(asyncio.Protocol):
    def __init__(self, server: "_Server", peer: str) -> None:
        self.peer = peer
        self._server = server
        self._h2 = H2Connection(H2Configuration(client_side=False))
        self._requests: dict[int, Http2Request] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._server.connections.add(self)
        later = self._server.loop.call_later
        self._timers = [
            later(HANDSHAKE_SECONDS, self.transport.abort),
            later(MAX_AGE_SECONDS, self.ask_to_leave),
            later(MAX_AGE_SECONDS + GRACE_SECONDS, self.transport.abort),
        ]
        self._h2.initiate_connection()
        self._h2.increment_flow_control_window(_CONNECTION_WINDOW)
        self._flush()

    def connection_lost(self, exc: Exception | None) -> None:
        self._server.connections.discard(self)
        for timer in self._timers:
            timer.cancel()
        for request in self._requests.values():
            request.disconnect()

    def pause_writing(self) -> None:
        self.transport.pause_reading()  # A client that reads nothing could otherwise make answers pile up.

    def resume_writing(self) -> None:
        self.transport.resume_reading()

    def data_received(self, data: bytes) -> None:
        try:
            for event in self._h2.receive_data(data):
                self._take(event)
        except H2Error:
            self._server.report("it does not speak gRPC; check its protocol, port and TLS", self.peer)
            self._flush()
            self.transport.close()
        else:
            self._flush()

    def ask_to_leave(self) -> None:
        # The frame bypasses h2, which would refuse to answer the requests that are still on their way.
        self.transport.write(GoAwayFrame(last_stream_id=_ANY_STREAM).serialize())

    def schedule(self, action: Callable[[H2Connection], None]) -> None:
        """Have the I/O thread act on the connection. Any thread may call this."""
        self._server.loop.call_soon_threadsafe(self._act, action)

    def _take(self, event: events.Event) -> None:
        if isinstance(event, events.RequestReceived):
            headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in event.headers}
            self._requests[event.stream_id] = request = Http2Request(self, event.stream_id, headers)
            self._server.handlers.submit(self._answer, event.stream_id, request)
        elif isinstance(event, events.RemoteSettingsChanged):
            self._timers[0].cancel()
        elif isinstance(event, events.DataReceived) and event.stream_id in self._requests:
            self._requests[event.stream_id]._add(event.data)
        elif isinstance(event, events.StreamEnded) and event.stream_id in self._requests:
            self._requests[event.stream_id]._end()
        elif isinstance(event, events.StreamReset) and event.stream_id in self._requests:
            self._requests[event.stream_id].disconnect()

    def _answer(self, stream: int, request: Http2Request) -> None:
        response = None
        try:
            response = self._server.handle(request)
        finally:
            self.schedule(lambda _: self._respond(stream, response))

    def _respond(self, stream: int, response: Http2Response | None) -> None:
        h2, request = self._h2, self._requests.pop(stream)
        if response is None:
            h2.reset_stream(stream, ErrorCodes.REFUSED_STREAM)  # Clients send such a request again.
            return
        h2.send_headers(stream, list(response.headers.items()), end_stream=not response.trailers)
        if response.trailers:
            for at in range(0, len(response.body), h2.max_outbound_frame_size):
                h2.send_data(stream, response.body[at : at + h2.max_outbound_frame_size])
            h2.send_headers(stream, list(response.trailers.items()), end_stream=True)
        if not request._is_whole:
            h2.reset_stream(stream)  # This tells the client that the rest of the body is not wanted.

    def _act(self, action: Callable[[H2Connection], None]) -> None:
        try:
            action(self._h2)
        except (StreamClosedError, KeyError):
            pass  # The client has given the request up, and h2 may have forgotten its stream.
        except H2Error:
            self.transport.close()
        self._flush()

    def _flush(self) -> None:
        if self.transport.is_closing():
            return
        # Each stream's own window limits memory, so the connection's is kept wide open.
        if self._h2.inbound_flow_control_window < _CONNECTION_WINDOW // 2:
            with suppress(H2Error):
                self._h2.increment_flow_control_window(_CONNECTION_WINDOW // 2)
        self.transport.write(self._h2.data_to_send())


@dataclass(eq=False)
class _Server:
    loop: asyncio.AbstractEventLoop
    handlers: ThreadPoolExecutor
    handle: Handler
    report: Reporter
    tls: ssl.SSLContext | None
    connections: set[_Connection] = field(default_factory=set)

    async def serve(self, listener: socket.socket, stop: asyncio.Event) -> None:
        accepting = asyncio.create_task(self._accept(listener))
        await stop.wait()
        accepting.cancel()
        for connection in self.connections:
            connection.ask_to_leave()
        deadline = self.loop.time() + STOP_GRACE_SECONDS
        while self.connections and self.loop.time() < deadline:
            await asyncio.sleep(0.01)
        for connection in list(self.connections):
            connection.transport.abort()
        await asyncio.to_thread(self.handlers.shutdown)

    async def _accept(self, listener: socket.socket) -> None:
        async with asyncio.TaskGroup() as handshakes:
            while True:
                try:
                    stream, peer = await self.loop.sock_accept(listener)
                except OSError:
                    await asyncio.sleep(0.1)  # The process has no descriptor left, until some connection ends.
                else:
                    handshakes.create_task(self._connect(stream, peer[0]))

    async def _connect(self, stream: socket.socket, peer: str) -> None:
        # A client that leaves without a word, as a probe of the port does, is not reported.
        with suppress(OSError):
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            timeout = HANDSHAKE_SECONDS if self.tls else None
            try:
                await self.loop.connect_accepted_socket(
                    lambda: _Connection(self, peer), stream, ssl=self.tls, ssl_handshake_timeout=timeout
                )
            except ssl.SSLError as error:
                self.report(f"TLS failed with {error.reason}", peer)


@contextmanager
def serve_http2(
    address: Address, handle: Handler, report: Reporter, tls: ssl.SSLContext | None, threads: int
) -> Iterator[Address]:
    """Serve in the background and yield the address bound. Leaving waits for the requests that are being handled."""
    if tls:
        tls.set_alpn_protocols(["h2"])
    loop, stop = asyncio.new_event_loop(), asyncio.Event()
    server = _Server(loop, ThreadPoolExecutor(threads, "http2"), handle, report, tls)

    def run(listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(server.serve(listener, stop))

    with listen(address) as listener:
        listener.setblocking(False)
        thread = threading.Thread(target=run, args=(listener,), name=f"http2 {address}", daemon=True)
        thread.start()
        try:
            yield Address(*listener.getsockname()[:2])
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join()
