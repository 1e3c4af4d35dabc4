"""Opens one declared envelope: gives the lines inside it, each with its time, its stream and the envelope's fields."""

from collections.abc import Callable
from typing import Final, final
from zlib import crc32

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.dialects.message import MESSAGE
from otelconv.core.dialects.structured import JSON
from otelconv.core.envelopes.members import Member, MemberReader, json_string
from otelconv.core.envelopes.rules import EnvelopeRule, Path, ValueSource
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.lines import IOSTREAM, WRITER, Line
from otelconv.core.scan import BACKSLASH, NEWLINE, QUOTE, find, skip_blanks, starts_with, text_end, trim_line_ends
from otelconv.core.time.timestamps import EXACT, ZONELESS
from otelconv.core.wire.protobuf import put, size_of
from otelconv.core.wrappers.kinds import WrapperState

# Writers and patterns' results repeat from line to line, so this many of each are remembered.
_MAX_REMEMBERED: Final = 1024
# A longer value cannot name a writer, and stays an attribute.
_MAX_WRITER_BYTES: Final = 4 * MAX_NAME_BYTES


@final
class _Value:
    """Computes a ValueSource."""

    def __init__(self, source: ValueSource, root: Member) -> None:
        self.member: Final = root.at(source.path)
        self.is_whole: Final = source.pattern is None
        self.is_number: Final = source.is_number
        self._pattern: Final = source.pattern
        self._template: Final = source.template
        self._results: Final[dict[bytes, bytes | None]] = {}

    def text(self, reader: MemberReader) -> bytes | None:
        if self.member.start < 0 or starts_with(reader.buf, self.member.start, self.member.end, b"null"):
            return None
        text = reader.value(self.member).text()
        if self._pattern is None:
            return text
        if text in self._results:
            return self._results[text]
        match = self._pattern.search(text)
        result = None if match is None else match.expand(self._template) if self._template else b""
        if len(self._results) == _MAX_REMEMBERED:
            self._results.clear()
        if len(text) <= _MAX_WRITER_BYTES:
            self._results[text] = result
        return result


@final
class Envelope:
    """Opens the lines of one declared envelope, for one thread. `mask` hides the secrets in a text."""

    def __init__(self, rule: EnvelopeRule, reader: MemberReader, mask: Callable[[bytes], bytes]) -> None:
        root = Member(b"", b"")
        self._root: Final = root
        for path in rule.fields:
            root.at(path).prefix = b""
            root.at((*path, b""))  # Only a member that has a child is opened.
        self._is_logfmt: Final = rule.is_logfmt
        self._only: Final = rule.only
        self._skip: Final = rule.skip
        self._reader: Final = reader
        self._mask: Final = mask
        self._has: Final = _members(root, rule.has)
        self._lacks: Final = _members(root, rule.lacks)
        self._matches: Final = _values(root, rule.matches)
        self._line: Final = _members(root, rule.line)
        self._message: Final = _members(root, rule.message)
        self._entry: Final = _members(root, rule.entry)
        self._needs_text: Final = bool(rule.line or rule.message or rule.entry) and not rule.fields
        self._time: Final = _members(root, rule.time)
        self._level: Final = _members(root, rule.level)
        self._levels: Final = dict(rule.levels)
        self._iostream: Final = _members(root, rule.iostream)
        self._separate: Final = _members(root, rule.separate)
        self._partial: Final = [_values(root, tests) for tests in rule.partial]
        self._resource: Final = [(name, _values(root, sources)) for name, sources in rule.resource.items()]
        self._attributes: Final = [(name, _values(root, sources)) for name, sources in rule.attributes.items()]
        self._writer_members: Final = list({value.member: 0 for _, values in self._resource for value in values})
        _members(root, rule.keep)
        for member in _members(root, rule.drop) + self._entry:
            member.drop()
        self._writers: Final[dict[bytes, tuple[bytes, list[Member]]]] = {}
        self._writer_key: Final = BytesWriter()
        self._is_recognised = False

    def open(self, state: WrapperState, line: Line, at: i64, inner: list[Line]) -> i64:
        """Add the lines of the envelope that starts at `at`, and return its end. Return -1 if it is not this one."""
        reader = self._reader
        reader.begin(line.buf, line.end)
        end = reader.read_pairs(self._root, at) if self._is_logfmt else reader.read(self._root, at)
        count = len(inner)
        self._is_recognised = False
        if end >= 0 and self._open_entries(state, line, at, 0, inner) and self._is_recognised:
            return end
        del inner[count:]
        return -1

    def _open_entries(self, state: WrapperState, line: Line, start: i64, found_before: i64, inner: list[Line]) -> bool:
        """Open the entry that has been read, or each of those in its array. One that fits shows the envelope."""
        reader = self._reader
        array = reader.array_since(found_before)
        if array is None or array.item is None:
            self._is_recognised = self._is_recognised or self._fits()
            if (self._is_recognised or found_before > 0) and not self._skip:
                self._open_entry(state, line, start, inner)
            return True
        found_count = reader.found_count()
        others_size = size_of(reader.others)
        at = skip_blanks(line.buf, array.start + 1, array.end)
        while at < array.end - 1:
            following = reader.next_start(reader.read(array.item, at))
            if following < 0 or not self._open_entries(state, line, at, found_count, inner):
                return False
            reader.forget(found_count, others_size)
            at = following
        return True

    def _fits(self) -> bool:
        for member in self._has:
            if member.start < 0:
                return False
        for member in self._lacks:
            if member.start >= 0:
                return False
        if (self._only and self._reader.has_undeclared) or not self._all_match(self._matches):
            return False
        has_text = self._first(self._line, QUOTE) is not None or self._first(self._message, QUOTE) is not None
        return not self._needs_text or has_text or self._first(self._entry, ord("{")) is not None

    def _all_match(self, tests: list[_Value]) -> bool:
        return all(test.text(self._reader) is not None for test in tests)

    def _first(self, members: list[Member], opening: i64) -> Member | None:
        """Return the first that is present and whose value starts with that byte, and count it as used."""
        for member in members:
            if member.start >= 0 and self._reader.buf[member.start] == opening:
                member.is_used = True
                return member
        return None

    def _open_entry(self, state: WrapperState, outer: Line, start: i64, inner: list[Line]) -> None:
        reader = self._reader
        reader.release_all()
        others_size = size_of(reader.others)
        line = outer.part(start, start)
        line.is_clean = outer.is_clean
        self._take_time(state, line)
        self._take_level(state, line)
        self._take_stream(line)
        self._put_attributes()
        member = self._first(self._line, QUOTE) or self._first(self._entry, ord("{"))
        if member is None:
            member = self._first(self._message, QUOTE)
            line.kind = JSON if member is None else MESSAGE
        fields = reader.take_unused(others_size, self._is_logfmt)
        if member is None:
            line.replace(b"{}" if fields is None else fields[: text_end(fields)])
            inner.append(line)
            return
        if fields is not None:
            line.add_fields(fields if outer.is_clean else self._masked(fields))
        is_partial = any(self._all_match(tests) for tests in self._partial)
        value = reader.value(member)
        if value.buf is not outer.buf and _may_hide_keyword(outer.buf, member.start, member.end):
            line.is_clean = False
        end = value.end if is_partial else trim_line_ends(value.buf, value.start, value.end)
        line.point_at(value.buf, value.start, end)
        # A string without escapes stays in the outer line's buffer, and has no line breaks.
        if value.buf is not outer.buf and line.kind is not MESSAGE:
            while (newline := find(line.buf, line.start, end, NEWLINE)) < end:
                inner.append(line.part(line.start, newline))
                line = line.part(newline + 1, end)
        line.partial = is_partial
        inner.append(line)

    def _masked(self, fields: bytes) -> bytes:
        size = text_end(fields)
        return self._mask(fields[:size]) + fields[size:]

    def _take_time(self, state: WrapperState, line: Line) -> None:
        """A time without a zone only serves a line that has no full time from a wrapper around the envelope."""
        timestamp = state.timestamp
        is_set = False
        for member in self._time:
            if member.start < 0:
                continue
            value = self._reader.value(member)
            member.is_used = timestamp.read_any(value.buf, value.start, value.end) == value.end
            if not member.is_used or is_set:
                continue
            if timestamp.kind == EXACT and timestamp.nanos > 0:
                state.set_time(line, line.stream, True)
                is_set = True
            elif timestamp.kind == ZONELESS and (line.year_assumed or not line.time):
                state.set_time(line, line.stream, False)

    def _take_level(self, state: WrapperState, line: Line) -> None:
        for member in self._level:
            if member.start >= 0:
                value = self._reader.value(member)
                severity: i64 = self._levels.get(value.text(), 0) if self._levels else 0
                severity = severity or state.scratch.keys.known(value.buf, value.start, value.end).meaning.severity
                if severity:
                    line.severity = severity
                    member.is_used = True
                    return

    def _take_stream(self, line: Line) -> None:
        reader = self._reader
        key = self._writer_key
        key.truncate(0)
        for members in (self._writer_members, self._separate):
            for member in members:
                if member.start >= 0:
                    put(key, reader.buf, member.start, member.end)
                key.append(NEWLINE)
        spelled = key.getvalue()
        writer = self._writers.get(spelled)
        if writer is None:
            writer = self._writer()
            if len(self._writers) == _MAX_REMEMBERED:
                self._writers.clear()
            if len(spelled) <= 4 * _MAX_WRITER_BYTES:
                self._writers[spelled] = writer
        for member in writer[1]:
            member.is_used = True
        line.stream = line.stream.labelled(writer[0])
        for member in self._iostream:
            if member.start >= 0:
                value = reader.value(member)
                is_standard = value.end - value.start == len(b"stdout")
                member.is_used = is_standard and starts_with(value.buf, value.start, value.end, b"std")
                if member.is_used:
                    line.stream = line.stream.child(IOSTREAM, value.buf, value.start, value.end)
                    return

    def _writer(self) -> tuple[bytes, list[Member]]:
        """Return the label of the entry's stream, and the members that its resource holds whole."""
        reader = self._reader
        separate = b"\n".join([reader.value(member).text() for member in self._separate if member.start >= 0])
        parts = [WRITER + b"%08x" % crc32(separate)]
        used: list[Member] = []
        for name, values in self._resource:
            for value in values:
                text = value.text(reader) if reader.is_text(value.member) or self._is_logfmt else None
                if text and len(text) <= _MAX_WRITER_BYTES and b"\0" not in text:
                    parts += [name, self._mask(text)]
                    used += [value.member] if value.is_whole else []
                    break
        return b"\0".join(parts), used

    def _put_attributes(self) -> None:
        reader = self._reader
        for name, values in self._attributes:
            for value in values:
                if value.member.start < 0:
                    continue
                if value.is_whole and not value.is_number and not self._is_logfmt:
                    reader.put_member(name, value.member)
                else:
                    text = value.text(reader)
                    if not text:
                        continue
                    reader.put_attribute(name, text if value.is_number and text.isdigit() else json_string(text))
                value.member.is_used = value.member.is_used or value.is_whole
                break


def _may_hide_keyword(buf: bytes, at: i64, end: i64) -> bool:
    """The search for secrets saw the string still escaped, and allows only for quotes and a line break at the end."""
    while (at := find(buf, at, end, BACKSLASH)) < end:
        if buf[at + 1] != QUOTE and not starts_with(buf, at, end, b'\\n"'):
            return True
        at += 2
    return False


def _members(root: Member, paths: list[Path]) -> list[Member]:
    return [root.at(path) for path in paths]


def _values(root: Member, sources: list[ValueSource]) -> list[_Value]:
    return [_Value(source, root) for source in sources]
