"""Exports otelconv's own metrics through the OpenTelemetry SDK, which is large and so is imported only on demand."""

import logging
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import MetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource

from otelconv import __version__
from otelconv.errors import UsageError
from otelconv.telemetry.status import StatusSnapshot
from otelconv.transport.destination import DEFAULT_TIMEOUT, OtlpVariables

# Each row has a field of StatusSnapshot, and the name, unit and description of its metric.
COUNTERS = (
    ("read", "otelconv.records.read", "{record}", "Log records made from the input"),
    ("delivered", "otelconv.records.delivered", "{record}", "Log records that the backend acknowledged"),
    ("refused", "otelconv.records.refused", "{record}", "Log records that the backend refused for good"),
    ("unparsed", "otelconv.records.unparsed", "{record}", "Log records in no known dialect"),
    ("dropped", "otelconv.records.dropped", "{record}", "Log records that a mapping dropped"),
    ("refused_spans", "otelconv.spans.refused", "{span}", "Spans that the backend refused, or that were given up"),
    ("retries", "otelconv.requests.retried", "{request}", "Requests that were sent again"),
)
GAUGES = (
    ("lag_bytes", "otelconv.lag.size", "By", "Input that is waiting to be delivered"),
    ("lag_seconds", "otelconv.lag.duration", "s", "How long delivery has been behind"),
)
FINAL_EXPORT_MILLISECONDS = 2000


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


def _exporter() -> MetricExporter:
    variables = OtlpVariables(os.environ, "metrics")
    # The timeout is passed in because the SDK would read the variable as seconds, and it holds milliseconds.
    timeout = max(int(variables.get("TIMEOUT") or 0), 0) / 1000 or DEFAULT_TIMEOUT
    if variables.choice("PROTOCOL", ("grpc",)):
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC's own lines would lack OWN_LOG_MARK.
        from opentelemetry.exporter.otlp.proto.grpc import metric_exporter as over_grpc

        return over_grpc.OTLPMetricExporter(timeout=timeout)
    from opentelemetry.exporter.otlp.proto.http import metric_exporter as over_http

    return over_http.OTLPMetricExporter(timeout=timeout)


def _provider() -> MeterProvider:
    try:
        reader = PeriodicExportingMetricReader(_exporter())
    except Exception as error:  # The SDK raises its own kinds, ValueError and OSError for bad settings.
        raise UsageError(f"own metrics: check the OTEL_EXPORTER_OTLP_* and OTEL_METRIC_* variables: {error}") from None
    # OTEL_SERVICE_NAME names the program whose logs are converted, so it does not apply to otelconv's own metrics.
    identity = {"service.name": "otelconv", "service.version": __version__, "service.instance.id": str(uuid.uuid4())}
    return MeterProvider([reader], Resource.create(identity), shutdown_on_exit=False)


@contextmanager
def export_metrics(get_status: Callable[[], StatusSnapshot], notify: Callable[[str], None]) -> Iterator[None]:
    def observe(field: str, _: CallbackOptions) -> list[Observation]:
        if field == "dropped":
            return [Observation(count, {"otelconv.mapping": name}) for name, count in get_status().dropped.items()]
        return [Observation(getattr(get_status(), field))]

    sdk_logger, handler = logging.getLogger("opentelemetry"), _SdkLog(notify)
    with ExitStack() as stack:
        sdk_logger.addHandler(handler)
        # Without any handler, an export that was abandoned at the end would log straight to standard error.
        stack.callback(sdk_logger.addHandler, logging.NullHandler())
        stack.callback(sdk_logger.removeHandler, handler)
        provider = _provider()
        stack.callback(provider.shutdown, FINAL_EXPORT_MILLISECONDS)
        meter = provider.get_meter("otelconv", __version__)
        for create, table in (meter.create_observable_counter, COUNTERS), (meter.create_observable_gauge, GAUGES):
            for field, name, unit, description in table:
                create(name, [partial(observe, field)], unit, description)
        yield
