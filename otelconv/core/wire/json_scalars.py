"""Writes numbers and strings as JSON.

Integers are written eight digits at a time, which saves 6 to 10% of a conversion to JSON over `str`.
"""

import json
from math import isfinite
from typing import Final

from librt.strings import BytesWriter, read_u64_le, write_u64_le
from mypy_extensions import i64, u8, u64

from otelconv.core import scan
from otelconv.core.scan import BACKSLASH, HIGHS, ONES, SPACE, first_lane, low_bytes
from otelconv.core.wire.protobuf import size_of

_ZEROS: Final[u64] = 0x3030303030303030  # This is "0" in every byte.
_SHORT_ESCAPES: Final = {ord("\n"): b"n", ord("\t"): b"t"}


def put_double(out: BytesWriter, value: float) -> None:
    """JSON has no number for NaN or an infinity, so OTLP writes their names as strings."""
    out.write((repr(value) if isfinite(value) else f'"{json.dumps(value)}"').encode())


def put_signed(out: BytesWriter, value: i64) -> None:
    if value < 0:
        out.append(ord("-"))
        put_unsigned(out, u64(-(value + 1)) + 1)
    else:
        put_unsigned(out, u64(value))


def put_unsigned(out: BytesWriter, value: u64) -> None:
    upper = value // 100_000_000
    if not upper:
        _put_leading_digits(out, value)
        return
    if upper < 100_000_000:
        _put_leading_digits(out, upper)
    else:
        _put_leading_digits(out, upper // 100_000_000)
        write_u64_le(out, _eight_digits(upper % 100_000_000) | _ZEROS)
    write_u64_le(out, _eight_digits(value % 100_000_000) | _ZEROS)


def _put_leading_digits(out: BytesWriter, value: u64) -> None:
    if value < 10:
        out.append(u8(value + ord("0")))
        return
    digits = _eight_digits(value)
    zeros = first_lane((digits + ONES * 0x7F) & HIGHS)
    write_u64_le(out, (digits | _ZEROS) >> u64(zeros * 8))
    out.truncate(size_of(out) - zeros)


def _eight_digits(value: u64) -> u64:
    """Return one digit in each byte, the first in the lowest. Multiplying and shifting divides all groups at once."""
    fours = value // 10_000 | value % 10_000 << 32
    hundreds = fours * 10486 >> 20 & 0x0000007F0000007F
    twos = hundreds | (fours - hundreds * 100) << 16
    tens = twos * 103 >> 10 & 0x000F000F000F000F
    return tens | (twos - tens * 10) << 8


def put_escaped(out: BytesWriter, buf: bytes, at: i64, end: i64) -> None:
    """Write the inside of a JSON string. Bytes that are not UTF-8 are replaced."""
    size = size_of(out) + end - at
    while at < end:
        word = read_u64_le(buf, at)
        if (_to_escape(word) | word) & HIGHS & low_bytes(end - at):
            _put_unusual(out, buf, at, end)
            return
        write_u64_le(out, word)
        at += 8
    out.truncate(size)


def _to_escape(word: u64) -> u64:
    """Among ASCII bytes, set the high bit of the first control, quote or backslash. Flipping bit 1 swaps the quote
    with the space, which puts it next to the controls."""
    return (word ^ ONES * 2) - ONES * (SPACE + 1) | (word ^ ONES * BACKSLASH) - ONES


def _put_unusual(out: BytesWriter, buf: bytes, at: i64, end: i64) -> None:
    """Write text that has something to escape, or bytes beyond ASCII."""
    is_checked = False
    while at < end:
        word = read_u64_le(buf, at)
        if word & HIGHS and not is_checked:
            is_checked = True
            if not scan.is_utf8(buf, at, end):
                buf = scan.padded(scan.repaired_utf8(buf[at:end]))
                at = 0
                end = scan.text_end(buf)
                continue
        lanes = _to_escape(word) & ~word & HIGHS
        write_u64_le(out, word)
        if not lanes and at + 8 <= end:
            at += 8
            continue
        plain = min(first_lane(lanes), end - at) if lanes else end - at
        out.truncate(size_of(out) - 8 + plain)
        at += plain
        if at < end:
            byte: i64 = buf[at]
            out.append(BACKSLASH)
            if byte >= SPACE:
                out.append(u8(byte))
            else:
                out.write(_SHORT_ESCAPES.get(byte) or b"u%04x" % byte)
            at += 1
