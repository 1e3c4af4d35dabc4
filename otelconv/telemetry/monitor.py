"""Start whichever of the probes and the metrics were asked for."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

from otelconv.telemetry.address import parse_address
from otelconv.telemetry.status import StatusSnapshot


def wants_metrics(environ: Mapping[str, str]) -> bool:
    """An endpoint for all signals is not enough: many a backend behind it takes only logs."""
    if environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return False
    if exporters := environ.get("OTEL_METRICS_EXPORTER", "").strip():
        return "otlp" in (name.strip().lower() for name in exporters.split(","))
    return bool(environ.get("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "").strip())


@contextmanager
def monitor(
    health: str | None, readings: Callable[[], StatusSnapshot], notify: Callable[[str], None]
) -> Iterator[None]:
    """Serve /healthz and /readyz at `health`, and export metrics. `readings` is called from other threads."""
    with ExitStack() as stack:
        if health is not None:
            from otelconv.telemetry.health import serve_health

            address = stack.enter_context(serve_health(parse_address(health), readings))
            notify(f"serving /healthz and /readyz on {address}")
        if wants_metrics(os.environ):
            from otelconv.telemetry.metrics import export_metrics

            stack.enter_context(export_metrics(readings, notify))
        yield
