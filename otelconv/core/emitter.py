"""Finishes a parsed entry: applies the mappings, settles its time, asks the filter, and encodes it with its spans.

An entry that is too large for one record goes out as several `split` records of its text.
"""

from typing import Final

from mypy_extensions import i64

from otelconv.core import rules
from otelconv.core.context import ParserContext
from otelconv.core.counts import Counts
from otelconv.core.dialects.kinds import LONG_LINE_REST, NO_MATCH, OVERFLOW
from otelconv.core.dialects.levels import WARN
from otelconv.core.dialects.pairs import next_key
from otelconv.core.dialects.structured import JSON_DIALECT, LOGFMT
from otelconv.core.dialects.table import parse
from otelconv.core.dialects.values import read_members
from otelconv.core.limits import MAX_DEPTH, MAX_NAME_BYTES, SPLIT_BYTES
from otelconv.core.lines import REPORTER, Line, Selection, joined
from otelconv.core.record import DAMAGED, NO_DIALECT, NULL, SPLIT, TEXT, UNPARSED, Dialect, Record
from otelconv.core.resource import Resource
from otelconv.core.scan import character_start, padded, starts_with, text_end
from otelconv.core.semantics.exception import take_exception
from otelconv.core.semantics.header import take_caller, take_header
from otelconv.core.semantics.pod_uids import name_pod_by_uid
from otelconv.core.semantics.request import add_duration, describe_request
from otelconv.core.time.resolver import ZONE_SLACK_DAYS, TimestampResolver
from otelconv.core.time.timestamps import ABSENT, DAY, UNKNOWN_NAME, YEARLESS, ZONELESS, year_of
from otelconv.core.traces import facts
from otelconv.core.traces.blocks import TraceBlock

# The texts of `otelconv.flag`, by the values of `Record.flag`.
_FLAGS: Final = [b"", padded(b"unparsed"), padded(b"damaged"), padded(b"split")]
# An entry of which nothing but a leading time was understood keeps that time, but does not count as parsed.
_TIME_ONLY: Final = Dialect("time only")
# This much of an oversized entry that is not JSON or logfmt is parsed, to find its time and level.
_HEADER_BYTES: Final = 16 * MAX_NAME_BYTES


class Emitter:
    """Turns one source's entries into records. The relay overrides how a record gets its time and is written."""

    def __init__(self, context: ParserContext, resolver: TimestampResolver, counts: Counts) -> None:
        self.counts = counts
        self._context: Final = context
        self._settings: Final = context.settings
        self._filter: Final = context.settings.filter
        self._knows_pods: Final = bool(context.settings.pods.names_by_uid)
        self._matcher: Final = context.matcher
        self._selects: Final = context.selector.has_conditions
        self._names: Final = context.record.names
        self._record: Final = context.record
        self._resolver: Final = resolver

    def put_blank(self, line: Line) -> None:
        self.counts.blank += 1

    def put(self, first: Line, last: Line) -> None:
        """Put out the entry that the reader has just read."""
        if self._selects:
            self._use_selection(first)
        self._put_entry(first, last)

    def selection(self, line: Line) -> Selection:
        """Return what the mappings' conditions say of the line's writer."""
        stream = line.stream
        if self._selects and stream.selection.file is not line.file:
            self.set_origin(line)
            is_log_text = not (stream.labels and stream.labels[-1].startswith(REPORTER))
            stream.selection = self._context.selector.select(line.file, is_log_text)
        return stream.selection

    def _use_selection(self, line: Line) -> None:
        selection = self.selection(line)
        self._context.roles.selected = selection.applying
        self._matcher.set_dropping(selection.dropping)

    def _selects_more(self, record: Record, line: Line) -> bool:
        """Select the mappings whose conditions the record meets without them, and tell whether there are any."""
        roles = self._context.roles
        undecided = line.stream.selection.undecided & ~roles.selected
        if not undecided:
            return False
        self.set_origin(line)
        if not record.severity and line.severity:
            record.set_severity(line.severity)
        met = self._matcher.mappings_met(undecided, record)
        roles.selected |= met
        return met != 0

    def _put_entry(self, first: Line, last: Line) -> None:
        context = self._context
        record = self._record
        names = self._names
        roles = context.roles
        first.stream.split_severity = first.stream.split_time = 0
        if first.fields is not None:
            read_members(record, first.fields, 0, text_end(first.fields), 0)
        if record.overflowed:
            self.put_split(first, last)
            return
        first_field = record.count
        block: TraceBlock | None = None
        if self._selects and first.stream.selection.is_unparsed:
            roles.assign()
            take_header(record, roles)
        else:
            block = self._assign_roles(record)
            self._apply_mappings(record, first.stream.resource, block)
        if self._knows_pods:
            name_pod_by_uid(record, first, self._settings.pods)
        if not record.body.has_text():
            record.set_body(first.buf, first.start, first.end)
            if last is not first:
                text = padded(self._text(first, last))
                record.set_body(text, 0, text_end(text))
        if self._selects and self._selects_more(record, first):
            self._put_entry(first, context.reader.read(first))
            return

        if record.dialect.is_loose and not (record.severity or record.count) and record.logger is record.keys.unnamed:
            record.dialect = _TIME_ONLY
            record.flag = UNPARSED
        counts = self.counts
        counts.note_entry(record.dialect)
        if record.masked_text is not None:
            counts.masked += record.masked
        self._set_time_and_severity(record, first)
        if not self._filter.keeps_period(record.time, record.time):
            counts.filtered += 1
            return
        is_selective = self._matcher.is_selective
        if is_selective:
            self.set_origin(first)
        if (roles.has(rules.TRACE_ROLES) or block is not None) and not record.overflowed:
            counts.spans += self.trace(record, first, block, first_field)
        if self._settings.traces and not record.overflowed:
            self._pass_on_fact(record, first)
        if record.flag:
            record.add_padded(names.flag, _FLAGS[record.flag])
        if record.flag == DAMAGED or self._settings.original:
            record.add_bytes(names.original, self._text(first, last))
        if is_selective and not self._matcher.matches(record):
            counts.note_left_out(self._matcher.dropped_by)
        elif record.overflowed or not self._write_wanted(record, first, first.offset):
            self._write_parts(record, first, self._text(first, last))

    def put_split(self, first: Line, last: Line) -> None:
        """Put out the text of an entry that is too large to be read as one, or a further part of that text."""
        record = self._record
        text = joined(first, last)
        if self._selects:
            self._use_selection(first)
        if first.kind is OVERFLOW or first.kind is LONG_LINE_REST:
            record.clear()
            record.time = first.stream.split_time or self._resolver.previous
            record.set_severity(first.stream.split_severity)
            self.counts.continuing += 1 if first.kind is OVERFLOW else 0
            text = b"\n" + text if first.kind is OVERFLOW else text
        else:
            self._read_header_only(first)
            self._set_time_and_severity(record, first)
            first.stream.split_severity = record.severity
            first.stream.split_time = record.time
            self.counts.note_entry(record.dialect)
        if not self._filter.keeps_period(record.time, record.time):
            self.counts.filtered += 1
        elif not self._matches_split(record, first, text):
            self.counts.note_left_out(self._matcher.dropped_by)
        else:
            self._write_parts(record, first, text)

    def set_origin(self, line: Line) -> None:
        self._matcher.set_origin(
            line.stream.resource.encoded, line.file.attributes, line.stream.attributes, line.offset
        )

    def trace(self, record: Record, line: Line, block: TraceBlock | None, first_field: i64) -> i64:
        return self._context.tracer.trace(record, self.resource_of(line), block, first_field)

    def resource_of(self, line: Line) -> Resource:
        return line.stream.resource

    def write(self, record: Record, line: Line, offset: i64) -> bool:
        return self._context.output.put_log(record, line, offset)

    def time_of(self, record: Record, line: Line) -> i64:
        return self._resolver.entry_time(record.timestamp, line)

    def _pass_on_fact(self, record: Record, line: Line) -> None:
        """Give the correlator the record if it may be part of a trace that other entries make."""
        context = self._context
        # Up to version 3.4, etcd reports slow calls in free text.
        is_slow_call = record.severity == WARN and (
            record.logger is self._names.etcd_logger or context.roles.has(rules.STORAGE_TIME)
        )
        if is_slow_call or context.roles.has(rules.ADMISSION_ID):
            if not self._matcher.is_selective or self._matcher.matches(record) or not self._matcher.dropped_by:
                context.output.facts.put_record(facts.CALLS, record, self.resource_of(line))
        elif record.holds(self._names.object_name) and context.lifecycle.selects():
            count = record.count
            if self._matcher.is_selective and not self._matcher.matches(record):
                record.add_integer(record.keys.named(facts.LEFT_OUT.encode()), 1)
            context.output.facts.put_record(facts.LIFECYCLE, record, self.resource_of(line))
            record.count = count

    def _text(self, first: Line, last: Line) -> bytes:
        return self._record.masked_text or joined(first, last)

    def _matches_split(self, record: Record, line: Line, text: bytes) -> bool:
        if not self._matcher.is_selective:
            return True
        record.count = 0
        record.body.set_text(padded(text), 0, len(text))
        record.add_padded(self._names.flag, _FLAGS[SPLIT])
        self.set_origin(line)
        return self._matcher.matches(record)

    def _assign_roles(self, record: Record) -> TraceBlock | None:
        """Assign the roles. If the message is a Trace block, add its fields to the record, and return it."""
        roles = self._context.roles
        block = self._context.block
        roles.assign()
        take_header(record, roles)
        body = record.body
        if (
            body.kind != TEXT
            or body.buf[body.start] != ord("T")
            or not starts_with(body.buf, body.start, body.end, b"Trace[")
        ):
            return None
        if not block.read(record):
            return None
        roles.assign_added(self._settings.rules.trace_block_provides)
        return block

    def _apply_mappings(self, record: Record, writer: Resource, block: TraceBlock | None) -> None:
        roles = self._context.roles
        roles.derive_from_header()
        if roles.has(rules.CALLER):
            take_caller(record, roles)
        if roles.has(rules.ERROR | rules.STACK) or (record.severity >= WARN and not record.dialect.is_kubernetes):
            take_exception(record, roles)
        added = record.count
        if roles.has(rules.OBJECT_ROLES | rules.VERB | rules.URL) or record.has_maps:
            self._context.subject.describe(writer)
        else:
            self._context.subject.describe_by_form(writer)
        if roles.has(rules.REQUEST_ROLES):
            describe_request(record, roles)
        if block is not None:
            add_duration(record, block.duration)
        record.dedupe_keys(added, record.count)

    def _read_header_only(self, line: Line) -> None:
        record = self._record
        dialects = self._context.dialects
        start = line.start + line.indent
        end = character_start(line.buf, start, start + _HEADER_BYTES) if line.end - start > _HEADER_BYTES else line.end
        if line.buf[start] == ord("{"):
            # JSON can state its time anywhere, and an audit event states it last. At the greatest depth, the reader
            # keeps each member's value as one text, and it expects a parent field.
            record.clear()
            record.dialect = JSON_DIALECT
            record.add(record.keys.unnamed, NULL, line.buf, start, start)
            read_members(record, line.buf, start, line.end, MAX_DEPTH)
        elif line.kind is LOGFMT:
            parse(record, LOGFMT, line.buf, start, line.end)
            if record.overflowed:
                # A record cannot hold all the pairs, and writers put the time among the first or the last.
                head = line.buf[start : next_key(line.buf, end, line.end)]
                text = padded(head + line.buf[next_key(line.buf, line.end - _HEADER_BYTES, line.end) : line.end])
                parse(record, LOGFMT, text, 0, text_end(text))
        elif parse(record, dialects.kind_of(line.buf, start, end), line.buf, start, end) == NO_MATCH:
            record.clear()
            record.dialect = NO_DIALECT
        self._context.roles.assign()
        take_header(record, self._context.roles)

    def _set_time_and_severity(self, record: Record, line: Line) -> None:
        record.time = self.time_of(record, line)
        counts = self.counts
        kind = record.timestamp.kind
        if line.year_assumed or (kind == YEARLESS and not line.time):
            counts.year_assumed += 1
            if not counts.first_assumed_year:
                counts.first_assumed_year = year_of(record.time)
        if (
            kind == ZONELESS
            and record.timestamp.name_kind == UNKNOWN_NAME
            and not line.time_shows_zone
            and self._settings.zone is None
        ):
            counts.unknown_zone = record.timestamp.zone_name
        if record.time > counts.newest_printed and (kind != ABSENT or line.time):
            if record.time <= self._filter.until and record.time < self._context.output.now + ZONE_SLACK_DAYS * DAY:
                counts.newest_printed = record.time
        if not record.severity and line.severity:
            record.set_severity(line.severity)

    def _write_wanted(self, record: Record, line: Line, offset: i64) -> bool:
        """Write the record unless the filter leaves it out. Return False if it is too large."""
        counts = self.counts
        if not self._filter.keeps_record(record.time, record.severity):
            counts.filtered += 1
            return True
        if self._settings.logs and not self.write(record, line, offset):
            return False
        counts.records += 1
        counts.note_time(record.time)
        if record.flag == UNPARSED:
            counts.unparsed += 1
        elif record.flag == DAMAGED:
            counts.damaged += 1
        elif record.flag == SPLIT:
            counts.split += 1
        return True

    def _write_parts(self, record: Record, line: Line, text: bytes) -> None:
        buf = padded(text)
        end = text_end(buf)
        record.flag = SPLIT
        record.overflowed = False
        at: i64 = 0
        while at < end:
            cut = character_start(buf, at, at + SPLIT_BYTES) if end - at > SPLIT_BYTES else end
            record.count = 0
            record.body.set_text(buf, at, cut)
            record.add_padded(self._names.flag, _FLAGS[SPLIT])
            if self._settings.original:
                record.add(self._names.original, TEXT, buf, at, cut)
            self._write_wanted(record, line, line.offset + at)
            at = cut
