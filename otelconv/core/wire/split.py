"""Takes some of a request's records or spans, without decoding them."""

from mypy_extensions import i64

from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.reader import RequestReader


def part_of(request: bytes, first: i64, stop: i64) -> bytes:
    """The request with the items numbered from `first` to before `stop`, each in its resource and scope."""
    walk = RequestReader(request)
    resources: list[bytes] = []
    number: i64 = 0
    while number < stop and walk.next_resource():
        resource = walk.without(walk.start, walk.end, 2)
        scopes: list[bytes] = []
        while walk.next_scope():
            scope = walk.without(walk.start, walk.end, 2)
            items: list[bytes] = []
            while number < stop and walk.next_in_scope():
                if number >= first:
                    items.append(sized(0x12, walk.content()))
                number += 1
            if items:
                scopes.append(sized(0x12, b"".join([scope, *items])))
        if scopes:
            resources.append(sized(0x0A, b"".join([resource, *scopes])))
    return b"".join(resources)
