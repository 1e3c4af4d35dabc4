"""Where one signal goes, and how. No secret is in a repr or in `url`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from otelconv.batch import Signal

Protocol = Literal["grpc", "http/protobuf", "http/json"]

GRPC_PORT = 4317
HTTP_PORT = 4318


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True, slots=True)
class Proxy:
    address: Address
    headers: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Tls:
    """PEM files. Without `ca_file`, the system's authorities are trusted."""

    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


@dataclass(frozen=True, slots=True)
class Target:
    signal: Signal
    protocol: Protocol
    address: Address
    path: str  # empty for gRPC
    query: str = field(repr=False)  # some backends take their key here
    headers: Mapping[str, str] = field(repr=False)  # names in lower case
    gzip: bool
    timeout: float | None  # seconds for one attempt
    tls: Tls | None
    proxy: Proxy | None

    @property
    def scheme(self) -> str:
        return "https" if self.tls else "http"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.address}"

    @property
    def url(self) -> str:
        return self.origin + self.path

    @property
    def authority(self) -> str:
        """The Host header."""
        return self.headers.get("host") or str(self.address).removesuffix(":443" if self.tls else ":80")
