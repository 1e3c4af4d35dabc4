"""Finds the keywords of all secret rules in one pass, so that the slower patterns run only on the few lines with one.

Every byte of the input passes here. The search therefore only samples the text: it hashes the four bytes at every third
position into a table. Each occurrence of a keyword overlaps one sample by three bytes or more, and the table holds
every value that such a sample can have. The keywords themselves are compared only where a sample is in the table.

The search takes 4% to 6.5% of a run of `send`. Hyperscan took 15% to 30% longer for the same keywords.
"""

from typing import Final, final

from librt.strings import read_i64_le, read_u64_le
from librt.vecs import append, vec
from mypy_extensions import i64

from otelconv.core.scan import is_letter, low_bytes, padded, searchable

# A match is one number, which has the keyword's index in this many low bits and its position above them.
KEYWORD_BITS: Final = 20
KEYWORD_MASK: Final = (1 << KEYWORD_BITS) - 1

_SAMPLE_BYTES: Final = 4
_STRIDE: Final = 3
_STRIDE_BITS: Final = 8 * _STRIDE
# This keeps the bits that count in two overlapping samples. It drops the bit for case, and one more in the outer bytes.
# Those may lie outside a short keyword, and the fewer values they have, the emptier the table stays.
_SAMPLE_BITS: Final = 0x1F5F5F1F5F5F1F
_OUTER_VALUES: Final = 0x20
_SLOT_BITS: Final = 18
_SLOTS: Final = 1 << _SLOT_BITS
_LAST_BUCKET: Final = 255
# No buffer is this long. The bound lets the C compiler see that no position overflows.
_MAX_END: Final = 1 << 48


def _slot(sample: i64) -> i64:
    """Hash the low four bytes of `sample`, which has only its _SAMPLE_BITS left."""
    return sample * 0x4F1BBCDD00000000 >> 64 - _SLOT_BITS & _SLOTS - 1


def _slot_at(buf: bytes, at: i64) -> i64:
    return _slot(read_i64_le(buf, at) & _SAMPLE_BITS)


def _next_candidate(table: bytes, buf: bytes, at: i64, end: i64) -> i64:
    """Return the position of the next sample that is in the table, or one that is not before `end`."""
    end = min(end, _MAX_END)
    while at >= 0 and at < end:
        fourth = read_i64_le(buf, at + 6 * _STRIDE) & _SAMPLE_BITS
        third = read_i64_le(buf, at + 4 * _STRIDE) & _SAMPLE_BITS
        second = read_i64_le(buf, at + 2 * _STRIDE) & _SAMPLE_BITS
        first = read_i64_le(buf, at) & _SAMPLE_BITS
        # The table's last byte is 0. Once it has been read, the C compiler drops the bounds checks of the other reads.
        if table[_SLOTS] or table[_slot(first)]:
            return at
        if table[_slot(first >> _STRIDE_BITS)]:
            return at + _STRIDE
        if table[_slot(second)]:
            return at + 2 * _STRIDE
        if table[_slot(second >> _STRIDE_BITS)]:
            return at + 3 * _STRIDE
        if table[_slot(third)]:
            return at + 4 * _STRIDE
        if table[_slot(third >> _STRIDE_BITS)]:
            return at + 5 * _STRIDE
        if table[_slot(fourth)]:
            return at + 6 * _STRIDE
        if table[_slot(fourth >> _STRIDE_BITS)]:
            return at + 7 * _STRIDE
        at += 8 * _STRIDE
    return at


@final
class _Keyword:
    def __init__(self, text: bytes, index: i64) -> None:
        self.text: Final = text
        self.index: Final = index
        self.slot: Final = _slot_at(padded(text), 0)
        self.last_character: Final = searchable(text)[-1]
        # A keyword of six bytes holds three whole samples. A shorter one needs the sample that starts before it.
        self.first_offset: Final[i64] = 0 if len(text) >= _SAMPLE_BYTES + 2 else -1
        self._padded: Final = padded(text)
        # Setting these bits turns the capitals of a text into the keyword's small letters.
        ignores_case = len(text) >= _SAMPLE_BYTES and text == text.lower()
        self._case_bits: Final = padded(bytes([0x20 if ignores_case and is_letter(byte) else 0 for byte in text]))

    def is_at(self, buf: bytes, at: i64, end: i64) -> bool:
        size = i64(len(self.text))
        index: i64 = 0
        while index < size and at + size <= end:
            word = read_u64_le(buf, at + index) | read_u64_le(self._case_bits, index)
            if word & low_bytes(size - index) != read_u64_le(self._padded, index):
                break
            index += 8
        return index >= size

    def slots_at(self, offset: int) -> list[int]:
        """Return the slots of the sample at `offset` from the keyword's start, whichever bytes stand around it."""
        known = int.from_bytes(self.text[max(offset, 0) : offset + _SAMPLE_BYTES], "little")
        samples = [known]
        if offset < 0:
            samples = [known << 8 | before for before in range(_OUTER_VALUES)]
        elif offset + _SAMPLE_BYTES > len(self.text):
            samples = [known | after << 24 for after in range(_OUTER_VALUES)]
        return [_slot(sample & _SAMPLE_BITS) for sample in samples]


@final
class KeywordSearch:
    """A search for many keywords at once.

    A keyword of four or more bytes without a capital matches in any case. One of fewer bytes cannot be sampled, so it
    takes a pass of its own, which looks for its last byte.
    """

    def __init__(self, texts: tuple[bytes, ...]) -> None:
        keywords = [_Keyword(text, index) for index, text in enumerate(texts)]
        self._short: Final = [keyword for keyword in keywords if len(keyword.text) < _SAMPLE_BYTES]
        self._has_long: Final = len(self._short) < len(keywords)
        buckets: list[list[_Keyword]] = [[] for _ in range(_LAST_BUCKET + 1)]
        table = bytearray(_SLOTS + 1)
        for keyword in keywords:
            if len(keyword.text) >= _SAMPLE_BYTES:
                buckets[keyword.slot & _LAST_BUCKET].append(keyword)
                for offset in range(int(keyword.first_offset), int(keyword.first_offset) + _STRIDE):
                    for slot in keyword.slots_at(offset):
                        table[slot] |= 1 << (offset + 1)
        # A slot has a bit for each offset, from -1 to 2, that a sample with its hash can have from a keyword's start.
        self._table: Final = bytes(table)
        self._buckets: Final = vec[vec[_Keyword]]([vec[_Keyword](bucket) for bucket in buckets])

    def matches(self, buf: bytes, characters: str, end: i64) -> list[int]:
        """Return the matches before `end`, in order. `characters` is `searchable(buf)`."""
        return sorted([int(match) for match in self.unordered_matches(buf, characters, end)])

    def unordered_matches(self, buf: bytes, characters: str, end: i64) -> vec[i64]:
        found = vec[i64]()
        table = self._table
        at = _next_candidate(table, buf, 0, end) if self._has_long else end
        while at < end:
            found = self._verified(table, buf, at, end, found)
            at = _next_candidate(table, buf, at + _STRIDE, end)
        for keyword in self._short:
            lead = i64(len(keyword.text)) - 1
            at = characters.find(keyword.last_character, lead, end)
            while at >= 0:
                if keyword.is_at(buf, at - lead, end):
                    found = append(found, (at - lead) << KEYWORD_BITS | keyword.index)
                at = characters.find(keyword.last_character, at + 1, end)
        return found

    def _verified(self, table: bytes, buf: bytes, sample: i64, end: i64, found: vec[i64]) -> vec[i64]:
        """Return `found` with the keywords that the sample at that position belongs to."""
        offsets: i64 = table[_slot_at(buf, sample)]
        while offsets:
            lowest = offsets & -offsets
            offsets ^= lowest
            # The bits 1, 2, 4 and 8 stand for the offsets -1, 0, 1 and 2.
            offset = (lowest >> 1) - (lowest >> 3) - 1
            at = sample - offset
            if at >= 0 and at < end and table[slot := _slot_at(buf, at)]:
                for keyword in self._buckets[slot & _LAST_BUCKET]:
                    is_sampled = offset >= keyword.first_offset and offset < keyword.first_offset + _STRIDE
                    if keyword.slot == slot and is_sampled and keyword.is_at(buf, at, end):
                        found = append(found, at << KEYWORD_BITS | keyword.index)
        return found
