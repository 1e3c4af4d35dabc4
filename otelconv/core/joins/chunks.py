"""Sorts encoded facts into chunks for the database, and decodes them again.

A chunk has the records of one group, one writer and about a minute. A row for each fact would cost more than its join.
"""

from typing import Any, Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.joins.lifecycle import group_of
from otelconv.core.joins.model import Fact
from otelconv.core.scan import text_end
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import put_sized
from otelconv.core.wire.reader import NAMESPACE_KEY, RequestReader
from otelconv.core.wire.to_python import pairs_in, resource_attributes, value_in

_NAME_KEY: Final = b"k8s.object.name"
_PERIOD_BITS: Final = 36  # 2**36 nanoseconds are 69 seconds.

# A fact's time, its encoded record, and its encoded resource. Equal facts are equal in this form.
EncodedFact = tuple[int, bytes, bytes]


def chunks_of(request: bytes) -> list[tuple[str, int, bytes, bytes, int]]:
    """Return each chunk's group, period, resource, records and number of records."""
    reader = RequestReader(request)
    records: dict[tuple[str, int, bytes], BytesWriter] = {}
    counts: dict[tuple[str, int, bytes], int] = {}
    while reader.next_resource():
        resource = reader.without(reader.start, reader.end, tags.SCOPE_GROUPS)
        while reader.next_in_resource():
            at, end = reader.start, reader.end
            group = group_of(_attribute(reader, at, end, NAMESPACE_KEY), _attribute(reader, at, end, _NAME_KEY))
            key = group, reader.time(at, end, tags.LOG_TIME) >> _PERIOD_BITS, resource
            out = records.get(key)
            if out is None:
                out = records[key] = BytesWriter()
            put_sized(out, tags.ITEMS, reader.buf, at, end)
            counts[key] = counts.get(key, 0) + 1
    return [(key[0], key[1], key[2], out.getvalue(), counts[key]) for key, out in records.items()]


def facts_in_order(chunks: list[tuple[bytes, bytes]]) -> list[EncodedFact]:
    """Return the distinct facts in the resources and records of one period's chunks."""
    found: list[EncodedFact] = []
    for resource, records in chunks:
        reader = RequestReader(records)
        end: i64 = 0
        while reader.find(end, text_end(reader.buf), tags.ITEMS):
            at, end = reader.start, reader.end
            found.append((reader.time(at, end, tags.LOG_TIME), records[at:end], resource))
    found.sort()
    return [each for index, each in enumerate(found) if not index or each != found[index - 1]]


def decoded(encoded: list[EncodedFact]) -> list[Fact]:
    resources: dict[bytes, dict[str, Any]] = {}
    facts = []
    for _, record, resource in encoded:
        attributes = resources.get(resource) or resources.setdefault(resource, resource_attributes(resource))
        facts.append(_fact(RequestReader(record), 0, len(record), attributes))
    return facts


def facts_of(request: bytes) -> list[Fact]:
    reader = RequestReader(request)
    facts = []
    while reader.next_resource():
        resource = resource_attributes(reader.without(reader.start, reader.end, tags.SCOPE_GROUPS))
        while reader.next_in_resource():
            facts.append(_fact(reader, reader.start, reader.end, resource))
    return facts


def _fact(reader: RequestReader, at: i64, end: i64, resource: dict[str, Any]) -> Fact:
    """Read the fields in the order in which `FactWriter` writes them."""
    time = reader.time(at, end, tags.LOG_TIME)
    reader.find(at, end, tags.LOG_SEVERITY_NUMBER)
    severity = reader.cursor.value
    reader.find(at, end, tags.LOG_BODY)
    body, body_end = reader.start, reader.end
    trace, span = reader.field(at, body_end, tags.LOG_TRACE_ID), reader.field(at, body_end, tags.LOG_SPAN_ID)
    text = str(value_in(reader, body, body_end, 0))
    return Fact(time, severity, text, pairs_in(reader, body_end, end, tags.LOG_ATTRIBUTES, 0), resource, trace, span)


def _attribute(reader: RequestReader, at: i64, end: i64, key: bytes) -> str:
    is_found = reader.find_attribute(at, end, tags.LOG_ATTRIBUTES, key)
    return reader.content().decode("utf-8", "replace") if is_found else ""
