"""A task is a few MiB of text. Converting one is the same function in this process, in a worker and on a cluster."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from otelconv.batch import Batch, Encoding, Signal
from otelconv.core.context import ParserContext
from otelconv.core.converter import Converter
from otelconv.core.counts import Counts
from otelconv.core.redaction.checkpoints import REREAD_FROM
from otelconv.options import ParseOptions
from otelconv.pipeline import FEED_BYTES, context_for, encode_requests

State = dict[str, Any]

# The keys that a stored state has beyond a converter's snapshot, once its source has been read to the end.
ENDED_AT = "ended_at"  # the stored size of the last part
SENT_LINE = "sent_line"  # a last line that went out without its newline
BEFORE_END = "before_end"  # the rest of the state from which that line, or one that lacks a piece, can be sent again


class SourceSummary(NamedTuple):
    """What is known of a source from its start; see SourceReport."""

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
    state: State | None = None  # None: the state in which the segment before it ended
    opening: SourceSummary | None = None
    opens_file: bool = False
    ends_source: bool = False
    ended_at: int | None = None  # with `ends_source`, if nothing failed
    resumable: bool = True  # a later run may skip all that comes before its end
    flush_before: int | None = None  # a live stream's offset before which entries have been idle long enough


@dataclass(slots=True)
class Task:
    """Only its first segment can go on with a source from an earlier task.

    Where the state at that point is not known yet, the task has a guess, and converts the text before `segments`
    to settle into the true one. Whether it did is checked later, against the earlier task's end.
    """

    segments: list[Segment] = field(default_factory=list)
    guess: State | None = None
    guessed_at: int = 0  # where in the data that text starts
    is_live: bool = False  # its stream had no more to give


class WarmupState(NamedTuple):
    """The state that a guess led to. It is the first of such a task's results."""

    state: State


class PackedFragments(NamedTuple):
    packed: bytes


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
    state: State | None = None  # where its last source goes on
    is_live: bool = False
    bytes_read: int = 0  # by another process than the one that drives the run


Result = WarmupState | Batch | PackedFragments | TaskDone


class WorkerConfig(NamedTuple):
    """All that converting needs besides the text. It pickles."""

    parse_options: ParseOptions
    logs: Encoding | None
    traces: Encoding | None
    keeps_states: bool

    def encoding(self, signal: Signal) -> Encoding | None:
        return self.logs if signal == "logs" else self.traces

    def context(self) -> ParserContext:
        return context_for(self.parse_options, self)


def convert_task(config: WorkerConfig, context: ParserContext, task: Task, data: memoryview) -> Iterator[Result]:
    output = context.output
    output.now = time.time_ns()
    converter = None
    if task.guess is not None:
        converter = Converter(context, task.guess, Counts())
        converter.feed(data[task.guessed_at : task.segments[0].start])
        output.discard()
        yield WarmupState(converter.snapshot())

    advances = []
    for segment in task.segments:
        counts = Counts()
        if segment.state is not None:
            converter = Converter(context, segment.state, counts)
        assert converter is not None
        converter.count_into(counts)
        if segment.opens_file:
            converter.open_file(segment.path)
        for at in range(segment.start, segment.end, FEED_BYTES):
            converter.feed(data[at : min(at + FEED_BYTES, segment.end)])
            yield from encode_requests(output.take(), config)
        checkpoint = _conclude(converter, segment, config.keeps_states and segment.resumable)
        advances.append(
            SegmentProgress(segment.source, segment.part, counts, segment.opening, segment.ends_source, checkpoint)
        )
    output.cut()
    yield from encode_requests(output.take(), config)
    yield PackedFragments(output.fragments.take())
    assert converter is not None
    state = converter.snapshot()
    converter.discard()
    yield TaskDone(advances, state, task.is_live)


def _conclude(converter: Converter, segment: Segment, checkpoints: bool) -> State | None:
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
