"""Reads a text of API objects, and passes each to the core, which makes its records."""

import json
import re
import time

from otelconv.core.catalogue import DateRange
from otelconv.core.objects.documents import is_object, may_be_read
from otelconv.core.objects.records import FileRecords, RunRecords
from otelconv.core.time.timestamps import DAY
from otelconv.sources.json_splitter import JsonSplitter
from otelconv.sources.objects.documents import MAX_OBJECT_BYTES, PARSED_KEY, TEXT_KEY, AsJson
from otelconv.sources.objects.manifests import PodManifests
from otelconv.sources.streams import ByteStream, Layer, ReadError
from otelconv.sources.triage import CountEntries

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


def opens_with_objects(head: bytes) -> bool:
    has_object_key = b"apiVersion" in head or (b"metadata" in head and may_be_read(head))
    return has_object_key and b'"audit.k8s.io/' not in head[:256] and _OPENING.match(head) is not None


def is_watched(head: bytes) -> bool:
    """Whether a pipe starts with a single object, after which a watch may be silent for long. A list soon ends."""
    return opens_with_objects(head) and may_be_read(head) and not _LIST.search(head)


class RunObjects:
    """What the files of one run have in common: their pods, and the records that they have given."""

    def __init__(self, count_entries: CountEntries) -> None:
        self.count_entries = count_entries
        self.pods = PodManifests()
        self.records = RunRecords(self.pods.names_by_uid)


class ObjectReader:
    """Reads one file or pipe into `records`."""

    def __init__(self, text: ByteStream, run: RunObjects, *, live: bool) -> None:
        self._json = AsJson(text, run.count_entries, keep_dumped_logs=live)
        self.lines = JsonSplitter(self._json)
        self.records = FileRecords(text.name, run.records, live)
        self._run = run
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
        if isinstance(count := document.get(PARSED_KEY), int):
            for parsed in self._json.take_parsed(count):
                self.records.add(parsed)
        elif is_object(document):
            self.records.add(document)
        elif self._run.count_entries(line)[0]:
            # Only a log's entries are passed on, because any other JSON may be a piece of a damaged object.
            return line
        return b""

    def dates(self) -> DateRange | None:
        """Only the newest Event tells when a bundle was made. Conditions and repeated Events can be years old."""
        last = self.records.last_event
        return DateRange(last - DAY, last, 1, False) if last else None

    def failure(self) -> str | None:
        if self._json.failure or not (self._unreadable or self._json.unreadable or self.lines.failure):
            return self._json.failure
        return f"it has objects that are damaged, cut short, or larger than {MAX_OBJECT_BYTES >> 20} MiB"


class LiveRecords(Layer):
    """The records of a pipe of API objects, as they come, and the pipe's other text."""

    def __init__(self, text: ByteStream, run: RunObjects) -> None:
        self._reader = ObjectReader(text, run, live=True)
        super().__init__(self._reader.lines)
        self._batch_started = 0.0

    def _ready(self, timeout: float) -> bool:
        return bool(self._reader.records.waiting) or self._source.wait(timeout)

    def _produce(self, wanted: int) -> bytes | None:
        reader = self._reader
        if not reader.records.waiting:
            self._batch_started = time.monotonic()
        else:
            is_old = time.monotonic() - self._batch_started > _MAX_BATCH_SECONDS
            is_idle = not self._source.wait(0 if is_old else _IDLE_SECONDS)
            if is_idle or len(reader.records.waiting) >= _MAX_BATCH_RECORDS or not self._source.peek():
                return reader.records.take()
        if self._source.peek():
            return reader.read_line()
        if failure := reader.failure():
            raise ReadError(self.name, failure)
        return None
