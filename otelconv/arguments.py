"""Checks the arguments of the Python API against their annotations."""

from collections.abc import Collection, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from otelconv.errors import UsageError


class ArgumentTypeError(UsageError, TypeError):
    """An argument of the wrong type."""


def check_types(arguments: Mapping[str, object], annotations: Mapping[str, Any]) -> None:
    """Raise for an argument of the wrong type. The message omits the value, which may hold a secret."""
    for name, value in arguments.items():
        if not _fits(value, annotations[name]):
            raise ArgumentTypeError(f"{name} takes {_described(annotations[name])}, not this {type(value).__name__}")


def _fits(value: Any, annotation: Any) -> bool:
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return value in parts
    if kind in (int, float):
        return isinstance(value, int | kind) and not isinstance(value, bool)
    if kind is Mapping:
        return isinstance(value, Mapping) and all(_fits(k, parts[0]) and _fits(v, parts[1]) for k, v in value.items())
    if issubclass(kind, Collection) and parts:
        is_list = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
        return is_list and all(_fits(item, parts[0]) for item in value)
    return isinstance(value, kind)


def _described(annotation: Any) -> str:
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        return " or ".join(_described(part) for part in parts if part is not NoneType)
    if kind is Literal:
        return " or ".join(map(repr, parts))
    if kind is Mapping:
        return f"a dict from {_described(parts[0])} to {_described(parts[1])}"
    return f"a list of {_described(parts[0])}" if issubclass(kind, Collection) and parts else str(kind.__name__)
