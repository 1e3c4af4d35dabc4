"""Reads one entry: parses a line and takes those of the stream's next lines that belong to it.

- Free text takes every headerless line, up to the end of its stack or its Trace block.
- A complete structured line takes only a stack.
- A line that was cut short takes the lines that complete it, if any do.
- A stack with no header is an entry of its own, and so is a container's message in `kubectl describe`.
- A format that a mapping declares takes what its `continues` and `stack` match.

Reading changes nothing but the record, so an entry may be read again.
"""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.dialects.console import ZAP_CONSOLE
from otelconv.core.dialects.declared import DeclaredKind
from otelconv.core.dialects.described import DESCRIBED_MESSAGE, message_end
from otelconv.core.dialects.exceptions import BARE_STACK, CRASH, EXCEPTION, ends_program, is_at_frame, opens_traceback
from otelconv.core.dialects.kinds import BROKEN, COMPLETE, CUT_SHORT, FREE_TEXT, IN_BLOCK, NO_MATCH
from otelconv.core.dialects.klog import KLOG
from otelconv.core.dialects.klog_header import find_header
from otelconv.core.dialects.layouts import DOTNET
from otelconv.core.dialects.levels import ERROR, FATAL, WARN
from otelconv.core.dialects.pairs import block_end
from otelconv.core.dialects.stacks import frame_end, next_with_text, paragraph_end, stack_end
from otelconv.core.dialects.standalone import CRASH_DUMP, GOROUTINE
from otelconv.core.dialects.structured import INDENTED_JSON, JSON, JSON_DATA
from otelconv.core.dialects.table import Dialects, parse
from otelconv.core.limits import MAX_GAP_BYTES, MAX_WRAPPED_LINES
from otelconv.core.lines import Line, joined
from otelconv.core.quotations import starts_entry_mid_line
from otelconv.core.record import DAMAGED, NO_DIALECT, TEXT, UNPARSED, Record
from otelconv.core.redaction.blocks import joined_across_wrap
from otelconv.core.redaction.redactor import Redactor
from otelconv.core.redaction.text import MASK
from otelconv.core.rules import LEVEL, MESSAGE
from otelconv.core.scan import (
    NEWLINE,
    PAD,
    SPACE,
    ends_with_word,
    find,
    find_text,
    is_blank,
    padded,
    skip,
    skip_blanks,
    starts_with,
    text_end,
)
from otelconv.core.time.neighbours import next_entry_prints
from otelconv.core.time.timestamps import POSSIBLE_NAME, ZONELESS
from otelconv.core.time.zones import PRINTS_NAMES, PRINTS_NO_NAMES
from otelconv.core.wire.protobuf import put

# Two entries of one writer start with at least this many equal bytes.
_OPENING_BYTES: Final = 7
_DOTNET_INDENT: Final = 6


@final
class EntryReader:
    """Fills the thread's record. Each `_take_` method returns the last line that it has taken."""

    def __init__(self, record: Record, dialects: Dialects, redactor: Redactor) -> None:
        self.record: Final = record
        self._redactor: Final = redactor
        self._scratch: Final = record.sibling()
        self._dialects: Final = dialects
        self._text: Final = BytesWriter()

    def read(self, line: Line) -> Line:
        """Fill the record and return the entry's last line. If `record.glued_at` is set, cut the line there first."""
        record = self.record
        record.keys.evict_if_full()
        result = parse(record, line.kind, line.buf, line.start + line.indent, line.end)
        if record.timestamp.kind == ZONELESS and record.timestamp.name_kind == POSSIBLE_NAME:
            result = self._parse_zone_name(line, result)
        if record.glued_at or record.flag == DAMAGED:
            record.glued_at = self._second_entry(line)
            if record.glued_at:
                return line
        if result == NO_MATCH:
            return self._read_unknown(line)
        if result == CUT_SHORT:
            last = self._rejoin(line)
            if last is not None:
                return self._take_stack(last)
            if line.kind is INDENTED_JSON or not (record.count or record.severity):
                return self._read_unknown(line)
            result = BROKEN if record.flag == DAMAGED else FREE_TEXT
        if line.next_in_stream is None:
            return line
        if isinstance(line.kind, DeclaredKind) and (line.kind.format.continues or line.kind.format.stack):
            return self._take_declared(line, line.kind, result == FREE_TEXT)
        if result == IN_BLOCK:
            return self._take_stack(self._take_block(line))
        return self._take_text(line) if result == FREE_TEXT else self._take_stack(line)

    def _parse_zone_name(self, line: Line, result: i64) -> i64:
        """Parse the line again with the word after its time as a zone, if other lines or a level after it agree."""
        record = self.record
        zone = line.stream.zone
        if zone.names == PRINTS_NO_NAMES:
            return result
        name = record.timestamp.zone_name
        # If the word was read as a logger, then the level stands after it.
        had_level = record.severity != 0 and record.logger.name != name
        record.timestamp.expects_name = True
        result = parse(record, line.kind, line.buf, line.start + line.indent, line.end)
        record.timestamp.expects_name = False
        shows_level = record.severity != 0 and not had_level
        if zone.names == PRINTS_NAMES or shows_level or name == zone.name or next_entry_prints(line, name):
            return result
        return parse(record, line.kind, line.buf, line.start + line.indent, line.end)

    def _second_entry(self, line: Line) -> i64:
        """Return where a second entry starts on the line, or 0."""
        at = self.record.glued_at
        start = line.start + line.indent
        is_damaged = self.record.flag == DAMAGED
        if at > start:
            kind = self._dialects.kind_of(line.buf, at, line.end)
            if kind is KLOG and line.kind is KLOG:
                if starts_entry_mid_line(line, at, is_damaged):
                    return at
            elif kind.has_header or (kind is JSON_DATA and line.kind is kind):
                return at
        if not is_damaged:
            return 0
        # A writer that was killed mid-line starts its next entry as it started this one.
        if line.kind is not KLOG:
            again = find_text(line.buf, start + 1, line.end, line.buf[start : min(line.end, start + _OPENING_BYTES)])
            if again < line.end and self._opens_like(line, again):
                return again
        header = find_header(line.buf, start + 1, line.end)
        return header if header and starts_entry_mid_line(line, header, True) else i64(0)

    def _opens_like(self, line: Line, at: i64) -> bool:
        """Tell whether a whole entry of the line's dialect starts at `at`, and not just a timestamp inside a value."""
        if self._dialects.kind_of(line.buf, at, line.end) is not line.kind:
            return False
        other = self._scratch
        parse(other, line.kind, line.buf, at, line.end)
        return other.dialect is self.record.dialect and (
            other.flag != DAMAGED or other.glued_at != 0 or line.kind is JSON
        )

    def _read_unknown(self, line: Line) -> Line:
        record = self.record
        record.clear()
        record.set_body(line.buf, line.start, line.end)
        if line.kind is EXCEPTION or line.kind is CRASH:
            end = frame_end(line)
            if end is not None:
                return self._read_exception(line, stack_end(end))
        if line.kind is not GOROUTINE:
            record.dialect = NO_DIALECT
            record.flag = UNPARSED
            last = message_end(line) if line.kind is DESCRIBED_MESSAGE else line
            self._extend_body(line, last, True)
            return last
        record.dialect = CRASH_DUMP
        last = stack_end(line)
        self._add_stack(line, last)
        return last

    def _read_exception(self, line: Line, last: Line) -> Line:
        """Read a stack that no logger has given a header. Its exception becomes the body once it has been found."""
        record = self.record
        record.clear()
        record.dialect = BARE_STACK
        record.set_severity(FATAL if ends_program(line.buf, line.start, line.end) else ERROR)
        self._add_stack(line, last)
        return last

    def _rejoin(self, line: Line) -> Line | None:
        """If the next lines complete the line, leave the whole in the record and return the last of them."""
        indented = line.kind is INDENTED_JSON
        text = line.buf[line.start + line.indent : line.end]
        last = next_with_text(line)
        count: i64 = 0
        while last is not None and count < MAX_WRAPPED_LINES and len(text) < MAX_GAP_BYTES:
            text = joined_across_wrap(text, last.text())
            count += 1
            if not indented or not is_blank(last.buf[last.start]):
                result = parse(self.record, line.kind, padded(text), 0, len(text))
                if result == COMPLETE and (not indented or self._has_message()):
                    self._mask_across_wraps(line, text)
                    return last
                if result != CUT_SHORT or indented:
                    break
            last = next_with_text(last)
        if count:
            parse(self.record, line.kind, line.buf, line.start + line.indent, line.end)
            self.record.glued_at = 0
        return None

    def _mask_across_wraps(self, line: Line, text: bytes) -> None:
        """Mask a secret that only the joined text shows. That text then replaces the lines as the entry's original."""
        masks = text.count(MASK)
        text = self._redactor.cleaned(text)
        parse(self.record, line.kind, padded(text), 0, len(text))
        self.record.glued_at = 0
        if MASK in text:
            self.record.masked_text = text
            self.record.masked = text.count(MASK) - masks

    def _has_message(self) -> bool:
        record = self.record
        index: i64 = 0
        while index < record.count and not record.overflowed:
            if record.fields[index].key.meaning.role == MESSAGE or record.fields[index].key.meaning.provides:
                return True
            index = record.fields[index].after
        return False

    def _take_declared(self, line: Line, kind: DeclaredKind, is_free_text: bool) -> Line:
        takes_any = is_free_text and kind.format.continues is None
        last_text = line
        following = next_with_text(line)
        while following is not None and not kind.is_stack_line(following.buf, following.start, following.end):
            if not takes_any and not kind.is_continued_by(following.buf, following.start, following.end):
                break
            last_text = following
            following = next_with_text(following)
        self._extend_body(line, last_text, True)
        last = last_text
        while following is not None and kind.is_continued_by(following.buf, following.start, following.end):
            last = following
            following = next_with_text(following)
        return self._take_stack(last) if last is last_text else self._add_stack_after(last_text, last)

    def _take_block(self, line: Line) -> Line:
        """Take the lines of klog's `key=<` values. One value's closing line can open the next value."""
        last = line
        following = next_with_text(line)
        while following is not None:
            start = skip(following.buf, following.start, following.start + line.indent, SPACE)
            closes = block_end(following.buf, start, following.end) >= 0
            if not closes and not is_blank(following.buf[start]):
                break
            last = following
            if closes and not ends_with_word(last.buf, start, last.end, b"=<"):
                break
            following = next_with_text(last)
        self._parse_joined(line, last)
        return last

    def _take_text(self, line: Line) -> Line:
        record = self.record
        body = record.body
        in_trace = starts_with(body.buf, body.start, body.end, b"Trace[")
        last = line
        following = next_with_text(line)
        while following is not None and (in_trace or frame_end(following) is None):
            # Lines that seemed quoted by an entry which takes no text are entries, and do not quote each other.
            if not line.opens and following.kind.opens_entry:
                break
            last = following
            if in_trace and ends_with_word(last.buf, last.start, last.end, b"] END"):
                break
            if record.dialect is ZAP_CONSOLE and _ends_in_fields(last):
                self._parse_joined(line, last)
                return self._take_stack(last)
            following = next_with_text(last)
        if record.dialect is DOTNET and body.start == body.end:
            self._set_dotnet_body(line, last)
        else:
            self._extend_body(line, last, not in_trace)
        return self._take_stack(last) if in_trace else self._take_stacks(line, last)

    def _set_dotnet_body(self, line: Line, last: Line) -> None:
        """.NET prints the message on indented lines below the header, after a line of scopes if it is told to."""
        record = self.record
        text = self._joined_after(line, last, line.indent + _DOTNET_INDENT, True)
        end = text_end(text)
        at = min(end, 1)
        if starts_with(text, at, end, b"=> "):
            scopes_end = find(text, at, end, NEWLINE)
            record.add(record.keys.named(b"Scopes"), TEXT, text, at, scopes_end)
            at = min(scopes_end + 1, end)
        record.set_body(text, at, end)

    def _extend_body(self, line: Line, last: Line, keep_blanks: bool) -> None:
        if last is not line:
            body = self.record.body
            put(self._text, body.buf, body.start, body.end)
            text = self._joined_after(line, last, line.indent, keep_blanks)
            self.record.set_body(text, 0, text_end(text))

    def _take_stacks(self, line: Line, before: Line) -> Line:
        """Take all stacks after `before`, with the text between them, as wrapped errors print them."""
        last = stack_end(before)
        following = next_with_text(last)
        while following is not None and last is not before:
            if self.record.dialect is ZAP_CONSOLE and _ends_in_fields(following):
                self._parse_joined(line, following)
                return self._take_stack(following)
            end = frame_end(following)
            if end is not None:
                last = following = stack_end(end)
            following = next_with_text(following)
        first = next_with_text(before)
        if first is not None and last is not before and opens_traceback(first.buf, first.start, first.end):
            # Python prints the exception's message last, and it may have any number of lines.
            last = before if self._is_uncaught(first, last) else paragraph_end(last)
        return self._add_stack_after(before, last)

    def _take_stack(self, before: Line) -> Line:
        last = stack_end(before)
        first = next_with_text(before)
        if first is not None and last is not before and opens_traceback(first.buf, first.start, first.end):
            last = before if self._is_uncaught(first, last) else last
        return self._add_stack_after(before, last)

    def _is_uncaught(self, first: Line, last: Line) -> bool:
        """Tell whether a traceback has ended the program, and has nothing to do with the routine entry before it."""
        record = self.record
        severity = record.severity
        for index in range(record.count):
            field = record.fields[index]
            if not severity and field.key.meaning.role == LEVEL and field.kind == TEXT:
                severity = record.keys.known(field.buf, field.start, field.end).meaning.severity
        body = record.body
        if severity >= WARN or (body.kind == TEXT and ends_with_word(body.buf, body.start, body.end, b":")):
            return False
        return b", in <module>\n" in joined(first, last)

    def _add_stack_after(self, before: Line, last: Line) -> Line:
        first = next_with_text(before)
        if last is not before and first is not None:
            self._add_stack(first, last)
        return last

    def _add_stack(self, first: Line, last: Line) -> None:
        text = skip(first.buf, first.start, first.end, SPACE)
        # The indent of a frame is part of the stack, and that of a heading was added by whoever passed the stack on.
        is_frame = is_at_frame(first.buf, text, first.end) or starts_with(first.buf, text, first.end, b'File "')
        indent = i64(0) if is_frame else text - first.start
        put(self._text, first.buf, first.start + indent, first.end)
        self.record.add_padded(self.record.names.stack, self._joined_after(first, last, indent, True))

    def _parse_joined(self, line: Line, last: Line) -> None:
        put(self._text, line.buf, line.start + line.indent, line.end)
        text = self._joined_after(line, last, line.indent, True)
        parse(self.record, line.kind, text, 0, text_end(text))
        self.record.glued_at = 0

    def _joined_after(self, line: Line, last: Line, indent: i64, keep_blanks: bool) -> bytes:
        """Add the lines after `line` and up to `last` to the text that the buffer has, and return it all, padded."""
        out = self._text
        while line is not last:
            following = line.next_in_stream
            assert following is not None
            line = following
            if keep_blanks or skip_blanks(line.buf, line.start, line.end) < line.end:
                out.append(NEWLINE)
                put(out, line.buf, skip(line.buf, line.start, min(line.end, line.start + indent), SPACE), line.end)
        out.write(PAD)
        text = out.getvalue()
        out.truncate(0)
        return text


def _ends_in_fields(line: Line) -> bool:
    """zap's console prints the fields after the last line of a message that has several."""
    buf = line.buf
    return ends_with_word(buf, line.start, line.end, b"}") and find_text(buf, line.start, line.end, b'\t{"') < line.end
