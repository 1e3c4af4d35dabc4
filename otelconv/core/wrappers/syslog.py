"""The prefix of the journal's short forms and of syslog, `TIME host tag[pid]: `, and that of RFC 5424."""

import re
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.columns import MONTH_INITIALS
from otelconv.core.dialects.node import SYSLOG_SEVERITIES
from otelconv.core.dialects.table import Dialects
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
    skip_digits,
    skip_one_space,
    skip_word,
    starts_with,
)
from otelconv.core.time.timestamps import EXACT
from otelconv.core.wrappers.kinds import NOT_WRAPPED, UNWRAPPED, Wrapper, WrapperState

_CONTROL: Final = re.compile(rb"#01[12](?=(\d?))")


@final
class _Journal(Wrapper):
    def unwrap(self, state: WrapperState, line: Line) -> i64:
        return unwrap_journal(state, line, state.timestamp.read_month_first(line.buf, line.start, line.end))


@final
class _Syslog(Wrapper):
    """A line that starts with a priority, such as `<30>`, whose lowest three bits are the severity."""

    def unwrap(self, state: WrapperState, line: Line) -> i64:
        buf = line.buf
        close = skip_digits(buf, line.start + 1, min(line.end, line.start + len(b"<191")))
        priority = number(buf, line.start + 1, close)
        if priority < 0 or not starts_with(buf, close, line.end, b">"):
            return NOT_WRAPPED
        if starts_with(buf, close, line.end, b">1 "):
            time = close + len(b">1 ")
            after = state.timestamp.read_dated(buf, time, line.end)
            # RFC 5424 prints a dash for an unknown time.
            if not _read_rfc5424(line, after if after >= 0 else time + 1):
                return NOT_WRAPPED
            if after >= 0:
                state.set_time(line, line.stream, True)
        elif unwrap_journal(state, line, state.timestamp.read_any(buf, close + 1, line.end)) == NOT_WRAPPED:
            return NOT_WRAPPED
        line.severity = SYSLOG_SEVERITIES[priority & 7]
        return UNWRAPPED


JOURNAL: Final[Wrapper] = _Journal(MONTH_INITIALS)
SYSLOG: Final[Wrapper] = _Syslog(b"<")


def unwrap_journal(state: WrapperState, line: Line, after_time: i64) -> i64:
    """Take off the prefix whose time has just been read. `after_time` is negative if there was none."""
    start = line.start
    stream = line.stream
    if after_time < 0 or not _read_host_and_tag(line, after_time, state.dialects):
        return NOT_WRAPPED
    state.set_time(line, stream, state.timestamp.kind == EXACT or stream.zone.offset != 0)
    state.journal_stream = line.stream
    state.journal_indent = line.start - start
    _restore_controls(line)
    return UNWRAPPED


def _read_host_and_tag(line: Line, at: i64, dialects: Dialects) -> bool:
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
        if not ends_with(buf, tag, tag_end, b"kernel") and not dialects.kind_of(buf, text, line.end).has_header:
            return False
    line.stream = line.stream.child(UNIT, buf, at + 1 if has_host else at, tag_end)
    line.start = text
    return True


def _read_rfc5424(line: Line, at: i64) -> bool:
    """Take off `host app pid msgid `. Structured data stays in front of the text, so that it is not lost."""
    buf = line.buf
    end = min(line.end, at + 2 * MAX_NAME_BYTES)
    app_end = find(buf, find(buf, at + 1, end, SPACE) + 1, end, SPACE)
    data = find(buf, find(buf, app_end + 1, end, SPACE) + 1, end, SPACE) + 1
    if data >= end or buf[at] != SPACE:
        return False
    line.stream = line.stream.child(UNIT, buf, at + 1, app_end)
    line.start = skip_one_space(buf, data + 1, line.end) if buf[data] == ord("-") else data
    _restore_controls(line)
    return True


def _restore_controls(line: Line) -> None:
    """rsyslog writes a tab as `#011` and a newline as `#012`. A single one before a digit is more likely a number."""
    buf = line.buf
    at = find_text(buf, line.start, line.end, b"#01")
    if at == line.end:
        return
    text = line.text()
    found = _CONTROL.findall(text)
    if len(found) > 1 or (found and (at == line.start or not found[0])):
        line.replace(text.replace(b"#011", b"\t").replace(b"#012", b"\n"))
