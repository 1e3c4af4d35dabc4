"""Trace and span ids, read from text or derived from it."""

from hashlib import blake2b
from typing import Final

from librt.strings import read_u64_be
from mypy_extensions import i64, u64

from otelconv.core.record import TEXT, Field, Record
from otelconv.core.scan import hex_number

_LOW_HALF: Final[u64] = 0xFFFFFFFF


def set_trace_from_id(record: Record, field: Field) -> None:
    """A UUID's 128 bits, or a hash of any other id."""
    buf = field.buf
    at = field.start
    if field.end - at == 36 and buf[at + 8] == ord("-") and buf[at + 13] == ord("-") and buf[at + 23] == ord("-"):
        second = hex_number(buf, at + 9, 4) << 16 | hex_number(buf, at + 14, 4)
        third = hex_number(buf, at + 19, 4) << 16 | hex_number(buf, at + 24, 4)
        if _set_trace(record, hex_number(buf, at, 8), second, third, hex_number(buf, at + 28, 8)):
            return
    # Trace blocks and request lines cut an audit id to this length, and audit events do not.
    set_trace_from_hash(record, buf[at : min(field.end, at + 64)])


def set_trace_from_hash(record: Record, text: bytes) -> None:
    digest = blake2b(text, digest_size=16).digest()
    record.trace_high = read_u64_be(digest, 0)
    record.trace_low = read_u64_be(digest, 8) | 1


def read_w3c_trace(record: Record, buf: bytes, at: i64) -> bool:
    return _set_trace(
        record,
        hex_number(buf, at, 8),
        hex_number(buf, at + 8, 8),
        hex_number(buf, at + 16, 8),
        hex_number(buf, at + 24, 8),
    )


def read_w3c_span(record: Record, buf: bytes, at: i64) -> bool:
    high = hex_number(buf, at, 8)
    low = hex_number(buf, at + 8, 8)
    if high | low <= 0:
        return False
    record.span = u64(high) << 32 | u64(low)
    return True


def read_traceparent(record: Record, field: Field) -> bool:
    """`version-trace-span-flags`"""
    buf = field.buf
    at = field.start
    if not has_length(field, 55) or buf[at + 2] != ord("-") or buf[at + 35] != ord("-") or buf[at + 52] != ord("-"):
        return False
    if not read_w3c_trace(record, buf, at + 3):
        return False
    read_w3c_span(record, buf, at + 36)
    return True


def has_length(field: Field, size: i64) -> bool:
    return field.kind == TEXT and field.end - field.start == size


def span_from_hash(text: bytes) -> u64:
    return read_u64_be(blake2b(text, digest_size=8).digest(), 0) | 1


def related_span(span: u64, number: i64) -> u64:
    """The id of a span's `number`th descendant: distinct for each number, and never zero."""
    return span ^ ((u64(number) * 0x9E3779B1 & _LOW_HALF) << 1)


def reconcile_span(trace_high: u64, trace_low: u64) -> u64:
    return trace_high ^ trace_low | 1


def _set_trace(record: Record, first: i64, second: i64, third: i64, fourth: i64) -> bool:
    if first | second | third | fourth <= 0:
        return False
    record.trace_high = u64(first) << 32 | u64(second)
    record.trace_low = u64(third) << 32 | u64(fourth)
    return True
