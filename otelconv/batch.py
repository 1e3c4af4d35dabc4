"""The seam between converting and delivering: a batch, how it is encoded, and what takes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

Signal = Literal["logs", "traces"]
Body = bytes | memoryview  # a view is of memory that is shared with a worker


@dataclass(frozen=True, slots=True)
class Batch:
    """One export request, in the form that its outlet asked for."""

    signal: Signal
    body: Body
    count: int
    # For logs: the oldest and newest record time of each stream, keyed by a checksum of its resource.
    streams: Mapping[int, tuple[int, int]] = field(default_factory=dict)

    @property
    def content(self) -> bytes:
        """The body, for readers that take no view."""
        return bytes(self.body)


class Encoding(Protocol):
    """Turns protobuf requests into batches. It runs in the workers, so it must pickle."""

    @property
    def request_bytes(self) -> int:
        """The size of protobuf request to aim for."""

    def encode(self, request: Batch) -> list[Batch]:
        """Return `request` in its final form: nearly always one batch, more if one would be too large."""


class Exporter(Protocol):
    """Takes batches in order. A method raises OtelconvError once any batch has failed for good."""

    def encoding(self, signal: Signal) -> Encoding | None:
        """How this outlet wants `signal`; None if it does not."""

    def submit(self, batch: Batch) -> None:
        """Take a batch, blocking while there is no room."""

    def mark(self, reached: Callable[[], None]) -> None:
        """Call `reached` once all batches so far are acknowledged. Marks are reached in order, one at a time."""

    def flush(self) -> None:
        """Wait until all batches are acknowledged and all marks reached."""
