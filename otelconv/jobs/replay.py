"""Passes on the requests of a file that was converted earlier, with this run's masks, filters, shift and resource."""

from collections.abc import Iterator
from dataclasses import replace
from threading import Event
from typing import Any

from otelconv.batch import Batch, Signal
from otelconv.core.conditions import all_hold
from otelconv.core.counts import Counts
from otelconv.core.filter import RecordFilter
from otelconv.core.redaction.redactor import Redactor
from otelconv.core.time.timestamps import LAST_TIME
from otelconv.core.traces.names import is_pod_start_or_rollout
from otelconv.core.wire.redaction import MessageRedactor
from otelconv.core.wire.schema import LOGS_REQUEST, TRACES_REQUEST
from otelconv.core.wire.to_python import rows_of
from otelconv.errors import OtelconvError
from otelconv.formats.files import read_requests
from otelconv.formats.messages import LEVELS, REQUEST_TYPES, record_lists
from otelconv.formats.plain import read_spans
from otelconv.formats.stored import batch_of
from otelconv.jobs.plan import SourceCursor
from otelconv.jobs.tasks import ENDED_AT, Result, SegmentProgress, State, TaskDone
from otelconv.options import SHIFT_ATTRIBUTE, ParseOptions
from otelconv.pipeline import Encodings


def replay(
    work: SourceCursor, parse_options: ParseOptions, exporter: Encodings, stop: Event, failures: list[str]
) -> Iterator[Result]:
    (part,) = work.source.parts
    settings = parse_options.settings()
    resource = settings.resource
    redactor = MessageRedactor(Redactor(settings.secrets), Counts(), takes_lines=True)
    adjusts = resource or not settings.filter.keeps_all
    item_filter = _ItemFilter(settings.filter)
    place: State = work.state or {"offset": 0, "requests": 0}
    try:
        with part.open() as stream:
            for number, stored in enumerate(read_requests(stream)):
                if stop.is_set():
                    return
                counts = redactor.counts = Counts()
                # What an earlier run has sent is read too, since a private key or a trace may go on from there.
                body = redactor.masked(LOGS_REQUEST if stored.signal == "logs" else TRACES_REQUEST, stored.body)
                batch = replace(stored, body=body)
                batch = _adjusted(batch, parse_options, resource, item_filter) if adjusts else batch
                batch = item_filter.selected(batch, counts) if settings.filter.has_conditions else batch
                if number < place["requests"]:
                    continue
                if batch.count and (encoding := exporter.encoding(batch.signal)):
                    yield from encoding.encode(batch)
                place = {"offset": stream.tell(), "requests": place["requests"] + 1}
                _count(counts, stored, batch, parse_options)
                yield TaskDone([SegmentProgress(work.number, 0, counts, None, False, place)])
        place = place | {ENDED_AT: part.size}
    except OtelconvError as error:
        failures.append(str(error) if part.path in str(error) else f"{part.path}: {error}")
    yield TaskDone([SegmentProgress(work.number, 0, Counts(), None, True, place)])


def _count(counts: Counts, stored: Batch, batch: Batch, parse_options: ParseOptions) -> None:
    if batch.signal == "traces":
        counts.spans = batch.count
        request = REQUEST_TYPES["traces"].FromString(batch.body)
        times = [span.end_time_unix_nano for spans in record_lists(request, "traces") for span in spans]
    else:
        counts.records = batch.count
        counts.filtered = stored.count - batch.count - sum(counts.dropped.values())
        times = [time for ends in batch.streams.values() for time in ends]
    for time in filter(None, times):
        counts.note_time(min(time - parse_options.shift_ns, LAST_TIME))


class _ItemFilter:
    """Keeps the records that the run's filter keeps, and their spans as far as the spans' own times tell."""

    def __init__(self, record_filter: RecordFilter) -> None:
        self._record_filter = record_filter
        self._passed: dict[tuple[bytes, bytes], bool] = {}  # The key is a trace id and a span id.
        self._selected_traces: set[str] = set()

    def selected(self, batch: Batch, counts: Counts) -> Batch:
        """Apply the conditions. A trace's records are in another file, so it is kept if one of its spans matches."""
        conditions = self._record_filter.conditions
        matches: Iterator[bool]
        if batch.signal == "logs":
            matches = (self._record_filter.keeps_row(row, counts) for row in rows_of(batch.body, traces=False))
        else:
            spans = list(read_spans(batch.body))
            self._selected_traces &= {span.trace_id for span in spans}
            for span in spans:
                own = {"body": span.name, "trace_id": span.trace_id, "span_id": span.span_id}
                if all_hold(conditions, own, span.attributes, dict(span.resource)):
                    self._selected_traces.add(span.trace_id)
            drops = self._record_filter.drops_writer
            matches = (span.trace_id in self._selected_traces and not drops(dict(span.resource)) for span in spans)
        request = REQUEST_TYPES[batch.signal].FromString(batch.body)
        for items in record_lists(request, batch.signal):
            for index in reversed([index for index in range(len(items)) if not next(matches)]):
                del items[index]
        return batch_of(request, batch.signal, request.SerializeToString())

    def judge(self, spans: list[Any]) -> None:
        """Take the next request. A span passes if its parent does, which is in this request or the one before."""
        by_id = {(span.trace_id, span.span_id): span for span in spans}
        traces = {trace for trace, _ in by_id}
        passed = self._passed = {key: kept for key, kept in self._passed.items() if key[0] in traces}
        for key, span in by_id.items():
            chain = {key}
            while (parent := (span.trace_id, span.parent_span_id)) in by_id and not (
                parent in passed or parent in chain
            ):
                chain.add(parent)
                span = by_id[parent]
            passed.update(dict.fromkeys(chain, passed[parent] if parent in passed else self._root_passes(span)))

    def passes(self, item: Any, signal: Signal) -> bool:
        if signal == "traces":
            return self._passed[item.trace_id, item.span_id]
        time = min(item.time_unix_nano or item.observed_time_unix_nano, LAST_TIME)
        return self._record_filter.keeps_record(time, item.severity_number)

    def _root_passes(self, span: Any) -> bool:
        # These have records from their start to their end. Any other span is logged once, when it ends.
        is_spread = f"{span.name} ".startswith("Reconcile ") or is_pod_start_or_rollout(span.name)
        end: int = span.end_time_unix_nano
        first: int = span.start_time_unix_nano if is_spread else end
        return self._record_filter.keeps_period(min(first, LAST_TIME), min(end, LAST_TIME))


def _adjusted(
    batch: Batch, parse_options: ParseOptions, resource: dict[str, str | int], item_filter: _ItemFilter
) -> Batch:
    request = REQUEST_TYPES[batch.signal].FromString(batch.body)
    if batch.signal == "traces":
        item_filter.judge([span for spans in record_lists(request, "traces") for span in spans])
    for items in record_lists(request, batch.signal):
        for index in reversed(range(len(items))):
            if not item_filter.passes(items[index], batch.signal):
                del items[index]
        for item in items if parse_options.shift_ns else ():
            for holder, name in _times_of(item, batch):
                if time := getattr(holder, name):
                    setattr(holder, name, min(max(time + parse_options.shift_ns, 1), LAST_TIME))
    for group in getattr(request, LEVELS[batch.signal][0]):
        pairs = {pair.key: pair for pair in group.resource.attributes}
        for key, value in resource.items():
            pair = pairs.get(key) or group.resource.attributes.add(key=key)
            if isinstance(value, str):
                pair.value.string_value = value
            else:
                pair.value.int_value = value + (pair.value.int_value if key == SHIFT_ATTRIBUTE else 0)
    return batch_of(request, batch.signal, request.SerializeToString())


def _times_of(item: Any, batch: Batch) -> list[tuple[Any, str]]:
    if batch.signal == "logs":
        return [(item, "time_unix_nano" if item.time_unix_nano else "observed_time_unix_nano")]
    events = [(event, "time_unix_nano") for event in item.events]
    return [(item, "start_time_unix_nano"), (item, "end_time_unix_nano"), *events]
