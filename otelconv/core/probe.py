"""Looks at samples of a source before it is converted: whether it is a log, when it starts, and who wrote it."""

from collections.abc import Callable
from threading import local
from typing import Any, Final, NamedTuple, final

from mypy_extensions import i64

from otelconv.core.catalogue import SAME_PERIOD, TAIL_BYTES, Catalogue, DateRange
from otelconv.core.context import ParserContext
from otelconv.core.dialects.kinds import BLANK, NO_MATCH
from otelconv.core.dialects.klog import KLOG
from otelconv.core.dialects.klog_header import read_klog_time
from otelconv.core.dialects.standalone import STANDALONE
from otelconv.core.dialects.table import parse
from otelconv.core.lines import Line, LogStream, SourceFile, lone_stream
from otelconv.core.resource import Attributes, resource_of
from otelconv.core.rules import Rules
from otelconv.core.scan import NEWLINE, find, find_text, padded, skip, starts_with, text_end, trim_line_ends, word_start
from otelconv.core.semantics.header import take_header
from otelconv.core.settings import Settings
from otelconv.core.snapshots import save_zones
from otelconv.core.time.evidence import DateEvidence
from otelconv.core.time.neighbours import weigh_first_lines
from otelconv.core.time.resolver import DateSequence, TimestampResolver
from otelconv.core.time.timestamps import ABSENT, YEARLESS, ParsedTimestamp, days_since_epoch
from otelconv.core.wrappers.identities import grafana_identity
from otelconv.core.wrappers.kinds import WrapperState
from otelconv.core.wrappers.sections import Sections, is_dump
from otelconv.core.wrappers.table import unwrap
from otelconv.core.wrappers.viewers import viewers_of

SAMPLE_BYTES: Final = 1 << 20
# The program is looked for in this many callers, each within this many bytes of its line's start.
_MAX_CALLERS: Final = 300
_MAX_CALLER_OFFSET: Final = 200
# The first or last time of a dated log is looked for in this many lines.
_EDGE_LINES: Final = 32
# This many lines at the start of a source show how its streams print their zones.
_ZONE_LINES: Final = 128
_GRAFANA_HEADER_BYTES: Final = 4096
_KLOG_PREAMBLE: Final = b"Log file created at: "
_JOURNAL_STARTS: Final = [b"-- Logs begin at ", b"-- Journal begins at "]
_WEEKDAY_BYTES: Final = len(b"Fri ")

_this_thread: Final = local()


class ProbeResult(NamedTuple):
    """The state that a source's converter starts from, and what gave its year."""

    state: dict[str, Any]
    year_basis: str  # The basis is "option", "log", "bundle", "file time" or "now".


@final
class SourceProbe:
    """Samples a source with its thread's parsers, but gives no records."""

    def __init__(self, context: ParserContext) -> None:
        self._context: Final = context
        self._timestamp: Final = ParsedTimestamp()
        self._timestamp.expects_name = True  # The probe reads only fixed forms, such as the header of a journal.
        self._file: Final = SourceFile("")
        self._selected: i64 = 0  # The sample is read with these of the mappings that are limited to some writers.
        # Only whether a wrapper has a time matters here, so any year will do for it.
        any_day = days_since_epoch(2000, 1, 1)
        resolver = TimestampResolver(None, DateSequence(any_day), any_day, 0)
        self._wrappers: Final = WrapperState(context.dialects, context.wrapper_record, resolver)

    def examine(
        self,
        path: str,
        identity: Attributes,
        stem: str,
        head: bytes,
        read_tail: Callable[[], bytes],
        latest: i64,
        live: bool,
        catalogue: Catalogue,
    ) -> ProbeResult:
        """`latest` is the file's modification time, or the present for a live stream."""
        settings = self._context.settings
        buf = padded(head)
        root = self._new_stream()
        viewers = self._wrappers.source_viewers = viewers_of(self._wrappers, head, Line(buf, 0, 0, root, self._file, 0))
        identity = (
            {**identity, **grafana_identity(self._context.redactor.cleaned(head[:_GRAFANA_HEADER_BYTES]))}
            if viewers
            else identity
        )
        self._selected = self._mappings_of(path, {"service.name": stem, **identity})
        evidence = DateEvidence(root)
        sections = Sections(root, False)
        self._collect(evidence, sections, buf, 0)
        start = evidence.start(settings.year, latest, live, catalogue)
        if not evidence.has_year() and (start.year_basis == "file time" or start.year_basis == "now"):
            tail = read_tail()[-TAIL_BYTES:]
            # The tail of a dump belongs to another pod than the end of the head does.
            if sections.stream is not root:
                sections.stream = self._new_stream()
            self._collect(evidence, sections, padded(tail), tail.find(b"\n") + 1)
            start = evidence.start(settings.year, latest, live, catalogue)

        root.zone.adopt(evidence.zone_offset())
        if evidence.first.kind != ABSENT:
            resolver = TimestampResolver(settings.zone, DateSequence(start.day), start.last_day, 0)
            latest = resolver.wrapper_time(evidence.first, root) or latest
        elif catalogue.periods and not catalogue.file_times_kept:
            latest = min(latest, i64(catalogue.periods[0].last))
        if "service.name" not in identity:
            identity = {"service.name": self._program(buf) or stem, **identity}
        state = {
            "identity": identity,
            "path": path,
            "offset": 0,
            "day": start.day,
            "last_day": start.last_day,
            "previous": max(latest, 1),
            "zone_offset": root.zone.offset,
            "zones": self._first_zones(buf, root.zone.offset),
            "source_viewers": viewers,
            "between_logs": is_dump(head),
            # A dump that has lost its start opens in the middle of an object.
            "in_object": head.startswith(b"  ") and is_dump(head),
        }
        return ProbeResult(state, start.year_basis)

    def find_dates(self, head: bytes, tail: bytes) -> DateRange | None:
        """Return the times of a log that shows its year. `tail` is empty if the end of the log has not been seen."""
        self._selected = 0
        first = self._edge_time(head.split(b"\n", _EDGE_LINES)[:_EDGE_LINES])
        if first:
            last = self._edge_time((tail or head[-TAIL_BYTES:]).rsplit(b"\n", _EDGE_LINES)[:0:-1])
            return DateRange(first, max(first, last), 1, bool(tail))
        root = self._new_stream()
        evidence = DateEvidence(root)
        self._collect(evidence, Sections(root, False), padded(head), 0)
        return evidence.dated_range()

    def count_entries(self, sample: bytes) -> tuple[int, int]:
        """Return how many lines have a log's header or wrapper, and how many are not blank."""
        buf = padded(sample)
        root = self._new_stream()
        self._selected = self._context.selector.every_mapping()  # The writer is not known yet.
        known = total = 0
        at: i64 = 0
        while at < text_end(buf):
            end = find(buf, at, text_end(buf), NEWLINE)
            line = self._unwrapped(root, buf, at, end)
            at = end + 1
            if line.kind is not BLANK or line.time:
                total += 1
            if line.time or line.stream is not root:
                known += 1
            elif line.kind.has_header and self._parse(line):
                known += self._context.record.severity != 0 or self._context.record.timestamp.kind != ABSENT
        return known, total

    def is_envelope(self, text: bytes) -> bool:
        line = Line(padded(text), 0, len(text), self._new_stream(), self._file, 0)
        return bool(text) and self._context.envelopes.open(self._wrappers, line) is not None

    def _mappings_of(self, path: str, identity: Attributes) -> i64:
        context = self._context
        if not context.selector.has_conditions:
            return 0
        resource = resource_of({**identity, **context.settings.resource})
        context.matcher.set_origin(resource.encoded, SourceFile(path).attributes, b"", -1)
        return context.selector.select(None, True).applying

    def _first_zones(self, buf: bytes, offset: i64) -> list[list[Any]]:
        root = self._new_stream()
        root.zone.adopt(offset)
        lines: list[Line] = []
        at: i64 = 0
        for _ in range(_ZONE_LINES):
            if at < text_end(buf):
                end = find(buf, at, text_end(buf), NEWLINE)
                lines.append(self._unwrapped(root, buf, at, end))
                at = end + 1
        weigh_first_lines([line for line in lines if line.kind.has_header])
        return save_zones(root)

    def _new_stream(self) -> LogStream:
        self._wrappers.timestamped = False
        self._wrappers.journal_indent = 0
        self._wrappers.source_viewers = self._wrappers.viewers = self._wrappers.label_width = 0
        self._wrappers.writer_label = b""
        return lone_stream()

    def _unwrapped(self, root: LogStream, buf: bytes, start: i64, end: i64) -> Line:
        start = skip(buf, start, end, 0)
        line = Line(buf, start, trim_line_ends(buf, start, end), root, self._file, 0)
        unwrap(self._wrappers, line)
        line.end = trim_line_ends(line.buf, line.start, line.end)
        if line.start < line.end and (inner := self._context.envelopes.open(self._wrappers, line)):
            line = inner[0]
        self._context.dialects.classify_for(line, self._selected)
        return line

    def _parse(self, line: Line) -> bool:
        context = self._context
        record = context.record
        if parse(record, line.kind, line.buf, line.start + line.indent, line.end) == NO_MATCH:
            return False
        context.roles.selected = self._selected
        context.roles.assign()
        take_header(record, context.roles)
        context.keys.evict_if_full()
        return True

    def _edge_time(self, lines: list[bytes]) -> i64:
        """Return the first full date that the next one agrees with, or the only one; 0 if a yearless one comes."""
        root = self._new_stream()
        found: i64 = 0
        for text in lines:
            line = self._unwrapped(root, padded(text), 0, len(text))
            if line.year_assumed:
                return 0
            time = line.time
            if not line.time and line.kind.has_header and self._parse(line):
                timestamp = self._context.record.timestamp
                if timestamp.kind == YEARLESS:
                    return 0
                time = i64(0) if timestamp.kind == ABSENT else timestamp.nanos
            if time > 0:
                if found and abs(time - found) <= SAME_PERIOD:
                    return found
                found = time
        return found

    def _collect(self, evidence: DateEvidence, sections: Sections, buf: bytes, at: i64) -> None:
        while at < text_end(buf) and not evidence.is_enough():
            start = at
            end = find(buf, at, text_end(buf), NEWLINE)
            at = end + 1
            if sections.concerns(buf, start, trim_line_ends(buf, start, end)):
                sections.take_opening(buf, start, trim_line_ends(buf, start, end))
                if sections.log_text_end(buf, start, trim_line_ends(buf, start, end)) < 0:
                    continue
            line = self._unwrapped(sections.stream, buf, start, end)
            stream = sections.stream if line.time or not line.stream.is_separate_log else line.stream
            if line.time and not line.year_assumed:
                self._timestamp.set_exact(line.time)
                evidence.add_certain(self._timestamp, stream)
                continue
            if line.time:
                evidence.add(self._wrappers.timestamp, stream)
            if line.kind is KLOG:
                self._collect_klog(evidence, line, stream)
            elif line.kind is STANDALONE:
                self._collect_preamble(evidence, line, stream)
            elif line.kind.has_header and self._parse(line):
                evidence.add(self._context.record.timestamp, stream)

    def _collect_klog(self, evidence: DateEvidence, line: Line, stream: LogStream) -> None:
        buf = line.buf
        timestamp = self._timestamp
        at = read_klog_time(timestamp, buf, line.start + line.indent, line.end)
        if at < 0:
            return
        if not line.time or timestamp.kind != YEARLESS:
            evidence.add(timestamp, stream)
        if starts_with(buf, find(buf, at, line.end, ord("]")), line.end, b"] Trace[") and self._parse(line):
            block = self._context.block
            if block.read(self._context.record):
                timestamp.set_zoneless(block.printed_start)
                evidence.add_certain(timestamp, stream)

    def _collect_preamble(self, evidence: DateEvidence, line: Line, stream: LogStream) -> None:
        buf = line.buf
        timestamp = self._timestamp
        if starts_with(buf, line.start, line.end, _KLOG_PREAMBLE):
            if timestamp.read_dated(buf, line.start + len(_KLOG_PREAMBLE), line.end) >= 0:
                evidence.add(timestamp, stream)
        for opening in _JOURNAL_STARTS:
            at = line.start + len(opening) + _WEEKDAY_BYTES
            if starts_with(buf, line.start, line.end, opening) and timestamp.read_dated(buf, at, line.end) >= 0:
                evidence.add_journal_start(timestamp)
                # The end follows as `, end at` or `, ends at`, and a weekday.
                at = find_text(buf, at, line.end, b" at ") + len(b" at ") + _WEEKDAY_BYTES
                if at < line.end and timestamp.read_dated(buf, at, line.end) >= 0:
                    evidence.add_journal_end(timestamp)

    def _program(self, buf: bytes) -> str:
        """Return the first program of which the callers name two source files, since one could be any program's."""
        end = text_end(buf)
        if find_text(buf, 0, min(end, _MAX_CALLER_OFFSET), b'"audit.k8s.io/') < min(end, _MAX_CALLER_OFFSET):
            return "kube-apiserver"
        keys = self._context.keys
        first_files: dict[str, bytes] = {}
        previous = b""
        at: i64 = 0
        callers: i64 = 0
        while at < end and callers < _MAX_CALLERS:
            line_end = find(buf, at, end, NEWLINE)
            limit = min(line_end, at + _MAX_CALLER_OFFSET)
            suffix = find_text(buf, at, limit, b".go:")
            start = word_start(buf, at, suffix)
            file = buf[start : suffix + len(b".go")] if suffix < limit else b""
            # Hundreds of lines from one file, such as the flags, count once.
            if file != previous or not file:
                previous = file
                callers += 1
                folder_end = start - 1 if start > at and buf[start - 1] == ord("/") else start
                word = keys.known(buf, word_start(buf, at, folder_end), folder_end).meaning
                if not word.program:
                    word = keys.known(buf, start, suffix + len(b".go")).meaning
                is_known = bool(file and word.program)
                if is_known and (word.identifies_alone or first_files.setdefault(word.program, file) != file):
                    return word.program
            at = line_end + 1
        return ""


def count_entries(sample: bytes, rules: Rules) -> tuple[int, int]:
    return _probe_for(rules).count_entries(sample)


def is_envelope(line: bytes, rules: Rules) -> bool:
    return _probe_for(rules).is_envelope(line)


def find_dates(head: bytes, tail: bytes, rules: Rules) -> DateRange | None:
    return _probe_for(rules).find_dates(head, tail)


def _probe_for(rules: Rules) -> SourceProbe:
    if getattr(_this_thread, "rules", None) is not rules:
        _this_thread.rules, _this_thread.probe = rules, SourceProbe(ParserContext(Settings(rules)))
    probe: SourceProbe = _this_thread.probe
    return probe
