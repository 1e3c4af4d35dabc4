"""Converts the records that one request holds of one file, with the converter that `send` has for a file.

A record that is a line of a file is fed to that converter as the text that the file held. Any other record, such as an
SDK's, is given to the converter's later steps, so that it can be passed on unchanged if no dialect knows it.

All text goes out before its request is answered, even that of an entry that may go on. The converter's snapshot is
taken just before that, so the next request can go on with the entry, and then gives it again as a whole.
"""

from datetime import UTC, datetime
from typing import Any, Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.context import ParserContext
from otelconv.core.converter import Converter
from otelconv.core.counts import Counts
from otelconv.core.dialects.kinds import BLANK, PLAIN
from otelconv.core.dialects.standalone import STANDALONE
from otelconv.core.dialects.structured import JSON_DATA
from otelconv.core.driver import Driver
from otelconv.core.emitter import Emitter
from otelconv.core.limits import MAX_HELD_BYTES
from otelconv.core.lines import IOSTREAM, Line, LogStream, SourceFile
from otelconv.core.redaction.blocks import is_line_of_pem, may_be_inside_a_block, may_lead_into_a_block
from otelconv.core.relay.emitter import RelayEmitter
from otelconv.core.relay.groups import RecordGroup
from otelconv.core.relay.received import Received
from otelconv.core.resource import encode_pair
from otelconv.core.scan import NEWLINE, SPACE, find, trim_line_ends
from otelconv.core.time.resolver import DateSequence, TimestampResolver
from otelconv.core.time.timestamps import NEVER, SECOND
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import put, size_of, sized
from otelconv.core.wire.requests import EncodedRequest
from otelconv.core.wrappers.kinds import WrapperState
from otelconv.core.wrappers.table import unwrap

# A record that is no line of a file, and larger than this with its resource, is passed on in a request of its own.
_MAX_RECEIVED_BYTES: Final = 1 << 19
_FEED_BYTES: Final = 1 << 16
_SNAPSHOT_BYTES: Final = 2048  # A snapshot without lines takes about this much memory.
_HELD_LINE_BYTES: Final = 1024  # Each held line takes about this much more than its text.
_NO_FILE: Final = SourceFile("")


@final
class FileState:
    """What the relay remembers of a file between two requests."""

    def __init__(self, snapshot: dict[str, Any]) -> None:
        self.snapshot: Final = snapshot
        self.open_records: list[tuple[int, bytes]] = []  # These are the offsets and fields of the snapshot's lines.
        self.traced: set[int] = set()
        self.has_withheld_spans = False
        self.timed_at: i64 = 0
        self.repeated_bytes: i64 = 0  # The open entry has cost this much so far, counting each time that it went out.
        self.size: i64 = _SNAPSHOT_BYTES


@final
class LineWriter:
    """Writes records as the lines that their file held, with the container runtime's prefix put back."""

    def __init__(self) -> None:
        self.out: Final = BytesWriter()
        self._second: i64 = -1
        self._clock = b""

    def write(self, received: Received) -> None:
        out = self.out
        if received.iostream:
            if received.time // SECOND != self._second:
                self._second = received.time // SECOND
                self._clock = datetime.fromtimestamp(int(self._second), UTC).strftime("%Y-%m-%dT%H:%M:%S.").encode()
            out.write(self._clock)
            nanos = received.time % SECOND
            unit: i64 = SECOND // 10
            while unit:
                out.append(ord("0") + nanos // unit % 10)
                unit //= 10
            out.write(b"Z stderr F" if received.iostream == b"stderr" else b"Z stdout F")
            out.append(SPACE)
        put(out, received.text, received.text_start, received.text_end)
        out.append(NEWLINE)

    def take(self) -> bytes:
        text = self.out.getvalue()
        self.out.truncate(0)
        return text


@final
class RelayedFile:
    """The conversion of one file's records in one request. It starts from `state`, and leaves that unchanged."""

    def __init__(self, driver: Driver, group: RecordGroup, state: FileState, counts: Counts) -> None:
        self.requests: Final[list[EncodedRequest]] = []  # These come before what the driver still holds.
        self._driver: Final = driver
        self._group: Final = group
        self._before: Final = state
        self._lines: Final = LineWriter()
        made: list[RelayEmitter] = []

        def make_emitter(context: ParserContext, resolver: TimestampResolver, counts: Counts) -> Emitter:
            made.append(_emitter_for(context, resolver, counts, group, state))
            return made[0]

        self._converter: Final = Converter(driver.context, state.snapshot, counts, make_emitter)
        self._emitter: Final = made[0]

    def close_entries(self) -> None:
        """End the entries that are open, so that no further line continues them."""
        # The entries go first, because the start of a line may be too short to show that it opens another.
        self._converter.flush(NEVER)
        self._converter.finish()

    def presume_key(self, records: list[Received], block: i64, is_likely: bool) -> None:
        """Take a stream whose first line looks like a private key's to be inside one, whose start went elsewhere."""
        context = self._driver.context
        wrappers = WrapperState(
            context.dialects, context.wrapper_record, TimestampResolver(None, DateSequence(0), 0, 0)
        )
        begun: set[LogStream] = set()
        for received in records:
            at = received.text_start
            end = trim_line_ends(received.text, at, find(received.text, at, received.text_end, NEWLINE))
            line = Line(received.text, at, end, self._stream_of(received), _NO_FILE, 0)
            unwrap(wrappers, line)
            if line.stream not in begun and not may_lead_into_a_block(line.text()):
                begun.add(line.stream)
                if line.stream.open_secret < 0 and (may_be_inside_a_block if is_likely else is_line_of_pem)(
                    line.text()
                ):
                    line.stream.open_secret = block

    def take(self, records: list[Received]) -> None:
        converter = self._converter
        lines = self._lines
        for received in records:
            if size_of(lines.out) >= _FEED_BYTES or (size_of(lines.out) and not received.is_line):
                converter.feed(lines.take())
            received.offset = converter.offset + size_of(lines.out)
            self._emitter.received.append(received)
            if received.is_line:
                lines.write(received)
            else:
                self._take_record(received)
        converter.feed(lines.take())

    def finish(self, may_go_on: bool) -> FileState:
        """Put out all that is held, and return the state in which the next request finds the file."""
        emitter = self._emitter
        state = self._state() if may_go_on else None
        if state is None or state.repeated_bytes > MAX_HELD_BYTES:
            self.close_entries()
            state = self._state()
        emitter.traced &= {line["position"] for line in state.snapshot["lines"]}
        emitter.is_provisional = True
        self.close_entries()
        state.traced = emitter.traced
        state.has_withheld_spans = emitter.has_withheld_spans
        state.timed_at = emitter.timed_at
        return state

    def make_withheld_spans(self) -> None:
        """Make the spans of the open entries as they are, and note in the state that this is done."""
        self.close_entries()
        self._before.traced = self._emitter.traced
        self._before.has_withheld_spans = False

    def _state(self) -> FileState:
        state = FileState(self._converter.snapshot())
        held = state.snapshot["lines"] + [each["begun"] for each in state.snapshot["streams"] if each["begun"]]
        offsets = [line["offset"] for line in held] + (
            [self._converter.offset - 1] if state.snapshot["opening"] else []
        )
        origins = [self._emitter.origin(offset) for offset in sorted(offsets)]
        state.open_records = list({each.offset: each.fields() for each in origins}.items())
        text_bytes: i64 = sum([len(line["text"]) for line in held])
        state.size += text_bytes + len(held) * _HELD_LINE_BYTES + sum([len(each[1]) for each in state.open_records])
        state.repeated_bytes = text_bytes + len(held)
        if origins and origins[0].offset < self._emitter.sent_until:
            state.repeated_bytes += self._before.repeated_bytes
        return state

    def _stream_of(self, received: Received) -> LogStream:
        root = self._converter.root
        return root.labelled(IOSTREAM + received.iostream) if received.iostream else root

    def _take_record(self, received: Received) -> None:
        converter = self._converter
        preprocessor = converter.preprocessor
        buf = received.text
        at = received.text_start
        end = trim_line_ends(buf, at, received.text_end)
        base = received.offset - at
        converter.offset += received.text_end - at + 1
        stream = self._stream_of(received)
        self._emitter.counts.lines += 1
        if received.size + len(self._group.key.resource) + len(self._group.key.scope) > _MAX_RECEIVED_BYTES:
            self._pass_on_alone(received, Line(buf, at, received.text_end, stream, _NO_FILE, received.offset))
            return
        converter.resolver.restart(received.time or received.observed or self._driver.context.output.now)
        while True:
            newline = find(buf, at, end, NEWLINE)
            line = Line(buf, at, newline, stream, _NO_FILE, base + at)
            line.position = base + newline
            line.is_clean = received.is_clean
            unwrap(preprocessor.wrappers, line)
            if received.iostream and received.time and not line.time:
                # The sender has taken off the container runtime's prefix, and kept its time.
                line.time = received.time
                line.time_shows_zone = True
            if at == received.text_start and line.start == at and line.buf is buf and stream.begun is None:
                if newline == end and preprocessor.take_envelope(line):
                    return
                # A body of several lines stays whole unless the first is one that a dialect knows.
                if newline == end or not self._driver.context.dialects.kind_of(buf, at, newline).has_header:
                    line.end = end
                    self._take_whole(received, line)
                    return
            preprocessor.take(line)
            if newline == end:
                return
            at = newline + 1

    def _take_whole(self, received: Received, line: Line) -> None:
        preprocessor = self._converter.preprocessor
        rest = received.text[line.end : received.text_end]
        received.whole_line = line
        if preprocessor.prepare(line):
            received.cleaned = line.text() + rest
        last = line.stream.last
        if not received.has_text_body:
            # Joining such a body to the entry before it would lose it.
            line.stream.last = None
            line.kind = STANDALONE if line.kind is BLANK else line.kind
        elif last is not None and received.trace_id and line.kind in (PLAIN, BLANK, JSON_DATA):
            if received.trace_id != self._emitter.origin(last.offset).trace_id:
                line.kind = STANDALONE
        preprocessor.aggregator.add(line)

    def _pass_on_alone(self, received: Received, line: Line) -> None:
        emitter = self._emitter
        self._converter.flush(NEVER)
        self.requests.extend(self._driver.take_all_requests())
        emitter.counts.masked += self._driver.context.redactor.clean(line)
        fields = received.with_body(line.text()) if line.buf is not received.text else received.fields()
        if emitter.keeps_unparsed(received, fields, line):
            emitter.counts.records += 1
            scope_group = sized(tags.SCOPE_GROUPS, self._group.scope.encoded_scope + sized(tags.ITEMS, fields))
            body = sized(tags.RESOURCE_GROUPS, emitter.resource_of(line).encoded + scope_group)
            self.requests.append(EncodedRequest(False, body, 1, {}))


def _emitter_for(
    context: ParserContext, resolver: TimestampResolver, counts: Counts, group: RecordGroup, state: FileState
) -> RelayEmitter:
    emitter = RelayEmitter(context, resolver, counts, group)
    emitter.sent_until = state.snapshot["offset"]
    emitter.traced = set(state.traced)
    emitter.timed_at = state.timed_at
    if name := state.snapshot["path"].replace("\\", "/").rpartition("/")[2]:
        emitter.file_name = encode_pair(tags.LOG_ATTRIBUTES, "log.file.name", name)
    for offset, fields in state.open_records:
        emitter.received.append(Received.of(fields))
        emitter.received[-1].offset = offset
    return emitter
