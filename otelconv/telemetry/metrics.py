"""otelconv's own metrics, exported by the OpenTelemetry SDK. Importing this costs memory, so it is done on demand."""

import logging
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Final

from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import MetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource

from otelconv import __version__
from otelconv.errors import UsageError
from otelconv.telemetry.status import StatusSnapshot

# Field of StatusSnapshot, metric name, unit, description.
COUNTERS: Final = (
    ("read", "otelconv.records.read", "{record}", "Log records made from the input"),
    ("delivered", "otelconv.records.delivered", "{record}", "Log records that the backend acknowledged"),
    ("refused", "otelconv.records.refused", "{record}", "Log records that the backend refused for good"),
    ("unparsed", "otelconv.records.unparsed", "{record}", "Log records in no known dialect"),
    ("refused_spans", "otelconv.spans.refused", "{span}", "Spans that the backend refused, or that were given up"),
    ("retries", "otelconv.requests.retried", "{request}", "Requests that were sent again"),
)
GAUGES: Final = (
    ("lag_bytes", "otelconv.lag.size", "By", "Input that is waiting to be delivered"),
    ("lag_seconds", "otelconv.lag.duration", "s", "How long delivery has been behind"),
)
FINAL_EXPORT_MILLISECONDS: Final = 2000


class _SdkLog(logging.Handler):
    """Turns the SDK's complaints into notices, without the header values that some of them quote."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        super().__init__()
        self._notify = notify

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "opentelemetry.util.re":
            self._notify("own metrics: a header in the OTEL_EXPORTER_OTLP_* variables is malformed and is left out")
        elif record.levelno >= logging.ERROR:
            if isinstance(record.args, tuple):
                record.args = tuple(type(arg).__name__ if isinstance(arg, Exception) else arg for arg in record.args)
            self._notify(f"own metrics: {record.getMessage()}")


def _setting(name: str, default: str) -> str:
    general, specific = f"OTEL_EXPORTER_OTLP_{name}", f"OTEL_EXPORTER_OTLP_METRICS_{name}"
    return os.environ.get(specific, "").strip() or os.environ.get(general, "").strip() or default


def _exporter() -> MetricExporter:
    # The specification counts this in milliseconds; left to itself, the SDK would read seconds.
    timeout = int(_setting("TIMEOUT", "10000")) / 1000
    timeout = timeout if timeout > 0 else 10.0
    if _setting("PROTOCOL", "http/protobuf").lower() == "grpc":
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC's own lines would lack the mark.
        from opentelemetry.exporter.otlp.proto.grpc import metric_exporter as over_grpc

        return over_grpc.OTLPMetricExporter(timeout=timeout)
    from opentelemetry.exporter.otlp.proto.http import metric_exporter as over_http

    return over_http.OTLPMetricExporter(timeout=timeout)


def _provider() -> MeterProvider:
    try:
        reader = PeriodicExportingMetricReader(_exporter())
    except Exception as error:  # The SDK raises its own kinds, ValueError and OSError for bad settings.
        raise UsageError(f"own metrics: check the OTEL_EXPORTER_OTLP_* and OTEL_METRIC_* variables: {error}") from None
    # OTEL_SERVICE_NAME names the writer of the logs, so it does not apply here.
    identity = {"service.name": "otelconv", "service.version": __version__, "service.instance.id": str(uuid.uuid4())}
    return MeterProvider([reader], Resource.create(identity), shutdown_on_exit=False)


@contextmanager
def export_metrics(readings: Callable[[], StatusSnapshot], notify: Callable[[str], None]) -> Iterator[None]:
    def observe(field: str, _: CallbackOptions) -> list[Observation]:
        return [Observation(getattr(readings(), field))]

    sdk_logger, handler = logging.getLogger("opentelemetry"), _SdkLog(notify)
    sdk_logger.addHandler(handler)
    try:
        provider = _provider()
        meter = provider.get_meter("otelconv", __version__)
        for create, table in (meter.create_observable_counter, COUNTERS), (meter.create_observable_gauge, GAUGES):
            for field, name, unit, description in table:
                create(name, [partial(observe, field)], unit, description)
        try:
            yield
        finally:
            provider.shutdown(FINAL_EXPORT_MILLISECONDS)
    finally:
        sdk_logger.removeHandler(handler)
        sdk_logger.addHandler(logging.NullHandler())  # An export that was given up still complains, without the mark.
