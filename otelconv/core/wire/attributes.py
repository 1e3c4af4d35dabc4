"""Writes a record's fields as OTLP KeyValues. `tag` is the field of the enclosing message that they go into."""

from typing import Final

from librt.strings import BytesWriter, write_f64_le, write_u16_le, write_u32_le
from mypy_extensions import i64, u8, u16, u32

from otelconv.core.keys import Key
from otelconv.core.record import BOOLEAN, FLOAT, INTEGER, LIST, MAP, MILLISECONDS, TEXT, Field, Record
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import close_message, open_message, put, put_sized, put_varint, varint_size

# A size below this is a varint of one byte. Most attributes are that small, so their tags and sizes are written
# together. That saves 2 to 5% of the instructions of a conversion.
_ONE_BYTE: Final = 0x80
_HEADER_BYTES: Final = 2  # A small field starts with a tag and one byte of size.
_DOUBLE_BYTES: Final = 9  # A double takes a tag and eight bytes.


def put_attributes(out: BytesWriter, tag: u8, record: Record, index: i64, end: i64) -> None:
    """Write the fields from `index` to before `end`. The members of a map or a list follow it in `record.fields`."""
    while index < end:
        field = record.fields[index]
        if field.dropped:
            pass
        elif field.kind == TEXT:
            put_text_attribute(out, tag, field.key, field.buf, field.start, field.end)
        elif field.kind == INTEGER:
            put_integer_attribute(out, tag, field.key, field.integer)
        elif field.kind == MILLISECONDS:
            _put_key(out, tag, field.key, _DOUBLE_BYTES)
            _put_double(out, field)
        else:
            pair = open_message(out, tag)
            out.write(field.key.encoded)
            _put_value(out, tags.VALUE, record, index)
            close_message(out, pair)
        index = field.after


def put_text_attribute(out: BytesWriter, tag: u8, key: Key, buf: bytes, start: i64, end: i64) -> None:
    size = end - start
    pair_size = key.size + size + 3 * _HEADER_BYTES
    if pair_size < _ONE_BYTE:
        write_u16_le(out, u16(i64(tag) | pair_size << 8))
        out.write(key.encoded)
        write_u32_le(out, u32(tags.VALUE | (size + _HEADER_BYTES) << 8 | tags.STRING_VALUE << 16 | size << 24))
        put(out, buf, start, end)
    else:
        _put_long_key(out, tag, key, 1 + varint_size(size) + size)
        put_sized(out, tags.STRING_VALUE, buf, start, end)


def put_integer_attribute(out: BytesWriter, tag: u8, key: Key, value: i64) -> None:
    size = varint_size(value)
    _put_key(out, tag, key, 1 + size)
    if size == 1:
        write_u16_le(out, u16(tags.INT_VALUE | value << 8))
    else:
        out.append(tags.INT_VALUE)
        put_varint(out, value)


def _put_key(out: BytesWriter, tag: u8, key: Key, value_size: i64) -> None:
    """Write a KeyValue up to the content of its AnyValue, which takes `value_size` bytes."""
    pair_size = key.size + value_size + 2 * _HEADER_BYTES
    if pair_size < _ONE_BYTE:
        write_u16_le(out, u16(i64(tag) | pair_size << 8))
        out.write(key.encoded)
        write_u16_le(out, u16(tags.VALUE | value_size << 8))
    else:
        _put_long_key(out, tag, key, value_size)


def _put_long_key(out: BytesWriter, tag: u8, key: Key, value_size: i64) -> None:
    out.append(tag)
    put_varint(out, i64(len(key.encoded)) + 1 + varint_size(value_size) + value_size)
    out.write(key.encoded)
    out.append(tags.VALUE)
    put_varint(out, value_size)


def put_text_value(out: BytesWriter, tag: u8, field: Field) -> None:
    size = field.end - field.start
    if size + _HEADER_BYTES < _ONE_BYTE:
        write_u32_le(out, u32(i64(tag) | (size + _HEADER_BYTES) << 8 | tags.STRING_VALUE << 16 | size << 24))
        put(out, field.buf, field.start, field.end)
    else:
        out.append(tag)
        put_varint(out, 1 + varint_size(size) + size)
        put_sized(out, tags.STRING_VALUE, field.buf, field.start, field.end)


def _put_double(out: BytesWriter, field: Field) -> None:
    out.append(tags.DOUBLE_VALUE)
    write_f64_le(out, float(field.text()) if field.kind == FLOAT else float(field.integer) / 1e6)


def _put_value(out: BytesWriter, tag: u8, record: Record, index: i64) -> None:
    field = record.fields[index]
    kind = field.kind
    if kind == TEXT:
        put_text_value(out, tag, field)
        return
    value = open_message(out, tag)
    if kind == INTEGER or kind == BOOLEAN:
        out.append(tags.INT_VALUE if kind == INTEGER else tags.BOOL_VALUE)
        put_varint(out, field.integer)
    elif kind == FLOAT or kind == MILLISECONDS:
        _put_double(out, field)
    elif kind == MAP:
        members = open_message(out, tags.KVLIST_VALUE)
        put_attributes(out, tags.VALUES, record, index + 1, field.after)
        close_message(out, members)
    elif kind == LIST:
        items = open_message(out, tags.ARRAY_VALUE)
        index += 1
        while index < field.after:
            _put_value(out, tags.VALUES, record, index)
            index = record.fields[index].after
        close_message(out, items)
    close_message(out, value)
