"""Sends OTLP over gRPC, as unary calls on the HTTP/2 library h2.

grpcio cannot send a message that is already compressed, and its own gzip costs three times the CPU of the conversion.
The call is described at https://github.com/grpc/grpc/blob/master/doc/PROTOCOL-HTTP2.md.
"""

import socket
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

from otelconv.formats.encodings import GZIP_WBITS
from otelconv.transport import hints
from otelconv.transport.connection import TLS_ALERT, USER_AGENT, WANTS_TLS, Connection, Deadline, UnusableResponseError
from otelconv.transport.responses import MAX_RESPONSE_BYTES, OVERSIZED, classify_grpc, classify_http, classify_success
from otelconv.transport.result import ExportResult, misconfigured
from otelconv.transport.target import Target

# A request is framed in pieces of this size, or each sender thread's allocator would keep copies of a whole one.
PIECE_BYTES = 128 * 1024
METHODS = {
    "logs": "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
    "traces": "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
}
MESSAGE_PREFIX = struct.Struct(">?I")  # A message starts with a flag for compression and with its length.
# An HTTP/2 frame's header starts with the payload's length and the frame's type. GOAWAY's payload starts with the id of
# the last stream that the server will answer.
FRAME_HEADER_BYTES = 9
FRAME_LENGTH, FRAME_TYPE, GOAWAY_LAST_STREAM = slice(0, 3), 3, slice(9, 13)
SETTINGS, GOAWAY = 4, 7
MAX_TIMEOUT_MILLISECONDS = 99_999_999  # The grpc-timeout header takes at most eight digits.
SPEAKS_HTTP1 = misconfigured("the port does not speak gRPC", hint=hints.USE_HTTP)


@dataclass(slots=True)
class _Call:
    stream: int
    headers: dict[str, str] = field(default_factory=dict)  # The response's trailers are added to its headers.
    content: bytearray = field(default_factory=bytearray)
    ended: bool = False


class GrpcConnection(Connection):
    """An HTTP/2 connection that carries one Export call at a time."""

    alpn = "h2"

    def __init__(self, target: Target, connected: socket.socket) -> None:
        super().__init__(target, connected)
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

    def exchange(self, body: bytes, deadline: Deadline, written: Callable[[], None]) -> ExportResult:
        try:
            call = self._call = _Call(self._h2.get_next_available_stream_id())
            if self._write_request(call, body, deadline):
                written()
            else:
                self._must_close = True
            while not call.ended:
                if len(call.content) > MAX_RESPONSE_BYTES:
                    raise UnusableResponseError(OVERSIZED)
                self._receive(deadline)
        except H2Error as error:
            raise OSError(f"HTTP/2 error: {error}") from None
        return _classify(call)

    def is_reusable(self) -> bool:
        try:
            # An idle connection may have received pings, window updates or a GOAWAY, which ends its use.
            while not self._must_close and self._has_input():
                self._receive(Deadline(0.1))
        except (OSError, H2Error):
            return False
        return not self._must_close

    def _write_request(self, call: _Call, body: bytes, deadline: Deadline) -> bool:
        """Return False if the server answered or disconnected before the request was complete."""
        h2 = self._h2
        seconds = deadline.left()
        timeout = [("grpc-timeout", f"{min(int(seconds * 1000) + 1, MAX_TIMEOUT_MILLISECONDS)}m")] if seconds else []
        h2.send_headers(call.stream, self._headers + timeout)
        piece = memoryview(MESSAGE_PREFIX.pack(self._target.gzip, len(body)) + body[:PIECE_BYTES])
        rest = memoryview(body)[PIECE_BYTES:]
        while not call.ended:
            while piece and (size := min(h2.local_flow_control_window(call.stream), h2.max_outbound_frame_size)) > 0:
                h2.send_data(call.stream, piece[:size], end_stream=len(piece) <= size and not rest)
                piece = piece[size:]
            if not self._flush(deadline):
                return False
            if piece:
                self._receive(deadline)
            elif rest:
                piece, rest = rest[:PIECE_BYTES], rest[PIECE_BYTES:]
            else:
                return True
        return False

    def _flush(self, deadline: Deadline) -> bool:
        output = self._h2.data_to_send()
        return not output or self._send(deadline, output)

    def _receive(self, deadline: Deadline) -> None:
        if not (data := self._recv(deadline)):
            raise ConnectionResetError
        self._input += data
        if not self._greeted and len(self._input) > FRAME_TYPE:
            if self._input[FRAME_TYPE] != SETTINGS:  # Every HTTP/2 server opens with a SETTINGS frame.
                raise UnusableResponseError(WANTS_TLS if self._input.startswith(TLS_ALERT) else SPEAKS_HTTP1)
            self._greeted = True
        while len(self._input) >= (size := FRAME_HEADER_BYTES + int.from_bytes(self._input[FRAME_LENGTH])):
            frame = bytes(self._input[:size])
            del self._input[:size]
            self._take_frame(frame)
        self._flush(deadline)

    def _take_frame(self, frame: bytes) -> None:
        call = self._call
        if frame[FRAME_TYPE] == GOAWAY:
            # GOAWAY is kept from h2, which would refuse later frames although the server still answers begun calls.
            self._must_close = True
            if int.from_bytes(frame[GOAWAY_LAST_STREAM]) < call.stream and not call.ended:
                raise ConnectionResetError
            return
        for event in self._h2.receive_data(frame):
            if getattr(event, "stream_id", None) != call.stream:
                continue
            if isinstance(event, events.ResponseReceived | events.TrailersReceived):
                call.headers.update(
                    (name.decode(errors="replace"), value.decode(errors="replace")) for name, value in event.headers
                )
            elif isinstance(event, events.DataReceived):
                call.content += event.data
                self._h2.acknowledge_received_data(event.flow_controlled_length, call.stream)
            elif isinstance(event, events.StreamEnded):
                call.ended = True
            elif isinstance(event, events.StreamReset) and not call.ended:
                raise ConnectionResetError


def _classify(call: _Call) -> ExportResult:
    code = call.headers.get("grpc-status", "")
    if code == "0":
        return classify_success("gRPC OK", "application/x-protobuf", _message(call))
    if code.isdecimal() and len(code) < 10:
        details = b""
        with suppress(ValueError):
            details = b64decode(call.headers.get("grpc-status-details-bin", "") + "==")
        return classify_grpc(int(code), unquote(call.headers.get("grpc-message", "")), details)
    # A response without a gRPC status comes from a gateway, or from an OTLP/HTTP receiver that speaks HTTP/2.
    status = call.headers.get(":status", "")
    if len(status) != 3 or not status.isdecimal() or status.startswith("2"):
        return misconfigured("an answer without a gRPC status", hint=hints.USE_HTTP)
    result = classify_http(int(status), call.headers, bytes(call.content))
    return replace(result, hint=hints.USE_HTTP) if status in ("404", "405", "415") else result


def _message(call: _Call) -> bytes:
    """Return the response's message, which a server may have compressed if the request was compressed."""
    message = bytes(call.content[MESSAGE_PREFIX.size :])
    if call.content.startswith(b"\x01"):
        with suppress(zlib.error):  # A damaged message then fails to parse, and is reported there.
            return zlib.decompressobj(GZIP_WBITS).decompress(message, MAX_RESPONSE_BYTES)
    return message
