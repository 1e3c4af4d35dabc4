"""Remembers the hashes of the last ids. A million take 16 MiB, a fraction of what a `set` needs."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

_FIRST_SLOTS: Final = 256
_GROWTH: Final = 16


@final
class SeenHashes:
    """Keeps at least the last `capacity` hashes, which is a power of two. No hash may be 0, which marks a free slot.

    There are two hash tables, each at most half full. When the newer can grow no more, it replaces the older.
    """

    def __init__(self, capacity: i64) -> None:
        self._capacity: Final = capacity
        self._count: i64 = 0
        self._newer = vec[i64]([0])
        self._older = vec[i64]([0])

    def add(self, hashed: i64) -> None:
        if self._count >= i64(len(self._newer)) // 2:
            full = self._newer
            self._newer = vec[i64]([0] * min(max(len(full) * _GROWTH, _FIRST_SLOTS), 2 * self._capacity))
            if self._count == self._capacity:
                self._older = full
                self._count = 0
            else:
                for known in full:
                    if known:
                        self._newer[_slot(self._newer, known)] = known
        self._count += 1
        self._newer[_slot(self._newer, hashed)] = hashed

    def holds(self, hashed: i64) -> bool:
        return self._newer[_slot(self._newer, hashed)] != 0 or self._older[_slot(self._older, hashed)] != 0


def _slot(table: vec[i64], hashed: i64) -> i64:
    """Return where the hash is, or else the free slot where it belongs."""
    mask = i64(len(table)) - 1
    slot = hashed >> 1 & mask
    while table[slot] != 0 and table[slot] != hashed:
        slot = (slot + 1) & mask
    return slot
