"""Reads a text of API objects, and writes its records as lines for the core: each once, and oldest first."""

import json
import re
import time
from collections.abc import Hashable
from typing import Any

from otelconv.core.catalogue import DateRange
from otelconv.core.pods import Pod
from otelconv.core.time.timestamps import DAY, NEVER
from otelconv.core.wrappers.objects import wrapped
from otelconv.sources.json_splitter import JsonSplitter
from otelconv.sources.objects import fields
from otelconv.sources.objects.documents import MAX_OBJECT_BYTES, TEXT_KEY, AsJson
from otelconv.sources.objects.manifests import PodManifests
from otelconv.sources.streams import ByteStream, Layer, ReadError
from otelconv.sources.triage import CountEntries

_MAX_REMEMBERED = 500_000
# A pipe's records are sorted in batches. A batch ends when the pipe is idle, or when it is this old or this large.
_IDLE_SECONDS = 0.5
_MAX_BATCH_SECONDS = 5.0
_MAX_BATCH_RECORDS = 200_000

_FIRST_KEY = rb"(?:apiVersion|kind|items|metadata|type|object|action|count|eventTime|firstTimestamp|involvedObject)"
# Comments and a few other lines, such as a title or kubectl's warnings, may come before the first object.
_OPENING = re.compile(
    rb"(?:(?:#.*|---.*|\s*)\n)*+(?:.*\n){0,3}?(?:(?:- )?%b:\s|(?:\[\s*)?\{\s*\"%b\"\s*:)" % (_FIRST_KEY, _FIRST_KEY)
)
_LIST = re.compile(rb'(?m)^(?:items:| {1,4}"items": \[)')
_OBJECT_SHAPES = ({"apiVersion"}, {"items"}, {"involvedObject"}, {"regarding"}, {"type", "object"})


def opens_with_objects(head: bytes) -> bool:
    has_object_key = b"apiVersion" in head or (b"metadata" in head and fields.may_be_read(head))
    return has_object_key and b'"audit.k8s.io/' not in head[:256] and _OPENING.match(head) is not None


def is_watched(head: bytes) -> bool:
    """Whether a pipe starts with a single object, after which a watch may be silent for long. A list soon ends."""
    return opens_with_objects(head) and fields.may_be_read(head) and not _LIST.search(head)


class RunObjects:
    """What the files of one run have in common: their pods, and the records that they have given."""

    def __init__(self, count_entries: CountEntries) -> None:
        self.count_entries = count_entries
        self.pods = PodManifests()
        self._recent: set[int] = set()
        self._older: set[int] = set()
        self._instances: dict[str, dict[str, int]] = {}

    def is_new(self, key: Hashable) -> bool:
        digest = hash(key)
        is_new = digest not in self._recent and digest not in self._older
        if len(self._recent) == _MAX_REMEMBERED:
            self._older, self._recent = self._recent, set()
        self._recent.add(digest)
        return is_new

    def instance_id(self, namespace: str, path: str) -> str:
        """Files cover the same hours, so for backends that need each stream in order, each file has its own streams."""
        name = f"{namespace}.{path.rpartition('/')[2]}".removeprefix(".")
        paths = self._instances.setdefault(name, {})
        number = paths.setdefault(path, len(paths) + 1)
        return name if number == 1 else f"{name}.{number}"


class ObjectReader:
    """Reads one file or pipe. Nothing is kept for the catalogue from a live one, since that is complete by then."""

    def __init__(self, text: ByteStream, run: RunObjects, *, live: bool) -> None:
        self._json = AsJson(text, run.count_entries, keep_dumped_logs=live)
        self.lines = JsonSplitter(self._json)
        self.pods: list[Pod] = []
        self.records: list[tuple[int, bytes]] = []
        self.repeats = 0
        self._run = run
        self._live = live
        self._last_event = 0
        self._unreadable = 0

    def read_line(self) -> bytes:
        """Take the next line's objects. Return the line instead if it is other text, such as a warning or a log's."""
        line = self.lines.readline()
        try:
            document = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            self._unreadable += 1
            return b""
        if not isinstance(document, dict):
            return b""
        if isinstance(text := document.get(TEXT_KEY), str):
            return text.encode("latin-1", "replace")
        if not _is_object(document):
            # Only a log's entries are passed on, because any other JSON may be a piece of a damaged object.
            return line if self._run.count_entries(line)[0] else b""
        # A watch reports an Event once more when it expires.
        is_deleted = document.get("type") == "DELETED"
        document = document["object"] if isinstance(document.get("object"), dict) else document
        for item in document["items"] if isinstance(document.get("items"), list) else [document]:
            if (kind := fields.kind_of(item)) and not (is_deleted and kind == "Event"):
                self._take(item, kind)
        return b""

    def take_records(self) -> bytes:
        records, self.records = self.records, []
        return b"".join(line for _, line in sorted(records, key=lambda record: record[0] or NEVER))

    def dates(self) -> DateRange | None:
        """Only the newest Event tells when a bundle was made. Conditions and repeated Events can be years old."""
        return DateRange(self._last_event - DAY, self._last_event, 1, False) if self._last_event else None

    def failure(self) -> str | None:
        if self._json.failure or not (self._unreadable or self._json.unreadable or self.lines.failure):
            return self._json.failure
        return f"it has objects that are damaged, cut short, or larger than {MAX_OBJECT_BYTES >> 20} MiB"

    def _take(self, item: Any, kind: str) -> None:
        if kind == "Pod" and not self._live:
            self.pods.append(fields.pod_of(item))
        for record in fields.records_of(item, kind):
            if not self._run.is_new(record.key):
                self.repeats += 1
                continue
            attributes = {key: value for key, value in record.attributes.items() if value not in (None, "")}
            namespace, name, uid = (
                str(attributes.get(key, "")) for key in ("k8s.namespace.name", "k8s.object.name", "k8s.object.uid")
            )
            if kind == "Event" and not self._live:
                self._last_event = max(self._last_event, record.time)
                if attributes.get("k8s.object.kind") == "Pod" and uid and name:
                    self._run.pods.names_by_uid[uid] = namespace, name
            header = {"time": fields.rfc3339(record.time)} if record.time else {}
            entry = json.dumps(
                {**header, "level": record.level, "msg": record.body, **attributes},
                ensure_ascii=False,
                separators=(",", ":"),
            )
            instance = self._run.instance_id(namespace, self.lines.name)
            self.records.append((record.time, wrapped(record.service, record.node, instance, entry)))


def _is_object(document: dict[str, Any]) -> bool:
    if "auditID" in document:
        return False
    keys = document.keys()
    has_parts = "metadata" in keys and not keys.isdisjoint(("kind", "spec", "status"))
    return has_parts or any(keys >= shape for shape in _OBJECT_SHAPES)


class LiveRecords(Layer):
    """The records of a pipe of API objects, as they come, and the pipe's other text."""

    def __init__(self, text: ByteStream, run: RunObjects) -> None:
        self._reader = ObjectReader(text, run, live=True)
        super().__init__(self._reader.lines)
        self._batch_started = 0.0

    def _ready(self, timeout: float) -> bool:
        return bool(self._reader.records) or self._source.wait(timeout)

    def _produce(self, wanted: int) -> bytes | None:
        reader = self._reader
        if not reader.records:
            self._batch_started = time.monotonic()
        else:
            is_old = time.monotonic() - self._batch_started > _MAX_BATCH_SECONDS
            is_idle = not self._source.wait(0 if is_old else _IDLE_SECONDS)
            if is_idle or len(reader.records) >= _MAX_BATCH_RECORDS or not self._source.peek():
                return reader.take_records()
        if self._source.peek():
            return reader.read_line()
        if failure := reader.failure():
            raise ReadError(self.name, failure)
        return None
