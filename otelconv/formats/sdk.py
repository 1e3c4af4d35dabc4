"""Hands records to an OpenTelemetry SDK LoggerProvider, keeping their resources and dropping none."""

import sys
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Any, cast

from opentelemetry import logs, trace
from opentelemetry.context import Context
from opentelemetry.sdk.logs import LoggerProvider, LogRecordLimits, ReadWriteLogRecord
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from otelconv.errors import OtelconvError
from otelconv.formats.plain import LogRecord, Value

# This is half of the SDK's default queue, which leaves space for the program's own records.
_MAX_BURST = 1024
_SEVERITIES = {severity.value: severity for severity in logs.SeverityNumber}
_LIMITS = LogRecordLimits(max_log_record_attributes=sys.maxsize, max_log_record_attribute_length=sys.maxsize)
# An empty context would stand for the current one, and so for the span of the caller.
_NO_SPAN = trace.set_span_in_context(trace.INVALID_SPAN, Context())
# Threads that share a provider take turns, or their bursts would add up.
_turn = Lock()


class Bridge:
    """Emits records in bursts and flushes after each, because a batching processor drops what overflows."""

    def __init__(self, provider: LoggerProvider) -> None:
        self._provider = provider
        self._logger = provider.get_logger("otelconv")
        self._burst = max(min([_MAX_BURST, *(size // 2 for size in _queue_sizes(provider))]), 1)
        # The provider's service is the calling program, which wrote none of these records.
        attributes = provider.resource.attributes
        self._shared = {key: value for key, value in attributes.items() if not key.startswith("service.")}
        self._resource_attributes: Mapping[str, Value] | None = None
        self._resource = Resource.get_empty()

    def emit(self, records: Sequence[LogRecord]) -> None:
        for start in range(0, len(records), self._burst):
            with _turn:
                for record in records[start : start + self._burst]:
                    # A logger takes this class too, and then leaves its resource and scope as they are.
                    self._logger.emit(cast(logs.LogRecord, self._translated(record)))
                if not self._provider.force_flush():
                    raise OtelconvError("the LoggerProvider could not be flushed; it is shut down, or timed out")

    def _translated(self, record: LogRecord) -> ReadWriteLogRecord:
        if record.resource != self._resource_attributes:
            self._resource_attributes = record.resource
            self._resource = Resource(cast(Any, {**self._shared, **record.resource}))
        translated = logs.LogRecord(
            timestamp=record.time_ns,
            observed_timestamp=record.observed_time_ns,
            context=_NO_SPAN,
            severity_text=record.severity_text or None,
            severity_number=_SEVERITIES.get(record.severity),
            body=record.body,
            attributes=record.attributes,
        )
        translated.trace_id = int(record.trace_id or "0", 16)
        translated.span_id = int(record.span_id or "0", 16)
        return ReadWriteLogRecord(translated, self._resource, InstrumentationScope(record.scope), _LIMITS)


def _queue_sizes(provider: LoggerProvider) -> list[int]:
    """Read the processors' queue sizes from private attributes, since the SDK has no public way to ask."""
    processors = getattr(getattr(provider, "_multi_log_record_processor", None), "_log_record_processors", ())
    sizes = [getattr(getattr(processor, "_batch_processor", None), "_max_queue_size", 0) for processor in processors]
    return [size for size in sizes if size]
