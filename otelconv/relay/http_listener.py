"""Receives OTLP over HTTP, as protobuf or JSON, with or without gzip, and answers in the request's format."""

import gzip
import io
import math
import zlib
from functools import partial

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

from otelconv.formats.from_json import from_json
from otelconv.relay.admission import Rejection, TooLarge
from otelconv.relay.forwarder import Forwarder
from otelconv.telemetry.http_server import HttpRequest, HttpResponse

PROTOBUF = "application/x-protobuf"
JSON = "application/json"


def handle(forwarder: Forwarder, request: HttpRequest) -> HttpResponse:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    encoding = request.headers.get("content-encoding", "").lower() or "identity"
    is_json = media_type == JSON

    def respond(status: int, message: Message, headers: dict[str, str] | None = None) -> HttpResponse:
        body = MessageToJson(message, indent=None).encode() if is_json else message.SerializeToString()
        return HttpResponse(status, body, JSON if is_json else PROTOBUF, headers or {})

    if request.path != "/v1/logs":
        return respond(404, Status(message="the relay takes only logs, at /v1/logs"))
    if request.method != "POST":
        return respond(405, Status(message="logs are sent with POST"), {"Allow": "POST"})
    if media_type not in (PROTOBUF, JSON):
        return respond(415, Status(message=f"Content-Type must be {PROTOBUF} or {JSON}"))
    if encoding not in ("identity", "gzip"):
        return respond(415, Status(message="Content-Encoding must be gzip or absent"), {"Accept-Encoding": "gzip"})
    try:
        return respond(200, _export(forwarder, request, encoding == "gzip", is_json))
    except Rejection as rejection:
        forwarder.report(rejection)
        headers = {"Retry-After": str(math.ceil(rejection.retry_after))} if rejection.retry_after else None
        return respond(rejection.http_status, Status(code=rejection.grpc_code, message=str(rejection)), headers)


def _export(forwarder: Forwarder, request: HttpRequest, is_gzip: bool, is_json: bool) -> Message:
    limit = forwarder.limits.request_bytes
    size = limit if request.length is None else request.length
    if size > limit:
        raise TooLarge(limit)
    with forwarder.admission.admit(size, request.disconnect) as reservation:
        if (body := request.read(limit)) is None:
            raise TooLarge(limit)
        return forwarder.forward(reservation, body, partial(_unpack, is_gzip, is_json, limit))


def _unpack(is_gzip: bool, is_json: bool, limit: int, body: bytes) -> bytes:
    if is_gzip:
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise Rejection(f"the body is not valid gzip: {error}") from None
        if len(body) > limit:
            raise TooLarge(limit)
    return from_json(body, "logs").SerializeToString() if is_json and body else body
