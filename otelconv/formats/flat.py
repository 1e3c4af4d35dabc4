"""The encoding of `convert --format flat`."""

from dataclasses import dataclass, replace

from otelconv.batch import Batch
from otelconv.core.wire.rows import FlatRows
from otelconv.formats.encodings import Compression, compress


@dataclass(frozen=True, slots=True)
class FlatEncoding:
    """Replaces a request with its rows, one JSON object a line."""

    compression: Compression | None = None
    request_bytes: int = 1 << 18

    def encode(self, request: Batch) -> list[Batch]:
        rows = FlatRows(request.body, request.signal == "traces").joined()
        return [replace(request, body=compress(rows, self.compression))]
