"""The choice of dialect: a line's shape is told from its first bytes, and then says which parser reads it."""

import re
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects import outcome
from otelconv.core.dialects.access import opens_access, parse_access
from otelconv.core.dialects.console import parse_console, parse_spaced_console
from otelconv.core.dialects.declared import match_format, parse_declared
from otelconv.core.dialects.klog import parse_klog
from otelconv.core.dialects.klog_header import opens_klog
from otelconv.core.dialects.stacks import opens_goroutine, opens_panic
from otelconv.core.dialects.structured import opens_json_log, opens_logfmt, parse_json, parse_logfmt
from otelconv.core.dialects.text import opens_text, parse_text
from otelconv.core.lines import Line
from otelconv.core.record import NULL, Record
from otelconv.core.rules import Rules
from otelconv.core.scan import (
    ESCAPE,
    QUOTE,
    SPACE,
    TAB,
    find,
    find_either,
    is_digit,
    is_letter,
    padded,
    skip,
    skip_blanks,
    skip_letters,
    starts_with,
    text_end,
    without_colours,
)
from otelconv.core.time.timestamps import ParsedTimestamp, looks_dated

# These can continue an entry. On their own, the first two are whole at once.
PLAIN: Final = 0
BLANK: Final = 1
JSON_DATA: Final = 2
INDENTED_JSON: Final = 3
GOROUTINE: Final = 4
OVERFLOW: Final = 5  # goes on with an entry that was too large to hold
# These open one. The first three are whole at once.
NOTE: Final = 6
LONG_LINE_START: Final = 7
LONG_LINE_REST: Final = 8
KLOG: Final = 9
JSON: Final = 10
STAMPED: Final = 11
LOGFMT: Final = 12
TEXT: Final = 13
PANIC: Final = 14
DECLARED: Final = 15
ACCESS: Final = 16

# Test runners indent the logs that they pass on. The journal's eight spaces for a tab are more than this.
_MAX_INDENT: Final = 4
# A web page keeps a log's spacing with these, and a copy from it has them.
_NO_BREAK_SPACE: Final = b"\xc2\xa0"
_ANY_SPACE: Final = re.compile(b" |" + _NO_BREAK_SPACE)
_GAP_BEFORE_FIELDS: Final = re.compile(_NO_BREAK_SPACE + rb'(?=(?: |\xc2\xa0){0,8}\{")')
_ANY_TIMESTAMP: Final = re.compile(
    rb"\[?(?:(?:[A-Z][a-z]{2},?|[\d/.-]+|\d\d?[/-][A-Z][a-z]{2}[/-]\d{4})[ T:] ?){0,4}\d\d?:\d\d:\d\d(?![:\d])"
)
_NOTES: Final = [b"Log file created at: ", b"-- ", b"==> ", b"##["]


def opens_entry(shape: i64) -> bool:
    return shape >= NOTE


def is_whole_at_once(shape: i64) -> bool:
    return shape <= BLANK or (shape >= NOTE and shape <= LONG_LINE_REST)


def _pads_oddly(line: Line) -> bool:
    """Whether a klog header has other than ASCII where the padding of its process id starts."""
    return i64(line.buf[line.start + 21]) | i64(line.buf[line.start + 22]) > 0x7F and line.end - line.start > 22


@final
class Dialects:
    def __init__(self, rules: Rules) -> None:
        self._rules: Final = rules
        self._keys: Final = rules.keys
        self._names: Final = rules.names
        self._has_formats: Final = bool(rules.formats)
        self._timestamp: Final = ParsedTimestamp()
        self._scratch: Final = Record(rules.keys)

    def classify(self, line: Line) -> None:
        """Set the line's shape and indent. Colours and no-break spaces in the header are taken out."""
        shape = self.shape_of(line.buf, line.start, line.end)
        if shape == PLAIN or shape == STAMPED or shape == TEXT or (shape == KLOG and _pads_oddly(line)):
            shape = self._look_again(line, shape)
        line.shape = shape

    def shape_of(self, buf: bytes, at: i64, end: i64) -> i64:
        if at == end:
            return BLANK
        if self._has_formats and match_format(self._rules.formats, buf, at, end):
            return DECLARED
        first: i64 = buf[at]
        if first == ord("{"):
            after = skip(buf, at + 1, end, SPACE)
            if after == end:
                return INDENTED_JSON
            if buf[after] != QUOTE:
                return PLAIN
            return JSON if opens_json_log(self._keys, buf, at, end) else JSON_DATA
        if first <= SPACE:
            return BLANK if skip_blanks(buf, at, end) == end else PLAIN
        if opens_klog(buf, at, end):
            return KLOG
        if is_digit(first) and self._is_stamped(buf, at, end):
            return STAMPED
        return self._rarer_shape(buf, at, end)

    def is_level(self, buf: bytes, start: i64, end: i64) -> bool:
        return self._keys.known(buf, start, end).severity != 0

    def parse(self, record: Record, shape: i64, buf: bytes, start: i64, end: i64) -> i64:
        record.clear()
        if shape == KLOG:
            return parse_klog(record, self._names, buf, start, end)
        if shape == JSON or shape == JSON_DATA or shape == INDENTED_JSON:
            return parse_json(record, buf, start, end)
        if shape == LOGFMT:
            return parse_logfmt(record, buf, start, end)
        if shape == STAMPED or shape == TEXT:
            return self._parse_columns(record, buf, start, end)
        if shape == ACCESS:
            return parse_access(record, self._names, buf, start, end)
        if shape == DECLARED:
            return parse_declared(record, self._rules.formats, buf, start, end)
        return outcome.NO_MATCH

    def _is_stamped(self, buf: bytes, at: i64, end: i64) -> bool:
        if looks_dated(buf, at, end):
            return True
        after = self._timestamp.read_epoch(buf, at, end)
        if after < 0 or after == end or (buf[after] != TAB and buf[after] != SPACE):
            return False
        # A bare number is a time only if a level follows.
        after = skip_blanks(buf, after, end)
        word_end = skip_letters(buf, after, end)
        if self.is_level(buf, after, word_end):
            return True
        return starts_with(buf, after, end, b"\x1b") or starts_with(buf, word_end, end, b"(-")

    def _rarer_shape(self, buf: bytes, at: i64, end: i64) -> i64:
        if opens_logfmt(self._keys, buf, at, end):
            return LOGFMT
        if opens_text(self._keys, self._timestamp, buf, at, end):
            return TEXT
        if opens_access(self._timestamp, buf, at, end):
            return ACCESS
        if opens_panic(buf, at, end):
            return PANIC
        if opens_goroutine(buf, at, end):
            return GOROUTINE
        if is_letter(buf[at]) and self._timestamp.read_month_first(buf, at, end) >= 0:
            return STAMPED
        for opening in _NOTES:
            if starts_with(buf, at, end, opening) and (opening != b"-- " or buf[end - 1] == ord("-")):
                return NOTE
        colon = find(buf, at, min(end, at + 32), ord(":"))
        if colon > at and is_digit(buf[colon - 1]) and _ANY_TIMESTAMP.match(buf, at, end):
            return NOTE
        return PLAIN

    def _look_again(self, line: Line, shape: i64) -> i64:
        buf = line.buf
        start = line.start
        end = line.end
        header_end = min(end, start + 48)
        odd = find_either(buf, start, header_end, ESCAPE, 0xC2)
        if odd < header_end and (buf[odd] == ESCAPE or starts_with(buf, odd, end, _NO_BREAK_SPACE)):
            text = buf[start:end]
            line.replace(without_colours(text) if buf[odd] == ESCAPE else self._with_plain_header(text))
            shape = self.shape_of(line.buf, line.start, line.end)
        if shape == PLAIN:
            indented = skip(line.buf, line.start, line.end, SPACE)
            if indented > line.start and indented - line.start <= _MAX_INDENT:
                shape = self.shape_of(line.buf, indented, line.end)
                line.indent = indented - line.start
            if shape <= NOTE:
                line.buf = buf
                line.start = start
                line.end = end
                line.indent = 0
                return PLAIN
        return shape

    def _with_plain_header(self, text: bytes) -> bytes:
        """Turn the no-break spaces of the header into spaces. The message keeps its own, unless the line has no
        other kind, which shows that a web page has replaced them all."""
        plain = padded(text.replace(_NO_BREAK_SPACE, b" "))
        end = text_end(plain)
        start = skip(plain, 0, end, SPACE)
        shape = self.shape_of(plain, start, end)
        record = self._scratch
        if shape == KLOG:
            start = min(find(plain, start, end, ord("]")) + 2, end)
        elif self.parse(record, shape, plain, start, end) != outcome.NO_MATCH:
            if record.body.kind != NULL and record.body.buf is plain:
                start = record.body.start
        spaces = plain.count(b" ", 0, start)
        repaired = _ANY_SPACE.sub(b" ", text, spaces) if spaces else text
        if repaired == text:
            return text
        return _GAP_BEFORE_FIELDS.sub(b" ", repaired) if b" " in text else plain[:end]

    def _parse_columns(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        after = record.timestamp.read_any(buf, start, end)
        result: i64 = outcome.NO_MATCH
        if after < 0:
            blank = find_either(buf, start, end, TAB, SPACE)
            if blank < end and buf[blank] == TAB:
                result = parse_console(record, self._names, buf, start, end)
        elif after < end and buf[after] == TAB:
            result = parse_console(record, self._names, buf, after + 1, end)
        elif starts_with(buf, after, end, b"  "):
            result = parse_spaced_console(record, self._names, buf, skip(buf, after, end, SPACE), end)
        if result != outcome.NO_MATCH:
            return result
        record.clear()
        return parse_text(record, self._names, buf, start, end)
