"""Refuses to start a relay that would forward to itself, as it would with the default endpoint and listeners."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address

from otelconv.errors import UsageError
from otelconv.transport.target import Address, Target


def refuse_loop(listener: Address, target: Target) -> None:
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
