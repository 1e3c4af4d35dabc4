"""VictoriaLogs puts a record's attributes and its resource's in one list, and of two with one key keeps either."""

from dataclasses import replace

from otelconv.batch import Batch
from otelconv.core.otlp.shadowing import without_shadowed_namespace
from otelconv.otlp.encodings import RequestEncoding

VICTORIALOGS_PATH = "/insert/opentelemetry/v1/logs"


class FlatEncoding(RequestEncoding):
    def encode(self, request: Batch) -> list[Batch]:
        return super().encode(replace(request, body=without_shadowed_namespace(request.content)))
