"""Finds the password or token in a URL. It works backwards from each `@`, which is far rarer in logs than `://`."""

from typing import Final

from mypy_extensions import i64

from otelconv.core.redaction.rules import LazyPattern
from otelconv.core.redaction.text import is_among, skip_back
from otelconv.core.scan import BACKSLASH, QUOTE, SPACE, ends_with, find, is_digit, skip_digits, starts_with

_MAX_USER_INFO_BYTES: Final = 2048
_MIN_TOKEN_BYTES: Final = 12
# Git hosts and Sentry take a token in the user's place, with no password or a fixed one. No person's name looks so.
_TOKEN_AS_USER: Final = LazyPattern(
    rb"(?=[\w.~%+=-]*?(?:(?=[a-z]*+\d++[a-z]++\d)[a-z0-9]{16}|[a-z]\d++[A-Z]|[A-Z]\d++[A-Za-z]|\d[a-z]++[A-Z]))"
    rb"[\w.~%+=-]++(?::(?:x-oauth-basic|x)?)?"
)


def password_start(buf: bytes, at: i64, end: i64) -> i64:
    """Return where the secret starts that ends before the `@` at `at`, or -1."""
    # Digests of images and versions of Go modules are by far the most frequent things after an `@`.
    if starts_with(buf, at, end, b"@sha256:") or (buf[at + 1] == ord("v") and is_digit(buf[at + 2])):
        if buf[skip_digits(buf, at + 2, end)] == ord(".") or buf[at + 1] == ord("s"):
            return -1
    user = at
    at_signs: i64 = 0
    while not _follows_scheme(buf, user):
        byte: i64 = buf[user - 1] if user > 0 else 0
        if byte <= SPACE or byte == QUOTE:
            # Go's MySQL driver takes user:password@tcp(host), without a scheme.
            if starts_with(buf, at, end, b"@tcp(") or starts_with(buf, at, end, b"@unix("):
                break
            return -1
        at_signs += i64(byte == ord("@"))
        if at - user > _MAX_USER_INFO_BYTES or at_signs > 4:
            return -1
        user -= 1
    colon = find(buf, user, at, ord(":"))
    if colon - user >= _MIN_TOKEN_BYTES and _TOKEN_AS_USER.get().fullmatch(buf, user, at):
        return user
    if colon + 1 >= at or find(buf, user, colon, ord("/")) < colon or buf[user] == ord("["):
        return -1
    port_end = skip_digits(buf, colon + 1, at)
    is_port = port_end > colon + 1 and (is_among(buf[port_end], b"/?,") or buf[port_end] == BACKSLASH)
    is_placeholder = buf[colon + 1 : at].strip(b"*x") == b"" or starts_with(buf, colon + 1, at, b"$(")
    return -1 if is_port or is_placeholder else colon + 1


def _follows_scheme(buf: bytes, at: i64) -> bool:
    """Whether `://` ends at `at`. PHP's JSON escapes each slash, and every wrapper around it adds backslashes."""
    if at == 0 or buf[at - 1] != ord("/"):
        return False
    at = skip_back(buf, at - 1, b"\\")
    return ends_with(buf, 0, at, b"/") and ends_with(buf, 0, skip_back(buf, at - 1, b"\\"), b":")
