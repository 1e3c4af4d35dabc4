"""Describes where and how one signal is sent, and parses the URLs of endpoints and proxies.

Fields that may hold a secret are kept out of reprs and of `url`. An error never quotes a URL, which may hold one too.
"""

import ipaddress
import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote, unquote_to_bytes, urlsplit

from otelconv.batch import Signal
from otelconv.errors import UsageError

Protocol = Literal["grpc", "http/protobuf", "http/json"]

GRPC_PORT = 4317
HTTP_PORT = 4318
URL_PUNCTUATION = "%/:=&?~+!$,;'@()*[]"


@dataclass(frozen=True, slots=True)
class Address:
    """A host and a port."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True, slots=True)
class Proxy:
    """An HTTP proxy, with the headers that authenticate to it."""

    address: Address
    headers: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Tls:
    """The paths of a client's PEM files. Without `ca_file`, the system's authorities are trusted."""

    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


@dataclass(frozen=True, slots=True)
class Target:
    """The endpoint and the settings of one signal."""

    signal: Signal
    protocol: Protocol
    address: Address
    path: str  # This is empty for gRPC.
    query: str = field(repr=False)  # Some backends take their API key in the query.
    headers: Mapping[str, str] = field(repr=False)  # The names are in lower case.
    gzip: bool
    timeout: float | None  # One attempt may take this many seconds.
    tls: Tls | None
    proxy: Proxy | None

    @property
    def scheme(self) -> str:
        return "https" if self.tls else "http"

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.address}{self.path}"

    @property
    def needs_tunnel(self) -> bool:
        """Whether a proxy must be asked to CONNECT, since it forwards only plain HTTP/1.1 itself."""
        return self.tls is not None or self.protocol == "grpc"

    @property
    def authority(self) -> str:
        """The value of the Host header."""
        return self.headers.get("host") or str(self.address).removesuffix(":443" if self.tls else ":80")


@dataclass(frozen=True, slots=True)
class Url:
    """The parts of a URL, ready to be sent. The scheme is "http", "https" or empty."""

    scheme: str
    host: str
    port: int | None
    path: str
    query: str = field(repr=False)
    authorization: str | None = field(repr=False)  # This holds the user and password as a Basic header's value.


def parse_url(text: str, source: str) -> Url:
    """Parse `[scheme://][user:password@]host[:port][/path][?query]`. `source` names the option or variable."""
    text = text.strip()
    problem = UsageError(
        f"{source} is not a valid address; write HOST:PORT or http[s]://HOST[:PORT][/PATH],"
        " with any special character of a password percent-encoded"
    )
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        path, query = quote(parts.path, URL_PUNCTUATION), quote(parts.query, URL_PUNCTUATION)
    except ValueError:
        raise problem from None
    # A stray "@" is the end of a password that held "/", "?" or "#", and whose start would pass for the host.
    stray_at = "@" in path + parts.fragment or ("@" in query and not path)
    if parts.scheme not in ("", "http", "https") or not re.fullmatch(r"[\w.:%-]+", host) or port == 0 or stray_at:
        raise problem
    authorization = None
    if parts.username or parts.password:
        credentials = f"{parts.username}:{parts.password or ''}".encode(errors="surrogateescape")
        authorization = f"Basic {b64encode(unquote_to_bytes(credentials)).decode()}"
    return Url(parts.scheme, host, port, path, query, authorization)


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified  # Users copy 0.0.0.0 from a receiver's configuration.


def find_proxy(address: Address, scheme: str, environ: Mapping[str, str]) -> Proxy | None:
    """Follow HTTP_PROXY, HTTPS_PROXY and NO_PROXY, in either case. Loopback is never proxied."""
    name = f"{scheme}_proxy"
    value = environ.get(name) or environ.get(name.upper())
    exceptions = environ.get("no_proxy") or environ.get("NO_PROXY") or ""
    if not value or is_loopback(address.host) or _is_excepted(address, exceptions):
        return None
    if "://" in value and not value.strip().lower().startswith("http://"):
        raise UsageError(f"{name.upper()} must name an http:// proxy; change it, or add {address.host} to NO_PROXY")
    url = parse_url(value, name.upper())
    headers = {"proxy-authorization": url.authorization} if url.authorization else {}
    return Proxy(Address(url.host, url.port or 80), headers)


def _is_excepted(address: Address, exceptions: str) -> bool:
    """Match NO_PROXY. urllib's matcher lacks the CIDR ranges that clusters list there."""
    for entry in exceptions.lower().replace(",", " ").split():
        suffix = "." + entry.lstrip("*.")
        if entry == "*" or f".{address.host}".endswith(suffix) or f".{address}".endswith(suffix):
            return True
        with suppress(ValueError):
            if ipaddress.ip_address(address.host) in ipaddress.ip_network(entry, strict=False):
                return True
    return False
