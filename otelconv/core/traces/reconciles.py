"""Merges the fragments that converters produce (see `fragments.py`) into one span for each reconcile.

No log line says that a reconcile has ended, so each goes through these states:

- It opens with its first fragment. Further fragments widen its times, and the first error becomes its status.
- It closes, and its span is written, when the driver finds it idle or MAX_OPEN_RECONCILES later ones have opened.
- It returns if another fragment arrives after that. It then opens again, and its next span gets an id of its own.
"""

from typing import Any, Final, final

from librt.strings import BytesWriter, read_i64_be, read_i64_le, read_u64_be, write_i64_be
from mypy_extensions import i64

from otelconv.core.limits import MAX_OLDER_RECONCILES, MAX_OPEN_RECONCILES, MAX_REMEMBERED_RECONCILES
from otelconv.core.resource import Resource
from otelconv.core.scan import text_end
from otelconv.core.traces.ids import reconcile_span, span_from_hash
from otelconv.core.traces.older import OlderIds
from otelconv.core.traces.recent import RecentIds
from otelconv.core.traces.spans import SpanWriter
from otelconv.core.wire.protobuf import Cursor

# A snapshot names about this many closed reconciles, because they may return after a restart.
_MAX_STORED_CLOSED: Final = 256
_TRACE_ID_BYTES: Final = 16
_NO_RESOURCE: Final = Resource(b"")


@final
class _OpenReconcile:
    def __init__(self, number: i64, opening: bytes, resource: Resource, first: i64, returned: bool) -> None:
        self.number: Final = number
        self.opening: Final = opening  # This is the trace id, followed by the span's name and attributes.
        self.resource: Final = resource
        self.returned: Final = returned
        self.first = first
        self.last = first
        self.status = b""
        self.touched: i64 = 0


@final
class Reconciles:
    """Holds the open reconciles of a run. Fragments must be merged in input order."""

    def __init__(self, spans: SpanWriter) -> None:
        self.written: i64 = 0
        self._spans: Final = spans
        self._ids: Final = RecentIds(MAX_REMEMBERED_RECONCILES)
        self._older: Final = OlderIds(MAX_OLDER_RECONCILES)
        # This is a ring, indexed by the numbers that `_ids` gives: a new reconcile closes the one it replaces.
        self._open: Final[list[_OpenReconcile | None]] = []
        self._oldest: i64 = 0  # No reconcile with a lower number is open.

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
            high = read_i64_be(fragments, cursor.start)
            low = read_i64_be(fragments, cursor.start + 8)
            first = read_i64_le(fragments, at)
            number = self._ids.find(high, low)
            reconcile = self._open_one(number)
            if reconcile is None:
                returned = number >= 0 or self._older.holds(high ^ low | 1)
                reconcile = _OpenReconcile(self._ids.count, fragments[cursor.start : at], resource, first, returned)
                self._add(high, low, reconcile)
            reconcile.first = min(reconcile.first, first)
            reconcile.last = max(reconcile.last, read_i64_le(fragments, at + 8))
            reconcile.touched = now
            at = cursor.read(at + 16, end)
            if at > cursor.start and not reconcile.status:
                reconcile.status = fragments[cursor.start : at]

    def close(self, idle_since: i64) -> None:
        """Write the spans of the reconciles that have had no fragment after `idle_since`."""
        oldest = self._ids.count
        for reconcile in self._oldest_first():
            if reconcile.touched > idle_since:
                oldest = min(oldest, reconcile.number)
            else:
                self._write(reconcile)
        self._oldest = oldest

    def snapshot(self) -> dict[str, Any]:
        resources: dict[bytes, int] = {}
        rows = [
            [
                one.opening[:_TRACE_ID_BYTES].hex(),
                resources.setdefault(one.resource.encoded, len(resources)),
                one.opening[_TRACE_ID_BYTES:].hex(),
                one.first,
                one.last,
                one.status.hex(),
                one.returned,
            ]
            for one in self._oldest_first()
        ]
        closed = BytesWriter()
        for number in range(max(self._ids.count - len(rows) - _MAX_STORED_CLOSED, 0), self._ids.count):
            if self._open_one(number) is None:
                high, low = self._ids.id_at(number)
                write_i64_be(closed, high)
                write_i64_be(closed, low)
        return {
            "resources": [resource.hex() for resource in resources],
            "open": rows,
            "closed": closed.getvalue().hex(),
        }

    def restore(self, snapshot: dict[str, Any], now: i64) -> None:
        closed = bytes.fromhex(snapshot["closed"])
        for at in range(0, len(closed), _TRACE_ID_BYTES):
            self._add(read_i64_be(closed, at), read_i64_be(closed, at + 8), None)
        resources = [Resource(bytes.fromhex(resource)) for resource in snapshot["resources"]]
        for trace, resource, details, first, last, status, returned in snapshot["open"]:
            opening = bytes.fromhex(trace + details)
            reconcile = _OpenReconcile(self._ids.count, opening, resources[resource], first, returned)
            reconcile.last = last
            reconcile.status = bytes.fromhex(status)
            reconcile.touched = now
            self._add(read_i64_be(opening, 0), read_i64_be(opening, 8), reconcile)

    def _open_one(self, number: i64) -> _OpenReconcile | None:
        reconcile = self._open[number % MAX_OPEN_RECONCILES] if number >= 0 else None
        return reconcile if reconcile is not None and reconcile.number == number else None

    def _oldest_first(self) -> list[_OpenReconcile]:
        numbers = range(max(self._oldest, self._ids.count - MAX_OPEN_RECONCILES), self._ids.count)
        return [reconcile for reconcile in [self._open_one(number) for number in numbers] if reconcile is not None]

    def _add(self, high: i64, low: i64, reconcile: _OpenReconcile | None) -> None:
        number = self._ids.add(high, low)
        if number + 1 >= MAX_REMEMBERED_RECONCILES:
            oldest_high, oldest_low = self._ids.id_at(number + 1)
            self._older.add(oldest_high ^ oldest_low | 1)
        if number < MAX_OPEN_RECONCILES:
            self._open.append(reconcile)
            return
        oldest = self._open[number % MAX_OPEN_RECONCILES]
        if oldest is not None:
            self._write(oldest)
        self._open[number % MAX_OPEN_RECONCILES] = reconcile

    def _write(self, reconcile: _OpenReconcile) -> None:
        self._open[reconcile.number % MAX_OPEN_RECONCILES] = None
        opening = reconcile.opening
        high = read_u64_be(opening, 0)
        low = read_u64_be(opening, 8)
        span = reconcile_span(high, low)
        if reconcile.returned:
            trace = opening[:_TRACE_ID_BYTES]
            span = span_from_hash(b"%s %d %d %d" % (trace, reconcile.first, reconcile.last, reconcile.number))
        details = opening[_TRACE_ID_BYTES:] + reconcile.status if reconcile.status else opening[_TRACE_ID_BYTES:]
        self._spans.put_with(details, reconcile.resource, high, low, span, 0, reconcile.first, reconcile.last)
        self.written += 1
