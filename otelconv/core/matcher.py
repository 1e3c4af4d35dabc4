"""Judges a parsed entry by conditions, as it would be encoded. Only the values that a condition names are decoded."""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core.conditions import Condition, Values, severity_name
from otelconv.core.keys import Key
from otelconv.core.record import BOOLEAN, FLOAT, INTEGER, LIST, MAP, MILLISECONDS, TEXT, Field, Record
from otelconv.core.rules import When
from otelconv.core.wire.to_python import attributes_of, resource_attributes


@final
class _Test:
    """A condition, with the keys of the fields that may hold its value, and its outcome where no field does."""

    def __init__(self, condition: Condition, record: Record) -> None:
        self.condition: Final = condition
        parts = condition.attribute.encode("utf-8", "replace").split(b".")
        self.keys: Final[list[Key]] = [record.keys.declare(b".".join(parts[: n + 1])) for n in range(len(parts))]
        self.holds_by_origin = condition.holds_for(None)
        self.is_overridden = False


@final
class _MappingTests:
    """The conditions that one mapping has on a record."""

    def __init__(self, when: When, record: Record) -> None:
        self.name: Final = when.mapping
        self.bit: Final[i64] = when.bit
        self.tests: Final = [_Test(condition, record) for condition in when.of_record]


@final
class RecordMatcher:
    """Tests records against conditions, for one thread. Call `set_origin` for each entry, and then `matches`."""

    def __init__(self, conditions: list[Condition], whens: tuple[When, ...], record: Record) -> None:
        self.is_selective = len(conditions) > 0  # Some records of the current stream may be left out.
        self.dropped_by = ""  # This names the mapping that dropped the record which was last tested, if one did.
        self._wanted: Final = [_Test(condition, record) for condition in conditions]
        self._mappings: Final = [_MappingTests(when, record) for when in whens]
        self._tests: Final = self._wanted + [test for mapping in self._mappings for test in mapping.tests]
        self._dropping: i64 = 0
        self._offset_key: Final = record.names.record_offset
        self._encoded_resource = b""
        self._encoded_file = b""
        self._encoded_stream = b""
        self._resource: Values = {}
        self._added: Values = {}
        self._offset: i64 = -1
        self._given: Values = {}

    def set_origin(self, resource: bytes, file: bytes, stream: bytes, offset: i64) -> None:
        """Take what the encoder adds to an entry: its resource, and the attributes of its file and stream."""
        self._offset = offset
        if resource is self._encoded_resource and file is self._encoded_file and stream is self._encoded_stream:
            return
        if resource is not self._encoded_resource:
            self._resource = resource_attributes(resource)
        self._encoded_resource = resource
        self._encoded_file = file
        self._encoded_stream = stream
        self._added = attributes_of(stream + file)
        for test in self._tests:
            test.holds_by_origin = test.condition.holds_in(self._added, self._resource)
            test.is_overridden = test.condition.attribute in self._added

    def override(self, own_fields: Values) -> None:
        """Take the scope and ids that a relayed record's sender has set, which replace the entry's."""
        self._given = own_fields

    def set_dropping(self, mappings: i64) -> None:
        """Take the mappings that may drop the current stream's records."""
        self._dropping = mappings
        self.dropped_by = ""
        self.is_selective = mappings != 0 or len(self._wanted) > 0

    def origin_meets(self, conditions: list[Condition]) -> bool:
        return all(condition.holds_in(self._added, self._resource) for condition in conditions)

    def mappings_met(self, mappings: i64, record: Record) -> i64:
        """Return those of the mappings whose conditions on a record hold."""
        met: i64 = 0
        for mapping in self._mappings:
            if mapping.bit & mappings and self._all_hold(mapping.tests, record):
                met |= mapping.bit
        return met

    def matches(self, record: Record) -> bool:
        """Tell whether no mapping drops the record, and it meets the run's conditions."""
        if self._dropping:
            for mapping in self._mappings:
                if mapping.bit & self._dropping and self._all_hold(mapping.tests, record):
                    self.dropped_by = mapping.name
                    return False
            self.dropped_by = ""
        return self._all_hold(self._wanted, record)

    def _all_hold(self, tests: list[_Test], record: Record) -> bool:
        for test in tests:
            condition = test.condition
            if condition.is_own_field:
                if not condition.holds_for(self._given.get(condition.key) or _own_field(record, condition.key)):
                    return False
            elif not self._holds_in_attributes(test, record):
                return False
        return True

    def _holds_in_attributes(self, test: _Test, record: Record) -> bool:
        if test.keys[-1] is self._offset_key and self._offset >= 0:
            return test.condition.holds_for(int(self._offset))
        found: Values | None = None
        index: i64 = 0
        while index < record.count and not test.is_overridden:
            field = record.fields[index]
            if field.key is test.keys[-1] and not field.dropped:
                value = _value(record, index)
                if value is not None:
                    return test.condition.holds_for(value)
            elif field.kind == MAP and not field.dropped and field.key in test.keys:
                found = (found or {}) | {_name(field): _value(record, index)}
            index = field.after
        return test.holds_by_origin if found is None else test.condition.holds_in(found | self._added, self._resource)


def _own_field(record: Record, name: str) -> str:
    if name == "body":
        return _text(record.body)
    if name == "severity":
        return severity_name(record.severity)
    if name == "scope":
        return "" if record.logger is record.keys.unnamed else record.logger.name.decode("utf-8", "replace")
    if not record.trace_high | record.trace_low:
        return ""
    if name == "trace_id":
        return f"{int(record.trace_high):016x}{int(record.trace_low):016x}"
    return f"{int(record.span):016x}" if record.span else ""


def _name(field: Field) -> str:
    return field.key.name.decode("utf-8", "replace")


def _text(field: Field) -> str:
    return field.text().decode("utf-8", "replace")


def _value(record: Record, index: i64) -> object:
    field = record.fields[index]
    kind = field.kind
    if kind == TEXT:
        return _text(field)
    if kind == INTEGER:
        return int(field.integer)
    if kind == BOOLEAN:
        return field.integer != 0
    if kind == FLOAT:
        return float(field.text())
    if kind == MILLISECONDS:
        return float(field.integer) / 1e6
    if kind != MAP and kind != LIST:
        return None
    members: Values = {}
    items: list[object] = []
    index += 1
    while index < field.after:
        member = record.fields[index]
        if kind == LIST:
            items.append(_value(record, index))
        elif not member.dropped:
            members[_name(member)] = _value(record, index)
        index = member.after
    return items if kind == LIST else members
