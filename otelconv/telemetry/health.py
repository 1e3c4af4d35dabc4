"""/healthz and /readyz, for an orchestrator's probes."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from otelconv.telemetry.http_server import HttpRequest, HttpResponse, serve_http
from otelconv.telemetry.status import StatusSnapshot
from otelconv.transport.target import Address


def serve_health(address: Address, readings: Callable[[], StatusSnapshot]) -> AbstractContextManager[Address]:
    def probe(request: HttpRequest) -> HttpResponse:
        if request.path not in ("/healthz", "/readyz"):
            return HttpResponse(404, b"only /healthz and /readyz are here\n")
        now = readings()
        if not now.alive:
            return HttpResponse(503, b"stalled\n")
        if request.path == "/readyz" and not now.ready:
            return HttpResponse(503, b"not ready\n")
        return HttpResponse(200, b"ok\n")

    return serve_http(address, probe, max_connections=16)
