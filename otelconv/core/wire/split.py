"""Rebuilds a request from some of its items (records or spans), or from changed ones, without decoding them.

The protobuf library takes several times as long to halve a request.
"""

from collections.abc import Callable
from itertools import count

from mypy_extensions import i64

from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.reader import RequestReader


def part_of(request: bytes, first: i64, stop: i64) -> bytes:
    """Return the request with only the items numbered from `first` to before `stop`."""
    numbers = count()
    return map_items(request, lambda reader: reader.content() if first <= next(numbers) < stop else None)


def map_items(request: bytes, change: Callable[[RequestReader], bytes | None]) -> bytes:
    """Replace each item by what `change` makes of the reader that has found it. None drops it; empty groups go too."""
    reader = RequestReader(request)
    resources: list[bytes] = []
    while reader.next_resource():
        resource = reader.without(reader.start, reader.end, tags.SCOPE_GROUPS)
        scopes: list[bytes] = []
        while reader.next_scope():
            scope = reader.without(reader.start, reader.end, tags.ITEMS)
            items: list[bytes] = []
            while reader.next_in_scope():
                if (item := change(reader)) is not None:
                    items.append(sized(tags.ITEMS, item))
            if items:
                scopes.append(sized(tags.SCOPE_GROUPS, b"".join([scope, *items])))
        if scopes:
            resources.append(sized(tags.RESOURCE_GROUPS, b"".join([resource, *scopes])))
    return b"".join(resources)
