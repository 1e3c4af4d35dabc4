"""Masks secrets in OTLP messages that another program, or an earlier run, has written.

A message with no keyword in it is passed on as it is. Any other is walked field by field, and only the fields that
change are encoded again, so that unknown fields survive.
"""

from typing import Final, final

from mypy_extensions import i64, u8

from otelconv.core.counts import Counts
from otelconv.core.lines import lone_stream
from otelconv.core.redaction.blocks import may_be_inside_a_block, may_lead_into_a_block
from otelconv.core.redaction.redactor import Redactor
from otelconv.core.redaction.rules import LazyPattern
from otelconv.core.redaction.text import MASK
from otelconv.core.scan import repaired_utf8
from otelconv.core.wire import schema, tags
from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.reader import RequestReader
from otelconv.core.wire.schema import FieldSchema

_MAX_DEPTH: Final = 100
_FULL_LINE: Final = LazyPattern(rb"[A-Za-z0-9+/]{40}")
# This matches the protobuf of an attribute, or of a map's member, that shows a record to be about a Secret.
_NAMES_A_SECRET: Final = LazyPattern(rb"(?s)[Kk]ind\x12.\x0a.Secret|resource\x12\x09\x0a\x07secrets|\x0astringData\x12")
_NOT_SHOWN: Final = LazyPattern(rb"\[REDACTED\]|\s++")
_DATA_PATH: Final = LazyPattern(rb"/(?:data|stringData)\b")
# These stand in for an attribute's key where the place of a value says more than its key does.
_DATA_MAP: Final = b"\xffdata"
_DATA_VALUE: Final = b"\xffvalue"
ORIGINAL: Final = b"log.record.original"


@final
class _Lines:
    """Masks the texts of consecutive records as lines of one stream, because a private key may span them.

    A parsed body has lost its header, so a one-word message looks like a key's short last line. It is taken for one
    only right after a full line.
    """

    def __init__(self, redactor: Redactor) -> None:
        self._redactor: Final = redactor
        self.stream: Final = lone_stream()
        self.after_full_line = False

    def cleaned(self, text: bytes) -> bytes:
        is_full = _FULL_LINE.get().search(text) is not None
        if self._redactor.is_in_block(self.stream) and not is_full and not self.after_full_line:
            if may_lead_into_a_block(text) and not self._redactor.suspects(text):
                return text
            self.stream.open_secret = -1
        cleaned = self._redactor.cleaned(text, self.stream)
        self.after_full_line = is_full and _hides_more(cleaned, text)
        return cleaned


@final
class _ResourceLines:
    """The bodies and the originals of one resource's records, which are masked as two separate streams."""

    def __init__(self, redactor: Redactor) -> None:
        self.bodies: Final = _Lines(redactor)
        self.originals: Final = _Lines(redactor)

    def is_in_block(self) -> bool:
        return self.bodies.stream.open_secret >= 0 or self.originals.stream.open_secret >= 0


@final
class MessageRedactor:
    """Masks the secrets in encoded OTLP messages.

    With `takes_lines`, text bodies are masked too, and a private key may span a resource's records, also across
    requests. Without it, text bodies are left to the caller.
    """

    def __init__(self, redactor: Redactor, counts: Counts, takes_lines: bool) -> None:
        self.counts = counts
        self.recent_block: i64 = -1  # An original that looks like a line of a key is taken to be in this block.
        self._redactor: Final = redactor
        self._takes_lines: Final = takes_lines
        self._lines = _ResourceLines(redactor)
        self._in_block: Final[dict[bytes, _ResourceLines]] = {}  # The key is the encoded resource.
        self._in_secret = False  # Whether the record or span that is being read is about a Secret.

    def masked(self, message: FieldSchema, fields: bytes) -> bytes:
        """Return the fields of that kind of message with their secrets masked. Malformed ones raise ValueError."""
        return self._masked(message, RequestReader(fields), 0, len(fields), b"", 0)

    def _masked(self, message: FieldSchema, reader: RequestReader, at: i64, end: i64, key: bytes, depth: i64) -> bytes:
        """Mask the message at `at:end`. If it is an attribute's value, `key` is that attribute's key."""
        buf = reader.buf
        is_outer = message is schema.LOGS_REQUEST or message is schema.RESOURCE_LOGS
        in_block = bool(self._in_block) if is_outer else self._lines.is_in_block()
        is_harmless = not in_block and not key and not self._in_secret and self.recent_block < 0
        if is_harmless and not self._redactor.suspects(buf[at:end]):
            return buf[at:end]
        if depth > _MAX_DEPTH:
            raise ValueError("values are nested too deeply")
        if message is schema.RECORD or message is schema.SPAN:
            self._in_secret = self._redactor.is_on and _NAMES_A_SECRET.get().search(buf, at, end) is not None
            fields = self._masked_fields(message, reader, at, end, key, depth)
            self._in_secret = False
            return fields
        if message is not schema.RESOURCE_LOGS:
            key = self._key_of(reader.field(at, end, tags.KEY), key) if message.is_pair else key
            key = self._key_of_members(reader, at, end, key) if message is schema.KVLIST else key
            return self._masked_fields(message, reader, at, end, key, depth)
        resource = reader.field(at, end, tags.RESOURCE)
        self._lines = self._in_block.pop(resource, self._lines)
        fields = self._masked_fields(message, reader, at, end, b"", depth)
        if self._lines.is_in_block():
            self._in_block[resource] = self._lines
            self._lines = _ResourceLines(self._redactor)
        return fields

    def _key_of(self, name: bytes, inherited: bytes) -> bytes:
        """Return the key by which a pair's value is masked. `inherited` comes from `_key_of_members`."""
        if inherited == _DATA_MAP or (inherited and name.lower() == b"value"):
            return _DATA_VALUE if inherited == _DATA_MAP else inherited
        return _DATA_MAP if self._in_secret and name.lower() in (b"data", b"stringdata") else name

    def _key_of_members(self, reader: RequestReader, at: i64, end: i64, key: bytes) -> bytes:
        """Return _DATA_MAP for a Secret's data, or else the name that a map gives its member `value`, if any."""
        if key == _DATA_MAP or key == _DATA_VALUE:
            return _DATA_MAP
        while reader.find(at, end, tags.VALUES):
            start, at = reader.start, reader.end
            name = reader.field(start, at, tags.KEY).lower()
            text = reader.content() if name in (b"name", b"path") and reader.find_string(start, at) else b""
            if name == b"name" and self._redactor.is_secret_name(text):
                return text
            if name == b"path" and self._in_secret and _DATA_PATH.get().match(text):
                return _DATA_VALUE
        return b""

    def _masked_fields(
        self, message: FieldSchema, reader: RequestReader, at: i64, end: i64, key: bytes, depth: i64
    ) -> bytes:
        buf, cursor = reader.buf, reader.cursor
        pieces: list[bytes] = []
        flag = b""  # In a list of arguments, this is the previous item if that is a secret flag.
        while at < end:
            field = at
            at = cursor.read(at, end)
            tag, start = cursor.tag, cursor.start
            inner = content = buf[start:at]
            member = schema.member_of(message.members, tag)
            is_line = message is schema.BODY and tag == tags.STRING_VALUE
            if member is None or (is_line and not self._takes_lines):
                pass
            elif member.kind == schema.INT64 and self._redactor.is_secret_name(key):
                digits = b"%d" % cursor.value
                if self._masked_text(member, False, key, digits) != digits:
                    tag, inner = tags.STRING_VALUE, MASK
            elif member.kind == schema.TEXT or member.kind == schema.BYTES:
                inner = self._masked_text(member, is_line, key, content)
            elif message is schema.ARRAY:
                item = reader.field(start, at, tags.STRING_VALUE)
                inner = self._masked(member, reader, start, at, key if item[:1] == b"-" else flag or key, depth + 1)
                flag = item if item[:1] == b"-" and b"=" not in item and self._redactor.is_secret_name(item) else b""
            elif member.members:
                inner = self._masked(member, reader, start, at, key, depth + 1)
            pieces.append(buf[field:at] if inner == content else sized(u8(tag), inner))
        return b"".join(pieces)

    def _masked_text(self, field: FieldSchema, is_line: bool, key: bytes, text: bytes) -> bytes:
        redactor = self._redactor
        repaired = repaired_utf8(text)
        if is_line:
            cleaned = self._lines.bodies.cleaned(repaired)
        elif key == ORIGINAL:
            if self.recent_block >= 0 and may_be_inside_a_block(repaired):
                self._lines.originals.stream.open_secret = self.recent_block
                self._lines.originals.after_full_line = True
            cleaned = self._lines.originals.cleaned(repaired)
        elif key == _DATA_VALUE:
            cleaned = MASK if text else text
        else:
            cleaned = redactor.cleaned_value(key, repaired)
            if key and key != _DATA_MAP and cleaned == repaired and not redactor.is_secret_name(key):
                # A mapping's pattern may take in the name before a value.
                name = redactor.cleaned(key) + b"="
                cleaned = redactor.cleaned(name + cleaned).removeprefix(name)
        if not _hides_more(cleaned, repaired):
            return text if field.kind == schema.BYTES else repaired
        self.counts.masked += max(cleaned.count(MASK) - text.count(MASK), 0)
        return cleaned


def _hides_more(cleaned: bytes, text: bytes) -> bool:
    """Whether more than masks and spaces changed. Masking a key's masked lines again only runs them together."""
    return cleaned != text and _NOT_SHOWN.get().sub(b"", cleaned) != _NOT_SHOWN.get().sub(b"", text)
