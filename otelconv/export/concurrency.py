"""Chooses how many requests may be in flight: more hide a distant backend's latency, but only queue at a busy one."""

BASE_LIMIT = 8
MAX_LIMIT = 32
SECONDS_PER_REQUEST = 0.002  # The conversion produces a request about this often.
BUSY_SECONDS = 1.0  # A response that takes this long means that the backend is overloaded.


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
