"""The text layouts of Java's, Python's, Node's and .NET's loggers. To add one, give it a row in _LAYOUTS.

A row is the header as it is printed. A space in it stands for one or more, and the message follows its end.

    {time}              a date and time, or a time of day, which stays a field
    {level}             a level in capitals; {lower level} is in lower case, and {short level} is one of .NET's
    {gap}               two or more spaces
    {logger}            any name; {dotted} must have a dot, and {class} must be like `shop.Cart`
    {method}            a class, which is the logger, and its method
    {KEY}               a field, up to the bracket that closes it; {KEY:w} is one word, and {KEY:d} a number
    {trace}             Spring's `TRACEID-SPANID`, or the spaces that stand for it
    {message}           the start of the message, from which further fields are read
    {text}              the message, up to the last ` (`; the row must then reach the line's {end}

A message can look like a header's end, so a row takes any name for the logger only if its other parts leave no doubt.
The rows are merged into a tree, and so a part that they share is read once. Where two rows fit, the one that goes on
from the other's end wins, and else the one whose differing part came first.
"""

import re
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u64

from otelconv.core.dialects.exceptions import is_class_name
from otelconv.core.dialects.kinds import DIGITS, FREE_TEXT, NO_MATCH, LineKind
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.record import TEXT, Dialect, Record
from otelconv.core.scan import (
    SPACE,
    find,
    find_last,
    is_digit,
    is_letter,
    is_word,
    number,
    padded,
    skip,
    skip_digits,
    skip_letters,
    skip_word,
    starts_with,
    trim_blanks,
)
from otelconv.core.time.timestamps import ABSENT

QUARKUS: Final = Dialect("quarkus", is_loose=True)
DOTNET: Final = Dialect(".net console", is_loose=True)

_SPRING: Final = "{time} {level} {process.pid:d} --- "
_STRIMZI: Final = "{logger}:{code.line.number:d} - "
_RECONCILIATION: Final = (
    "{message}Reconciliation #{reconciliation:d}({trigger:w}) "
    "{k8s.object.kind:w}({k8s.namespace.name:w}/{k8s.object.name:w}):"
)
_LAYOUTS: Final = {
    Dialect("spring boot", is_loose=True): [
        _SPRING + "[{thread.name}] {logger} : ",
        _SPRING + "[{thread.name}] [{trace}] {logger} : ",
        _SPRING + "[{application}] [{thread.name}] {logger} : ",
        _SPRING + "[{application}] [{thread.name}] [{trace}] {logger} : ",
        _SPRING + "[{application}] [{group}] [{thread.name}] {logger} : ",
        "{time} {level} [{correlation}] {process.pid:d} --- [{thread.name}] {logger} : ",
    ],
    QUARKUS: ["{time} {level} [{logger}] ({thread.name}) "],
    Dialect("log4j", is_loose=True): [
        "{time} [{thread.name}] {level} {logger} - ",
        "{time} [{thread.name}] {level} {logger} -- ",
        "{time} [{thread.name}] {level} {class} ",
        "{time} [{thread.name}] {level} " + _STRIMZI,
        "{time} {level} " + _STRIMZI,
        "{time} {level} " + _STRIMZI + _RECONCILIATION,
        "{time} {level} [{thread.name}] " + _STRIMZI,
        "{time} {level} [{thread.name}] " + _STRIMZI + _RECONCILIATION,
        "{time} {level} [{thread.name}] {dotted} - ",
        "{time} {level} [{thread.name}] {class}: ",
        "{time} {level} [{thread.name}] {class} : ",
        "{time} {level} [{thread.name}] {method} ",
        "{time} {level} {class} [{thread.name}] - ",
        "{time} {level} {class} [{thread.name}] ",
        "{time} {level} {class} - ",
        "{time} {level} {class}: ",
        "{time} {level} {text} ({class}) [{thread.name}]{end}",
        "[{time}] {level} {text} ({class}){end}",
        "[{time}] {level} {dotted} - ",
        "[{thread.name}] {level} {dotted} - ",
    ],
    Dialect("python logging", is_loose=True): [
        "{level}:{logger}:",
        "{time} - {logger} - {level} - ",
        "{time} - {level} - {dotted} - ",
        "{time} - {level} - ",
        "{time} {logger}{gap}{level} ",
        "{time} {logger} {level}{gap}",
        "{time} {dotted} {level} ",
        "{time} root {level} ",
        "{time} [{label}] {level} ",
        "{level}:{gap}",
        "{time} {level} {dotted} - ",
        "{time} {level} {dotted}: ",
        "{time} {level}:{logger}:",
        "{time}:{level}:{logger}:",
        "{time} [{level}] {dotted}: ",
        "{time} | {level} | {logger}:{code.function.name:w}:{code.line.number:d} - ",
        "{time} | {level} | {dotted} | ",
        "{time} | {level} | ",
        "[{time}] [{process.pid:d}] [{level}] ",
        "[{time}: {level}/{process}] ",
    ],
    Dialect("kopf", is_loose=True): [
        "[{time}] kopf.objects [{level}] {message}[{k8s.namespace.name:w}/{k8s.object.name:w}]",
        "[{time}] kopf.objects [{level}] {message}[{k8s.object.name:w}]",
        "[{time}] {logger} [{level}] ",
    ],
    Dialect("pino-pretty", is_loose=True): [
        "[{time}] {level} ({process.pid:d}): ",
        "[{time}] {level} ({logger}/{process.pid:d}): ",
    ],
    DOTNET: ["{short level}: {logger}[{EventId:d}] ", "{time} {short level}: {logger}[{EventId:d}] "],
    Dialect("winston", is_loose=True): [
        "{time} {lower level}: ",
        "{time} [{lower level}]: ",
        "{time} [{level}]: ",
        "{time} [{label}] {lower level}: ",
    ],
    Dialect("serilog", is_loose=True): ["[{time} {level}] "],
    Dialect("nlog", is_loose=True): ["{time}|{level}|{logger}|"],
}
# These names stand for themselves in a row, and are the logger as well.
_FIXED_LOGGERS: Final = ["kopf.objects", "root"]
# `fail` is a common word, so only this layout takes it for a level.
_SHORT_LEVELS: Final = {b"trce": 1, b"dbug": 5, b"info": 9, b"warn": 13, b"fail": 17, b"crit": 21}
_ENVOY_TIME_BYTES: Final = len(b"[2031-03-09 07:41:02.250")
_TRACE_DIGITS: Final = 32
_TRACE_AND_SPAN_BYTES: Final = 49

# The kinds of part. Those up to _SPACES store nothing, and those from _LOGGER to _FIXED_LOGGER store the logger.
_LITERAL: Final = 0
_GAP: Final = 1
_SPACES: Final = 2
_TIME: Final = 3
_LEVEL: Final = 4
_LOWER_LEVEL: Final = 5
_SHORT_LEVEL: Final = 6
_LOGGER: Final = 7
_DOTTED: Final = 8
_CLASS: Final = 9
_FIXED_LOGGER: Final = 10
_METHOD: Final = 11
_FIELD: Final = 12
_WORD: Final = 13
_NUMBER: Final = 14
_TRACE: Final = 15
_MESSAGE: Final = 16
_TEXT: Final = 17
_END: Final = 18
_NAMED_PARTS: Final = {
    " ": _SPACES,
    "{time}": _TIME,
    "{level}": _LEVEL,
    "{gap}": _GAP,
    "{lower level}": _LOWER_LEVEL,
    "{method}": _METHOD,
    "{short level}": _SHORT_LEVEL,
    "{logger}": _LOGGER,
    "{dotted}": _DOTTED,
    "{class}": _CLASS,
    "{trace}": _TRACE,
    "{message}": _MESSAGE,
    "{text}": _TEXT,
    "{end}": _END,
} | dict.fromkeys(_FIXED_LOGGERS, _FIXED_LOGGER)


@final
class _Part:
    """A node of the tree. It has a dialect if a row ends with it."""

    def __init__(self, spelling: str) -> None:
        kind = _NAMED_PARTS.get(spelling, _LITERAL)
        if kind == _LITERAL and spelling.startswith("{"):
            kind = _NUMBER if spelling.endswith(":d}") else _WORD if spelling.endswith(":w}") else _FIELD
        self.spelling: Final = spelling
        self.kind: Final[i64] = kind
        self.text: Final = spelling.encode()
        # Testing this byte spares most parts a call. It is 0 if the part can start with several.
        self.first_byte: Final[i64] = self.text[0] if kind == _LITERAL or kind == _FIXED_LOGGER else 0
        self.key: Final = padded(spelling.strip("{}").partition(":")[0].encode())
        self.children = vec[_Part]()
        self.dialect: Dialect | None = None

    def child(self, spelling: str) -> "_Part":
        for child in self.children:
            if child.spelling == spelling:
                return child
        child = _Part(spelling)
        self.children = append(self.children, child)
        return child

    def reads_rest(self, record: Record, buf: bytes, at: i64, end: i64, fills: bool) -> bool:
        """Tell whether a row goes on from this part at `at`. Only such a row's parts are stored, last one first."""
        for child in self.children:
            if child.first_byte and child.first_byte != buf[at]:
                continue
            after = child.end_of(record, buf, at, end)
            if after >= 0 and child.reads_rest(record, buf, after, end, fills):
                if fills and child.kind > _SPACES:
                    child.store(record, buf, at, after)
                return True
            if child.kind == _TIME:
                record.timestamp.kind = ABSENT
        dialect = self.dialect
        if dialect is not None and fills:
            record.dialect = dialect
            record.set_body(buf, at, end)
        return dialect is not None

    def end_of(self, record: Record, buf: bytes, at: i64, end: i64) -> i64:
        """Return the position after this part if it stands at `at`, else -1."""
        kind = self.kind
        after = at
        if kind == _SPACES:
            return skip(buf, at, end, SPACE) if at == end or buf[at] == SPACE else i64(-1)
        if kind == _GAP:
            return skip(buf, at, end, SPACE) if starts_with(buf, at, end, b"  ") else i64(-1)
        if kind == _LITERAL or kind == _FIXED_LOGGER:
            return at + len(self.text) if starts_with(buf, at, end, self.text) else i64(-1)
        if kind == _MESSAGE or kind == _END:
            return at if kind == _MESSAGE or at == end else i64(-1)
        limit = min(end, at + MAX_NAME_BYTES)
        if kind == _TIME:
            after = record.timestamp.read_dated(buf, at, end)
            if after < 0 and buf[at + 2] == ord("-"):
                return record.timestamp.read_day_first(buf, at, end)
            return after if after >= 0 else record.timestamp.read_clock(buf, at, end)
        if kind == _LEVEL or kind == _LOWER_LEVEL:
            after = skip_letters(buf, at, limit)
            if (
                after - at < 3
                or (buf[after - 1] > ord("Z")) != (kind == _LOWER_LEVEL)
                or not record.is_level(buf, at, after)
            ):
                return -1
            padding = skip(buf, after, limit, SPACE)
            return padding if starts_with(buf, padding, end, b"]") else after
        if kind == _SHORT_LEVEL:
            return at + 4 if starts_with(buf, at + 4, end, b": ") and buf[at : at + 4] in _SHORT_LEVELS else i64(-1)
        if kind == _TEXT:
            if buf[end - 1] != ord(")") and buf[end - 1] != ord("]"):
                return -1
            after = find_last(buf, max(at, end - MAX_NAME_BYTES), end, ord("(")) - 1
        elif kind == _NUMBER:
            after = skip_digits(buf, at, min(end, at + 18))
        elif kind == _WORD:
            after = find(buf, at, limit, ord(">")) + 1 if buf[at] == ord("<") else skip_word(buf, at, limit)
        elif kind == _FIELD:
            after = _closing_bracket(buf, at, limit)
        elif kind == _TRACE:
            after = skip(buf, at, limit, SPACE)
            if after == at and starts_with(buf, at + _TRACE_DIGITS, end, b"-"):
                after = at + _TRACE_AND_SPAN_BYTES
        else:
            # Only a name that Spring has cut starts with a digit, and it follows the thread's bracket.
            if is_digit(buf[at]) and (kind != _LOGGER or buf[at - 2] != ord("]")):
                return -1
            after = _name_end(buf, at, limit)
            if kind == _DOTTED and find(buf, at, after, ord(".")) >= after - 1:
                return -1
            if kind == _CLASS and not is_class_name(buf, at, after):
                return -1
            if kind == _METHOD and not is_class_name(buf, at, find_last(buf, at, after, ord("."))):
                return -1
        return after if after > at and after <= end else i64(-1)

    def store(self, record: Record, buf: bytes, start: i64, end: i64) -> None:
        kind = self.kind
        if kind == _TIME:
            if record.timestamp.kind == ABSENT:
                record.add(record.keys.intern_padded(self.key), TEXT, buf, start, end)
        elif kind == _LEVEL or kind == _LOWER_LEVEL:
            record.set_level(buf, start, trim_blanks(buf, start, end))
        elif kind == _SHORT_LEVEL:
            record.level = record.keys.intern(buf, start, end)
            record.severity = _SHORT_LEVELS[record.level.name]
        elif kind <= _FIXED_LOGGER:
            record.set_logger(buf, start, end)
        elif kind == _METHOD:
            record.set_logger(buf, start, find_last(buf, start, end, ord(".")))
            record.add(record.names.function, TEXT, buf, start, end)
        elif kind == _NUMBER:
            record.add_integer(record.keys.intern_padded(self.key), number(buf, start, end))
        elif kind == _FIELD or kind == _WORD:
            start = skip(buf, start, end, SPACE)
            record.add(record.keys.intern_padded(self.key), TEXT, buf, start, trim_blanks(buf, start, end))
        elif kind == _TRACE and buf[start] != SPACE:
            record.add(record.keys.named(b"trace_id"), TEXT, buf, start, start + _TRACE_DIGITS)
            record.add(record.keys.named(b"span_id"), TEXT, buf, start + _TRACE_DIGITS + 1, end)
        elif kind == _MESSAGE:
            record.body.start = start
        elif kind == _TEXT:
            record.set_body(buf, start, end)


def _closing_bracket(buf: bytes, at: i64, end: i64) -> i64:
    """Find the end of a field. A thread's name may hold brackets, so the last one is the one that ends a word."""
    closing: u64 = u64(ord(")")) if buf[at - 1] == ord("(") else u64(ord("]"))
    at = find(buf, at, end, closing)
    while at + 1 < end and buf[at + 1] != SPACE:
        at = find(buf, at + 1, end, closing)
    return at


def _name_end(buf: bytes, at: i64, end: i64) -> i64:
    """Find the end of a logger's name. Tomcat's are like `o.a.c.c.C.[Tomcat].[/]`."""
    if buf[at] == ord("-"):
        return at
    while at < end:
        byte: i64 = buf[at]
        if byte == ord("[") and buf[at - 1] == ord("."):
            return find(buf, at, end, SPACE)
        if not is_word(byte) and byte != ord("$") and byte != ord("+"):
            break
        at += 1
    return at


def _tree() -> _Part:
    root = _Part(" ")
    for dialect, rows in _LAYOUTS.items():
        for row in rows:
            part = root
            for spelling in re.findall(r"\{[^}]*\}| |[^{ ]+", row):
                part = part.child(spelling)
            part.dialect = dialect
    return root


_ROOT: Final = _tree()


def parse_layout(record: Record, buf: bytes, start: i64, end: i64) -> i64:
    # No row has the slashes of Go's date or the `][` after Envoy's, so their lines are spared the search.
    is_other = buf[start + 4] == ord("/") or starts_with(buf, start + _ENVOY_TIME_BYTES, end, b"][")
    if is_other or not _ROOT.reads_rest(record, buf, start, end, True):
        return NO_MATCH
    return FREE_TEXT


@final
class _Layout(LineKind):
    """A line in one of the layouts that starts with no date. The others are of the kinds in columns.py."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        if is_letter(buf[at]) and buf[skip_letters(buf, at, end)] != ord(":"):
            return False
        return _ROOT.reads_rest(scratch, buf, at, end, False)

    def parse(self, record: Record, buf: bytes, start: i64, end: i64) -> i64:
        return parse_layout(record, buf, start, end)


LAYOUT: Final[LineKind] = _Layout("layout", DIGITS + b"[CDEFITWcdfitw")
