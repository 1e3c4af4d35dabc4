"""Turns the `Trace[id]` blocks of k8s.io/utils/trace into spans: a root, and a child for each step or nested trace.

Kubernetes printed flat steps up to 1.18 (the "old" layout), and prints nested ones since. The kinds of line are:

Trace[88]: "Update" verb:PUT (09-Mar-2031 07:41:01.100) (total time: 905ms):     start, in local time
Trace[88]: ["GuaranteedUpdate etcd3" key:/pods/a/b 800ms (07:41:01.205)          a nested trace and its start
Trace[88]:  ---"Txn call failed" err:timeout 640ms (07:41:01.850)]               a step and its end
Trace[88]: [802.1ms] [790ms] About to write a response                           an old step: its end, its length
Trace[88]: [905.3ms] [905.3ms] END
"""

from typing import Final, final

from mypy_extensions import i64, u64

from otelconv.core import scan
from otelconv.core.dialects.quoting import read_quoted
from otelconv.core.record import TEXT, Field, Record
from otelconv.core.resource import Resource
from otelconv.core.scan import NEWLINE, QUOTE, SPACE, equals, find, find_last, find_text, skip, starts_with, trim_blanks
from otelconv.core.time.timestamps import DAY, EXACT, MAX_DURATION, MILLISECOND, SECOND, ParsedTimestamp, read_duration
from otelconv.core.time.zones import nearest_zone_step
from otelconv.core.traces.ids import related_span
from otelconv.core.traces.spans import INTERNAL, SpanWriter, put_error, put_name, put_span_attributes

# Fields are printed as `key:value,key:value` without escaping. The values of these keys can contain `,word:`, so only
# a key that Kubernetes is known to print ends them.
_OPEN_ENDED: Final = frozenset(b"accept audit-id err error key name url user-agent".split())
_KNOWN_KEYS: Final = _OPEN_ENDED | frozenset(
    b"api-group api-version client configuration continue count group len limit namespace operation protocol "
    b"resource resourceVersion resourceVersionMatch scope subresource type verb webhook UID".split()
)
_ERROR_KEYS: Final = frozenset({b"err", b"error", b"exception.message"})
# The apiserver retries some writes, so a request that reaches one of these steps has recovered from earlier errors.
_STORED: Final = frozenset({b"Write to database call succeeded", b"Object stored in database"})
_TOTAL: Final = b" (total time: "
_STARTED: Final = b"(started: "
# A step's time and its length are each truncated to milliseconds, so together they can be off by this much.
_ROUNDING: Final = 2 * MILLISECOND


@final
class _ParentSpan:
    def __init__(self, span: u64, start: i64, end: i64) -> None:
        self.span: Final = span
        self.start: Final = start
        self.end: Final = end
        self.last_step_end = start


@final
class TraceBlock:
    """Parses the block in a record's body. The other methods describe the block that `read` last accepted."""

    def __init__(self, record: Record) -> None:
        keys = record.keys
        self.name: Final = Field(keys.unnamed)
        self.duration: i64 = 0
        self._item: Final = record.sibling()
        self._timestamp: Final = ParsedTimestamp()
        self._body = Field(keys.unnamed)
        self._prefix_size: i64 = 0
        self._first_end: i64 = 0
        self.printed_start: i64 = 0
        self._has_zone = False

    def read(self, record: Record) -> bool:
        """If the body is a block, add the fields of its first line to the record."""
        body = self._body = record.body
        buf = body.buf
        at = scan.skip_digits(buf, body.start + len(b"Trace["), body.end)
        if not starts_with(buf, at, body.end, b']: "'):
            return False
        self._prefix_size = at + 3 - body.start
        self._first_end = self._line_end(at)
        end = trim_blanks(buf, at, self._first_end)
        total = find_last(buf, at, end, ord("(")) - 1
        if total < 0 or not starts_with(buf, total, end, _TOTAL):
            return False
        self.duration = read_duration(buf, total + len(_TOTAL), find(buf, total, end, ord(")")))
        started = find_last(buf, at, total, ord("("))
        if started < 0 or self.duration < 0 or not self._read_start(buf, started, total):
            return False
        fields = read_quoted(self.name, buf, at + 3, started)
        if fields < 0:
            return False
        self._move_url_from_name(record)
        _add_fields(record, buf, fields, started)
        self._read_exact_duration()
        return True

    def start_near(self, logged: i64) -> i64:
        """Return the root's start. One without a zone gets the zone in which the root ends nearest to `logged`."""
        if self._has_zone:
            return self.printed_start
        return self.printed_start - nearest_zone_step(self.printed_start + self.duration - logged)

    def write_children(self, spans: SpanWriter, resource: Resource, record: Record, start: i64) -> i64:
        """Write a span for each step and nested trace, clamped to its parent, and return how many there were."""
        buf = self._body.buf
        parents = [_ParentSpan(record.span, start, start + self.duration)]
        written: i64 = 0
        end = self._first_end
        while end < self._body.end:
            at = end + 1 + self._prefix_size
            end = self._line_end(at)
            text = skip(buf, at, end, SPACE)
            nested = starts_with(buf, text, end, b'["')
            depth = min(text - at, i64(len(parents)) - 1)
            parent = parents[depth]
            answered = self._webhook_answer(buf, end, parent, start) if nested else i64(0)
            first, last = self._read_line(buf, text, end, parent, start)
            if first == 0:
                continue
            if answered and scan.ends_with(buf, text, find(buf, text + 2, end, QUOTE), b" webhook"):
                last = min(last, answered)
            first = min(max(first, parent.start), parent.end)
            last = min(max(last, first), parent.end)
            written += 1
            span = related_span(record.span, written)
            del parents[depth + 1 :]
            if nested:
                parents.append(_ParentSpan(span, first, last))
            self._describe_item(spans)
            spans.put(resource, record.trace_high, record.trace_low, span, parent.span, first, last)
        return written

    def _webhook_answer(self, buf: bytes, end: i64, parent: _ParentSpan, root: i64) -> i64:
        """Return the end of the step after the line that ends at `end`, if it is a webhook's answer, or else 0.

        A nested trace's printed length runs until the whole block is logged, so it includes any later wait for etcd.
        """
        if end == self._body.end:
            return 0
        at = end + 1 + self._prefix_size
        end = self._line_end(at)
        at = skip(buf, at, end, SPACE)
        if not starts_with(buf, at, end, b'---"Request completed"'):
            return 0
        return self._read_line(buf, at, end, _ParentSpan(0, parent.start, parent.end), root)[1]

    def error(self, record: Record, start: i64) -> Field | None:
        """Return the last error that the block reports, unless a later step stored the object."""
        body = self._body
        buf = body.buf
        error = _error_among(record)
        parent = _ParentSpan(0, start, start + self.duration)
        end = self._first_end if find_text(buf, self._first_end, body.end, b"err") < body.end else body.end
        while end < body.end:
            at = end + 1 + self._prefix_size
            end = self._line_end(at)
            first, _ = self._read_line(buf, skip(buf, at, end, SPACE), end, parent, start)
            if first:
                error = _error_among(self._item) or (None if self._item.body.text() in _STORED else error)
        return error

    def _read_line(self, buf: bytes, at: i64, end: i64, parent: _ParentSpan, root: i64) -> tuple[i64, i64]:
        """Leave a step or nested trace in `_item` and return its start and end, which are 0 for any other line."""
        self._item.clear()
        nested = starts_with(buf, at, end, b'["')
        if nested or starts_with(buf, at, end, b'---"'):
            return self._read_item(buf, at + (1 if nested else 3), end, nested, parent, root)
        return self._read_old_step(buf, at, end, root)

    def _line_end(self, at: i64) -> i64:
        """A field can hold a newline, so a line ends only where the next starts with the block's prefix."""
        body = self._body
        while True:
            at = find(body.buf, at, body.end, NEWLINE)
            if body.end - at <= self._prefix_size:
                return body.end
            if scan.same(body.buf, at + 1, body.buf, body.start, self._prefix_size):
                return at
            at += 1

    def _read_start(self, buf: bytes, at: i64, end: i64) -> bool:
        timestamp = self._timestamp
        if starts_with(buf, at, end, _STARTED):
            after = timestamp.read_dated(buf, at + len(_STARTED), end)
        else:
            after = timestamp.read_day_first(buf, at + 1, end)
        self.printed_start = timestamp.nanos
        self._has_zone = timestamp.kind == EXACT
        return after >= 0

    def _move_url_from_name(self, record: Record) -> None:
        """Cut the URL or key off the name. Kubernetes before 1.16 printed it there, which makes every name unique."""
        name = self.name
        url = find_text(name.buf, name.start, name.end, b" /")
        details = find_text(name.buf, name.start, name.end, b": key=")
        if url < details:
            record.add(record.keys.named(b"url"), TEXT, name.buf, url + 1, name.end)
        name.end = min(url, details)

    def _read_exact_duration(self) -> None:
        """Take the duration from the END line, which is more precise than the total in the first line."""
        body = self._body
        if scan.ends_with_word(body.buf, self._first_end, body.end, b"] END"):
            line = find_last(body.buf, self._first_end, body.end, NEWLINE) + 1 + self._prefix_size
            exact = read_duration(body.buf, line + 1, find(body.buf, line, body.end, ord("]")))
            if exact >= 0:
                self.duration = exact

    def _read_item(
        self, buf: bytes, at: i64, end: i64, nested: bool, parent: _ParentSpan, root: i64
    ) -> tuple[i64, i64]:
        clock = find_last(buf, at, end, ord("("))
        if (
            clock < 0
            or not scan.ends_with(buf, at, clock, b"ms ")
            or self._timestamp.read_clock(buf, clock + 1, end) < 0
        ):
            return 0, 0
        space = find_last(buf, at, clock - 1, SPACE)
        # A step that overlaps a nested trace can have a negative length.
        millis = i64(0) if space >= 0 and buf[space + 1] == ord("-") else scan.number(buf, space + 1, clock - 3)
        fields = read_quoted(self._item.body, buf, at, space) if space > at else i64(-1)
        if fields < 0 or millis < 0 or millis > MAX_DURATION // MILLISECOND:
            return 0, 0
        _add_fields(self._item, buf, fields, space)
        length = millis * MILLISECOND
        earliest = parent.last_step_end + (i64(0) if nested else length) - _ROUNDING
        # A step prints only its time of day, so it is placed within half a day of the root.
        time = root + (self._timestamp.nanos - self.printed_start + DAY // 2) % DAY - DAY // 2
        # Kubernetes 1.19 to 1.21 print 00 for the seconds.
        if time < earliest and earliest - time < 60 * SECOND and starts_with(buf, clock + 6, end, b":00."):
            time += (earliest - time + SECOND - 1) // SECOND * SECOND
        if nested:
            return time, time + length
        parent.last_step_end = time
        return time - length, time

    def _read_old_step(self, buf: bytes, at: i64, end: i64, root: i64) -> tuple[i64, i64]:
        first = find(buf, at, end, ord("]"))
        second = find(buf, first + 1, end, ord("]"))
        if (
            not starts_with(buf, second, end, b"] ")
            or buf[at] != ord("[")
            or equals(buf, second + 2, trim_blanks(buf, at, end), b"END")
        ):
            return 0, 0
        since_start = read_duration(buf, at + 1, first)
        length = read_duration(buf, first + 3, second)
        if since_start < 0 or length < 0:
            return 0, 0
        # The text is not quoted, so the fields start at the first word with a colon in its middle.
        colon = find(buf, second, end, ord(":"))
        space = find_last(buf, second + 2, colon, SPACE) if colon + 1 < end and buf[colon + 1] != SPACE else i64(-1)
        self._item.set_body(buf, second + 2, space if space > 0 else end)
        if space > 0:
            _add_fields(self._item, buf, space + 1, end)
        return root + since_start - length, root + since_start

    def _describe_item(self, spans: SpanWriter) -> None:
        item = self._item
        put_name(spans.details, item.body.buf, item.body.start, item.body.end, INTERNAL)
        if item.count == 0 or item.overflowed:
            return
        item.make_top_level_unique(0)
        put_span_attributes(spans.details, item, 0)
        error = _error_among(item)
        if error is not None:
            put_error(spans.details, error)


def _error_among(record: Record) -> Field | None:
    """Return a copy of the record's error field, if any. It is a copy because the record's fields are reused."""
    for index in range(record.count):
        field = record.fields[index]
        is_error = field.key.name in _ERROR_KEYS
        if is_error and field.has_text() and not equals(field.buf, field.start, field.end, b"<nil>"):
            error = Field(field.key)
            error.set_text(field.buf, field.start, field.end)
            return error
    return None


def _add_fields(record: Record, buf: bytes, at: i64, end: i64) -> None:
    """Add the fields of `key:value,key:value` to the record."""
    at = skip(buf, at, end, SPACE)
    end = trim_blanks(buf, at, end)
    while at < end:
        colon = find(buf, at, end, ord(":"))
        if colon == end or buf[at] == QUOTE:
            return
        key = record.keys.intern(buf, at, colon)
        comma = find(buf, colon, end, ord(","))
        while comma < end:
            word_end = scan.skip_word(buf, comma + 1, end)
            if word_end < end and buf[word_end] == ord(":") and scan.is_letter(buf[comma + 1]):
                if key.name not in _OPEN_ENDED or record.keys.intern(buf, comma + 1, word_end).name in _KNOWN_KEYS:
                    break
            comma = find(buf, word_end, end, ord(","))
        record.add(key, TEXT, buf, colon + 1, comma)
        at = comma + 1
