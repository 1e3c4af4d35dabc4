"""Finds a secret that a terminal has wrapped, so that neither of its two lines shows it alone."""

from typing import Final

from mypy_extensions import i64

from otelconv.core.lines import Line
from otelconv.core.redaction.redactor import Redactor
from otelconv.core.redaction.text import TOKEN_REST, Text
from otelconv.core.scan import APOSTROPHE, BACKSLASH, QUOTE, TAB, skip, starts_with

# A secret's keyword is looked for this far from the wrap, on either side.
_NEAR_BYTES: Final = 64


def may_be_wrapped(redactor: Redactor, before: Line, line: Line) -> bool:
    """Test quickly for a secret at the place where the lines would join."""
    buf = line.buf
    # The lines of stacks, dumps and Trace blocks are frequent, and show by their start that no wrap has made them.
    if before.buf[before.start] == TAB or buf[line.start] == TAB:
        return False
    if starts_with(buf, line.start, line.end, b"  ") or starts_with(buf, line.start, line.end, b"Trace["):
        return False
    near = before.buf[max(before.start, before.end - _NEAR_BYTES) : before.end]
    return redactor.suspects(near + buf[line.start : min(line.end, line.start + _NEAR_BYTES)])


def secrets_at_wrap(redactor: Redactor, start: bytes, rest: bytes) -> tuple[Text, Text]:
    """Return both lines, each with its part marked of the secrets that lie near the wrap once they are joined."""
    whole = redactor.secrets_in(start + rest)
    first = Text(start)
    second = Text(rest)
    wrap = len(start)
    for begin, negated_end, _ in whole.ranges():
        if abs(begin - wrap) <= _NEAR_BYTES and _is_certain(whole, begin, -negated_end):
            first.hide(begin, min(-negated_end, wrap))
            second.hide(max(begin - wrap, 0), -negated_end - wrap)
    return first, second


def _is_certain(text: Text, start: i64, end: i64) -> bool:
    """The lines may be unrelated, as after `cannot read token:`, so a value must look generated or be delimited."""
    buf = text.buf
    opening = buf[max(start - 1, 0)]
    if opening == QUOTE or opening == APOSTROPHE:
        if buf[skip(buf, end, text.end, BACKSLASH)] == opening:
            return True
    return buf[end] == ord("@") or TOKEN_REST.end_of(buf, start, end) > start
