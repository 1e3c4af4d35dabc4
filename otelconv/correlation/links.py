"""Links a reconcile to the writes that it made. No id passes between them, so a link rests on caller, object and time.

- Object: the write is to the reconciled object, or to one that is named after it, such as `cart-config` for `cart`.
  The latter needs a single kind to be reconciled under that name at the time, and no controller of its own.
- Time: a controller reconciles an object once at a time. The write belongs to the one reconcile whose lines surround
  it. A write between two reconciles belongs to the earlier if the controller is seen to log before it writes, and to
  the later if it is seen to log afterwards.
- Caller: a pod's token names its pod. Without that, the operator is the caller who makes most of the writes that fit.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from sqlite3 import Connection
from typing import NamedTuple

from otelconv.core.time.timestamps import MILLISECOND, SECOND
from otelconv.formats import plain

MAX_LINKS = 128  # This is the OpenTelemetry SDKs' limit for a span.
_MAX_GAP = SECOND  # A write is at most this far from the lines of its reconcile.
_NOT_OPERATORS = re.compile(
    r"(?:kubectl|oc|helm|k9s|kubelet|kube-(?:apiserver|scheduler|controller-manager)|Mozilla|curl)\b"
)
# People and other programs change an object's spec, but hardly anyone except its controller writes its status.
_STATUS_WEIGHT = 3
_INSIDE, _AFTER_LINES, _BEFORE_LINES = range(3)


class _Write(NamedTuple):
    trace: bytes
    span: bytes
    batch: int
    start: int
    finish: int
    method: str
    resource: str
    namespace: str
    name: str
    is_status: bool
    user: str
    agent: str
    pod: str
    is_dropped: bool


class _Reconcile(NamedTuple):
    span: bytes
    service: str
    home: str  # This is the namespace in which the operator runs, if its log's path shows that.
    pod: str
    kind: str
    first: int
    last: int
    rounding: int


class ReconcileIndex:
    """The reconciles that name an object. It shares its database with the index of requests."""

    def __init__(self, db: Connection, shift: int, since: int, until: int) -> None:
        self._db = db
        self._shift = shift
        # A write near either end of the run's period can belong to a reconcile whose lines are outside it.
        self._earliest_write, self._latest_write = since + _MAX_GAP + SECOND, until - _MAX_GAP
        self._callers: dict[str, str] = {}
        self._logs_afterwards: set[tuple[str, str]] = set()
        self._kinds: defaultdict[str, set[str]] = defaultdict(set)  # These are the kinds that each service reconciles.
        db.execute(
            "CREATE TEMP TABLE reconciles (name, namespace, first, span, batch, service, home, pod, kind, last, "
            "rounding, PRIMARY KEY (name, namespace, first, span)) WITHOUT ROWID"
        )
        db.execute(
            "CREATE TEMP TABLE fits (reconcile, start, trace, span, batch, service, kind, caller, weight, place, "
            "is_alone, is_own, is_dropped, PRIMARY KEY (reconcile, start, trace, span)) WITHOUT ROWID"
        )

    def add(self, batch: int, spans: list[plain.Span]) -> None:
        rows = []
        for span in spans:
            get, first, last = span.attributes.get, span.start_ns - self._shift, span.end_ns - self._shift
            if name := get("k8s.object.name"):
                rounding = next(unit for unit in (SECOND, MILLISECOND, 1) if first % unit == last % unit == 0)
                writer = [
                    str(span.resource.get(key, "")) for key in ("service.name", "k8s.namespace.name", "k8s.pod.name")
                ]
                kind = str(get("k8s.object.kind") or get("controller", "")).lower()
                self._kinds[writer[0]].add(kind)
                key = str(name), str(get("k8s.namespace.name", "")), first, bytes.fromhex(span.span_id)
                rows.append((*key, batch, *writer, kind, last, rounding))
        self._db.executemany(f"REPLACE INTO reconciles VALUES ({', '.join('?' * 11)})", rows)

    def forget(self, last_batch: int) -> None:
        for table in ("reconciles", "fits"):
            self._db.execute(f"DELETE FROM {table} WHERE batch <= ?", (last_batch,))

    def match(self, first_batch: int, last_batch: int) -> None:
        """Find the writes that fit the reconciles of these batches, and weigh the evidence for callers and habits."""
        period = "SELECT min(first), max(last) FROM reconciles WHERE batch BETWEEN ? AND ?"
        first, last = self._db.execute(period, (first_batch, last_batch)).fetchone()
        writes = self._db.execute(
            f"SELECT {', '.join(_Write._fields)} FROM requests "
            "WHERE is_audited AND method != 'GET' AND name != '' AND finish >= ? AND start <= ?",
            ((first or 0) - _MAX_GAP, (last or 0) + _MAX_GAP),
        )
        fits = (fit for write in map(_Write._make, writes) for fit in self._fits(write))
        self._db.executemany(f"REPLACE INTO fits VALUES ({', '.join('?' * 13)})", fits)

        votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for service, caller, weight in self._db.execute("SELECT service, caller, sum(weight) FROM fits GROUP BY 1, 2"):
            votes[service][caller] = weight
        self._callers = {
            service: caller for service, count in votes.items() for caller in count if 2 * count[caller] > count.total()
        }
        habits = self._db.execute(
            "SELECT service, kind, caller, max(is_own) FROM fits WHERE is_alone GROUP BY 1, 2, 3 "
            f"HAVING sum(place = {_BEFORE_LINES}) > sum(place != {_BEFORE_LINES})"
        )
        self._logs_afterwards = {
            (service, kind)
            for service, kind, caller, is_own in habits
            if is_own or self._callers.get(service) == caller
        }

    def links_of(self, reconcile: bytes) -> list[tuple[bytes, bytes]]:
        query = (
            "SELECT trace, span, service, kind, caller, place, is_own FROM fits "
            "WHERE reconcile = ? AND NOT is_dropped ORDER BY start, trace, span"
        )
        return [
            (trace, span)
            for trace, span, service, kind, caller, place, is_own in self._db.execute(query, (reconcile,))
            if (is_own or self._callers.get(service) == caller)
            and place in (_INSIDE, _BEFORE_LINES if (service, kind) in self._logs_afterwards else _AFTER_LINES)
        ][:MAX_LINKS]

    def _fits(self, write: _Write) -> Iterator[tuple[object, ...]]:
        if _NOT_OPERATORS.match(write.agent) or write.start < self._earliest_write or write.finish > self._latest_write:
            return
        caller = f"{write.user} {write.agent.partition('/')[0]}"
        by_service: defaultdict[str, list[_Reconcile]] = defaultdict(list)
        name, reconciles = self._near(write)
        for reconcile in reconciles:
            if _may_have_made(reconcile, write):
                by_service[reconcile.service].append(reconcile)
        for service, near in by_service.items():
            if write.method == "POST":
                # No reconcile of an object creates that object.
                near = [each for each in near if name != write.name or not _is_plural(write.resource, each.kind)]
            elif any(_is_plural(write.resource, kind) for kind in self._kinds[service]):
                near = [each for each in near if name == write.name and _is_plural(write.resource, each.kind)]
            # Reconciles of several kinds can run at once, and any of them may write outside its lines.
            places = _places(near, write) if len({each.kind for each in near}) == 1 else []
            for reconcile, place in places:
                # A write that comes before the lines may be somebody else's, which has caused the reconcile.
                weight = _STATUS_WEIGHT if write.is_status else 0 if place == _BEFORE_LINES else 1
                is_own = bool(write.pod) and write.pod == reconcile.pod
                key = reconcile.span, write.start, write.trace, write.span
                evidence = caller, weight, place, len(places) == 1, is_own
                yield *key, write.batch, service, reconcile.kind, *evidence, write.is_dropped

    def _near(self, write: _Write) -> tuple[str, list[_Reconcile]]:
        """Return the name and nearby reconciles of the write's object, or else of the one that it is named after."""
        select = f"SELECT {', '.join(_Reconcile._fields)} FROM reconciles WHERE name = ? AND namespace = ?"
        name = write.name
        while name:
            key = name, write.namespace, write.start
            later = self._db.execute(
                f"{select} AND first > ? AND first <= ? ORDER BY first LIMIT 32", (*key, write.finish + _MAX_GAP)
            ).fetchall()
            earlier = self._db.execute(f"{select} AND first <= ? ORDER BY first DESC LIMIT 32", key)
            reconciles = map(_Reconcile._make, [*reversed(later), *earlier])
            if near := [each for each in reconciles if each.last + each.rounding + _MAX_GAP > write.start]:
                return name, near
            name = name.rpartition("-")[0]
        return "", []


def _is_plural(resource: str, kind: str) -> bool:
    return resource in (kind, f"{kind}s", f"{kind}es", f"{kind[:-1]}ies")


def _may_have_made(reconcile: _Reconcile, write: _Write) -> bool:
    if write.pod and reconcile.pod:
        return write.pod == reconcile.pod
    is_pod = reconcile.home and write.user.startswith("system:serviceaccount:")
    return not is_pod or write.user.split(":")[2] == reconcile.home


def _places(near: list[_Reconcile], write: _Write) -> list[tuple[_Reconcile, int]]:
    """Return the one reconcile that surrounds the write, or else its neighbours. `near` is sorted latest first."""
    inside = [each for each in near if each.first <= write.start < each.last + each.rounding]
    if any(each.rounding == SECOND for each in near):
        # A reconcile can write in one second and log in the one before or after, so those count as rivals.
        return [(inside[0], _INSIDE)] if inside and len(near) == 1 else []
    if inside:
        return [(inside[0], _INSIDE)] if len(inside) == 1 else []
    earlier = [(each, _AFTER_LINES) for each in near if each.first <= write.start]
    later = [(each, _BEFORE_LINES) for each in near if each.first + each.rounding > write.finish]
    return earlier[:1] + later[-1:]
