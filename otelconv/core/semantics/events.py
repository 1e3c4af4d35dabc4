"""Gives a log line that reports an Event the attributes and the severity that the Event itself gets."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.keys import Key
from otelconv.core.record import Field, Record

_SEVERITIES: Final = {b"Normal": 9, b"Warning": 13}


@final
class EventReport:
    """Reads the Event in the current record."""

    def __init__(self, record: Record) -> None:
        declare = record.keys.declare
        self._record: Final = record
        self._reason: Final = declare(b"reason")
        self._type: Final = declare(b"type")
        self._uid: Final = declare(b"uid")
        self._field_path: Final = declare(b"fieldPath")
        self._event_reason: Final = declare(b"k8s.event.reason")
        self._object_uid: Final = declare(b"k8s.object.uid")
        self._object_field_path: Final = declare(b"k8s.object.fieldpath")

    def is_in_fields(self) -> bool:
        """Tell whether the entry has an Event's reason and type, as client-go and controller-runtime log them."""
        return self._record.holds(self._reason) and self._event_type() in _SEVERITIES

    def add_from_fields(self, reference: i64) -> None:
        """The field at the index `reference` names the Event's object."""
        record = self._record
        record.set_severity(_SEVERITIES[self._event_type()])
        self._add(self._event_reason, _text(record.field_of(self._reason)))
        self._add(self._object_uid, _text(record.member(reference, self._uid)))
        field_path = record.field_of(self._field_path) or record.member(reference, self._field_path)
        self._add(self._object_field_path, _text(field_path))

    def add_from_form(self, groups: dict[str, str]) -> None:
        severity = _SEVERITIES.get(groups.get("type", "").encode())
        if severity is not None:
            self._record.set_severity(severity)
        self._add(self._event_reason, groups.get("reason", "").encode())
        self._add(self._object_uid, groups.get("uid", "").encode())
        self._add(self._object_field_path, groups.get("fieldpath", "").encode())

    def _event_type(self) -> bytes:
        # Older versions of controller-runtime log the type as the message.
        return _text(self._record.field_of(self._type) or self._record.body)

    def _add(self, key: Key, text: bytes) -> None:
        if text and not self._record.holds(key):
            self._record.add_bytes(key, text)


def _text(field: Field | None) -> bytes:
    return field.text() if field is not None and field.has_text() else b""
