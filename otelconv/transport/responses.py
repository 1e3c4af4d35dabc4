"""Classifies a receiver's response by OTLP's rules, and by the known habits of backends that depart from them.

Protobuf is imported only for a response with a body, so that a run without errors does not pay for the import.
"""

import json
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import responses
from typing import Any

from otelconv.transport import hints
from otelconv.transport.result import ACCEPTED, ExportResult, ExportStatus, misconfigured, retryable

SPEAKS_GRPC = misconfigured("the port speaks gRPC", hint=hints.USE_GRPC)
MAX_RESPONSE_BYTES = 4 * 1024 * 1024
OVERSIZED = misconfigured(f"an answer of over {MAX_RESPONSE_BYTES >> 20} MiB", hint=hints.NOT_A_RECEIVER)

PARTIAL_SUCCESS_TAG = b"\x0a"  # This starts the only field of a protobuf Export response.
PLAIN_SUCCESSES = (b"", PARTIAL_SUCCESS_TAG + b"\x00")
RETRIED_STATUSES = (429, 502, 503, 504)
# Only phrases about the whole request count. Loki's "structured metadata too large" is about a single entry.
REQUEST_TOO_LARGE = re.compile(
    r"(request|body|payload|entity|message)( size| length)? (is )?too (large|big)|too big (data|request)"
    r"|larger than (configured )?max|message exceeds (the )?max|request is larger than|HTTP Status Code 413",
    re.IGNORECASE,
)
# A Collector passes on its backend's size limit as 429 if the backend speaks gRPC, and as 500 if it speaks HTTP.
SIZE_LIMIT_BEHIND_A_COLLECTOR = re.compile(r"grpc: .*larger than max|HTTP Status Code 413")
# VictoriaLogs answers spans with 400. A Collector passes on the URL and the status, but not the reason.
NO_SUCH_PATH = re.compile(r"unsupported path|/insert/opentelemetry/v1/traces responded with HTTP Status Code 400")
# These messages come with status 400, although a setting is at fault and the data is not.
WRONG_SETTING = re.compile(r"allow_structured_metadata|json encoding isn't supported", re.IGNORECASE)
WANTS_TLS = re.compile(r"HTTP request (to an|was sent to) HTTPS")

# A gRPC status code that is not listed here is a permanent refusal.
GRPC_STATUSES = {
    **dict.fromkeys(("CANCELLED", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "ABORTED"), ExportStatus.RETRY),
    **dict.fromkeys(("OUT_OF_RANGE", "UNAVAILABLE", "DATA_LOSS"), ExportStatus.RETRY),
    **dict.fromkeys(("PERMISSION_DENIED", "UNAUTHENTICATED"), ExportStatus.MISCONFIGURED),
    "UNIMPLEMENTED": ExportStatus.UNSUPPORTED,
}


def classify_http(status: int, headers: dict[str, str], body: bytes) -> ExportResult:
    """Classify an HTTP response, whose header names must be in lower case."""
    summary = f"HTTP {status} {responses.get(status, '')}".rstrip()
    content_type = headers.get("content-type", "").lower()
    if content_type.startswith("application/grpc"):
        return SPEAKS_GRPC
    if 200 <= status < 300:
        return classify_success(summary, content_type, body)
    if 300 <= status < 400:
        location = headers.get("location", "").partition("?")[0]
        return misconfigured(f"{summary}, a redirect", location, hints.REDIRECT)
    quote = _error_text(content_type, body)
    hint = hints.for_quote(quote)
    if status in (429, 500) and SIZE_LIMIT_BEHIND_A_COLLECTOR.search(quote):
        return ExportResult(ExportStatus.TOO_LARGE, summary, quote)
    if status in RETRIED_STATUSES:
        return retryable(summary, quote, hint, _retry_after(headers.get("retry-after", "")))
    if status == 407:
        return misconfigured(summary, quote, hints.PROXY)
    if status in (401, 403):
        return misconfigured(summary, quote, hint or hints.CREDENTIALS)
    if status == 404 or (status == 400 and NO_SUCH_PATH.search(quote)):
        return ExportResult(ExportStatus.UNSUPPORTED, summary, quote, hints.PATH)
    if status == 413 or (status == 400 and not hint and REQUEST_TOO_LARGE.search(quote)):
        return ExportResult(ExportStatus.TOO_LARGE, summary, quote)
    if WANTS_TLS.search(quote):
        return misconfigured(summary, quote, hints.USE_TLS)
    if status == 415:
        hint = "try another --protocol, or --compression none"
    blames_data = status in (400, 422) and not WRONG_SETTING.search(quote)
    return ExportResult(ExportStatus.REFUSED, summary, quote, hint, blames_data=blames_data)


def classify_grpc(code: int, message: str, details: bytes) -> ExportResult:
    """Classify a gRPC status other than OK. `details` is an encoded google.rpc.Status, or empty."""
    from google.rpc.code_pb2 import Code  # type: ignore[import-untyped]

    name = Code.Name(code) if code and code in Code.values() else "UNKNOWN"
    status = GRPC_STATUSES.get(name, ExportStatus.REFUSED)
    hint = hints.for_quote(message)
    delay = _retry_info(details) if details else None
    # OTLP retries RESOURCE_EXHAUSTED only with RetryInfo, but a Collector passes on a backend's 429 without one.
    may_be_size = name in ("RESOURCE_EXHAUSTED", "INVALID_ARGUMENT", "UNKNOWN") and delay is None and not hint
    if may_be_size and REQUEST_TOO_LARGE.search(message):
        status = ExportStatus.TOO_LARGE
    elif name == "INVALID_ARGUMENT" and NO_SUCH_PATH.search(message):
        status, hint = ExportStatus.UNSUPPORTED, hints.PATH
    elif status is ExportStatus.UNSUPPORTED and hint:
        status = ExportStatus.REFUSED  # The server lacks gzip, and may well take the signal.
    elif status is ExportStatus.UNSUPPORTED:
        hint = "for a backend that takes only traces, add --no-logs"
    elif status is ExportStatus.MISCONFIGURED:
        hint = hint or hints.CREDENTIALS
    blames_data = name == "INVALID_ARGUMENT" and status is ExportStatus.REFUSED and not WRONG_SETTING.search(message)
    return ExportResult(status, f"gRPC {name}", message, hint, delay, blames_data=blames_data)


def classify_success(summary: str, content_type: str, body: bytes) -> ExportResult:
    try:
        rejected, message = _partial_success(content_type, body)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        quote = _error_text(content_type, body)
        return misconfigured(f"{summary}, but no OTLP answer", quote, hints.NOT_A_RECEIVER)
    if rejected > 0:
        return ExportResult(
            ExportStatus.PARTIAL, "a partial success", message, hints.for_quote(message), rejected=rejected
        )
    return ExportResult(ExportStatus.ACCEPTED, "a warning", message) if message else ACCEPTED


def _partial_success(content_type: str, body: bytes) -> tuple[int, str]:
    if body in PLAIN_SUCCESSES or body.isspace():
        return 0, ""
    if "html" in content_type:
        raise ValueError
    if "json" in content_type or body.startswith(b"{"):
        document = json.loads(body)
        if document.get("error") or document.get("errors"):
            raise ValueError
        partial = document.get("partialSuccess") or document.get("partial_success") or {}
        fields = {name.replace("_", "").lower(): value for name, value in partial.items()}
        rejected = fields.get("rejectedlogrecords") or fields.get("rejectedspans") or 0
        return int(rejected), str(fields.get("errormessage") or "")
    if "proto" not in content_type and not body.startswith(PARTIAL_SUCCESS_TAG):
        raise ValueError
    from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse

    # The response for traces has the same field numbers, so one message type reads both.
    partial = _parse(ExportLogsServiceResponse, body).partial_success
    return partial.rejected_log_records, partial.error_message


def _error_text(content_type: str, body: bytes) -> str:
    """Return the message of a google.rpc.Status, an HTML page's title, or else the text."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        if body.startswith(b"{"):
            return str(json.loads(body)["message"])
        if "proto" in content_type or "octet-stream" in content_type:
            from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

            if message := _parse(Status, body).message:
                return str(message)
    text = body.decode(errors="replace")
    title = re.search(r"<title>([^<]*)</title>", text, re.IGNORECASE)
    return title[1] if title else text


def _retry_after(value: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := value.strip()):
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def _retry_info(details: bytes) -> float | None:
    from google.rpc.error_details_pb2 import RetryInfo  # type: ignore[import-untyped]
    from google.rpc.status_pb2 import Status

    with suppress(ValueError):
        for detail in _parse(Status, details).details:
            if detail.Is(RetryInfo.DESCRIPTOR):
                return max(0.0, float(_parse(RetryInfo, detail.value).retry_delay.ToNanoseconds()) / 1e9)
    return None


def _parse(message_type: Any, data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        return message_type.FromString(data)
    except DecodeError:
        raise ValueError from None
