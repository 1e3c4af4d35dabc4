"""Draws the timeline and the waterfalls of `inspect`. Both can be read without colour."""

from collections.abc import Iterator
from math import ceil

from rich.text import Text

from otelconv.core.digests.digest import SEVERITY_NAMES
from otelconv.inspection import text
from otelconv.inspection.findings import Bar, Column, Findings, Trace
from otelconv.inspection.text import BAD, DOUBTFUL, FAINT, GAP, INDENT, clock, date, line, shortened
from otelconv.inspection.timeline import BREAK_COLUMNS, DAY, HOUR, MAX_EMPTY_COLUMNS, MINUTE
from otelconv.terminal import quantity

_HEIGHTS = "▁▂▃▄▅▆▇"  # A full block would touch the row above.
_UNITS = ("day", DAY), ("hour", HOUR), ("minute", MINUTE), ("second", 1)
_BREAK = "┊".center(BREAK_COLUMNS)
_STYLES = {"fatal": "magenta", "error": BAD, "warn": DOUBTFUL, "info": "green", "debug": "blue", "trace": "blue"}
# The margin holds a severity's name and a count of up to a billion.
TIMELINE_MARGIN = 22
_MAX_BARS = 12
_MAX_INDENTS = 6
_DURATION_WIDTH = 9


def timeline(findings: Findings, width: int) -> Iterator[Text]:
    step = findings.timeline_step_seconds
    step_name = next(quantity(step // size, unit) for unit, size in _UNITS if step >= size)
    yield text.heading("Timeline", f"{step_name} a column, UTC; each row has its own scale")
    slots = _slots(findings.timeline, step * 10**9)
    totals = {name: sum(column.records.get(name, 0) for column in findings.timeline) for name in SEVERITY_NAMES}
    digits = len(f"{max(totals.values()):,}")
    for name in reversed(SEVERITY_NAMES):
        if totals[name]:
            yield line(INDENT, f"{name:<5} {totals[name]:>{digits},}", GAP, _sparkline(slots, name))
    margin = " " * (len(INDENT) + 6 + digits + len(GAP))
    for labels in _axis(slots, step, width - len(margin)):
        yield line(margin, (labels, FAINT))


def _slots(columns: list[Column], step: int) -> list[Column | None]:
    """Return one column for each character of a row, with None where a long gap is drawn as a break."""
    slots: list[Column | None] = []
    expected = columns[0].start
    for column in columns:
        empty = range(expected, column.start, step)
        slots += [None] * BREAK_COLUMNS if len(empty) > MAX_EMPTY_COLUMNS else [Column(start, {}) for start in empty]
        slots.append(column)
        expected = column.start + step
    return slots


def _sparkline(slots: list[Column | None], severity: str) -> Text:
    peak = max(slot.records.get(severity, 0) for slot in slots if slot)
    row = Text()
    for at, slot in enumerate(slots):
        if slot and (count := slot.records.get(severity)):
            row.append(_HEIGHTS[ceil(count / peak * len(_HEIGHTS)) - 1], _STYLES.get(severity))
        elif slot:
            row.append("·", FAINT)
        elif slots[at - 1]:
            row.append(_BREAK, FAINT)
    return row


def _axis(slots: list[Column | None], step: int, free: int) -> list[str]:
    """Return a row of times and one of dates. A label starts under its column, and a date shows when it changes."""
    clocks = dates = last_date = ""
    for at, slot in enumerate(slots):
        if slot is None:
            continue
        # The first column after a break is labelled, and others only where that leaves space for it.
        is_start = not at or slots[at - 1] is None
        if at and (len(clocks) + (1 if is_start else 5) > at or (not is_start and None in slots[at : at + 8])):
            continue
        label = date(slot.start) if step >= DAY else clock(slot.start)[: 5 if step >= MINUTE else 8]
        is_new_day = step < DAY and date(slot.start) != last_date
        if at + (10 if is_new_day else len(label)) > free or (is_new_day and at and len(dates) >= at):
            continue
        clocks = clocks.ljust(at) + label
        if is_new_day:
            last_date = date(slot.start)
            dates = dates.ljust(at) + last_date
    return [labels for labels in (clocks, dates) if labels]


def waterfall(trace: Trace, width: int) -> Iterator[Text]:
    name_width = min(width * 2 // 5, 44)
    free = width - len(INDENT) - name_width - _DURATION_WIDTH - len(GAP)
    when = f"{date(trace.start)} {clock(trace.start)}"
    about = line((trace.service, "bold"), GAP + trace.object if trace.object else "")
    yield from text.one_or_two_lines(INDENT, about, line((when, FAINT), GAP, text.trace_label(trace.trace_id)), width)
    scale = free / (max(bar.offset_ms + bar.duration_ms for bar in trace.spans) or 1)
    shown = _most_notable(trace.spans)
    for bar in shown:
        indent = INDENT * min(bar.depth, _MAX_INDENTS)
        name = line(shortened(indent + bar.name, name_width, 0.7))
        name.pad_right(name_width - name.cell_len)
        offset = min(int(bar.offset_ms * scale), free - 1)
        cells = min(round(bar.duration_ms * scale), free - offset)
        style = BAD if bar.error is not None else "blue"
        drawn = " " * offset + ("━" * cells or "╴")
        yield line(INDENT, name, text.duration(bar.duration_ms).rjust(_DURATION_WIDTH), GAP, (drawn, style))
        # A root repeats the error of the step that failed, which is the more useful place to read it.
        if bar.error is not None and (bar.depth or not any(step.depth and step.error == bar.error for step in shown)):
            yield line(INDENT, (shortened(f"{indent}  ✗ {bar.error}", width - len(INDENT), 0.4), BAD))
    if len(shown) < len(trace.spans):
        yield line(INDENT, (f"and {quantity(len(trace.spans) - len(shown), 'shorter span')}", FAINT))


def _most_notable(bars: list[Bar]) -> list[Bar]:
    """Choose the failed spans and then the longest ones, keeping their order."""
    ranked = sorted(range(len(bars)), key=lambda at: (bars[at].error is None, -bars[at].duration_ms))
    return [bars[at] for at in sorted(ranked[:_MAX_BARS])]
