"""Reads a logs request that the relay received, as far as converting its bodies needs."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8, u64

from otelconv.core.context import ParserContext
from otelconv.core.counts import Counts
from otelconv.core.keys import Key
from otelconv.core.lines import Line, LogStream
from otelconv.core.record import NULL, TEXT, Record
from otelconv.core.resource import Attributes, Resource, container_identity, encode_pair
from otelconv.core.scan import equals, is_utf8, padded, skip, text_end
from otelconv.core.time.timestamps import LAST_TIME
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import Cursor, put, sized
from otelconv.core.wire.redaction import ORIGINAL, MessageRedactor
from otelconv.core.wire.schema import RECORD, RESOURCE, SCOPE

# A request's records are limited because each takes some 400 bytes here, however small it is on the wire.
_MAX_RECORDS: Final = 200_000


@final
class RecordGroup:
    """The records of one resource and scope."""

    def __init__(self, resource: bytes, schema: bytes, scope: Key, overrides: Attributes) -> None:
        self.resource: Final = Resource(sized(tags.RESOURCE, resource) + schema)
        self.scope: Final = scope
        # The key is the file's path, which is empty if the sender names none.
        self.files: Final[dict[bytes, LogStream]] = {}
        self._attributes: Final = resource
        self._schema: Final = schema
        self._defaults: Final = overrides
        self._stated: Final[dict[str, str]] = {}
        cursor = Cursor(padded(resource))
        for start, end in _members(cursor, 0, len(resource), tags.RESOURCE_ATTRIBUTES):
            pair = _Pair(cursor, start, end)
            key = resource[pair.key_start : pair.key_end].decode("utf-8", "replace")
            self._stated[key] = resource[pair.text_start : pair.text_end].decode("utf-8", "replace")
        self._completed: Final[dict[LogStream, Resource]] = {}

    def identity(self, from_path: Attributes) -> Attributes:
        """Return who wrote a file's lines. The path is ignored if the sender's resource names another pod."""
        pod = self._stated.get("k8s.pod.name", "")
        container = self._stated.get("k8s.container.name", "")
        if pod and pod != from_path.get("k8s.pod.name"):
            from_path = {}
        pod = pod or str(from_path.get("k8s.pod.name", ""))
        if not pod:
            return {**from_path, "service.name": container or from_path.get("service.name", "unknown_service")}
        namespace = self._stated.get("k8s.namespace.name") or str(from_path.get("k8s.namespace.name", ""))
        container = container or str(from_path.get("k8s.container.name", ""))
        return {**from_path, **container_identity(namespace, pod, container)}

    def completed(self, stream: LogStream) -> Resource:
        """Return the sender's resource, with its gaps filled from the stream's identity and from `--resource`."""
        completed = self._completed.get(stream)
        if completed is None:
            known = {**stream.identity, **self._defaults}
            gaps = [key for key in known if key not in self._stated]
            added = [encode_pair(tags.RESOURCE_ATTRIBUTES, key, known[key]) for key in gaps]
            completed = Resource(sized(tags.RESOURCE, self._attributes + b"".join(added)) + self._schema)
            self._completed[stream] = completed
        return completed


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

    def __init__(self, group: RecordGroup, cursor: Cursor, start: i64, end: i64) -> None:
        self.group: Final = group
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
        self.has_text_body = False
        self.is_clean = False  # Its body is UTF-8, and holds no secret's keyword.
        self.body_start = start
        self.body_end = start
        self.file = b""
        self.iostream = b""
        self.whole_line: Line | None = None  # This is the record's body, if that is one line without a wrapper.
        self.cleaned: bytes | None = None  # This replaces `whole_line` if masking or repairing its UTF-8 changed it.
        at = start
        while at < end:
            at = cursor.read(at, end)
            self._note(cursor, at)

    def fields(self) -> bytes:
        return self.buf[self._start : self._end]

    def with_body(self, text: bytes) -> bytes:
        if not self.has_text_body:
            return self.fields()
        out = BytesWriter()
        self._put_fields(out, ~_bit(tags.LOG_BODY))
        return out.getvalue() + sized(tags.LOG_BODY, sized(tags.STRING_VALUE, text))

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
            pair = _Pair(cursor, cursor.start, end)
            self._pairs.append(pair)
            if equals(self.buf, pair.key_start, pair.key_end, b"log.iostream"):
                self.iostream = self.buf[pair.text_start : pair.text_end]
            elif equals(self.buf, pair.key_start, pair.key_end, b"stream"):
                # Fluent Bit's parsers for container logs use this name for log.iostream.
                stream = self.buf[pair.text_start : pair.text_end]
                if stream in (b"stdout", b"stderr"):
                    self.iostream = stream
            elif equals(self.buf, pair.key_start, pair.key_end, b"log.file.path") or (
                not self.file and equals(self.buf, pair.key_start, pair.key_end, b"log.file.name")
            ):
                self.file = self.buf[pair.text_start : pair.text_end]
        elif cursor.start == end:
            pass
        elif tag == tags.LOG_BODY:
            after = cursor.read(cursor.start, end)
            self.has_text_body = cursor.tag == tags.STRING_VALUE
            if self.has_text_body:
                self.body_start = cursor.start
                self.body_end = after
        elif tag == tags.LOG_TRACE_ID:
            if skip(self.buf, cursor.start, end, 0) < end:  # An id of zeros alone is no id.
                self.trace_id = self.buf[cursor.start : end]
        elif tag == tags.LOG_SEVERITY_TEXT:
            self._has_severity_text = True


def read_groups(
    cursor: Cursor, characters: str, context: ParserContext, counts: Counts, recent_block: i64
) -> list[Received]:
    end = text_end(cursor.buf)
    records: list[Received] = []
    groups: dict[tuple[bytes, bytes, bytes], RecordGroup] = {}
    redactor = MessageRedactor(context.redactor, counts, takes_lines=False)
    redactor.recent_block = recent_block
    places = context.redactor.keyword_offsets(cursor.buf, characters, end)
    doubtful: i64 = -1
    for resource_start, resource_end in _members(cursor, 0, end, tags.RESOURCE_GROUPS):
        resource = redactor.masked(RESOURCE, _content(cursor, resource_start, resource_end, tags.RESOURCE))
        schema = _sized_if_any(tags.SCHEMA_URL, _content(cursor, resource_start, resource_end, tags.SCHEMA_URL))
        for scope_start, scope_end in _members(cursor, resource_start, resource_end, tags.SCOPE_GROUPS):
            scope = redactor.masked(SCOPE, _content(cursor, scope_start, scope_end, tags.SCOPE))
            # Some encoders write out an empty name and version.
            scope = _sized_if_any(tags.SCOPE, scope if scope.strip(b"\x0a\x12\x00") else b"")
            scope += _sized_if_any(tags.SCHEMA_URL, _content(cursor, scope_start, scope_end, tags.SCHEMA_URL))
            group = groups.get((resource, schema, scope))
            if group is None:
                key = context.keys.unnamed
                if scope:
                    key = Key(b"")
                    key.encoded_scope = scope
                group = groups[resource, schema, scope] = RecordGroup(resource, schema, key, context.settings.resource)
            for start, at in _members(cursor, scope_start, scope_end, tags.ITEMS):
                _check_count(len(records))
                received = Received(group, cursor, start, at)
                while doubtful < start:
                    doubtful = places.pop()
                received.is_clean = doubtful >= at and is_utf8(cursor.buf, received.body_start, received.body_end)
                is_suspect = doubtful < at or (recent_block >= 0 and ORIGINAL in received.fields())
                # A body of bytes or a map can name a secret in ways that the request's search misses.
                if is_suspect or (not received.has_text_body and context.redactor.suspects(received.fields())):
                    # A body that is text is left alone here, because it is masked later, as a line.
                    fields = redactor.masked(RECORD, received.fields())
                    received = Received(group, Cursor(padded(fields)), 0, len(fields))
                records.append(received)
    return records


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
