"""Reads one entry: parses a line and takes the followers that belong to it.

- Free text takes every headerless line, up to the end of its stack or its Trace block.
- A complete structured line takes only a stack.
- A line that was cut short takes the lines that complete it, if any do.

Reading changes nothing but the record, so an entry may be read again.
"""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.dialects import outcome, shapes
from otelconv.core.dialects.klog_header import find_header
from otelconv.core.dialects.levels import FATAL
from otelconv.core.dialects.pairs import block_end
from otelconv.core.dialects.shapes import Dialects
from otelconv.core.dialects.stacks import frame_end, next_with_text, stack_end
from otelconv.core.limits import MAX_GAP_BYTES, MAX_WRAPPED_LINES
from otelconv.core.lines import Line
from otelconv.core.quotations import starts_entry_mid_line
from otelconv.core.record import DAMAGED, TEXT, UNPARSED, Record
from otelconv.core.redaction.blocks import joined_across_wrap
from otelconv.core.redaction.redactor import Redactor
from otelconv.core.redaction.text import MASK
from otelconv.core.rules import MESSAGE, Rules, role_of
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
from otelconv.core.wire.protobuf import put


@final
class EntryReader:
    def __init__(self, rules: Rules, dialects: Dialects, redactor: Redactor) -> None:
        self.record: Final = Record(rules.keys)
        self._redactor: Final = redactor
        self._other: Final = Record(rules.keys)
        self._names: Final = rules.names
        self._dialects: Final = dialects
        self._text: Final = BytesWriter()

    def read(self, line: Line) -> Line:
        """Fill the record and return the entry's last line. If `record.glued_at` is set, cut the line there first."""
        record = self.record
        record.keys.evict_if_full()
        result = self._dialects.parse(record, line.shape, line.buf, line.start + line.indent, line.end)
        if record.glued_at or record.flag == DAMAGED:
            record.glued_at = self._second_entry(line)
            if record.glued_at:
                return line
        if result == outcome.NO_MATCH:
            return self._read_unknown(line)
        if result == outcome.CUT_SHORT:
            last = self._rejoin(line)
            if last is not None:
                return self._take_stack(last)
            if line.shape == shapes.INDENTED_JSON or not (record.count or record.severity):
                return self._read_unknown(line)
            result = outcome.BROKEN if record.flag == DAMAGED else outcome.FREE_TEXT
        if line.next_in_stream is None:
            return line
        if result == outcome.IN_BLOCK:
            return self._take_stack(self._take_block(line))
        return self._take_text(line) if result == outcome.FREE_TEXT else self._take_stack(line)

    def _second_entry(self, line: Line) -> i64:
        at = self.record.glued_at
        start = line.start + line.indent
        is_damaged = self.record.flag == DAMAGED
        if at > start:
            shape = self._dialects.shape_of(line.buf, at, line.end)
            if shape == shapes.KLOG and line.shape == shapes.KLOG:
                if starts_entry_mid_line(line, at, is_damaged):
                    return at
            elif shape > shapes.NOTE or (shape == shapes.JSON_DATA and line.shape == shape):
                return at
        if not is_damaged:
            return 0
        # A writer that was killed mid-line starts its next entry as it started this one.
        if line.shape != shapes.KLOG:
            again = find_text(line.buf, start + 1, line.end, line.buf[start : min(line.end, start + 7)])
            if again < line.end and self._opens_like(line, again):
                return again
        header = find_header(line.buf, start + 1, line.end)
        return header if header and starts_entry_mid_line(line, header, True) else i64(0)

    def _opens_like(self, line: Line, at: i64) -> bool:
        """A timestamp or a `time=` inside a value opens nothing; the entry there must be whole by itself."""
        if self._dialects.shape_of(line.buf, at, line.end) != line.shape:
            return False
        other = self._other
        self._dialects.parse(other, line.shape, line.buf, at, line.end)
        return other.dialect == self.record.dialect and (
            other.flag != DAMAGED or other.glued_at != 0 or line.shape == shapes.JSON
        )

    def _read_unknown(self, line: Line) -> Line:
        record = self.record
        record.clear()
        record.dialect = outcome.PLAIN
        record.set_body(line.buf, line.start, line.end)
        if line.shape == shapes.PANIC:
            return self._read_panic(line)
        last = line
        if line.shape == shapes.GOROUTINE:
            record.dialect = outcome.PANIC
            last = stack_end(line)
            self._add_stack(line, last)
        else:
            record.flag = UNPARSED
        return last

    def _read_panic(self, line: Line) -> Line:
        record = self.record
        record.dialect = outcome.PANIC
        record.severity = FATAL
        record.level = record.keys.unnamed
        reason = find(line.buf, line.start, line.end, ord(":")) + 2
        record.add(self._names.error, TEXT, line.buf, reason, line.end)
        record.set_body(line.buf, line.start + line.indent, line.end)
        return self._take_text(line)

    def _rejoin(self, line: Line) -> Line | None:
        """If the followers complete the line, leave the whole in the record and return the last of them."""
        indented = line.shape == shapes.INDENTED_JSON
        text = line.buf[line.start + line.indent : line.end]
        last = next_with_text(line)
        count: i64 = 0
        while last is not None and count < MAX_WRAPPED_LINES and len(text) < MAX_GAP_BYTES:
            text = joined_across_wrap(text, last.text())
            count += 1
            if not indented or not is_blank(last.buf[last.start]):
                result = self._dialects.parse(self.record, line.shape, padded(text), 0, len(text))
                if result == outcome.COMPLETE and (not indented or self._has_message()):
                    self._mask_across_wraps(line, text)
                    return last
                if result != outcome.CUT_SHORT or indented:
                    break
            last = next_with_text(last)
        if count:
            self._dialects.parse(self.record, line.shape, line.buf, line.start + line.indent, line.end)
            self.record.glued_at = 0
        return None

    def _mask_across_wraps(self, line: Line, text: bytes) -> None:
        """A secret may be whole only now. If so, the original is the joined text, since its lines would show it."""
        masks = text.count(MASK)
        text = self._redactor.cleaned(text)
        self._dialects.parse(self.record, line.shape, padded(text), 0, len(text))
        self.record.glued_at = 0
        if MASK in text:
            self.record.masked_text = text
            self.record.masked = text.count(MASK) - masks

    def _has_message(self) -> bool:
        record = self.record
        index: i64 = 0
        while index < record.count and not record.overflowed:
            if role_of(record.fields[index].key) == MESSAGE or record.fields[index].key.provides:
                return True
            index = record.fields[index].after
        return False

    def _take_block(self, line: Line) -> Line:
        last = line
        next_in_stream = next_with_text(line)
        while next_in_stream is not None:
            start = skip(next_in_stream.buf, next_in_stream.start, next_in_stream.start + line.indent, SPACE)
            closes = block_end(next_in_stream.buf, start, next_in_stream.end) >= 0
            if not closes and not is_blank(next_in_stream.buf[start]):
                break
            last = next_in_stream
            if closes and not ends_with_word(last.buf, start, last.end, b"=<"):
                break
            next_in_stream = next_with_text(last)
        self._parse_joined(line, last)
        return last

    def _take_text(self, line: Line) -> Line:
        record = self.record
        body = record.body
        in_trace = starts_with(body.buf, body.start, body.end, b"Trace[")
        last = line
        next_in_stream = next_with_text(line)
        while next_in_stream is not None and (in_trace or frame_end(next_in_stream) is None):
            # Lines that seemed quoted by an entry which takes no text are entries, and do not quote each other.
            if not line.opens and shapes.opens_entry(next_in_stream.shape):
                break
            last = next_in_stream
            if in_trace and ends_with_word(last.buf, last.start, last.end, b"] END"):
                break
            if record.dialect == outcome.CONSOLE and _ends_in_fields(last):
                self._parse_joined(line, last)
                return self._take_stack(last)
            next_in_stream = next_with_text(last)
        if last is not line:
            put(self._text, body.buf, body.start, body.end)
            text = self._joined_after(line, last, line.indent, not in_trace)
            record.set_body(text, 0, text_end(text))
        return self._take_stack(last) if in_trace else self._take_stacks(line, last)

    def _take_stacks(self, line: Line, before: Line) -> Line:
        """Wrapped errors print several stacks with text between them."""
        last = stack_end(before)
        next_in_stream = next_with_text(last)
        while next_in_stream is not None and last is not before:
            if self.record.dialect == outcome.CONSOLE and _ends_in_fields(next_in_stream):
                self._parse_joined(line, next_in_stream)
                return self._take_stack(next_in_stream)
            end = frame_end(next_in_stream)
            if end is not None:
                last = next_in_stream = stack_end(end)
            next_in_stream = next_with_text(next_in_stream)
        return self._add_stack_after(before, last)

    def _take_stack(self, before: Line) -> Line:
        return self._add_stack_after(before, stack_end(before))

    def _add_stack_after(self, before: Line, last: Line) -> Line:
        first = next_with_text(before)
        if last is not before and first is not None:
            self._add_stack(first, last)
        return last

    def _add_stack(self, first: Line, last: Line) -> None:
        indent = skip(first.buf, first.start, first.end, SPACE) - first.start
        put(self._text, first.buf, first.start + indent, first.end)
        self.record.add_padded(self._names.stack, self._joined_after(first, last, indent, True))

    def _parse_joined(self, line: Line, last: Line) -> None:
        put(self._text, line.buf, line.start + line.indent, line.end)
        text = self._joined_after(line, last, line.indent, True)
        self._dialects.parse(self.record, line.shape, text, 0, text_end(text))
        self.record.glued_at = 0

    def _joined_after(self, line: Line, last: Line, indent: i64, keep_blanks: bool) -> bytes:
        """Add the followers up to `last` to the text begun in the buffer, and take it out."""
        out = self._text
        while line is not last:
            next_in_stream = line.next_in_stream
            assert next_in_stream is not None
            line = next_in_stream
            if keep_blanks or skip_blanks(line.buf, line.start, line.end) < line.end:
                out.append(NEWLINE)
                put(out, line.buf, skip(line.buf, line.start, min(line.end, line.start + indent), SPACE), line.end)
        out.write(PAD)
        text = out.getvalue()
        out.truncate(0)
        return text


def _ends_in_fields(line: Line) -> bool:
    buf = line.buf
    return ends_with_word(buf, line.start, line.end, b"}") and find_text(buf, line.start, line.end, b'\t{"') < line.end
