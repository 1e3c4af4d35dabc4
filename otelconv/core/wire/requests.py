"""Packs encoded items (records or spans) into export requests of a limited size, keeping their order.

The caller calls `begin`, writes an item's fields to `out`, and calls `end` or `discard`. A resource group and a scope
group stay open for as long as consecutive items share them. `cut` closes both and finishes the request.
"""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.keys import Key
from otelconv.core.limits import MAX_RECORD_BYTES
from otelconv.core.resource import Resource
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import OPENING_BYTES, close_message, open_message, size_of, sized
from otelconv.core.wire.to_json import record_json_size

_MAX_JSON_GROWTH: Final = 12  # No byte of protobuf becomes more than this many of JSON.

# This is the version of the semantic conventions that spans follow.
_SPAN_SCHEMA: Final = sized(tags.SCHEMA_URL, b"https://opentelemetry.io/schemas/1.37.0")


@final
class EncodedRequest:
    """A finished export request in protobuf, with `count` records or spans."""

    def __init__(self, traces: bool, body: bytes, count: int, streams: dict[int, tuple[int, int]]) -> None:
        self.traces: Final = traces
        self.body: Final = body
        self.count: Final = count
        self.streams: Final = streams  # Each resource's checksum maps to its oldest and newest time.


@final
class RequestBuilder:
    """Fills one request at a time, and appends each finished one to `ready`."""

    def __init__(self, traces: bool, request_bytes: i64, ready: list[EncodedRequest]) -> None:
        self.out: Final = BytesWriter()
        self._traces: Final = traces
        self._request_bytes: Final = request_bytes
        self._ready: Final = ready
        self._count: i64 = 0
        self._resource: Resource | None = None
        self._scope: Key | None = None
        self._resource_start: i64 = 0
        self._scope_start: i64 = 0
        self._count_before_scope: i64 = 0
        self._item_start: i64 = 0
        self._streams: dict[int, tuple[int, int]] = {}
        self._oldest: i64 = 0
        self._newest: i64 = 0

    def begin(self, resource: Resource, scope: Key, unnamed: Key) -> None:
        out = self.out
        current = self._resource
        if resource is not current and (current is None or resource.encoded != current.encoded):
            self._close_resource()
            self._resource = resource
            self._resource_start = open_message(out, tags.RESOURCE_GROUPS)
            out.write(resource.encoded)
        if scope is not self._scope:
            self._close_scope()
            self._scope = scope
            self._scope_start = open_message(out, tags.SCOPE_GROUPS)
            self._count_before_scope = self._count
            if scope is not unnamed:
                if len(scope.encoded_scope) == 0:
                    scope.encoded_scope = sized(tags.SCOPE, sized(tags.SCOPE_NAME, scope.name))
                out.write(scope.encoded_scope)
            if self._traces:
                out.write(_SPAN_SCHEMA)
        self._item_start = open_message(out, tags.ITEMS)

    def item_size(self) -> i64:
        return size_of(self.out) - self._item_start

    def is_too_large(self) -> bool:
        """Discard the open record if it is too large. Its size as JSON counts, so all encodings keep the same ones."""
        size = self.item_size()
        if size * _MAX_JSON_GROWTH <= MAX_RECORD_BYTES:
            return False
        if size <= MAX_RECORD_BYTES and record_json_size(self.out.getvalue()[self._item_start :]) <= MAX_RECORD_BYTES:
            return False
        self.discard()
        return True

    def discard(self) -> None:
        self.out.truncate(self._item_start - OPENING_BYTES)

    def end(self, time: i64) -> bool:
        """Keep the item. If the request is too full for it, start a new one and return False: write it again."""
        if size_of(self.out) > self._request_bytes and self._count:
            self.discard()
            self.cut()
            return False
        close_message(self.out, self._item_start)
        self._count += 1
        self._newest = max(self._newest, time)
        if time < self._oldest or self._oldest == 0:
            self._oldest = time
        return True

    def cut(self) -> None:
        self._close_resource()
        if self._count:
            self._ready.append(EncodedRequest(self._traces, self.out.getvalue(), self._count, self._streams))
        self.out.truncate(0)
        self._count = 0
        self._streams = {}

    def _close_scope(self) -> None:
        if self._scope is None:
            return
        if self._count == self._count_before_scope:  # Every item of the group was discarded.
            self.out.truncate(self._scope_start - OPENING_BYTES)
        else:
            close_message(self.out, self._scope_start)
        self._scope = None

    def _close_resource(self) -> None:
        resource = self._resource
        if resource is None:
            return
        self._close_scope()
        if self._newest == 0:  # Every item of the group was discarded.
            self.out.truncate(self._resource_start - OPENING_BYTES)
        else:
            close_message(self.out, self._resource_start)
            oldest, newest = self._streams.get(resource.checksum, (int(self._oldest), int(self._newest)))
            self._streams[resource.checksum] = (min(oldest, int(self._oldest)), max(newest, int(self._newest)))
        self._resource = None
        self._oldest = 0
        self._newest = 0
