"""Converts one source: bytes go in, cut anywhere, and records come out in the thread's output.

The converter cuts the bytes into physical lines, and hands each, unwrapped, to the preprocessor. All that it holds
between two bytes is a small snapshot. A checkpoint stores that, and a worker that started in the middle of a file
compares its own with that of the worker before it.
"""

from collections.abc import Callable
from typing import Any, Final, final

from mypy_extensions import i64

from otelconv.core import snapshots
from otelconv.core.context import ParserContext
from otelconv.core.counts import Counts
from otelconv.core.dialects.structured import JSON_DATA
from otelconv.core.emitter import Emitter
from otelconv.core.limits import MAX_HELD_BYTES
from otelconv.core.lines import Line, LogStream, SourceFile
from otelconv.core.preprocessor import LinePreprocessor
from otelconv.core.redaction.checkpoints import CUT_MASK, ended_at_cut, without_secrets
from otelconv.core.resource import resource_of
from otelconv.core.scan import PAD, searchable, skip, text_end, trim_line_ends
from otelconv.core.time.resolver import DateSequence, TimestampResolver
from otelconv.core.time.timestamps import DAY, NEVER
from otelconv.core.wrappers.sections import Sections
from otelconv.core.wrappers.table import unwrap

# Input is read in slices that are small enough to stay in the processor's cache.
_SLICE_BYTES: Final = 1 << 16


@final
class Converter:
    """The state of one source's conversion. `offset` is how far it has read in its current file."""

    def __init__(
        self,
        context: ParserContext,
        state: dict[str, Any],
        counts: Counts,
        make_emitter: Callable[[ParserContext, TimestampResolver, Counts], Emitter] = Emitter,
    ) -> None:
        settings = context.settings
        identity = state["identity"]
        self.offset: i64 = state["offset"]
        self._context: Final = context
        self._file = SourceFile(state["path"])
        self._root: Final = LogStream([], identity, settings.resource, resource_of({**identity, **settings.resource}))
        self._root.pods = settings.pods
        self._root.mask = context.redactor.cleaned
        sequence = DateSequence(state["day"], state.get("before_leap", 0))
        # The first release stored neither a last day nor each stream's zone.
        last_day = state.get("last_day", state["day"] + 183)
        self._resolver: Final = TimestampResolver(settings.zone, sequence, last_day, state["previous"])
        self._root.zone.adopt(state.get("zone_offset", 0))
        snapshots.load_zones(self._root, state.get("zones", []))
        self._resolver.year_is_given = settings.year != 0
        self._emitter: Final = make_emitter(context, self._resolver, counts)
        self._preprocessor: Final = LinePreprocessor(context, self._resolver, self._emitter)
        self._sections: Final = Sections(self._root, state["between_logs"])
        self._sections.in_object = state.get("in_object", state["between_logs"])
        self._preprocessor.wrappers.source_viewers = state.get("source_viewers", 0)
        # The carry is the start of a line whose newline has not come.
        self._carry: list[bytes] = []
        self._carry_bytes: i64 = 0
        # A physical line is cut into pieces if it is very long, or if its file ends inside it. They go to this stream.
        self._cut_stream: LogStream | None = None
        self._cut_by_file = False
        if "lines" in state:
            self._restore(state)

    @property
    def unfinished(self) -> bool:
        return self._preprocessor.aggregator.head is not None or self._carry_bytes > 0 or not self._root.is_idle()

    @property
    def root(self) -> LogStream:
        return self._root

    @property
    def preprocessor(self) -> LinePreprocessor:
        return self._preprocessor

    @property
    def resolver(self) -> TimestampResolver:
        return self._resolver

    def count_into(self, counts: Counts) -> None:
        self._emitter.counts = counts

    def feed(self, data: bytes | memoryview) -> None:
        view = memoryview(data)
        self._emitter.counts.size += len(view)
        self._resolver.today = self._context.output.now // DAY
        for at in range(0, len(view), _SLICE_BYTES):
            self._feed_slice(view[at : at + _SLICE_BYTES])

    def open_file(self, path: str) -> None:
        """Go on in the source's next file. Unfinished entries and lines carry over."""
        if self._carry_bytes:
            self._take_carry(True)
            self._cut_by_file = self._cut_stream is not None
        snapshots.shift_positions(self._root, self._preprocessor.aggregator, -self.offset)
        self._file = SourceFile(path)
        self.offset = 0

    def flush(self, before: i64) -> None:
        """Put out the entries whose last line ended at or before this offset."""
        self._preprocessor.aggregator.flush(before)

    def finish(self) -> None:
        """Put out everything that is unfinished."""
        if self._carry_bytes:
            # The rest of a physical line has no wrapper, so it will come in the section's own stream.
            stream = self._sections.stream
            start = self._preprocessor.start_to_remember(b"".join(self._carry), self._root.is_inside_secret())
            offset = self.offset - self._carry_bytes
            self._take_carry(False)
            stream.sent_start = start
            stream.sent_offset = offset
        self._release_opening(self._sections.take_opening(PAD, 0, 0), self.offset)
        self._cut_stream = None
        self._cut_by_file = False
        self._preprocessor.end_all_pieces(self._root)
        self._preprocessor.aggregator.flush(NEVER)

    def discard(self) -> None:
        """Let go of what is unfinished. Held lines and their streams refer to each other, and pin the input."""
        line = self._preprocessor.aggregator.head
        while line is not None:
            line.stream.last = line.stream.first = None
            line = line.next_in_input
        for begun in self._root.begun_lines():
            begun.stream.begun = None

    def snapshot(self) -> dict[str, Any]:
        wrappers = self._preprocessor.wrappers
        journal = wrappers.journal_stream if wrappers.journal_indent else None
        return {
            "identity": self._root.identity,
            "path": self._file.path,
            "offset": self.offset,
            "day": self._resolver.sequence.day,
            "before_leap": self._resolver.sequence.before_leap,
            "last_day": self._resolver.last_day,
            "previous": self._resolver.previous,
            "zones": snapshots.save_zones(self._root),
            "between_logs": self._sections.between_logs,
            "in_object": self._sections.in_object,
            "opening": snapshots.save_text(self._sections.opening),
            "section": snapshots.save_labels(self._sections.stream),
            "timestamped": wrappers.timestamped,
            "journal": snapshots.save_labels(journal),
            "journal_indent": wrappers.journal_indent,
            "source_viewers": wrappers.source_viewers,
            "viewers": wrappers.viewers,
            "writer_label": snapshots.save_text(wrappers.writer_label),
            "label_width": wrappers.label_width,
            "growing": snapshots.save_labels(wrappers.growing),
            "carry": snapshots.save_text(b"".join(self._carry)),
            "cut": snapshots.save_labels(self._cut_stream),
            "cut_by_file": self._cut_by_file,
            "streams": snapshots.save_streams(self._root),
            "lines": snapshots.save_lines(self._preprocessor.aggregator),
        }

    def checkpoint(self) -> dict[str, Any]:
        """Return a snapshot that may be stored, since it holds no secret."""
        return without_secrets(self.snapshot(), self._context.redactor)

    def _restore(self, state: dict[str, Any]) -> None:
        root = self._root
        wrappers = self._preprocessor.wrappers
        self._sections.stream = snapshots.load_labels(root, state["section"]) or root
        wrappers.timestamped = state["timestamped"]
        wrappers.journal_stream = snapshots.load_labels(root, state["journal"])
        wrappers.journal_indent = state["journal_indent"]
        wrappers.viewers = state.get("viewers", 0)
        wrappers.writer_label = snapshots.load_text(state.get("writer_label", ""))
        wrappers.label_width = state.get("label_width", 0)
        wrappers.growing = snapshots.load_labels(root, state.get("growing"))
        self._carry = [snapshots.load_text(state["carry"])]
        self._carry_bytes = len(self._carry[0])
        self._cut_stream = snapshots.load_labels(root, state["cut"])
        self._cut_by_file = state["cut_by_file"]
        self._sections.opening = snapshots.load_text(state.get("opening", ""))
        snapshots.load_streams(root, state["streams"])
        snapshots.load_lines(root, self._context.dialects, self._preprocessor.aggregator, self._emitter, state["lines"])

    def _feed_slice(self, data: memoryview) -> None:
        carried = self._carry_bytes
        base = self.offset - carried
        self.offset += len(data)
        if carried and self._carry[-1].endswith(CUT_MASK):
            # A checkpoint has left out part of this line, so the rest of it cannot be checked for secrets.
            _, line_end, following = bytes(data).partition(b"\n")
            if not line_end:
                return
            self._carry = [ended_at_cut(b"".join(self._carry))]
            data = memoryview(line_end + following)
            base = max(self.offset - len(data) - len(self._carry[0]), 0)
        if carried > _SLICE_BYTES // 16 and carried + len(data) < MAX_HELD_BYTES:
            # Joining a long line again for every small read would take quadratic time.
            piece = bytes(data)
            if b"\n" not in piece:
                self._carry.append(piece)
                self._carry_bytes += len(piece)
                return
        pieces: list[bytes | memoryview] = [*self._carry, data, PAD]
        self._take_lines(b"".join(pieces), base)

    def _take_lines(self, buf: bytes, base: i64) -> None:
        """Take the whole lines of a slice that starts at the offset `base`, and keep the rest as the carry.

        The slice is checked for UTF-8 and for keywords as a whole, so that a clean line needs no check of its own.
        """
        end = text_end(buf)
        characters = searchable(buf)
        is_utf8 = characters.isascii() or _is_utf8_slice(buf)
        keywords = self._context.redactor.keyword_offsets(buf, characters, end)
        next_keyword: i64 = keywords.pop()
        at: i64 = 0
        newline: i64 = -1
        while newline < end:
            newline = characters.find("\n", at)
            if newline < 0:
                newline = end
            # A writer that goes on after its file was truncated leaves zeros in front of its next line.
            if buf[at] == 0 and self._cut_stream is None:
                at = skip(buf, at, newline, 0)
            while newline - at >= MAX_HELD_BYTES:
                self._take(buf, at, at + MAX_HELD_BYTES, base, True, False)
                at += MAX_HELD_BYTES
            if newline < end:
                self._take(buf, at, newline, base, False, is_utf8 and next_keyword > newline)
                while next_keyword < newline:
                    next_keyword = keywords.pop()
                at = newline + 1
        self._carry = [buf[at:end]]
        self._carry_bytes = end - at

    def _take_carry(self, partial: bool) -> None:
        text = b"".join(self._carry)
        buf = (text if partial else ended_at_cut(text)) + PAD
        self._carry = []
        self._carry_bytes = 0
        self._take(buf, 0, text_end(buf), self.offset - text_end(buf), partial, False)

    def _take(self, buf: bytes, start: i64, end: i64, base: i64, partial: bool, is_clean: bool) -> None:
        sections = self._sections
        line = Line(
            buf, start, end if partial else trim_line_ends(buf, start, end), sections.stream, self._file, base + start
        )
        line.position = base + end
        line.partial = partial
        line.is_clean = is_clean
        counts = self._emitter.counts
        if self._cut_stream is not None and self._continues_cut_line(line, self._cut_stream):
            self._cut_stream = line.stream if partial else None
            self._preprocessor.take(line)
            return
        counts.lines += 1
        if not partial and sections.concerns(buf, start, line.end):
            self._release_opening(sections.take_opening(buf, start, line.end), line.offset)
            text_stop = sections.log_text_end(buf, start, line.end)
            if text_stop < 0:
                counts.not_log += 1
                return
            if text_stop == line.end:
                line.stream = sections.stream
            line.end = text_stop
        unwrap(self._preprocessor.wrappers, line)
        if partial:
            self._cut_stream = line.stream
        self._preprocessor.take(line)

    def _release_opening(self, text: bytes, next_offset: i64) -> None:
        """Take a line that was held back as the possible start of a dump's API objects, and has proved to be none."""
        if text:
            line = Line(text + PAD, 0, len(text), self._root, self._file, max(next_offset - len(text) - 1, 0))
            line.position = next_offset - 1
            self._emitter.counts.not_log -= 1
            self._preprocessor.take(line)

    def _continues_cut_line(self, line: Line, stream: LogStream) -> bool:
        """Mark the line as the next piece of the cut one, unless it has proved to be a line of its own."""
        if self._cut_by_file:
            self._cut_by_file = False
            # A file that only lacks its last newline is followed by a line of its own.
            if self._opens_entry(line) or stream.begun is None or not self._began_entry(stream):
                self._cut_stream = None
                self._preprocessor.end_pieces(stream)
                return False
        line.stream = stream
        line.continues = True
        return True

    def _opens_entry(self, line: Line) -> bool:
        kind = self._context.dialects.kind_of(line.buf, line.start, line.end)
        return kind.has_header or kind is JSON_DATA

    def _began_entry(self, stream: LogStream) -> bool:
        text = b"".join([*stream.pieces, PAD])
        return self._opens_entry(Line(text, 0, text_end(text), stream, self._file, 0))


def _is_utf8_slice(buf: bytes) -> bool:
    """Tell whether the slice's whole lines are UTF-8. Its last line may end inside a character."""
    try:
        buf.decode()
    except UnicodeDecodeError as error:
        return error.start > buf.rfind(b"\n")
    return True
