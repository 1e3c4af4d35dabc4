"""Lays out the sections of `inspect` that say what went wrong and what was slow."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil

from rich.text import Text

from otelconv.core.resource import RANDOM_CHARACTER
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
    gist,
    heading,
    line,
    shortened,
    table,
    time_range,
)

_SCREEN_ROWS = 40
_MIN_SHOWN = 5  # A long path makes every command wrap, which must not crowd out the incidents.
_TITLE_MARGIN = 64  # The clock and a title of usual length take this many columns.
_MARGIN = INDENT * 2


def what_went_wrong(incidents: list[Incident], command: Sequence[str], width: int, verbose: bool) -> Iterator[Text]:
    """Draw each incident as an interval on one time axis. `command` is `otelconv show` with the run's own input."""
    if not incidents:
        yield heading("What went wrong", "no restart, crash or shared failure was found")
        return
    shown = incidents if verbose else _one_screen(incidents, command, width)
    first, last = min(incident.first for incident in shown), max(incident.last for incident in shown)
    more = f"; {len(shown)} of {len(incidents)}, -v lists all" if len(shown) < len(incidents) else ""
    yield heading("What went wrong", f"{time_range(first, last)} UTC{more}")
    day = date(first)
    for incident in shown:
        if date(incident.first) != day:
            yield line(INDENT, (day := date(incident.first), "bold"))
        yield from _describe(incident, _bar(incident, first, last, width), command, width, verbose)


def _bar(incident: Incident, first: int, last: int, width: int) -> Text:
    columns = min(width - _TITLE_MARGIN, width // 3)
    start, end = ((time - first) * (columns - 1) // max(last - first, 1) for time in (incident.first, incident.last))
    style = DOUBTFUL if incident.kind in ("shared failure", "condition", "event") else BAD
    return line(("·" * start, FAINT), ("█" * (end - start + 1), style), ("·" * (columns - end - 1), FAINT))


def _describe(incident: Incident, bar: Text, command: Sequence[str], width: int, verbose: bool) -> Iterator[Text]:
    opening, free = line(INDENT, clock(incident.first), " ", bar, " "), width - len(_MARGIN)
    title, subject = incident.title, ""
    if opening.cell_len + len(title) > width:
        title, _, subject = title.partition(": ")
    yield line(opening, (title, "bold"))
    if subject:
        yield line(_MARGIN, (shortened(subject, free, 0.3), "bold"))
    if len(incident.objects) > 1:
        yield line(_MARGIN, (_listed([name.rpartition("/")[2] for name in incident.objects], free), "bold"))
    if incident.detail:
        yield line(_MARGIN, shortened(gist(incident.detail), free, 0.6))
    for part in incident.parts if verbose else ():
        yield _uncut(line(_MARGIN, INDENT, (part[:300], FAINT)))
    yield suggestion(_MARGIN, *command, *incident.show)


def _listed(names: list[str], width: int) -> str:
    """Name the workloads of as many pods as fit, and count the rest."""
    workloads = [name if count == 1 else f"{name} ({count})" for name, count in Counter(map(_workload, names)).items()]
    text = workloads.pop(0)
    while workloads and len(f"{text}, {workloads[0]}{' and 999 more' * (len(workloads) > 1)}") <= width:
        text += f", {workloads.pop(0)}"
    return f"{text} and {len(workloads)} more" if workloads else text


def _workload(pod: str) -> str:
    return re.sub(f"(-{RANDOM_CHARACTER}{{6,10}})?-{RANDOM_CHARACTER}{{5}}$", "", pod)


def suggestion(margin: str, *words: str) -> Text:
    return _uncut(line(margin, (shlex.join(words), "cyan")))


def _uncut(text: Text) -> Text:
    text.overflow = "ignore"
    return text


def _one_screen(incidents: list[Incident], command: Sequence[str], width: int) -> list[Incident]:
    """Choose by weight, which falls for each further incident of a kind, so that no kind hides the others."""
    seen: Counter[str] = Counter()
    weights = {}
    for incident in sorted(incidents, key=lambda incident: -incident.weight):
        weights[id(incident)] = incident.weight - 3 * seen[incident.kind]
        seen[incident.kind] += 1
    chosen: set[int] = set()
    days = set()  # The heading takes one row, and each further day another.
    rows = 0
    for incident in sorted(incidents, key=lambda incident: -weights[id(incident)]):
        lines = _describe(incident, _bar(incident, incident.first, incident.last, width), command, width, False)
        rows += sum(ceil(row.cell_len / width) if row.overflow == "ignore" else 1 for row in lines)
        days.add(date(incident.first))
        if rows + len(days) > _SCREEN_ROWS and len(chosen) >= _MIN_SHOWN:
            break
        chosen.add(id(incident))
    return [incident for incident in incidents if id(incident) in chosen]


def slow_requests(groups: list[RequestGroup], command: Sequence[str], width: int) -> list[Text]:
    if not groups:
        return []
    rows = []
    users = [shortened(group.user, (width - 46) // 2, 0) or "unknown user" for group in groups]
    free = width - 44 - max(map(len, users))
    for group, user in zip(groups, users, strict=True):
        part, millis = max(("etcd", group.etcd_ms), ("webhook", group.webhook_ms), key=lambda each: each[1])
        rows.append(
            [
                line(INDENT, user),
                line(shortened(f"{group.verb} {group.resource}", free)),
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
            line(INDENT, (shortened(start.object, width - 45, 0.3), "" if start.error is None else BAD)),
            line(duration(start.duration_ms)),
            line((shortened(f"{duration(start.step_ms)} {start.step}", 30, 0.75) if start.step else "", FAINT)),
        ]
        for start in starts
    ]
    return (
        table([line((title, "bold")), line(("took", FAINT)), line(("longest step", FAINT))], rows, [1]) if rows else []
    )
