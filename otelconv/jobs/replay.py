"""Passes on the requests of a file that was converted earlier, with the filters, shift and resource of this run."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from otelconv.batch import Batch
from otelconv.core.counts import Counts
from otelconv.core.times import LAST_TIME
from otelconv.errors import OtelconvError
from otelconv.jobs.tasks import State
from otelconv.otlp.files import read_requests
from otelconv.otlp.messages import LEVELS, REQUEST_TYPES, record_lists
from otelconv.otlp.stored import batch_of
from otelconv.reading import Reading
from otelconv.sources.model import Part

_TIMES = {"logs": ("time_unix_nano",), "traces": ("start_time_unix_nano", "end_time_unix_nano")}


def replay(part: Part, reading: Reading, sent: int, failures: list[str]) -> Iterator[tuple[Batch, Counts, State]]:
    """Yield each request after the first `sent`, and the place after it. A batch is empty if the filters left nothing."""
    resource = reading.settings().resource
    adjusts = resource or reading.since or reading.until or reading.min_severity
    try:
        with part.open() as stream:
            for number, stored in islice(enumerate(read_requests(stream), 1), sent, None):
                batch = _adjusted(stored, reading, resource) if adjusts else stored
                yield batch, _counts(stored, batch, reading), {"offset": stream.tell(), "requests": number}
    except OtelconvError as error:
        failures.append(str(error) if part.path in str(error) else f"{part.path}: {error}")


def _counts(stored: Batch, batch: Batch, reading: Reading) -> Counts:
    counts = Counts()
    if batch.signal == "traces":
        counts.spans = batch.count
        return counts
    counts.records = batch.count
    counts.filtered = stored.count - batch.count
    for times in batch.streams.values():
        for time in times:
            counts.note_time(min(time - reading.shift_ns, LAST_TIME))
    return counts


def _adjusted(batch: Batch, reading: Reading, resource: dict[str, str | int]) -> Batch:
    request = REQUEST_TYPES[batch.signal].FromString(batch.body)
    for items in record_lists(request, batch.signal):
        for index in reversed(range(len(items))):
            if not _passes(items[index], batch, reading):
                del items[index]
        for item in items if reading.shift_ns else ():
            for name in _TIMES[batch.signal]:
                if time := getattr(item, name):
                    setattr(item, name, max(time + reading.shift_ns, 1))
    for group in getattr(request, LEVELS[batch.signal][0]):
        pairs = {pair.key: pair for pair in group.resource.attributes}
        for key, value in resource.items():
            pair = pairs.get(key) or group.resource.attributes.add(key=key)
            setattr(pair.value, "string_value" if isinstance(value, str) else "int_value", value)
    return batch_of(request, batch.signal, request.SerializeToString())


def _passes(item: Any, batch: Batch, reading: Reading) -> bool:
    if batch.signal == "traces":
        return _in_range(item.end_time_unix_nano, reading)
    severe_enough = not item.severity_number or item.severity_number >= reading.min_severity
    return severe_enough and _in_range(item.time_unix_nano or item.observed_time_unix_nano, reading)


def _in_range(time: int, reading: Reading) -> bool:
    return (reading.since or 0) <= time <= (reading.until or time)
