"""A task is a few MiB of text. Converting one is the same function in this process, in a worker and on a cluster."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from otelconv.batch import Batch, Encoding, Signal
from otelconv.core.converter import Converter
from otelconv.core.counts import Counts
from otelconv.core.toolkit import Toolkit
from otelconv.pipeline import FEED_BYTES, encode_requests, toolkit_for
from otelconv.reading import Reading

State = dict[str, Any]


@dataclass(slots=True)
class Segment:
    """Consecutive text of one part of a source, at `start:end` in its task's data."""

    source: int
    part: int
    path: str
    start: int
    end: int = 0
    state: State | None = None  # None: the state in which the segment before it ended
    opens_file: bool = False
    ends_source: bool = False
    flush_before: int | None = None  # a live stream's offset before which entries have been idle long enough


@dataclass(slots=True)
class Task:
    """Only its first segment can go on with a source from an earlier task.

    Where the state at that point is not known yet, the task has a guess, and converts the text before `segments`
    to settle into the true one. Whether it did is checked later, against the earlier task's end.
    """

    segments: list[Segment] = field(default_factory=list)
    guess: State | None = None  # at the start of that text
    is_live: bool = False  # its stream had no more to give


@dataclass(frozen=True, slots=True)
class Settled:
    """The state that a guess led to. It is the first of such a task's results."""

    state: State


@dataclass(frozen=True, slots=True)
class Runs:
    packed: bytes


@dataclass(frozen=True, slots=True)
class Finished:
    """The last of a task's results: each segment's counts, and the state at its end where that is asked for."""

    counts: list[Counts]
    states: list[State | None]


Result = Settled | Batch | Runs | Finished


@dataclass(frozen=True, slots=True)
class Recipe:
    """All that converting needs besides the text. It pickles."""

    reading: Reading
    logs: Encoding | None
    traces: Encoding | None
    keeps_states: bool

    def encoding(self, signal: Signal) -> Encoding | None:
        return self.logs if signal == "logs" else self.traces

    def toolkit(self) -> Toolkit:
        return toolkit_for(self.reading, self)


def convert_task(recipe: Recipe, toolkit: Toolkit, task: Task, data: memoryview) -> Iterator[Result]:
    output = toolkit.output
    output.now = time.time_ns()
    converter = None
    if task.guess is not None:
        converter = Converter(toolkit, task.guess, Counts())
        converter.feed(data[: task.segments[0].start])
        output.discard()
        yield Settled(converter.snapshot())

    finished = Finished([], [])
    for segment in task.segments:
        counts = Counts()
        if segment.state is not None:
            converter = Converter(toolkit, segment.state, counts)
        assert converter is not None
        converter.count_into(counts)
        if segment.opens_file:
            converter.open_file(segment.path)
        for at in range(segment.start, segment.end, FEED_BYTES):
            converter.feed(data[at : min(at + FEED_BYTES, segment.end)])
            yield from encode_requests(output.take(), recipe)
        if segment.ends_source:
            converter.finish()
        elif segment.flush_before is not None:
            converter.flush(segment.flush_before)
        finished.counts.append(counts)
        wanted = recipe.keeps_states or (segment is task.segments[-1] and not segment.ends_source)
        finished.states.append(converter.snapshot() if wanted else None)
    output.cut()
    yield from encode_requests(output.take(), recipe)
    yield Runs(output.runs.take())
    yield finished
