"""Finds the secrets in YAML, indented JSON and diffs, also of Go values, where an earlier row says what a value is.

The rows may be lines of a stream, lines of one text, or parts of a line with `\\n` escapes between them. The `+` or `-`
of a diff counts as indent. What is known between two rows is one number, so that a stream can keep it. It holds two
indents and one of these modes:

    NOTHING      No earlier row matters.
    IN_SECRET    A row said `kind: Secret`. The mode lasts for the rest of that object.
    IN_DATA      A Secret's `data`, or any `stringData`, is open. Every value below it is masked.
    IN_ANY_DATA  The `data` of an object of unknown kind is open. Values below it are masked if they are base64.
    IN_SCALAR    A secret value has begun. Rows that are indented further belong to it.
    IN_VARIABLE  A row named a secret environment variable. A `value` in the next row is masked.
    AFTER_FLAG   A list item was a secret flag. The next item is masked unless it is a flag too.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core import scan
from otelconv.core.redaction.names import SecretNames, secret_part
from otelconv.core.redaction.objects import is_encoded
from otelconv.core.redaction.rules import LazyPattern, SecretRule
from otelconv.core.redaction.text import Text, after_quote, is_among, skip_back, string_end
from otelconv.core.scan import BACKSLASH, NEWLINE, QUOTE, SPACE, ends_with, find, skip, starts_with

_NOTHING: Final = 0
_IN_SECRET: Final = 1
_IN_DATA: Final = 2
_IN_ANY_DATA: Final = 3
_IN_SCALAR: Final = 4
_IN_VARIABLE: Final = 5
_AFTER_FLAG: Final = 6

_MODE_MASK: Final = 7
_INDENT_SHIFT: Final = 3
_KEY_INDENT_SHIFT: Final = 11
_MAX_INDENT: Final = 255
_KLOG_HEADER: Final = rb"(?:[IWEF]\d{4} [\d:.]++ ++\d++ [^\s\]]++\] )?"
# go-cmp indents with tabs, and at random with no-break spaces. Each of these is one column.
_WIDE_SPACE: Final = rb"\\++t|\xc2\xa0|\\++u00a0"
_COLUMN: Final = LazyPattern(_WIDE_SPACE)
_ROW: Final = LazyPattern(
    _KLOG_HEADER
    + rb"(?P<indent>(?:[+-](?!-|\+\+ ))?(?:\s|%s)*+(?:- ++)*+)" % _WIDE_SPACE
    + rb"""(?:\\*+["']?(?P<key>[\w./-]++)\\*+["']?:(?: ++|$))?"""
)
_DIFFED_SECRET: Final = LazyPattern(rb"\+\+\+ \S*/v1\.Secret\.")
_GO_MAP: Final = LazyPattern(rb"map\[string\](?:(?P<bytes>\[\](?:uint8|byte))|string|any|interface ?\{\})\{")
_GO_STRING: Final = LazyPattern(rb'string\(\\*+"([A-Za-z0-9+/=]++)\\*+"')
# These rows and values of a Go diff only open or close something, or say what it leaves out.
_GO_SYNTAX: Final = LazyPattern(rb'[{}(),\\" ]*+|(?:bytes|strings)\.Join\(\{|\.\.\. // \d++ \w++ \w++|nil,')
_LAST_PAIR: Final = LazyPattern(rb"(?<![\w.-])(?P<key>kind|data|stringData):(?: ++|$)(?:Secret)?$")
# The first backslash stands before the assertion, because a search skips quickly only to a leading character.
_ESCAPED_LINE_END: Final = LazyPattern(rb"(\\(?<!\\\\)\\*+)n")
_BLOCK_INDICATOR: Final = LazyPattern(rb"(?:\||>|\\++u003e)[-+]?\d?")


def ends_row(buf: bytes, at: i64, end: i64) -> bool:
    """Whether only a colon, quotes or the opening of a block lie between `at` and a line end, escaped or not."""
    stop = min(end, at + 12)
    while at < stop and is_among(buf[at], b"\\\"':, {|>+-"):
        if buf[at] == BACKSLASH and is_among(buf[at + 1], b"nr"):
            return True
        at += 1
    # A journal's JSON has no line end after its message, and in protobuf any byte may follow a text.
    return at == end or buf[at] < SPACE or (buf[at - 1] == QUOTE and buf[at - 2] != BACKSLASH) or buf[at] == ord("}")


def opens_go_map(buf: bytes, at: i64, end: i64) -> bool:
    """Whether the key that ends at `at` has a map for its value, as go-cmp prints one."""
    colon = after_quote(buf, at, end)
    value = skip(buf, colon + 1, end, SPACE)
    return starts_with(buf, colon, end, b": ") and starts_with(buf, value, end, b"map[string]")


def is_data_key(buf: bytes, at: i64, end: i64) -> bool:
    """Whether the word `data` at `at` is a key that starts a row or follows a space, with a map below it."""
    start = at - i64(at > 0 and is_among(buf[at - 1], b"+-"))
    if start > 0 and buf[start - 1] > SPACE and not is_among(buf[start - 1], b'"n'):
        if not ends_with(buf, 0, start, b"\\t"):
            return False
    if opens_go_map(buf, at + 4, end):
        return True
    colon = after_quote(buf, at + 4, end)
    if colon > at + 4 and not (ends_with(buf, 0, skip_back(buf, at, b'\\"'), b" ") and buf[colon + 2] == ord("{")):
        return False
    return buf[colon] == ord(":") and ends_row(buf, colon, end)


@final
class Rows:
    """Reads the rows of one text, from the state that the stream's previous line left, and hides their secrets."""

    def __init__(self, names: SecretNames, text: Text, state: i64) -> None:
        self._names: Final = names
        self._text: Final = text
        self._mode: i64 = state & _MODE_MASK
        self._indent: i64 = state >> _INDENT_SHIFT & _MAX_INDENT  # This is the indent of the row that set the mode.
        # This is the indent of the keys under `data`. After a name whose rule has `only`, it is that rule's number.
        self._key_indent: i64 = state >> _KEY_INDENT_SHIFT

    def state(self) -> i64:
        """Return the number to resume from, which is 0 if the next row does not depend on those so far."""
        indents = self._indent << _INDENT_SHIFT | self._key_indent << _KEY_INDENT_SHIFT
        return self._mode | indents if self._mode else i64(0)

    def read_lines(self) -> None:
        text = self._text
        at: i64 = 0
        while at <= text.end:
            newline = find(text.buf, at, text.end, NEWLINE)
            self._read(at, newline)
            at = newline + 1

    def read_escaped(self) -> None:
        """Read the rows inside strings. A string's first line end shows how many times it is escaped."""
        buf = self._text.buf
        end = self._text.end
        at: i64 = 0
        while first := _ESCAPED_LINE_END.get().search(buf, at, end):
            separator = first[0]
            stop = string_end(buf, first.end(), end, QUOTE, len(first[1]) - 1)
            opening = buf.rfind(b'"', at, first.start())
            while opening > 0 and ends_with(buf, 0, opening, first[1]):  # This quote is inside the string.
                opening = buf.rfind(b'"', at, opening)
            at = max(at, opening + 1)
            self._mode = _NOTHING
            while at < stop:
                row_end: i64 = buf.find(separator, at, stop)
                while row_end > 0 and buf[row_end - 1] == BACKSLASH:
                    row_end = buf.find(separator, row_end + 1, stop)
                row_end = stop if row_end < 0 else row_end
                self._read(at, row_end)
                at = row_end + len(separator)
            at = stop

    def _read(self, start: i64, end: i64) -> None:
        buf = self._text.buf
        end = scan.trim_blanks(buf, start, end)
        row = _ROW.get().match(buf, start, end)
        if row is None or row.end("indent") == end:
            return
        margin = _COLUMN.get().sub(b" ", row["indent"])
        indent = min(i64(len(margin)), _MAX_INDENT)
        key = row["key"] or b""
        value: i64 = row.end()
        mode = self._mode
        if starts_with(buf, value, end, b"@@ ") and not key:
            return  # A diff's next hunk may go on in the same `data`.
        if indent > self._indent and mode >= _IN_DATA and mode <= _IN_SCALAR:
            if mode != _IN_SCALAR:
                self._key_indent = self._key_indent or indent
            is_pair = mode != _IN_SCALAR and bool(key) and indent <= self._key_indent
            self._hide(value if is_pair else i64(row.end("indent")), end, None, mode == _IN_ANY_DATA)
            return
        rule_number = self._key_indent
        self._mode = _NOTHING
        self._key_indent = 0
        # A diff shows a variable's new value after its old one.
        is_value = key.lower() == b"value" and (mode == _IN_VARIABLE or (mode == _IN_SCALAR and b"+" in margin))
        if is_value or (mode == _AFTER_FLAG and b"- " in margin and not key):
            if not buf[value:end].lstrip(b"\\\"'").startswith(b"--"):
                rules = self._names.rules
                is_known = rule_number > 0 and rule_number <= len(rules)
                self._hide(value, end, rules[rule_number - 1] if is_known else self._names.rule_for(b"password"), False)
                self._open(_IN_SCALAR if key else _NOTHING, indent)
                self._key_indent = rule_number
                return
        if pair := _LAST_PAIR.get().search(buf, max(start, end - 16), end):
            # The first row of a dump follows the message that it belongs to.
            key = pair["key"]
            value = scan.skip_blanks(buf, pair.end("key") + 1, end)
        word = buf[value:end].strip(b"\\\"',")
        is_secret_data = mode == _IN_SECRET or key.lower() == b"stringdata"
        if (key == b"data" or key == b"stringData") and (word == b"" or word == b"{"):
            self._open(_IN_DATA if is_secret_data else _IN_ANY_DATA, indent)
        elif key.lower() in (b"data", b"stringdata") and (go_map := _GO_MAP.get().match(buf, value, end)):
            # A ConfigMap keeps its bytes under another key, so a `Data` of bytes is a Secret's.
            self._open(_IN_DATA if is_secret_data or go_map["bytes"] else _IN_ANY_DATA, indent)
            if go_map.end() < end:
                self._hide(go_map.end(), skip_back(buf, end, b",") - 1, None, self._mode == _IN_ANY_DATA)
        elif _DIFFED_SECRET.get().match(buf, value, end):
            self._open(_IN_ANY_DATA, indent + 1)  # The first hunk may start below the key `data`.
        elif key == b"kind" and (word == b"Secret" or word == b"SecretList"):
            self._open(_IN_SECRET, indent)
        elif mode == _IN_SECRET and (indent > self._indent or (indent == self._indent and key and key != b"kind")):
            self._mode = _IN_SECRET
        elif key.lower() == b"name" and b" " not in word:
            self._open_if_secret(_IN_VARIABLE, indent, word)
        elif b"- " in margin and word.startswith(b"--") and b"=" not in word:
            self._open_if_secret(_AFTER_FLAG, indent, word)
        elif key and _BLOCK_INDICATOR.get().fullmatch(word):
            if (rule := self._names.rule_for(key)) and rule.only is None:
                self._open(_IN_SCALAR, indent)

    def _open(self, mode: i64, indent: i64) -> None:
        self._mode = mode
        self._indent = indent

    def _open_if_secret(self, mode: i64, indent: i64, name: bytes) -> None:
        if rule := self._names.rule_for(name):
            self._open(mode, indent)
            self._key_indent = 0 if rule.only is None else self._names.rules.index(rule) + 1

    def _hide(self, start: i64, end: i64, rule: SecretRule | None, only_base64: bool) -> None:
        """Hide a row's value. If a `rule` is given, a value that is harmless by it stays."""
        buf = self._text.buf
        if _GO_SYNTAX.get().fullmatch(buf, start, end):
            return
        for string in _GO_STRING.get().finditer(buf, start, end) if only_base64 else ():
            if is_encoded(string[1]):
                self._text.hide(string.start(1), string.end(1))
        content = after_quote(buf, start, end)
        if content > start:
            closing = string_end(buf, content, end, buf[content - 1], content - start - 1)
            if skip(buf, after_quote(buf, closing, end), end, ord(",")) == end:
                start = content
                end = closing
        value = buf[start:end]
        if _BLOCK_INDICATOR.get().fullmatch(value) or value.startswith((b"-----BEGIN", b"-----END")):
            return
        if (rule is None or secret_part(rule, value) >= 0) and (not only_base64 or is_encoded(value)):
            self._text.hide(start, end)
