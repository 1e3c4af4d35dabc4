"""Decides which batches may be in flight together.

Requests on different connections can overtake each other, and Loki refuses an entry that is more than an hour behind
the newest of its stream. So a batch waits if its arrival could make an earlier, unacknowledged batch too old. A stream
no longer waits once the backend has accepted a record that far behind, which shows that it has no such rule.
"""

from collections.abc import Iterable

from otelconv.batch import Batch

LOKI_WINDOW_NS = 60 * 60 * 10**9
MAX_LEAD_NS = 45 * 60 * 10**9
MAX_STREAMS = 10_000  # Forgetting a stream is safe, since it can only make the stream's next batch wait.


class StreamOrder:
    """The newest acknowledged time of each stream, and the streams that need no ordering."""

    def __init__(self) -> None:
        self._newest_acknowledged: dict[int, int] = {}
        self._unordered: set[int] = set()

    def must_wait(self, batch: Batch, unacknowledged: Iterable[Batch]) -> bool:
        for earlier in unacknowledged:
            for stream in (batch.streams.keys() & earlier.streams.keys()) - self._unordered:
                newest = batch.streams[stream][1]
                advances = newest >= self._newest_acknowledged.get(stream, 0)
                if advances and newest - earlier.streams[stream][0] > MAX_LEAD_NS:
                    return True
        return False

    def acknowledge(self, batch: Batch) -> None:
        if len(self._newest_acknowledged) > MAX_STREAMS:
            self._newest_acknowledged.clear()
            self._unordered.clear()
        for stream, (oldest, newest) in batch.streams.items():
            known = self._newest_acknowledged.get(stream, 0)
            # All parts of a split batch state the time range of the whole, so an equal newest time proves nothing.
            if newest != known and known - oldest > LOKI_WINDOW_NS:
                self._unordered.add(stream)
            self._newest_acknowledged[stream] = max(newest, known)
