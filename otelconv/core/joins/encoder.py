"""Encodes the spans and links that the joins make as OTLP."""

from typing import Any, Final, final

from librt.strings import read_u64_be
from mypy_extensions import u64

from otelconv.core.joins.model import INFERRED, JoinedSpan
from otelconv.core.keys import KeyTable
from otelconv.core.limits import MAX_SPAN_VALUE_BYTES
from otelconv.core.record import Field
from otelconv.core.resource import Resource, encode_pair, resource_of
from otelconv.core.scan import padded, text_end, truncated_end
from otelconv.core.traces.spans import INTERNAL, SpanWriter, put_error, put_name, put_span_text
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import close_message, open_message, put_fixed64, put_sized, sized

# No id passes from a controller to the apiserver, so every link is inferred.
_LINK_ATTRIBUTES: Final = encode_pair(tags.LINK_ATTRIBUTES, INFERRED, True)
_MAX_CACHED: Final = 4096


@final
class JoinedSpanEncoder:
    """Writes spans through `writer`. It caches resources and flags, which most spans share."""

    def __init__(self, writer: SpanWriter, keys: KeyTable) -> None:
        self._writer: Final = writer
        self._keys: Final = keys
        self._text: Final = Field(keys.unnamed)
        self._resources: Final[dict[tuple[Any, ...], Resource]] = {}
        self._flags: Final[dict[str, bytes]] = {}
        self._last_attributes: dict[str, Any] = {}
        self._last_resource = resource_of({})

    def write(self, span: JoinedSpan) -> None:
        out = self._writer.details
        name = self._field(span.name)
        put_name(out, name.buf, 0, name.end, INTERNAL)
        for key, value in span.attributes.items():
            if isinstance(value, str):
                put_span_text(out, self._keys.named(key.encode()), self._field(value))
            else:
                out.write(self._flag(key) if value is True else encode_pair(tags.SPAN_ATTRIBUTES, key, value))
        for time, text in span.events:
            event = open_message(out, tags.SPAN_EVENTS)
            put_fixed64(out, tags.EVENT_TIME, self._writer.shifted(time))
            name = self._field(text)
            put_sized(out, tags.EVENT_NAME, name.buf, 0, truncated_end(name.buf, 0, name.end, MAX_SPAN_VALUE_BYTES))
            close_message(out, event)
        if span.links:
            out.write(encode_links(span.links))
        if span.error is not None:
            put_error(out, self._field(span.error))
        high, low, own = read_u64_be(span.trace_id, 0), read_u64_be(span.trace_id, 8), read_u64_be(span.span_id, 0)
        parent = read_u64_be(span.parent_id, 0) if span.parent_id else u64(0)
        self._writer.put(self._resource(span.resource), high, low, own, parent, span.start, span.end)

    def _field(self, text: str) -> Field:
        buf = padded(text.encode())
        self._text.set_text(buf, 0, text_end(buf))
        return self._text

    def _flag(self, key: str) -> bytes:
        return self._flags.get(key) or self._flags.setdefault(key, encode_pair(tags.SPAN_ATTRIBUTES, key, True))

    def _resource(self, attributes: dict[str, Any]) -> Resource:
        if attributes is not self._last_attributes:
            if len(self._resources) >= _MAX_CACHED:
                self._resources.clear()
            key = tuple([(name, str(value)) for name, value in attributes.items()])
            self._last_attributes = attributes
            self._last_resource = self._resources.get(key) or self._resources.setdefault(key, resource_of(attributes))
        return self._last_resource


def encode_links(links: list[tuple[bytes, bytes]]) -> bytes:
    ids = [sized(tags.LINK_TRACE_ID, trace) + sized(tags.LINK_SPAN_ID, span) for trace, span in links]
    return b"".join([sized(tags.SPAN_LINKS, each + _LINK_ATTRIBUTES) for each in ids])
