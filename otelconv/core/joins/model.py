"""What the correlator's joins read and write, as plain data."""

from hashlib import blake2b
from typing import Any, Final, final

from mypy_extensions import i64

# A span or link has this attribute if it rests on a match of key and time, and not on a shared id.
INFERRED: Final = "otelconv.inferred"


@final
class Fact:
    """A finished record that a join needs. Its time is as printed: `--shift-time` is applied to the spans."""

    def __init__(
        self,
        time: i64,
        severity: int,
        body: str,
        attributes: dict[str, Any],
        resource: dict[str, Any],
        trace_id: bytes = b"",
        span_id: bytes = b"",
    ) -> None:
        self.time: Final = time
        self.severity: Final = severity
        self.body: Final = body
        self.attributes: Final = attributes
        self.resource: Final = resource
        self.trace_id: Final = trace_id
        self.span_id: Final = span_id

    def text(self, key: str, member: str = "") -> str:
        """Return an attribute, or a member of one, if it is a string."""
        value = self.attributes.get(key)
        if member:
            value = value.get(member) if isinstance(value, dict) else None
        return value if isinstance(value, str) else ""


@final
class JoinedSpan:
    """A span that a join has made. Times are nanoseconds since the epoch."""

    def __init__(
        self,
        trace_id: bytes,
        span_id: bytes,
        parent_id: bytes,
        name: str,
        start: i64,
        end: i64,
        resource: dict[str, Any],
        attributes: dict[str, Any],
        error: str | None = None,
        events: list[tuple[int, str]] | None = None,
    ) -> None:
        self.trace_id: Final = trace_id
        self.span_id: Final = span_id
        self.parent_id: Final = parent_id
        self.name: Final = name
        self.start = start
        self.end = end
        self.resource = resource
        self.attributes: Final = attributes
        self.error = error
        self.events: Final = events or []  # Each is a time and a name.
        self.links: list[tuple[bytes, bytes]] = []  # Each is a trace id and a span id.


def derived_id(size: int, identity: str) -> bytes:
    """Return an id of `size` bytes that depends on `identity` alone, so that every run gives the same one."""
    return blake2b(identity.encode()).digest()[:size]
