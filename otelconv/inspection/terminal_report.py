"""Lays out the findings of `inspect` as text for a terminal or a pipe."""

from collections.abc import Iterator, Sequence
from itertools import takewhile, zip_longest

from rich.console import Console
from rich.text import Text

from otelconv.inspection import charts, incident_report, text
from otelconv.inspection.findings import Activity, ErrorGroup, FailedReconciles, Findings, SourceFacts
from otelconv.inspection.text import BAD, DOUBTFUL, FAINT, GAP, INDENT, heading, line, shortened, table, time_range
from otelconv.terminal import quantity

MIN_WIDTH = 72
MAX_WIDTH = 160
_SOURCES = 6
_ROWS = 5
_SOURCE_COLUMNS_WIDTH = 76  # If less than this is left beside a source's times, they go on their own line.
_YEAR_BASES = {
    "option": "--year",
    "log": "a date in the log",
    "bundle": "the logs beside it",
    "file time": "the file's time",
    "now": "today's date",
}


class TerminalReport:
    """Draws each section to the terminal's width. Unless verbose, a section shows only its top rows."""

    def __init__(self, verbose: bool, show_command: Sequence[str]) -> None:
        self._show_command = show_command
        self._console = Console()
        self._width = min(max(self._console.width, MIN_WIDTH), MAX_WIDTH)
        self._verbose = verbose
        self._rows = None if verbose else _ROWS
        self.timeline_columns = self._width - charts.TIMELINE_MARGIN

    def draw(self, findings: Findings) -> str:
        sections = [
            incident_report.what_went_wrong(findings.incidents, self._show_command, self._width, self._verbose)
            if findings.records
            else (),
            charts.timeline(findings, self._width) if findings.timeline else (),
            self._errors(findings),
            self._reconciles(findings),
            incident_report.slow_requests(findings.slow_requests[: self._rows], self._show_command, self._width),
            incident_report.slowest_starts("Slowest rollouts", findings.slowest_rollouts[: self._rows], self._width),
            incident_report.slowest_starts(
                "Slowest pod starts", findings.slowest_pod_starts[: self._rows], self._width
            ),
            self._traces(findings),
            self._busiest(findings),
            self._sources(findings.sources),
            self._unparsed(findings),
            () if findings.exact else [line(("Too many kinds to keep them all: counts are lower bounds.", DOUBTFUL))],
        ]
        lines = [row for section in map(list, sections) if section for row in (*section, Text())]
        for row in lines:
            row.rstrip()
            if row.overflow != "ignore":  # A command must stay whole, to be copied.
                row.truncate(self._width, overflow="ellipsis")
        with self._console.capture() as capture:
            self._console.print(Text("\n").join(lines), soft_wrap=True, end="\n" if lines else "")
        return capture.get()

    def _sources(self, sources: list[SourceFacts]) -> Iterator[Text]:
        if not sources:
            return
        shown = sources if self._verbose else _most_notable(sources)
        folder = _common_folder(sources)
        skip = len(folder) + 1 if folder else 0
        yield heading("Sources", f"in {shortened(folder, self._width - 12, 0)}" if folder else "")
        ranges = [time_range(source.first, source.last) if source.first else "" for source in shown]
        is_wide = self._width - max(map(len, ranges)) >= _SOURCE_COLUMNS_WIDTH
        dialects_width = min(max(len("dialects"), *(len(", ".join(source.dialects)) for source in shown)), 18)
        records_width = max(len("records"), *(len(f"{source.records:,}") for source in shown))
        free = self._width - dialects_width - records_width - 4 * len(GAP)
        free -= max(len("time, UTC"), *map(len, ranges)) + len(GAP) if is_wide else 0
        spare = max(free // 3, free - max(len(source.path) - skip for source in shown))
        service_width = max(min(max(len(source.service) for source in shown), spare), len("writer"))
        rows = [
            [
                line(shortened(source.path[skip:], free - service_width, 0.5)),
                line((shortened(source.service, service_width), "bold")),
                line(shortened(", ".join(source.dialects), dialects_width)),
                line(f"{source.records:,}"),
                line((times if is_wide else "", FAINT)),
            ]
            for source, times in zip(shown, ranges, strict=True)
        ]
        titles = "", "writer", "dialects", "records", "time, UTC" if is_wide else ""
        header, *lines = table([line((title, FAINT)) for title in titles], rows, right=[3])
        yield line(INDENT, header)
        for row, source, times in zip(lines, shown, ranges, strict=True):
            yield line(INDENT, row)
            yield from self._source_notes(source, "" if is_wide else times)
        if len(shown) < len(sources):
            more = quantity(len(sources) - len(shown), "more source")
            yield line(INDENT, (f"and {more}, smaller or with fewer flaws; -v lists them", FAINT))

    def _source_notes(self, source: SourceFacts, times: str) -> Iterator[Text]:
        notes = [times] if times else []
        if source.year_basis:
            notes.append(f"year from {_YEAR_BASES[source.year_basis]}")
        if source.files > 1:
            notes.append(f"{source.files:,} files")
        if notes:
            yield line(INDENT * 2, (", ".join(notes), FAINT))
        if source.damaged:
            yield line(INDENT * 2, (f"{source.damaged:,} damaged", DOUBTFUL))
        if source.unparsed:
            share = f"{source.unparsed_share:.1%}" if source.unparsed_share >= 0.001 else "under 0.1%"
            yield line(INDENT * 2, (f"{source.unparsed:,} unparsed ({share})", DOUBTFUL))
            for sample in source.unparsed_samples[: None if self._verbose else 1]:
                yield line(INDENT * 2, ("│ ", DOUBTFUL), sample)

    def _unparsed(self, findings: Findings) -> Iterator[Text]:
        """The samples under each source suffice unless they leave out some of the unparsed records."""
        total = sum(source.unparsed for source in findings.sources)
        if total <= 1 or not (shown := findings.unparsed[: self._rows]):
            return
        yield heading(
            "Unparsed", f"{total:,} of {quantity(findings.records, 'record')}; a mapping can add their format"
        )
        digits = len(f"{shown[0].count:,}")
        for group in shown:
            who = shortened(group.service, self._width // 3)
            yield line(INDENT, (f"{group.count:>{digits},}", DOUBTFUL), GAP, (who, "bold"), GAP, group.line)

    def _errors(self, findings: Findings) -> Iterator[Text]:
        if shown := findings.errors[: self._rows]:
            total = sum(column.records.get(name, 0) for column in findings.timeline for name in ("error", "fatal"))
            kinds = ("" if findings.exact else "at least ") + quantity(findings.error_groups, "kind")
            yield heading("Top errors", f"{quantity(total, 'record')} of {kinds}")
        for group in shown:
            yield from self._failure(group, shown[0].count, group.service, group.message)

    def _reconciles(self, findings: Findings) -> Iterator[Text]:
        if shown := findings.failed_reconciles[: self._rows]:
            yield heading("Failed reconciles", f"{findings.reconciles_failed:,} of {findings.reconciles:,}")
        for group in shown:
            yield from self._failure(group, shown[0].count, group.controller or group.service, group.object)

    def _failure(self, group: ErrorGroup | FailedReconciles, most: int, who: str, what: str) -> Iterator[Text]:
        digits = len(f"{most:,}")
        margin = " " * (len(INDENT + GAP) + digits)
        free = self._width - len(margin)
        who = shortened(who, free // 3)
        what, error = text.gist(what), text.gist(group.error)
        if not error and len(who + GAP + what) > free:
            what, error = "", what
        # The end of a Go error names its cause.
        what = shortened(what, free - len(who + GAP), 0.6)
        yield line(INDENT, (f"{group.count:>{digits},}", BAD), GAP, (who, "bold"), GAP, what)
        if error:
            yield line(margin, (shortened(error, free, 0.6), BAD))
        when = line((time_range(group.first, group.last), FAINT))
        yield from text.one_or_two_lines(margin, when, text.trace_label(group.trace_id), self._width)

    def _busiest(self, findings: Findings) -> Iterator[Text]:
        right = _activity("namespaces", findings.namespaces[: self._rows], self._width // 2 - len(GAP))
        free = self._width - max((row.cell_len + 2 * len(GAP) for row in right), default=0)
        left = _activity("controllers", findings.controllers[: self._rows], free)
        start = max((row.cell_len + 2 * len(GAP) for row in left), default=0)
        for controller, namespace in zip_longest(left, right, fillvalue=Text()):
            yield line(controller, " " * (start - controller.cell_len), namespace)

    def _traces(self, findings: Findings) -> Iterator[Text]:
        slow = [trace for trace in findings.slowest_traces if trace.duration_ms]
        for number, trace in enumerate(slow[: self._rows]):
            yield Text() if number else heading("Slowest traces")
            yield from charts.waterfall(trace, self._width)


def _common_folder(sources: list[SourceFacts]) -> str:
    levels = zip(*(source.path.split("/")[:-1] for source in sources), strict=False)
    return "/".join(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))


def _most_notable(sources: list[SourceFacts]) -> list[SourceFacts]:
    """Choose the largest sources, and up to a third for those with the most flaws, in input order."""
    flawed = [source for source in sources if source.unparsed or source.damaged]
    flawed.sort(key=lambda source: source.unparsed + source.damaged, reverse=True)
    ranked = flawed[: _SOURCES // 3] + sorted(sources, key=lambda source: source.records, reverse=True)
    chosen = list(dict.fromkeys(map(id, ranked)))[:_SOURCES]
    return [source for source in sources if id(source) in chosen]


def _activity(title: str, activities: list[Activity], width: int) -> list[Text]:
    if not activities:
        return []
    records_width = max(len(f"{activities[0].records:,}"), len("records"))
    errors_width = max(len("errors"), *(len(f"{activity.errors:,}") for activity in activities))
    free = width - records_width - errors_width - 2 * len(GAP)
    rows = []
    for activity in activities:
        name = line(INDENT, shortened(activity.name, free - len(INDENT), 0.5))
        errors = line((f"{activity.errors:,}", BAD if activity.errors else FAINT))
        rows.append([name, line(f"{activity.records:,}"), errors])
    titles = line((f"Busiest {title}", "bold")), line(("records", FAINT)), line(("errors", FAINT))
    return table(titles, rows, right=[1, 2])
