"""Gives a record its `exception.type`, `exception.message` and `exception.stacktrace`.

They come from the fields with the roles `error` and `stack`, which may be text or a map. What those do not state is
read from the stack's text, or from the message if the stack is there. Of chained exceptions, the last thrown counts.
"""

import re
from typing import Final

from mypy_extensions import i64

from otelconv.core import rules
from otelconv.core.dialects.exceptions import (
    BARE_STACK,
    is_at_frame,
    is_class_name,
    is_error_name,
    opens_rust_panic,
    opens_traceback,
    type_end,
    type_start,
)
from otelconv.core.dialects.layouts import DOTNET, QUARKUS
from otelconv.core.keys import Key
from otelconv.core.record import LIST, MAP, TEXT, Field, Record
from otelconv.core.scan import (
    NEWLINE,
    SPACE,
    TAB,
    ends_with,
    find,
    find_text,
    padded,
    skip,
    skip_blanks,
    starts_with,
    text_end,
    trim_blanks,
)
from otelconv.core.semantics.roles import Roles

# The members of an exception that is logged as a map, as pino, bunyan, ECS, log4j, Quarkus and structlog name them.
_TYPE_MEMBERS: Final = b"type name exceptionType exception_class exc_type class kind".split()
_MESSAGE_MEMBERS: Final = b"message exception_message exc_value".split()
_STACK_MEMBERS: Final = b"stack stack_trace stacktrace stackTrace extendedStackTrace".split()

_TRACEBACK: Final = b"Traceback (most recent call last):"
_GROUP: Final = b"+ Exception Group " + _TRACEBACK
_RAISED: Final = re.compile(rb"\n(?=[A-Za-z_])")
_RAISED_GROUP: Final = re.compile(rb"\n *\| (?=[A-Za-z_])")
_NODE_SOURCE: Final = re.compile(rb"\S+:\d+\n.*\n *\^+\s+")
_PANIC: Final = re.compile(
    rb"panicked at (?:'(.*)', \S+|\S+:\n(.*?))(?=\nstack backtrace:|\nnote: run with|\Z)", re.DOTALL
)
_PANIC_TYPE: Final = padded(b"panic")
# A name is tried only where a word starts, and only to a bounded length, which keeps the search linear.
_JAVA_HEADING: Final = re.compile(rb"(?<!\S)(?:[a-z]\w{0,50}\.){1,12}[A-Z][\w$]{0,100}(?:: |$)", re.MULTILINE)
_HEADING: Final = re.compile(
    rb"(?<![^\s(\[])(?:[\w.$]{0,200}(?:Exception|Error)|(?:[a-z]\w{0,50}\.){2,12}[A-Z][\w$]{0,100})"
    rb"(?: \[\w+\]| \(\w+\))?(?:: |:?$)|Traceback \(most recent call last\):",
    re.MULTILINE,
)


def take_exception(record: Record, roles: Roles) -> None:
    names = record.names
    stated = roles.text(rules.STACK)
    if stated is not None and not _is_bare_exception(stated):
        record.move_text(roles.index(rules.STACK), names.stack)
    elif roles.has(rules.STACK):
        _take_container(record, roles.index(rules.STACK), True)
    error = roles.text(rules.ERROR)
    if error is not None:
        holds_stack = not record.holds(names.stack) and _has_frames(error)
        record.move_text(roles.index(rules.ERROR), names.stack if holds_stack else names.error)
    elif roles.has(rules.ERROR):
        _take_container(record, roles.index(rules.ERROR), False)
    if stated is not None and _is_bare_exception(stated):
        _take_bare_exception(record, roles.index(rules.STACK))
    if not record.holds(names.stack) and record.body.kind == TEXT and not record.dialect.is_kubernetes:
        _take_from_message(record)
    if record.holds(names.stack) and not record.overflowed:
        stack = record.fields[names.stack.usage.field_index]
        if stack.kind == TEXT and not (record.holds(names.error_type) and record.holds(names.error)):
            _describe(record, stack)


def _take_container(record: Record, index: i64, is_exception: bool) -> None:
    field = record.fields[index]
    if field.kind == MAP:
        _take_members(record, index, is_exception)
    elif field.kind == LIST and is_exception and field.after > index + 1:
        _take_members(record, index + 1, True)


def _is_bare_exception(field: Field) -> bool:
    """Under the key `exception`, a program logs either a whole stack or just a line that names the failure."""
    return field.key.size == len(b"exception") and field.key.name.lower() == b"exception" and not _has_lines(field)


def _take_bare_exception(record: Record, index: i64) -> None:
    field = record.fields[index]
    if field.has_text() and not record.holds(record.names.error):
        field.dropped = _read_heading(record, field.buf, field.start, field.end, False)
        if not field.dropped:
            record.move(index, record.names.error)


def _take_members(record: Record, index: i64, is_exception: bool) -> None:
    """Move an exception's parts out of a map. Go programs log any struct as `error`, so that must have a stack."""
    names = record.names
    stack = _member(record, index, _STACK_MEMBERS)
    if stack is None and not is_exception:
        return
    _move_member(record, _member(record, index, _TYPE_MEMBERS), names.error_type)
    _move_member(record, _member(record, index, _MESSAGE_MEMBERS), names.error)
    _move_member(record, stack, names.stack)
    parent = record.fields[index]
    index += 1
    while index < parent.after and record.fields[index].dropped:
        index = record.fields[index].after
    parent.dropped = parent.kind == MAP and index == parent.after and stack is not None


def _member(record: Record, index: i64, names: list[bytes]) -> Field | None:
    for name in names:
        member = record.member(index, record.keys.named(name))
        if member is not None and member.has_text():
            return member
    return None


def _move_member(record: Record, member: Field | None, key: Key) -> None:
    if member is not None:
        member.dropped = _add(record, key, member.buf, member.start, member.end)


def _add(record: Record, key: Key, buf: bytes, start: i64, end: i64) -> bool:
    if start >= end or record.holds(key):
        return False
    record.add(key, TEXT, buf, start, end)
    record.dedupe_keys(record.count - 1, record.count)
    return True


def _has_lines(field: Field) -> bool:
    return find(field.buf, field.start, field.end, NEWLINE) < field.end


def _has_frames(field: Field) -> bool:
    if not _has_lines(field):
        return False
    return _first_frame(field.buf, field.start, field.end) < field.end or b'  File "' in field.text()


def _first_frame(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position of the newline before the first `at FRAME` or inner exception, or `end`."""
    at = find(buf, at, end, NEWLINE)
    while at < end:
        line_end = find(buf, at + 1, end, NEWLINE)
        text = skip_blanks(buf, at + 1, line_end)
        if is_at_frame(buf, text, trim_blanks(buf, text, line_end)) or starts_with(buf, text, end, b"---> "):
            return at
        at = line_end
    return end


def _take_from_message(record: Record) -> None:
    """Find a stack in the message. .NET's single-line console puts it there too, with spaces for its newlines."""
    body = record.body
    is_one_line = record.dialect is DOTNET and b"   at " in body.text()
    heading = _HEADING.search(body.buf, body.start, body.end) if is_one_line or _has_frames(body) else None
    if heading is not None:
        _add(record, record.names.stack, body.buf, heading.start(), body.end)
        if is_one_line and heading.start() > body.start:
            body.end = trim_blanks(body.buf, body.start, heading.start())


def _describe(record: Record, stack: Field) -> None:
    buf = stack.buf
    end = trim_blanks(buf, stack.start, stack.end)
    at = skip_blanks(buf, stack.start, end)
    line_end = find(buf, at, end, NEWLINE)
    # Go's stacks are the commonest by far, and they name no exception.
    if starts_with(buf, line_end, end, b"\n\t/"):
        return
    is_bare = record.dialect is BARE_STACK
    if opens_traceback(buf, at, line_end) or (is_bare and opens_traceback(buf, line_end, end)):
        _read_traceback(record, buf, at, end)
        if buf[at] == ord("F") and record.body.kind == TEXT and record.body.text().endswith(_TRACEBACK):
            _prepend(stack, _TRACEBACK)
    elif is_at_frame(buf, at, line_end):
        _join_heading(record, stack)
    elif opens_rust_panic(buf, at, line_end):
        panic = _PANIC.match(buf, find_text(buf, at, end, b"panicked at "), end)
        if panic is not None:
            group = 1 if panic[1] is not None else 2
            _add(record, record.names.error_type, _PANIC_TYPE, 0, text_end(_PANIC_TYPE))
            _add(record, record.names.error, buf, panic.start(group), panic.end(group))
            if is_bare:
                record.set_body(buf, at, panic.end())
    else:
        source = _NODE_SOURCE.match(buf, at, end) if is_bare else None
        at = at if source is None else source.end()
        frame = _first_frame(buf, at, end)
        _read_heading(record, buf, at, _dotnet_message_end(buf, at, frame), frame < end)


def _dotnet_message_end(buf: bytes, at: i64, end: i64) -> i64:
    """.NET may print an inner exception, or on one line its frames too, right after the message."""
    end = find_text(buf, at, end, b"---> ")
    frame = buf.find(b"   at ", at, end)
    return frame if frame >= 0 and is_at_frame(buf, skip(buf, frame, end, SPACE), end) else end


def _read_traceback(record: Record, buf: bytes, at: i64, end: i64) -> None:
    last = max(buf.rfind(b"\n" + _TRACEBACK, at, end) + 1, at)
    group = buf.rfind(b"  " + _GROUP, last, end) if not starts_with(buf, last, end, _GROUP) else last
    raised = _RAISED_GROUP.search(buf, group, end) if group >= 0 else _RAISED.search(buf, last, end)
    if raised is not None:
        start: i64 = raised.end()
        # With `stack_info`, the logger's own stack follows the exception.
        logged_at = buf.find(b"\nStack (most recent call last):", start, end)
        end = find(buf, start, end, NEWLINE) if group >= 0 else logged_at if logged_at >= 0 else end
        _read_heading(record, buf, start, end, True)


def _join_heading(record: Record, stack: Field) -> None:
    """Complete a stack that starts with a frame. Quarkus and `console.error` print the exception in the message."""
    body = record.body
    # Java indents a frame with a tab, and its types have packages, which the words of a message lack.
    pattern = _JAVA_HEADING if stack.buf[stack.start] == TAB else _HEADING
    heading = pattern.search(body.buf, body.start, body.end) if body.kind == TEXT else None
    if heading is None:
        return
    start: i64 = heading.start()
    _read_heading(record, body.buf, start, body.end, True)
    _prepend(stack, body.buf[start : body.end])
    if record.dialect is QUARKUS and start - 2 > body.start and ends_with(body.buf, body.start, start, b": "):
        body.end = start - 2


def _prepend(stack: Field, heading: bytes) -> None:
    text = padded(heading + b"\n" + stack.text())
    stack.set_text(text, 0, text_end(text))


def _read_heading(record: Record, buf: bytes, at: i64, end: i64, has_frames: bool) -> bool:
    """Read `TYPE: MESSAGE`. Without frames to show that it is an exception, the type's name must show it."""
    end = trim_blanks(buf, at, end)
    start = type_start(buf, at, end)
    name_end = type_end(buf, start, end)
    if name_end < 0:
        return False
    has_message = name_end < end and buf[name_end] != NEWLINE
    if not has_frames and not (is_error_name(buf, start, name_end) or is_class_name(buf, start, name_end)):
        return False
    if not has_frames and not has_message and name_end < end:
        return False
    _add(record, record.names.error_type, buf, start, name_end)
    if has_message:
        _add(record, record.names.error, buf, skip_blanks(buf, find(buf, name_end, end, ord(":")) + 1, end), end)
    if record.dialect is BARE_STACK:
        record.set_body(buf, at, end)
    return True
