"""Finds the values of a Secret that is printed on one line: as JSON, escaped or not, or as a Go value."""

from binascii import a2b_base64
from typing import Final

from mypy_extensions import i64

from otelconv.core.redaction.rules import LazyPattern
from otelconv.core.redaction.text import (
    Text,
    after_quote,
    bracket_end,
    is_among,
    is_coded_quote,
    skip_among,
    skip_back,
    string_end,
)
from otelconv.core.scan import SPACE, ends_with, is_word, skip, starts_with

# This finds `data` and `stringData`. It starts with their first letters, to which a search skips quickly.
_DATA: Final = LazyPattern(
    rb"""[SsDd](?<![\w.:/-].)(?:(?<=[Ss])tringData|(?<=[Dd])ata)\\*+["']? ?[:=] ?"""
    rb"(?:map\[string\](?:\[\]\w++|string|interface \{\})\{|map\[|\{)"
)
_PATCH_PATH: Final = LazyPattern(rb'"path\\*+": ?\\*+"/(?:data|stringData)\b')
_PATCH_VALUE: Final = LazyPattern(rb'"value\\*+": ?')
# The API server prints an object's kind first, and a client prints its members in alphabetical order.
_KIND_FIRST: Final = LazyPattern(rb'"kind\\*+": ?\\*+"(\w++)\\*+", ?\\*+"apiVersion')
_CONFIG_MAP_NEXT: Final = LazyPattern(rb'\}, ?\\*+"kind\\*+": ?\\*+"ConfigMap')
_KEY: Final = LazyPattern(rb"""(?:\s|,|\\++[nt])*+(\\*+["'])?[\w.-]++\\*+["']? ?: ?(?:\[\]\w++|b(?='))?""")
_BARE_VALUE: Final = LazyPattern(rb'(?:(?![, ] ?[\w.-]{1,253}+:(?!//)|,?[}\]](?:[ ,}\]"\\]|$))(?:[^"\\\n]|\\++[^"]))*+')
_BASE64: Final = LazyPattern(rb"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_RANDOM: Final = LazyPattern(rb"(?=.*[A-Z])(?=.*[a-z])(?=.*[0-9+=]).{12}")


def opens_request_body(buf: bytes, at: i64) -> bool:
    """Whether the quote at `at` opens the first key of a body that client-go prints. A patch names no kind."""
    return ends_with(buf, 0, skip_back(buf, at, b'\\"{ :='), b"ody")


def is_diffed_file(buf: bytes, at: i64) -> bool:
    """Whether the word at `at` is the kind in the name that `kubectl diff` gives to a Secret's file."""
    return buf[at + 6] == ord(".") and ends_with(buf, 0, at + 6, b"/v1.Secret")


def names_a_secret(buf: bytes, at: i64, end: i64) -> bool:
    """Whether the word `secret` at `at` is an object's kind, a Go type or an audit event's resource."""
    stop = at + 6
    if starts_with(buf, stop, end, b"List"):
        stop += 4
    if buf[stop] == ord("{") or is_diffed_file(buf, at) or (buf[at] == ord("S") and is_coded_quote(buf, stop)):
        return True
    key_end = skip_back(buf, at, b"\\\"' :=")
    if buf[stop] == ord("s"):
        # Only JSON counts. The API server's own log has resource="secrets" on many lines, and no object beside it.
        return ends_with(buf, 0, key_end, b"esource") and buf[key_end] != ord("=") and not is_word(buf[stop + 1])
    return ends_with(buf, 0, key_end, b"ind") and buf[at] == ord("S") and not is_word(buf[stop])


def hide_data(text: Text, only_base64: bool) -> None:
    """Hide the values in every `data` and `stringData` but a ConfigMap's, and those that a JSON patch puts there."""
    buf = text.buf
    at: i64 = 0
    kind = b""
    # Most lines that name a Secret have no data, and this search is far quicker than the pattern's.
    while buf.find(b"ata", at) >= 0 and (data := _DATA.get().search(buf, at, text.end)):
        for earlier in _KIND_FIRST.get().finditer(buf, at, data.start()):
            kind = earlier[1]
        values: list[tuple[int, int]] = []
        at = _read_map(buf, data.end(), text.end, values)
        if kind != b"ConfigMap" and not _CONFIG_MAP_NEXT.get().match(buf, at):
            for start, stop in values:
                if not only_base64 or is_encoded(buf[start:stop]):
                    text.hide(start, stop)
        kind = b""
    if _PATCH_PATH.get().search(buf):
        at = 0
        while value := _PATCH_VALUE.get().search(buf, at, text.end):
            values = []
            at = value.end()
            if buf[at] == ord("{"):
                at = _read_map(buf, at + 1, text.end, values)
            elif after_quote(buf, at, text.end) > at:
                at = _read_string(buf, at, text.end, values)
            for start, stop in values:
                text.hide(start, stop)


def _read_string(buf: bytes, at: i64, end: i64, values: list[tuple[int, int]]) -> i64:
    content = after_quote(buf, at, end)
    stop = string_end(buf, content, end, buf[content - 1], content - at - 1)
    values.append((int(content), int(stop)))
    return after_quote(buf, stop, end)


def _read_map(buf: bytes, at: i64, end: i64, values: list[tuple[int, int]]) -> i64:
    """Add the ranges of the values of the map whose first key is at `at`, and return where it ends."""
    while key := _KEY.get().match(buf, at, end):
        at = skip(buf, key.end(), end, SPACE)
        if after_quote(buf, at, end) > at:
            at = _read_string(buf, at, end, values)
        elif key[1] and buf[at - 1] != ord("8") and buf[at - 1] != ord("e"):
            # In JSON, only strings are a Secret's values. A null removes a key.
            at = skip_among(buf, at, end, b"nul")
        elif is_among(buf[at], b"[{") and not starts_with(buf, at, end, b"[REDACTED]"):
            stop = bracket_end(buf, at + 1, end)
            values.append((int(at + 1), int(stop)))
            at = min(stop + 1, end)
        else:
            start = at
            at = _BARE_VALUE.end_of(buf, at + 10 if buf[at] == ord("[") else at, end)
            values.append((int(start), int(at)))
    return at


def is_encoded(value: bytes) -> bool:
    """Whether the value is base64, and not a ConfigMap's word or number that happens to be valid as such."""
    if not value or not _BASE64.get().fullmatch(value):
        return False
    decoded = a2b_base64(value).rstrip()
    is_text = decoded.isascii() and decoded.decode().isprintable()
    return is_text or value.endswith(b"=") or _RANDOM.get().match(value) is not None
