"""Serves /healthz and /readyz, so that an orchestrator can restart a stalled otelconv and avoid an unready one."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from otelconv.telemetry.http_server import HttpRequest, HttpResponse, serve_http
from otelconv.telemetry.status import StatusSnapshot
from otelconv.transport.target import Address


def serve_health(address: Address, get_status: Callable[[], StatusSnapshot]) -> AbstractContextManager[Address]:
    def probe(request: HttpRequest) -> HttpResponse:
        if request.path not in ("/healthz", "/readyz"):
            return HttpResponse(404, b"only /healthz and /readyz are here\n")
        now = get_status()
        if not now.alive:
            return HttpResponse(503, b"stalled\n")
        if request.path == "/readyz" and not now.ready:
            return HttpResponse(503, b"not ready\n")
        return HttpResponse(200, b"ok\n")

    return serve_http(address, probe, max_connections=16)
