"""/healthz and /readyz, for an orchestrator's probes."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from otelconv.operations.http_server import Request, Response, serve_http
from otelconv.operations.readings import Readings
from otelconv.sinks.target import Address


def serve_health(address: Address, readings: Callable[[], Readings]) -> AbstractContextManager[Address]:
    def probe(request: Request) -> Response:
        if request.path not in ("/healthz", "/readyz"):
            return Response(404, b"only /healthz and /readyz are here\n")
        now = readings()
        if not now.alive:
            return Response(503, b"stalled\n")
        if request.path == "/readyz" and not now.ready:
            return Response(503, b"not ready\n")
        return Response(200, b"ok\n")

    return serve_http(address, probe, max_connections=16)
