"""Cut a request in two."""

from dataclasses import replace

from otelconv.batch import Batch
from otelconv.otlp.messages import LEVELS, REQUEST_TYPES, record_lists


def halve(request: Batch) -> tuple[Batch, Batch]:
    """Split a plain protobuf request of two or more records. Each record keeps its place, resource and scope."""
    middle = request.count // 2
    return _part(request, 0, middle), _part(request, middle, request.count)


def _part(request: Batch, start: int, stop: int) -> Batch:
    message = REQUEST_TYPES[request.signal].FromString(request.content)
    before = 0
    for records in record_lists(message, request.signal):
        length = len(records)
        del records[max(0, stop - before) :]
        del records[: max(0, start - before)]
        before += length
    _drop_empty(message, LEVELS[request.signal])
    # The whole's time ranges also bound the part's.
    return replace(request, body=message.SerializeToString(), count=stop - start)


def _drop_empty(parent: object, levels: tuple[str, ...]) -> bool:
    """Remove the groups that hold no record, and return whether any record is left."""
    children = getattr(parent, levels[0])
    if len(levels) > 1:
        for index in reversed(range(len(children))):
            if not _drop_empty(children[index], levels[1:]):
                del children[index]
    return len(children) > 0
