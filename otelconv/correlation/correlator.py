"""Takes the facts of a run, and gives back the spans that need more than one entry.

A batch of facts goes through these states:

- It is stored when it arrives. Fragments of reconciles are merged first, and their spans are stored once they close.
- It is joined when the run ends, or in a live run after JOIN_SECONDS. The spans that waited in it are then sent with
  the parents and links that were found, and new spans are made from its records.
- It is forgotten when the run ends, or in a live run after KEEP_SECONDS. Until then later facts can be joined to it.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from otelconv.core.driver import Driver
from otelconv.core.limits import MAX_OLDER_RECONCILES
from otelconv.core.traces import facts
from otelconv.core.traces.facts import Facts
from otelconv.core.traces.reconciles import Reconciles
from otelconv.core.wire.requests import EncodedRequest
from otelconv.correlation.store import JOIN_SECONDS, KEEP_SECONDS, TEMPORARY, FactStore, StoredBatch
from otelconv.errors import OtelconvError

if TYPE_CHECKING:
    from otelconv.correlation.joins import Joins

# A live run joins and forgets its oldest facts early, rather than hold more than this.
MAX_LIVE_BYTES = 32 << 20
_TICK_SECONDS = 1.0
_WAITING = (facts.BLOCKS, facts.RECONCILES)


class FactStoreError(OtelconvError):
    """The database of facts, or the file of the joins' tables, has failed."""


class Correlator:
    """Joins facts for one thread at a time, and writes its spans through `driver`. `store` may be a database's name."""

    def __init__(
        self,
        driver: Driver,
        store: FactStore | str = TEMPORARY,
        reconciles: dict[str, Any] | None = None,
        clock: Callable[[], float] = time.monotonic,
        remembered_reconciles: int = MAX_OLDER_RECONCILES,
    ) -> None:
        self._driver = driver
        self._clock = clock
        writer = driver.context.output.facts
        # Under --where no link is inferred, so nothing needs the reconciles that it leaves out.
        dropped = None if driver.context.settings.filter.conditions else writer.dropped_reconciles
        self._reconciles = Reconciles(writer.reconciles, dropped, remembered_reconciles)
        self._joins: Joins | None = None
        self._next_tick = 0.0
        self.saved_reconciles = 0  # This many were open at the last checkpoint.
        if isinstance(store, str):
            with _explained(store):
                store = FactStore(store, clock())
        self._store = store
        if reconciles:
            self._reconciles.restore(reconciles, self._nanos())

    def add(self, given: Iterable[Facts]) -> None:
        """Take facts in input order."""
        written = self._reconciles.written
        for each in given:
            if each.kind == facts.FRAGMENTS:
                self._reconciles.merge(each.body, self._nanos())
            else:
                self._keep([each])
        self._keep_reconciles(written)

    def close_reconciles(self, idle_seconds: float) -> None:
        written = self._reconciles.written
        self._reconciles.close(self._nanos() - int(idle_seconds * 1e9))
        self._keep_reconciles(written)

    def join(self, *, is_end: bool) -> Iterator[EncodedRequest]:
        """Yield the spans that are due: all of them at the end of a run, and otherwise those that have waited."""
        now, store = self._clock(), self._store
        if not is_end and now < self._next_tick:
            return
        self._next_tick = now + _TICK_SECONDS
        expired = store.batches[-1].number if is_end and store.batches else self._last_expired(now)
        due = [
            batch
            for batch in store.batches
            if batch.number > store.joined and (batch.number <= expired or batch.arrived <= now - JOIN_SECONDS)
        ]
        with _explained(store.path):
            # Indexing costs more than converting, so spans go out as they are unless there is something to join.
            if self._joins is None and self._has_partners():
                from otelconv.correlation.joins import Joins

                self._joins = Joins(store, self._driver)
            if self._joins is not None:
                yield from self._joins.new_spans(due, now, is_end)
            yield from self._waiting_spans([batch for batch in due if batch.kind in _WAITING])
            store.joined = due[-1].number if due else store.joined
            if self._joins is not None and expired and not is_end:
                self._joins.forget(expired)
            store.remove_through(expired)

    def checkpoint(self, save: Callable[[dict[str, Any]], None]) -> Callable[[], None]:
        """Return what to call once the backend has acknowledged all so far. It passes the open reconciles to `save`."""
        snapshot = self._reconciles.snapshot()
        self.saved_reconciles = len(snapshot["open"])
        with _explained(self._store.path):
            acknowledge = self._store.commit()

        def commit() -> None:
            save(snapshot)
            acknowledge()

        return commit

    def restart_joins(self) -> None:
        """Join afresh, after the store has dropped the joins' tables. Spans may then be sent again."""
        self._joins = None

    def close(self) -> None:
        with _explained(self._store.path):
            self._store.close()

    def _has_partners(self) -> bool:
        has = self._store.has
        return (
            has(facts.LIFECYCLE)
            or (has(facts.REQUESTS) and has(*_WAITING, facts.CALLS))
            or (has(facts.CALLS) and has(facts.BLOCKS))
        )

    def _last_expired(self, now: float) -> int:
        expired, size = 0, self._store.size
        for batch in self._store.batches:
            if size <= MAX_LIVE_BYTES and batch.arrived > now - KEEP_SECONDS:
                break
            expired = batch.number
            size -= batch.size
        return expired

    def _waiting_spans(self, batches: list[StoredBatch]) -> Iterator[EncodedRequest]:
        """Yield the spans in full requests. Two requests in protobuf, put end to end, are one."""
        bodies: list[bytes] = []
        size = items = 0
        for batch in batches:
            body = self._store.read(batch)
            if self._joins is not None:
                body = self._joins.completed(batch.kind, body)
            if bodies and size + len(body) > self._driver.context.settings.request_bytes:
                yield EncodedRequest(True, b"".join(bodies), items, {})
                bodies, size, items = [], 0, 0
            bodies.append(body)
            size, items = size + len(body), items + batch.items
        if bodies:
            yield EncodedRequest(True, b"".join(bodies), items, {})

    def _keep_reconciles(self, written: int) -> None:
        self._keep(self._driver.context.output.facts.take_kind(facts.DROPPED_RECONCILES))
        if self._reconciles.written > written:
            self._driver.counts.spans += self._reconciles.written - written
            self._keep(self._driver.context.output.facts.take_kind(facts.RECONCILES))

    def _keep(self, given: list[Facts]) -> None:
        with _explained(self._store.path):
            for each in given:
                self._store.add(each, self._clock())

    def _nanos(self) -> int:
        return int(self._clock() * 1e9)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if type(error).__module__ != "sqlite3":
            raise
        place = path or "the folder for temporary files, which TMPDIR names"
        raise FactStoreError(
            f"cannot keep the spans that wait to be joined in {place}: {error}; make room there, or use --no-traces"
        ) from error
