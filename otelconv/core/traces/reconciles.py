"""The one place that merges runs into a span per reconcile. It holds a bounded number."""

from collections import deque
from typing import Any, Final, final

from librt.strings import read_i64_le, read_u64_be
from mypy_extensions import i64

from otelconv.core.limits import MAX_CLOSED_RECONCILES, MAX_OPEN_RECONCILES
from otelconv.core.resource import Resource
from otelconv.core.scan import text_end
from otelconv.core.traces.ids import reconcile_span, span_from_hash
from otelconv.core.traces.spans import SpanWriter
from otelconv.core.wire import Cursor

# A snapshot has this many of the last to be closed at a run's end or when idle, since the next run may meet them again.
_MAX_STORED_CLOSED: Final = 256


@final
class _Open:
    def __init__(self, trace: bytes, resource: Resource, details: bytes, first: i64, returned: bool) -> None:
        self.trace: Final = trace
        self.resource: Final = resource
        self.details: Final = details
        self.returned: Final = returned  # a span of this reconcile has gone out already
        self.first = first
        self.last = first
        self.status = b""
        self.touched: i64 = 0


@final
class Reconciles:
    def __init__(self, spans: SpanWriter) -> None:
        self.written: i64 = 0
        self._spans: Final = spans
        self._open: Final[dict[bytes, _Open]] = {}
        self._oldest_first: deque[_Open] = deque()
        # Two generations, so that forgetting old ids costs nothing per id.
        self._closed: set[bytes] = set()
        self._closed_earlier: set[bytes] = set()
        self._closed_lately: Final[deque[bytes]] = deque(maxlen=_MAX_STORED_CLOSED)
        self._resource = Resource(b"")

    def merge(self, runs: bytes, now: i64) -> None:
        cursor = Cursor(runs)
        end = text_end(runs)
        at: i64 = 0
        while at < end:
            trace = runs[at : at + 16]
            resource_end = cursor.read(at + 16, end)
            resource_start = cursor.start
            at = cursor.read(resource_end, end)
            first = read_i64_le(runs, at)
            reconcile = self._open.get(trace)
            if reconcile is None:
                resource = self._resource_at(runs, resource_start, resource_end)
                returned = trace in self._closed or trace in self._closed_earlier
                reconcile = self._add(_Open(trace, resource, runs[cursor.start : at], first, returned))
            reconcile.first = min(reconcile.first, first)
            reconcile.last = max(reconcile.last, read_i64_le(runs, at + 8))
            reconcile.touched = now
            at = cursor.read(at + 16, end)
            if at > cursor.start and not reconcile.status:
                reconcile.status = runs[cursor.start : at]

    def close(self, idle_since: i64) -> None:
        """Write the spans of the reconciles that no run has touched after `idle_since`."""
        active: deque[_Open] = deque()
        for reconcile in self._oldest_first:
            if reconcile.touched > idle_since:
                active.append(reconcile)
            else:
                self._write(reconcile)
                self._closed_lately.append(reconcile.trace)
        self._oldest_first = active

    def snapshot(self) -> dict[str, Any]:
        resources: dict[bytes, int] = {}
        rows = [
            [
                one.trace.hex(),
                resources.setdefault(one.resource.encoded, len(resources)),
                one.details.hex(),
                one.first,
                one.last,
                one.status.hex(),
                one.returned,
            ]
            for one in self._oldest_first
        ]
        return {
            "resources": [resource.hex() for resource in resources],
            "open": rows,
            "closed": b"".join(self._closed_lately).hex(),
        }

    def restore(self, snapshot: dict[str, Any], now: i64) -> None:
        closed = bytes.fromhex(snapshot["closed"])
        self._closed_lately.extend([closed[at : at + 16] for at in range(0, len(closed), 16)])
        self._closed.update(self._closed_lately)
        resources = [Resource(bytes.fromhex(resource)) for resource in snapshot["resources"]]
        for trace, resource, details, first, last, status, returned in snapshot["open"]:
            reconcile = _Open(bytes.fromhex(trace), resources[resource], bytes.fromhex(details), first, returned)
            reconcile.last = last
            reconcile.status = bytes.fromhex(status)
            reconcile.touched = now
            self._add(reconcile)

    def _resource_at(self, runs: bytes, start: i64, end: i64) -> Resource:
        encoded = runs[start:end]
        if encoded != self._resource.encoded:
            self._resource = Resource(encoded)
        return self._resource

    def _add(self, reconcile: _Open) -> _Open:
        if len(self._open) >= MAX_OPEN_RECONCILES:
            self._write(self._oldest_first.popleft())
        self._open[reconcile.trace] = reconcile
        self._oldest_first.append(reconcile)
        return reconcile

    def _write(self, reconcile: _Open) -> None:
        trace = reconcile.trace
        del self._open[trace]
        if len(self._closed) >= MAX_CLOSED_RECONCILES:
            self._closed_earlier = self._closed
            self._closed = set()
        self._closed.add(trace)
        high = read_u64_be(trace, 0)
        low = read_u64_be(trace, 8)
        span = reconcile_span(high, low)
        if reconcile.returned:
            span = span_from_hash(b"%s %d %d %d" % (trace, reconcile.first, reconcile.last, self.written))
        self._spans.details.write(reconcile.details)
        self._spans.details.write(reconcile.status)
        self._spans.put(reconcile.resource, high, low, span, 0, reconcile.first, reconcile.last)
        self.written += 1
