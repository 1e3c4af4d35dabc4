"""How many requests may be in flight: enough to fill the way to a distant backend, but no queue at a busy one."""

USUAL = 8
MOST = 32
# Converting makes a request about this often.
_REQUEST_SECONDS = 0.002
_BUSY_SECONDS = 1.0


class ConcurrencyLimit:
    def __init__(self, fixed: int | None) -> None:
        self.size = fixed or USUAL
        self._is_fixed = fixed is not None
        self._distance = _BUSY_SECONDS  # the quickest answer so far, which waited in no queue

    def note(self, seconds: float, accepted: bool) -> None:
        """Of a request's first attempt."""
        if self._is_fixed:
            return
        if accepted and seconds < _BUSY_SECONDS:
            self._distance = min(self._distance, seconds)
            self.size = min(self.size + 1, USUAL + int(self._distance / _REQUEST_SECONDS), MOST)
        else:
            self.size = USUAL
