"""Where the relay listens, and how much it takes on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final

from otelconv.errors import UsageError
from otelconv.transport.target import Address

MIB: Final = 1024 * 1024
DEFAULT_GRPC: Final = Address("127.0.0.1", 4317)
DEFAULT_HTTP: Final = Address("127.0.0.1", 4318)


@dataclass(frozen=True, slots=True)
class Limits:
    request_bytes: int = 20 * MIB  # Before and after decompression. A Collector's HTTP receiver takes as much.
    requests_in_hand: int = 64
    bytes_in_hand: int = 160 * MIB
    wait_seconds: float = 1.0  # For room.
    slow_seconds: float = 5.0  # A request that has been arriving for longer gives way to one that waits.
    retry_seconds: float = 2.0  # With the wait, short of the 5 s after which a Collector gives a gRPC call up.
    finish_seconds: float = 20.0  # Instead, once part of a request is delivered: giving up would repeat that part.
    drain_seconds: float = 15.0


@dataclass(frozen=True, slots=True)
class RelaySettings:
    http: Address | None = DEFAULT_HTTP
    grpc: Address | None = DEFAULT_GRPC
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    health: str | None = None
    traces: bool = True
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise UsageError("--tls-cert and --tls-key go together; give both")
        if self.tls_client_ca and not self.tls_cert:
            raise UsageError("--tls-client-ca needs TLS; give --tls-cert and --tls-key as well")
