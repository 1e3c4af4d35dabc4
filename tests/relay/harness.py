"""A relay in a thread, and senders that speak to it as any OTLP client would."""

import gzip
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPSConnection
from queue import SimpleQueue

import grpc
from google.protobuf import json_format
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest, ExportLogsServiceResponse

from otelconv.options import ParseOptions
from otelconv.relay.server import serve
from otelconv.relay.settings import Limits, RelaySettings
from otelconv.transport.destination import resolve
from otelconv.transport.target import Address

ANY_PORT = Address("127.0.0.1", 0)
EXPORT = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
PROTOBUF = {"Content-Type": "application/x-protobuf"}
# What OTLP means by each status, so that one test serves both protocols.
MEANINGS = {
    200: "ok",
    400: "refused",
    413: "too large",
    503: "later",
    grpc.StatusCode.INVALID_ARGUMENT: "refused",
    grpc.StatusCode.RESOURCE_EXHAUSTED: "too large",
    grpc.StatusCode.UNAVAILABLE: "later",
}

LINE = 'I0304 10:00:01.000123       7 controller.go:42] "Synced" pod="shop/cart" attempt=3'
# The two spans of a block that is about no request go out with its record, since they wait for no audit event.
OWN_BLOCK = [
    'I0304 10:00:02.700000       1 trace.go:236] Trace[78]: "Reflector ListAndWatch" name:pods '
    "(04-Mar-2026 10:00:02.000) (total time: 700ms):",
    'Trace[78]: ---"Objects listed" 690ms (10:00:02.690)',
    "Trace[78]: [700.5ms] [700.5ms] END",
]
TRACE_BLOCK = [
    'I0304 10:00:02.700000       1 trace.go:236] Trace[77]: "Get" accept:application/json,'
    "audit-id:0f8fad5b-d9cb-469f-a165-70867728950e,client:10.0.0.9,protocol:HTTP/2.0,resource:pods,scope:resource,"
    "url:/api/v1/namespaces/shop/pods/cart,user-agent:kubectl,verb:GET (04-Mar-2026 10:00:02.000) (total time: 700ms):",
    'Trace[77]: ---"About to write a response" 690ms (10:00:02.690)',
    "Trace[77]: [700.5ms] [700.5ms] END",
]


def request_of(*lines):
    records = [{"body": {"string_value": line}, "observed_time_unix_nano": 1_772_618_405 * 10**9} for line in lines]
    return ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": records}]}])


def attributes(owner):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in owner.attributes}


@dataclass
class Answer:
    meaning: object
    message: str = ""
    rejected: int = 0
    pause: float | None = None


def accepted(response):
    return Answer("ok", response.partial_success.error_message, response.partial_success.rejected_log_records)


@dataclass
class RunningRelay:
    stop: threading.Event = field(default_factory=threading.Event)
    notices: list = field(default_factory=list)
    serving: object = None

    def end(self):
        """Stop the relay, and wait until it has sent its last spans."""
        self.stop.set()
        self.serving.result()

    def address(self, name):
        return re.search(rf"{name} on (\S+)", "\n".join(self.notices))[1]

    def send(self, protocol, request, *, compress=False, tls=None):
        """`request` is a message, or the bytes to send. `tls` is gRPC credentials or an SSL context."""
        if not isinstance(request, bytes):
            request = json_format.MessageToJson(request).encode() if protocol == "json" else request.SerializeToString()
        if protocol == "grpc":
            return self._call(request, compress, tls)
        headers = {"Content-Type": "application/json; charset=utf-8"} if protocol == "json" else PROTOBUF
        if compress:
            request, headers = gzip.compress(request, 1), {**headers, "Content-Encoding": "gzip"}
        return self.post(request, headers, tls=tls)

    def post(self, body, headers=PROTOBUF, *, path="/v1/logs", method="POST", tls=None):
        address = self.address("HTTP")
        client = HTTPSConnection(address, timeout=30, context=tls) if tls else HTTPConnection(address, timeout=30)
        with closing(client):
            client.request(method, path, body, headers)
            response = client.getresponse()
            content = response.read()
        kind = ExportLogsServiceResponse if response.status == 200 else Status
        message = json_format.Parse(content, kind()) if "json" in headers["Content-Type"] else kind.FromString(content)
        if response.status == 200:
            return accepted(message)
        pause = response.getheader("Retry-After")
        return Answer(MEANINGS.get(response.status, response.status), message.message, pause=pause and float(pause))

    def channel(self, tls=None):
        address, options = self.address("gRPC"), [("grpc.enable_http_proxy", 0)]
        return grpc.secure_channel(address, tls, options) if tls else grpc.insecure_channel(address, options)

    def probe(self, path):
        with closing(HTTPConnection(self.address("/readyz"), timeout=30)) as client:
            client.request("GET", path)
            return client.getresponse().status

    def _call(self, body, compress, tls):
        compression = grpc.Compression.Gzip if compress else None
        try:
            with self.channel(tls) as channel:
                content = channel.unary_unary(EXPORT)(body, timeout=30, compression=compression)
            return accepted(ExportLogsServiceResponse.FromString(content))
        except grpc.RpcError as error:
            answer, pause = Answer(MEANINGS.get(error.code(), error.code()), error.details()), RetryInfo()
            if details := dict(error.trailing_metadata()).get("grpc-status-details-bin"):
                Status.FromString(details).details[0].Unpack(pause)
                answer.pause = pause.retry_delay.ToMilliseconds() / 1000
            return answer


@contextmanager
def relay_to(backend, protocol=None, *, limits=None, **settings):
    """Run a relay that gives a failing backend up at once, unless `limits` says otherwise."""
    limits = Limits(**{"retry_seconds": 0, "wait_seconds": 0, **(limits or {})})
    settings = RelaySettings(**{"http": ANY_PORT, "grpc": ANY_PORT, **settings}, limits=limits)
    relay, started = RunningRelay(), SimpleQueue()

    def notify(text):
        relay.notices.append(text)
        if text.startswith("relaying"):
            started.put(None)

    destination = resolve(backend.url, protocol, environ={})
    with ThreadPoolExecutor(1) as thread:
        serving = relay.serving = thread.submit(
            serve, settings, ParseOptions(), destination, stop=relay.stop, notify=notify
        )
        serving.add_done_callback(started.put)
        try:
            if started.get(timeout=60) is None:
                yield relay
        finally:
            relay.stop.set()
        serving.result()
