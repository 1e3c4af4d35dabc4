"""Hashes the words of an error without its names, ids and numbers, so that `inspect` can group its recurrences."""

from typing import Final

from mypy_extensions import i64

from otelconv.core.scan import APOSTROPHE, QUOTE, SPACE, find_either

# Each byte has some of these flags.
_WORD: Final = 1  # It can be part of a word.
_VARIES: Final = 2  # It makes its word a number, an id or a path.
_GENERATED: Final = 4  # It is a letter of the random suffixes that Kubernetes gives to names.
_SUFFIX_SIZE: Final = 5
# A hash is cut to this mask so that multiplying it by 127 cannot overflow an i64.
_MASK: Final = (1 << 56) - 1


def _kind(byte: int) -> int:
    if byte in b"0123456789/":
        return _WORD | _VARIES
    if byte in b"bcdfghjklmnpqrstvwxz":
        return _WORD | _GENERATED
    return _WORD if byte > 127 or byte in b"-_" or chr(byte).isalpha() else 0


_KINDS: Final = bytes([_kind(byte) for byte in range(256)])


def hash_wording(seed: i64, buf: bytes, at: i64, end: i64) -> i64:
    kinds = _KINDS
    is_qualified = False  # The word follows a version and a dot, as `Pod` does in `v1.Pod`, so it varies too.
    while at < end:
        start = at
        with_word = (seed * 127 + SPACE) & _MASK
        seen: i64 = 0
        byte: i64 = 0
        while at < end:
            byte = buf[at]
            kind: i64 = kinds[byte]
            if not kind:
                break
            seen |= kind
            with_word = (with_word * 127 + byte) & _MASK
            at += 1
        if seen and not seen & _VARIES and not is_qualified and not _has_generated_suffix(buf, start, at):
            seed = with_word
        is_qualified = byte == ord(".") and seen & _VARIES != 0
        at += 1
        if byte == QUOTE or byte == APOSTROPHE:
            # Quotes around one word hold a name or a URL; around several, a cause.
            close = find_either(buf, at, end, QUOTE if byte == QUOTE else APOSTROPHE, SPACE)
            if close < end and buf[close] != SPACE:
                at = close + 1
    return seed


def _has_generated_suffix(buf: bytes, start: i64, end: i64) -> bool:
    at = end - _SUFFIX_SIZE
    if at <= start or buf[at - 1] != ord("-"):
        return False
    while at < end and i64(_KINDS[buf[at]]) & _GENERATED:
        at += 1
    return at == end
