"""A batch run is cut into tasks of a few MiB of text. One function converts a task, wherever that happens."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from otelconv.batch import Batch, Encoding, Signal
from otelconv.core.converter import Converter
from otelconv.core.counts import Counts
from otelconv.core.driver import Driver
from otelconv.core.redaction.checkpoints import REREAD_FROM
from otelconv.core.traces.facts import Facts
from otelconv.options import ParseOptions
from otelconv.pipeline import driver_for, encode_requests, feed

State = dict[str, Any]

# Once a source has been read to its end, its checkpoint has these keys beyond those of a converter's snapshot.
ENDED_AT = "ended_at"  # This holds the stored size of the last part.
SENT_LINE = "sent_line"  # This holds a last line that went out without its newline.
# This holds the rest of the state from which that line, or one that lacks a piece, can be sent again.
BEFORE_END = "before_end"


class SourceSummary(NamedTuple):
    """What the start of a source has shown, for the summary."""

    service: str
    year_basis: str = ""


@dataclass(slots=True)
class Segment:
    """Consecutive text of one part of a source, at `start:end` in its task's data."""

    source: int
    part: int
    path: str
    start: int
    end: int
    state: State | None = None  # Without one, it starts in the state in which the segment before it ended.
    opening: SourceSummary | None = None
    opens_file: bool = False
    ends_source: bool = False
    ended_at: int | None = None  # If the source ends here and all of it could be read, this is its stored size.
    resumable: bool = True  # A later run may skip all that comes before the segment's end.
    flush_before: int | None = None  # Entries of a live stream that end before this offset have been idle long enough.


@dataclass(slots=True)
class Task:
    """The segments that are converted together. Only the first can go on with a source from an earlier task.

    Where the state at that point is not known yet, the task has a guess, and converts the text before `segments`
    to settle into the true one. Whether it did is checked later, against the earlier task's end.
    """

    segments: list[Segment] = field(default_factory=list)
    guess: State | None = None
    is_live: bool = False  # The task ends where a pipe had no more to give.


class WarmupState(NamedTuple):
    """The state that a guess led to. It is the first of such a task's results."""

    state: State


class SegmentProgress(NamedTuple):
    """How far a segment has brought its source."""

    source: int
    part: int
    counts: Counts
    opening: SourceSummary | None
    ends_source: bool
    checkpoint: State | None


class TaskDone(NamedTuple):
    """The last of a task's results."""

    advances: Sequence[SegmentProgress]
    state: State | None = None  # The task's last source goes on from this state.
    is_live: bool = False
    bytes_read: int = 0  # This counts the bytes that a Dask worker has read by itself.


Result = WarmupState | Batch | Facts | TaskDone


class WorkerConfig(NamedTuple):
    """All that converting needs besides the text. It pickles."""

    parse_options: ParseOptions
    logs: Encoding | None
    traces: Encoding | None
    keeps_states: bool

    def encoding(self, signal: Signal) -> Encoding | None:
        return self.logs if signal == "logs" else self.traces

    def driver(self) -> Driver:
        return driver_for(self.parse_options, self)


def convert_task(config: WorkerConfig, driver: Driver, task: Task, data: memoryview) -> Iterator[Result]:
    driver.set_observed_time(time.time_ns())
    converter = None
    if task.guess is not None:
        converter = driver.open(task.guess, Counts())
        converter.feed(data[: task.segments[0].start])
        driver.discard_output()
        yield WarmupState(converter.snapshot())

    advances = []
    for segment in task.segments:
        counts = Counts()
        converter = converter if segment.state is None else driver.open(segment.state)
        assert converter is not None
        converter.count_into(counts)
        if segment.opens_file:
            converter.open_file(segment.path)
        for requests in feed(driver, converter, data[segment.start : segment.end]):
            yield from encode_requests(requests, config)
        checkpoint = _conclude(converter, segment, config.keeps_states and segment.resumable)
        advances.append(
            SegmentProgress(segment.source, segment.part, counts, segment.opening, segment.ends_source, checkpoint)
        )
    yield from encode_requests(driver.take_all_requests(), config)
    yield from driver.take_facts()
    assert converter is not None
    state = converter.snapshot()
    converter.discard()
    yield TaskDone(advances, state, task.is_live)


def _conclude(converter: Converter, segment: Segment, checkpoints: bool) -> State | None:
    """Put out what the segment's end calls for, and return its checkpoint if one is wanted."""
    ending: State = {}
    if segment.ends_source:
        if checkpoints:
            before = converter.checkpoint()
            ending = {ENDED_AT: segment.ended_at, SENT_LINE: before["carry"]}
            if before["carry"] or any(stream["begun"] for stream in before["streams"]):
                ending[BEFORE_END] = {"streams": before["streams"], "cut": before["cut"]}
            ending |= {REREAD_FROM: before[REREAD_FROM]} if REREAD_FROM in before else {}
        converter.finish()
    elif segment.flush_before is not None:
        converter.flush(segment.flush_before)
    return converter.checkpoint() | ending if checkpoints else None
