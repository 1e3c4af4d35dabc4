"""Recognises the single lines of Java's, .NET's, Node's, Python's and Rust's stacks. stacks.py puts them together."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.kinds import TEXT_BYTES, LineKind
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.record import Dialect, Record
from otelconv.core.scan import (
    NEWLINE,
    QUOTE,
    RETURN,
    SPACE,
    ends_with,
    find,
    find_either,
    find_last,
    find_text,
    is_digit,
    is_letter,
    is_word,
    skip_blanks,
    skip_digits,
    starts_with,
)

BARE_STACK: Final = Dialect("stack trace")

_JAVA_THREAD: Final = b'Exception in thread "'
_UNHANDLED: Final = [b"Unhandled exception. ", b"Unhandled Exception: "]
_PREFIXES: Final = [
    *_UNHANDLED,
    b"Caused by: ",
    b"caused by: ",
    b"Suppressed: ",
    b"Wrapped by: ",
    b"---> ",
    b"Uncaught ",
]
_SCRIPT_SUFFIXES: Final = [b".js", b".mjs", b".cjs", b".ts"]
_FRAME_ENDS: Final = [b"<anonymous>", b"<anonymous>)", b"(native)"]


def type_start(buf: bytes, at: i64, end: i64) -> i64:
    """Return the position after a prefix such as `Caused by: `, or `at`."""
    if starts_with(buf, at, end, _JAVA_THREAD):
        return min(find(buf, at + len(_JAVA_THREAD), end, QUOTE) + 2, end)
    for prefix in _PREFIXES:
        if buf[at] == prefix[0] and starts_with(buf, at, end, prefix):
            return at + len(prefix)
    return at


def type_end(buf: bytes, at: i64, end: i64) -> i64:
    """Return the end of the type in `TYPE`, `TYPE: text`, Node's `TYPE [CODE]: text` or .NET's `TYPE (111): text`.

    Return -1 for a line of any other form.
    """
    if at >= end or not (is_letter(buf[at]) or buf[at] == ord("_")):
        return -1
    limit = min(end, at + MAX_NAME_BYTES)
    while at < limit:
        byte: i64 = buf[at]
        if byte == ord("<") and starts_with(buf, at, limit, b"<locals>"):
            at += len(b"<locals>")
        elif is_word(byte) or byte == ord("$") or byte == ord("+") or byte == ord("`"):
            at += 1
        else:
            break
    colon = at
    if starts_with(buf, at, end, b" [") or starts_with(buf, at, end, b" ("):
        colon = find_either(buf, at, limit, ord("]"), ord(")")) + 1
    elif at == end or buf[at] == NEWLINE or buf[at] == RETURN:
        return at
    return at if colon < end and buf[colon] == ord(":") and (colon + 1 == end or buf[colon + 1] <= SPACE) else i64(-1)


def is_class_name(buf: bytes, start: i64, end: i64) -> bool:
    """Tell whether the name has a package, and a capital after it."""
    dot = find_last(buf, start, end, ord("."))
    return dot > start and dot + 1 < end and buf[dot + 1] >= ord("A") and buf[dot + 1] <= ord("Z")


def is_error_name(buf: bytes, start: i64, end: i64) -> bool:
    return ends_with(buf, start, end, b"Error") or ends_with(buf, start, end, b"Exception")


def is_at_frame(buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether the text is a frame of Java, .NET or Node, or a line that stands for frames or parts them."""
    if buf[at] != ord("a") and buf[at] != ord(".") and buf[at] != ord("-"):
        return False
    if starts_with(buf, at, end, b"... "):
        after = skip_digits(buf, at + 4, end)
        return after > at + 4 and (
            starts_with(buf, after, end, b" more")
            or starts_with(buf, after, end, b" common frames")
            or starts_with(buf, after, end, b" lines matching")
        )
    if not starts_with(buf, at, end, b"at "):
        return starts_with(buf, at, end, b"--- End of ")
    at += len(b"at ")
    # Java and .NET print a dotted method and its parenthesis in one word.
    opening = find_either(buf, at, end, SPACE, ord("("))
    if opening < end and buf[opening] != SPACE and find(buf, at, opening, ord(".")) < opening:
        return True
    # Node ends a frame with the line and the column, unless it has no source.
    end = end - 2 if ends_with(buf, at, end, b" {") else end
    for ending in _FRAME_ENDS:
        if ends_with(buf, at, end, ending):
            return True
    if ends_with(buf, at, end, b")"):
        end -= 1
        if starts_with(buf, at, end, b"async Promise."):
            return True
    column = _number_start(buf, at, end)
    row = _number_start(buf, at, column) if column > at else i64(-1)
    return row > at and (is_letter(buf[row - 1]) or find(buf, at, row, ord("/")) < row)


def is_script_location(buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether the line is like `/app/main.js:5`, with which Node starts to report an uncaught exception."""
    colon = _number_start(buf, at, end)
    if colon <= at or find(buf, at, colon, SPACE) < colon:
        return False
    for suffix in _SCRIPT_SUFFIXES:
        if ends_with(buf, at, colon, suffix):
            return buf[at] == ord("/") or starts_with(buf, at, colon, b"file:")
    return starts_with(buf, at, colon, b"node:") and is_letter(buf[colon - 1])


def opens_traceback(buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether one of Python's headings starts here, or a frame, since a syntax error has no heading."""
    at = skip_blanks(buf, at, end)
    if buf[at] > ord("T"):
        return False
    if starts_with(buf, at, end, b'File "'):
        return starts_with(buf, find(buf, at + len(b'File "'), end, QUOTE), end, b'", line ')
    return (
        starts_with(buf, at, end, b"Traceback (most recent call last):")
        or starts_with(buf, at, end, b"+ Exception Group Traceback (")
        or starts_with(buf, at, end, b"Stack (most recent call last):")
    )


def opens_rust_panic(buf: bytes, at: i64, end: i64) -> bool:
    return starts_with(buf, at, end, b"thread '") and find_text(buf, at, end, b"panicked at ") < end


def ends_program(buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether a stack's first line shows that the program has died of it, and not just one of its threads."""
    for opening in _UNHANDLED:
        if starts_with(buf, at, end, opening):
            return True
    is_main = starts_with(buf, at, end, b'Exception in thread "main"') or starts_with(buf, at, end, b"thread 'main'")
    return is_main or is_script_location(buf, at, end)


def _number_start(buf: bytes, start: i64, end: i64) -> i64:
    """Return the position of the colon if the text ends like `:12`, else -1."""
    at = end - 1
    while at > start and is_digit(buf[at]):
        at -= 1
    return at if at >= start and at < end - 1 and buf[at] == ord(":") else i64(-1)


@final
class _Crash(LineKind):
    """A runtime's report of an exception that nothing has caught. It never belongs to the entry before it."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        is_thread = starts_with(buf, at, end, b"Exception in thread ") or opens_rust_panic(buf, at, end)
        return is_thread or ends_program(buf, at, end)


@final
class _Exception(LineKind):
    """A line that may start a stack. If no entry takes it, it waits for the rest, and they are one entry."""

    def matches(self, scratch: Record, buf: bytes, at: i64, end: i64) -> bool:
        text = skip_blanks(buf, at, end)
        if is_at_frame(buf, text, end) or opens_traceback(buf, text, end):
            return True
        # Most lines that come here are of Go's stacks, and have a slash where no type has one.
        mark = find_either(buf, at, end, ord("/"), ord(":"))
        if text > at or (mark < end and buf[mark] == ord("/")):
            return False
        start = type_start(buf, at, end)
        name_end = type_end(buf, start, end)
        return is_error_name(buf, start, name_end) or is_class_name(buf, start, name_end)


CRASH: Final[LineKind] = _Crash("crash", b"EUtfn/", has_header=False)
EXCEPTION: Final[LineKind] = _Exception("exception", TEXT_BYTES + b" \t", has_header=False, opens_entry=False)
