"""Parses the user's request headers, and masks their values in messages, because they often hold credentials."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from urllib.parse import parse_qsl, unquote

from otelconv.errors import UsageError
from otelconv.transport.target import Target

NAME = re.compile(r"[a-z0-9!#$%&'*+.^_`|~-]+")
UNSENDABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
RESERVED = ("connection", "content-encoding", "content-length", "content-type", "te", "transfer-encoding", "upgrade")
BINARY_SUFFIX = "-bin"  # gRPC lets a header whose name ends in this hold any bytes.

MASK = "***"
FRAGMENT = 8  # This many characters of a secret in a row are masked, even without the rest.
SHORT = 4  # A value shorter than this, such as tenant "1", is masked only as a whole word.


def parse_headers(pairs: Iterable[str], source: str) -> dict[str, str]:
    """Parse NAME=VALUE pairs. An error never quotes one: what looks like a name may be part of a key."""
    headers = {}
    for number, pair in enumerate(pairs, 1):
        name, equals, value = pair.partition("=")
        name = name.strip(" ").lower()
        is_binary = name.endswith(BINARY_SUFFIX)
        if UNSENDABLE.search(name if is_binary else pair):
            raise UsageError(f"{source}: header {number} holds a line break or another control character")
        if not equals or not NAME.fullmatch(name):
            raise UsageError(f"{source}: header {number} is not of the form NAME=VALUE")
        if name in RESERVED:
            raise UsageError(f"{source}: otelconv sets {name} itself; see --protocol and --compression")
        headers[name] = value if is_binary else value.strip(" ")
    return headers


def parse_header_list(text: str, source: str) -> dict[str, str]:
    """Parse a variable's comma-separated, percent-encoded pairs. The SDK's parser would log a faulty one."""
    pairs = (unquote(pair.strip(), errors="surrogateescape") for pair in text.split(",") if pair.strip())
    return parse_headers(pairs, source)


def encode_binary_headers(headers: Mapping[str, str], is_grpc: bool) -> dict[str, str]:
    """Encode the values of binary headers as base64 for gRPC. Over HTTP, their names mean nothing special."""
    encoded = dict(headers)
    for name, value in headers.items():
        if is_grpc and name.endswith(BINARY_SUFFIX):
            encoded[name] = b64encode(value.encode(errors="surrogateescape")).decode().rstrip("=")
        elif UNSENDABLE.search(value):
            raise UsageError(f"a {BINARY_SUFFIX} header holds bytes that only gRPC can carry")
    return encoded


def mask_secrets(text: str, target: Target) -> str:
    """Mask the target's credentials in a server's text, also where it quotes them cut short or escaped."""
    hidden = bytearray(len(text))
    for secret in _secrets(target):
        size = min(len(secret), FRAGMENT)
        fragments = "|".join({re.escape(secret[start : start + size]) for start in range(len(secret) - size + 1)})
        pattern = rf"(?<!\w)(?={fragments}(?!\w))" if size < SHORT else f"(?={fragments})"
        for match in re.finditer(pattern, text, re.IGNORECASE):
            hidden[match.start() : match.start() + size] = b"\1" * size
    for run in reversed(list(re.finditer(b"\1+", hidden))):
        text = text[: run.start()] + MASK + text[run.end() :]
    return text


def _secrets(target: Target) -> set[str]:
    values = [*target.headers.values(), target.query, *(value for _, value in parse_qsl(target.query))]
    if target.protocol == "grpc":
        binary = (value for name, value in target.headers.items() if name.endswith(BINARY_SUFFIX))
        values += (b64decode(value + "==").decode(errors="replace") for value in binary)
    if target.proxy:
        values += target.proxy.headers.values()
    return {part for value in values for part in _parts(value) if part}


def _parts(value: str) -> Iterator[str]:
    scheme, _, credentials = value.partition(" ")
    yield value
    yield credentials
    if scheme.lower() == "basic":
        with suppress(ValueError):
            yield from b64decode(credentials).decode().split(":", 1)
