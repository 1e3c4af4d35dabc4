"""An outlet that wants no signal, for runs that only look."""

from collections.abc import Callable

from otelconv.batch import Batch, Signal


class NullExporter:
    def encoding(self, signal: Signal) -> None:
        return None

    def submit(self, batch: Batch) -> None:
        raise AssertionError("no signal was asked for")

    def mark(self, reached: Callable[[], None]) -> None:
        reached()

    def flush(self) -> None:
        pass
