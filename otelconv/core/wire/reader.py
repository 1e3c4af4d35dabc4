"""Finds parts of an export request without decoding the rest. Logs and traces nest alike, so it reads both."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.scan import equals, padded, text_end
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import Cursor, put

NAMESPACE_KEY: Final = b"k8s.namespace.name"


@final
class RequestReader:
    """A method that returns True leaves what it found at `buf[start:end]`. Malformed input raises ValueError."""

    def __init__(self, request: bytes) -> None:
        self.buf: Final = padded(request)
        self.cursor: Final = Cursor(self.buf)
        self.start: i64 = 0
        self.end: i64 = 0
        self.key_start: i64 = 0
        self.key_end: i64 = 0
        self._next_scope: i64 = 0
        self._resource_end: i64 = 0
        self._next_item: i64 = 0
        self._scope_end: i64 = 0

    def next_resource(self) -> bool:
        if not self.find(self._resource_end, text_end(self.buf), tags.RESOURCE_GROUPS):
            return False
        self._next_scope = self.start
        self._resource_end = self.end
        return True

    def next_scope(self) -> bool:
        if not self.find(self._next_scope, self._resource_end, tags.SCOPE_GROUPS):
            return False
        self._next_item = self.start
        self._next_scope = self._scope_end = self.end
        return True

    def next_in_scope(self) -> bool:
        """Find the next record or span of the current scope group."""
        if not self.find(self._next_item, self._scope_end, tags.ITEMS):
            return False
        self._next_item = self.end
        return True

    def next_in_resource(self) -> bool:
        while not self.next_in_scope():
            if not self.next_scope():
                return False
        return True

    def find(self, at: i64, end: i64, tag: i64) -> bool:
        """Find the content of the first field with this tag."""
        cursor = self.cursor
        while at < end:
            at = cursor.read(at, end)
            if cursor.tag == tag:
                self.start = cursor.start
                self.end = at
                return True
        return False

    def field(self, at: i64, end: i64, tag: i64) -> bytes:
        """Return the content of the first field with this tag, which is empty if there is none."""
        return self.content() if self.find(at, end, tag) else b""

    def time(self, at: i64, end: i64, tag: i64) -> int:
        """Return the nanoseconds in the field with this tag, or 0."""
        return int(self.cursor.fixed()) if self.find(at, end, tag) else 0

    def enter(self, tag: i64) -> bool:
        """Find a field inside what was last found."""
        return self.find(self.start, self.end, tag)

    def read_key(self, at: i64, end: i64) -> None:
        """Set `key_start` and `key_end` to the key of the KeyValue at `at:end`."""
        found = self.find(at, end, tags.KEY)
        self.key_start = self.start if found else at
        self.key_end = self.end if found else at

    def key_is(self, key: bytes) -> bool:
        return equals(self.buf, self.key_start, self.key_end, key)

    def find_string(self, at: i64, end: i64) -> bool:
        """Find the value of the KeyValue at `at:end`, if it is a string."""
        return self.find(at, end, tags.VALUE) and self.enter(tags.STRING_VALUE)

    def find_attribute(self, at: i64, end: i64, tag: i64, key: bytes) -> bool:
        """Find the string under `key`, in a message whose attributes have this tag."""
        while self.find(at, end, tag):
            pair = self.start
            at = self.end
            self.read_key(pair, at)
            if self.key_is(key):
                return self.find_string(pair, at)
        return False

    def find_resource_attribute(self, key: bytes) -> bool:
        """Find a string in the resource of the group that `next_resource` has just found."""
        found = self.enter(tags.RESOURCE)
        return found and self.find_attribute(self.start, self.end, tags.RESOURCE_ATTRIBUTES, key)

    def without(self, at: i64, end: i64, tag: i64) -> bytes:
        """Return the fields of a message, except those with this tag."""
        out = BytesWriter()
        while at < end:
            start = at
            at = self.cursor.read(at, end)
            if self.cursor.tag != tag:
                put(out, self.buf, start, at)
        return out.getvalue()

    def content(self) -> bytes:
        return self.buf[self.start : self.end]

    def content_is(self, text: bytes) -> bool:
        return equals(self.buf, self.start, self.end, text)
