"""Describes a run's output so that it pickles, and each Dask worker can make an exporter of its own for it."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Protocol, Self

from otelconv.batch import Exporter, SynchronousExporter


class Stats(Protocol):
    """What an exporter has delivered. It pickles."""

    def add(self, other: Self) -> None: ...


class OutputExporter(Exporter, AbstractContextManager[Any], Protocol):
    """One exporter of a run is used in a `with` block, whose end completes the output. The others are closed."""

    @property
    def stats(self) -> Any: ...

    def close(self) -> None: ...


class Output(Protocol):
    """Its repr must hold no secret, because Dask logs the arguments of a task that fails."""

    # A writer flushes and saves a checkpoint after this many tasks. With 0, writing again does no harm.
    checkpoint_tasks: ClassVar[int]

    def exporter(self, notify: Callable[[str], None], writer: int = 0) -> OutputExporter:
        """The exporters of one run have different `writer` numbers, in input order."""

    def local_needs(self) -> Mapping[str, Callable[[], object]]:
        """Name what the output needs of this machine. A worker has it too if the function gives it the same answer."""


class NoOutput(SynchronousExporter):
    """The output of a run that only counts. It is its own exporter, and its own stats."""

    checkpoint_tasks: ClassVar[int] = 0

    @property
    def stats(self) -> Self:
        return self

    def exporter(self, notify: Callable[[str], None], writer: int = 0) -> Self:
        return self

    def local_needs(self) -> Mapping[str, Callable[[], object]]:
        return {}

    def add(self, other: Self) -> None:
        return

    def close(self) -> None:
        return
