"""Takes off what was put around a program's line: by a CI runner, kubectl, the journal, syslog or the runtime.

A wrapper gives the line a time and moves it to a stream of its own. Wrappers can be stacked, but nothing
inside the container runtime's is taken for another.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects import shapes
from otelconv.core.dialects.shapes import Dialects
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.lines import CONTAINER, IOSTREAM, STEP, Line, LogStream
from otelconv.core.scan import (
    SPACE,
    TAB,
    find,
    find_either,
    is_digit,
    skip,
    starts_with,
)
from otelconv.core.time.resolver import TimestampResolver
from otelconv.core.time.timestamps import EXACT, YEARLESS, ParsedTimestamp
from otelconv.core.wrappers.json import JsonWrappers
from otelconv.core.wrappers.syslog import after_priority, read_journal_prefix, read_rfc5424, restore_controls

_MAX_STACKED: Final = 4
_BYTE_ORDER_MARK: Final = b"\xef\xbb\xbf"
# GitHub Actions prints seven digits, the kubelet and Docker nine. Programs' own headers have six at most.
_ACTIONS_DIGITS: Final = 7


@final
class Wrappers:
    def __init__(self, dialects: Dialects, json: JsonWrappers, resolver: TimestampResolver) -> None:
        self._dialects: Final = dialects
        self._json: Final = json
        self._resolver: Final = resolver
        self.timestamp: Final = ParsedTimestamp()
        self.timestamped = False  # the last line had kubectl's timestamp
        # The journal prefixes only the first line of a message and indents the others as far.
        self.journal_stream: LogStream | None = None
        self.journal_indent: i64 = 0

    def unwrap(self, line: Line) -> None:
        indent = self.journal_indent
        self.journal_indent = 0
        if indent and self.journal_stream is not None:
            if skip(line.buf, line.start, line.end, SPACE) - line.start >= indent:
                line.start += indent
                line.stream = self.journal_stream
                self.journal_indent = indent
                return
        layers: i64 = 0
        while layers < _MAX_STACKED and line.start < line.end and self._unwrap_one(line):
            layers += 1

    def _unwrap_one(self, line: Line) -> bool:
        """Returns whether another wrapper may lie inside."""
        buf = line.buf
        at = line.start
        first: i64 = buf[at]
        if first == ord("{"):
            return self._json.unwrap(line)
        if is_digit(first):
            return self._unwrap_stamped(line) or (line.start == at and self._unwrap_actions_step(line))
        if first == ord("["):
            return _unwrap_kubectl_prefix(line) or self._unwrap_actions_step(line)
        if first == ord("<"):
            return self._unwrap_syslog(line)
        if first == 0xEF and starts_with(buf, at, line.end, _BYTE_ORDER_MARK):
            line.start += 3
            return True
        if is_digit(buf[at + 1]) and is_digit(buf[at + 2]) and buf[at + 5] == SPACE:
            return False  # klog
        if buf[at + 3] == SPACE and self._unwrap_journal(line, at, self.timestamp.read_month_first(buf, at, line.end)):
            return True
        return self._unwrap_actions_step(line)

    def _unwrap_stamped(self, line: Line) -> bool:
        buf = line.buf
        end = line.end
        timestamp = self.timestamp
        was_timestamped = self.timestamped
        self.timestamped = False
        if buf[find_either(buf, line.start, end, SPACE, TAB)] == TAB:
            return False  # zap's console
        after = timestamp.read_dated(buf, line.start, end)
        if after < 0:
            after = timestamp.read_epoch(buf, line.start, end)
            return timestamp.fraction_digits == 6 and self._unwrap_journal(line, line.start, after)
        if timestamp.kind != EXACT or buf[line.start + 10] != ord("T") or (after < end and buf[after] != SPACE):
            return False
        if _unwrap_cri(line, after + 1):
            self._set_time(line, line.stream, True)
            return False
        digits = timestamp.fraction_digits
        if digits < _ACTIONS_DIGITS and self._unwrap_journal(line, line.start, after):
            return True
        text = min(after + 1, end)
        if digits < _ACTIONS_DIGITS and not (was_timestamped and digits > 3):
            if self._dialects.shape_of(buf, text, end) not in (shapes.KLOG, shapes.JSON, shapes.STAMPED, shapes.LOGFMT):
                return False
        self._set_time(line, line.stream, digits != _ACTIONS_DIGITS)
        line.start = text
        self.timestamped = digits != _ACTIONS_DIGITS
        # Only a CI runner passes on other wrappers; kubectl's timestamp is the runtime's.
        return digits == _ACTIONS_DIGITS

    def _unwrap_journal(self, line: Line, start: i64, after_time: i64) -> bool:
        stream = line.stream
        if after_time < 0 or not read_journal_prefix(line, after_time, self._dialects):
            return False
        self._set_time(line, stream, self.timestamp.kind == EXACT or stream.zone.offset != 0)
        self.journal_stream = line.stream
        self.journal_indent = line.start - start
        restore_controls(line)
        return True

    def _unwrap_syslog(self, line: Line) -> bool:
        buf = line.buf
        start = line.start
        at, severity = after_priority(buf, start, line.end)
        if at < 0:
            return False
        if starts_with(buf, at, line.end, b"1 "):
            after = self.timestamp.read_dated(buf, at + 2, line.end)
            if not read_rfc5424(line, after if after >= 0 else at + 3):
                return False
            if after >= 0:
                self._set_time(line, line.stream, True)
        elif not self._unwrap_journal(line, start, self.timestamp.read_any(buf, at, line.end)):
            return False
        line.severity = severity
        return True

    def _unwrap_actions_step(self, line: Line) -> bool:
        """`gh run view --log` prints `job<tab>step<tab>` before the timestamp."""
        buf = line.buf
        limit = min(line.end, line.start + MAX_NAME_BYTES)
        if buf[line.start] <= SPACE:
            return False
        if buf[line.start + 4] == ord("-") and buf[line.start + 13] == ord(":") and line.end - line.start > 13:
            return False  # a program's own timestamp
        tab = find(buf, find(buf, line.start, limit, TAB) + 1, limit, TAB)
        at = tab + 4 if starts_with(buf, tab + 1, line.end, _BYTE_ORDER_MARK) else tab + 1
        if tab >= limit or self.timestamp.read_dated(buf, at, line.end) < 0:
            return False
        if self.timestamp.fraction_digits != _ACTIONS_DIGITS:
            return False
        line.stream = line.stream.child(STEP, buf, line.start, tab)
        line.start = at
        return True

    def _set_time(self, line: Line, stream: LogStream, shows_zone: bool) -> None:
        """`stream` is the one that the line was in before this wrapper was taken off."""
        line.time = self._resolver.wrapper_time(self.timestamp, stream)
        line.time_shows_zone = shows_zone
        line.year_assumed = self.timestamp.kind == YEARLESS


def _unwrap_cri(line: Line, at: i64) -> bool:
    """`stdout F text`, where P in place of F means that the stream's next piece goes on with this line."""
    buf = line.buf
    if not (starts_with(buf, at, line.end, b"stderr ") or starts_with(buf, at, line.end, b"stdout ")):
        return False
    tag = at + 7
    if tag >= line.end or (buf[tag] != ord("F") and buf[tag] != ord("P")):
        return False
    text = tag + 1
    if text < line.end and buf[text] != SPACE:
        if buf[text] != ord(":"):
            return False
        text = find(buf, text, line.end, SPACE)
    line.partial = line.partial or buf[tag] == ord("P")
    line.stream = line.stream.child(IOSTREAM, buf, at, at + 6)
    line.start = min(text + 1, line.end)
    return True


def _unwrap_kubectl_prefix(line: Line) -> bool:
    buf = line.buf
    if not starts_with(buf, line.start, line.end, b"[pod/"):
        return False
    close = find(buf, line.start, min(line.end, line.start + 2 * MAX_NAME_BYTES), ord("]"))
    slash = find(buf, line.start + 5, close, ord("/"))
    if (
        close == line.end
        or buf[close] != ord("]")
        or slash == close
        or slash == line.start + 5
        or find(buf, slash + 1, close, ord("/")) < close
    ):
        return False
    # The label is namespace/pod/container, and kubectl prints no namespace.
    line.stream = line.stream.child(CONTAINER, buf, line.start + 4, close)
    line.start = skip(buf, close + 1, min(line.end, close + 2), SPACE)
    return True
