"""The closing summary: it accounts for every line, and says what was skipped and what was assumed."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from otelconv.core.counts import Counts
from otelconv.jobs.report import Report
from otelconv.terminal import printable

# Some backends take nothing older than this, and others less, without saying so.
OLD_SECONDS = 3600
_MAX_NAMED = 10
_YEAR_BASES = {
    "option": "as --year says",
    "log": "from a full date in the log",
    "file time": "from the file's time; --year overrides it",
    "now": "from today's date; --year overrides it",
}


def quantity(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(nanos: int) -> str:
    return datetime.fromtimestamp(nanos // 10**9, UTC).strftime("%Y-%m-%d %H:%M:%SZ")


def span_of_time(seconds: float) -> str:
    for unit, size in ("day", 86400), ("hour", 3600), ("minute", 60):
        if abs(seconds) >= 2 * size:
            return quantity(round(abs(seconds) / size), unit)
    return quantity(round(abs(seconds)), "second")


def describe_counts(counts: Counts, origin: str = "", replayed: int = 0) -> Iterator[str]:
    made = quantity(counts.records, "record") + (f" and {quantity(counts.spans, 'span')}" if counts.spans else "")
    yield f"Read {quantity(counts.lines, 'line')}{origin}: {made}."
    lines = {
        "start an entry": counts.entries - counts.glued,
        "continue one": counts.continuing,
        "are blank": counts.blank,
        "are a dump's markers and API objects": counts.not_log,
    }
    if counts.lines != counts.entries:
        yield "  Lines: " + _listed(lines) + "."
    notes = {
        "separated from the line that they were glued to": counts.glued,
        "converted earlier": replayed,
        "unparsed": counts.unparsed,
        "damaged": counts.damaged,
        "parts of entries too large for one": counts.split,
        "left out by the filters": counts.filtered,
    }
    if any(notes.values()):
        yield "  Records: " + _listed(notes) + "."
    if counts.masked:
        yield f"  Masked: {quantity(counts.masked, 'secret')}."


def describe(report: Report, verbose: bool) -> Iterator[str]:
    counts = report.counts
    files = sum(source.files for source in report.sources)
    yield from describe_counts(counts, f" from {quantity(files, 'file')}", report.replayed_records)
    if counts.newest:
        yield f"  Time: {moment(counts.oldest)} to {moment(counts.newest)}."
    if report.shift_ns:
        direction = "forward" if report.shift_ns > 0 else "back"
        yield f"  Shifted {direction} by {span_of_time(report.shift_ns / 1e9)}, to end at {moment(counts.newest + report.shift_ns)}."
    years = Counter((s.year, s.year_basis) for s in report.sources if s.counts.year_assumed and s.year_basis)
    for (year, basis), sources in years.most_common(_MAX_NAMED):
        yield f"  Year: {year} assumed for {quantity(sources, 'source')}, {_YEAR_BASES[basis]}."
    yield from _describe_skipped(report, verbose)


def describe_age(report: Report) -> Iterator[str]:
    age = time.time() - int(report.counts.oldest + report.shift_ns) / 1e9
    if report.counts.oldest and age > OLD_SECONDS:
        advice = "Widen the time range of your queries" + ("." if report.shift_ns else ", or send with --shift-time.")
        yield f"The oldest record is {span_of_time(age)} old. Many backends drop or hide old records and still accept them."
        yield advice


def describe_progress(report: Report) -> str:
    finished = sum(source.finished for source in report.sources)
    share = f", {report.bytes_read / report.bytes_in_all:.0%} of the bytes" if report.bytes_in_all else ""
    return f"after {finished:,} of {quantity(len(report.sources), 'source')}{share}"


def _describe_skipped(report: Report, verbose: bool) -> Iterator[str]:
    skipped = [item for item in report.skipped if not item.failed]
    if not skipped:
        return
    reasons = ", ".join(f"{reason} ({count:,})" for reason, count in Counter(i.reason for i in skipped).most_common())
    listed = skipped if verbose else [item for item in skipped if item.named]
    hint = "; -v lists them" if len(listed) < len(skipped) else ""
    yield f"  {quantity(len(skipped), 'file')} skipped: {reasons}{hint}."
    for item in listed:
        yield f"    {printable(item.path)}: {item.reason}"


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
