"""Rewrites an OTLP request from protobuf to OTLP/JSON.

Records are encoded once, as protobuf, so this one writer serves logs, spans, replayed files and the relay.
"""

from base64 import b64encode
from binascii import hexlify
from typing import Final

from librt.strings import BytesWriter, read_f64_le, read_u32_le, write_u32_le, write_u64_le
from mypy_extensions import i64, u8, u32, u64

from otelconv.core.scan import QUOTE, padded, text_end
from otelconv.core.wire import schema, tags
from otelconv.core.wire.json_scalars import put_double, put_escaped, put_signed, put_unsigned
from otelconv.core.wire.protobuf import Cursor, read_varint, size_of, sized
from otelconv.core.wire.schema import ANY_VALUE, FieldSchema

_MAX_DEPTH: Final = 200
_PAIR_START: Final[u64] = 0x223A2279656B227B  # This is {"key":" as a little-endian number.
_STRING_PAIR_END: Final[u32] = 0x2C7D7D22  # This is "}}, likewise.
# Buffers are reused, because the page faults of a fresh one cost up to 3% of a conversion to JSON.
_spare: Final[list[BytesWriter]] = []


def to_json(request: bytes, traces: bool, ending: bytes = b"") -> bytes:
    """Return the request as JSON, followed by `ending`. Raise ValueError if it is not an export request."""
    try:
        out = _spare.pop()
    except IndexError:
        out = BytesWriter()
    members = (schema.TRACES_REQUEST if traces else schema.LOGS_REQUEST).members
    _put_message(out, Cursor(padded(request)), 0, len(request), members, 0)
    out.write(ending)
    text = out.getvalue()
    out.truncate(0)
    _spare.append(out)
    return text


def record_json_size(record: bytes) -> i64:
    out = BytesWriter()
    _put_message(out, Cursor(padded(record)), 0, len(record), schema.RECORD.members, 0)
    return len(out)


def _put_message(
    out: BytesWriter, cursor: Cursor, start: i64, end: i64, members: list[FieldSchema | None], depth: i64
) -> None:
    """Write a message as a JSON object, in one pass unless a field comes again after another one."""
    if depth > _MAX_DEPTH:
        raise ValueError("values are nested too deeply")
    opened = i64(len(out))
    out.append(ord("{"))
    previous: i64 = 0
    seen: i64 = 0  # Each field number that has been written sets its bit.
    in_list = False
    at = start
    while at < end:
        field = at
        at = cursor.read(at, end)
        number = cursor.tag >> 3
        if (member := schema.member_of(members, cursor.tag)) is None:
            continue
        if number == previous and in_list:
            out.append(ord(","))
        else:
            if seen >> number & 1 or (previous and members is ANY_VALUE):
                out.truncate(opened)
                normalized = _normalized(cursor, start, end, members)
                _put_message(out, Cursor(normalized), 0, text_end(normalized), members, depth)
                return
            if in_list:
                out.append(ord("]"))
            if previous:
                out.append(ord(","))
            out.write(member.opening)
            in_list = member.repeated
            previous = number
            seen |= 1 << number
        after = _put_short_pairs(out, cursor, field, end, cursor.tag, depth) if member.is_pair else field
        if after > field:
            at = after
        else:
            _put_value(out, cursor, at, member, depth)
    if in_list:
        out.append(ord("]"))
    out.append(ord("}"))


def _normalized(cursor: Cursor, at: i64, end: i64, members: list[FieldSchema | None]) -> bytes:
    """Reorder a message as JSON needs it: a repeated field's items side by side, and any other field once.

    As in any protobuf parser, the parts of a message are merged, and of other values the last one counts.
    """
    by_tag: dict[int, list[bytes]] = {}
    messages: set[int] = set()
    while at < end:
        start = at
        at = cursor.read(at, end)
        tag: int = cursor.tag
        if (member := schema.member_of(members, tag)) is None:
            continue
        if members is ANY_VALUE and tag not in by_tag:
            by_tag.clear()
        if member.kind == schema.MESSAGE:
            messages.add(tag)
            start = cursor.start
        elif not member.repeated:
            by_tag[tag] = []
        by_tag.setdefault(tag, []).append(cursor.buf[start:at])
    joined = [(tag, b"".join(parts)) for tag, parts in by_tag.items()]
    return padded(b"".join([sized(u8(tag), content) if tag in messages else content for tag, content in joined]))


def _put_short_pairs(out: BytesWriter, cursor: Cursor, start: i64, end: i64, tag: i64, depth: i64) -> i64:
    """Write KeyValues for as long as their sizes are single bytes, as most are, and return where that ends.

    This saves 20 to 27% of a conversion to JSON over `_put_message`.
    """
    buf = cursor.buf
    at = start
    while at < end:
        # A pair starts with its tag and size, then its key's. The mask keeps the tags and each size's high bit.
        head = i64(read_u32_le(buf, at))
        after = at + 2 + (head >> 8 & 0xFF)
        value = at + 4 + (head >> 24)
        if head & 0x80FF80FF != tags.KEY << 16 | tag or after > end or value + 4 > after:
            break
        # The value starts with its tag and size, then the tag of its type and, for a string, that string's size.
        head = i64(read_u32_le(buf, value))
        size = after - value - 2
        if head & 0xFFFF != size << 8 | tags.VALUE:
            break
        if head >> 16 == (size - 2) << 8 | tags.STRING_VALUE:
            _put_key(out, buf, at + 4, value, b'","value":{"stringValue":"')
            put_escaped(out, buf, value + 4, after)
            write_u32_le(out, _STRING_PAIR_END)
        elif head >> 16 & 0xFF == tags.INT_VALUE:
            stop, integer = read_varint(buf, value + 3, after)
            if stop < after:
                break
            _put_key(out, buf, at + 4, value, b'","value":{"intValue":"')
            put_signed(out, integer)
            write_u32_le(out, _STRING_PAIR_END)
        else:
            _put_key(out, buf, at + 4, value, b'","value":')
            _put_message(out, cursor, value + 2, after, ANY_VALUE, depth + 2)
            out.write(b"},")
        at = after
    if at > start:
        out.truncate(size_of(out) - 1)
    return at


def _put_key(out: BytesWriter, buf: bytes, at: i64, end: i64, up_to_value: bytes) -> None:
    write_u64_le(out, _PAIR_START)
    put_escaped(out, buf, at, end)
    out.write(up_to_value)


def _put_value(out: BytesWriter, cursor: Cursor, end: i64, member: FieldSchema, depth: i64) -> None:
    kind = member.kind
    buf = cursor.buf
    at = cursor.start
    if kind == schema.MESSAGE or kind == schema.MESSAGES:
        _put_message(out, cursor, at, end, member.members, depth + 1)
    elif kind == schema.NUMBER:
        put_signed(out, cursor.value)
    elif kind == schema.FLAGS:
        put_unsigned(out, cursor.fixed())
    elif kind == schema.BOOL:
        out.write(b"true" if cursor.value else b"false")
    elif kind == schema.DOUBLE:
        put_double(out, read_f64_le(buf, at))
    else:
        out.append(QUOTE)
        if kind == schema.TIME:
            put_unsigned(out, cursor.fixed())
        elif kind == schema.INT64:
            put_signed(out, cursor.value)
        elif kind == schema.ID:
            out.write(hexlify(buf[at:end]))
        elif kind == schema.BYTES:
            out.write(b64encode(buf[at:end]))
        else:
            put_escaped(out, buf, at, end)
        out.append(QUOTE)
