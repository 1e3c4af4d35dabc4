"""The closing summary: it accounts for every line, and says what was skipped and what was assumed."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from otelconv.batch import Signal
from otelconv.core.counts import Counts
from otelconv.jobs.report import Report
from otelconv.terminal import printable, quantity

if TYPE_CHECKING:
    from otelconv.export.stats import DeliveryStats

# Some backends take nothing older than this, and others less, without saying so.
OLD_SECONDS = 3600
_MAX_NAMED = 10
_YEAR_BASES = {
    "option": "as --year says",
    "log": "from a full date in the log",
    "bundle": "from the dated logs beside it; --year overrides it",
    "file time": "from the file's time; --year overrides it",
    "now": "from today's date; --year overrides it",
}


def moment(nanos: int) -> str:
    return datetime.fromtimestamp(nanos // 10**9, UTC).strftime("%Y-%m-%d %H:%M:%SZ")


def rough_duration(seconds: float) -> str:
    for unit, size in ("day", 86400), ("hour", 3600), ("minute", 60):
        if abs(seconds) >= 2 * size:
            return quantity(round(abs(seconds) / size), unit)
    return quantity(round(abs(seconds)), "second")


def describe_counts(counts: Counts, origin: str = "", replayed: int = 0) -> Iterator[str]:
    made = quantity(counts.records, "record") + (f" and {quantity(counts.spans, 'span')}" if counts.spans else "")
    is_replay = not counts.lines and (replayed or counts.spans)
    yield f"Read {'converted data' if is_replay else quantity(counts.lines, 'line')}{origin}: {made}."
    lines = {
        "starting an entry": counts.entries - counts.glued,
        "continuing one": counts.continuing,
        "blank": counts.blank,
        "of a dump's markers and API objects": counts.not_log,
    }
    lines["still waiting for the end of an entry"] = max(counts.lines - sum(lines.values()), 0)
    if counts.lines != counts.entries - counts.glued:
        yield "  Lines: " + _listed(lines) + "."
    notes = {
        "separated from another on the same line": counts.glued,
        "converted earlier": 0 if is_replay else replayed,
        "unparsed": counts.unparsed,
        "damaged": counts.damaged,
        "split from entries too large for one": counts.split,
        "more left out by the filters": counts.filtered,
    }
    if any(notes.values()):
        yield "  Records: " + _listed(notes) + "."
    if counts.dropped:
        yield f"  Dropped: {_dropped(counts)}."
    if counts.masked:
        yield f"  Masked: {quantity(counts.masked, 'secret')}."


def describe_relayed(counts: Counts) -> str:
    """Summarise a relay, which receives records and so has no lines to account for."""
    notes = {"passed on unparsed": counts.unparsed, "damaged": counts.damaged, "split": counts.split}
    noted = f" ({_listed(notes)})" if any(notes.values()) else ""
    masked = f" Masked {quantity(counts.masked, 'secret')}." if counts.masked else ""
    masked += f" The filters left out {quantity(counts.filtered, 'record')}." if counts.filtered else ""
    masked += f" Dropped {_dropped(counts)}." if counts.dropped else ""
    return f"Made {quantity(counts.records, 'record')}{noted} and {quantity(counts.spans, 'span')}.{masked}"


def describe(report: Report, verbose: bool, wrote_spans: bool = True) -> Iterator[str]:
    counts = report.counts
    done = sum(source.files_done_earlier for source in report.sources)
    files = sum(source.files for source in report.sources) - done
    if report.requests and not (counts.lines or counts.records or counts.spans):
        # The first request failed before its task ended, so nothing has been counted.
        yield f"Stopped at the start of {quantity(files, 'file')}."
    elif files:
        yield from describe_counts(counts, f" from {quantity(files, 'file')}", report.replayed_records)
        if done:
            yield f"  Done before, as the state folder says: {quantity(done, 'other file')}."
    elif done:
        yield f"Nothing new: as the state folder says, earlier runs have sent all of {quantity(done, 'file')}."
    else:
        yield "Found no logs."
    if counts.newest:
        yield f"  Time: {moment(counts.oldest)} to {moment(counts.newest)}."
    if report.shift_ns:
        shift = f"{'forward' if report.shift_ns > 0 else 'back'} by {rough_duration(report.shift_ns / 1e9)}"
        yield f"  Shifted {shift}, to end at {moment((counts.newest_printed or counts.newest) + report.shift_ns)}."
    assumed = (source for source in report.sources if source.counts.year_assumed and source.year_basis)
    years = Counter((source.counts.first_assumed_year, source.year_basis) for source in assumed)
    for (year, basis), sources in years.most_common(_MAX_NAMED):
        yield f"  Year: {year} assumed for {quantity(sources, 'source')}, {_YEAR_BASES[basis]}."
    zones = Counter(source.counts.unknown_zone.decode() for source in report.sources if source.counts.unknown_zone)
    for zone, sources in zones.most_common(_MAX_NAMED):
        problem = f"{zone} in {quantity(sources, 'source')} is unknown or has several meanings"
        yield f"  Zone: {problem}, so UTC was assumed; --timezone overrides it."
    yield from _describe_skipped(report, verbose)
    if counts.records and not wrote_spans:
        yield "  No spans were written; --traces FILE writes them."


def describe_age(report: Report) -> Iterator[str]:
    age = time.time() - int(report.counts.oldest + report.shift_ns) / 1e9
    if report.counts.oldest and age > OLD_SECONDS:
        old = rough_duration(age)
        yield f"The oldest record is {old} old. Many backends accept old records, then drop or hide them."
        yield "Widen the time range of your queries" + ("." if report.shift_ns else ", or send with --shift-time.")


def describe_progress(report: Report) -> str:
    finished = sum(source.finished for source in report.sources)
    share = f", {report.bytes_read / report.bytes_in_all:.0%} of the bytes" if report.bytes_in_all else ""
    return f"after {finished:,} of {quantity(len(report.sources), 'source')}{share}"


def describe_delivery(stats: "DeliveryStats", backend: str) -> str:
    text = f"{backend} acknowledged {_records_and_spans(stats.delivered)}"
    if any(stats.refused.values()):
        text += f", and refused {_records_and_spans(stats.refused)}"
    if stats.retries:
        text += f", after {stats.retries:,} {'retry' if stats.retries == 1 else 'retries'}"
    text += "."
    if stats.skipped_spans:
        text += f" Left out {quantity(stats.skipped_spans, 'span')}, for which it had no endpoint."
    if stats.lost_spans:
        text += f" Dropped {quantity(stats.lost_spans, 'refused span')}."
    return printable(text)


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


def _dropped(counts: Counts) -> str:
    by_mapping = sorted(counts.dropped.items())
    return printable(", ".join(f"{quantity(count, 'record')} by the mapping {name}" for name, count in by_mapping))


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _records_and_spans(counts: dict[Signal, int]) -> str:
    amounts = (counts["logs"], "record"), (counts["traces"], "span")
    return " and ".join(quantity(count, noun) for count, noun in amounts if count) or "nothing"
