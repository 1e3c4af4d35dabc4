"""What a dialect has to provide, and the kinds of line that belong to no dialect. table.py lists the dialects."""

from typing import Final

from mypy_extensions import i64

from otelconv.core.record import Record

# How a parser has fared with a line.
NO_MATCH: Final = 0
COMPLETE: Final = 1  # The entry is structured and whole, so only a stack may follow.
FREE_TEXT: Final = 2  # The message may go on in the next lines.
IN_BLOCK: Final = 3  # The line ends inside a klog `key=<` value.
CUT_SHORT: Final = 4  # The line ends in the middle of a value, perhaps because a terminal wrapped it.
BROKEN: Final = 5  # The line was read in part, and no further line can mend it.

# What a scanner returns in place of a position.
RAN_OUT: Final = -2
MALFORMED: Final = -1

DIGITS: Final = b"0123456789"
# The bytes that can start a line of text. A line that starts with `{` is JSON, or of no dialect.
TEXT_BYTES: Final = bytes([byte for byte in range(33, 256) if byte != ord("{")])


class LineKind:
    """A kind of line: its properties, a cheap test that recognises it, and its parser. Instances are immutable."""

    def __init__(
        self,
        name: str,
        first_bytes: bytes = b"",
        has_header: bool = True,
        opens_entry: bool = True,
        is_single_line: bool = False,
        is_oversized: bool = False,
        proves_prefix: bool = False,
    ) -> None:
        self.name: Final = name  # Checkpoints store it, so it must never change.
        self.first_bytes: Final = first_bytes  # `matches` is asked only about lines that start with one of these.
        self.has_header: Final = has_header  # The line shows by itself that it is a log entry.
        self.opens_entry: Final = opens_entry  # The line ends the entry before it, and does not continue it.
        self.is_single_line: Final = is_single_line  # No line can continue it, so it need not wait for the next.
        self.is_oversized: Final = is_oversized  # It is part of an entry that is too large to be read as one.
        self.proves_prefix: Final = proves_prefix  # A timestamp in front of such a line must be a wrapper's.

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        """Tell from its first bytes whether a line is of this kind. `scratch` gives the keys, and may be changed."""
        return False

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        """Fill a cleared record, and return NO_MATCH, COMPLETE or one of their like."""
        return NO_MATCH


PLAIN: Final = LineKind("plain", has_header=False, opens_entry=False, is_single_line=True)
BLANK: Final = LineKind("blank", has_header=False, opens_entry=False, is_single_line=True)
# The further lines of an entry that was too large to hold.
OVERFLOW: Final = LineKind("overflow", has_header=False, opens_entry=False, is_oversized=True)
# The parts of one line that was too long to hold.
LONG_LINE_START: Final = LineKind("long line", has_header=False, is_single_line=True, is_oversized=True)
LONG_LINE_REST: Final = LineKind("rest of long line", has_header=False, is_single_line=True, is_oversized=True)
