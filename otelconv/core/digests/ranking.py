"""Counts how often each error, controller or namespace occurs, in bounded memory, for the top lists of `inspect`."""

import marshal
from typing import Any, Final, final

from mypy_extensions import i64

MAX_KEYS: Final = 10_000


@final
class Occurrences:
    """How often and when one key occurred."""

    def __init__(self) -> None:
        self.total: i64 = 0
        self.errors: i64 = 0
        self.first: i64 = 0
        self.last: i64 = 0
        # These describe the first occurrence that has a trace id, or else the first of all.
        self.trace_id = ""
        self.example: tuple[str, ...] = ()

    def note(self, time: i64, is_error: bool) -> None:
        self.add(1, 1 if is_error else 0, time, time)

    def add(self, total: i64, errors: i64, first: i64, last: i64) -> None:
        if first < self.first or not self.total:
            self.first = first
        self.last = max(self.last, last)
        self.total += total
        self.errors += errors

    def wants_example(self, has_trace: bool) -> bool:
        return not self.total or (has_trace and not self.trace_id)


@final
class Ranking:
    """Holds the occurrences of each key. Past MAX_KEYS it forgets the rarer ones, and totals become lower bounds."""

    def __init__(self) -> None:
        self.by_key: dict[Any, Occurrences] = {}
        self.is_exact = True

    def of(self, key: object) -> Occurrences:
        occurrences = self.by_key.get(key)
        if occurrences is None:
            occurrences = self.by_key[key] = Occurrences()
        return occurrences

    def packed(self) -> bytes:
        """Serialize it for `merge` in any process. Version 2 of marshal skips the slow search for repeated values."""
        rows = [(key, o.total, o.errors, o.first, o.last, o.trace_id, o.example) for key, o in self.by_key.items()]
        return marshal.dumps(rows, 2)

    def merge(self, packed: bytes) -> None:
        for key, total, errors, first, last, trace_id, example in marshal.loads(packed):
            occurrences = self.of(key)
            if occurrences.wants_example(bool(trace_id)):
                occurrences.trace_id = trace_id
                occurrences.example = example
            occurrences.add(total, errors, first, last)
        if len(self.by_key) > MAX_KEYS:
            kept = set(sorted(self.by_key, key=lambda key: -self.by_key[key].total)[: MAX_KEYS // 2])
            self.by_key = {key: occurrences for key, occurrences in self.by_key.items() if key in kept}
            self.is_exact = False

    def top(self, count: int) -> list[tuple[Any, Occurrences]]:
        """Return the most frequent keys. Among equals, one with a trace to look up comes first."""
        return sorted(self.by_key.items(), key=lambda item: (-item[1].total, not item[1].trace_id))[:count]
