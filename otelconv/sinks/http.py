"""OTLP over HTTP/1.1, as protobuf or JSON."""

import http.client
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress

from otelconv.sinks import hints
from otelconv.sinks.answer import Answer, Verdict
from otelconv.sinks.connection import TLS_ALERT, USER_AGENT, WANTS_TLS, Connection, Timer, has_input, is_tunnelled
from otelconv.sinks.responses import MAX_RESPONSE_BYTES, OVERSIZED, judge_http
from otelconv.sinks.target import Target

HTTP2_START = b"\x00\x00"  # an HTTP/2 server opens with a short frame, whose length comes first


class HttpConnection(Connection):
    alpn = "http/1.1"

    def __init__(self, target: Target, link: http.client.HTTPConnection) -> None:
        super().__init__(target, link)
        self._path = target.path + (f"?{target.query}" if target.query else "")
        headers = {
            "host": target.authority,
            "user-agent": USER_AGENT,
            "content-type": "application/json" if target.protocol == "http/json" else "application/x-protobuf",
            **({"content-encoding": "gzip"} if target.gzip else {}),
            **target.headers,
        }
        if target.proxy and not is_tunnelled(target):
            self._path = target.origin + self._path
            headers.update(target.proxy.headers)
        self._headers = {name.title(): value.encode() for name, value in headers.items()}
        self._is_new = True

    def exchange(self, body: bytes, timer: Timer, written: Callable[[], None]) -> Answer:
        self._socket.settimeout(timer.left())
        try:
            self._link.request("POST", self._path, body, self._headers)
        except (ConnectionError, ssl.SSLEOFError):
            self._spent = True  # but a server that refuses a request early has left its answer
        else:
            written()
        self._socket.settimeout(timer.left())
        if self._is_new and (mismatch := self._other_protocol()):
            self._spent = True
            return mismatch
        self._is_new = False
        with self._link.getresponse() as response:
            self._spent |= response.will_close
            content = self._read(response, timer)
            headers = {name.lower(): value for name, value in response.getheaders()}
        return OVERSIZED if len(content) > MAX_RESPONSE_BYTES else judge_http(response.status, headers, content)

    def _read(self, response: http.client.HTTPResponse, timer: Timer) -> bytes:
        content = bytearray()
        try:
            while len(content) <= MAX_RESPONSE_BYTES and (piece := response.read1(64 * 1024)):
                content += piece
                timer.left()
            if len(content) > MAX_RESPONSE_BYTES:
                self._spent = True
            elif response.length:
                raise ConnectionResetError
        except (ConnectionError, http.client.IncompleteRead):
            self._spent = True
            if response.status < 300:  # the missing part may have been a partial success
                raise
        return bytes(content)

    def is_reusable(self) -> bool:
        return not self._spent and not has_input(self._socket)  # an idle connection can only be told to close

    def _other_protocol(self) -> Answer | None:
        """Look at the first bytes, which the reset that follows them would hide from http.client."""
        with suppress(ValueError):  # TLS cannot peek
            start = self._socket.recv(2, socket.MSG_PEEK)
            if start == HTTP2_START:
                return Answer(Verdict.BLOCKED, "the port speaks gRPC", hint=hints.USE_GRPC)
            if start == TLS_ALERT:
                return WANTS_TLS
        return None
