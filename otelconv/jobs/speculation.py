"""Lets a task start in the middle of a source before the previous task is done.

The task takes an older converter state as a guess, and warms up by converting the text just before its own. That
nearly always leads to the true state. The scheduler notices when it does not, and has the task converted again.
"""

from otelconv.core.limits import MAX_GAP_BYTES
from otelconv.jobs.tasks import BEFORE_END, ENDED_AT, SENT_LINE, State

# This much text holds every line of the entries that can still be open at a cut.
_RECENT_BYTES = MAX_GAP_BYTES + (32 << 10)
_MARKER_BYTES = 1024  # This much room is kept for the line that names the container in a cluster-info dump.
WARM_UP_BYTES = _MARKER_BYTES + _RECENT_BYTES

_NOTHING_UNFINISHED: State = {"carry": "", "cut": None, "cut_by_file": False, "lines": [], "opening": ""}


def guess_from(older: State, path: str, offset: int) -> State:
    """Return `older` without its unfinished text, moved to `offset` in `path`."""
    guess = {key: value for key, value in older.items() if key not in (ENDED_AT, SENT_LINE, BEFORE_END)}
    if "lines" in older:
        # A line whose pieces stopped long ago is likely to stay unfinished, and no warm-up would come across it.
        long_ago = older["offset"] - _RECENT_BYTES
        stalled = [stream for stream in older["streams"] if stream["begun"] and stream["begun"]["position"] < long_ago]
        guess |= _NOTHING_UNFINISHED | {"streams": stalled}
    return guess | {"path": path, "offset": offset}


class LookbackBuffer:
    """Keeps the last lines that were read of a source, as the warm-up text of the next task."""

    def __init__(self, is_dump: bool = False) -> None:
        self.path = ""
        self.end = 0
        self._is_dump = is_dump
        self._recent = b""
        self._marker = b""  # In a cluster-info dump, the last START or END marker says whose log this is.

    @property
    def text(self) -> bytes:
        return self._marker + self._recent

    def extend(self, path: str, text: memoryview, end: int) -> None:
        earlier = self._recent if end > len(text) else b""
        joined = earlier + (text if self._is_dump else text[-_RECENT_BYTES - 1 :])
        cut = len(joined) - _RECENT_BYTES
        cut = (joined.find(b"\n", cut - 1) + 1 or cut) if cut > 0 else 0
        if self._is_dump and (found := joined.rfind(b" logs for container ", 0, cut)) >= 0:
            marker = joined[max(joined.rfind(b"==== ", 0, found), 0) : joined.find(b"\n", found) + 1]
            self._marker = marker if len(marker) <= _MARKER_BYTES else self._marker
        self.path, self.end, self._recent = path, end, joined[cut:]
