"""Writes and reads protobuf's wire format by hand, so that no Python object is made for a record or a field.

A varint holds seven bits in each byte, lowest first, and sets the high bit of every byte but its last. Buffers that
are read must end in `scan.PAD`.
"""

from typing import Final, final

from librt.strings import BytesWriter, read_u32_le, read_u64_le, write_u16_le, write_u32_le, write_u64_le
from mypy_extensions import i64, u8, u16, u32, u64

from otelconv.core.wire.tags import FIXED32, FIXED64, SIZED, VARINT

OPENING_BYTES: Final = 4  # `open_message` writes a tag and three bytes for the size.
_MAX_WORD_COPY: Final = 72


def size_of(out: BytesWriter) -> i64:
    return i64(len(out))


def put(out: BytesWriter, buf: bytes, at: i64, end: i64) -> None:
    """Copy `buf[at:end]`. Copying short text by words instead of slicing it saves 7 to 16% of a conversion."""
    if end - at > _MAX_WORD_COPY:
        out.write(buf[at:end])
        return
    size = size_of(out) + end - at
    while at < end:
        write_u64_le(out, read_u64_le(buf, at))
        at += 8
    out.truncate(size)


def put_varint(out: BytesWriter, value: i64) -> None:
    while value < 0 or value > 0x3FFF:
        write_u16_le(out, u16(value & 0x7F | value << 1 & 0x7F00 | 0x8080))
        value = value >> 14 & 0x0003FFFFFFFFFFFF
    if value > 0x7F:
        write_u16_le(out, u16(value & 0x7F | value << 1 & 0x7F00 | 0x80))
    else:
        out.append(u8(value))


def varint_size(value: i64) -> i64:
    if value < 0:
        return 10
    size: i64 = 1
    while value > 0x7F:
        value >>= 7
        size += 1
    return size


def put_sized(out: BytesWriter, tag: u8, buf: bytes, start: i64, end: i64) -> None:
    out.append(tag)
    put_varint(out, end - start)
    put(out, buf, start, end)


def put_fixed64(out: BytesWriter, tag: u8, value: i64) -> None:
    out.append(tag)
    write_u64_le(out, u64(value))


def open_message(out: BytesWriter, tag: u8) -> i64:
    """Start a message of unknown size and return where its content starts, which `close_message` needs."""
    write_u32_le(out, u32(tag))
    return size_of(out)


def close_message(out: BytesWriter, start: i64) -> None:
    """Fill in the size as a varint padded to three bytes. Callers discard a message of 2 MiB, which would not fit."""
    size = size_of(out) - start
    out[start - 3] = u8(size & 0x7F | 0x80)
    out[start - 2] = u8(size >> 7 & 0x7F | 0x80)
    out[start - 1] = u8(size >> 14 & 0x7F)


def sized(tag: u8, content: bytes) -> bytes:
    out = BytesWriter()
    out.append(tag)
    put_varint(out, len(content))
    out.write(content)
    return out.getvalue()


@final
class Cursor:
    """Reads the fields of the messages in one buffer, and describes the last. Malformed input raises ValueError."""

    def __init__(self, buf: bytes) -> None:
        self.buf: Final = buf
        self.tag: i64 = 0
        self.value: i64 = 0  # Only a varint sets this.
        self.start: i64 = 0  # The content starts here, after the tag and any size.

    def read(self, at: i64, end: i64) -> i64:
        """Read the field at `at` and return its end."""
        buf = self.buf
        tag = i64(buf[at]) if at < end else i64(0)
        if tag < 0x80:
            at += 1
        else:
            at, tag = read_varint(buf, at, end)
        wire_type = tag & 7
        self.tag = tag
        size: i64 = -1
        if wire_type == SIZED and at < end and buf[at] < 0x80:
            size = buf[at]
            at += 1
        elif wire_type == SIZED:
            at, size = read_varint(buf, at, end)
        elif wire_type == VARINT:
            after, self.value = read_varint(buf, at, end)
            size = after - at
        elif wire_type == FIXED64:
            size = 8
        elif wire_type == FIXED32:
            size = 4
        if size < 0 or size > end - at or tag < 8:
            raise ValueError("not valid protobuf")
        self.start = at
        return at + size

    def fixed(self) -> u64:
        if self.tag & 7 == FIXED32:
            return u64(read_u32_le(self.buf, self.start))
        return read_u64_le(self.buf, self.start)


def read_varint(buf: bytes, at: i64, end: i64) -> tuple[i64, i64]:
    """Return the position after the varint, and its value."""
    value: i64 = 0
    shift: i64 = 0
    while at < end and shift < 64:
        byte: i64 = buf[at]
        at += 1
        # The tenth byte holds only the sign.
        value |= (byte & 0x7F) << shift if shift < 63 else -(byte & 1) << shift
        if byte < 0x80:
            return at, value
        shift += 7
    raise ValueError("not valid protobuf")
