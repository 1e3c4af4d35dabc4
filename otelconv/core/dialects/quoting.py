"""Reads quoted strings. One reader serves JSON and Go's `%q`, whose escapes do not conflict."""

from typing import Final

from librt.strings import BytesWriter, read_u64_le, write_u64_le
from mypy_extensions import i64, u8

from otelconv.core.dialects.kinds import RAN_OUT
from otelconv.core.keys import Key, KeyTable
from otelconv.core.record import TEXT, Field, Record
from otelconv.core.scan import (
    BACKSLASH,
    PAD,
    QUOTE,
    either_lanes,
    find,
    find_either,
    first_lane,
    hex_number,
    is_utf8,
    padded,
    repaired_utf8,
    text_end,
)
from otelconv.core.wire.protobuf import size_of

_LETTER_ESCAPES: Final = bytes(
    [dict(zip(b"abfnrtv\"\\/'", b"\a\b\f\n\r\t\v\"\\/'", strict=True)).get(byte, 0) for byte in range(256)]
)
_REPLACEMENT: Final = 0xFFFD
# JSON writes a character beyond U+FFFF as two surrogates, which are told by all but their low ten bits.
_HIGH_SURROGATE: Final = 0xD800 >> 10
_LOW_SURROGATE: Final = 0xDC00 >> 10


def closing_quote(buf: bytes, at: i64, end: i64) -> i64:
    """From inside a string, return the position of the quote that ends it, or `end`."""
    while True:
        at = find_either(buf, at, end, QUOTE, BACKSLASH)
        if at == end or buf[at] == QUOTE:
            return at
        at += 2


def read_quoted(field: Field, buf: bytes, at: i64, end: i64) -> i64:
    """Read the string that opens at `at` into `field`. If it never closes, the field holds what there is."""
    start = at + 1
    at = find_either(buf, start, end, QUOTE, BACKSLASH)
    if at < end and buf[at] == QUOTE:
        field.set_text(buf, start, at)
        return at + 1
    return _read_escaped(field, buf, start, end)


def add_quoted(record: Record, key: Key, buf: bytes, at: i64, end: i64) -> i64:
    """Read the string that opens at `at` into a new field."""
    start = at + 1
    at = find_either(buf, start, end, QUOTE, BACKSLASH)
    field = record.add(key, TEXT, buf, start, at)
    return at + 1 if at < end and buf[at] == QUOTE else _read_escaped(field, buf, start, end)


def quoted_key(keys: KeyTable, buf: bytes, start: i64, end: i64) -> Key:
    """Intern the key whose text, without its quotes, is at `start:end`."""
    if find(buf, start, end, BACKSLASH) == end:
        return keys.intern(buf, start, end)
    name = Field(keys.unnamed)
    _read_escaped(name, buf, start, end)
    return keys.intern(name.buf, name.start, name.end)


def _copy_plain(out: BytesWriter, buf: bytes, at: i64, end: i64) -> i64:
    """Copy up to the next quote or backslash, and return its position, or `end`."""
    shift = size_of(out) - at
    while at < end:
        word = read_u64_le(buf, at)
        write_u64_le(out, word)
        lanes = either_lanes(word, QUOTE, BACKSLASH)
        if lanes:
            at += first_lane(lanes)
            break
        at += 8
    at = min(at, end)
    out.truncate(at + shift)
    return at


def _read_escaped(field: Field, buf: bytes, at: i64, end: i64) -> i64:
    """Read a string that has escapes. The result is valid UTF-8. An unknown escape stays as it is."""
    out = BytesWriter()
    raw_bytes = False
    while True:
        escape = _copy_plain(out, buf, at, end)
        if escape == end or buf[escape] == QUOTE:
            break
        letter: i64 = i64(buf[escape + 1]) if escape + 1 < end else i64(0)
        simple: i64 = _LETTER_ESCAPES[letter]
        at = escape + 2
        if simple:
            out.append(u8(simple))
            continue
        digits: i64 = 2 if letter == ord("x") else 4 if letter == ord("u") else 8 if letter == ord("U") else 0
        code: i64 = hex_number(buf, at, digits) if digits and at + digits <= end else i64(-1)
        if code < 0:
            out.append(BACKSLASH)
            at = escape + 1
            continue
        at += digits
        if digits == 2 or code < 0x80:
            out.append(u8(code))
            raw_bytes = raw_bytes or code >= 0x80
            continue
        if code >> 10 == _HIGH_SURROGATE and at + 6 <= end and buf[at] == BACKSLASH and buf[at + 1] == ord("u"):
            low = hex_number(buf, at + 2, 4)
            if low >> 10 == _LOW_SURROGATE:
                code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF)
                at += 6
        out.write(chr(i64(_REPLACEMENT) if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF else code).encode())
    out.write(PAD)
    text = out.getvalue()
    if raw_bytes and not is_utf8(text, 0, text_end(text)):
        text = padded(repaired_utf8(text[: text_end(text)]))
    field.set_text(text, 0, text_end(text))
    return escape + 1 if escape < end else i64(RAN_OUT)
