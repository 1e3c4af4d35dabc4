"""Runs the joins over stored facts: it decodes what they need, and encodes what they find."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from otelconv.core.driver import Driver
from otelconv.core.joins.chunks import facts_of
from otelconv.core.joins.encoder import JoinedSpanEncoder, encode_links
from otelconv.core.joins.model import JoinedSpan
from otelconv.core.traces import facts
from otelconv.core.traces.spans import INTERNAL
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.reader import RequestReader
from otelconv.core.wire.requests import EncodedRequest
from otelconv.core.wire.split import map_items
from otelconv.correlation.groups import LifecycleGroups
from otelconv.correlation.links import ReconcileIndex
from otelconv.correlation.requests import RequestIndex, RequestTree
from otelconv.correlation.store import FactStore, StoredBatch
from otelconv.formats.plain import read_spans

_INTERNAL_KIND = bytes([tags.SPAN_KIND, INTERNAL])


class Joins:
    """The indexes of one store."""

    def __init__(self, store: FactStore, driver: Driver) -> None:
        self._store = store
        self._driver = driver
        settings = driver.context.settings
        period = settings.filter.since, settings.filter.until
        self._requests = RequestIndex(store.index, settings.shift, *period)
        self._reconciles = ReconcileIndex(store.index, settings.shift, *period)
        self._groups = LifecycleGroups(store.index)
        self._encoder = JoinedSpanEncoder(driver.context.output.spans, driver.context.record.keys)
        # Conditions can leave out a rival, after which a match of key and time would only seem to be the single one.
        self._infers = not settings.filter.conditions

    def new_spans(self, due: list[StoredBatch], now: float, is_end: bool) -> Iterator[EncodedRequest]:
        """Index what the due batches need, and yield the spans that their records give."""
        for spans in self._spans(due, now, is_end):
            for span in spans:
                self._encoder.write(span)
            self._driver.counts.spans += len(spans)
            yield from self._driver.take_full_requests()
        yield from self._driver.take_all_requests()

    def completed(self, kind: int, request: bytes) -> bytes:
        """Return a batch of waiting spans with their parents or links."""
        if kind == facts.RECONCILES:
            return map_items(request, self._with_links) if self._infers and self._store.has(facts.REQUESTS) else request
        if not self._store.has(facts.REQUESTS, facts.CALLS):
            return request
        return map_items(request, partial(_placed, cache(self._requests.tree_of)))

    def forget(self, last_batch: int) -> None:
        self._requests.forget(last_batch)
        self._reconciles.forget(last_batch)

    def _spans(self, due: list[StoredBatch], now: float, is_end: bool) -> Iterator[list[JoinedSpan]]:
        store = self._store
        has_partners = store.has(facts.REQUESTS, facts.CALLS)
        if has_partners and any(batch.kind in (facts.BLOCKS, facts.RECONCILES, facts.CALLS) for batch in due):
            batches = store.take_unindexed(facts.REQUESTS, facts.BLOCKS)
            self._requests.add((batch.number, body, batch.kind == facts.REQUESTS) for batch, body in batches)
            for batch, body in store.take_unindexed(facts.CALLS):
                for record in facts_of(body):
                    if uid := record.attributes.get("requestID"):
                        self._requests.add_webhook_record(batch.number, str(uid), record)
        reconciles = [batch.number for batch in due if batch.kind == facts.RECONCILES]
        if reconciles and self._infers and store.has(facts.REQUESTS):
            for batch, body in store.take_unindexed(facts.RECONCILES, facts.DROPPED_RECONCILES):
                self._reconciles.add(batch.number, list(read_spans(body)))
            self._reconciles.match(reconciles[0], reconciles[-1])
        for batch in due:
            for record in facts_of(store.read(batch)) if batch.kind == facts.CALLS else ():
                uid = record.attributes.get("requestID")
                if not uid and not self._infers:
                    continue
                if span := self._requests.webhook_span(str(uid), record) if uid else self._requests.etcd_span(record):
                    yield [span]
        for _, body in store.take_unindexed(facts.LIFECYCLE):
            self._groups.add(body, now)
        yield from self._groups.take_spans(now, is_end)

    def _with_links(self, reader: RequestReader) -> bytes:
        span = reader.content()
        links = self._reconciles.links_of(reader.field(reader.start, reader.end, tags.SPAN_ID))
        return span + encode_links(links)


def _placed(tree_of: Callable[[bytes], RequestTree | None], reader: RequestReader) -> bytes:
    at, end, span = reader.start, reader.end, reader.content()
    tree = tree_of(reader.field(at, end, tags.SPAN_TRACE_ID))
    if tree is None:
        return span
    if parent := tree.parent_of(reader.field(at, end, tags.SPAN_ID)):
        # Only the outermost span is the server's, or metrics made from spans would count the request twice.
        span = reader.without(at, end, tags.SPAN_KIND) + _INTERNAL_KIND + sized(tags.SPAN_PARENT_ID, parent)
    return _delayed(span, tree.lead) if tree.lead else span


def _delayed(span: bytes, nanos: int) -> bytes:
    reader, moved = RequestReader(span), bytearray(span)
    for tag in (tags.SPAN_START_TIME, tags.SPAN_END_TIME):
        time = reader.time(0, len(span), tag)
        moved[reader.start : reader.end] = (time + nanos).to_bytes(8, "little")
    return bytes(moved)
