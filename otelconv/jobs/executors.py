"""The seam between a run and whoever converts its tasks."""

import mmap
from collections.abc import Iterator
from typing import Protocol

from otelconv.core.toolkit import Toolkit
from otelconv.jobs.plan import BUFFER_BYTES, Planned
from otelconv.jobs.tasks import Recipe, Result, convert_task


class Executor(Protocol):
    @property
    def capacity(self) -> int:
        """How many tasks may be under way. Their results are read in the order in which they were started."""

    def new_buffer(self) -> memoryview:
        """For the next task's text. It stays valid until that task's results have been read."""

    def start(self, planned: Planned) -> Iterator[Result]: ...

    def close(self) -> None: ...


class InProcess:
    capacity = 1

    def __init__(self, recipe: Recipe, toolkit: Toolkit) -> None:
        self._recipe = recipe
        self._toolkit = toolkit
        self._buffer: memoryview | None = None

    def new_buffer(self) -> memoryview:
        if self._buffer is None:
            # Pages of a mapping cost nothing until they are touched, which a small log never does.
            self._buffer = memoryview(mmap.mmap(-1, BUFFER_BYTES))
        return self._buffer

    def start(self, planned: Planned) -> Iterator[Result]:
        return convert_task(self._recipe, self._toolkit, planned.task, planned.data)

    def close(self) -> None:
        pass
