"""The protobuf classes of the two signals, and a walk that fits both."""

from collections.abc import Iterator
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from otelconv.batch import Signal

Request = ExportLogsServiceRequest | ExportTraceServiceRequest

REQUEST_TYPES: dict[Signal, type[Request]] = {"logs": ExportLogsServiceRequest, "traces": ExportTraceServiceRequest}

# The repeated fields that lead from a request down to its records.
LEVELS: dict[Signal, tuple[str, str, str]] = {
    "logs": ("resource_logs", "scope_logs", "log_records"),
    "traces": ("resource_spans", "scope_spans", "spans"),
}


def record_lists(request: Request, signal: Signal) -> Iterator[Any]:
    """Yield each scope's list of records or spans."""
    resources, scopes, records = LEVELS[signal]
    for resource in getattr(request, resources):
        for scope in getattr(resource, scopes):
            yield getattr(scope, records)
