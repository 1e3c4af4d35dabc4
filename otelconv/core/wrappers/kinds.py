"""What a wrapper has to provide, and the state that the wrappers of one source share. table.py lists the wrappers."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.table import Dialects
from otelconv.core.lines import Line, LogStream
from otelconv.core.record import Record
from otelconv.core.time.resolver import TimestampResolver
from otelconv.core.time.timestamps import YEARLESS

# What an attempt to take a wrapper off a line has found.
NOT_WRAPPED: Final = 0
UNWRAPPED: Final = 1  # Another wrapper may lie inside.
UNWRAPPED_LAST: Final = 2  # The rest is the program's own line, whatever it looks like.


@final
class WrapperState:
    """What the wrappers remember from one line of a source to the next, and their scratch space."""

    def __init__(self, dialects: Dialects, scratch: Record, resolver: TimestampResolver) -> None:
        self.dialects: Final = dialects
        self.scratch: Final = scratch
        self.timestamp: Final = scratch.timestamp
        self.timestamped = False  # The last line had the timestamp of `kubectl logs --timestamps`.
        # The journal prefixes only the first line of a message, and indents the others as far.
        self.journal_stream: LogStream | None = None
        self.journal_indent: i64 = 0
        # Each of these has a bit for each viewer whose prefix the source, this line or the line before has.
        self.source_viewers: i64 = 0
        self.viewers: i64 = 0
        self.previous_viewers: i64 = 0
        self.writer_label = b""  # the label of the writer that a viewer has last named
        self.label_width: i64 = 0  # logcli pads its labels to this width.
        # A viewer leaves these when a line has the shape of its prefix.
        self.fitted_label = b""
        self.is_distinctive = False
        self.time_at: i64 = 0
        self.growing: LogStream | None = None  # GitLab's next line may append to the line that is begun here.
        self._resolver: Final = resolver

    def note_fit(self, label: bytes, is_distinctive: bool) -> None:
        self.fitted_label = label
        self.is_distinctive = is_distinctive

    def set_time(self, line: Line, stream: LogStream, shows_zone: bool) -> None:
        """Give the line the timestamp that was last read. `stream` is the one in which its wrapper stands."""
        line.time = self._resolver.wrapper_time(self.timestamp, stream)
        line.time_shows_zone = shows_zone
        line.year_assumed = self.timestamp.kind == YEARLESS


class Wrapper:
    """Something that is put around a program's line. It may give the line a time, and a stream of its own."""

    def __init__(self, first_bytes: bytes) -> None:
        self.first_bytes: Final = first_bytes  # `unwrap` is tried only on lines that start with one of these.

    def unwrap(self, state: WrapperState, line: Line) -> i64:
        """Narrow the line to what is inside the wrapper. Leave it unchanged if the result is NOT_WRAPPED."""
        return NOT_WRAPPED
