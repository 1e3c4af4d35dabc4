"""Judge a receiver's response by OTLP's rules. Protobuf is imported only for a response that says something."""

import json
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import responses
from typing import Any

from otelconv.transport import hints
from otelconv.transport.result import ACCEPTED, ExportResult, ExportStatus

MAX_RESPONSE_BYTES = 4 * 1024 * 1024
OVERSIZED = ExportResult(
    ExportStatus.MISCONFIGURED, f"an answer of over {MAX_RESPONSE_BYTES >> 20} MiB", hint=hints.NOT_A_RECEIVER
)

PLAIN_SUCCESSES = (b"", b"\x0a\x00")  # without and with an empty partial_success
RETRIED_STATUSES = (429, 502, 503, 504)
# These speak of the request. Loki's "structured metadata too large" is about one entry, and the others are stored.
REQUEST_TOO_LARGE = re.compile(
    r"(request|body|payload|entity|message)( size| length)? (is )?too (large|big)|too big (data|request)"
    r"|larger than (configured )?max|message exceeds (the )?max|request is larger than|HTTP Status Code 413",
    re.IGNORECASE,
)
# A Collector passes on its backend's size limit as 429 if the backend speaks gRPC, and as 500 if it speaks HTTP.
SIZE_LIMIT_BEHIND_A_COLLECTOR = re.compile(r"grpc: .*larger than max|HTTP Status Code 413")
# VictoriaLogs answers spans with 400. A Collector passes on the URL and the status, but not the reason.
NO_SUCH_PATH = re.compile(r"unsupported path|/insert/opentelemetry/v1/traces responded with HTTP Status Code 400")
# These come with a 400, but the backend's settings or otelconv's are at fault.
WRONG_SETTING = re.compile(r"allow_structured_metadata|json encoding isn't supported", re.IGNORECASE)
WANTS_TLS = re.compile(r"HTTP request (to an|was sent to) HTTPS")

# By code.
GRPC_STATUSES = (
    ("OK", ExportStatus.ACCEPTED),
    ("CANCELLED", ExportStatus.RETRY),
    ("UNKNOWN", ExportStatus.REFUSED),
    ("INVALID_ARGUMENT", ExportStatus.REFUSED),
    ("DEADLINE_EXCEEDED", ExportStatus.RETRY),
    ("NOT_FOUND", ExportStatus.REFUSED),
    ("ALREADY_EXISTS", ExportStatus.REFUSED),
    ("PERMISSION_DENIED", ExportStatus.MISCONFIGURED),
    ("RESOURCE_EXHAUSTED", ExportStatus.RETRY),
    ("FAILED_PRECONDITION", ExportStatus.REFUSED),
    ("ABORTED", ExportStatus.RETRY),
    ("OUT_OF_RANGE", ExportStatus.RETRY),
    ("UNIMPLEMENTED", ExportStatus.UNSUPPORTED),
    ("INTERNAL", ExportStatus.REFUSED),
    ("UNAVAILABLE", ExportStatus.RETRY),
    ("DATA_LOSS", ExportStatus.RETRY),
    ("UNAUTHENTICATED", ExportStatus.MISCONFIGURED),
)


def judge_http(status: int, headers: dict[str, str], body: bytes) -> ExportResult:
    """`headers` has its names in lower case."""
    what = f"HTTP {status} {responses.get(status, '')}".rstrip()
    content_type = headers.get("content-type", "").lower()
    if content_type.startswith("application/grpc"):
        return ExportResult(ExportStatus.MISCONFIGURED, "the port speaks gRPC", hint=hints.USE_GRPC)
    if 200 <= status < 300:
        return judge_success(what, content_type, body)
    if 300 <= status < 400:
        location = headers.get("location", "").partition("?")[0]
        return ExportResult(ExportStatus.MISCONFIGURED, f"{what}, a redirect", location, hints.REDIRECT)
    quote = _error_text(content_type, body)
    hint = hints.for_quote(quote)
    if status in (429, 500) and SIZE_LIMIT_BEHIND_A_COLLECTOR.search(quote):
        return ExportResult(ExportStatus.TOO_LARGE, what, quote)
    if status in RETRIED_STATUSES:
        return ExportResult(ExportStatus.RETRY, what, quote, hint, _retry_after(headers.get("retry-after", "")))
    if status == 407:
        return ExportResult(ExportStatus.MISCONFIGURED, what, quote, hints.PROXY)
    if status in (401, 403):
        return ExportResult(ExportStatus.MISCONFIGURED, what, quote, hint or hints.CREDENTIALS)
    if status == 404 or (status == 400 and NO_SUCH_PATH.search(quote)):
        return ExportResult(ExportStatus.UNSUPPORTED, what, quote, hints.PATH)
    if status == 413 or (status == 400 and not hint and REQUEST_TOO_LARGE.search(quote)):
        return ExportResult(ExportStatus.TOO_LARGE, what, quote)
    if WANTS_TLS.search(quote):
        return ExportResult(ExportStatus.MISCONFIGURED, what, quote, hints.USE_TLS)
    if status == 415:
        hint = "try another --protocol, or --compression none"
    blames_data = status in (400, 422) and not WRONG_SETTING.search(quote)
    return ExportResult(ExportStatus.REFUSED, what, quote, hint, blames_data=blames_data)


def judge_grpc(code: int, message: str, details: bytes) -> ExportResult:
    """Judge a status other than OK. `details` is a google.rpc.Status, or empty."""
    name, verdict = GRPC_STATUSES[code if 0 < code < len(GRPC_STATUSES) else 2]
    hint = hints.for_quote(message)
    delay = _retry_info(details) if details else None
    # OTLP retries RESOURCE_EXHAUSTED only with RetryInfo, but a Collector passes on a backend's 429 without one.
    may_be_size = name in ("RESOURCE_EXHAUSTED", "INVALID_ARGUMENT", "UNKNOWN") and delay is None and not hint
    if may_be_size and REQUEST_TOO_LARGE.search(message):
        verdict = ExportStatus.TOO_LARGE
    elif name == "INVALID_ARGUMENT" and NO_SUCH_PATH.search(message):
        verdict, hint = ExportStatus.UNSUPPORTED, hints.PATH
    elif verdict is ExportStatus.UNSUPPORTED and hint:
        verdict = ExportStatus.REFUSED  # it is gzip that the server lacks
    elif verdict is ExportStatus.UNSUPPORTED:
        hint = "for a backend that takes only traces, add --no-logs"
    elif verdict is ExportStatus.MISCONFIGURED:
        hint = hint or hints.CREDENTIALS
    blames_data = name == "INVALID_ARGUMENT" and verdict is ExportStatus.REFUSED and not WRONG_SETTING.search(message)
    return ExportResult(verdict, f"gRPC {name}", message, hint, delay, blames_data=blames_data)


def judge_success(what: str, content_type: str, body: bytes) -> ExportResult:
    try:
        rejected, message = _partial_success(content_type, body)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        quote = _error_text(content_type, body)
        return ExportResult(ExportStatus.MISCONFIGURED, f"{what}, but no OTLP answer", quote, hints.NOT_A_RECEIVER)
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
    if "proto" not in content_type and not body.startswith(b"\x0a"):
        raise ValueError
    from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse

    # The response for traces is the same on the wire.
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
