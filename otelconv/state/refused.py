"""Batches that a backend refused for good, kept as files that `otelconv send` replays."""

import errno
import math
import os
import threading
import time
from pathlib import Path
from typing import Final

from otelconv.batch import Batch
from otelconv.formats.encodings import LENGTH_BYTES
from otelconv.state.checkpoint_log import open_private, sync_folder, write_at

MAX_REFUSED_BYTES: Final = 512 << 20
_BLOCK_BYTES: Final = 4096  # Even a tiny file takes a block, and counting that also bounds the number of files.
# Spans are kept only while the folder is below this share of its limit, because a full folder holds up the logs.
_SPAN_SHARE: Final = 0.25
_RECOUNT_SECONDS: Final = 5.0


class RefusedBatches:
    """A folder of bounded size with one file for each refused batch. It is thread-safe."""

    def __init__(self, path: Path, limit: int) -> None:
        self.path = path
        self._limit = limit
        self._lock = threading.Lock()
        self._used = limit  # This makes the first batch count the files that are there.
        self._counted_at = -math.inf
        self._latest_name = 0

    def keep(self, batch: Batch) -> None:
        """Store a plain protobuf batch durably, or raise OSError."""
        framed = len(batch.body).to_bytes(LENGTH_BYTES) + batch.body
        cost = max(len(framed), _BLOCK_BYTES)
        is_logs = batch.signal == "logs"
        limit = self._limit if is_logs else int(self._limit * _SPAN_SHARE)
        with self._lock:
            self.path.mkdir(mode=0o700, exist_ok=True)
            # Spans keep coming while there is no room for them, and listing the folder for each would slow the logs.
            if self._used + cost > limit and (is_logs or time.monotonic() > self._counted_at + _RECOUNT_SECONDS):
                self._used = sum(max(file.stat().st_size, _BLOCK_BYTES) for file in self.path.iterdir())
                self._counted_at = time.monotonic()
            if self._used + cost > limit:
                reached = f"its limit of {limit >> 20} MiB{'' if is_logs else ' for spans'}"
                raise OSError(errno.ENOSPC, f"{self.path} has reached {reached}; send its files and remove them")
            self._latest_name = max(self._latest_name + 1, time.time_ns())
            self._write(f"{self._latest_name}-{batch.signal}.binpb", framed)
            self._used += cost

    def _write(self, name: str, data: bytes) -> None:
        # The file is written outside the folder, so that a replay never meets half of one.
        unfinished = self.path.with_suffix(".tmp")
        descriptor = open_private(unfinished, os.O_TRUNC)
        try:
            write_at(descriptor, data, 0)
            os.fsync(descriptor)
            unfinished.rename(self.path / name)
        finally:
            os.close(descriptor)
            unfinished.unlink(missing_ok=True)
        sync_folder(self.path)
        sync_folder(self.path.parent)
