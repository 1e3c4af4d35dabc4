"""The relay's settings and their checks: where it listens, and the limits that bound its memory and its waiting."""

import socket
import ssl
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from otelconv.errors import UsageError
from otelconv.transport.target import GRPC_PORT, HTTP_PORT, Address, Target

MIB = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Limits:
    """The limits on requests. A request is pending from its admission until its response."""

    request_bytes: int = 20 * MIB  # This applies before and after decompression, and equals a Collector's HTTP limit.
    pending_requests: int = 64
    pending_bytes: int = 160 * MIB
    wait_seconds: float = 1.0  # A request waits this long to be admitted.
    slow_seconds: float = 5.0  # An upload that takes longer is evicted if another request is waiting.
    retry_seconds: float = 2.0  # Waiting and retrying must end before a Collector abandons its gRPC call, after 5 s.
    finish_seconds: float = 20.0  # A partly delivered request retries longer, since the client would repeat that part.
    drain_seconds: float = 15.0


@dataclass(frozen=True, slots=True)
class RelaySettings:
    """The options of `otelconv relay`. A listener whose address is None is not started."""

    http: Address | None = Address("127.0.0.1", HTTP_PORT)  # noqa: RUF009
    grpc: Address | None = Address("127.0.0.1", GRPC_PORT)  # noqa: RUF009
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

    def load_tls(self) -> ssl.SSLContext | None:
        """Return a new TLS context for a listener."""
        cert, key, client_ca = self.tls_cert, self.tls_key, self.tls_client_ca
        if not cert:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(cert, key, password="")  # Without a password, OpenSSL would prompt for one.
        except OSError as error:
            advice = "They must be a PEM certificate and its unencrypted key"
            raise UsageError(f"cannot use --tls-cert {cert} with --tls-key {key}: {error.strerror}. {advice}") from None
        if client_ca:
            try:
                context.load_verify_locations(client_ca)
            except OSError as error:
                problem = f"cannot read PEM certificates in --tls-client-ca {client_ca}: {error.strerror}"
                raise UsageError(problem) from None
            context.verify_mode = ssl.CERT_REQUIRED
        return context


def refuse_loop(listener: Address, target: Target) -> None:
    """Refuse a relay that would forward to itself, as it would with the default endpoint and listeners."""
    if listener.port != target.address.port:
        return
    for ours in _resolve(listener.host):
        for theirs in _resolve(target.address.host):
            # A listener on 0.0.0.0 receives on every local address, and a connection to 0.0.0.0 reaches loopback.
            via_wildcard = (ours.is_unspecified and _is_local(theirs)) or (theirs.is_unspecified and ours.is_loopback)
            if ours == theirs or via_wildcard:
                raise UsageError(
                    f"the relay would forward to itself: it listens on {listener}, and {target.signal} go to "
                    f"{target.url}. Name the backend with --endpoint, or listen on another port"
                )


def _resolve(host: str) -> set[IPv4Address | IPv6Address]:
    try:
        return {ip_address(entry[4][0]) for entry in socket.getaddrinfo(host, None)}
    except (OSError, ValueError):
        return set()  # A backend's name may not exist yet.


def _is_local(address: IPv4Address | IPv6Address) -> bool:
    """Return whether the address is one of this machine's, which are the only ones that can be bound."""
    try:
        with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return False
    return True
