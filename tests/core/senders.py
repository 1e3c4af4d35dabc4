"""Requests as a Collector sends them to the relay."""

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord, ResourceLogs, ScopeLogs


def any_value(value):
    if isinstance(value, dict):
        return AnyValue(kvlist_value={"values": pairs(value)})
    if isinstance(value, list):
        return AnyValue(array_value={"values": [any_value(item) for item in value]})
    kinds = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value", bytes: "bytes_value"}
    return AnyValue() if value is None else AnyValue(**{kinds[type(value)]: value})


def pairs(attributes):
    return [KeyValue(key=key, value=any_value(value)) for key, value in attributes.items()]


def sent(body, attributes=None, **fields):
    return LogRecord(body=any_value(body), attributes=pairs(attributes or {}), **fields)


def request_of(*records, resource=None, scope=""):
    scope_logs = ScopeLogs(scope=InstrumentationScope(name=scope), log_records=records)
    group = ResourceLogs(resource={"attributes": pairs(resource or {})}, scope_logs=[scope_logs])
    return ExportLogsServiceRequest(resource_logs=[group]).SerializeToString()
