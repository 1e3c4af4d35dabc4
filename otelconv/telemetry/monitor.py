"""Starts the health probes and the metrics if they are wanted. Each is imported only then, to keep start-up quick."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager

from otelconv.telemetry.address import parse_address
from otelconv.telemetry.status import StatusSnapshot
from otelconv.transport.target import Address


def wants_metrics(environ: Mapping[str, str]) -> bool:
    """Return whether metrics were asked for. A general endpoint does not count, since many backends take only logs."""
    if environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return False
    if exporters := environ.get("OTEL_METRICS_EXPORTER", "").strip():
        return "otlp" in (name.strip().lower() for name in exporters.split(","))
    return bool(environ.get("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "").strip())


@contextmanager
def monitor(
    health: str | None, get_status: Callable[[], StatusSnapshot], notify: Callable[[str], None]
) -> Iterator[None]:
    """Serve /healthz and /readyz at `health`, and export metrics. `get_status` is called from other threads."""
    with ExitStack() as stack:
        if health is not None:
            address = stack.enter_context(serve_health(parse_address(health), get_status))
            notify(f"serving /healthz and /readyz on {address}")
        if wants_metrics(os.environ):
            from otelconv.telemetry.metrics import export_metrics

            stack.enter_context(export_metrics(get_status, notify))
        yield


def serve_health(address: Address, get_status: Callable[[], StatusSnapshot]) -> AbstractContextManager[Address]:
    """Serve the probes by which an orchestrator restarts a stalled otelconv and avoids an unready one."""
    from otelconv.telemetry.http_server import HttpRequest, HttpResponse, serve_http

    def probe(request: HttpRequest) -> HttpResponse:
        if request.path not in ("/healthz", "/readyz"):
            return HttpResponse(404, b"only /healthz and /readyz are here\n")
        now = get_status()
        if not now.alive:
            return HttpResponse(503, b"stalled\n")
        if request.path == "/readyz" and not now.ready:
            return HttpResponse(503, f"{now.why_not_ready or 'not ready'}\n".encode())
        return HttpResponse(200, b"ok\n")

    return serve_http(address, probe, max_connections=16)
