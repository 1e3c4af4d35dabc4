"""Passes on the requests of a file that was converted earlier, with this run's masks, filters, shift and resource."""

from collections.abc import Iterator
from dataclasses import replace
from threading import Event
from typing import Any

from otelconv.batch import Batch
from otelconv.core.counts import Counts
from otelconv.core.otlp.masking import LOGS_REQUEST, TRACES_REQUEST, Masker
from otelconv.core.secrets import Screen
from otelconv.core.times import LAST_TIME
from otelconv.errors import OtelconvError
from otelconv.jobs.plan import Work
from otelconv.jobs.tasks import ENDED_AT, Advance, Finished, Result, State
from otelconv.otlp.files import read_requests
from otelconv.otlp.messages import LEVELS, REQUEST_TYPES, record_lists
from otelconv.otlp.stored import batch_of
from otelconv.pipeline import Encodings
from otelconv.reading import SHIFT_ATTRIBUTE, Reading


def replay(work: Work, reading: Reading, outlet: Encodings, stop: Event, failures: list[str]) -> Iterator[Result]:
    (part,) = work.source.parts
    settings = reading.settings()
    resource = settings.resource
    masker = Masker(Screen(settings.secrets), Counts(), takes_lines=True)
    adjusts = resource or reading.since or reading.until or reading.min_severity
    place: State = work.state or {"offset": 0, "requests": 0}
    try:
        with part.open() as stream:
            for number, stored in enumerate(read_requests(stream)):
                if stop.is_set():
                    return
                counts = masker.counts = Counts()
                # Also what an earlier run has sent, since a key may go on from there.
                body = masker.masked(LOGS_REQUEST if stored.signal == "logs" else TRACES_REQUEST, stored.content)
                if number < place["requests"]:
                    continue
                batch = replace(stored, body=body)
                batch = _adjusted(batch, reading, resource) if adjusts else batch
                if batch.count and (encoding := outlet.encoding(batch.signal)):
                    yield from encoding.encode(batch)
                place = {"offset": stream.tell(), "requests": place["requests"] + 1}
                _count(counts, stored, batch, reading)
                yield Finished([Advance(work.number, 0, counts, None, False, place)])
        place = place | {ENDED_AT: part.size}
    except OtelconvError as error:
        failures.append(str(error) if part.path in str(error) else f"{part.path}: {error}")
    yield Finished([Advance(work.number, 0, Counts(), None, True, place)])


def _count(counts: Counts, stored: Batch, batch: Batch, reading: Reading) -> None:
    if batch.signal == "traces":
        counts.spans = batch.count
        request = REQUEST_TYPES["traces"].FromString(batch.content)
        times = [span.end_time_unix_nano for spans in record_lists(request, "traces") for span in spans]
    else:
        counts.records = batch.count
        counts.filtered = stored.count - batch.count
        times = [time for ends in batch.streams.values() for time in ends]
    for time in filter(None, times):
        counts.note_time(min(time - reading.shift_ns, LAST_TIME))


def _adjusted(batch: Batch, reading: Reading, resource: dict[str, str | int]) -> Batch:
    request = REQUEST_TYPES[batch.signal].FromString(batch.content)
    for items in record_lists(request, batch.signal):
        for index in reversed(range(len(items))):
            if not _passes(items[index], batch, reading):
                del items[index]
        for item in items if reading.shift_ns else ():
            for holder, name in _times_of(item, batch):
                if time := getattr(holder, name):
                    setattr(holder, name, min(max(time + reading.shift_ns, 1), LAST_TIME))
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


def _passes(item: Any, batch: Batch, reading: Reading) -> bool:
    if batch.signal == "traces":
        return _in_range(item.end_time_unix_nano, reading)
    severe_enough = not item.severity_number or item.severity_number >= reading.min_severity
    return severe_enough and _in_range(item.time_unix_nano or item.observed_time_unix_nano, reading)


def _in_range(time: int, reading: Reading) -> bool:
    return (reading.since or 0) <= time <= (reading.until or time)
