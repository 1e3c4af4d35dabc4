"""Puts what belongs to one API request into one tree: its Trace block, its slow etcd calls and its webhook's records.

A block shares the audit id with its request, and a webhook shares a UID with the block. etcd logs no id, so its call
is matched by key and time, and only if exactly one request fits.
"""

import re
from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any, NamedTuple

from otelconv.core.dialects.levels import ERROR
from otelconv.core.joins.model import INFERRED, Fact, JoinedSpan, derived_id
from otelconv.core.joins.requests import REQUEST_COLUMNS, request_rows
from otelconv.core.scan import padded
from otelconv.core.time.timestamps import MILLISECOND, SECOND, read_duration
from otelconv.core.traces.ids import span_from_hash

# Blocks print whole milliseconds, and the clocks of two control-plane nodes differ by about this much.
_TOLERANCE = 10 * MILLISECOND
# The apiserver ends a request after a minute. Longer ones, such as exec, use etcd only at their start.
_LONGEST_REQUEST = 65 * SECOND
# etcd's keys name these resources differently from the API.
_RESOURCE_IN_KEY = {
    "nodes": "minions",
    "services": "specs",
    "ingresses": "ingress",
    "replicationcontrollers": "controllers",
}
_KEY = re.compile(r'key:\\?"/[^/"]+/([^"\\]+)\\?"')
_OLD_DURATION = re.compile(r" took too long \(([^)]+)\) to execute")
_MAX_EVENTS = 32  # A webhook's span shows at most this many of its records.


class _Candidate(NamedTuple):
    trace: bytes
    span: bytes
    start: int
    finish: int
    is_audited: bool
    is_dropped: bool = False


class RequestTree:
    """The audited request and the Trace blocks that share an audit id."""

    def __init__(self, spans: Iterable[_Candidate]) -> None:
        self._spans = {each.span: each for each in spans}
        blocks = [each.start for each in self._spans.values() if not each.is_audited]
        leads = (each.start - start for each in self._spans.values() if each.is_audited for start in blocks)
        # A block seems to start this long before its request, because its start is cut to milliseconds.
        self.lead = max((lead for lead in leads if 0 < lead < MILLISECOND), default=0)

    def parent_of(self, span: bytes) -> bytes:
        """Return the span id of a block's audited request, or else of the block that surrounds it."""
        block = self._spans.get(span)
        if block is None:
            return b""
        others = [each for each in self._spans.values() if not each.is_dropped]
        around = [
            other
            for other in others
            if _contains(other, block.start, block.finish) and (other.is_audited or _length(other) > _length(block))
        ]
        audited = [other for other in others if other.is_audited]
        # A block prints no zone, so its time can be off where its id is certain.
        return min(around, key=_length).span if around else audited[0].span if len(audited) == 1 else b""


class RequestIndex:
    """The requests that audit events and Trace blocks report, and the webhook calls that the blocks list."""

    def __init__(self, db: Connection, shift: int, since: int, until: int) -> None:
        self._db = db
        self._shift = shift
        # A request is logged when it ends, so a call near either end of the run's period can have an unseen rival.
        self._earliest_call, self._latest_call = since + _TOLERANCE, until - _LONGEST_REQUEST
        for statement in (
            f"TABLE requests ({REQUEST_COLUMNS})",
            "TABLE webhook_calls (uid PRIMARY KEY, trace, span, batch)",
            "TABLE webhook_records (uid, time, batch, severity, body, PRIMARY KEY (uid, time, body))",
        ):
            db.execute(f"CREATE TEMP {statement}")

    def add(self, batches: Iterable[tuple[int, bytes, bool]]) -> None:
        """Take each batch's number and spans, and whether those are audited. A span that repeats gets another row."""
        for batch, spans, is_audited in batches:
            requests, calls = request_rows(spans, batch, self._shift, is_audited)
            self._db.executemany(f"INSERT INTO requests VALUES ({', '.join('?' * 15)})", requests)
            self._db.executemany("REPLACE INTO webhook_calls VALUES (?, ?, ?, ?)", calls)
        # A batch run adds everything at once, and one sort is much faster than inserting at random places on disk.
        self._db.execute("CREATE INDEX IF NOT EXISTS temp.requests_by_trace ON requests (trace)")
        self._db.execute("CREATE INDEX IF NOT EXISTS temp.requests_by_name ON requests (name, namespace, start)")

    def forget(self, last_batch: int) -> None:
        for table in ("requests", "webhook_calls", "webhook_records"):
            self._db.execute(f"DELETE FROM {table} WHERE batch <= ?", (last_batch,))

    def tree_of(self, trace: bytes) -> RequestTree | None:
        """Return None if the trace has only one block, and so nothing to join."""
        query = "SELECT trace, span, start, finish, is_audited, is_dropped FROM requests WHERE trace = ? ORDER BY rowid"
        rows = self._db.execute(query, (trace,)).fetchall()
        return RequestTree(map(_Candidate._make, rows)) if len(rows) > 1 else None

    def etcd_span(self, call: Fact) -> JoinedSpan | None:
        if not self._earliest_call <= call.time <= self._latest_call:
            return None
        old = _OLD_DURATION.search(call.body)
        took = (old[1] if old else str(call.attributes.get("took"))).encode()
        request = call.body if old else str(call.attributes.get("request"))
        length, key = read_duration(padded(took), 0, len(took)), _KEY.search(request)
        # The apiserver counts each resource's objects now and then, for no request.
        if length <= 0 or key is None or "count_only:true" in request or "took too long" not in call.body:
            return None
        is_write = any(word in request for word in ("txn:<", "put:<", "delete_range:<"))
        start = call.time - length
        fitting = [each for each in self._users_of(key[1], is_write, start) if _contains(each, start, call.time)]
        parent = min((each for each in fitting if not each.is_dropped), key=_length, default=None)
        if parent is None or len({each.trace for each in fitting}) != 1:
            return None
        operation = "Txn" if is_write else "Range"
        attributes = {
            "db.system.name": "etcd",
            "db.operation.name": operation,
            "key": key[0].split('"')[1].rstrip("\\"),
        }
        error = call.attributes.get("exception.message")
        # The resource is sorted, because a relay's sender gives its attributes in another order than a path does.
        span_id = derived_id(8, f"etcd {call.time} {key[1]} {sorted(call.resource.items())}")
        return JoinedSpan(
            parent.trace,
            span_id,
            parent.span,
            f"etcd {operation}",
            start,
            call.time,
            call.resource,
            attributes | {INFERRED: True},
            None if error is None else str(error),
        )

    def _users_of(self, key: str, is_write: bool, start: int) -> list[_Candidate]:
        """Return the requests of that time for a key such as `pods/shop/cart-0`, or a prefix such as `pods/shop/`."""
        *folders, name = key.split("/")
        # A request that has the apiserver generate a name is audited without one.
        rows = self._db.execute(
            "SELECT trace, span, start, finish, is_audited, is_dropped, method, resource, namespace, name "
            "FROM requests WHERE name IN (?, '') AND namespace IN (?, '') AND start BETWEEN ? AND ?",
            (name, folders[-1] if folders else "", start - _LONGEST_REQUEST, start + _TOLERANCE),
        )
        found = []
        for *candidate, method, resource, namespace, named in rows:
            path = [_RESOURCE_IN_KEY.get(resource, resource), *([namespace] if namespace else [])]
            is_generated = is_write and method == "POST"
            if folders[-len(path) :] == path and (named == name or is_generated) and not (is_write and method == "GET"):
                found.append(_Candidate(*candidate))
        return found

    def add_webhook_record(self, batch: int, uid: str, record: Fact) -> None:
        row = uid, record.time, batch, record.severity, record.body
        self._db.execute("INSERT OR IGNORE INTO webhook_records VALUES (?, ?, ?, ?, ?)", row)

    def webhook_span(self, uid: str, record: Fact) -> JoinedSpan | None:
        """Return the span of all records of one admission request. It is made once, when given the first of them."""
        call = self._db.execute("SELECT trace, span FROM webhook_calls WHERE uid = ?", (uid,)).fetchone()
        query = "SELECT time, severity, body FROM webhook_records WHERE uid = ? ORDER BY time, body"
        records = self._db.execute(query, (uid,)).fetchall() if call else []
        if not records:
            return None
        self._db.execute("DELETE FROM webhook_calls WHERE uid = ?", (uid,))
        attributes: dict[str, Any] = {key: value for key, value in record.attributes.items() if key.startswith("k8s.")}
        return JoinedSpan(
            call[0],
            int(span_from_hash(uid.encode())).to_bytes(8),
            call[1],
            "Admit",
            records[0][0],
            records[-1][0],
            record.resource,
            attributes | {"requestID": uid},
            next((body for _, severity, body in records if severity >= ERROR), None),
            events=[(time, body) for time, _, body in records[:_MAX_EVENTS]],
        )


def _contains(request: _Candidate, start: int, finish: int) -> bool:
    return request.start - _TOLERANCE <= start and finish <= request.finish + _TOLERANCE


def _length(request: _Candidate) -> tuple[int, bytes]:
    return request.finish - request.start, request.span
