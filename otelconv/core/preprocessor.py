"""Turns unwrapped lines into the lines that a program wrote: joins their pieces, masks secrets, and classifies them.

A container runtime cuts a long line into pieces, and so does the converter. A stream collects them until the last one
comes. If they outgrow MAX_HELD_BYTES first, the line goes out in parts.
"""

import re
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.context import ParserContext
from otelconv.core.dialects.kinds import BLANK, LONG_LINE_REST, LONG_LINE_START, PLAIN
from otelconv.core.dialects.standalone import STANDALONE
from otelconv.core.emitter import Emitter
from otelconv.core.envelopes.table import LEAST_FIRST_BYTE
from otelconv.core.limits import MAX_GAP_BYTES, MAX_HELD_BYTES, MAX_JSON_LINE_BYTES, MAX_NESTED_ENVELOPES
from otelconv.core.lines import Line, LogStream
from otelconv.core.multiline import MultilineAggregator
from otelconv.core.redaction.checkpoints import CUT_MASK, ended_at_cut
from otelconv.core.redaction.text import MASK
from otelconv.core.redaction.wraps import may_be_wrapped, secrets_at_wrap
from otelconv.core.scan import QUOTE, repaired_utf8, trim_line_ends
from otelconv.core.time.resolver import TimestampResolver
from otelconv.core.wrappers.gitlab import GITLAB_BIT
from otelconv.core.wrappers.kinds import WrapperState
from otelconv.core.wrappers.table import unwrap

# This matches the start of JSON or logfmt, whose lines are worth holding whole because they have fields.
_FIELDS: Final = re.compile(rb' {0,4}(\{|"?[\w.@-]{1,200}"?=)')
_ESCAPE: Final = re.compile(rb"\\.")
_START_OF_PAIR: Final = re.compile(rb"[\w.-]+=?")


@final
class LinePreprocessor:
    """Prepares the lines of one source, and hands each to that source's multiline aggregator."""

    def __init__(self, context: ParserContext, resolver: TimestampResolver, emitter: Emitter) -> None:
        self.wrappers: Final = WrapperState(context.dialects, context.wrapper_record, resolver)
        self.aggregator: Final = MultilineAggregator(context.dialects, context.reader, emitter)
        self._emitter: Final = emitter
        self._redactor: Final = context.redactor
        self._dialects: Final = context.dialects
        self._envelopes: Final = context.envelopes
        self._open_envelopes = 0
        self._selects: Final = context.selector.has_conditions

    def take(self, line: Line) -> None:
        """Take an unwrapped line, or a piece of one."""
        wrappers = self.wrappers
        if (wrappers.viewers | wrappers.previous_viewers) & GITLAB_BIT and not line.continues:
            if wrappers.growing is not None:
                self.end_pieces(wrappers.growing)
            wrappers.growing = line.stream if wrappers.viewers & GITLAB_BIT else None
        if line.partial or line.stream.begun is not None:
            self._take_piece(line)
        else:
            self._pass_on(line, False)

    def prepare(self, line: Line) -> bool:
        """Mask a whole line and classify it. Return whether masking, or repairing its UTF-8, has changed it."""
        changed = self._stays_unparsed(line) and self._mask_across_wraps(line)
        changed = self._clean(line) or changed
        checked = line.buf
        if self._selects:
            self._classify_by_writer(line)
        else:
            self._dialects.classify(line)
        # Classifying may have removed colours or odd spaces that were hiding a secret.
        if line.buf is not checked and line.stream.open_secret < 0:
            changed = self._clean(line) or changed
        before = line.stream.last
        if before is not None and not line.kind.has_header and may_be_wrapped(self._redactor, before, line):
            return self._mask_both_halves(before, line) or changed
        return changed

    def _mask_both_halves(self, before: Line, line: Line) -> bool:
        """Mask the secrets that show if a terminal has wrapped one line into these two. Return whether any do."""
        first, second = secrets_at_wrap(self._redactor, before.text(), line.text())
        start, rest = first.masked(), second.masked()
        if not (first.count or second.count):
            return False
        # A secret whose start was masked on its own line has been counted.
        self._emitter.counts.masked += i64(not before.text().endswith(MASK))
        self.aggregator.replace_held(before, repaired_utf8(start))
        line.replace(repaired_utf8(rest))
        if second.ends_in_secret:
            self._redactor.expect_rest_of_token(line.stream)
        return True

    def _stays_unparsed(self, line: Line) -> bool:
        return self._selects and self._emitter.selection(line).is_unparsed

    def _mask_across_wraps(self, line: Line) -> bool:
        """Mask an unparsed line as the rest of one that a terminal has wrapped, since no parser will rejoin them.

        Return whether that has changed the line.
        """
        stream = line.stream
        before = line.buf
        text = line.text()
        has_header = self._dialects.kind_of(before, line.start, line.end).has_header
        start = b"" if has_header else stream.sent_start
        if len(stream.sent_start):
            self._mask_rest_of_line(line)
        if not start:
            stream.sent_offset = line.offset
        if self._redactor.is_on and (len(start) > 0 or has_header or _FIELDS.match(text) is not None):
            if len(start) + len(text) < MAX_GAP_BYTES and not start.endswith(CUT_MASK) and _is_cut_short(start + text):
                stream.sent_start = start + text
        return line.buf is not before

    def _classify_by_writer(self, line: Line) -> None:
        selection = self._emitter.selection(line)
        # A line that stays unparsed is classified too, because that removes the colours which can hide a secret.
        self._dialects.classify_for(line, selection.applying)
        if selection.is_unparsed and line.kind is not BLANK:
            line.kind = STANDALONE
            line.indent = 0

    def take_envelope(self, line: Line) -> bool:
        """If a whole line is an envelope, take the lines inside it and return True."""
        if line.start == line.end or self._open_envelopes == MAX_NESTED_ENVELOPES:
            return False
        inner = self._envelopes.open(self.wrappers, line)
        if inner is None:
            return False
        counts = self._emitter.counts
        if inner:
            counts.lines += len(inner) - 1
            counts.unpacked += len(inner) - 1
        else:
            counts.blank += 1
        self._open_envelopes += 1
        for each in inner:
            self._take_inner(each)
        self._open_envelopes -= 1
        return True

    def _take_inner(self, line: Line) -> None:
        given_kind = line.kind
        if given_kind is PLAIN:
            unwrap(self.wrappers, line)
        last = line.stream.last
        if last is not None and line.time and line.time < last.time:
            # Many exports list the newest first, and a line cannot continue an entry that was written after it.
            line.stream.last = None
        if given_kind is PLAIN:
            self.take(line)
            return
        self.prepare(line)
        if not line.kind.proves_prefix and not line.stream.selection.is_unparsed:
            line.kind = given_kind
            line.indent = 0
        self.aggregator.add(line)

    def end_pieces(self, stream: LogStream) -> None:
        """Take the pieces so far as a whole line."""
        line = stream.begun
        if line is not None:
            line.replace(ended_at_cut(b"".join(stream.pieces)))
            is_rest = stream.mid_line
            stream.begun = None
            stream.pieces = []
            stream.piece_bytes = 0
            stream.mid_line = False
            self._pass_on(line, is_rest)

    def end_all_pieces(self, stream: LogStream) -> None:
        """Pass on the unfinished lines, and remember their starts, since a secret may go on in the rest."""
        for line in sorted(stream.begun_lines(), key=lambda line: line.position):
            start = self.start_to_remember(b"".join(line.stream.pieces), line.stream.open_secret >= 0)
            self.end_pieces(line.stream)
            line.stream.sent_start = start
            line.stream.sent_offset = line.offset

    def start_to_remember(self, start_of_line: bytes, is_inside_secret: bool) -> bytes:
        """Return what is needed to mask the rest of a line whose start is about to go out."""
        if is_inside_secret:
            return CUT_MASK
        return start_of_line if self._redactor.harmless_length(start_of_line) < len(start_of_line) else b""

    def _take_piece(self, piece: Line) -> None:
        stream = piece.stream
        line = stream.begun
        if line is None:
            line = stream.begun = piece
        elif not piece.continues:
            self._emitter.counts.continuing += 1
        if piece.end > piece.start and not (stream.pieces and stream.pieces[-1].endswith(CUT_MASK)):
            stream.pieces.append(piece.text())
            stream.piece_bytes += piece.end - piece.start
        line.position = piece.position
        if not piece.partial:
            self.end_pieces(stream)
        elif stream.piece_bytes >= MAX_HELD_BYTES:
            if _FIELDS.match(stream.pieces[0]) and not stream.mid_line and stream.piece_bytes < MAX_JSON_LINE_BYTES:
                return  # The time may be the last field, so more of the line is held.
            text = b"".join(stream.pieces)
            cut = self._redactor.safe_cut(text)
            part = line.part(line.start, line.start)
            part.replace(text[:cut])
            line.offset += cut
            stream.pieces = [text[cut:]]
            stream.piece_bytes = len(text) - cut
            part.kind = LONG_LINE_REST if stream.mid_line else LONG_LINE_START
            stream.mid_line = True
            self._clean(part)
            self.aggregator.add(part)

    def _pass_on(self, line: Line, is_rest_of_long_line: bool) -> None:
        line.end = trim_line_ends(line.buf, line.start, line.end)
        if len(line.stream.sent_start) and (is_rest_of_long_line or not self._stays_unparsed(line)):
            self._mask_rest_of_line(line)
        if is_rest_of_long_line:
            self._clean(line)
            line.kind = LONG_LINE_REST
        elif line.buf[line.start] >= LEAST_FIRST_BYTE and self.take_envelope(line):
            return
        else:
            self.prepare(line)
        self.aggregator.add(line)

    def _mask_rest_of_line(self, line: Line) -> None:
        """Mask the line as if it were joined to its start, which has gone out already."""
        start = line.stream.sent_start
        line.stream.sent_start = b""
        if self._dialects.kind_of(line.buf, line.start, line.end).has_header:
            return
        alone = self._redactor.cleaned(line.text())
        whole = b"" if start.endswith(CUT_MASK) else self._redactor.cleaned(start + line.text())
        shown = 0
        while shown < min(len(alone), len(whole)) and alone[-1 - shown] == whole[-1 - shown]:
            shown += 1
        if shown < len(alone):
            line.replace(MASK + alone[len(alone) - shown :])
            self._emitter.counts.masked += 1

    def _clean(self, line: Line) -> bool:
        before = line.buf
        self._emitter.counts.masked += self._redactor.clean(line)
        return line.buf is not before


def _is_cut_short(text: bytes) -> bool:
    """Tell whether the text ends inside a string or a JSON object, or before the value of a pair."""
    bare = _ESCAPE.sub(b"", text) if b"\\" in text else text
    if bare.count(b'"') % 2 == 1 or (b'{"' in bare and bare.count(b"{") > bare.count(b"}")):
        return True
    space = bare.rfind(b" ")
    return space > 0 and bare[space - 1] == QUOTE and _START_OF_PAIR.fullmatch(bare, space + 1) is not None
