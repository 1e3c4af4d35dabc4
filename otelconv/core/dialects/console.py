"""zap's console encoder: time, level, [logger], [caller], [function], message, [fields], with tabs between."""

import re
from typing import Final

from mypy_extensions import i64

from otelconv.core.dialects.callers import add_caller, caller_colon
from otelconv.core.dialects.kinds import BROKEN, COMPLETE, CUT_SHORT, FREE_TEXT, NO_MATCH, RAN_OUT
from otelconv.core.dialects.levels import read_level
from otelconv.core.dialects.pairs import read_pairs
from otelconv.core.dialects.values import read_members
from otelconv.core.record import DAMAGED, TEXT, Dialect, Record
from otelconv.core.scan import (
    NEWLINE,
    QUOTE,
    SPACE,
    TAB,
    find,
    find_either,
    find_last,
    padded,
    skip,
    skip_blanks,
    skip_word,
    starts_with,
    text_end,
)
from otelconv.core.time.timestamps import ParsedTimestamp

# A message can hold tabs and JSON too; each try at reading fields may run to the end of the line.
_MAX_TRIES: Final = 4
_MIN_TAB_WIDTH: Final = 4
_SPACES: Final = re.compile(rb" +")

ZAP_CONSOLE: Final = Dialect("zap console")


def parse_console(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """Parse the columns after the time. `at` is the start of the level."""
    level_end = find(buf, at, end, TAB)
    if not read_level(record, buf, at, level_end):
        return NO_MATCH
    record.dialect = ZAP_CONSOLE
    start = min(level_end + 1, end)
    outcome: i64 = FREE_TEXT
    text_stop = end
    tab = find(buf, start, end, TAB)
    tries: i64 = 0
    while tab < end and tries < _MAX_TRIES:
        if buf[tab + 1] == ord("{") and buf[tab + 2] == QUOTE and tab + 2 < end:
            tries += 1
            outcome = _read_fields(record, buf, tab + 1, end)
            if outcome != FREE_TEXT:
                text_stop = tab
                break
        tab = find(buf, tab + 1, end, TAB)
    # Istio is known by its levels in lower case.
    if outcome == FREE_TEXT and buf[at] >= ord("a"):
        text_stop = _read_istio_labels(record, buf, start, end)
    _read_columns(record, buf, start, text_stop)
    return outcome


def parse_spaced_console(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    """Parse a line in which the journal, a terminal or an editor has turned the tabs into spaces.

    A copy with tabs is parsed, and the body is then taken from the line as it was printed.
    """
    line = buf[at:end]
    gaps = _column_gaps(line)
    if not gaps:
        return NO_MATCH
    starts = [0] + [after for _, after in gaps]
    ends = [before for before, _ in gaps] + [len(line)]
    text = padded(b"\t".join([line[starts[column] : ends[column]] for column in range(len(starts))]))
    outcome = parse_console(record, text, 0, text_end(text))
    if outcome != NO_MATCH:
        record.set_body(buf, at + _printed_at(gaps, record.body.start), at + _printed_at(gaps, record.body.end))
    if record.glued_at:
        record.glued_at = at + _printed_at(gaps, record.glued_at)
    return outcome


def _column_gaps(line: bytes) -> list[tuple[int, int]]:
    """Return the runs of spaces that were tabs: those as wide as the first, and those that end at a tab stop."""
    fields = line.find(b' {"') + 1
    fragments = [run.span() for run in _SPACES.finditer(line, 0, fields or len(line))]
    if not fragments:
        return []
    level_end, first_column = fragments[0]
    width = first_column - level_end
    if width == 1 and not fields and line[:level_end].isupper():
        return []
    # Other loggers pad their levels with a space or two, and their messages have no columns.
    has_columns = width >= _MIN_TAB_WIDTH or fields > 0 or b".go:" in line
    has_stops = first_column % _MIN_TAB_WIDTH == 0
    gaps = fragments[:1]
    for before, after in fragments[1:]:
        was_tab = after - before == width or (has_stops and after % _MIN_TAB_WIDTH == 0)
        if after == fields or (has_columns and after - before > 1 and was_tab):
            gaps.append((before, after))
    return gaps


def _printed_at(gaps: list[tuple[int, int]], at: int) -> int:
    """Return where a position of the copy with tabs lies in the printed line."""
    for before, after in gaps:
        if at > before:
            at += after - before - 1
    return at


def _read_fields(record: Record, buf: bytes, start: i64, end: i64) -> i64:
    """Read the JSON column. Return FREE_TEXT, and add nothing, if the braces are only part of the message."""
    count = record.count
    at = read_members(record, buf, start, end, 0)
    if at >= 0:
        at = skip_blanks(buf, at, end)
        if at == end:
            return COMPLETE
    outcome: i64 = FREE_TEXT
    if at >= 0 and ParsedTimestamp().read_any(buf, at, end) >= 0:
        record.glued_at = at
        outcome = BROKEN
    # zap puts a space after each colon, which tells its fields from JSON in a message.
    elif starts_with(buf, find(buf, start + 2, end, QUOTE), end, b'": ') or at == RAN_OUT:
        outcome = CUT_SHORT if at == RAN_OUT else FREE_TEXT if at >= 0 and buf[at - 1] == TAB else BROKEN
    if outcome == FREE_TEXT:
        record.count = count
    else:
        record.flag = DAMAGED
    return outcome


def _read_istio_labels(record: Record, buf: bytes, start: i64, end: i64) -> i64:
    """Read a last column of `key=value`, and return where the text before it ends."""
    if find(buf, start, end, ord("=")) == end:
        return end
    tab = find_last(buf, start, end, TAB)
    equals_at = skip_word(buf, tab + 1, end)
    if tab < 0 or equals_at == tab + 1 or equals_at == end or buf[equals_at] != ord("="):
        return end
    count = record.count
    # If only one word stands before it, that word is the logger and this column is the message.
    if find(buf, start, end, TAB) < tab or find(buf, start, tab, SPACE) < tab:
        if find(buf, start, end, NEWLINE) == end and read_pairs(record, buf, tab + 1, end, False) == COMPLETE:
            return tab
    record.count = count
    record.glued_at = 0
    return end


def _read_columns(record: Record, buf: bytes, at: i64, end: i64) -> None:
    """An absent column leaves no gap, so only its look tells a logger from a caller or a message."""
    has_logger = False
    while True:
        tab = find_either(buf, at, end, TAB, NEWLINE)
        if tab == end or buf[tab] == NEWLINE:
            break
        colon = caller_colon(buf, at, tab)
        if colon >= 0:
            add_caller(record, buf, at, colon, tab)
            at = _read_function(record, buf, tab + 1, end)
            break
        if has_logger or not _is_logger(buf, at, tab) or not record.set_logger(buf, at, tab):
            break
        has_logger = True
        at = tab + 1
    record.set_body(buf, at, end)


def _is_logger(buf: bytes, at: i64, end: i64) -> bool:
    """A logger's name has at most three words, and no `:` or `=` if it has several."""
    space = find(buf, at, end, SPACE)
    if space == end:
        return True
    third_space = find(buf, find(buf, space + 1, end, SPACE) + 1, end, SPACE)
    return (
        third_space == end and skip(buf, at, end, SPACE) == at and find_either(buf, at, end, ord(":"), ord("=")) == end
    )


def _read_function(record: Record, buf: bytes, at: i64, end: i64) -> i64:
    tab = find_either(buf, at, end, TAB, SPACE)
    if tab == end or buf[tab] != TAB or find(buf, at, tab, ord(".")) >= tab - 1:
        return at
    record.add(record.names.function, TEXT, buf, at, tab)
    return tab + 1
