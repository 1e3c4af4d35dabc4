"""Parses and binds the addresses to listen on. The host defaults to loopback, so nothing is exposed by accident."""

import errno
import socket
from urllib.parse import urlsplit

from otelconv.errors import OtelconvError, UsageError
from otelconv.transport.target import Address


def parse_address(text: str) -> Address:
    """Read HOST:PORT, [IPV6]:PORT, :PORT or PORT."""
    try:
        parts = urlsplit(f"//:{text}" if text.isdigit() else f"//{text}")
        if parts.port is not None and text in (parts.netloc, parts.netloc[1:]) and "@" not in text:
            return Address(parts.hostname or "127.0.0.1", parts.port)
    except ValueError:
        pass
    raise UsageError(f"cannot listen on {text!r}: write HOST:PORT, such as 127.0.0.1:4318, 0.0.0.0:4318 or [::]:4318")


def listen(address: Address) -> socket.socket:
    """Return a listening socket that does not share its port. A name with several addresses is bound on IPv4."""
    try:
        family, _, _, _, where = min(socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM))
        return socket.create_server(where, family=family, backlog=512, dualstack_ipv6=where[0] == "::")
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            cause = "the port is in use. Stop the program that has it, or choose another port"
        else:
            cause = str(getattr(error, "strerror", error)).partition(" (while attempting")[0]
        raise OtelconvError(f"cannot listen on {address}: {cause}") from None
