"""Counts how often things occur, in bounded memory."""

import marshal
from typing import Any, Final, final

from mypy_extensions import i64

MAX_TALLIES: Final = 10_000


@final
class Occurrences:
    def __init__(self) -> None:
        self.total: i64 = 0
        self.errors: i64 = 0
        self.first: i64 = 0
        self.last: i64 = 0
        # Of the first occurrence that has a trace id, or else of the first.
        self.trace_id = ""
        self.example: tuple[str, ...] = ()

    def note(self, time: i64, is_error: bool) -> None:
        self.add(1, 1 if is_error else 0, time, time)

    def add(self, total: i64, errors: i64, first: i64, last: i64) -> None:
        if first < self.first or not self.total:
            self.first = first
        if last > self.last:
            self.last = last
        self.total += total
        self.errors += errors

    def wants_example(self, has_trace: bool) -> bool:
        return not self.total or (has_trace and not self.trace_id)


@final
class Ranking:
    """When merging leaves more than MAX_TALLIES, the rarer are forgotten. Totals are then lower bounds."""

    def __init__(self) -> None:
        self.tallies: dict[Any, Occurrences] = {}
        self.is_exact = True

    def tally(self, key: object) -> Occurrences:
        tally = self.tallies.get(key)
        if tally is None:
            tally = self.tallies[key] = Occurrences()
        return tally

    def packed(self) -> bytes:
        """For `merge`, in this process or another. Version 2 does not look for repeated values, which is slow."""
        tallies = self.tallies.items()
        return marshal.dumps(
            [(key, t.total, t.errors, t.first, t.last, t.trace_id, t.example) for key, t in tallies], 2
        )

    def merge(self, packed: bytes) -> None:
        for row in marshal.loads(packed):
            key, total, errors, first, last, trace_id, example = row
            tally = self.tally(key)
            if tally.wants_example(bool(trace_id)):
                tally.trace_id = trace_id
                tally.example = example
            tally.add(total, errors, first, last)
        if len(self.tallies) > MAX_TALLIES:
            self._keep_most_frequent(MAX_TALLIES // 2)

    def top(self, count: int) -> list[tuple[Any, Occurrences]]:
        """Among equals, one with a trace to look up comes first."""
        return sorted(self.tallies.items(), key=lambda item: (-item[1].total, not item[1].trace_id))[:count]

    def _keep_most_frequent(self, count: int) -> None:
        totals = sorted([tally.total for tally in self.tallies.values()])[-count:]
        least: i64 = totals[0]
        room_for_least: i64 = totals.count(least)
        kept: dict[Any, Occurrences] = {}
        for key, tally in self.tallies.items():
            if tally.total == least:
                room_for_least -= 1
            if tally.total > least or (tally.total == least and room_for_least >= 0):
                kept[key] = tally
        self.tallies = kept
        self.is_exact = False
