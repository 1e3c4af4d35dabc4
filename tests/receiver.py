"""A scripted OTLP receiver on loopback. It decodes with the stock libraries only.

with Receiver("grpc", script=[503, DROP, Reply(rejected=2)]) as receiver:
    ...  # send to receiver.url; once the script is used up, `receiver.default` answers
    assert receiver.bodies() == [...]
"""

import base64
import gzip
import json
import socket
import ssl
import subprocess
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from google.protobuf import json_format
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs_service
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as trace_service

REQUESTS = {"logs": logs_service.ExportLogsServiceRequest, "traces": trace_service.ExportTraceServiceRequest}
SERVICES = {"logs": "logs.v1.LogsService", "traces": "trace.v1.TraceService"}
GRPC_CODES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "UNIMPLEMENTED",
    413: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
}


@dataclass(frozen=True)
class Reply:
    status: int | str = 200  # for gRPC, an HTTP status is translated; a code's name is taken as it is
    message: str = ""
    rejected: int = 0  # with status 200: a partial success
    retry_after: float | str | None = None  # Retry-After or RetryInfo
    headers: dict = field(default_factory=dict)  # HTTP only
    body: bytes | None = None  # HTTP only: sent in place of an OTLP answer
    drop: bool = False  # hang up without an answer; gRPC says UNAVAILABLE


OK = Reply()
DROP = Reply(drop=True)


@dataclass
class Request:
    signal: str
    path: str
    headers: dict  # names in lower case
    body: bytes  # decompressed
    accepted: bool = False

    @cached_property
    def message(self):
        if "json" in self.headers.get("content-type", ""):
            return parse_otlp_json(self.body, self.signal)
        return REQUESTS[self.signal].FromString(self.body)

    @property
    def items(self):
        """The LogRecord or Span messages."""
        return items_of(self.message)


def items_of(message):
    if isinstance(message, REQUESTS["logs"]):
        return [item for group in message.resource_logs for scope in group.scope_logs for item in scope.log_records]
    return [item for group in message.resource_spans for scope in group.scope_spans for item in scope.spans]


def parse_otlp_json(text, signal):
    def ids_to_base64(fields):
        for name in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
            fields[name] = base64.b64encode(bytes.fromhex(fields[name])).decode()
        return fields

    return json_format.ParseDict(json.loads(text, object_hook=ids_to_base64), REQUESTS[signal]())


@dataclass(frozen=True)
class Certificates:
    """A self-signed pair for 127.0.0.1 and localhost. It serves as authority, server and client."""

    cert: Path
    key: Path

    @classmethod
    def create(cls, folder, name="tls"):
        cert, key = Path(folder, f"{name}.crt"), Path(folder, f"{name}.key")
        command = (
            f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name}"
            " -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
        )
        subprocess.run([*command.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
        return cls(cert, key)


class Receiver:
    """Each request gets the first of these that applies. A reply is a Reply or a bare status.

    1. 404, if its signal is not in `signals`; 413, if it is over `max_bytes`
    2. the next reply of `script`
    3. `default`: a reply, or a function from a Request to one. It may be changed at any time, and may block.

    `stop()` and `start()` make an outage on the same port.
    """

    def __init__(
        self,
        protocol="http",
        script=(),
        *,
        default=OK,
        signals=("logs", "traces"),
        max_bytes=None,
        delay=0.0,
        tls=None,
        mutual=False,
    ):
        self.protocol, self.script, self.default = protocol, deque(script), default
        self.signals, self.max_bytes, self.delay = signals, max_bytes, delay
        self.tls, self.mutual = tls, mutual
        self.port = 0
        self.requests = []  # in order of arrival, refused ones too
        self.most_in_flight = 0
        self._in_flight = 0
        self._changed = threading.Condition()
        self._stop = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.port, self._stop = (_serve_grpc if self.protocol == "grpc" else _serve_http)(self)

    def stop(self):
        if self._stop:
            self._stop()
            self._stop = None

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://{self.address}"

    def accepted(self, signal="logs"):
        return [request for request in list(self.requests) if request.accepted and request.signal == signal]

    def records(self):
        return [record for request in self.accepted("logs") for record in request.items]

    def spans(self):
        return [span for request in self.accepted("traces") for span in request.items]

    def bodies(self):
        return [record.body.string_value for record in self.records()]

    def wait_until(self, condition, timeout=20.0):
        """Wait for a condition, which is checked whenever a request arrives or is answered."""
        with self._changed:
            assert self._changed.wait_for(condition, timeout), f"still waiting after {len(self.requests)} requests"

    def answer(self, request):
        with self._changed:
            self.requests.append(request)
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
            if request.signal not in self.signals:
                reply = Reply(404, "no such signal")
            elif self.max_bytes is not None and len(request.body) > self.max_bytes:
                reply = Reply(413, "message larger than max")
            else:
                reply = self.script.popleft() if self.script else self.default
            self._changed.notify_all()
        time.sleep(self.delay)
        reply = reply(request) if callable(reply) else reply
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        with self._changed:
            request.accepted = reply.status in (200, 202, 204) and not reply.drop and not reply.body
            self._in_flight -= 1
            self._changed.notify_all()
        return reply


def _response(signal, reply):
    if reply.status not in (200, 202, 204):
        return Status(message=reply.message)
    if signal == "logs":
        response, count = logs_service.ExportLogsServiceResponse, "rejected_log_records"
    else:
        response, count = trace_service.ExportTraceServiceResponse, "rejected_spans"
    partial_success = {count: reply.rejected, "error_message": reply.message}
    return response(partial_success=partial_success if reply.rejected or reply.message else None)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        if headers.get("content-encoding") == "gzip":
            body = gzip.decompress(body)
        signal = "traces" if "traces" in self.path else "logs"
        reply = self.server.receiver.answer(Request(signal, self.path, headers, body))
        if reply.drop:
            self.close_connection = True
            return
        content = reply.body
        if content is None:
            message, is_json = _response(signal, reply), "json" in headers["content-type"]
            content = json_format.MessageToJson(message).encode() if is_json else message.SerializeToString()
        content = b"" if reply.status == 204 else content
        self.send_response(reply.status)
        retry_after = {} if reply.retry_after is None else {"Retry-After": reply.retry_after}
        usual = {"Content-Type": headers["content-type"], "Content-Length": len(content)}
        for name, value in {**usual, **retry_after, **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class _HttpServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, receiver):
        super().__init__(("127.0.0.1", receiver.port), _Handler)
        self.receiver, self.connections, self.context = receiver, set(), None
        if tls := receiver.tls:
            self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls.cert)
            self.context.load_cert_chain(tls.cert, tls.key)
            self.context.verify_mode = ssl.CERT_REQUIRED if receiver.mutual else ssl.CERT_NONE

    def finish_request(self, request, client_address):
        with suppress(OSError):  # clients hang up, and fail handshakes, on purpose
            connection = self.context.wrap_socket(request, server_side=True) if self.context else request
            self.connections.add(connection)
            try:
                super().finish_request(connection, client_address)
            finally:
                self.connections.discard(connection)
                connection.close()

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


def _serve_http(receiver):
    server = _HttpServer(receiver)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server.server_port, server.stop


def _serve_grpc(receiver):
    import grpc

    def export(signal, body, context):
        reply = receiver.answer(Request(signal, SERVICES[signal], dict(context.invocation_metadata()), body))
        if reply.status == 200 and not reply.drop:
            return _response(signal, reply).SerializeToString()
        name = reply.status if isinstance(reply.status, str) else GRPC_CODES.get(reply.status, "UNAVAILABLE")
        code = grpc.StatusCode[name]
        if reply.retry_after is not None:
            status, info = Status(code=code.value[0], message=reply.message), RetryInfo()
            info.retry_delay.FromNanoseconds(int(reply.retry_after * 1e9))
            status.details.add().Pack(info)
            context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
        return context.abort(code, reply.message)

    handlers = [
        grpc.method_handlers_generic_handler(
            f"opentelemetry.proto.collector.{service}",
            {"Export": grpc.unary_unary_rpc_method_handler(partial(export, signal))},
        )
        for signal, service in SERVICES.items()
    ]
    server = grpc.server(ThreadPoolExecutor(32), handlers)
    if tls := receiver.tls:
        cert, key = tls.cert.read_bytes(), tls.key.read_bytes()
        credentials = grpc.ssl_server_credentials([(key, cert)], cert if receiver.mutual else None, receiver.mutual)
        port = server.add_secure_port(receiver.address, credentials)
    else:
        port = server.add_insecure_port(receiver.address)
    server.start()
    return port, lambda: server.stop(None).wait()
