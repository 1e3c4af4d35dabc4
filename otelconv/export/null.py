"""Lets a run read its input for the counts and times alone, without the cost of encoding it."""

from collections.abc import Callable

from otelconv.batch import Batch, Signal


class NullExporter:
    """An exporter that asks for no signal, and so receives no batch."""

    def encoding(self, signal: Signal) -> None:
        return None

    def submit(self, batch: Batch) -> None:
        raise AssertionError("no signal was asked for")

    def mark(self, reached: Callable[[], None]) -> None:
        reached()

    def flush(self) -> None:
        pass
