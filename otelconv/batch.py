"""The interface between converting and exporting: a batch, its encoding, and the exporter that takes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol, Self

Signal = Literal["logs", "traces"]


@dataclass(frozen=True, slots=True)
class Batch:
    """One export request, in the form that its exporter asked for."""

    signal: Signal
    body: bytes
    count: int
    # A batch of logs has the oldest and newest record time of each stream, keyed by a checksum of its labels.
    streams: Mapping[int, tuple[int, int]] = field(default_factory=dict)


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
        """Return the encoding in which the exporter wants `signal`, or None if it does not want it."""

    def submit(self, batch: Batch) -> None:
        """Take a batch, blocking while the exporter is full."""

    def on_acknowledged(self, callback: Callable[[], None]) -> None:
        """Call `callback` once all batches so far are acknowledged. Callbacks run in order, one at a time."""

    def flush(self) -> None:
        """Wait until all batches are acknowledged and all callbacks have run."""


class SynchronousExporter(Exporter):
    """The base of exporters that are done with a batch when `submit` returns. By itself, it wants no signal."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return

    def encoding(self, signal: Signal) -> Encoding | None:
        return None

    def submit(self, batch: Batch) -> None:
        raise AssertionError("no signal was asked for")

    def on_acknowledged(self, callback: Callable[[], None]) -> None:
        callback()

    def flush(self) -> None:
        return
