"""Finds the records of a request that hold some text, so that only those need to be decoded."""

from mypy_extensions import i64

from otelconv.core.scan import searchable
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.reader import RequestReader


def records_holding(request: bytes, words: list[str]) -> bytes:
    """Return a request of the records that have one of these ASCII words anywhere, or in their resource."""
    characters = searchable(request)
    places = [len(request)]
    for word in words:
        at = characters.find(word)
        while at >= 0:
            places.append(at)
            at = characters.find(word, at + 1)
    if len(places) == 1:
        return b""
    places.sort(reverse=True)
    place: i64 = places.pop()
    reader = RequestReader(request)
    groups: list[bytes] = []
    while reader.next_resource():
        resource = sized(tags.RESOURCE, reader.content()) if reader.enter(tags.RESOURCE) else b""
        resource_characters = searchable(resource)
        takes_all = any(word in resource_characters for word in words)
        while reader.next_scope():
            scope = sized(tags.SCOPE, reader.content()) if reader.enter(tags.SCOPE) else b""
            records: list[bytes] = []
            while reader.next_in_scope():
                while place < reader.start:
                    place = places.pop()
                if takes_all or place < reader.end:
                    records.append(sized(tags.ITEMS, reader.content()))
            if records:
                scopes = sized(tags.SCOPE_GROUPS, scope + b"".join(records))
                groups.append(sized(tags.RESOURCE_GROUPS, resource + scopes))
    return b"".join(groups)
