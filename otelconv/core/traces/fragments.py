"""Packs what consecutive records of one reconcile say about its span into a fragment, which `Reconciles` merges.

Fragments are bytes, so that a worker can hand them over cheaply. Cutting the input only makes two fragments of one, so
merging them in order gives the same spans wherever it was cut. A fragment consists of a sized field for its resource
(empty if unchanged), one for its trace id and span details, its first and last time, a byte that says whether any of
its records meets the run's conditions, and a sized field for its status.
"""

from typing import Final, final

from librt.strings import BytesWriter, write_i64_le, write_u64_be
from mypy_extensions import i64, u64

from otelconv.core.record import Field, Record
from otelconv.core.resource import Resource
from otelconv.core.scan import PAD
from otelconv.core.traces.spans import put_error
from otelconv.core.wire.protobuf import close_message, open_message
from otelconv.core.wire.tags import SIZED

_ANY_TAG: Final = 1 << 3 | SIZED  # The fields are told apart by their order.


@final
class SpanFragments:
    """Collects fragments. The last stays open for as long as records continue its reconcile."""

    def __init__(self) -> None:
        self.out: Final = BytesWriter()
        self._status: Final = BytesWriter()
        self._resource: Resource | None = None
        self._high: u64 = 0
        self._low: u64 = 0
        self._first: i64 = 0
        self._last: i64 = 0
        self._is_selected = False

    def continues(self, record: Record) -> bool:
        return record.trace_low == self._low and record.trace_high == self._high

    def begin(self, record: Record, resource: Resource) -> i64:
        """Start a fragment. Write its span's name and attributes to `out`, then close the message returned."""
        self._end()
        self._high = record.trace_high
        self._low = record.trace_low
        self._first = self._last = record.time
        start = open_message(self.out, _ANY_TAG)
        if resource is not self._resource:
            self._resource = resource
            self.out.write(resource.encoded)
        close_message(self.out, start)
        start = open_message(self.out, _ANY_TAG)
        write_u64_be(self.out, self._high)
        write_u64_be(self.out, self._low)
        return start

    def extend(self, time: i64, error: Field | None, is_selected: bool) -> None:
        self._is_selected = self._is_selected or is_selected
        self._first = min(self._first, time)
        self._last = max(self._last, time)
        if error is not None and len(self._status) == 0:
            put_error(self._status, error)

    def take(self) -> bytes:
        """Return the fragments so far, padded, or nothing if there are none."""
        self._end()
        self._resource = None
        if len(self.out) == 0:
            return b""
        self.out.write(PAD)
        fragments = self.out.getvalue()
        self.out.truncate(0)
        return fragments

    def _end(self) -> None:
        if self._high | self._low:
            write_i64_le(self.out, self._first)
            write_i64_le(self.out, self._last)
            self.out.append(1 if self._is_selected else 0)
            self._is_selected = False
            start = open_message(self.out, _ANY_TAG)
            if len(self._status):
                self.out.write(self._status.getvalue())
                self._status.truncate(0)
            close_message(self.out, start)
            self._high = 0
            self._low = 0
