"""Starts the health probes and the metrics if they are wanted. Each is imported only then, to keep start-up quick."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

from otelconv.telemetry.address import parse_address
from otelconv.telemetry.status import StatusSnapshot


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
            from otelconv.telemetry.health import serve_health

            address = stack.enter_context(serve_health(parse_address(health), get_status))
            notify(f"serving /healthz and /readyz on {address}")
        if wants_metrics(os.environ):
            from otelconv.telemetry.metrics import export_metrics

            stack.enter_context(export_metrics(get_status, notify))
        yield
