"""Picks out of a request the few records and spans from which `inspect` tells what went wrong and what was slow."""

from typing import Final, NamedTuple, final

from mypy_extensions import i64

from otelconv.core.dialects.levels import ERROR, FATAL, WARN
from otelconv.core.digests.fingerprint import hash_wording
from otelconv.core.scan import NEWLINE, find, starts_with
from otelconv.core.time.timestamps import MILLISECOND, SECOND
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import sized
from otelconv.core.wire.reader import RequestReader
from otelconv.core.wire.split import map_items

SLOT: Final = 10 * SECOND
# Each library words this differently, and some log it as INFO, so it has a wording of its own that no hash can equal.
LOST_LEADERSHIP: Final = -1
_COMPARED_BYTES: Final = 300
_SLOW_STEP: Final = 100 * MILLISECOND
_TELLING_KEYS: Final = frozenset({b"process.exit.code", b"k8s.condition.type", b"k8s.event.reason"})


class Notable(NamedTuple):
    """What one request of records contributes."""

    # This request has the fatal records, the bad news about objects, and the last record and error of each container.
    records: bytes
    # For each wording of an error, time slot and writer, these are the first time and that record's text.
    errors: dict[tuple[int, int, str], tuple[int, str]]


def notable_records(request: bytes) -> Notable:
    picker = _Picker(RequestReader(request))
    groups: list[bytes] = []
    while picker.reader.next_resource():
        groups.append(picker.pick_from_resource())
    return Notable(b"".join(groups), picker.errors)


@final
class _Picker:
    def __init__(self, reader: RequestReader) -> None:
        self.reader: Final = reader
        self.errors: Final[dict[tuple[int, int, str], tuple[int, str]]] = {}

    def pick_from_resource(self) -> bytes:
        reader = self.reader
        at, end = reader.start, reader.end
        resource = reader.field(at, end, tags.RESOURCE)
        pod = self._resource_text(at, end, b"k8s.pod.name")
        host = self._resource_text(at, end, b"k8s.namespace.name" if pod else b"host.name")
        writer = f"{host}/{pod or self._resource_text(at, end, b'service.name')}"
        places: list[tuple[int, int]] = []
        picked: list[tuple[int, int]] = []
        errors: set[int] = set()
        while reader.next_in_resource():
            at, end = reader.start, reader.end
            severity = reader.cursor.value if self._find_severity(at, end) else i64(0)
            if pod:
                places.append((int(at), int(end)))
            if severity >= ERROR:
                errors.add(len(places) - 1)
            if self._note(at, end, severity, writer):
                picked.append((int(at), int(end)))
        first = 0
        for last in self._last_of_each_file(places):
            picked += [places[last], places[max([index for index in errors if first <= index <= last] or [last])]]
            first = last + 1
        items = b"".join([sized(tags.ITEMS, reader.buf[start:stop]) for start, stop in sorted(set(picked))])
        return sized(tags.RESOURCE_GROUPS, sized(tags.RESOURCE, resource) + sized(tags.SCOPE_GROUPS, items))

    def _find_severity(self, at: i64, end: i64) -> bool:
        """The severity follows the time, so a record without one need not be searched to its end."""
        cursor = self.reader.cursor
        while at < end:
            at = cursor.read(at, end)
            if cursor.tag != tags.LOG_TIME:
                return cursor.tag == tags.LOG_SEVERITY_NUMBER
        return False

    def _note(self, at: i64, end: i64, severity: i64, writer: str) -> bool:
        """Count the record among the errors if it is one, and tell whether it is notable by itself."""
        reader = self.reader
        if not (reader.find(at, end, tags.LOG_BODY) and reader.enter(tags.STRING_VALUE)):
            return False
        buf, start = reader.buf, reader.start
        loses_lease = starts_with(buf, start + 1, reader.end, b"ailed to renew lease")
        if severity < WARN and not loses_lease:
            return False
        text = buf[start : find(buf, start, min(reader.end, start + _COMPARED_BYTES), NEWLINE)]
        is_telling = False
        field = at
        while reader.find(field, end, tags.LOG_ATTRIBUTES):
            pair, field = reader.start, reader.end
            reader.read_key(pair, field)
            if reader.key_is(b"exception.message") and reader.find_string(pair, field):
                text += b": " + buf[reader.start : min(reader.end, reader.start + _COMPARED_BYTES)]
            elif buf[reader.key_start : reader.key_end] in _TELLING_KEYS:
                is_telling = True
        loses_lease = loses_lease or b"leader election lost" in text or b"leaderelection lost" in text
        if loses_lease or (severity >= ERROR and not is_telling):
            wording = LOST_LEADERSHIP if loses_lease else hash_wording(0, text + bytes(8), 0, len(text))
            time = reader.time(at, end, tags.LOG_TIME)
            key = int(wording), time // SLOT, writer
            if key not in self.errors:
                self.errors[key] = time, text.decode("utf-8", "ignore")
        return is_telling or severity >= FATAL or b"CrashLoopBackOff" in text

    def _last_of_each_file(self, places: list[tuple[int, int]]) -> list[int]:
        """A container's runs are in separate files, which have one resource if their restart count is unknown."""
        if not places or self._path(places[0]) == self._path(places[-1]):
            return [len(places) - 1] if places else []
        return list({self._path(place): index for index, place in enumerate(places)}.values())

    def _path(self, place: tuple[int, int]) -> bytes:
        found = self.reader.find_attribute(place[0], place[1], tags.LOG_ATTRIBUTES, b"log.file.path")
        return self.reader.content() if found else b""

    def _resource_text(self, at: i64, end: i64, key: bytes) -> str:
        reader = self.reader
        reader.start, reader.end = at, end
        return reader.content().decode("utf-8", "ignore") if reader.find_resource_attribute(key) else ""


def notable_spans(request: bytes) -> bytes:
    """Return a request with the spans that are slow or failed. Reconciles have rankings of their own."""
    return map_items(request, _if_notable)


def _if_notable(reader: RequestReader) -> bytes | None:
    at, end = reader.start, reader.end
    is_slow = reader.time(at, end, tags.SPAN_END_TIME) - reader.time(at, end, tags.SPAN_START_TIME) >= _SLOW_STEP
    if (is_slow or reader.find(at, end, tags.SPAN_STATUS)) and reader.find(at, end, tags.SPAN_NAME):
        if not starts_with(reader.buf, reader.start, reader.end, b"Reconcile"):
            return reader.buf[at:end]
    return None
