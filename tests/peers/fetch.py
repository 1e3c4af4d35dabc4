"""HTTP requests to a peer."""

import ssl
import urllib.request
from http.client import HTTPException


def fetch(request: str | urllib.request.Request, tls: ssl.SSLContext | None = None) -> bytes:
    """Return the response body. Proxy settings are ignored, since every peer is on loopback."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
    with opener.open(request, timeout=30) as response:
        body: bytes = response.read()
    return body


def responds(request: str | urllib.request.Request, tls: ssl.SSLContext | None = None) -> bool:
    try:
        fetch(request, tls)
    except (OSError, HTTPException):
        return False
    return True
