"""The journal's short forms and syslog: `TIME host tag[pid]: text`, and RFC 5424."""

import re
from typing import Final

from mypy_extensions import i64

from otelconv.core.dialects.shapes import NOTE, Dialects
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.lines import UNIT, Line
from otelconv.core.scan import (
    SPACE,
    ends_with,
    find,
    find_either,
    find_text,
    is_letter,
    number,
    skip,
    skip_digits,
    skip_word,
    starts_with,
)

# By syslog severity, from emergency to debug, as the OpenTelemetry data model maps them.
_SEVERITIES: Final = bytes([21, 19, 18, 17, 13, 10, 9, 5])
_CONTROL: Final = re.compile(rb"#01[12](?=(\d?))")


def after_priority(buf: bytes, at: i64, end: i64) -> tuple[i64, i64]:
    """The position after `<30>`, or -1, and the severity that it states."""
    close = skip_digits(buf, at + 1, min(end, at + 4))
    priority = number(buf, at + 1, close)
    if priority < 0 or not starts_with(buf, close, end, b">"):
        return -1, 0
    return close + 1, _SEVERITIES[priority & 7]


def read_journal_prefix(line: Line, at: i64, dialects: Dialects) -> bool:
    """`at` is just past the time."""
    buf = line.buf
    end = min(line.end, at + MAX_NAME_BYTES)
    host_end = skip_word(buf, at + 1, end)
    if at >= end or buf[at] != SPACE or host_end == at + 1 or host_end >= end:
        return False
    has_host = buf[host_end] == SPACE
    tag = host_end + 1 if has_host else at + 1
    tag_end = find_either(buf, tag, end, ord("["), ord(":"))
    if tag_end == tag or tag_end == end or find(buf, tag, tag_end, SPACE) < tag_end:
        return False
    colon = tag_end
    if buf[tag_end] == ord("["):
        colon = skip_digits(buf, tag_end + 1, end) + 1
        if colon == tag_end + 2 or not starts_with(buf, colon - 1, end, b"]:"):
            return False
    elif not has_host or dialects.is_level(buf, at + 1, host_end):
        return False
    if colon + 1 < line.end and buf[colon + 1] != SPACE:
        return False
    text = min(colon + 2, line.end)
    # Without a pid, `TIME word word: text` is as likely to be a program's own line.
    if colon == tag_end and not is_letter(buf[line.start]) and buf[line.start] != ord("<"):
        if not ends_with(buf, tag, tag_end, b"kernel") and dialects.shape_of(buf, text, line.end) <= NOTE:
            return False
    line.stream = line.stream.child(UNIT, buf, at + 1 if has_host else at, tag_end)
    line.start = text
    return True


def read_rfc5424(line: Line, at: i64) -> bool:
    """`host app pid msgid [data] text`. Structured data stays in front of the text, so that it is not lost."""
    buf = line.buf
    end = min(line.end, at + 2 * MAX_NAME_BYTES)
    app_end = find(buf, find(buf, at + 1, end, SPACE) + 1, end, SPACE)
    data = find(buf, find(buf, app_end + 1, end, SPACE) + 1, end, SPACE) + 1
    if data >= end or buf[at] != SPACE:
        return False
    line.stream = line.stream.child(UNIT, buf, at + 1, app_end)
    line.start = skip(buf, data + 1, min(line.end, data + 2), SPACE) if buf[data] == ord("-") else data
    restore_controls(line)
    return True


def restore_controls(line: Line) -> None:
    """rsyslog writes a tab as `#011` and a newline as `#012`. A single one before a digit is more likely a number."""
    buf = line.buf
    at = find_text(buf, line.start, line.end, b"#01")
    if at == line.end:
        return
    text = line.text()
    found = _CONTROL.findall(text)
    if len(found) > 1 or (found and (at == line.start or not found[0])):
        line.replace(text.replace(b"#011", b"\t").replace(b"#012", b"\n"))
