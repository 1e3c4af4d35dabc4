"""Receives OTLP over HTTP, as protobuf or JSON, and answers in the request's format."""

import math
from functools import partial

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

from otelconv.formats.from_json import from_json
from otelconv.relay.admission import Rejection, TooLarge, WrongMethod, WrongPath, WrongType
from otelconv.relay.compression import IDENTITY, check_compression, decompress
from otelconv.relay.forwarder import Forwarder
from otelconv.telemetry.http_server import HttpRequest, HttpResponse

PROTOBUF = "application/x-protobuf"
JSON = "application/json"


def handle(forwarder: Forwarder, request: HttpRequest) -> HttpResponse:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    is_json = media_type == JSON

    def respond(status: int, message: Message, headers: dict[str, str]) -> HttpResponse:
        body = MessageToJson(message, indent=None).encode() if is_json else message.SerializeToString()
        return HttpResponse(status, body, JSON if is_json else PROTOBUF, headers)

    try:
        return respond(200, _export(forwarder, request, media_type), {})
    except Rejection as rejection:
        forwarder.report(rejection, request.peer)
        pause = {"Retry-After": str(math.ceil(rejection.retry_after))} if rejection.retry_after else {}
        status = Status(code=rejection.grpc_code, message=str(rejection))
        return respond(rejection.http_status, status, {**rejection.http_headers, **pause})


def _export(forwarder: Forwarder, request: HttpRequest, media_type: str) -> Message:
    if request.path != "/v1/logs":
        raise WrongPath(f"the relay takes only logs, at /v1/logs, and nothing at {request.path[:100]!r}")
    if request.method != "POST":
        raise WrongMethod(f"logs are sent with POST, not {request.method[:100]!r}")
    if media_type not in (PROTOBUF, JSON):
        raise WrongType(f"Content-Type must be {PROTOBUF} or {JSON}, not {media_type[:100]!r}")
    compression = request.headers.get("content-encoding", "").lower() or IDENTITY
    check_compression(compression)
    limit = forwarder.limits.request_bytes
    size = limit if request.length is None else request.length
    if size > limit:
        raise TooLarge(limit)
    with forwarder.admission.admit(size, request.disconnect) as reservation:
        if (body := request.read(limit)) is None:
            raise TooLarge(limit)
        unpack = partial(_unpack, compression, media_type == JSON, limit)
        return forwarder.forward(reservation, request.peer, body, unpack)


def _unpack(compression: str, is_json: bool, limit: int, body: bytes) -> bytes:
    body = decompress(body, compression, limit)
    return from_json(body, "logs").SerializeToString() if is_json and body else body
