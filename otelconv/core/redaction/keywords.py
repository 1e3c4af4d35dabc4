"""Finds all clues to secrets in one pass. It has to be quick, since every byte of the input passes here.

The four bytes at every third position are hashed into a table. Wherever a clue starts, one of those positions
falls on its start or next to it, so the time does not depend on the number of clues.
"""

from typing import Final, final

from librt.strings import read_i64_le
from mypy_extensions import i64

from otelconv.core.scan import padded, searchable, starts_with

# A match is one number: its position, above this many bits for the index of its clue.
KEYWORD_BITS: Final = 20
KEYWORD_MASK: Final = (1 << KEYWORD_BITS) - 1

_ALL_BUT_CASE: Final = 0x5F5F5F5F
_TABLE_BYTES: Final = 1 << 19
# The first 32 powers of two differ in their remainders by 37, so this finds the number of a single bit.
_BIT_NUMBERS: Final = bytes([{(1 << bit) % 37: bit for bit in range(32)}.get(rest, 0) for rest in range(37)])


def _slot(word: i64) -> i64:
    """The table's index for the low four bytes of `word`. It is signed, since mypyc checks every u64 for an error."""
    return (word & _ALL_BUT_CASE) * 0x4F1BBCDD >> 21 & _TABLE_BYTES - 1


@final
class _Keyword:
    def __init__(self, text: bytes, index: i64) -> None:
        self.text: Final = text
        self.index: Final = index
        self.head: Final = read_i64_le(padded(text), 0) & _ALL_BUT_CASE
        self.last_character: Final = searchable(text)[-1]
        self._ignores_case: Final = len(text) >= 4 and text == text.lower()

    def is_at(self, buf: bytes, at: i64, end: i64) -> bool:
        if not self._ignores_case:
            return starts_with(buf, at, end, self.text)
        size = i64(len(self.text))
        index: i64 = 0
        while index < size and at + index < end:
            byte: i64 = buf[at + index]
            if (byte | 0x20 if byte >= ord("A") and byte <= ord("Z") else byte) != i64(self.text[index]):
                break
            index += 1
        return index == size


@final
class KeywordSearch:
    """A clue of four or more bytes without a capital matches in any case. A shorter one takes a pass of its own."""

    def __init__(self, texts: list[bytes]) -> None:
        keywords = [_Keyword(text, index) for index, text in enumerate(texts)]
        self._short: Final = [keyword for keyword in keywords if len(keyword.text) < 4]
        self._has_long: Final = len(self._short) < len(keywords)
        self._by_head: Final[list[list[_Keyword]]] = [[] for _ in range(256)]
        table = bytearray(_TABLE_BYTES)
        for keyword in keywords:
            if len(keyword.text) >= 4:
                self._by_head[_slot(keyword.head) & 255].append(keyword)
                for offset, words in _samples(keyword.text).items():
                    for word in words:
                        table[_slot(word)] |= 1 << (offset + 1)
        # Each byte has a bit for every offset from a clue's start, -1 to 2, at which a sample with that hash lies.
        self._table: Final = bytes(table)

    def matches(self, buf: bytes, characters: str, end: i64) -> list[int]:
        """Those before `end`, in order. `characters` is `searchable(buf)`."""
        found: list[int] = []
        table = self._table
        at: i64 = 0 if self._has_long else end
        while at < end:
            first = read_i64_le(buf, at)
            second = read_i64_le(buf, at + 6)
            third = read_i64_le(buf, at + 12)
            fourth = read_i64_le(buf, at + 18)
            a: i64 = table[_slot(first)]
            b: i64 = table[_slot(first >> 24)]
            c: i64 = table[_slot(second)]
            d: i64 = table[_slot(second >> 24)]
            e: i64 = table[_slot(third)]
            f: i64 = table[_slot(third >> 24)]
            g: i64 = table[_slot(fourth)]
            h: i64 = table[_slot(fourth >> 24)]
            if a | b | c | d | e | f | g | h:
                hits = a | b << 4 | c << 8 | d << 12 | e << 16 | f << 20 | g << 24 | h << 28
                self._verify(buf, at, end, hits, found)
            at += 24
        for keyword in self._short:
            lead = i64(len(keyword.text)) - 1
            at = characters.find(keyword.last_character, lead, end)
            while at >= 0:
                if keyword.is_at(buf, at - lead, end):
                    found.append(int((at - lead) << KEYWORD_BITS | keyword.index))
                at = characters.find(keyword.last_character, at + 1, end)
        found.sort()
        return found

    def _verify(self, buf: bytes, first_sample: i64, end: i64, hits: i64, found: list[int]) -> None:
        """Add the clues that `hits` points to. It holds the table's four bits for each of eight samples."""
        while hits:
            lowest = hits & -hits
            hits ^= lowest
            bit: i64 = _BIT_NUMBERS[lowest % 37]
            offset = (bit & 3) - 1
            at = first_sample + (bit >> 2) * 3 - offset
            if at >= 0 and at < end:
                head = read_i64_le(buf, at) & _ALL_BUT_CASE
                for keyword in self._by_head[_slot(head) & 255]:
                    is_sampled = offset != (2 if len(keyword.text) < 6 else -1)
                    if keyword.head == head and is_sampled and keyword.is_at(buf, at, end):
                        found.append(int(at << KEYWORD_BITS | keyword.index))


def _samples(keyword: bytes) -> dict[int, list[int]]:
    """Every value that a sample can have, by its offset from the clue's start, whichever bytes stand around."""
    word = int.from_bytes(keyword[:6], "little")
    if len(keyword) >= 6:
        return {0: [word], 1: [word >> 8], 2: [word >> 16]}
    neighbours = [*range(0x20), *range(0x40, 0x60)]
    later = [word >> 8] if len(keyword) == 5 else [word >> 8 | byte << 24 for byte in neighbours]
    return {-1: [word << 8 | byte for byte in neighbours], 0: [word], 1: later}
