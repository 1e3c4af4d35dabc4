"""Searches and reads `buf[start:end]` without slicing it, because a slice costs more than most searches do.

Many functions read a word of eight bytes at a time, and so read past `end`. Every buffer in the core therefore ends in
PAD, which is never part of the text. A byte of a word is called a lane, and a test marks a lane by its high bit.
Reading digits by the word, here and in `time/timestamps.py`, saves 3 to 8% of the CPU time of a conversion.
"""

from typing import Final

from librt.strings import read_u32_le, read_u64_le
from mypy_extensions import i64, u64

PAD_BYTES: Final = 32
PAD: Final = bytes(PAD_BYTES)

TAB: Final = 9
NEWLINE: Final = 10
RETURN: Final = 13
ESCAPE: Final = 27
SPACE: Final = 32
QUOTE: Final = 34
APOSTROPHE: Final = 39
BACKSLASH: Final = 92
NO_BREAK_SPACE: Final = b"\xc2\xa0"

ONES: Final[u64] = 0x0101010101010101  # Multiplying a byte by this repeats it in every lane.
HIGHS: Final[u64] = 0x8080808080808080
_ALL: Final[u64] = 0xFFFFFFFFFFFFFFFF
_LOW_SEVEN: Final[u64] = 0x7F7F7F7F7F7F7F7F


def padded(text: bytes) -> bytes:
    return text + PAD


def searchable(buf: bytes) -> str:
    """Return one character for each byte. mypyc calls `str.find` directly, and `bytes.find` at ten times the cost."""
    return buf.decode("latin-1")


def text_end(buf: bytes) -> i64:
    return i64(len(buf)) - PAD_BYTES


def equal_lanes(word: u64, byte: u64) -> u64:
    """Set the high bit of the first byte of `word` that equals `byte`; later bytes may be marked falsely."""
    other = word ^ (ONES * byte)
    return (other - ONES) & ~other & HIGHS


def lanes_between(word: u64, low: u64, high: u64) -> u64:
    """Set the high bit of each byte from `low` to `high`, which are ASCII."""
    seven = word & _LOW_SEVEN
    return (seven + ONES * (0x80 - low)) & ~(seven + ONES * (0x7F - high)) & ~word & HIGHS


def low_bytes(size: i64) -> u64:
    """Return a mask for the first `size` bytes of a word."""
    return _ALL if size >= 8 else (u64(1) << u64(size * 8)) - 1


def either_lanes(word: u64, one: u64, other: u64) -> u64:
    """Do what `equal_lanes` does, for two bytes that are both ASCII."""
    return ((word ^ ONES * one) - ONES | (word ^ ONES * other) - ONES) & ~word & HIGHS


def first_lane(lanes: u64) -> i64:
    """Return the index of the first marked lane. There must be one."""
    # The lowest bit shifts the factor by whole lanes, which leaves the index in the top lane.
    return i64(((lanes & ~(lanes - 1)) >> 7) * 0x0001020304050607 >> 56 & 0xFF)


def find(buf: bytes, at: i64, end: i64, byte: u64) -> i64:
    """Return the position of the first `byte`, or `end`."""
    while at < end:
        lanes = equal_lanes(read_u64_le(buf, at), byte)
        if lanes:
            return min(at + first_lane(lanes), end)
        at += 8
    return end


def find_either(buf: bytes, at: i64, end: i64, one: u64, other: u64) -> i64:
    """Return the position of the first of two ASCII bytes, or `end`."""
    while at < end:
        lanes = either_lanes(read_u64_le(buf, at), one, other)
        if lanes:
            return min(at + first_lane(lanes), end)
        at += 8
    return end


def find_last(buf: bytes, start: i64, end: i64, byte: i64) -> i64:
    """Return the position of the last `byte`, or -1."""
    while end > start and buf[end - 1] != byte:
        end -= 1
    return end - 1 if end > start else i64(-1)


def find_text(buf: bytes, at: i64, end: i64, text: bytes) -> i64:
    """Return the position of the first `text`, or `end`. This is quick only where its first byte is rare."""
    first: i64 = text[0]
    while True:
        at = find(buf, at, end, u64(first))
        if at == end or len(text) == 1 or starts_with(buf, at, end, text):
            return at
        at += 1


def starts_with(buf: bytes, at: i64, end: i64, text: bytes) -> bool:
    size = i64(len(text))
    if at < 0 or end - at < size:
        return False
    if size >= 4:
        return read_u32_le(buf, at) == read_u32_le(text, 0) and _has_rest(buf, at, text, size)
    index: i64 = 0
    while index < size and buf[at + index] == text[index]:
        index += 1
    return index == size


def _has_rest(buf: bytes, at: i64, text: bytes, size: i64) -> bool:
    """Compare all but the first four bytes, from the end. `text` has no padding, so the words may overlap."""
    while size > 8:
        size -= 8
        if read_u64_le(buf, at + size) != read_u64_le(text, size):
            return False
    return size <= 4 or read_u32_le(buf, at + size - 4) == read_u32_le(text, size - 4)


def ends_with(buf: bytes, start: i64, end: i64, text: bytes) -> bool:
    at = end - i64(len(text))
    return at >= start and starts_with(buf, at, end, text)


def ends_with_word(buf: bytes, start: i64, end: i64, text: bytes) -> bool:
    """Like `ends_with`, but ignore trailing blanks, which text copied from a terminal has on every line."""
    return ends_with(buf, start, trim_blanks(buf, start, end), text)


def equals(buf: bytes, start: i64, end: i64, text: bytes) -> bool:
    return end - start == len(text) and starts_with(buf, start, end, text)


def short_word(buf: bytes, at: i64, size: i64) -> u64:
    """Return the first `size` bytes, eight at most, as one number."""
    return read_u64_le(buf, at) & low_bytes(size)


def hash_of(head: u64, tail: u64, size: i64) -> i64:
    """Return a 20-bit hash of a text, given its first and last eight bytes and its size."""
    # Multiplying by a large odd number mixes every input bit into the top bits, which are the ones kept.
    return i64((head + (tail >> 3) + u64(size)) * 0x2545F4914F6CDD1D >> 44 & 0xFFFFF)


def same(one: bytes, one_at: i64, other: bytes, other_at: i64, size: i64) -> bool:
    while size > 8:
        if read_u64_le(one, one_at) != read_u64_le(other, other_at):
            return False
        one_at += 8
        other_at += 8
        size -= 8
    return (read_u64_le(one, one_at) ^ read_u64_le(other, other_at)) & low_bytes(size) == 0


def is_digit(byte: i64) -> bool:
    return byte >= ord("0") and byte <= ord("9")


def is_letter(byte: i64) -> bool:
    lower = byte | 32
    return lower >= ord("a") and lower <= ord("z")


def is_word(byte: i64) -> bool:
    """Tell whether an unquoted key may hold this byte."""
    return is_letter(byte) or is_digit(byte) or byte == ord("_") or byte == ord("-") or byte == ord(".")


def skip(buf: bytes, at: i64, end: i64, byte: i64) -> i64:
    while at < end and buf[at] == byte:
        at += 1
    return at


def skip_one_space(buf: bytes, at: i64, end: i64) -> i64:
    """Pass the space after a header. Any other byte there starts the text, and may start a longer character."""
    return at + 1 if at < end and buf[at] == SPACE else at


def skip_digits(buf: bytes, at: i64, end: i64) -> i64:
    while at < end:
        count = leading_digits(read_u64_le(buf, at))
        at = min(at + count, end)
        if count < 8:
            break
    return at


def leading_digits(word: u64) -> i64:
    others = ~lanes_between(word, ord("0"), ord("9")) & HIGHS
    return first_lane(others) if others else i64(8)


def eight_digits(word: u64) -> i64:
    """Return the value of a word whose lanes are digits or zero."""
    # Add neighbouring digits, then pairs, then fours.
    word &= ONES * 0x0F
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return i64((word * 10_000 + (word >> 32)) & 0xFFFFFFFF)


def skip_letters(buf: bytes, at: i64, end: i64) -> i64:
    while at < end and is_letter(buf[at]):
        at += 1
    return at


def skip_word(buf: bytes, at: i64, end: i64) -> i64:
    while at < end and is_word(buf[at]):
        at += 1
    return at


def word_start(buf: bytes, floor: i64, end: i64) -> i64:
    while end > floor and is_word(buf[end - 1]):
        end -= 1
    return end


def is_blank(byte: i64) -> bool:
    return byte <= SPACE and (byte == SPACE or byte == TAB or byte == NEWLINE or byte == RETURN or byte == 0)


def skip_blanks(buf: bytes, at: i64, end: i64) -> i64:
    while at < end and is_blank(buf[at]):
        at += 1
    return at


def trim_blanks(buf: bytes, start: i64, end: i64) -> i64:
    while end > start and is_blank(buf[end - 1]):
        end -= 1
    return end


def trim_line_ends(buf: bytes, start: i64, end: i64) -> i64:
    while end > start:
        byte: i64 = buf[end - 1]
        if byte > RETURN or (byte != NEWLINE and byte != RETURN and byte != 0):
            break
        end -= 1
    return end


def number(buf: bytes, at: i64, end: i64) -> i64:
    """Return the value of one to 18 decimal digits, or -1 for any other text."""
    # A 19th digit could overflow a 64-bit integer.
    if at >= end or end - at > 18:
        return -1
    value: i64 = 0
    while at < end:
        size = (end - at - 1 & 7) + 1
        wanted = low_bytes(size)
        word = read_u64_le(buf, at) & wanted
        if lanes_between(word, ord("0"), ord("9")) != HIGHS & wanted:
            return -1
        value = value * 100_000_000 + eight_digits(word << u64(64 - size * 8))
        at += size
    return value


def hex_number(buf: bytes, at: i64, digits: i64) -> i64:
    """Return the value of one to eight hex digits, or -1 for any other text."""
    zeros = 8 - digits
    return hex_value(short_word(buf, at, digits) << u64(zeros * 8) | ONES * ord("0") & low_bytes(zeros))


def hex_value(word: u64) -> i64:
    """Return the value of a word of eight hex digits, or -1 for any other text."""
    letters = lanes_between(word | ONES * 0x20, ord("a"), ord("f"))
    if lanes_between(word, ord("0"), ord("9")) | letters != HIGHS:
        return -1
    word = (word & ONES * 0x0F) + (letters >> 7) * 9
    word = (word << 4 | word >> 8) & 0x00FF00FF00FF00FF
    word = (word << 8 | word >> 16) & 0x0000FFFF0000FFFF
    return i64((word << 16 | word >> 32) & 0xFFFFFFFF)


def character_start(buf: bytes, start: i64, at: i64) -> i64:
    """Step back from `at` to the first byte of its UTF-8 character."""
    floor = at - 3
    while at > start and at > floor and i64(buf[at]) & 0xC0 == 0x80:
        at -= 1
    return at


def truncated_end(buf: bytes, start: i64, end: i64, limit: i64) -> i64:
    """Return where the text ends once it is cut to `limit` bytes of whole characters."""
    return end if end - start <= limit else character_start(buf, start, start + limit)


def without_colours(text: bytes) -> bytes:
    """Remove the escapes that set a colour: an escape byte, `[`, digits and semicolons, and `m`."""
    buf = padded(text)
    end = text_end(buf)
    pieces: list[bytes] = []
    kept: i64 = 0
    at = find(buf, 0, end, ESCAPE)
    while at < end:
        after = at + 2
        while is_digit(buf[after]) or buf[after] == ord(";"):
            after += 1
        if buf[at + 1] == ord("[") and buf[after] == ord("m"):
            pieces.append(buf[kept:at])
            kept = after + 1
        at = find(buf, at + 1, end, ESCAPE)
    pieces.append(buf[kept:end])
    return b"".join(pieces)


def repaired_utf8(text: bytes) -> bytes:
    return text.decode("utf-8", "replace").encode()


def is_utf8(buf: bytes, at: i64, end: i64) -> bool:
    while at < end:
        if read_u64_le(buf, at) & HIGHS & low_bytes(end - at):
            rest = buf[at:end]
            return repaired_utf8(rest) == rest
        at += 8
    return True
