"""Encodes the spans and links that the joins make as OTLP."""

from collections.abc import Iterable
from struct import pack, unpack

from otelconv.core.limits import MAX_NAME_BYTES, MAX_SPAN_VALUE_BYTES
from otelconv.core.resource import encode_pair, resource_of
from otelconv.core.traces.spans import INTERNAL, SpanWriter
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import sized
from otelconv.correlation.model import INFERRED, JoinedSpan

INTERNAL_KIND = bytes([tags.SPAN_KIND, INTERNAL])
# No id passes from a controller to the apiserver, so every link is inferred.
_LINK_ATTRIBUTES = encode_pair(tags.LINK_ATTRIBUTES, INFERRED, True)


def write_span(writer: SpanWriter, span: JoinedSpan) -> None:
    attributes = span.attributes if span.error is None else {"error.type": "_OTHER"} | span.attributes
    fields = [sized(tags.SPAN_NAME, _cut(span.name, MAX_NAME_BYTES)), INTERNAL_KIND]
    for key, value in attributes.items():
        fields.append(encode_pair(tags.SPAN_ATTRIBUTES, key, _cut(value).decode() if isinstance(value, str) else value))
    for time, name in span.events:
        event = pack("<Bq", tags.EVENT_TIME, writer.shifted(time)) + sized(tags.EVENT_NAME, _cut(name))
        fields.append(sized(tags.SPAN_EVENTS, event))
    fields.append(encode_links(span.links))
    if span.error is not None:
        status = sized(tags.STATUS_MESSAGE, _cut(span.error)) + bytes([tags.STATUS_CODE, tags.STATUS_CODE_ERROR])
        fields.append(sized(tags.SPAN_STATUS, status))
    high, low, own, parent = unpack(">4Q", span.trace_id + span.span_id + (span.parent_id or bytes(8)))
    writer.put_with(b"".join(fields), resource_of(span.resource), high, low, own, parent, span.start, span.end)


def encode_links(links: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"".join(
        sized(tags.SPAN_LINKS, sized(tags.LINK_TRACE_ID, trace) + sized(tags.LINK_SPAN_ID, span) + _LINK_ATTRIBUTES)
        for trace, span in links
    )


def _cut(text: str, size: int = MAX_SPAN_VALUE_BYTES) -> bytes:
    return text.encode()[:size].decode(errors="ignore").encode()
