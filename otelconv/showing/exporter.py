"""The exporter of `otelconv show`. Workers render each request's records, and SQLite sorts the lines by time."""

import marshal
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from typing import Any

from otelconv.batch import Batch, Signal, SynchronousExporter
from otelconv.core.wire.readable import ReadableLines
from otelconv.core.wire.rows import FlatRows
from otelconv.core.wire.search import records_holding
from otelconv.errors import OtelconvError
from otelconv.formats.plain import read_records
from otelconv.showing.objects import ObjectSelector
from otelconv.terminal import printable

# SQLite holds this much of the table in memory, and as much again while it sorts. The rest goes to temporary files.
_CACHE_KIB = 16 << 10
# One statement inserts this many rows, which takes less than half the time of `executemany`.
_ROWS_PER_INSERT = 200
_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class LineEncoding:
    """Replaces a request with a marshalled list, in which each record's time is followed by its text."""

    as_json: bool = False
    is_coloured: bool = False
    selector: ObjectSelector | None = None
    request_bytes: int = 1 << 18

    def encode(self, request: Batch) -> list[Batch]:
        if self.selector is None:
            rows = self._render(request.body)
        else:
            candidates = records_holding(request.body, self.selector.words)
            selected = map(self.selector.selects, read_records(candidates))
            rows = list(compress(self._render(candidates), (is_kept for is_kept in selected for _ in range(2))))
        return [Batch("logs", marshal.dumps(rows), len(rows) // 2)] if rows else []

    def _render(self, request: bytes) -> list[object]:
        return (
            FlatRows(request, False) if self.as_json else ReadableLines(request, self.is_coloured, printable)
        ).timed()


class SortingExporter(SynchronousExporter):
    """Collects the lines in a temporary database, which the system deletes however the process ends."""

    def __init__(self, encoding: LineEncoding) -> None:
        self.lines = encoding
        self.count = 0
        self.is_complete = False
        self._database = sqlite3.connect("")
        self._database.text_factory = bytes
        self._database.executescript(
            f"PRAGMA page_size = 65536; PRAGMA cache_size = -{_CACHE_KIB}; PRAGMA journal_mode = OFF;"
            "CREATE TABLE lines (time INTEGER, line TEXT)"
        )

    def __exit__(self, *error: object) -> None:
        self.is_complete = error[0] is None

    def close(self) -> None:
        self._database.close()

    def encoding(self, signal: Signal) -> LineEncoding | None:
        return self.lines if signal == "logs" else None

    def submit(self, batch: Batch) -> None:
        values: list[Any] = marshal.loads(batch.body)
        self.count += batch.count
        step = 2 * _ROWS_PER_INSERT
        with _explain_errors():
            for at in range(0, len(values), step):
                rows = values[at : at + step]
                self._database.execute("INSERT INTO lines VALUES " + ",".join(["(?,?)"] * (len(rows) // 2)), rows)

    def period(self) -> tuple[int, int]:
        """Return the first and the last time, or zeros."""
        first, last = self._database.execute("SELECT min(time), max(time) FROM lines").fetchone()
        return first or 0, last or 0

    def sorted_text(self) -> Iterator[bytearray]:
        """Yield whole lines, oldest first. Records of the same time stay in the order of reading."""
        chunk = bytearray()
        with _explain_errors():
            for (line,) in self._database.execute("SELECT line FROM lines ORDER BY time, rowid"):
                chunk += line
                if len(chunk) > _CHUNK_BYTES:
                    yield chunk
                    chunk = bytearray()
        yield chunk


@contextmanager
def _explain_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OtelconvError(
            f"cannot sort the records in temporary files: {error}; set TMPDIR to a folder with more room, "
            "or select fewer records"
        ) from None
