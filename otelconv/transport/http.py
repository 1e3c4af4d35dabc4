"""Sends OTLP over HTTP/1.1, as protobuf or JSON. Exchanging through http.client would add 3% to the CPU of `send`."""

import http.client
import socket
from collections.abc import Callable

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from otelconv.transport.connection import TLS_ALERT, USER_AGENT, WANTS_TLS, Connection, Deadline, UnusableResponseError
from otelconv.transport.responses import MAX_RESPONSE_BYTES, OVERSIZED, SPEAKS_GRPC, classify_http
from otelconv.transport.result import ExportResult
from otelconv.transport.target import Target

HTTP2_START = b"\x00\x00"  # An HTTP/2 server opens with a short frame, whose three-byte length comes first.


class _Response:
    """Collects one response from the httptools parser, which calls the `on_` methods."""

    def __init__(self) -> None:
        self.status = 0  # This stays zero until the headers are complete.
        self.headers: dict[str, str] = {}
        self.content = bytearray()
        self.ended = False
        self.keeps_connection = False
        self.parser = HttpResponseParser(self)

    def on_message_begin(self) -> None:
        if self.ended:
            raise ValueError("a second answer")  # This stops the parser before it overwrites the first.

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.decode().lower()] = value.decode(errors="replace")

    def on_headers_complete(self) -> None:
        self.status = self.parser.get_status_code()

    def on_body(self, piece: bytes) -> None:
        self.content += piece

    def on_message_complete(self) -> None:
        if self.status < http.client.OK:  # An interim response, such as 100 Continue, precedes the real one.
            self.status, self.headers = 0, {}
        else:
            self.ended, self.keeps_connection = True, self.parser.should_keep_alive()


class HttpConnection(Connection):
    """An HTTP/1.1 connection that is kept alive between requests."""

    alpn = "http/1.1"

    def __init__(self, target: Target, connected: socket.socket) -> None:
        super().__init__(target, connected)
        path = target.path + (f"?{target.query}" if target.query else "")
        headers = {
            "host": target.authority,
            "user-agent": USER_AGENT,
            "accept-encoding": "identity",
            "content-type": "application/json" if target.protocol == "http/json" else "application/x-protobuf",
            **({"content-encoding": "gzip"} if target.gzip else {}),
            **target.headers,
        }
        if target.proxy and not target.needs_tunnel:
            path = f"http://{target.address}{path}"
            headers.update(target.proxy.headers)
        # Nothing needs escaping: a target's path is percent-encoded, and its headers hold no control character.
        lines = [f"POST {path} HTTP/1.1", *(f"{name.title()}: {value}" for name, value in headers.items())]
        self._head = "\r\n".join(lines).encode()

    def exchange(self, body: bytes, deadline: Deadline, written: Callable[[], None]) -> ExportResult:
        if self._send(deadline, b"%s\r\nContent-Length: %d\r\n\r\n" % (self._head, len(body)), body):
            written()
        response = _Response()
        try:
            self._read(response, deadline)
        except (ConnectionError, http.client.BadStatusLine):
            # An error status stands without its body, but the body of a success may have listed rejected records.
            if response.status < http.client.MULTIPLE_CHOICES:
                raise
        finally:
            self._must_close |= not response.keeps_connection
            del response.parser  # The parser and the response refer to each other, which would delay freeing them.
        return classify_http(response.status, response.headers, bytes(response.content))

    def is_reusable(self) -> bool:
        return not self._must_close and not self._has_input()  # Input on an idle connection means that it is closing.

    def _read(self, response: _Response, deadline: Deadline) -> None:
        received = 0
        while not response.ended:
            if not (data := self._recv(deadline)):
                # A response that states no length ends when the server closes the connection.
                is_chunked = "chunked" in response.headers.get("transfer-encoding", "").lower()
                if response.status and not is_chunked and "content-length" not in response.headers:
                    break
                raise ConnectionResetError
            if not received and data.startswith(HTTP2_START):
                raise UnusableResponseError(SPEAKS_GRPC)
            if not received and data.startswith(TLS_ALERT):
                raise UnusableResponseError(WANTS_TLS)
            received += len(data)
            if received > MAX_RESPONSE_BYTES:
                raise UnusableResponseError(OVERSIZED)
            try:
                response.parser.feed_data(data)
            except (HttpParserError, HttpParserUpgrade):
                if not response.ended:
                    raise http.client.BadStatusLine(data.partition(b"\n")[0].decode(errors="replace")) from None
                self._must_close = True  # Stray bytes after the response would be taken for the next one.
