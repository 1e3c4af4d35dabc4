"""Rewrite an OTLP request from protobuf to OTLP/JSON.

Records are encoded once, as protobuf, so this one writer serves logs, spans, replayed files and the relay.
"""

from base64 import b64encode
from math import isinf, isnan
from typing import Final

from librt.strings import BytesWriter, read_f64_le, read_u16_le, read_u64_le, write_u16_le, write_u64_le
from mypy_extensions import i64, u8, u64

from otelconv.core.otlp.schema import (
    ANY_VALUE,
    BOOL,
    BYTES,
    DOUBLE,
    FLAGS,
    ID,
    INT64,
    LOG_RECORD,
    LOGS_REQUEST,
    MESSAGE,
    MESSAGES,
    NUMBER,
    TIME,
    TRACES_REQUEST,
    Member,
    table,
)
from otelconv.core.otlp.wire import SIZED, Cursor, sized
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
    _message(out, Cursor(padded(request)), 0, len(request), TRACES_REQUEST if traces else LOGS_REQUEST, 0)
    out.write(ending)
    text = out.getvalue()
    out.truncate(0)
    _spare.append(out)
    return text


def record_json_size(record: bytes) -> i64:
    out = BytesWriter()
    _message(out, Cursor(padded(record)), 0, len(record), table(LOG_RECORD), 0)
    return len(out)


def _message(out: BytesWriter, cursor: Cursor, start: i64, end: i64, members: list[Member | None], depth: i64) -> None:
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
            if seen >> number & 1 or (previous and members is ANY_VALUE):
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


def _gathered(cursor: Cursor, at: i64, end: i64, members: list[Member | None]) -> bytes:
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
        if members is ANY_VALUE and number not in by_number:
            by_number.clear()
        if member.kind == MESSAGE:
            by_number.setdefault(number, []).append(cursor.buf[cursor.start : at])
        elif member.repeated:
            by_number.setdefault(number, []).append(cursor.buf[start:at])
        else:
            by_number[number] = [cursor.buf[start:at]]
    fields: list[bytes] = []
    for number, parts in by_number.items():
        member = members[number]
        is_message = member is not None and member.kind == MESSAGE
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
        _message(out, cursor, value + 2, end, ANY_VALUE, depth + 2)
        out.append(ord("}"))
    return True


def _value(out: BytesWriter, cursor: Cursor, end: i64, member: Member, depth: i64) -> None:
    kind = member.kind
    buf = cursor.buf
    at = cursor.start
    if kind == MESSAGE or kind == MESSAGES:
        _message(out, cursor, at, end, member.members, depth + 1)
    elif kind == NUMBER:
        _signed(out, cursor.value)
    elif kind == FLAGS:
        _unsigned(out, cursor.fixed())
    elif kind == BOOL:
        out.write(b"true" if cursor.value else b"false")
    elif kind == DOUBLE:
        out.write(_double(read_f64_le(buf, at)))
    else:
        out.append(QUOTE)
        if kind == TIME:
            _unsigned(out, cursor.fixed())
        elif kind == INT64:
            _signed(out, cursor.value)
        elif kind == ID:
            while at < end:
                write_u16_le(out, read_u16_le(_HEX_PAIRS, i64(buf[at]) * 2))
                at += 1
        elif kind == BYTES:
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
