"""Collects what the correlator needs to join entries: spans that it may complete, and records that it builds on.

Facts are encoded as OTLP requests, so a worker hands them over cheaply, and the correlator decodes them only if it has
something to join them with.
"""

from typing import Final, NamedTuple, final

from librt.strings import write_u16_le, write_u64_be
from mypy_extensions import i64, u16

from otelconv.core.limits import MAX_FACT_BYTES
from otelconv.core.record import Record
from otelconv.core.resource import Resource
from otelconv.core.settings import Settings
from otelconv.core.traces.fragments import SpanFragments
from otelconv.core.traces.spans import SpanWriter
from otelconv.core.wire import tags
from otelconv.core.wire.attributes import put_attributes, put_text_value
from otelconv.core.wire.protobuf import put_fixed64
from otelconv.core.wire.requests import EncodedRequest, RequestBuilder

# The kinds of fact. State folders store these numbers.
FRAGMENTS: Final = 0  # These are no OTLP request; see fragments.py.
BLOCKS: Final = 1  # The spans of requests' Trace blocks, whose roots wait for a parent.
RECONCILES: Final = 2  # Spans that wait for their links.
REQUESTS: Final = 3  # Copies of the spans of audited requests, if they are writes or slow.
CALLS: Final = 4  # Records of etcd's slow calls, and of webhooks.
LIFECYCLE: Final = 5  # Records about pods and their workloads.
DROPPED_RECONCILES: Final = 6  # Spans that are never sent, but that a write may belong to.

# A fact has this attribute if a mapping drops its record, or the record does not meet the run's conditions.
LEFT_OUT: Final = "otelconv.left_out"


class Facts(NamedTuple):
    """Some facts of one kind."""

    kind: int
    body: bytes
    items: int


@final
class FactWriter:
    """Holds the facts of one driver until they are taken."""

    def __init__(self, settings: Settings, record: Record) -> None:
        self._ready: Final[list[list[EncodedRequest]]] = [[] for _ in range(DROPPED_RECONCILES + 1)]
        self._builders: Final = [
            RequestBuilder(kind not in (CALLS, LIFECYCLE), settings.request_bytes, ready)
            for kind, ready in enumerate(self._ready)
        ]
        self._unnamed: Final = record.keys.unnamed
        self.fragments: Final = SpanFragments()
        self.blocks: Final = SpanWriter(self._builders[BLOCKS], settings, record.keys)
        self.reconciles: Final = SpanWriter(self._builders[RECONCILES], settings, record.keys)
        self.dropped_reconciles: Final = SpanWriter(self._builders[DROPPED_RECONCILES], settings, record.keys)
        self.requests: Final = SpanWriter(self._builders[REQUESTS], settings, record.keys)

    def put_record(self, kind: i64, record: Record, resource: Resource) -> None:
        """Write a record with its printed time. A large one, such as an audit event with a body, loses its maps."""
        builder = self._builders[kind]
        out = builder.out
        keeps_maps = True
        while True:
            builder.begin(resource, self._unnamed, self._unnamed)
            put_fixed64(out, tags.LOG_TIME, record.time)
            write_u16_le(out, u16(tags.LOG_SEVERITY_NUMBER | record.severity << 8))
            if record.span:
                write_u16_le(out, tags.LOG_TRACE_ID | 16 << 8)
                write_u64_be(out, record.trace_high)
                write_u64_be(out, record.trace_low)
                write_u16_le(out, tags.LOG_SPAN_ID | 8 << 8)
                write_u64_be(out, record.span)
            put_text_value(out, tags.LOG_BODY, record.body)
            index: i64 = 0
            while index < record.count:
                after = record.fields[index].after
                if keeps_maps or after == index + 1:
                    put_attributes(out, tags.LOG_ATTRIBUTES, record, index, after)
                index = after
            if builder.item_size() > MAX_FACT_BYTES:
                builder.discard()
                if not keeps_maps:
                    return
                keeps_maps = False
            elif builder.end(record.time):
                return

    def take(self) -> list[Facts]:
        fragments = self.fragments.take()
        taken = [Facts(FRAGMENTS, fragments, 0)] if fragments else []
        for kind in range(BLOCKS, LIFECYCLE + 1):
            taken += self.take_kind(kind)
        return taken

    def take_kind(self, kind: int) -> list[Facts]:
        self._builders[kind].cut()
        taken = [Facts(kind, request.body, request.count) for request in self._ready[kind]]
        self._ready[kind].clear()
        return taken
