"""Notice a destination that is the relay itself, as the default one is."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address

from otelconv.errors import UsageError
from otelconv.transport.target import Address, Target


def refuse_loop(listener: Address, target: Target) -> None:
    if listener.port != target.address.port:
        return
    for ours in _resolve(listener.host):
        for theirs in _resolve(target.address.host):
            # Connecting to 0.0.0.0 reaches loopback.
            if (
                ours == theirs
                or (ours.is_unspecified and _is_local(theirs))
                or (theirs.is_unspecified and ours.is_loopback)
            ):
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
    """Only this machine's addresses can be bound."""
    try:
        with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return False
    return True
