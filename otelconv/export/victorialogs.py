"""Adapts requests to VictoriaLogs, which flattens a record and its resource into one limited list of fields."""

from dataclasses import replace

from otelconv.batch import Batch
from otelconv.core.wire.victorialogs import within_flat_limits, without_shadowed_namespace
from otelconv.formats.encodings import RequestEncoding

VICTORIALOGS_PATH = "/insert/opentelemetry/v1/logs"


class VictoriaLogsEncoding(RequestEncoding):
    """An encoding that first rewrites the records that VictoriaLogs would drop or misread."""

    def encode(self, request: Batch) -> list[Batch]:
        return super().encode(replace(request, body=without_shadowed_namespace(within_flat_limits(request.body))))
