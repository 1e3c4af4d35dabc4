"""Rewrite an OTLP request from protobuf to OTLP/JSON.

Records are encoded once, as protobuf, so this one table serves logs, spans, replayed files and the relay.
"""

from base64 import b64encode
from math import isinf, isnan
from typing import Final, final

from librt.strings import BytesWriter, read_f64_le, read_u16_le, read_u64_le, write_u16_le, write_u64_le
from mypy_extensions import i64, u8, u64

from otelconv.core.otlp.wire import FIXED32, FIXED64, SIZED, VARINT, Cursor, sized
from otelconv.core.scan import (
    BACKSLASH,
    HIGHS,
    ONES,
    QUOTE,
    SPACE,
    equal_lanes,
    first_lane,
    is_utf8,
    padded,
    repaired_utf8,
    text_end,
)

_MAX_DEPTH: Final = 200

_TEXT: Final = 0
_MESSAGE: Final = 1
_MESSAGES: Final = 2
_TEXTS: Final = 3
_ID: Final = 4
_BYTES: Final = 5
_NUMBER: Final = 6
_INT64: Final = 7
_BOOL: Final = 8
_TIME: Final = 9
_DOUBLE: Final = 10
_FLAGS: Final = 11


@final
class _Member:
    """A field of a message in opentelemetry-proto."""

    def __init__(self, name: str, kind: i64, members: "dict[int, _Member] | None" = None) -> None:
        self.kind: Final = kind
        self.repeated: Final = kind == _MESSAGES or kind == _TEXTS
        self.opening: Final = f'"{name}":{"[" if self.repeated else ""}'.encode()
        self.wire_type: Final[i64] = (
            SIZED if kind <= _BYTES else VARINT if kind <= _BOOL else FIXED32 if kind == _FLAGS else FIXED64
        )
        self.members = _table(members)
        self.is_pair = False


def _table(members: dict[int, _Member] | None) -> list[_Member | None]:
    return [members.get(number) for number in range(17)] if members else []


def _any_value(name: str, kind: i64) -> _Member:
    member = _Member(name, kind)
    member.members = _ANY_VALUE
    return member


def _pairs(name: str) -> _Member:
    member = _Member(name, _MESSAGES, {1: _Member("key", _TEXT), 2: _any_value("value", _MESSAGE)})
    member.is_pair = True
    return member


_ANY_VALUE: Final[list[_Member | None]] = []
_ANY_VALUE.extend(
    _table(
        {
            1: _Member("stringValue", _TEXT),
            2: _Member("boolValue", _BOOL),
            3: _Member("intValue", _INT64),
            4: _Member("doubleValue", _DOUBLE),
            5: _Member("arrayValue", _MESSAGE, {1: _any_value("values", _MESSAGES)}),
            6: _Member("kvlistValue", _MESSAGE, {1: _pairs("values")}),
            7: _Member("bytesValue", _BYTES),
        }
    )
)
_ATTRIBUTES: Final = _pairs("attributes")
_DROPPED: Final = _Member("droppedAttributesCount", _NUMBER)
_TRACE_ID: Final = _Member("traceId", _ID)
_SPAN_ID: Final = _Member("spanId", _ID)
_TRACE_STATE: Final = _Member("traceState", _TEXT)
_TRACE_FLAGS: Final = _Member("flags", _FLAGS)
_NAME: Final = _Member("name", _TEXT)
_TIME_NANOS: Final = _Member("timeUnixNano", _TIME)
_SCHEMA_URL: Final = _Member("schemaUrl", _TEXT)
_ENTITY: Final = {
    1: _SCHEMA_URL,
    2: _Member("type", _TEXT),
    3: _Member("idKeys", _TEXTS),
    4: _Member("descriptionKeys", _TEXTS),
}
_RESOURCE: Final = _Member(
    "resource", _MESSAGE, {1: _ATTRIBUTES, 2: _DROPPED, 3: _Member("entityRefs", _MESSAGES, _ENTITY)}
)
_SCOPE: Final = _Member("scope", _MESSAGE, {1: _NAME, 2: _Member("version", _TEXT), 3: _ATTRIBUTES, 4: _DROPPED})
_LOG_RECORD: Final = {
    1: _TIME_NANOS,
    2: _Member("severityNumber", _NUMBER),
    3: _Member("severityText", _TEXT),
    5: _any_value("body", _MESSAGE),
    6: _ATTRIBUTES,
    7: _DROPPED,
    8: _TRACE_FLAGS,
    9: _TRACE_ID,
    10: _SPAN_ID,
    11: _Member("observedTimeUnixNano", _TIME),
    12: _Member("eventName", _TEXT),
}
_LINK: Final = {1: _TRACE_ID, 2: _SPAN_ID, 3: _TRACE_STATE, 4: _ATTRIBUTES, 5: _DROPPED, 6: _TRACE_FLAGS}
_SPAN: Final = {
    1: _TRACE_ID,
    2: _SPAN_ID,
    3: _TRACE_STATE,
    4: _Member("parentSpanId", _ID),
    5: _NAME,
    6: _Member("kind", _NUMBER),
    7: _Member("startTimeUnixNano", _TIME),
    8: _Member("endTimeUnixNano", _TIME),
    9: _ATTRIBUTES,
    10: _DROPPED,
    11: _Member("events", _MESSAGES, {1: _TIME_NANOS, 2: _NAME, 3: _ATTRIBUTES, 4: _DROPPED}),
    12: _Member("droppedEventsCount", _NUMBER),
    13: _Member("links", _MESSAGES, _LINK),
    14: _Member("droppedLinksCount", _NUMBER),
    15: _Member("status", _MESSAGE, {2: _Member("message", _TEXT), 3: _Member("code", _NUMBER)}),
    16: _TRACE_FLAGS,
}


def _request(signal: str, items: _Member) -> list[_Member | None]:
    scopes = _Member(f"scope{signal}", _MESSAGES, {1: _SCOPE, 2: items, 3: _SCHEMA_URL})
    return _table({1: _Member(f"resource{signal}", _MESSAGES, {1: _RESOURCE, 2: scopes, 3: _SCHEMA_URL})})


_LOGS_REQUEST: Final = _request("Logs", _Member("logRecords", _MESSAGES, _LOG_RECORD))
_TRACES_REQUEST: Final = _request("Spans", _Member("spans", _MESSAGES, _SPAN))
_HEX_PAIRS: Final = bytes(range(256)).hex().encode()
_PAIR_KEY: Final = b'{"key":"'
_PAIR_TEXT: Final = b'","value":{"stringValue":"'
_PAIR_INTEGER: Final = b'","value":{"intValue":"'
_PAIR_VALUE: Final = b'","value":'
_PAIR_TEXT_END: Final = b'"}}'
# Grown once and kept: a fresh buffer of this size would cost more in page faults than the rewriting does.
_spare: Final[list[BytesWriter]] = []


def to_json(request: bytes, traces: bool, ending: bytes = b"") -> bytes:
    """Raises ValueError if `request` is not an export request."""
    try:
        out = _spare.pop()
    except IndexError:
        out = BytesWriter()
    _message(out, Cursor(padded(request)), 0, len(request), _TRACES_REQUEST if traces else _LOGS_REQUEST, 0)
    out.write(ending)
    text = out.getvalue()
    out.truncate(0)
    _spare.append(out)
    return text


def record_json_size(record: bytes) -> i64:
    out = BytesWriter()
    _message(out, Cursor(padded(record)), 0, len(record), _table(_LOG_RECORD), 0)
    return len(out)


def _message(out: BytesWriter, cursor: Cursor, start: i64, end: i64, members: list[_Member | None], depth: i64) -> None:
    if depth > _MAX_DEPTH:
        raise ValueError("values are nested too deeply")
    opened = i64(len(out))
    out.append(ord("{"))
    previous: i64 = 0
    seen: i64 = 0
    in_list = False
    at = start
    while at < end:
        at = cursor.read(at, end)
        number = cursor.number
        member = members[number] if number < len(members) else None
        if member is None or member.wire_type != cursor.wire_type:
            continue
        if number == previous and in_list:
            out.append(ord(","))
        else:
            if seen >> number & 1 or (previous and members is _ANY_VALUE):
                out.truncate(opened)
                gathered = _gathered(cursor, start, end, members)
                _message(out, Cursor(gathered), 0, text_end(gathered), members, depth)
                return
            if in_list:
                out.append(ord("]"))
            if previous:
                out.append(ord(","))
            out.write(member.opening)
            in_list = member.repeated
            previous = number
            seen |= 1 << number
        if member.is_pair and _short_pair(out, cursor, cursor.start, at, depth):
            continue
        _value(out, cursor, at, member, depth)
    if in_list:
        out.append(ord("]"))
    out.append(ord("}"))


def _gathered(cursor: Cursor, at: i64, end: i64, members: list[_Member | None]) -> bytes:
    """The same message as JSON needs it: a repeated field's items side by side, and any other field once.

    As in any protobuf parser, the parts of a message are merged, and of other values the last one counts.
    """
    by_number: dict[int, list[bytes]] = {}
    while at < end:
        start = at
        at = cursor.read(at, end)
        number: int = cursor.number
        member = members[number] if number < len(members) else None
        if member is None or member.wire_type != cursor.wire_type:
            continue
        if members is _ANY_VALUE and number not in by_number:
            by_number.clear()
        if member.kind == _MESSAGE:
            by_number.setdefault(number, []).append(cursor.buf[cursor.start : at])
        elif member.repeated:
            by_number.setdefault(number, []).append(cursor.buf[start:at])
        else:
            by_number[number] = [cursor.buf[start:at]]
    fields: list[bytes] = []
    for number, parts in by_number.items():
        member = members[number]
        is_message = member is not None and member.kind == _MESSAGE
        fields.append(sized(u8(number << 3 | SIZED), b"".join(parts)) if is_message else b"".join(parts))
    return padded(b"".join(fields))


def _short_pair(out: BytesWriter, cursor: Cursor, at: i64, end: i64, depth: i64) -> bool:
    """Write a KeyValue whose sizes are single bytes, as most are, without the table."""
    buf = cursor.buf
    if end - at > 0x7F or buf[at] != 0x0A:
        return False
    value = at + 2 + i64(buf[at + 1])
    if value + 2 > end or buf[value] != 0x12 or buf[value + 1] != end - value - 2:
        return False
    out.write(_PAIR_KEY)
    _escaped(out, buf, at + 2, value)
    if buf[value + 2] == 0x0A and buf[value + 3] == end - value - 4:
        out.write(_PAIR_TEXT)
        _escaped(out, buf, value + 4, end)
        out.write(_PAIR_TEXT_END)
    elif value + 2 < end and buf[value + 2] == 0x18 and cursor.read(value + 2, end) == end:
        out.write(_PAIR_INTEGER)
        _signed(out, cursor.value)
        out.write(_PAIR_TEXT_END)
    else:
        out.write(_PAIR_VALUE)
        _message(out, cursor, value + 2, end, _ANY_VALUE, depth + 2)
        out.append(ord("}"))
    return True


def _value(out: BytesWriter, cursor: Cursor, end: i64, member: _Member, depth: i64) -> None:
    kind = member.kind
    buf = cursor.buf
    at = cursor.start
    if kind == _MESSAGE or kind == _MESSAGES:
        _message(out, cursor, at, end, member.members, depth + 1)
    elif kind == _NUMBER:
        _signed(out, cursor.value)
    elif kind == _FLAGS:
        _unsigned(out, cursor.fixed())
    elif kind == _BOOL:
        out.write(b"true" if cursor.value else b"false")
    elif kind == _DOUBLE:
        out.write(_double(read_f64_le(buf, at)))
    else:
        out.append(QUOTE)
        if kind == _TIME:
            _unsigned(out, cursor.fixed())
        elif kind == _INT64:
            _signed(out, cursor.value)
        elif kind == _ID:
            while at < end:
                write_u16_le(out, read_u16_le(_HEX_PAIRS, i64(buf[at]) * 2))
                at += 1
        elif kind == _BYTES:
            out.write(b64encode(buf[at:end]))
        else:
            _escaped(out, buf, at, end)
        out.append(QUOTE)


def _double(value: float) -> bytes:
    if isnan(value):
        return b'"NaN"'
    if isinf(value):
        return b'"Infinity"' if value > 0 else b'"-Infinity"'
    return repr(value).encode()


def _signed(out: BytesWriter, value: i64) -> None:
    if value < 0:
        out.append(ord("-"))
        _unsigned(out, u64(-(value + 1)) + 1)
    else:
        _unsigned(out, u64(value))


def _unsigned(out: BytesWriter, value: u64) -> None:
    if value >= 100_000_000:
        _unsigned(out, value // 100_000_000)
        write_u64_le(out, _eight_digits(value % 100_000_000) | ONES * ord("0"))
        return
    digits = _eight_digits(value)
    zeros = min(first_lane((digits + ONES * 0x7F) & HIGHS), 7)
    write_u64_le(out, (digits | ONES * ord("0")) >> u64(zeros * 8))
    out.truncate(i64(len(out)) - zeros)


def _eight_digits(value: u64) -> u64:
    """One digit a byte, the first in the lowest. Each step halves the groups, dividing all at once by multiplying."""
    fours = value // 10_000 | value % 10_000 << 32
    hundreds = fours * 10486 >> 20 & 0x0000007F0000007F
    twos = hundreds | (fours - hundreds * 100) << 16
    tens = twos * 103 >> 10 & 0x000F000F000F000F
    return tens | (twos - tens * 10) << 8


def _escaped(out: BytesWriter, buf: bytes, at: i64, end: i64) -> None:
    unusual: u64 = HIGHS
    while at < end:
        word = read_u64_le(buf, at)
        controls = (word - ONES * SPACE) & ~word & HIGHS
        lanes = controls | equal_lanes(word, QUOTE) | equal_lanes(word, BACKSLASH) | (word & unusual)
        write_u64_le(out, word)
        if not lanes and at + 8 <= end:
            at += 8
            continue
        plain = first_lane(lanes)
        if at + plain >= end:
            out.truncate(i64(len(out)) - 8 + end - at)
            return
        out.truncate(i64(len(out)) - 8 + plain)
        at += plain
        byte: i64 = buf[at]
        if byte < 0x80:
            _escape(out, byte)
            at += 1
            continue
        unusual = 0
        if not is_utf8(buf, at, end):
            buf = padded(repaired_utf8(buf[at:end]))
            at = 0
            end = text_end(buf)


def _escape(out: BytesWriter, byte: i64) -> None:
    out.append(BACKSLASH)
    if byte >= SPACE:
        out.append(u8(byte))
    elif byte == ord("\n"):
        out.append(ord("n"))
    elif byte == ord("\t"):
        out.append(ord("t"))
    else:
        out.write(b"u00")
        write_u16_le(out, read_u16_le(_HEX_PAIRS, byte * 2))
