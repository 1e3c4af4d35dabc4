"""Remembers the span ids of reconciles that are too old for `RecentIds`, in a fraction of the memory of a `set`."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

# Only a log made to collide needs this many steps to a free slot.
_MAX_PROBES: Final = 256


@final
class OlderIds:
    """Holds two hash tables, each at most half full. A full one replaces the older. No id may be 0, a free slot."""

    def __init__(self, capacity: i64) -> None:
        """At least the last `capacity` ids are kept. It is a power of two."""
        self._capacity: Final = capacity
        self._free: i64 = 0
        self._newer = vec[i64]()
        self._older = vec[i64]()

    def add(self, span: i64) -> None:
        if self._free == 0:
            self._older = self._newer
            self._newer = vec[i64]([0] * (2 * self._capacity))
            self._free = self._capacity
        self._free -= 1
        self._newer[_slot(self._newer, span)] = span

    def holds(self, span: i64) -> bool:
        return _holds(self._newer, span) or _holds(self._older, span)


def _holds(table: vec[i64], span: i64) -> bool:
    return len(table) > 0 and table[_slot(table, span)] == span


def _slot(table: vec[i64], span: i64) -> i64:
    """Return where the id is, or else the free slot where it belongs."""
    mask = i64(len(table)) - 1
    slot = (((span ^ span >> 32) & 0x7FFFFFFF) * 0x9E3779B1 >> 24) & mask
    probes: i64 = 0
    while table[slot] != 0 and table[slot] != span and probes < _MAX_PROBES:
        slot = (slot + 1) & mask
        probes += 1
    return slot
