"""Keeps facts until they are joined, in SQLite, so that a run's memory does not grow with its input.

A batch of facts is stored as the core encoded it. The joins index it in temporary tables, and only when they need to.
With `--state` the database is a file in the state folder, which is committed before each checkpoint. A batch leaves it
only when the backend has acknowledged what was made from it, so a run that is killed loses no span.
"""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from otelconv.core.traces.facts import Facts

if TYPE_CHECKING:
    from sqlite3 import Connection

# These are SQLite's names for a database that is in memory, and for one that spills into a file that nobody else sees.
IN_MEMORY = ":memory:"
TEMPORARY = ""
# In a live run, a fact waits this long for the others that belong with it, and can be joined to later ones for longer.
JOIN_SECONDS = 10.0
KEEP_SECONDS = 600.0


@dataclass(slots=True, eq=False)
class StoredBatch:
    """What is known of a batch of facts without reading it."""

    number: int
    kind: int
    items: int
    size: int
    arrived: float
    is_indexed: bool = False


class FactStore:
    """`batches` holds the stored batches, oldest first. The database is opened by the first of them."""

    cache_kib = 2048

    def __init__(self, path: str, now: float) -> None:
        self.path = path
        self.batches: deque[StoredBatch] = deque()
        self.size = 0
        self.joined = 0  # The batches up to this number have been joined.
        self._removed = 0  # Those up to this number are of no more use.
        self._acknowledged = self._saved = (0, 0)  # These pairs hold both numbers, as they were earlier.
        self._kinds: Counter[int] = Counter()
        if self._is_file and os.path.exists(path):
            [(self.joined,)] = self.db.execute("PRAGMA user_version")
            for number, kind, items, size in self.db.execute("SELECT number, kind, items, length(body) FROM batches"):
                self._note(StoredBatch(number, kind, items, size, now))

    @property
    def _is_file(self) -> bool:
        return self.path not in (IN_MEMORY, TEMPORARY)

    @cached_property
    def index(self) -> "Connection":
        """The connection in which the joins keep their tables."""
        return self.db

    @cached_property
    def db(self) -> "Connection":
        import sqlite3  # Most runs have no facts, and this import would be 5% of their start-up.

        if self._is_file:
            os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
        db = sqlite3.connect(self.path, check_same_thread=False)
        db.executescript(
            f"""
            PRAGMA page_size = 32768;
            PRAGMA cache_size = -{self.cache_kib};
            PRAGMA secure_delete = OFF;
            PRAGMA temp_store = {"MEMORY" if self.path == IN_MEMORY else "FILE"};
            PRAGMA temp.cache_size = -16384;
            CREATE TABLE IF NOT EXISTS batches (number INTEGER PRIMARY KEY AUTOINCREMENT, kind, items, body);
            """
        )
        return db

    def add(self, facts: Facts, now: float) -> None:
        number = self.db.execute("INSERT INTO batches VALUES (NULL, ?, ?, ?)", (facts.kind, facts.items, facts.body))
        self._note(StoredBatch(number.lastrowid or 0, facts.kind, facts.items, len(facts.body), now))

    def read(self, batch: StoredBatch) -> bytes:
        with self.db.blobopen("batches", "body", batch.number, readonly=True) as blob:
            return blob.read()

    def take_unindexed(self, *kinds: int) -> Iterator[tuple[StoredBatch, bytes]]:
        for batch in self.batches:
            if batch.kind in kinds and not batch.is_indexed:
                batch.is_indexed = True
                yield batch, self.read(batch)

    def has(self, *kinds: int) -> bool:
        return any(self._kinds[kind] for kind in kinds)

    def remove_through(self, number: int) -> None:
        while self.batches and self.batches[0].number <= number:
            batch = self.batches.popleft()
            self.size -= batch.size
            self._kinds[batch.kind] -= 1
            self._removed = batch.number
        if self.batches and not self._is_file:
            self.commit()()

    def commit(self) -> Callable[[], None]:
        """Make the facts so far durable. Any thread may call the result, once the spans so far are acknowledged."""
        self._write()
        return partial(setattr, self, "_acknowledged", (self.joined, self._removed))

    def close(self) -> None:
        if "db" not in vars(self):
            return
        is_done = not self.batches and self._acknowledged[1] == self._removed
        if self._is_file and not is_done:
            self.db.rollback()  # No checkpoint covers these facts, so the next run reads them again.
            self.commit()
        self.db.close()
        if self._is_file and is_done:
            os.remove(self.path)

    def _write(self) -> None:
        joined, removed = acknowledged = self._acknowledged
        if self._saved != acknowledged:
            self.db.execute("DELETE FROM batches WHERE number <= ?", (removed,))
            self.db.execute(f"PRAGMA user_version = {joined}")
        if "db" in vars(self):
            self.db.commit()
        self._saved = acknowledged

    def _note(self, batch: StoredBatch) -> None:
        self.batches.append(batch)
        self.size += batch.size
        self._kinds[batch.kind] += 1
