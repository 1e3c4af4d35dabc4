"""Writes the records of API objects as lines for the converter: each once, and oldest first."""

from json.encoder import encode_basestring
from operator import itemgetter
from typing import Any, Final, final

from otelconv.core.objects import fields
from otelconv.core.objects.fields import ObjectRecord
from otelconv.core.pods import Pod
from otelconv.core.time.timestamps import NEVER
from otelconv.core.wrappers.objects import wrapped

_MAX_REMEMBERED: Final = 500_000


@final
class RunRecords:
    """What the files of one run have in common: the records that they have given, and the names of their streams."""

    def __init__(self, names_by_uid: dict[str, tuple[str, str]]) -> None:
        self.names_by_uid: Final = names_by_uid
        self._recent: set[int] = set()
        self._older: set[int] = set()
        self._instances: Final[dict[str, dict[str, int]]] = {}

    def is_new(self, digest: int) -> bool:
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


@final
class FileRecords:
    """The records of one file or pipe. A live one adds nothing to the catalogue, since that is complete by then."""

    def __init__(self, path: str, run: RunRecords, live: bool) -> None:
        self.pods: Final[list[Pod]] = []
        self.waiting: list[tuple[int, bytes]] = []  # Each is a time and a line.
        self.repeats = 0
        self.last_event = 0
        self._path: Final = path
        self._run: Final = run
        self._live: Final = live

    def add(self, document: dict[str, Any]) -> None:
        """Take an object, a list of objects, or what a watch has printed about one."""
        # A watch reports an Event once more when it expires.
        is_deleted = document.get("type") == "DELETED"
        document = document["object"] if isinstance(document.get("object"), dict) else document
        items: list[Any] = document["items"] if isinstance(document.get("items"), list) else [document]
        for item in items:
            kind = fields.kind_of(item)
            if kind == "Pod" and not self._live:
                self.pods.append(fields.pod_of(item))
            if kind and not (is_deleted and kind == "Event"):
                for record in fields.records_of(item, kind):
                    self._add_record(record, kind == "Event")

    def take(self) -> bytes:
        records, self.waiting = self.waiting, []
        records.sort(key=itemgetter(0))
        return b"".join([line for _, line in records])

    def _add_record(self, record: ObjectRecord, is_event: bool) -> None:
        if not self._run.is_new(hash(record.key)):
            self.repeats += 1
            return
        attributes = record.attributes
        namespace = str(attributes["k8s.namespace.name"])
        if is_event and not self._live:
            self.last_event = max(self.last_event, record.time)
            name, uid = str(attributes["k8s.object.name"]), str(attributes["k8s.object.uid"])
            if attributes["k8s.object.kind"] == "Pod" and uid and name:
                self._run.names_by_uid[uid] = namespace, name
        entry = [f'{{"time":"{fields.rfc3339(record.time)}",' if record.time else "{"]
        entry.append(f'"level":"{record.level}","msg":{encode_basestring(record.body)}')
        for key, value in attributes.items():
            if isinstance(value, int):
                entry.append(f',"{key}":{value}')
            elif value:
                entry.append(f',"{key}":{encode_basestring(value)}')
        entry.append("}")
        instance = self._run.instance_id(namespace, self._path)
        self.waiting.append((record.time or NEVER, wrapped(record.service, record.node, instance, "".join(entry))))
