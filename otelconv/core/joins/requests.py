"""Decodes the spans of audited requests and Trace blocks into the rows of the correlator's index.

Decoding whole spans, with the attributes that no join reads, takes longer than converting their lines.
"""

from typing import Final

from mypy_extensions import i64

from otelconv.core.traces.audit import CALLER_POD
from otelconv.core.traces.facts import LEFT_OUT
from otelconv.core.wire import tags
from otelconv.core.wire.reader import RequestReader
from otelconv.core.wire.to_python import Row, value_in

REQUEST_COLUMNS: Final = (
    "trace, span, batch, start, finish, is_audited, method, resource, namespace, name, is_status, user, agent, pod, "
    "is_dropped"
)
_KEYS: Final = [
    key.encode()
    for key in (
        "http.request.method",
        "url.path",
        "k8s.namespace.name",
        "k8s.object.name",
        "user.name",
        "user_agent.original",
        CALLER_POD,
        LEFT_OUT,
    )
]
_CALL_KEYS: Final = [b"UID"]


def request_rows(spans: bytes, batch: int, shift: i64, is_audited: bool) -> tuple[list[Row], list[Row]]:
    """Return REQUEST_COLUMNS for each root span, and the UID, trace, span and batch of each call to a webhook."""
    reader = RequestReader(spans)
    requests: list[Row] = []
    calls: list[Row] = []
    while reader.next_resource():
        while reader.next_in_resource():
            at, end = reader.start, reader.end
            trace, span = reader.field(at, end, tags.SPAN_TRACE_ID), reader.field(at, end, tags.SPAN_ID)
            if reader.find(at, end, tags.SPAN_PARENT_ID):
                if uid := _texts(reader, at, end, _CALL_KEYS)[0]:
                    calls.append((uid, trace, span, batch))
                continue
            start = reader.time(at, end, tags.SPAN_START_TIME) - shift
            finish = reader.time(at, end, tags.SPAN_END_TIME) - shift
            resource = reader.field(at, end, tags.SPAN_NAME).decode("utf-8", "replace").rpartition(" ")[2]
            method, path, namespace, name, user, agent, pod, left_out = _texts(reader, at, end, _KEYS)
            # The sqlite3 module binds a number faster than a bool.
            audited, status, dropped = int(is_audited), int(path.endswith("/status")), int(left_out != "")
            row = trace, span, batch, start, finish, audited, method, resource, namespace, name, status, user, agent
            requests.append((*row, pod, dropped))
    return requests, calls


def _texts(reader: RequestReader, at: i64, end: i64, keys: list[bytes]) -> list[str]:
    """Return these attributes of a span as text, which is empty for one that it lacks."""
    texts = [""] * len(keys)
    while reader.find(at, end, tags.SPAN_ATTRIBUTES):
        pair, at = reader.start, reader.end
        reader.read_key(pair, at)
        for index, key in enumerate(keys):
            if reader.key_is(key) and reader.find(pair, at, tags.VALUE):
                texts[index] = str(value_in(reader, reader.start, reader.end, 0))
                break
    return texts
