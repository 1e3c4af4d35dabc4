"""A follower's store of facts. It takes little memory, and a full or faulty disk does not stop it."""

import math
import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Final

from otelconv.core.traces.facts import Facts
from otelconv.correlation.store import TEMPORARY, FactStore, StoredBatch

RETRY_SECONDS: Final = 5.0
_INDEX_CACHE_KIB: Final = 1024


class FollowerFactStore(FactStore):
    """Holds each batch in memory until a commit has written it, so a failed commit loses nothing.

    The joins' tables have a connection of their own, because undoing a failed commit would undo them too.
    """

    cache_kib = 256

    def __init__(self, path: str, notify: Callable[[str], None], clock: Callable[[], float]) -> None:
        self._notify = notify
        self._clock = clock
        self._place = path or "a temporary file"
        self._unwritten: dict[int, Facts] = {}
        self._retry_at = -math.inf
        self._has_warned = False
        self._index_place = "FILE"
        try:
            super().__init__(path, clock())
        except (sqlite3.Error, OSError) as error:
            self._disconnect("db")
            with suppress(OSError):
                if os.path.getsize(path):
                    notify(f"cannot read {path}: {error}; the spans that waited in it are lost, but no log record")
                os.remove(path)
            super().__init__(TEMPORARY, clock())
            self.path = path
        self._last = max(self.joined, self.batches[-1].number if self.batches else 0)

    @property
    def is_written(self) -> bool:
        return not self._unwritten

    @cached_property
    def index(self) -> sqlite3.Connection:
        index = sqlite3.connect(":memory:", check_same_thread=False)
        index.executescript(
            f"""
            PRAGMA cache_size = -{self.cache_kib};
            PRAGMA temp_store = {self._index_place};
            PRAGMA temp.cache_size = -{_INDEX_CACHE_KIB};
            PRAGMA temp.journal_mode = OFF;
            """
        )
        return index

    def move_index_to_memory(self, cause: BaseException | None) -> None:
        """Drop the joins' tables after their file has failed. New joins build them again from the batches."""
        self._notify(f"cannot write a temporary file for joining spans: {cause}; using memory instead")
        self._disconnect("index")
        self._index_place = "MEMORY"
        for batch in self.batches:
            batch.is_indexed = False

    def add(self, facts: Facts, now: float) -> None:
        self._last += 1
        self._unwritten[self._last] = facts
        self._note(StoredBatch(self._last, facts.kind, facts.items, len(facts.body), now))

    def read(self, batch: StoredBatch) -> bytes:
        if batch.number in self._unwritten:
            return self._unwritten[batch.number].body
        try:
            return super().read(batch)
        except sqlite3.Error as error:
            self._notify(f"cannot read {self._place}: {error}; spans that waited in it are lost, but no log record")
            return b""

    def remove_through(self, number: int) -> None:
        self._unwritten = {key: facts for key, facts in self._unwritten.items() if key > number}
        super().remove_through(number)

    def close(self) -> None:
        self._unwritten.clear()  # No checkpoint covers these facts, so the next run reads them again.
        self._retry_at = -math.inf
        self._disconnect("index")
        with suppress(sqlite3.Error, OSError):
            super().close()

    def _write(self) -> None:
        if self._clock() < self._retry_at:
            return
        rows = [(number, facts.kind, facts.items, facts.body) for number, facts in self._unwritten.items()]
        try:
            if rows:
                self.db.executemany("REPLACE INTO batches VALUES (?, ?, ?, ?)", rows)
            super()._write()
        except (sqlite3.Error, OSError) as error:
            if "db" in vars(self):
                with suppress(sqlite3.Error):
                    self.db.rollback()
            self._retry_at = self._clock() + RETRY_SECONDS
            if rows and not self._has_warned:
                self._has_warned = True
                self._notify(f"cannot write {self._place}: {error}; sending goes on, and waiting spans stay in memory")
            return
        self._unwritten.clear()
        if rows and self._has_warned:
            self._has_warned = False
            self._notify(f"{self._place} is being written again")

    def _disconnect(self, name: str) -> None:
        if connection := vars(self).pop(name, None):
            connection.close()
