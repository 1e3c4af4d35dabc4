"""Converts the bodies of OTLP log records that another program read, keeping all else that it set.

Lines are joined within a request, among records of one resource, scope and file. No text is held between requests.
"""

from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.context import ParserContext
from otelconv.core.counts import Counts
from otelconv.core.dialects.kinds import BLANK, PLAIN
from otelconv.core.dialects.standalone import STANDALONE
from otelconv.core.dialects.structured import JSON_DATA
from otelconv.core.driver import Driver
from otelconv.core.emitter import Emitter
from otelconv.core.filter import RecordFilter
from otelconv.core.lines import ORIGIN, Line, LogStream, SourceFile
from otelconv.core.preprocessor import LinePreprocessor
from otelconv.core.record import SPLIT, UNPARSED, Record
from otelconv.core.redaction.blocks import may_be_inside_a_block, may_lead_into_a_block
from otelconv.core.relay.received import Received, read_groups
from otelconv.core.resource import Attributes, Resource
from otelconv.core.scan import NEWLINE, find, padded, searchable, trim_line_ends
from otelconv.core.settings import Settings
from otelconv.core.time.resolver import DateSequence, TimestampResolver
from otelconv.core.time.timestamps import ABSENT, MINUTE, NEVER, SECOND, ParsedTimestamp
from otelconv.core.time.zones import ZONE_STEP
from otelconv.core.traces.blocks import TraceBlock
from otelconv.core.traces.facts import Facts
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import Cursor, put_fixed64, sized
from otelconv.core.wire.requests import EncodedRequest
from otelconv.core.wire.to_python import record_row, resource_attributes, scope_name
from otelconv.core.wrappers.table import unwrap

# A record that is larger than this with its resource is passed on unparsed, in a request of its own.
_MAX_RECEIVED_BYTES: Final = 1 << 19
# A line's offset holds the number of its record above this many bits.
_NUMBER_SHIFT: Final = 32
# A private key is remembered for twice as long as a Collector retries by default.
_BLOCK_MEMORY: Final = 10 * MINUTE
# A sender's time that is this close to the printed one, give or take a zone, was taken as the line was written.
_MAX_STAMPING_DELAY: Final = SECOND // 10


@final
class _RelayEmitter(Emitter):
    """Writes each record with the fields that its sender had set, and passes on those that no dialect knows."""

    def __init__(self, context: ParserContext, resolver: TimestampResolver, counts: Counts) -> None:
        super().__init__(context, resolver, counts)
        self.received: Final[list[Received]] = []
        self._is_prompt: Final[dict[LogStream, bool]] = {}

    def put_blank(self, line: Line) -> None:
        received = self.origin(line)
        if received.whole_line is line:
            self._pass_on(received, line)

    def put(self, first: Line, last: Line) -> None:
        received = self.origin(first)
        unknown = self._record.flag == UNPARSED or (first.kind is JSON_DATA and not self._is_audit_event())
        if unknown and first is last and received.whole_line is first:
            self.counts.unparsed += 1 if self._pass_on(received, first) else 0
        else:
            super().put(first, last)

    def _is_audit_event(self) -> bool:
        """An audit event has no message, so one that a shipper has encoded anew looks like any other JSON."""
        record = self._record
        return any(record.fields[index].key.name == b"auditID" for index in range(record.count))

    def time_of(self, record: Record, line: Line) -> i64:
        received = self.origin(line)
        if received.severity:
            record.severity = received.severity
        self._resolver.restart(received.time or received.observed or self._context.output.now)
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
        return i64(0) if self.origin(line).trace_id else super().trace(record, line, block, first_field)

    def resource_of(self, line: Line) -> Resource:
        return self.origin(line).group.completed(line.stream)

    def set_origin(self, line: Line) -> None:
        received = self.origin(line)
        fields = received.fields()
        stream = b"" if received.iostream else line.stream.attributes
        self._matcher.set_origin(received.group.completed(line.stream).encoded, fields, stream, -1)
        given = {"scope": scope_name(received.group.scope.encoded_scope)}
        if received.trace_id:
            given["trace_id"], given["span_id"] = record_row(fields)[8:]
        self._matcher.override(given)

    def write(self, record: Record, line: Line, offset: i64) -> bool:
        received = self.origin(line)
        group = received.group
        target = self._context.output
        scope = group.scope
        if record.logger is not record.keys.unnamed:
            if scope is record.keys.unnamed:
                scope = record.logger
            else:
                record.add_padded(record.keys.named(b"logger"), record.logger.text)
        received.take_precedence(record)
        while True:
            out = target.begin_log(record, group.completed(line.stream), scope)
            if not received.iostream:
                out.write(line.stream.attributes)
            received.put_kept_fields(out)
            if not received.observed:
                put_fixed64(out, tags.LOG_OBSERVED_TIME, target.now)
            if record.flag != SPLIT and target.logs.is_too_large():
                return False
            if target.logs.end(record.time):
                return True

    def origin(self, line: Line) -> Received:
        return self.received[line.offset >> _NUMBER_SHIFT]

    def _pass_on(self, received: Received, line: Line) -> bool:
        """Return False if the filter leaves the record out."""
        target = self._context.output
        fields = received.fields() if received.cleaned is None else received.with_body(received.cleaned)
        if not _keeps_unparsed(self._filter, received, fields, line.stream, target.now, self.counts):
            return False
        while True:
            target.logs.begin(received.group.completed(line.stream), received.group.scope, self._record.keys.unnamed)
            target.logs.out.write(fields)
            if target.logs.end(received.time or target.now):
                break
        self.counts.records += 1
        return True


@final
class Relay:
    """Converts requests for one thread at a time. `identify` gives the resource attributes that a path shows."""

    def __init__(self, settings: Settings, identify: Callable[[str], Attributes] = lambda _: {}) -> None:
        self.counts: Final = Counts()
        self.settings: Final = settings
        self._identify: Final = identify
        self._driver = Driver(settings)
        self._file: Final = SourceFile("")
        self._recent_block: i64 = -1
        self._recent_until: i64 = 0
        self._begun: Final[set[LogStream]] = set()  # These streams have had a line in the current request.

    def convert(self, request: bytes, now: int) -> list[EncodedRequest]:
        """Raise ValueError, and convert nothing, if `request` is not an ExportLogsServiceRequest."""
        counts = Counts()
        try:
            requests = self._convert(request, now, counts)
        except BaseException:
            # A failure can leave a half-written record in any of the driver's buffers.
            self._driver = Driver(self.settings)
            raise
        self.counts.add(counts)
        return requests

    def take_facts(self) -> list[Facts]:
        return self._driver.take_facts()

    def _convert(self, request: bytes, now: int, counts: Counts) -> list[EncodedRequest]:
        context = self._driver.context
        self._driver.set_observed_time(now)
        buf = padded(request)
        characters = searchable(buf)
        if (block := context.redactor.block_named_in(buf, characters, len(request))) >= 0:
            self._recent_block, self._recent_until = block, now + _BLOCK_MEMORY
        elif now > self._recent_until:
            self._recent_block = -1
        self._begun.clear()
        records = read_groups(Cursor(buf), characters, context, counts, self._recent_block)
        resolver = TimestampResolver(context.settings.zone, DateSequence(0), 0, 0)
        emitter = _RelayEmitter(context, resolver, counts)
        preprocessor = LinePreprocessor(context, resolver, emitter)
        roots: list[LogStream] = []
        requests: list[EncodedRequest] = []
        counts.size += len(request)
        for received in records:
            group = received.group
            root = group.files.get(received.file)
            if root is None:
                from_path = self._identify(received.file.decode("utf-8", "replace"))
                root = group.files[received.file] = LogStream([], group.identity(from_path), {}, group.resource)
                root.mask = context.redactor.cleaned
                roots.append(root)
            counts.lines += 1
            if received.size + len(group.resource.encoded) + len(group.scope.encoded_scope) > _MAX_RECEIVED_BYTES:
                preprocessor.aggregator.flush(NEVER)
                requests += [*self._driver.take_all_requests(), *self._alone(received, root, counts)]
                continue
            resolver.restart(received.time or received.observed or now)
            self._take(preprocessor, emitter, received, root)
        for root in roots:
            preprocessor.end_all_pieces(root)
        preprocessor.aggregator.flush(NEVER)
        return requests + self._driver.take_all_requests()

    def _take(
        self, preprocessor: LinePreprocessor, emitter: _RelayEmitter, received: Received, stream: LogStream
    ) -> None:
        number = i64(len(emitter.received))
        emitter.received.append(received)
        buf = received.buf
        at = received.body_start
        end = trim_line_ends(buf, at, received.body_end)
        if received.iostream:
            stream = stream.labelled(ORIGIN + received.iostream)
        while True:
            newline = find(buf, at, end, NEWLINE)
            line = Line(buf, at, newline, stream, self._file, number << _NUMBER_SHIFT)
            line.is_clean = received.is_clean
            unwrap(preprocessor.wrappers, line)
            if received.iostream and received.time and not line.time:
                # The sender has taken off the container runtime's prefix, and kept its time.
                line.time = received.time
                line.time_shows_zone = True
            if self._recent_block >= 0:
                self._resume_block(line)
            if at == received.body_start and line.start == at and line.buf is buf and stream.begun is None:
                if newline == end and received.has_text_body and preprocessor.take_envelope(line):
                    return
                # A body of several lines stays whole unless the first is one that a dialect knows.
                if newline == end or not self._driver.context.dialects.kind_of(buf, at, newline).has_header:
                    line.end = end
                    received.whole_line = line
                    if preprocessor.prepare(line):
                        received.cleaned = line.text() + buf[end : received.body_end]
                    if _stands_alone(emitter, received, line):
                        line.kind = STANDALONE
                    preprocessor.aggregator.add(line)
                    return
            preprocessor.take(line)
            if newline == end:
                return
            at = newline + 1

    def _resume_block(self, line: Line) -> None:
        """Mask the middle of a private key that was cut across requests.

        Requests can come twice or out of order, so no stream's state is kept between them. Instead, for a while after
        any key was seen, a stream whose first line looks like a key's is taken to be inside one.
        """
        if line.stream not in self._begun and not may_lead_into_a_block(line.text()):
            self._begun.add(line.stream)
            if may_be_inside_a_block(line.text()):
                line.stream.open_secret = self._recent_block

    def _alone(self, received: Received, stream: LogStream, counts: Counts) -> list[EncodedRequest]:
        group = received.group
        line = Line(received.buf, received.body_start, received.body_end, stream, self._file, 0)
        counts.masked += self._driver.context.redactor.clean(line)
        fields = received.with_body(line.text()) if line.buf is not received.buf else received.fields()
        context = self._driver.context
        if not _keeps_unparsed(context.settings.filter, received, fields, stream, context.output.now, counts):
            return []
        counts.records += 1
        scope_group = sized(tags.SCOPE_GROUPS, group.scope.encoded_scope + sized(tags.ITEMS, fields))
        return [
            EncodedRequest(False, sized(tags.RESOURCE_GROUPS, group.completed(stream).encoded + scope_group), 1, {})
        ]


def _keeps_unparsed(
    wanted: RecordFilter, received: Received, fields: bytes, stream: LogStream, now: i64, counts: Counts
) -> bool:
    """`fields` is the record as it would go out, with its secrets masked."""
    if not wanted.keeps_record(received.time or received.observed or now, received.severity):
        counts.filtered += 1
        return False
    if not wanted.has_conditions:
        return True
    group = received.group
    resource = resource_attributes(group.completed(stream).encoded)
    return wanted.keeps_row(record_row(fields, resource, scope_name(group.scope.encoded_scope)), counts)


def _stands_alone(emitter: _RelayEmitter, received: Received, line: Line) -> bool:
    """Tell whether joining the line to the entry before it would lose the sender's body or trace."""
    if not received.has_text_body:
        return True
    last = line.stream.last
    if last is None or not received.trace_id or line.kind not in (PLAIN, BLANK, JSON_DATA):
        return False
    return received.trace_id != emitter.origin(last).trace_id
