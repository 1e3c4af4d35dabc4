"""Turns OTLP/JSON into protobuf. Protobuf's json_format is several times slower, and misreads ids as base64."""

import json
import re
from base64 import b64decode
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from otelconv.batch import Signal
from otelconv.formats.messages import REQUEST_TYPES, Request

Setter = Callable[[Any, Any], None]

ID_BYTES = {"trace_id": 16, "span_id": 8, "parent_span_id": 8}
LONE_SURROGATE = re.compile("[\ud800-\udfff]")  # JSON can escape one, but protobuf cannot hold it.


def from_json(text: bytes, signal: Signal) -> Request:
    """Parse one request, skipping unknown keys as OTLP demands. Raise ValueError if it is malformed."""
    return from_document(parse_json(text), signal)


def parse_json(text: bytes) -> Any:
    try:
        return json.loads(text.decode("utf-8-sig", "replace"))  # One bad byte must not cost the request.
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def from_document(document: Any, signal: Signal) -> Request:
    request = REQUEST_TYPES[signal]()
    try:
        _fill(request, document)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    except (TypeError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"a field has the wrong type: {error}") from None
    return request


def _fill(message: Any, fields: Any) -> None:
    setters = _setters(message.DESCRIPTOR)
    for name, value in fields.items():
        if value is not None and (setter := setters.get(name)):
            setter(message, value)


@cache  # The cache has one entry for each message type in OTLP.
def _setters(descriptor: Any) -> dict[str, Setter]:
    return {name: _setter(field) for field in descriptor.fields for name in (field.json_name, field.name)}


def _setter(field: Any) -> Setter:
    name = field.name
    if field.message_type is None:
        convert = _converter(field)
        if field.is_repeated:
            return lambda message, values: getattr(message, name).extend(map(convert, _list(values)))
        return lambda message, value: setattr(message, name, convert(value))
    if field.message_type.name == "KeyValue":
        return lambda message, pairs: _add_pairs(getattr(message, name).add, _list(pairs))

    def set_message(message: Any, fields: Any) -> None:
        child = getattr(message, name)
        child.SetInParent()  # An empty list or map is a value too.
        _fill(child, fields)

    def add_messages(message: Any, items: Any) -> None:
        add = getattr(message, name).add
        for fields in _list(items):
            _fill(add(), fields)

    return add_messages if field.is_repeated else set_message


def _add_pairs(add: Callable[..., Any], pairs: list[Any]) -> None:
    """Add string and integer attributes without the general walk, which saves 20% of replaying a JSON file."""
    for fields in pairs:
        pair = add()
        try:
            pair.key = fields["key"]
            value = fields["value"]
            if "stringValue" in value:
                pair.value.string_value = value["stringValue"]
                continue
            if type(number := value.get("intValue")) is str:
                pair.value.int_value = int(number)
                continue
        except (KeyError, TypeError, ValueError):
            pass
        _fill(pair, fields)


def _converter(field: Any) -> Callable[[Any], Any]:
    if field.name in ID_BYTES:
        return lambda text: _identifier(text, field.json_name, ID_BYTES[field.name])
    if field.type == FieldDescriptor.TYPE_BYTES:
        return _bytes
    if field.type == FieldDescriptor.TYPE_DOUBLE:
        return float  # Python's float also reads "NaN" and "-Infinity".
    if field.type == FieldDescriptor.TYPE_STRING:
        return lambda text: text if text.isascii() else LONE_SURROGATE.sub("\ufffd", text)
    if field.type == FieldDescriptor.TYPE_BOOL:
        return lambda value: value
    if field.enum_type is not None:
        numbers = {value.name: value.number for value in field.enum_type.values}
        return lambda value: numbers.get(value) if value in numbers else _integer(value)
    return _integer


def _identifier(text: str, name: str, size: int) -> bytes:
    if len(text) not in (0, 2 * size) or 2 * len(identifier := bytes.fromhex(text)) != len(text):
        raise ValueError(f"{name} is not {2 * size} hex digits")
    return identifier


def _bytes(text: str) -> bytes:
    """Decode either alphabet of base64, with or without padding."""
    return b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)


def _integer(value: Any) -> int:
    if type(value) is int:
        return value
    if type(value) is str and value.isdecimal():
        return int(value)
    number = Decimal(str(value))  # JSON may spell an integer as "-1", 1.0 or "1e3".
    # No 64-bit integer is this large, and expanding an exponent such as 1e999999 would take long.
    if number.adjusted() > 20 or number != number.to_integral_value():
        raise ValueError("an integer field holds a fraction or a number out of range")
    return int(number)


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError("a list was expected")
    return value
