"""Judge a receiver's response by OTLP's rules. Protobuf is imported only for a response that says something."""

import json
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import responses
from typing import Any

from otelconv.sinks import hints
from otelconv.sinks.answer import ACCEPTED, Answer, Verdict

MAX_RESPONSE_BYTES = 4 * 1024 * 1024
OVERSIZED = Answer(Verdict.BLOCKED, f"an answer of over {MAX_RESPONSE_BYTES >> 20} MiB", hint=hints.NOT_A_RECEIVER)

PLAIN_SUCCESSES = (b"", b"\x0a\x00")  # without and with an empty partial_success
RETRIED_STATUSES = (429, 502, 503, 504)
# These speak of the request. Loki's "structured metadata too large" is about one entry, and the others are stored.
REQUEST_TOO_LARGE = re.compile(
    r"(request|body|payload|entity|message)( size| length)? (is )?too (large|big)|too big (data|request)"
    r"|larger than max",
    re.IGNORECASE,
)
WANTS_TLS = re.compile(r"HTTP request (to an|was sent to) HTTPS")
RATE_LIMITED = re.compile(r"rate.?limit|quota", re.IGNORECASE)

# By code.
GRPC_STATUSES = (
    ("OK", Verdict.ACCEPTED),
    ("CANCELLED", Verdict.RETRY),
    ("UNKNOWN", Verdict.REFUSED),
    ("INVALID_ARGUMENT", Verdict.REFUSED),
    ("DEADLINE_EXCEEDED", Verdict.RETRY),
    ("NOT_FOUND", Verdict.REFUSED),
    ("ALREADY_EXISTS", Verdict.REFUSED),
    ("PERMISSION_DENIED", Verdict.BLOCKED),
    ("RESOURCE_EXHAUSTED", Verdict.TOO_LARGE),
    ("FAILED_PRECONDITION", Verdict.REFUSED),
    ("ABORTED", Verdict.RETRY),
    ("OUT_OF_RANGE", Verdict.RETRY),
    ("UNIMPLEMENTED", Verdict.UNSUPPORTED),
    ("INTERNAL", Verdict.REFUSED),
    ("UNAVAILABLE", Verdict.RETRY),
    ("DATA_LOSS", Verdict.RETRY),
    ("UNAUTHENTICATED", Verdict.BLOCKED),
)


def judge_http(status: int, headers: dict[str, str], body: bytes) -> Answer:
    """`headers` has its names in lower case."""
    what = f"HTTP {status} {responses.get(status, '')}".rstrip()
    content_type = headers.get("content-type", "").lower()
    if content_type.startswith("application/grpc"):
        return Answer(Verdict.BLOCKED, "the port speaks gRPC", hint=hints.USE_GRPC)
    if 200 <= status < 300:
        return judge_success(what, content_type, body)
    if 300 <= status < 400:
        location = headers.get("location", "").partition("?")[0]
        return Answer(Verdict.BLOCKED, f"{what}, a redirect", location, hints.REDIRECT)
    quote = _error_text(content_type, body)
    hint = hints.for_quote(quote)
    if status in RETRIED_STATUSES:
        return Answer(Verdict.RETRY, what, quote, hint, _retry_after(headers.get("retry-after", "")))
    if status in (401, 403, 407):
        return Answer(Verdict.BLOCKED, what, quote, hint or hints.CREDENTIALS)
    if status == 404 or (status == 400 and "unsupported path" in quote):
        return Answer(Verdict.UNSUPPORTED, what, quote, hints.PATH)
    if status == 413 or (status == 400 and not hint and REQUEST_TOO_LARGE.search(quote)):
        return Answer(Verdict.TOO_LARGE, what, quote)
    if WANTS_TLS.search(quote):
        return Answer(Verdict.BLOCKED, what, quote, hints.USE_TLS)
    if status == 415:
        hint = "try another --protocol, or --compression none"
    return Answer(Verdict.REFUSED, what, quote, hint)


def judge_grpc(code: int, message: str, details: bytes) -> Answer:
    """Judge a status other than OK. `details` is a google.rpc.Status, or empty."""
    name, verdict = GRPC_STATUSES[code if 0 < code < len(GRPC_STATUSES) else 2]
    hint = hints.for_quote(message)
    delay = _retry_info(details) if details else None
    if verdict is Verdict.TOO_LARGE and delay is not None:
        verdict = Verdict.RETRY
    elif verdict is Verdict.TOO_LARGE and RATE_LIMITED.search(message):
        verdict, hint = Verdict.REFUSED, hint or "slow down with --rate"
    elif verdict is Verdict.UNSUPPORTED and hint:
        verdict = Verdict.REFUSED  # it is gzip that the server lacks
    elif verdict is Verdict.UNSUPPORTED:
        hint = "for a backend that takes only traces, add --no-logs"
    elif verdict is Verdict.BLOCKED:
        hint = hint or hints.CREDENTIALS
    return Answer(verdict, f"gRPC {name}", message, hint, delay)


def judge_success(what: str, content_type: str, body: bytes) -> Answer:
    try:
        rejected, message = _partial_success(content_type, body)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        quote = _error_text(content_type, body)
        return Answer(Verdict.BLOCKED, f"{what}, but no OTLP answer", quote, hints.NOT_A_RECEIVER)
    if rejected > 0:
        return Answer(Verdict.PARTIAL, "a partial success", message, hints.for_quote(message), rejected=rejected)
    return Answer(Verdict.ACCEPTED, "a warning", message) if message else ACCEPTED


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
