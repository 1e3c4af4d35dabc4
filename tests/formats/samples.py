"""Requests built with the official protobuf classes."""

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from otelconv.batch import Batch


def numbered(start, stop, padding=0):
    return [f"record {number}" + "." * padding for number in range(start, stop)]


def log_batch(bodies, streams=None):
    request = ExportLogsServiceRequest()
    group = request.resource_logs.add()
    group.resource.attributes.add(key="service.name").value.string_value = "sample"
    records = group.scope_logs.add().log_records
    for number, body in enumerate(bodies, 1):
        records.add(time_unix_nano=number).body.string_value = body
    return Batch("logs", request.SerializeToString(), len(records), streams or {})


def span_batch(names):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for name in names:
        spans.add(trace_id=bytes(range(16)), span_id=bytes(range(8)), name=name)
    return Batch("traces", request.SerializeToString(), len(spans))


def bodies_of(batches):
    return [
        record.body.string_value
        for batch in batches
        for group in ExportLogsServiceRequest.FromString(batch.body).resource_logs
        for scope in group.scope_logs
        for record in scope.log_records
    ]


def submit(exporter, *requests):
    """Hand plain requests to an exporter, as the pipeline does."""
    for request in requests:
        for batch in exporter.encoding(request.signal).encode(request):
            exporter.submit(batch)
