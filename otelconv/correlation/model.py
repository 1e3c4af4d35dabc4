"""What the correlator's joins read and write, as plain data."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

# A span or link has this attribute if it rests on a match of key and time, and not on a shared id.
INFERRED = "otelconv.inferred"
# In a live run, a fact waits this long for the others that belong with it, and can be joined to later ones for longer.
JOIN_SECONDS = 10.0
KEEP_SECONDS = 600.0


@dataclass(slots=True)
class Fact:
    """A finished record that a join needs. Its time is as printed: `--shift-time` is applied to the spans."""

    time: int
    severity: int
    body: str
    attributes: dict[str, Any]
    resource: dict[str, Any]
    trace_id: bytes = b""
    span_id: bytes = b""


@dataclass(slots=True)
class JoinedSpan:
    """A span that a join has made. Times are nanoseconds since the epoch."""

    trace_id: bytes
    span_id: bytes
    parent_id: bytes
    name: str
    start: int
    end: int
    resource: dict[str, Any]
    attributes: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    links: list[tuple[bytes, bytes]] = field(default_factory=list)  # Each is a trace id and a span id.
    events: list[tuple[int, str]] = field(default_factory=list)  # Each is a time and a name.


def derived_id(size: int, *parts: object) -> bytes:
    """Return an id of `size` bytes that depends on the parts alone, so that every run gives the same one."""
    return blake2b(repr(parts).encode(), digest_size=size).digest()
