"""Which batches may be in flight together.

Requests on different connections can overtake each other, and Loki refuses an entry that is more than an hour behind
the newest of its stream. So a batch waits if, by arriving first, it could put an unacknowledged one out of reach.
"""

from collections.abc import Iterable

from otelconv.batch import Batch

MAX_LEAD_NS = 45 * 60 * 10**9
MAX_STREAMS = 10_000  # forgetting a stream only makes its next batch more careful


class StreamOrder:
    def __init__(self) -> None:
        self._newest_acknowledged: dict[int, int] = {}

    def must_wait(self, batch: Batch, unacknowledged: Iterable[Batch]) -> bool:
        for earlier in unacknowledged:
            for stream in batch.streams.keys() & earlier.streams.keys():
                newest = batch.streams[stream][1]
                # Equality counts, because the parts of a halved batch all state the whole's range.
                advances = newest >= self._newest_acknowledged.get(stream, 0)
                if advances and newest - earlier.streams[stream][0] > MAX_LEAD_NS:
                    return True
        return False

    def acknowledge(self, batch: Batch) -> None:
        known = self._newest_acknowledged
        if len(known) > MAX_STREAMS:
            known.clear()
        for stream, (_, newest) in batch.streams.items():
            known[stream] = max(newest, known.get(stream, 0))
