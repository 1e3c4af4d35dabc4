"""OTLP over gRPC: unary calls on h2.

grpcio cannot send a message that is already compressed, and its own gzip costs three times the CPU of the conversion.
The call is described at https://github.com/grpc/grpc/blob/master/doc/PROTOCOL-HTTP2.md.
"""

import http.client
import ssl
import struct
import zlib
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from h2 import events
from h2.connection import H2Connection
from h2.exceptions import H2Error

from otelconv.batch import Body
from otelconv.formats.encodings import GZIP_WBITS
from otelconv.transport import hints
from otelconv.transport.connection import TLS_ALERT, USER_AGENT, WANTS_TLS, Connection, Timer, has_input
from otelconv.transport.responses import MAX_RESPONSE_BYTES, OVERSIZED, judge_grpc, judge_http, judge_success
from otelconv.transport.result import ExportResult, ExportStatus
from otelconv.transport.target import Target

# Framed and written at a time. Each sender thread's allocator would keep the memory of a whole request's copies.
PIECE_BYTES = 128 * 1024
METHODS = {
    "logs": "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
    "traces": "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
}
MESSAGE_PREFIX = struct.Struct(">?I")  # compressed, length
FRAME_HEADER_BYTES = 9
SETTINGS, GOAWAY = 4, 7  # frame types
SPEAKS_HTTP1 = ExportResult(ExportStatus.MISCONFIGURED, "the port does not speak gRPC", hint=hints.USE_HTTP)


@dataclass(slots=True)
class _Call:
    stream: int
    headers: dict[str, str] = field(default_factory=dict)  # and trailers
    content: bytearray = field(default_factory=bytearray)
    ended: bool = False


class _WrongProtocolError(Exception):
    def __init__(self, answer: ExportResult) -> None:
        self.answer = answer


class GrpcConnection(Connection):
    alpn = "h2"

    def __init__(self, target: Target, link: http.client.HTTPConnection) -> None:
        super().__init__(target, link)
        headers = {
            ":method": "POST",
            ":scheme": target.scheme,
            ":path": METHODS[target.signal],
            ":authority": target.authority,
            "te": "trailers",
            "content-type": "application/grpc",
            "user-agent": USER_AGENT,
            **({"grpc-encoding": "gzip"} if target.gzip else {}),
            **target.headers,
        }
        headers.pop("host", None)
        self._headers = list(headers.items())
        self._h2 = H2Connection()
        self._h2.initiate_connection()
        self._input = bytearray()
        self._greeted = False
        self._call = _Call(0)

    def exchange(self, body: Body, timer: Timer, written: Callable[[], None]) -> ExportResult:
        try:
            call = self._call = _Call(self._h2.get_next_available_stream_id())
            if self._write_request(call, body, timer):
                written()
            else:
                self._spent = True
            while not call.ended and len(call.content) <= MAX_RESPONSE_BYTES:
                self._receive(timer)
        except H2Error as error:
            raise OSError(f"HTTP/2 error: {error}") from None
        except _WrongProtocolError as error:
            self._spent = True
            return error.answer
        self._spent |= not call.ended
        return _judge(call) if call.ended else OVERSIZED

    def is_reusable(self) -> bool:
        try:
            # Pings and window updates may have come in, or the server's farewell.
            while not self._spent and has_input(self._socket):
                self._receive(Timer.after(0.1))
        except (OSError, H2Error):
            return False
        return not self._spent

    def _write_request(self, call: _Call, body: Body, timer: Timer) -> bool:
        """Return False if the server answered or hung up before the end."""
        h2 = self._h2
        seconds = timer.left()
        timeout = [("grpc-timeout", f"{min(int(seconds * 1000) + 1, 99_999_999)}m")] if seconds else []
        h2.send_headers(call.stream, self._headers + timeout)
        piece = memoryview(MESSAGE_PREFIX.pack(self._target.gzip, len(body)) + body[:PIECE_BYTES])
        rest = memoryview(body)[PIECE_BYTES:]
        while not call.ended:
            while piece and (size := min(h2.local_flow_control_window(call.stream), h2.max_outbound_frame_size)) > 0:
                h2.send_data(call.stream, piece[:size], end_stream=len(piece) <= size and not rest)
                piece = piece[size:]
            if not self._flush(timer):
                return False
            if piece:
                self._receive(timer)
            elif rest:
                piece, rest = rest[:PIECE_BYTES], rest[PIECE_BYTES:]
            else:
                return True
        return False

    def _flush(self, timer: Timer) -> bool:
        """Return False if the server has hung up. What it said before that can still be read."""
        try:
            if output := self._h2.data_to_send():
                self._socket.settimeout(timer.left())
                self._socket.sendall(output)
        except (ConnectionError, ssl.SSLEOFError):
            self._spent = True
            return False
        return True

    def _receive(self, timer: Timer) -> None:
        self._socket.settimeout(timer.left())
        if not (data := self._socket.recv(64 * 1024)):
            raise ConnectionResetError
        self._input += data
        if not self._greeted and len(self._input) > 3:
            if self._input[3] != SETTINGS:
                raise _WrongProtocolError(WANTS_TLS if self._input.startswith(TLS_ALERT) else SPEAKS_HTTP1)
            self._greeted = True
        while len(self._input) >= (size := FRAME_HEADER_BYTES + int.from_bytes(self._input[:3])):
            frame = bytes(self._input[:size])
            del self._input[:size]
            self._take_frame(frame)
        self._flush(timer)

    def _take_frame(self, frame: bytes) -> None:
        call = self._call
        if frame[3] == GOAWAY:
            # h2 would refuse every later frame, though the server still answers the calls that it has begun.
            self._spent = True
            last_stream = int.from_bytes(frame[FRAME_HEADER_BYTES : FRAME_HEADER_BYTES + 4])
            if last_stream < call.stream and not call.ended:
                raise ConnectionResetError
            return
        for event in self._h2.receive_data(frame):
            if getattr(event, "stream_id", None) != call.stream:
                continue
            if isinstance(event, events.ResponseReceived | events.TrailersReceived):
                call.headers.update((_text(name), _text(value)) for name, value in event.headers)
            elif isinstance(event, events.DataReceived):
                call.content += event.data
                self._h2.acknowledge_received_data(event.flow_controlled_length, call.stream)
            elif isinstance(event, events.StreamEnded):
                call.ended = True
            elif isinstance(event, events.StreamReset) and not call.ended:
                raise ConnectionResetError


def _text(value: bytes | str) -> str:
    return value if isinstance(value, str) else value.decode(errors="replace")


def _judge(call: _Call) -> ExportResult:
    code = call.headers.get("grpc-status", "")
    if code == "0":
        return judge_success("gRPC OK", "application/x-protobuf", _message(call))
    if code.isdecimal() and len(code) < 10:
        details = b""
        with suppress(ValueError):
            details = b64decode(call.headers.get("grpc-status-details-bin", "") + "==")
        return judge_grpc(int(code), unquote(call.headers.get("grpc-message", "")), details)
    # A gateway has answered, or an OTLP/HTTP receiver that speaks HTTP/2.
    status = call.headers.get(":status", "")
    if len(status) != 3 or not status.isdecimal() or status.startswith("2"):
        return ExportResult(ExportStatus.MISCONFIGURED, "an answer without a gRPC status", hint=hints.USE_HTTP)
    answer = judge_http(int(status), call.headers, bytes(call.content))
    return replace(answer, hint=hints.USE_HTTP) if status in ("404", "405", "415") else answer


def _message(call: _Call) -> bytes:
    """Servers may compress their answer as the request was."""
    message = bytes(call.content[MESSAGE_PREFIX.size :])
    if call.content.startswith(b"\x01"):
        with suppress(zlib.error):  # then it does not parse either, and is reported as no OTLP answer
            return zlib.decompressobj(GZIP_WBITS).decompress(message, MAX_RESPONSE_BYTES)
    return message
