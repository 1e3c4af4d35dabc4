"""Reads a logs request that the relay received, as far as converting its bodies needs."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8, u64

from otelconv.core.context import ParserContext
from otelconv.core.counts import Counts
from otelconv.core.lines import Line
from otelconv.core.record import NULL, TEXT, Record
from otelconv.core.relay.groups import GroupKey
from otelconv.core.relay.maps import body_as_json, with_line_as_body
from otelconv.core.scan import NEWLINE, equals, find, is_utf8, padded, searchable, skip, text_end, trim_line_ends
from otelconv.core.time.timestamps import LAST_TIME
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import Cursor, put, sized
from otelconv.core.wire.reader import RequestReader
from otelconv.core.wire.redaction import ORIGINAL, MessageRedactor
from otelconv.core.wire.schema import RECORD, RESOURCE, SCOPE
from otelconv.core.wire.to_python import attributes_of

# A request's records are limited because each takes some 400 bytes here, however small it is on the wire.
_MAX_RECORDS: Final = 200_000
# A record whose other fields are larger than this is no plain line, since each part of a split line would repeat them.
_MAX_LINE_FIELDS_BYTES: Final = 1 << 16


@final
class _Pair:
    """Where a KeyValue has its key, and its value if that is a string."""

    def __init__(self, cursor: Cursor, at: i64, end: i64) -> None:
        self.key_start: i64 = 0
        self.key_end: i64 = 0
        self.text_start: i64 = 0
        self.text_end: i64 = 0
        while at < end:
            at = cursor.read(at, end)
            if cursor.tag == tags.KEY:
                self.key_start = cursor.start
                self.key_end = at
            elif cursor.tag == tags.VALUE and cursor.start < at:
                after = cursor.read(cursor.start, at)
                if cursor.tag == tags.STRING_VALUE:
                    self.text_start = cursor.start
                    self.text_end = after


@final
class Received:
    """A LogRecord as its sender wrote it, with the fields that bear on converting its body."""

    def __init__(self, cursor: Cursor, start: i64, end: i64) -> None:
        self.buf: Final = cursor.buf
        self._cursor: Final = cursor
        self._start: Final = start
        self._end: Final = end
        self.size: Final = end - start
        self._pairs: Final[list[_Pair]] = []
        self._has_severity_text = False
        self._numbers: i64 = 0  # Each protobuf field that the record has sets one bit.
        self.time: i64 = 0
        self.observed: i64 = 0
        self.severity: i64 = 0
        self.trace_id = b""
        self.offset: i64 = 0  # Its text has this place among all that the relay has had of its file.
        self._body_tag: i64 = 0
        self.is_clean = False  # Its body is UTF-8, and holds no secret's keyword.
        # The body's text is `text[text_start:text_end]`. A map's text is JSON.
        self.text = cursor.buf
        self.text_start = start
        self.text_end = start
        self.file = b""
        self.has_file_name = False
        self.pod = b""  # This is the encoded `kubernetes` attribute, in which Fluent Bit names the pod.
        self.iostream = b""
        self.has_iostream = False  # The sender has stated the stream under OpenTelemetry's name for it.
        self.whole_line: Line | None = None  # This is the record's body, if that is one line without a wrapper.
        self.cleaned: bytes | None = None  # This replaces `whole_line` if masking or repairing its UTF-8 changed it.
        at = start
        while at < end:
            at = cursor.read(at, end)
            self._note(cursor, at)
        self.is_map: Final = self._body_tag == tags.KVLIST_VALUE
        self.has_string_body: Final = self._body_tag == tags.STRING_VALUE
        is_read = bool(self.file or self.iostream)
        self.has_text_body: Final = self.has_string_body or (
            self._body_tag == tags.BYTES_VALUE and (is_read or is_utf8(self.buf, self.text_start, self.text_end))
        )
        if not self.has_text_body:
            self.text_end = self.text_start
        # The record is one line of a file, as a shipper has read it.
        self.is_line = is_read and self.has_text_body and not self.trace_id and self._fits_a_line()

    @staticmethod
    def of(fields: bytes) -> "Received":
        return Received(Cursor(padded(fields)), 0, len(fields))

    def file_offset(self) -> i64:
        """Return where the sender says that the line starts in its file, or -1."""
        offset = attributes_of(self.fields()).get("log.file.record_offset")
        return offset if isinstance(offset, int) and 0 <= offset < 1 << 62 else -1

    def spell_out_map(self) -> None:
        """Make a map's JSON the record's text."""
        self.text = padded(body_as_json(self.fields()))
        self.text_start = 0
        self.text_end = text_end(self.text)

    def _fits_a_line(self) -> bool:
        if self.iostream and not (self.time and (self.iostream == b"stdout" or self.iostream == b"stderr")):
            return False
        if self.size - (self.text_end - self.text_start) > _MAX_LINE_FIELDS_BYTES:
            return False
        newline = find(self.buf, self.text_start, self.text_end, NEWLINE)
        if newline < trim_line_ends(self.buf, self.text_start, self.text_end):
            return False
        self.text_end = newline
        return True

    def fields(self) -> bytes:
        return self.buf[self._start : self._end]

    def with_body(self, text: bytes) -> bytes:
        if not self.has_text_body:
            return self.fields()
        out = BytesWriter()
        self._put_fields(out, ~_bit(tags.LOG_BODY))
        return out.getvalue() + sized(tags.LOG_BODY, sized(u8(self._body_tag), text))

    def take_precedence(self, record: Record) -> None:
        """Take out of `record` what the sender has set. An attribute with another value gets a numbered key."""
        if self._has_severity_text or self.severity:
            record.level = record.keys.unnamed
        count = record.count
        for pair in self._pairs:
            key = record.keys.intern(self.buf, pair.key_start, pair.key_end)
            record.add(key, TEXT if pair.text_end else NULL, self.buf, pair.text_start, pair.text_end)
        record.make_top_level_unique(count)
        record.dedupe_keys(0, count)
        record.count = count

    def put_kept_fields(self, out: BytesWriter) -> None:
        """Write the sender's fields, except those that the converted record has written already."""
        self._put_fields(out, _bit(tags.LOG_ATTRIBUTES))
        written = _bit(tags.LOG_ATTRIBUTES) | _bit(tags.LOG_BODY) | _bit(tags.LOG_TIME) | _bit(tags.LOG_SEVERITY_NUMBER)
        if not self.trace_id:
            written |= _bit(tags.LOG_TRACE_ID) | _bit(tags.LOG_SPAN_ID)
        if not self.observed:
            written |= _bit(tags.LOG_OBSERVED_TIME)
        if not self._has_severity_text:
            written |= _bit(tags.LOG_SEVERITY_TEXT)
        self._put_fields(out, ~written)

    def _put_fields(self, out: BytesWriter, numbers: i64) -> None:
        if not numbers & self._numbers:
            return
        cursor = self._cursor
        at = unwritten = self._start
        while at < self._end:
            start = at
            at = cursor.read(at, self._end)
            if not numbers & _bit(cursor.tag):
                if start > unwritten:
                    put(out, self.buf, unwritten, start)
                unwritten = at
        put(out, self.buf, unwritten, at)

    def _note(self, cursor: Cursor, end: i64) -> None:
        tag = cursor.tag
        self._numbers |= _bit(tag)
        if tag == tags.LOG_SEVERITY_NUMBER:
            self.severity = cursor.value if cursor.value > 0 and cursor.value < 128 else i64(0)
        elif tag == tags.LOG_TIME:
            self.time = i64(min(cursor.fixed(), u64(LAST_TIME)))
        elif tag == tags.LOG_OBSERVED_TIME:
            self.observed = i64(min(cursor.fixed(), u64(LAST_TIME)))
        elif tag == tags.LOG_ATTRIBUTES:
            start = cursor.start
            pair = _Pair(cursor, start, end)
            self._pairs.append(pair)
            if equals(self.buf, pair.key_start, pair.key_end, b"log.iostream"):
                self.has_iostream = True
                self.iostream = self.buf[pair.text_start : pair.text_end]
            elif equals(self.buf, pair.key_start, pair.key_end, b"stream"):
                # Fluent Bit's parsers for container logs use this name for log.iostream.
                stream = self.buf[pair.text_start : pair.text_end]
                if stream in (b"stdout", b"stderr"):
                    self.iostream = stream
            elif equals(self.buf, pair.key_start, pair.key_end, b"log.file.path"):
                self.file = self.buf[pair.text_start : pair.text_end]
            elif equals(self.buf, pair.key_start, pair.key_end, b"log.file.name"):
                self.has_file_name = True
                self.file = self.file or self.buf[pair.text_start : pair.text_end]
            elif equals(self.buf, pair.key_start, pair.key_end, b"kubernetes"):
                self.pod = self.buf[start:end]
        elif cursor.start == end:
            pass
        elif tag == tags.LOG_BODY:
            after = cursor.read(cursor.start, end)
            self._body_tag = cursor.tag
            self.text_start = cursor.start
            self.text_end = after
        elif tag == tags.LOG_TRACE_ID:
            if skip(self.buf, cursor.start, end, 0) < end:  # An id of zeros alone is no id.
                self.trace_id = self.buf[cursor.start : end]
        elif tag == tags.LOG_SEVERITY_TEXT:
            self._has_severity_text = True


# The key is a file's path and its records' `kubernetes` attribute. Each is empty if the sender has not given it.
Files = dict[tuple[bytes, bytes], list[Received]]


def read_files(cursor: Cursor, context: ParserContext, counts: Counts, recent_block: i64) -> dict[GroupKey, Files]:
    """Return a request's records by resource, scope and file. All but the text of their bodies is masked."""
    end = text_end(cursor.buf)
    groups: dict[GroupKey, Files] = {}
    count = 0
    redactor = MessageRedactor(context.redactor, counts, takes_lines=False)
    redactor.recent_block = recent_block
    places = context.redactor.keyword_offsets(cursor.buf, searchable(cursor.buf), end)
    doubtful: i64 = -1
    for resource_start, resource_end in _members(cursor, 0, end, tags.RESOURCE_GROUPS):
        resource = redactor.masked(RESOURCE, _content(cursor, resource_start, resource_end, tags.RESOURCE))
        schema = _sized_if_any(tags.SCHEMA_URL, _content(cursor, resource_start, resource_end, tags.SCHEMA_URL))
        for scope_start, scope_end in _members(cursor, resource_start, resource_end, tags.SCOPE_GROUPS):
            scope = redactor.masked(SCOPE, _content(cursor, scope_start, scope_end, tags.SCOPE))
            # Some encoders write out an empty name and version.
            scope = _sized_if_any(tags.SCOPE, scope if scope.strip(b"\x0a\x12\x00") else b"")
            scope += _sized_if_any(tags.SCHEMA_URL, _content(cursor, scope_start, scope_end, tags.SCHEMA_URL))
            files = groups.setdefault(GroupKey(_in_order(resource), schema, scope), {})
            records: list[Received] = []
            for start, at in _members(cursor, scope_start, scope_end, tags.ITEMS):
                _check_count(count)
                count += 1
                received = Received(cursor, start, at)
                while doubtful < start:
                    doubtful = places.pop()
                is_suspect = doubtful < at or (recent_block >= 0 and ORIGINAL in received.fields())
                if received.is_map and (fields := with_line_as_body(received.fields())) is not None:
                    received = Received.of(fields)
                    is_suspect = is_suspect or context.redactor.suspects(fields)
                # A body of bytes or a map can name a secret in ways that the request's search misses.
                if is_suspect or (not received.has_string_body and context.redactor.suspects(received.fields())):
                    # A string body is left alone here, because it is masked later, as a line.
                    received = Received.of(redactor.masked(RECORD, received.fields()))
                elif received.has_string_body and not received.is_line:
                    received.is_clean = is_utf8(received.text, received.text_start, received.text_end)
                if received.is_map:
                    received.spell_out_map()
                if not records or records[-1].file != received.file or records[-1].pod != received.pod:
                    records = files.setdefault((received.file, received.pod), [])
                records.append(received)
    return groups


def _in_order(resource: bytes) -> bytes:
    """Sort a resource's attributes, because a sender that keeps them in a hash table changes their order."""
    cursor = Cursor(padded(resource))
    pairs = [resource[start:end] for start, end in _members(cursor, 0, len(resource), tags.RESOURCE_ATTRIBUTES)]
    others = RequestReader(resource).without(0, len(resource), tags.RESOURCE_ATTRIBUTES)
    return b"".join([sized(tags.RESOURCE_ATTRIBUTES, pair) for pair in sorted(pairs)]) + others


def _bit(tag: i64) -> i64:
    """Return a field's bit in a set of fields. All fields that OTLP does not define yet share the highest."""
    return 1 << min(tag >> 3, 62)


def _members(cursor: Cursor, at: i64, end: i64, tag: i64) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    while at < end:
        at = cursor.read(at, end)
        if cursor.tag == tag:
            _check_count(len(found))
            found.append((int(cursor.start), int(at)))
    return found


def _check_count(count: int) -> None:
    if count == _MAX_RECORDS:
        raise ValueError(f"it holds more than {_MAX_RECORDS} records; send smaller batches")


def _content(cursor: Cursor, at: i64, end: i64, tag: i64) -> bytes:
    return b"".join([cursor.buf[start:stop] for start, stop in _members(cursor, at, end, tag)])


def _sized_if_any(tag: u8, content: bytes) -> bytes:
    return sized(tag, content) if content else b""
