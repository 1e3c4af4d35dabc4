"""Finds an envelope's declared members in a line, in one pass, and copies all others out as JSON."""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import append, vec
from mypy_extensions import i64

from otelconv.core.dialects.quoting import closing_quote, read_quoted
from otelconv.core.dialects.values import skip_brackets
from otelconv.core.envelopes.rules import EACH, Path
from otelconv.core.record import Field
from otelconv.core.scan import QUOTE, SPACE, find, is_word, padded, same, skip_blanks, skip_word, text_end
from otelconv.core.wire.protobuf import put, size_of

_COMMA: Final = 0x2C


@final
class Member:
    """A place in an envelope, and where the current line has its value."""

    def __init__(self, key: bytes, name: bytes) -> None:
        self.key: Final = padded(key)
        self.size: Final[i64] = len(key)
        self.name: Final = name  # The member becomes an attribute of this name if nothing else uses it.
        self.prefix = name + b"." if name else b""  # The names of nested members start with this prefix.
        self.children = vec[Member]()
        self.item: Member | None = None  # In an array of entries, this member stands for each item.
        self.is_dropped = False
        self.start: i64 = -1  # The start is negative if the line has no such member.
        self.end: i64 = 0
        self.is_opened = False  # Its own members have been read.
        self.is_used = False

    def at(self, path: Path) -> "Member":
        """Return the member that the path leads to from this one. It is added if it is new."""
        if not path:
            return self
        if path[0] == EACH:
            item = self.item = self.item or Member(b"", b"")
            return item.at(path[1:])
        child = self.child(padded(path[0]), 0, len(path[0]))
        if child is None:
            child = Member(path[0], self.prefix + path[0])
            self.children = append(self.children, child)
        return child.at(path[1:])

    def drop(self) -> None:
        self.is_dropped = True
        for child in self.children:
            child.drop()

    def child(self, buf: bytes, start: i64, end: i64) -> "Member | None":
        size = end - start
        for child in self.children:
            if child.size == size and same(child.key, 0, buf, start, size):
                return child
        return None


@final
class MemberReader:
    """Finds members in JSON. The `read` methods return where a value ends, or a negative number if it is malformed."""

    def __init__(self, scratch: Field) -> None:
        self.buf = b""
        self.others: Final = BytesWriter()  # The undeclared members are copied here, each after a comma.
        self.has_undeclared = False  # The envelope, or an item of its array, has a member that is not declared.
        self._field: Final = scratch
        self._end: i64 = 0
        self._found: Final[list[Member]] = []

    def begin(self, buf: bytes, end: i64) -> None:
        self.forget(0, 0)
        self.buf = buf
        self.has_undeclared = False
        self._end = end

    def found_count(self) -> i64:
        return len(self._found)

    def forget(self, found_count: i64, others_size: i64) -> None:
        """Go back to an earlier point, so that the next item of an array can be read."""
        while len(self._found) > found_count:
            self._found.pop().start = -1
        self.others.truncate(others_size)

    def array_since(self, found_count: i64) -> Member | None:
        """Return the array of entries among the members that were found after that point."""
        for index in range(found_count, i64(len(self._found))):
            member = self._found[index]
            if member.item is not None and self.buf[member.start] == ord("["):
                return member
        return None

    def read(self, member: Member, at: i64) -> i64:
        first: i64 = self.buf[at]
        is_opened = len(member.children) > 0 and (first == ord("{") or first == ord("["))
        self._note(member, at, is_opened or (member.item is not None and first == ord("[")))
        if not is_opened:
            member.end = self._skip_value(at)
        else:
            member.end = self._read_object(member, at) if first == ord("{") else self._read_list(member, at)
        return member.end

    def read_pairs(self, root: Member, at: i64) -> i64:
        """Read a line of logfmt."""
        buf = self.buf
        end = self._end
        while at < end:
            equals = skip_word(buf, at, end)
            if equals == at or equals == end or buf[equals] != ord("="):
                return -1
            value = equals + 1
            is_quoted = value < end and buf[value] == QUOTE
            after = closing_quote(buf, value + 1, end) + 1 if is_quoted else find(buf, value, end, SPACE)
            if after > end:
                return -1
            child = root.child(buf, at, equals)
            if child is not None and child.start < 0:
                self._note(child, value, False)
                child.end = after
            else:
                self.has_undeclared = True
                self._put_key(b"", at, equals)
                self._put_value(value, after, True)
            at = skip_blanks(buf, after, end)
        return at

    def is_text(self, member: Member) -> bool:
        return member.start >= 0 and self.buf[member.start] == QUOTE

    def value(self, member: Member) -> Field:
        """Return a string's text, or how any other value is spelled. It is valid until the next call."""
        if self.buf[member.start] == QUOTE:
            read_quoted(self._field, self.buf, member.start, member.end)
        else:
            self._field.set_text(self.buf, member.start, member.end)
        return self._field

    def release_all(self) -> None:
        for member in self._found:
            member.is_used = False

    def put_attribute(self, name: bytes, json_value: bytes) -> None:
        self._put_key(name, 0, 0)
        self.others.write(json_value)

    def put_member(self, name: bytes, member: Member) -> None:
        self._put_key(name, 0, 0)
        put(self.others, self.buf, member.start, member.end)

    def take_unused(self, others_size: i64, is_logfmt: bool) -> bytes | None:
        """Return, as a padded JSON object, all members that nothing has used, and cut `others` back to that size."""
        others = self.others
        for member in self._found:
            if not (member.is_used or member.is_opened or member.is_dropped):
                self._put_key(member.name or b"item", 0, 0)
                self._put_value(member.start, member.end, is_logfmt)
        if size_of(others) == 0:
            return None
        others[0] = ord("{")
        others.write(_CLOSING)
        text = others.getvalue()
        others[0] = _COMMA
        others.truncate(others_size)
        return text

    def _note(self, member: Member, start: i64, is_opened: bool) -> None:
        member.start = start
        member.is_opened = is_opened
        self._found.append(member)

    def _read_object(self, parent: Member, at: i64) -> i64:
        buf = self.buf
        end = self._end
        at = skip_blanks(buf, at + 1, end)
        while at < end and buf[at] == QUOTE:
            closing = closing_quote(buf, at + 1, end)
            colon = skip_blanks(buf, closing + 1, end)
            if colon >= end or buf[colon] != ord(":"):
                return -1
            value = skip_blanks(buf, colon + 1, end)
            child = parent.child(buf, at + 1, closing)
            if child is not None and child.start < 0:
                after = self.read(child, value)
            else:
                after = self._skip_value(value)
                self.has_undeclared = self.has_undeclared or parent.size == 0
                if after >= 0 and not parent.is_dropped:
                    self._put_key(parent.prefix, at + 1, closing)
                    put(self.others, buf, value, after)
            at = self.next_start(after)
            if at < 0:
                return -1
        return at + 1 if at < end and buf[at] == ord("}") else i64(-1)

    def _read_list(self, parent: Member, at: i64) -> i64:
        """Read an array whose items are told apart by their place."""
        at = skip_blanks(self.buf, at + 1, self._end)
        place = 0
        while at >= 0 and self.buf[at] != ord("]"):
            key = padded(b"%d" % place)
            child = parent.child(key, 0, text_end(key))
            after = self._skip_value(at) if child is None else self.read(child, at)
            if child is None and after >= 0:
                self.put_attribute(b"%s%d" % (parent.prefix, place), self.buf[at:after])
            at = self.next_start(after)
            place += 1
        return at + 1 if at >= 0 else at

    def next_start(self, after: i64) -> i64:
        """From the end of a value, return the start of the next member or item, or the closing bracket."""
        if after < 0:
            return -1
        at = skip_blanks(self.buf, after, self._end)
        byte: i64 = self.buf[at]
        if at == self._end or not (byte == _COMMA or byte == ord("}") or byte == ord("]")):
            return -1
        return skip_blanks(self.buf, at + 1, self._end) if byte == _COMMA else at

    def _skip_value(self, start: i64) -> i64:
        buf = self.buf
        end = self._end
        first: i64 = buf[start]
        if first == QUOTE:
            at = closing_quote(buf, start + 1, end) + 1
        elif first == ord("{") or first == ord("["):
            at = skip_brackets(buf, start, end)
        else:
            at = start
            while at < end and (is_word(buf[at]) or buf[at] == ord("+")):
                at += 1
        return at if start < at and at <= end else i64(-1)

    def _put_key(self, prefix: bytes, start: i64, end: i64) -> None:
        self.others.write(b',"')
        self.others.write(prefix)
        put(self.others, self.buf, start, end)
        self.others.write(b'":')

    def _put_value(self, start: i64, end: i64, is_logfmt: bool) -> None:
        if is_logfmt and (start == end or self.buf[start] != QUOTE):
            self.others.write(json_string(self.buf[start:end]))
        else:
            put(self.others, self.buf, start, end)


_CLOSING: Final = padded(b"}")


def json_string(text: bytes) -> bytes:
    """Control characters stay as they are, since only the core reads the result."""
    return b'"' + text.replace(b"\\", b"\\\\").replace(b'"', b'\\"') + b'"'
