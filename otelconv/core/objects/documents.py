"""Tells which documents are API objects that may give records, and reads those that are in kubectl's YAML."""

from typing import Any, Final

from mypy_extensions import i64

from otelconv.core.objects.block_yaml import read_map
from otelconv.core.objects.fields import KEYS
from otelconv.core.scan import starts_with
from otelconv.core.skim import WordSearch, next_margin

# Each object that gives a record or a pod has one of these words.
_WORDS: Final = WordSearch(
    b'involvedObject,regarding:,regarding",nodeName,ontainerStatuses,nodeInfo,ClusterOperator,relatedObjects,'
    b'kind: Node,"Node"'.split(b",")
)
_WANTED: Final = {key.encode(): key for key in [*KEYS, "auditID", "items", "object"]}


def may_be_read(text: bytes) -> bool:
    """A quick test that spares parsing most objects of other kinds."""
    return bool(_WORDS.found_in(text))


def is_object(document: dict[str, Any]) -> bool:
    if "auditID" in document:
        return False
    if "apiVersion" in document or "items" in document or "involvedObject" in document or "regarding" in document:
        return True
    has_parts = "metadata" in document and ("kind" in document or "spec" in document or "status" in document)
    return has_parts or ("type" in document and "object" in document)


def read_object(buf: bytes, start: i64, end: i64, objects: list[dict[str, Any]]) -> bool:
    """Add the YAML document to `objects` if it is of interest. Return False if it needs a whole parser."""
    document = read_map(buf, start, end, _WANTED)
    if (document is None or "involvedObject" not in document) and not may_be_read(buf[start:end]):
        return True
    if document is None or not is_object(document):
        return False
    objects.append(document)
    return True


def read_items(buf: bytes, at: i64, end: i64, objects: list[dict[str, Any]]) -> i64:
    """Read the items of a YAML list from `at` on. Return the start of the last one, or of one that needs a parser."""
    while True:
        following = next_margin(buf, at, end)
        if not starts_with(buf, following, end, b"- ") or not read_object(buf, at, following, objects):
            return at
        at = following
