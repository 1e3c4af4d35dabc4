"""Finds the values of keys, flags, query parameters and environment variables whose names say that they are secret.

The text is not parsed yet, so the punctuation after a name decides where its value lies. Each `_hide` function handles
one notation, and returns the end of what it hid, or 0 if it hid nothing.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core import scan
from otelconv.core.redaction.rules import LazyPattern, SecretRule
from otelconv.core.redaction.text import (
    Text,
    after_quote,
    bracket_end,
    is_among,
    is_coded_quote,
    skip_among,
    skip_back,
    skip_gap,
    string_end,
)
from otelconv.core.scan import BACKSLASH, ESCAPE, NO_BREAK_SPACE, SPACE, is_word, skip, starts_with

_MAX_NAME_BYTES: Final = 128
_MAX_REMEMBERED_NAMES: Final = 4096
# A longer value is masked whatever it looks like. That bounds the work on a line with many names.
_MAX_HARMLESS_BYTES: Final = 512
_PUNCTUATION: Final = b"_-.?&=:;\\\"' "

_WORD_BOUNDARY: Final = LazyPattern(rb"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[-.]")
_COLOUR: Final = LazyPattern(rb"(?:(?:\x1b|\\++(?:u001b|x1b))\[[\d;]{0,16}m)*+")
# These values are no secrets: booleans, masks, placeholders, references to variables, pointers, paths and plain URLs.
_HARMLESS: Final = LazyPattern(
    rb"(?i:\*?true|\*?false|yes|no|on|off|null|nil|none|unset|empty|enabled|disabled|redacted|masked|hidden|omitted|x{3,})"
    rb"|\W*+(?:REDACTED|DATA\+OMITTED)\W*+|<set to the key .*"
    rb"|\*++|\.{3}|-|(?:<|\\++u003c)[A-Za-z][A-Za-z _'-]*+(?:>|\\++u003e)?|%[svq]"
    rb"|\$\(\w++\)?|\$\{\w++\}?|\$[A-Z_]++|\{\{.*|\(?0xc[0-9a-f]{9}\)?|-----BEGIN.*"
    rb"|(?:file://|~|\.\.?)?/(?:[a-z][a-z.-]*+|Users)(?:/[\w.@:~-]*+)*+|https?://[^@?\s]*+"
)
# These words follow a flag's name in a sentence about the flag, so they are not its value.
_PROSE: Final = LazyPattern(
    rb"(?:is|are|was|be|has|have|must|may|can|cannot|should|will|and|or|not|to|in|on|of|for|if|with|when|as|instead"
    rb"|flags?|options?|arguments?|parameter|value|string|requires?|required|needs|set|specified|provided|given)[.,:]?"
)
_GENERATED: Final = LazyPattern(rb"(?=.*\d)(?=.*[A-Za-z]).{5,}(?<!:)|[A-Za-z+/=_-]{24,}")
_NOT_A_WORD: Final = LazyPattern(rb"(?![A-Za-z]++[.:!]?$).*(?<!:)")
_NEXT_PAIR: Final = LazyPattern(rb"(?:[,;&]|\\++u0026)(?:[\s\"'}\]]|\\++[\"n]|$|[A-Za-z_][\w.-]{0,63}+[=:])")
_TYPE: Final = LazyPattern(
    rb'\[\](?:string|byte|uint8|interface \{\})(?=[{(])|\(\*?string\) ?(?:\(len=\d++\) )?|b(?=[\'"])'
)
_STRUCT: Final = LazyPattern(rb"[&*]?(?:\w{1,63}+\.)?[A-Z][A-Za-z]{3,63}+\{|map\[|&?\{|\(\*")
_VARIABLE_VALUE: Final = LazyPattern(rb"""(?:[ \t,"']|\\++[nt"]|\n){1,200}+[Vv]alue\\*+["']? ?[:=] ?""")
_VARIABLE_END: Final = LazyPattern(rb"([^\n\"]{0,512}?)[, ]ValueFrom:")
_VALUE_FIRST: Final = LazyPattern(rb'value(\\*+)": ?\1"((?:(?!\1").|\\\1\1")*)\1", ?\1"name\1": ?\1"$')
_ASSIGNMENT: Final = LazyPattern(rb"=(?:>|\\++u003[eE]|&gt;)|:=(?= )")
# This is the rest of an XML element after its name, or the `value` element after a `name` element, up to its end tag.
_ELEMENT: Final = LazyPattern(
    rb"(?:(?: [\w:]++=(?:(?!>|\\++u003[eE]).){1,256}+)?|<\\*+/name>\s*+<value)(?<!/)(?:>|\\++u003[eE])"
    rb"(?:<!\[CDATA\[(?P<raw>.{0,4096}?)\]\]>|(?P<text>(?:(?!\\++u003[cC])[^<])*+))(?:<|\\++u003[cC])\\*+/"
)
_UNKNOWN_SCHEME: Final = LazyPattern(rb"[A-Za-z][\w-]{1,31}+ (?=[A-Za-z]{0,15}+[\d=+/_-]|[A-Za-z]{16}|[a-z]++[:.]\w)")
_PARAMETERS: Final = LazyPattern(rb'(?:[\w-]++=(?:(\\*+)"[^"\n]*?\1"|[^\s,"\x27\\\])}]++)(?:, ?(?=[\w-]++=))?)++')


@final
class SecretNames:
    """Finds the rule, if any, that makes a name secret. Names recur, so the answers are cached."""

    def __init__(self, secrets: list[SecretRule]) -> None:
        self.rules: Final = secrets
        self._known: Final[dict[bytes, SecretRule | None]] = {}
        self._keyword_letters: Final = [
            [keyword.lower().translate(None, _PUNCTUATION) for keyword in secret.keywords if secret.name is not None]
            for secret in secrets
        ]

    def rule_for(self, name: bytes) -> SecretRule | None:
        if name not in self._known:
            if len(self._known) >= _MAX_REMEMBERED_NAMES:
                self._known.clear()
            self._known[name] = self._first_rule(_WORD_BOUNDARY.get().sub(b"_", name[-_MAX_NAME_BYTES:]))
        return self._known[name]

    def _first_rule(self, words: bytes) -> SecretRule | None:
        letters = words.lower().replace(b"_", b"")
        for secret, keywords in zip(self.rules, self._keyword_letters, strict=True):
            # Testing the keywords first spares most runs the compiling of most patterns.
            has_keyword = any(keyword in letters for keyword in keywords)
            if secret.name is not None and has_keyword and secret.name.get().search(words):
                return secret
        return None


def name_start(buf: bytes, at: i64) -> i64:
    """Return the start of the name that holds the keyword at `at`, without the letters of an escape or a colour."""
    at += i64(not is_word(buf[at]))
    start = scan.word_start(buf, max(at - _MAX_NAME_BYTES, 0), at)
    if start > 0 and buf[start - 1] == BACKSLASH:
        start += 5 if starts_with(buf, start, at, b"u00") else i64(is_among(buf[start], b"nrt"))
        start += 3 if starts_with(buf, start, at, b"x22") else 0
    elif start > 0 and buf[start - 1] == ord("%"):
        start += 2
    elif scan.is_digit(buf[start]):
        colour = skip_among(buf, start, at, b"0123456789")
        start = colour + 1 if buf[colour] == ord("m") else start
    return min(start, at)


def name_end(buf: bytes, at: i64, end: i64) -> i64:
    return scan.skip_word(buf, at, min(end, at + _MAX_NAME_BYTES))


def may_have_value(buf: bytes, start: i64, stop: i64, end: i64) -> bool:
    """Test quickly whether a value can follow the name at `start:stop`, also in text that a wrapper has escaped."""
    at = skip_among(buf, stop, end, b"\\\"' \t]")
    if buf[at] == ord(":") or buf[at] == ord("="):
        is_struct = starts_with(buf, at, end, b":&") and buf[name_end(buf, at + 2, end)] == ord("{")
        return not is_struct and not starts_with(buf, at + 1, end, b"nil,") and buf[at + 1] != ord("{")
    if buf[start] == ord("-") or buf[stop] == ord("%") or buf[stop] == ESCAPE or buf[at - 1] == BACKSLASH:
        return True
    if is_coded_quote(buf, stop) or _is_element_name(buf, start):
        return True
    return (start > 0 and buf[start - 1] == ord("{")) or _is_variable_name(buf, start)


def secret_part(secret: SecretRule, value: bytes) -> i64:
    """Return where the secret starts in the value of a name that the rule matches, or -1 if it holds none."""
    start = 0 if secret.after is None else secret.after.end_of(value, 0, len(value))
    if secret.only is not None and not secret.only.get().search(value, 0, _MAX_HARMLESS_BYTES):
        if len(value) <= _MAX_HARMLESS_BYTES or b" " in value:
            return -1
    if len(value) > _MAX_HARMLESS_BYTES and not value.startswith(b"-----BEGIN"):
        return start
    if start == len(value) or _HARMLESS.get().fullmatch(value, start):
        return -1
    return -1 if secret.unless is not None and secret.unless.get().fullmatch(value) else start


def _is_variable_name(buf: bytes, start: i64) -> bool:
    """Whether the word at `start` is the value of a key `name` or, in an XML attribute, `key`."""
    key_end = skip_back(buf, start, b"\\\"' :=")
    is_xml_key = buf[key_end] == ord("=") and start > key_end + 1 and scan.ends_with(buf, 0, key_end, b" key")
    return is_xml_key or scan.ends_with(buf, 0, key_end, b"name") or scan.ends_with(buf, 0, key_end, b"Name")


def _is_element_name(buf: bytes, start: i64) -> bool:
    """Whether the word at `start` opens an XML element, perhaps after a prefix, or is the text of a `name` element."""
    if scan.ends_with(buf, 0, start, b":"):
        start = scan.word_start(buf, max(start - _MAX_NAME_BYTES, 0), start - 1)
        start += 5 if starts_with(buf, start, start + 4, b"u003") else 0
    if start == 0 or not is_among(buf[start - 1], b"<>cC"):
        return False
    return buf[max(start - 6, 0) : start].endswith((b"<", b"u003c", b"u003C", b"<name>"))


def hide_value_of(text: Text, secret: SecretRule, start: i64, stop: i64) -> i64:
    """Hide the value of the name at `start:stop`, and return the end of what was hidden, or 0."""
    buf, end = text.buf, text.end
    closed = after_quote(buf, _after_colour(buf, stop, end), end)
    at = skip_gap(buf, closed, end)
    is_quoted = closed > stop and is_among(buf[closed - 1], b"\"'")
    if buf[at] == ord("]") and (is_quoted or starts_with(buf, at, end, b"] =")):
        at = skip_gap(buf, at + 1, end)
    if starts_with(buf, at, end, b"%3D"):
        return _hide_if_secret(text, secret, at + 3, scan.skip_word(buf, at + 3, end), b"")
    if _is_element_name(buf, start) and (element := _ELEMENT.get().match(buf, stop, end)):
        first, last = element.span(element.lastgroup or 0)
        return _hide_if_secret(text, secret, first, last, b"")
    if (assigned := _ASSIGNMENT.end_of(buf, at, end)) > at:
        return _hide_value(text, secret, skip_gap(buf, assigned, end), b"")
    if buf[at] == ord("="):
        return _hide_value(text, secret, skip_gap(buf, at + 1, end) if at > closed else at + 1, b"")
    if buf[at] == ord(":"):
        if is_quoted and start > 0 and is_among(buf[start - 1], b"\"'"):
            value = skip_gap(buf, at + 1, end)
            if buf[value] == ord('"') or not is_among(buf[value], b"\\'") or after_quote(buf, value, end) > value:
                # A quoted key's value that has no quotes of its own is a number, or else prose.
                is_bare_word = scan.is_letter(buf[value]) and after_quote(buf, value + 1, end) == value + 1
                return 0 if is_bare_word and value > at + 1 else _hide_value(text, secret, value, buf[stop:closed])
        return 0 if is_quoted else _hide_after_colon(text, secret, start, at + 1)
    if buf[start] == ord("-"):
        return _hide_argument(text, secret, at, is_quoted)
    if _is_variable_name(buf, start):
        return _hide_variable(text, secret, start, stop)
    if start > 0 and buf[start - 1] == ord("{") and at == stop + 1 and buf[start:stop].isupper():
        return _hide_value(text, secret, at, b"")  # Go's %v prints a variable as {NAME value nil}.
    return 0


def _hide_value(text: Text, secret: SecretRule, at: i64, quote: bytes) -> i64:
    """Hide the string, list or word at `at`. `quote` goes around the mask of a value that has no quotes."""
    buf, end = text.buf, text.end
    at = _after_colour(buf, at, end)
    if is_among(buf[at], b"[(b"):
        typed: i64 = _TYPE.end_of(buf, at, end)
        if buf[at] == ord("[") or (typed > at and is_among(buf[typed], b"{(")):
            return _hide_list(text, secret, typed + 1, quote)
        at = typed
    content = after_quote(buf, at, end)
    if content > at:
        stop = string_end(buf, content, end, buf[content - 1], content - at - 1)
        # The quote may instead close the string that holds the name, as in "msg":"give --token=".
        if stop > content and not _follows_string(buf, content, end):
            return _hide_if_secret(text, secret, content, stop, b"")
        return 0
    if _STRUCT.get().match(buf, at, end):
        return 0
    if secret.after is None:
        return _hide_if_secret(text, secret, at, _word_end(buf, at, end), quote)
    return _hide_if_secret(text, secret, at, _credential_end(buf, secret.after.end_of(buf, at, end), end), quote)


def _credential_end(buf: bytes, at: i64, end: i64) -> i64:
    """Return the end of the word, or of the list of parameters, that follows an authorization scheme."""
    return max(_word_end(buf, at, end), _PARAMETERS.end_of(buf, at, end))


def _follows_string(buf: bytes, at: i64, end: i64) -> bool:
    """Whether the text at `at` looks like what comes after a string: the next pair or a closing bracket."""
    if buf[at] == SPACE:
        return buf[name_end(buf, at + 1, end)] == ord("=")
    after = skip_among(buf, at, end, b",}] ")
    return after > at and (after == end or after_quote(buf, after, end) > after)


def _hide_if_secret(text: Text, secret: SecretRule, start: i64, stop: i64, quote: bytes) -> i64:
    part = secret_part(secret, text.buf[start:stop])
    if part < 0:
        return 0
    text.hide(start + part, stop, quote)
    return stop


def _hide_list(text: Text, secret: SecretRule, at: i64, quote: bytes) -> i64:
    buf, end = text.buf, text.end
    if after_quote(buf, skip(buf, at, end, SPACE), end) == skip(buf, at, end, SPACE):
        if buf[at] == ord("{") or starts_with(buf, at, end, b"REDACTED]"):
            return 0
        # Only the start of a list is tested first, because lists that stay can nest, and each would be read to its end.
        opening = buf[at : bracket_end(buf, at, min(end, at + _MAX_HARMLESS_BYTES))]
        if secret.only is not None and secret_part(secret, opening) < 0:
            return 0
        return _hide_if_secret(text, secret, at, bracket_end(buf, at, end), quote)
    while True:
        at = skip_among(buf, at, end, b", ")
        content = after_quote(buf, at, end)
        if content == at:
            return at
        stop = string_end(buf, content, end, buf[content - 1], content - at - 1)
        _hide_if_secret(text, secret, content, stop, b"")
        opening = buf[at:content]
        at = after_quote(buf, stop, end)
        if buf[stop:at] != opening or not is_among(buf[at], b", "):
            return at


def _hide_after_colon(text: Text, secret: SecretRule, start: i64, after_colon: i64) -> i64:
    """Hide the value of a Go struct's field, a header or a YAML key, but not the rest of a sentence with a colon."""
    buf, end = text.buf, text.end
    at = skip_gap(buf, after_colon, end)
    if at == after_colon:
        is_in_path = (start > 0 and is_among(buf[start - 1], b":/")) or buf[at] == ord(":")
        return 0 if is_in_path else _hide_value(text, secret, at, b"")
    if after_quote(buf, at, end) > at or buf[at] == ord("[") or buf[at] == ord("("):
        is_error = buf[at] != ord('"') and buf[at] != BACKSLASH and _continues_sentence(buf, start)
        return 0 if is_error and secret.after is None and buf[at] != ord("'") else _hide_value(text, secret, at, b"")
    stop = _word_end(buf, at, end)
    word = buf[at:stop]
    if secret.after is not None:
        if secret.after.end_of(buf, at, end) > at:
            return _hide_value(text, secret, at, b"")
        if (credential := _UNKNOWN_SCHEME.end_of(buf, at, end)) > at:
            # The first word may as well be a credential without a scheme, so it is hidden too.
            return _hide_if_secret(text, secret, at, _credential_end(buf, credential, end), b"")
    if word.strip(b"|>+-") == b"":
        return 0
    if _is_indented(buf, start) and not _STRUCT.get().match(buf, at, end):
        return _hide_if_secret(text, secret, at, _row_end(buf, at, end), b"")
    is_last = stop == end or not is_among(buf[stop], b" ") or skip(buf, stop, end, SPACE) == end
    if _GENERATED.get().fullmatch(word[:_MAX_HARMLESS_BYTES]) or (
        is_last and (not _continues_sentence(buf, start) or _NOT_A_WORD.get().fullmatch(word))
    ):
        return _hide_value(text, secret, at, b"")
    return 0


def _continues_sentence(buf: bytes, start: i64) -> bool:
    return start > 1 and buf[start - 1] == SPACE and (scan.is_letter(buf[start - 2]) or buf[start - 2] == ord(":"))


def _is_indented(buf: bytes, start: i64) -> bool:
    margin = skip_back(buf, start, b" \t-+")
    if margin == start:
        return False
    return margin == 0 or buf[margin - 1] == ord("\n") or (margin > 1 and buf[margin - 2 : margin] == b"\\n")


def _hide_argument(text: Text, secret: SecretRule, at: i64, is_quoted: bool) -> i64:
    """Hide the argument after a flag, in a command line or in a list of strings."""
    buf = text.buf
    if is_quoted:
        at = skip_among(buf, at, text.end, b", ")
    elif buf[at - 1] != SPACE:
        return 0
    content = after_quote(buf, at, text.end)
    if buf[content] == ord("-") or (is_quoted and content == at):
        return 0
    stop = _word_end(buf, content, text.end)
    if _PROSE.get().fullmatch(buf, content, stop) or buf[after_quote(buf, stop, text.end)] == ord(":"):
        return 0
    return _hide_value(text, secret, at, b"")


def _hide_variable(text: Text, secret: SecretRule, start: i64, stop: i64) -> i64:
    """Hide the `value` that stands before or after the `name` of an environment variable."""
    buf = text.buf
    at: i64 = _VARIABLE_VALUE.end_of(buf, stop, text.end)
    if at == stop:
        if earlier := _VALUE_FIRST.get().search(buf, max(start - _MAX_HARMLESS_BYTES, 0), start):
            _hide_if_secret(text, secret, earlier.start(2), earlier.end(2), b"")
        return 0
    if after_quote(buf, at, text.end) > at:
        return _hide_value(text, secret, at, b"")
    if field := _VARIABLE_END.get().match(buf, at - 1, text.end):
        return _hide_if_secret(text, secret, at, max(field.end(1), at), b"")
    if b"\n" in buf[stop:at] or b"\\n" in buf[stop:at]:
        return _hide_if_secret(text, secret, at, _row_end(buf, at, text.end), b"")
    return _hide_value(text, secret, at, b"")


def _after_colour(buf: bytes, at: i64, end: i64) -> i64:
    if buf[at] == ESCAPE or (buf[at] == BACKSLASH and after_quote(buf, at, end) == at):
        return _COLOUR.end_of(buf, at, end)
    return at


def _ends_text(buf: bytes, escaped: i64) -> bool:
    """Whether the byte after some backslashes closes a string, or makes a line end, a tab or a colour of them."""
    return is_among(buf[escaped], b'"nrt') or buf[escaped : escaped + 5] == b"u001b"


def _row_end(buf: bytes, at: i64, end: i64) -> i64:
    """Return the end of a YAML value without quotes, whose line end may be escaped."""
    while at < end and not is_among(buf[at], b'\r\n"'):
        escaped = skip(buf, at, end, BACKSLASH)
        if escaped > at and _ends_text(buf, escaped):
            break
        at = escaped + 1
    return min(at, end)


def _word_end(buf: bytes, start: i64, end: i64) -> i64:
    """Return the end of an unquoted value. Punctuation is part of it, unless it starts a pair or closes a bracket."""
    at = start
    depth: i64 = 0
    while at < end:
        byte: i64 = buf[at]
        if byte <= SPACE or byte == ord('"') or (is_among(byte, b",;&\\") and _NEXT_PAIR.get().match(buf, at, end)):
            break
        if starts_with(buf, at, end, NO_BREAK_SPACE):
            break
        if byte == BACKSLASH:
            escaped = skip(buf, at, end, BACKSLASH)
            if _ends_text(buf, escaped):
                break
            at = escaped
        elif is_among(byte, b"([{"):
            depth += 1
        elif is_among(byte, b")]}'`"):
            if depth == 0 and not is_word(buf[at + 1]):
                break
            depth = max(depth - 1, 0)
        at += 1
    return min(at, end)
