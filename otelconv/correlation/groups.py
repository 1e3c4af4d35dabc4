"""Gathers the facts about pods and workloads into the groups that lifecycle.py joins, and decides when a trace is sent.

At the end of a run every trace is sent. In a live run a trace is sent once it is complete and has not changed for a
while, or else when it has waited for as long as facts are kept. Spans that it gains after that are sent likewise.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection

from otelconv.core.joins.chunks import EncodedFact, chunks_of, decoded, facts_in_order
from otelconv.core.joins.lifecycle import LifecycleTrace, traces_of
from otelconv.core.joins.model import JoinedSpan
from otelconv.core.joins.selection import selected_traces
from otelconv.correlation.store import JOIN_SECONDS, KEEP_SECONDS

# A larger group is joined in parts of this many facts, in time order, so a trace can be cut in two.
MAX_GROUP_FACTS = 10_000
# A CronJob's group never pauses for KEEP_SECONDS. So an old group that is all sent is forgotten after this pause.
_PAUSE_SECONDS = 3 * JOIN_SECONDS


@dataclass(slots=True)
class _Group:
    """What a live run knows of a group besides its facts."""

    began: float
    changed: float
    checked: float
    size: int = 0
    is_complete: bool = False  # All its traces were complete when it was last checked.
    sent: bytearray = field(default_factory=bytearray)  # These span ids are end to end, in a tenth of a set's memory.
    # For each trace with unsent spans, these are when it was first seen, and those spans' ids and ends.
    waiting: dict[bytes, tuple[float, set[tuple[bytes, int]]]] = field(default_factory=dict)


class LifecycleGroups:
    """Keeps each group's facts in the database, so that only one group at a time is in memory."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._groups: dict[str, _Group] = {}
        db.execute("CREATE TEMP TABLE lifecycle (name, period, resource, records)")
        db.execute("CREATE INDEX lifecycle_by_group ON lifecycle (name, period)")

    def add(self, request: bytes, now: float) -> None:
        chunks = chunks_of(request)
        self._db.executemany("INSERT INTO lifecycle VALUES (?, ?, ?, ?)", [chunk[:4] for chunk in chunks])
        for name, *_, count in chunks:
            group = self._groups.get(name) or self._groups.setdefault(name, _Group(now, now, now))
            group.changed = now
            group.size += count

    def take_spans(self, now: float, is_end: bool) -> Iterator[list[JoinedSpan]]:
        for name, group in sorted(self._groups.items()):
            is_over = is_end or now - group.changed >= KEEP_SECONDS or group.size >= MAX_GROUP_FACTS
            has_news = bool(group.waiting) or group.changed >= group.checked
            is_done = group.is_complete and not has_news and now - group.changed >= _PAUSE_SECONDS
            if is_over or (is_done and now - group.began >= KEEP_SECONDS):
                for traces in self._traces(name):
                    yield [span for trace in traces for span in trace.spans if span.span_id not in group.sent]
                del self._groups[name]
                self._db.execute("DELETE FROM lifecycle WHERE name = ?", (name,))
            elif has_news and now - group.checked >= JOIN_SECONDS:
                yield from self._due_spans(name, group, now)

    def _due_spans(self, name: str, group: _Group, now: float) -> Iterator[list[JoinedSpan]]:
        earlier, group.waiting, group.checked = group.waiting, {}, now
        group.is_complete = True
        for trace in (trace for traces in self._traces(name) for trace in traces):
            group.is_complete &= trace.is_complete
            unsent = [span for span in trace.spans if span.span_id not in group.sent]
            state = {(span.span_id, span.end) for span in unsent}
            since, last_state = earlier.get(trace.spans[0].trace_id, (now, None))
            if (trace.is_complete and state == last_state) or now - since >= KEEP_SECONDS:
                group.sent += b"".join(span.span_id for span in unsent)
                yield unsent
            elif unsent:
                group.waiting[trace.spans[0].trace_id] = since, state

    def _traces(self, name: str) -> Iterator[list[LifecycleTrace]]:
        """Yield the traces of each part of a group."""
        query = "SELECT period, resource, records FROM lifecycle WHERE name = ? ORDER BY period"
        pending: list[EncodedFact] = []
        for _, rows in groupby(self._db.execute(query, (name,)), itemgetter(0)):
            pending += facts_in_order([row[1:] for row in rows])
            whole = len(pending) - len(pending) % MAX_GROUP_FACTS
            for start in range(0, whole, MAX_GROUP_FACTS):
                yield _joined(pending[start : start + MAX_GROUP_FACTS])
            del pending[:whole]
        yield _joined(pending)


def _joined(encoded: list[EncodedFact]) -> list[LifecycleTrace]:
    facts = decoded(encoded)
    return selected_traces(traces_of(facts), facts)
