"""Reads trace and span ids from text, or derives them from it, so that the same input always gives the same ids.

OTLP forbids an id of zero, so a derived id has its lowest bit set. The readers return False for a malformed id.
"""

from hashlib import blake2b
from typing import Final

from librt.strings import read_u32_le, read_u64_be, read_u64_le
from mypy_extensions import i64, u64

from otelconv.core.record import Field, Record
from otelconv.core.scan import hex_value

_LOW_HALF: Final[u64] = 0xFFFFFFFF
_UUID_BYTES: Final = 36
# Trace blocks and request lines cut an audit id to this length and audit events do not, so only this much is hashed.
_MAX_ID_BYTES: Final = 64


def set_trace_from_id(record: Record, field: Field) -> None:
    """Set the trace id to a UUID's 128 bits, or to a hash of any other id."""
    buf = field.buf
    at = field.start
    if field.end - at == _UUID_BYTES and buf[at + 8] == buf[at + 18] == ord("-"):
        if _set_trace(record, _hex(buf, at), _dashed_hex(buf, at + 9), _dashed_hex(buf, at + 19), _hex(buf, at + 28)):
            return
    set_trace_from_hash(record, buf[at : min(field.end, at + _MAX_ID_BYTES)])


def set_trace_from_hash(record: Record, text: bytes) -> None:
    digest = blake2b(text, digest_size=16).digest()
    record.trace_high = read_u64_be(digest, 0)
    record.trace_low = read_u64_be(digest, 8) | 1


def read_w3c_trace(record: Record, buf: bytes, at: i64) -> bool:
    return _set_trace(record, _hex(buf, at), _hex(buf, at + 8), _hex(buf, at + 16), _hex(buf, at + 24))


def read_w3c_span(record: Record, buf: bytes, at: i64) -> bool:
    high = _hex(buf, at)
    low = _hex(buf, at + 8)
    if high | low <= 0:
        return False
    record.span = u64(high) << 32 | u64(low)
    return True


def read_traceparent(record: Record, field: Field) -> bool:
    """Read a W3C traceparent, which is `version-trace-span-flags` with 2, 32, 16 and 2 hex digits."""
    buf = field.buf
    at = field.start
    if not has_length(field, 55) or buf[at + 2] != ord("-") or buf[at + 35] != ord("-") or buf[at + 52] != ord("-"):
        return False
    if not read_w3c_trace(record, buf, at + 3):
        return False
    read_w3c_span(record, buf, at + 36)
    return True


def has_length(field: Field, size: i64) -> bool:
    return field.end - field.start == size


def span_from_hash(text: bytes) -> u64:
    return read_u64_be(blake2b(text, digest_size=8).digest(), 0) | 1


def related_span(span: u64, number: i64) -> u64:
    """Return the id of a span's `number`th descendant, which differs for each number and is never zero."""
    return span ^ ((u64(number) * 0x9E3779B1 & _LOW_HALF) << 1)


def reconcile_span(trace_high: u64, trace_low: u64) -> u64:
    return trace_high ^ trace_low | 1


def request_span(trace_high: u64, trace_low: u64, start: i64) -> u64:
    """A client can reuse an audit id, and an aggregated apiserver audits a request again, so the start counts too."""
    return trace_high ^ trace_low ^ u64(start) << 1 | 1


def _hex(buf: bytes, at: i64) -> i64:
    return hex_value(read_u64_le(buf, at))


def _dashed_hex(buf: bytes, at: i64) -> i64:
    """Return the value of two groups of a UUID, such as `0123-4567`, or -1."""
    if buf[at + 4] != ord("-"):
        return -1
    return hex_value(u64(read_u32_le(buf, at)) | u64(read_u32_le(buf, at + 5)) << 32)


def _set_trace(record: Record, first: i64, second: i64, third: i64, fourth: i64) -> bool:
    if first | second | third | fourth <= 0:
        return False
    record.trace_high = u64(first) << 32 | u64(second)
    record.trace_low = u64(third) << 32 | u64(fourth)
    return True
