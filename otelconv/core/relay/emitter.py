"""Writes the relay's entries as records, each with the fields that the sender had set on its first line."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.context import ParserContext
from otelconv.core.counts import Counts
from otelconv.core.dialects.structured import JSON, JSON_DATA
from otelconv.core.emitter import Emitter
from otelconv.core.lines import Line, LogStream
from otelconv.core.record import SPLIT, UNPARSED, Record
from otelconv.core.relay.groups import RecordGroup
from otelconv.core.relay.received import Received
from otelconv.core.resource import Resource, encode_pair
from otelconv.core.scan import ends_with_word
from otelconv.core.time.resolver import TimestampResolver
from otelconv.core.time.timestamps import ABSENT, SECOND, ParsedTimestamp
from otelconv.core.time.zones import ZONE_STEP
from otelconv.core.traces.blocks import TraceBlock
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import put_fixed64
from otelconv.core.wire.to_python import record_row, resource_attributes, scope_name

# Lines that the sender read further apart than this have nothing to do with each other.
MAX_READING_GAP: Final = 5 * SECOND
# A sender's time that is this close to the printed one, give or take a zone, was taken as the line was written.
_MAX_STAMPING_DELAY: Final = SECOND // 10
_REPEATED: Final = encode_pair(tags.LOG_ATTRIBUTES, "otelconv.repeated", True)


@final
class RelayEmitter(Emitter):
    """Writes the entries of one file in one request. They may start with lines that the last request left open."""

    def __init__(self, context: ParserContext, resolver: TimestampResolver, counts: Counts, group: RecordGroup) -> None:
        super().__init__(context, resolver, counts)
        self.received: Final[list[Received]] = []  # These are in the order of their offsets.
        self.file_name = b""  # This encoded attribute is added to a record that lacks it.
        self.sent_until: i64 = 0  # The text before this offset has been delivered.
        self.traced: set[int] = set()  # The open entries whose first lines end at these positions have given spans.
        self.timed_at: i64 = 0  # The last entry that prints its time was read at this time.
        self.is_provisional = False  # The entries that now go out may go on in the next request.
        self.has_withheld_spans = False
        self._group: Final = group
        self._resources: Final[dict[LogStream, Resource]] = {}
        self._is_prompt: Final[dict[LogStream, bool]] = {}
        self._index: i64 = 0
        self._is_delivered = False
        self._makes_spans = True

    def origin(self, offset: i64) -> Received:
        """Return the record that holds this offset. The search starts at the last one found, which is close."""
        received = self.received
        index = self._index
        while received[index].offset > offset and index > 0:
            index -= 1
        while index + 1 < len(received) and received[index + 1].offset <= offset:
            index += 1
        self._index = index
        return received[index]

    def put_blank(self, line: Line) -> None:
        received = self.origin(line.offset)
        if received.whole_line is line:
            self._pass_on(received, line)

    def put(self, first: Line, last: Line) -> None:
        received = self.origin(first.offset)
        if received.whole_line is first and first is last and self._is_unknown(first):
            self.counts.unparsed += 1 if self._pass_on(received, first) else 0
        elif self.is_provisional or first.offset < self.sent_until:
            self._put_open(first, last)
        else:
            super().put(first, last)

    def put_split(self, first: Line, last: Line) -> None:
        if last.position >= self.sent_until:
            super().put_split(first, last)

    def _put_open(self, first: Line, last: Line) -> None:
        """Put out an entry that is open at the end of this request, or was at the end of the one before.

        Its record goes out whenever it has new text. Its spans go out once, when further lines cannot change them.
        """
        is_settled = first.kind is JSON or first.kind is JSON_DATA or _ends_block(last) or not self.is_provisional
        is_traced = first.position in self.traced
        if is_settled:
            self.traced.add(first.position)
        elif not is_traced:
            self.has_withheld_spans = True
        self._makes_spans = is_settled and not is_traced
        self._is_delivered = last.position < self.sent_until
        counts = self.counts
        if self._is_delivered:
            self.counts = Counts()
        tracer = self._context.tracer
        tracer.wants_spans = self._settings.traces and self._makes_spans
        super().put(first, last)
        tracer.wants_spans = self._settings.traces
        if self._is_delivered:
            counts.spans += self.counts.spans
            self.counts = counts
        self._is_delivered = False
        self._makes_spans = True

    def _is_unknown(self, line: Line) -> bool:
        record = self._record
        if line.kind is not JSON_DATA:
            return record.flag == UNPARSED
        # An audit event has no message, so one that a shipper has encoded anew looks like any other JSON.
        is_audit_event = any(record.fields[index].key.name == b"auditID" for index in range(record.count))
        return record.flag == UNPARSED or not is_audit_event

    def time_of(self, record: Record, line: Line) -> i64:
        received = self.origin(line.offset)
        if received.severity:
            record.severity = received.severity
        read_at = received.time or received.observed or self._context.output.now
        if not received.is_line:
            self._resolver.restart(read_at)
        elif record.timestamp.kind != ABSENT or line.time:
            self.timed_at = read_at
        elif read_at - self.timed_at > MAX_READING_GAP:
            self._resolver.previous = read_at
        if received.time and not line.time and self._has_write_time(received, record.timestamp, line.stream):
            line.time = received.time
            line.time_shows_zone = True
        return super().time_of(record, line)

    def _has_write_time(self, received: Received, timestamp: ParsedTimestamp, stream: LogStream) -> bool:
        """Tell whether the sender's time is when the line was written, and not when it was read.

        A stream's first printed time decides, because some line of a long backlog would fit by chance.
        """
        if timestamp.kind == ABSENT:
            return True
        if stream not in self._is_prompt:
            rounding = i64(0) if timestamp.fraction_digits else SECOND
            self._is_prompt[stream] = (received.time - timestamp.nanos) % ZONE_STEP < _MAX_STAMPING_DELAY + rounding
        return self._is_prompt[stream]

    def trace(self, record: Record, line: Line, block: TraceBlock | None, first_field: i64) -> i64:
        return i64(0) if self.origin(line.offset).trace_id else super().trace(record, line, block, first_field)

    def _pass_on_fact(self, record: Record, line: Line) -> None:
        if self._makes_spans:
            super()._pass_on_fact(record, line)

    def resource_of(self, line: Line) -> Resource:
        resource = self._resources.get(line.stream)
        if resource is None:
            resource = self._resources[line.stream] = self._group.completed(line.stream.identity)
        return resource

    def set_origin(self, line: Line) -> None:
        received = self.origin(line.offset)
        fields = received.fields()
        self._matcher.set_origin(self.resource_of(line).encoded, fields, self._added(received, line), -1)
        given = {"scope": scope_name(self._group.scope.encoded_scope)}
        if received.trace_id:
            given["trace_id"], given["span_id"] = record_row(fields)[8:]
        self._matcher.override(given)

    def write(self, record: Record, line: Line, offset: i64) -> bool:
        if self._is_delivered:
            return True
        received = self.origin(line.offset)
        target = self._context.output
        scope = self._group.scope
        if record.logger is not record.keys.unnamed:
            if scope is record.keys.unnamed:
                scope = record.logger
            else:
                record.add_padded(record.keys.named(b"logger"), record.logger.text)
        received.take_precedence(record)
        while True:
            out = target.begin_log(record, self.resource_of(line), scope)
            out.write(self._added(received, line))
            if offset < self.sent_until:
                out.write(_REPEATED)
            received.put_kept_fields(out)
            if not received.observed:
                put_fixed64(out, tags.LOG_OBSERVED_TIME, target.now)
            if record.flag != SPLIT and target.logs.is_too_large():
                return False
            if target.logs.end(record.time):
                return True

    def keeps_unparsed(self, received: Received, fields: bytes, line: Line) -> bool:
        """Ask the filter about a record that is passed on. `fields` is that record, with its secrets masked."""
        wanted = self._filter
        if not wanted.keeps_record(received.time or received.observed or self._context.output.now, received.severity):
            self.counts.filtered += 1
            return False
        if not wanted.has_conditions:
            return True
        resource = resource_attributes(self.resource_of(line).encoded)
        return wanted.keeps_row(record_row(fields, resource, scope_name(self._group.scope.encoded_scope)), self.counts)

    def _added(self, received: Received, line: Line) -> bytes:
        """Return the encoded attributes that `send` would give the record, and that its sender has not."""
        stream = b"" if received.has_iostream else line.stream.attributes
        return stream if received.has_file_name or not received.is_line else stream + self.file_name

    def _pass_on(self, received: Received, line: Line) -> bool:
        """Return False if the filter leaves the record out."""
        target = self._context.output
        fields = received.fields() if received.cleaned is None else received.with_body(received.cleaned)
        if not self.keeps_unparsed(received, fields, line):
            return False
        while True:
            target.logs.begin(self.resource_of(line), self._group.scope, self._record.keys.unnamed)
            target.logs.out.write(fields)
            if target.logs.end(received.time or target.now):
                break
        self.counts.records += 1
        return True


def _ends_block(line: Line) -> bool:
    return ends_with_word(line.buf, line.start, line.end, b"] END")
