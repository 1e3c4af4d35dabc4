"""Steps through an export request, of logs or of spans: their outer messages have the same field numbers."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.scan import equals, padded, text_end
from otelconv.core.wire.protobuf import Cursor, put

NAMESPACE_KEY: Final = b"k8s.namespace.name"


@final
class RequestReader:
    """Each method that returns True leaves what it found at `buf[start:end]`. Malformed input raises ValueError."""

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
        """A ResourceLogs or ResourceSpans."""
        if not self.find(self._resource_end, text_end(self.buf), 1):
            return False
        self._next_scope = self.start
        self._resource_end = self.end
        return True

    def next_scope(self) -> bool:
        """A ScopeLogs or ScopeSpans of the current resource."""
        if not self.find(self._next_scope, self._resource_end, 2):
            return False
        self._next_item = self.start
        self._next_scope = self._scope_end = self.end
        return True

    def next_in_scope(self) -> bool:
        """A record or span of the current scope."""
        if not self.find(self._next_item, self._scope_end, 2):
            return False
        self._next_item = self.end
        return True

    def next_in_resource(self) -> bool:
        while not self.next_in_scope():
            if not self.next_scope():
                return False
        return True

    def find(self, at: i64, end: i64, number: i64) -> bool:
        """The content of the first sized field with this number."""
        cursor = self.cursor
        while at < end:
            at = cursor.read(at, end)
            if cursor.is_sized(number):
                self.start = cursor.start
                self.end = at
                return True
        return False

    def read_key(self, at: i64, end: i64) -> None:
        """Of a KeyValue."""
        found = self.find(at, end, 1)
        self.key_start = self.start if found else at
        self.key_end = self.end if found else at

    def key_is(self, key: bytes) -> bool:
        return equals(self.buf, self.key_start, self.key_end, key)

    def find_string(self, at: i64, end: i64) -> bool:
        """A KeyValue's value, if it is a string."""
        return self.find(at, end, 2) and self.find(self.start, self.end, 1)

    def find_attribute(self, at: i64, end: i64, number: i64, key: bytes) -> bool:
        """The string under `key`, in a message whose attributes have this field number."""
        while self.find(at, end, number):
            pair = self.start
            at = self.end
            self.read_key(pair, at)
            if self.key_is(key):
                return self.find_string(pair, at)
        return False

    def find_resource_attribute(self, key: bytes) -> bool:
        """Call it right after `next_resource`."""
        return self.find(self.start, self.end, 1) and self.find_attribute(self.start, self.end, 1, key)

    def without(self, at: i64, end: i64, number: i64) -> bytes:
        """A message's fields, but for those with this number."""
        out = BytesWriter()
        while at < end:
            start = at
            at = self.cursor.read(at, end)
            if self.cursor.number != number:
                put(out, self.buf, start, at)
        return out.getvalue()

    def content(self) -> bytes:
        return self.buf[self.start : self.end]

    def content_is(self, text: bytes) -> bool:
        return equals(self.buf, self.start, self.end, text)
