"""Decides how many batches may be in flight together, and which.

More requests hide a distant backend's latency, but only queue at a busy one, so their number follows the responses.

Requests on different connections can overtake each other, and Loki refuses an entry that is more than an hour behind
the newest of its stream. So a batch waits if its arrival could make an earlier, unacknowledged batch too old. A stream
no longer waits once the backend has accepted a record that far behind, which shows that it has no such rule.
"""

from collections.abc import Iterable

from otelconv.batch import Batch

BASE_LIMIT = 8
MAX_LIMIT = 32
SECONDS_PER_REQUEST = 0.002  # The conversion produces a request about this often.
BUSY_SECONDS = 1.0  # A response that takes this long means that the backend is overloaded.
LOKI_WINDOW_NS = 60 * 60 * 10**9
MAX_LEAD_NS = 45 * 60 * 10**9
MAX_STREAMS = 10_000  # Forgetting a stream is safe, since it can only make the stream's next batch wait.


class ConcurrencyLimit:
    """A limit that grows by one with each quick success and falls back on any other response, unless it is `fixed`."""

    def __init__(self, fixed: int | None) -> None:
        self.size = fixed or BASE_LIMIT
        self._is_fixed = fixed is not None
        self._round_trip = BUSY_SECONDS  # The quickest response so far stands for the latency without queueing.

    def note(self, seconds: float, accepted: bool) -> None:
        """Adjust the limit to the duration and the result of a request's first attempt."""
        if self._is_fixed:
            return
        if accepted and seconds < BUSY_SECONDS:
            self._round_trip = min(self._round_trip, seconds)
            self.size = min(self.size + 1, BASE_LIMIT + int(self._round_trip / SECONDS_PER_REQUEST), MAX_LIMIT)
        else:
            self.size = BASE_LIMIT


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
