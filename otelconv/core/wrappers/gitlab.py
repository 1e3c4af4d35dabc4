"""The prefix of a GitLab job's log: a time, the stream's number, `O` or `E`, and a space or `+`.

A `+` appends the text to the stream's last line. So each line is held as a piece until the job's next line has come.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import DIGITS
from otelconv.core.lines import IOSTREAM, ORIGIN, Line
from otelconv.core.scan import SPACE, hex_number, starts_with
from otelconv.core.wrappers.kinds import NOT_WRAPPED, UNWRAPPED, UNWRAPPED_LAST, Wrapper, WrapperState

GITLAB_BIT: Final = 128  # It stands among the bits of viewers.py, for a line that has this prefix.
_STREAM_AT: Final = len(b"2031-03-09T07:41:02.500000Z ")
_STREAM_BYTES: Final = len(b"01O")


def has_gitlab_stream(buf: bytes, start: i64, end: i64) -> bool:
    at = start + _STREAM_AT
    after = at + _STREAM_BYTES
    if after > end or (buf[after - 1] != ord("O") and buf[after - 1] != ord("E")):
        return False
    if after < end and buf[after] != SPACE and buf[after] != ord("+"):
        return False
    return starts_with(buf, at - 2, end, b"Z ") and hex_number(buf, at, 2) >= 0


@final
class _GitLab(Wrapper):
    def unwrap(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        if (
            not has_gitlab_stream(buf, line.start, line.end)
            or state.timestamp.read_dated(buf, line.start, line.end) < 0
        ):
            return NOT_WRAPPED
        at = line.start + _STREAM_AT
        after = at + _STREAM_BYTES
        state.set_time(line, line.stream, False)
        line.start = min(after + 1, line.end)
        line.partial = True
        state.viewers |= GITLAB_BIT
        growing = state.growing
        if (
            after < line.end
            and buf[after] == ord("+")
            and growing is not None
            and ORIGIN + buf[at:after] in growing.labels
        ):
            state.growing = None
            line.stream = growing
            return UNWRAPPED_LAST
        iostream = b"stdout" if buf[after - 1] == ord("O") else b"stderr"
        line.stream = line.stream.child(ORIGIN, buf, at, after).labelled(IOSTREAM + iostream)
        return UNWRAPPED


GITLAB: Final[Wrapper] = _GitLab(DIGITS)
