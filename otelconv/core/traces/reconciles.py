"""Merges the fragments that converters produce (see `fragments.py`) into one span for each reconcile.

No log line says that a reconcile has ended, so each goes through these states:

- It opens with its first fragment. Further fragments widen its times, and the first error becomes its status.
- It closes, and its span is written, when the driver finds it idle or MAX_OPEN_RECONCILES later ones have opened.
- It returns if another fragment arrives after that. It then opens again, and its next span gets an id of its own.
"""

from collections import deque
from typing import Any, Final, final

from librt.strings import read_i64_le, read_u64_be
from mypy_extensions import i64

from otelconv.core.limits import MAX_OLDER_RECONCILES, MAX_OPEN_RECONCILES
from otelconv.core.resource import Resource
from otelconv.core.scan import text_end
from otelconv.core.traces.ids import reconcile_span, span_from_hash
from otelconv.core.traces.seen import SeenHashes
from otelconv.core.traces.spans import SpanWriter
from otelconv.core.wire.protobuf import Cursor

# A snapshot names this many closed reconciles, because they may return after a restart.
_MAX_STORED_CLOSED: Final = 256
_TRACE_ID_BYTES: Final = 16
_TIME_BYTES: Final = 8
_NO_RESOURCE: Final = Resource(b"")


@final
class _OpenReconcile:
    def __init__(self, number: i64, trace: bytes, details: bytes, resource: Resource, first: i64) -> None:
        self.number: Final = number  # Reconciles are numbered in the order in which they open.
        self.trace: Final = trace
        self.details: Final = details  # These are the span's name and attributes, as protobuf.
        self.resource: Final = resource
        self.first = first
        self.last = first
        self.status = b""
        self.is_selected = False  # One of its records meets the run's conditions, so its whole span is written.
        self.touched: i64 = 0
        self.returned = False


@final
class Reconciles:
    """Holds the open reconciles of a run. Fragments must be merged in input order."""

    def __init__(
        self, spans: SpanWriter, unselected: SpanWriter | None, remembered: i64 = MAX_OLDER_RECONCILES
    ) -> None:
        """`unselected` takes the spans of reconciles that have lost all their records, if they are wanted."""
        self.written: i64 = 0
        self._spans: Final = spans
        self._unselected: Final = unselected
        self._count: i64 = 0
        self._open: Final[dict[bytes, _OpenReconcile]] = {}
        # This is a ring, indexed by number: a new reconcile closes the one whose place it takes.
        self._ring: Final[list[_OpenReconcile | None]] = []
        self._seen: Final = SeenHashes(remembered)
        self._last_closed: Final[deque[bytes]] = deque(maxlen=_MAX_STORED_CLOSED)

    def merge(self, fragments: bytes, now: i64) -> None:
        cursor = Cursor(fragments)
        resource = _NO_RESOURCE
        end = text_end(fragments)
        at: i64 = 0
        while at < end:
            at = cursor.read(at, end)
            if at > cursor.start:
                resource = Resource(fragments[cursor.start : at])
            at = cursor.read(at, end)
            details = cursor.start + _TRACE_ID_BYTES
            trace = fragments[cursor.start : details]
            first = read_i64_le(fragments, at)
            reconcile = self._open.get(trace)
            if reconcile is None:
                reconcile = _OpenReconcile(self._count, trace, fragments[details:at], resource, first)
                reconcile.returned = self._add(trace, reconcile)
            reconcile.first = min(reconcile.first, first)
            reconcile.last = max(reconcile.last, read_i64_le(fragments, at + _TIME_BYTES))
            reconcile.touched = now
            at += 2 * _TIME_BYTES
            reconcile.is_selected = reconcile.is_selected or fragments[at] != 0
            at = cursor.read(at + 1, end)
            if at > cursor.start and not reconcile.status:
                reconcile.status = fragments[cursor.start : at]

    def close(self, idle_since: i64) -> None:
        """Write the spans of the reconciles that have had no fragment after `idle_since`."""
        for reconcile in [one for one in self._open.values() if one.touched <= idle_since]:
            self._write(reconcile)

    def snapshot(self) -> dict[str, Any]:
        resources: dict[bytes, int] = {}
        rows = []
        for one in self._open.values():
            resource = resources.setdefault(one.resource.encoded, len(resources))
            outcome = one.status.hex(), one.returned, one.is_selected
            rows.append([one.trace.hex(), resource, one.details.hex(), one.first, one.last, *outcome])
        closed = b"".join(self._last_closed).hex()
        return {"resources": [encoded.hex() for encoded in resources], "open": rows, "closed": closed}

    def restore(self, snapshot: dict[str, Any], now: i64) -> None:
        closed = bytes.fromhex(snapshot["closed"])
        for at in range(0, len(closed), _TRACE_ID_BYTES):
            self._last_closed.append(closed[at : at + _TRACE_ID_BYTES])
            self._add(self._last_closed[-1], None)
        resources = [Resource(bytes.fromhex(resource)) for resource in snapshot["resources"]]
        for trace, resource, details, first, last, status, returned, *selected in snapshot["open"]:
            one = _OpenReconcile(self._count, bytes.fromhex(trace), bytes.fromhex(details), resources[resource], first)
            one.last, one.status, one.touched, one.returned = last, bytes.fromhex(status), now, returned
            one.is_selected = all(selected)  # The first version of the state folder lacks this column.
            self._add(one.trace, one)

    def _add(self, trace: bytes, reconcile: _OpenReconcile | None) -> bool:
        """Give the next number to a trace, whose reconcile is None if closed. Return whether it was seen before."""
        slot = self._count % MAX_OPEN_RECONCILES
        if self._count < MAX_OPEN_RECONCILES:
            self._ring.append(None)
        if (oldest := self._ring[slot]) is not None:
            self._write(oldest)
        self._count += 1
        self._ring[slot] = reconcile
        if reconcile is not None:
            self._open[trace] = reconcile
        hashed = i64(hash(trace)) | 1
        was_seen = self._seen.holds(hashed)
        self._seen.add(hashed)
        return was_seen

    def _write(self, reconcile: _OpenReconcile) -> None:
        trace = reconcile.trace
        del self._open[trace]
        self._ring[reconcile.number % MAX_OPEN_RECONCILES] = None
        self._last_closed.append(trace)
        spans = self._spans if reconcile.is_selected else self._unselected
        if spans is None:
            return
        high = read_u64_be(trace, 0)
        low = read_u64_be(trace, 8)
        span = reconcile_span(high, low)
        if reconcile.returned:
            span = span_from_hash(b"%s %d %d %d" % (trace, reconcile.first, reconcile.last, reconcile.number))
        details = reconcile.details + reconcile.status if reconcile.status else reconcile.details
        spans.put_with(details, reconcile.resource, high, low, span, 0, reconcile.first, reconcile.last)
        self.written += 1 if reconcile.is_selected else 0
