"""Gathers the facts about pods and workloads into the groups that lifecycle.py joins, and decides when a trace is sent.

At the end of a run every trace is sent. In a live run a trace is sent once it is complete and has not changed for a
while, or else when it has waited for as long as facts are kept. Spans that it gains after that are sent likewise.
"""

import marshal
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from sqlite3 import Connection

from otelconv.correlation.lifecycle import group_of, traces_of
from otelconv.correlation.model import JOIN_SECONDS, KEEP_SECONDS, Fact, JoinedSpan
from otelconv.correlation.selection import selected_traces

# A larger group is joined in parts of this many facts, in time order, so a trace can be cut in two.
MAX_GROUP_FACTS = 10_000


@dataclass(slots=True)
class _Group:
    """What a live run knows of a group besides its facts."""

    changed: float
    checked: float
    size: int = 0
    sent: set[bytes] = field(default_factory=set)
    # For each trace with unsent spans, these are when it was first seen, and those spans' ids and ends.
    waiting: dict[bytes, tuple[float, set[tuple[bytes, int]]]] = field(default_factory=dict)


class LifecycleGroups:
    """Keeps each group's facts in the database, so that only one group at a time is in memory."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._groups: dict[str, _Group] = {}
        db.execute("CREATE TEMP TABLE lifecycle (name, time, fact)")
        db.execute("CREATE INDEX lifecycle_by_group ON lifecycle (name, time)")

    def add(self, facts: Iterable[Fact], now: float) -> None:
        rows = [(group_of(fact), fact.time, _dumped(fact)) for fact in facts]
        self._db.executemany("INSERT INTO lifecycle VALUES (?, ?, ?)", rows)
        for name, _, _ in rows:
            group = self._groups.get(name) or self._groups.setdefault(name, _Group(now, now))
            group.changed = now
            group.size += 1

    def take_spans(self, now: float, is_end: bool) -> Iterator[JoinedSpan]:
        for name, group in sorted(self._groups.items()):
            is_over = is_end or now - group.changed >= KEEP_SECONDS or group.size >= MAX_GROUP_FACTS
            has_news = bool(group.waiting) or group.changed >= group.checked
            if is_over or (has_news and now - group.checked >= JOIN_SECONDS):
                yield from self._due_spans(name, group, now, is_over)
            if is_over:
                del self._groups[name]
                self._db.execute("DELETE FROM lifecycle WHERE name = ?", (name,))

    def _due_spans(self, name: str, group: _Group, now: float, is_over: bool) -> Iterator[JoinedSpan]:
        earlier, group.waiting, group.checked = group.waiting, {}, now
        rows = self._db.execute("SELECT DISTINCT time, fact FROM lifecycle WHERE name = ? ORDER BY time, fact", (name,))
        while facts := [Fact(*marshal.loads(fact)) for _, fact in islice(rows, MAX_GROUP_FACTS)]:
            for trace in selected_traces(traces_of(facts), facts):
                unsent = [span for span in trace.spans if span.span_id not in group.sent]
                state = {(span.span_id, span.end) for span in unsent}
                since, last_state = earlier.get(trace.spans[0].trace_id, (now, None))
                if is_over or (trace.is_complete and state == last_state) or now - since >= KEEP_SECONDS:
                    group.sent.update(span.span_id for span in unsent)
                    yield from unsent
                elif unsent:
                    group.waiting[trace.spans[0].trace_id] = since, state
            facts.clear()  # Otherwise two parts would be in memory while the next one is read.


def _dumped(fact: Fact) -> bytes:
    """Only this process reads the table. Version 2 of marshal gives equal facts equal bytes."""
    values = fact.time, fact.severity, fact.body, fact.attributes, fact.resource, fact.trace_id, fact.span_id
    return marshal.dumps(values, 2)
