"""Finds the literal clues that decide whether a secret's pattern is worth trying. It has to be quick, since every
byte passes here and hardly any is part of a secret."""

from typing import Final, final

from librt.strings import read_u64_le
from mypy_extensions import i64, u64

from otelconv.core.scan import HIGHS, ONES, first_lane, searchable, starts_with

_RAREST_FIRST: Final = b"JQXYzKWVHFBUOLMGDANRCIPSEZT"
_ALL_BUT_CASE: Final[u64] = 0x5F5F5F5F5F5F5F5F


def _candidates(word: u64, following: u64, first: u64, fourth: u64) -> u64:
    """Set the high bit of the first lane of `word` at which a clue's first and fourth byte match, and of later ones."""
    differences = ((word ^ first) | ((word >> 24 | (following & 0xFFFFFF) << 40) ^ fourth)) & _ALL_BUT_CASE
    return differences - ONES


@final
class Clue:
    """One of four or more bytes without a capital matches in any case. Others match as they are, and faster."""

    def __init__(self, text: bytes) -> None:
        self.text: Final = text
        rare = [byte for byte in _RAREST_FIRST if byte in text and text != text.lower()]
        self._anchor: Final[i64] = text.index(rare[0]) if rare else 0 if len(text) < 4 else -1
        self._anchor_character: Final = searchable(text)[max(self._anchor, 0)]
        self._first: Final = ONES * u64(text[0] | 0x20)
        self._fourth: Final = ONES * u64(text[min(len(text) - 1, 3)] | 0x20)

    def find(self, buf: bytes, characters: str, at: i64, end: i64) -> i64:
        """The position of the first one that lies within `at:end`, or `end`. `characters` is `searchable(buf)`."""
        return self._find_exact(buf, characters, at, end) if self._anchor >= 0 else self._find_folded(buf, at, end)

    def _find_exact(self, buf: bytes, characters: str, at: i64, end: i64) -> i64:
        while True:
            found: i64 = characters.find(self._anchor_character, at + self._anchor, end)
            if found < 0:
                return end
            at = found - self._anchor
            if starts_with(buf, at, end, self.text):
                return at
            at += 1

    def _find_folded(self, buf: bytes, at: i64, end: i64) -> i64:
        first = self._first
        fourth = self._fourth
        while at < end:
            word = read_u64_le(buf, at)
            following = read_u64_le(buf, at + 8)
            lanes = _candidates(word, following, first, fourth) & HIGHS
            if lanes:
                at += first_lane(lanes)
                if self._is_at(buf, at, end):
                    return at
                at += 1
                continue
            at += 8
            while at + 8 < end:
                one = read_u64_le(buf, at + 8)
                two = read_u64_le(buf, at + 16)
                three = read_u64_le(buf, at + 24)
                four = read_u64_le(buf, at + 32)
                lanes = _candidates(following, one, first, fourth) | _candidates(one, two, first, fourth)
                lanes |= _candidates(two, three, first, fourth) | _candidates(three, four, first, fourth)
                if lanes & HIGHS:
                    break
                following = four
                at += 32
        return end

    def _is_at(self, buf: bytes, at: i64, end: i64) -> bool:
        size = i64(len(self.text))
        index: i64 = 0
        while index < size and at + index < end and i64(buf[at + index]) | 0x20 == i64(self.text[index]) | 0x20:
            index += 1
        return index == size
