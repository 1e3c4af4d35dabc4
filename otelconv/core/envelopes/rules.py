"""What the mappings say of envelopes. It is immutable, so threads share it. docs/mappings.md explains each setting."""

from collections.abc import Mapping
from re import Pattern
from typing import Final, NamedTuple

# A path is the keys that lead to a member. This step stands for each item of an array, and a number for one item.
EACH: Final = b"[]"
Path = tuple[bytes, ...]


class ValueSource(NamedTuple):
    """A member's text or, with a pattern, the template filled with what the pattern's groups match in that text."""

    path: Path
    pattern: Pattern[bytes] | None = None
    template: bytes = b""
    is_number: bool = False


class EnvelopeRule(NamedTuple):
    """One declared envelope. Where a setting lists several members, the first that is present serves."""

    name: str
    is_built_in: bool
    is_logfmt: bool
    has: list[Path]
    lacks: list[Path]
    matches: list[ValueSource]
    only: bool
    skip: bool
    line: list[Path]
    message: list[Path]
    entry: list[Path]
    fields: list[Path]
    time: list[Path]
    level: list[Path]
    levels: Mapping[bytes, int]
    iostream: list[Path]
    separate: list[Path]
    partial: list[list[ValueSource]]
    resource: Mapping[bytes, list[ValueSource]]
    attributes: Mapping[bytes, list[ValueSource]]
    keep: list[Path]
    drop: list[Path]
