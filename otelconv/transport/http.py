"""OTLP over HTTP/1.1, as protobuf or JSON. Through http.client, an exchange would cost a tenth of the conversion."""

import http.client
import ssl
from collections.abc import Callable

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from otelconv.batch import Body
from otelconv.transport import hints
from otelconv.transport.connection import TLS_ALERT, USER_AGENT, WANTS_TLS, Connection, Timer, has_input, is_tunnelled
from otelconv.transport.responses import MAX_RESPONSE_BYTES, OVERSIZED, judge_http
from otelconv.transport.result import ExportResult, ExportStatus
from otelconv.transport.target import Target

HTTP2_START = b"\x00\x00"  # an HTTP/2 server opens with a short frame, whose length comes first


class _Response:
    """The parser calls the `on_` methods."""

    def __init__(self) -> None:
        self.status = 0  # once the headers are whole
        self.headers: dict[str, str] = {}
        self.content = bytearray()
        self.ended = False
        self.keeps_connection = False
        self.parser = HttpResponseParser(self)

    @property
    def states_length(self) -> bool:
        return "content-length" in self.headers or "chunked" in self.headers.get("transfer-encoding", "").lower()

    def on_message_begin(self) -> None:
        if self.ended:
            raise ValueError("a second answer")  # which stops the parser before it overwrites the first

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.decode().lower()] = value.decode(errors="replace")

    def on_headers_complete(self) -> None:
        self.status = self.parser.get_status_code()

    def on_body(self, piece: bytes) -> None:
        self.content += piece

    def on_message_complete(self) -> None:
        if self.status < http.client.OK:  # an interim answer
            self.status, self.headers = 0, {}
        else:
            self.ended, self.keeps_connection = True, self.parser.should_keep_alive()


class HttpConnection(Connection):
    alpn = "http/1.1"

    def __init__(self, target: Target, link: http.client.HTTPConnection) -> None:
        super().__init__(target, link)
        path = target.path + (f"?{target.query}" if target.query else "")
        headers = {
            "host": target.authority,
            "user-agent": USER_AGENT,
            "accept-encoding": "identity",
            "content-type": "application/json" if target.protocol == "http/json" else "application/x-protobuf",
            **({"content-encoding": "gzip"} if target.gzip else {}),
            **target.headers,
        }
        if target.proxy and not is_tunnelled(target):
            path = target.origin + path
            headers.update(target.proxy.headers)
        # A target's path is percent-encoded, and its headers hold no control character.
        lines = [f"POST {path} HTTP/1.1", *(f"{name.title()}: {value}" for name, value in headers.items())]
        self._head = "\r\n".join(lines).encode()

    def exchange(self, body: Body, timer: Timer, written: Callable[[], None]) -> ExportResult:
        self._socket.settimeout(timer.left())
        try:
            self._socket.sendall(b"%s\r\nContent-Length: %d\r\n\r\n" % (self._head, len(body)))
            self._socket.sendall(body)
        except (ConnectionError, ssl.SSLEOFError):
            self._spent = True  # but a server that refuses a request early has left its answer
        else:
            written()
        response = _Response()
        try:
            if problem := self._read(response, timer):
                return problem
        except (ConnectionError, http.client.BadStatusLine):
            if response.status < http.client.MULTIPLE_CHOICES:  # the missing part may have been a partial success
                raise
        finally:
            self._spent |= not response.keeps_connection
            del response.parser  # the two refer to each other
        return judge_http(response.status, response.headers, bytes(response.content))

    def is_reusable(self) -> bool:
        return not self._spent and not has_input(self._socket)  # an idle connection can only be told to close

    def _read(self, response: _Response, timer: Timer) -> ExportResult | None:
        received = 0
        while not response.ended:
            self._socket.settimeout(timer.left())
            if not (data := self._socket.recv(64 * 1024)):
                if response.status and not response.states_length:
                    break
                raise ConnectionResetError
            if not received and data.startswith(HTTP2_START):
                return ExportResult(ExportStatus.MISCONFIGURED, "the port speaks gRPC", hint=hints.USE_GRPC)
            if not received and data.startswith(TLS_ALERT):
                return WANTS_TLS
            received += len(data)
            if received > MAX_RESPONSE_BYTES:
                return OVERSIZED
            try:
                response.parser.feed_data(data)
            except (HttpParserError, HttpParserUpgrade):
                if not response.ended:
                    raise http.client.BadStatusLine(data.partition(b"\n")[0].decode(errors="replace")) from None
                self._spent = True  # by what followed the answer
        return None
