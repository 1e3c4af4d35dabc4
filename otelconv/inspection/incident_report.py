"""Lays out the sections of `inspect` that say what went wrong and what was slow."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from otelconv.inspection.incidents import Incident
from otelconv.inspection.latencies import RequestGroup, Start
from otelconv.inspection.text import (
    BAD,
    DOUBTFUL,
    FAINT,
    INDENT,
    clock,
    date,
    duration,
    heading,
    line,
    shortened,
    table,
    time_range,
)

_SHOWN = 9  # With these, the section fits a screen of 40 lines.
_CLOCK_WIDTH = len("00:00:00 ")


def what_went_wrong(incidents: list[Incident], command: Sequence[str], width: int, verbose: bool) -> Iterator[Text]:
    """Draw each incident as an interval on one time axis. `command` is `otelconv show` with the run's own input."""
    shown = incidents if verbose else _weightiest(incidents)
    if not shown:
        return
    first, last = shown[0].first, max(incident.last for incident in shown)
    more = f"; {len(shown)} of {len(incidents)}, -v lists all" if len(shown) < len(incidents) else ""
    yield heading("What went wrong", f"{time_range(first, last)} UTC{more}")
    margin = INDENT + " " * _CLOCK_WIDTH
    columns = width - len(margin)
    day = date(first)
    for incident in shown:
        if date(incident.first) != day:
            yield line(INDENT, (day := date(incident.first), "bold"))
        start, end = (
            (time - first) * (columns - 1) // max(last - first, 1) for time in (incident.first, incident.last)
        )
        style = DOUBTFUL if incident.kind in ("shared failure", "condition", "event") else BAD
        bar = ("·" * start, FAINT), ("█" * (end - start + 1), style), ("·" * (columns - end - 1), FAINT)
        yield line(INDENT, clock(incident.first), " ", *bar)
        yield line(margin, (shortened(incident.title, columns, 0.75), "bold"))
        if incident.detail:
            yield line(margin, shortened(incident.detail, columns, 0.6))
        for part in incident.parts if verbose else ():
            yield _uncut(line(margin, INDENT, (part[:300], FAINT)))
        yield suggestion(margin, *command, *incident.show)


def suggestion(margin: str, *words: str) -> Text:
    return _uncut(line(margin, (shlex.join(words), "cyan")))


def _uncut(text: Text) -> Text:
    text.overflow = "ignore"
    return text


def _weightiest(incidents: list[Incident]) -> list[Incident]:
    """Choose by weight, which falls for each further incident of a kind, so that no kind hides the others."""
    seen: Counter[str] = Counter()
    weights = {}
    for incident in sorted(incidents, key=lambda incident: -incident.weight):
        weights[id(incident)] = incident.weight - 3 * seen[incident.kind]
        seen[incident.kind] += 1
    chosen = set(sorted(weights, key=lambda key: -weights[key])[:_SHOWN])
    return [incident for incident in incidents if id(incident) in chosen]


def slow_requests(groups: list[RequestGroup], command: Sequence[str], width: int) -> list[Text]:
    if not groups:
        return []
    rows = []
    for group in groups:
        part, millis = max(("etcd", group.etcd_ms), ("webhook", group.webhook_ms), key=lambda each: each[1])
        rows.append(
            [
                line(INDENT, shortened(group.user, (width - 46) // 2, 0)),
                line(shortened(f"{group.verb} {group.resource}", (width - 46) // 2 + 2)),
                line(f"{group.slow:,}"),
                line((f"{group.failed:,}", BAD if group.failed else FAINT)),
                line(duration(group.duration_ms)),
                line((f"{part} {duration(millis)}" if millis else "", FAINT)),
            ]
        )
    titles = (line((title, FAINT)) for title in ("", "slow", "failed", "slowest", "of that"))
    lines = table([line(("Slow requests", "bold")), *titles], rows, right=[2, 3, 4])
    return [*lines, suggestion(INDENT, *command, f"--where=trace_id={groups[0].trace_id}")]


def slowest_starts(title: str, starts: list[Start], width: int) -> list[Text]:
    rows = [
        [
            line(INDENT, (shortened(start.object, width - 44, 0.3), "" if start.error is None else BAD)),
            line(duration(start.duration_ms)),
            line((shortened(f"{duration(start.step_ms)} {start.step}", 30, 0.75) if start.step else "", FAINT)),
        ]
        for start in starts
    ]
    return (
        table([line((title, "bold")), line(("took", FAINT)), line(("longest step", FAINT))], rows, [1]) if rows else []
    )
