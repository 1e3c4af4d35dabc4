"""Describes where and how one signal is sent. Fields that may hold a secret are kept out of reprs and of `url`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from otelconv.batch import Signal

Protocol = Literal["grpc", "http/protobuf", "http/json"]

GRPC_PORT = 4317
HTTP_PORT = 4318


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
