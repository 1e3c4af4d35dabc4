"""Reads the bodies that are maps. A shipper's map holds a line and what is known of it. Any other is a parsed entry."""

import json
from base64 import b64encode
from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core.scan import padded
from otelconv.core.time.timestamps import EXACT, LAST_TIME, ParsedTimestamp
from otelconv.core.wire import tags
from otelconv.core.wire.protobuf import put_fixed64, sized
from otelconv.core.wire.reader import RequestReader
from otelconv.core.wire.to_python import attributes_of, record_row

# Shippers leave the name of the path's key to their users, who commonly choose one of these.
_PATH_KEYS: Final = [b"log.file.path", b"path", b"file", b"filename", b"filepath", b"file_path", b"log_path"]
# These are the members of the map that the Kubernetes filters of Fluent Bit and Fluentd add.
_POD_KEYS: Final = {
    "namespace_name": "k8s.namespace.name",
    "pod_name": "k8s.pod.name",
    "pod_id": "k8s.pod.uid",
    "container_name": "k8s.container.name",
    "host": "k8s.node.name",
}


def with_line_as_body(fields: bytes) -> bytes | None:
    """If a record's map holds a line, return the record with that as its body and the other members as attributes."""
    reader = RequestReader(fields)
    end = i64(len(fields))
    if not (reader.find(0, end, tags.LOG_BODY) and reader.enter(tags.KVLIST_VALUE)):
        return None
    members = _pairs(reader, reader.start, reader.end, tags.VALUES)
    stream = _text(members, b"stream")
    is_container = stream in (b"stdout", b"stderr")
    # A map with a message of its own is a program's entry, unless a shipper has merged that entry into its map.
    is_shipped = is_container or b"kubernetes" in members or not (b"msg" in members or b"message" in members)
    key = b"message" if b"log" not in members and (b"logtag" in members or b"_p" in members) else b"log"
    line = _text(members, key)
    if line is None or not is_shipped:
        return None
    del members[key]
    out = BytesWriter()
    out.write(reader.without(0, end, tags.LOG_BODY) + sized(tags.LOG_BODY, sized(tags.STRING_VALUE, line)))
    if is_container:
        _rename(members, b"stream", b"log.iostream")
        members.pop(b"_p", None)
        members.pop(b"logtag", None)
        if time := _time(_text(members, b"time") or b""):
            del members[b"time"]
            without_time = RequestReader(out.getvalue()).without(0, len(out.getvalue()), tags.LOG_TIME)
            out.truncate(0)
            out.write(without_time)
            put_fixed64(out, tags.LOG_TIME, time)
    for name in _PATH_KEYS:
        path = _text(members, name) or b""
        if name == b"log.file.path" and path:
            break
        if path.startswith(b"/") and path.endswith(b".log"):
            _rename(members, name, b"log.file.path")
            break
    stated = _pairs(reader, 0, end, tags.LOG_ATTRIBUTES)
    for name, value in members.items():
        if stated.get(name) != value:
            unique = name + b"_2" if name in stated else name
            out.write(sized(tags.LOG_ATTRIBUTES, sized(tags.KEY, unique) + sized(tags.VALUE, value)))
    return out.getvalue()


def body_as_json(fields: bytes) -> bytes:
    body = record_row(fields)[4]
    return json.dumps(body, ensure_ascii=False, separators=(",", ":"), default=_decoded).encode()


def pod_of(pair: bytes) -> dict[str, str]:
    """Return the resource attributes that a shipper's `kubernetes` attribute states."""
    members = attributes_of(sized(tags.LOG_ATTRIBUTES, pair)).get("kubernetes") if pair else None
    if not isinstance(members, dict) or "pod_name" not in members:
        return {}
    return {name: members[key] for key, name in _POD_KEYS.items() if isinstance(members.get(key), str)}


def _pairs(reader: RequestReader, at: i64, end: i64, tag: i64) -> dict[bytes, bytes]:
    """Return the keys and the encoded values of the KeyValues that a message has under this tag."""
    pairs: dict[bytes, bytes] = {}
    while reader.find(at, end, tag):
        start, at = reader.start, reader.end
        pairs[reader.field(start, at, tags.KEY)] = reader.field(start, at, tags.VALUE)
    return pairs


def _text(members: dict[bytes, bytes], key: bytes) -> bytes | None:
    value = members.get(key)
    if not value or (value[0] != tags.STRING_VALUE and value[0] != tags.BYTES_VALUE):
        return None
    return RequestReader(value).field(0, len(value), value[0])


def _rename(members: dict[bytes, bytes], old: bytes, new: bytes) -> None:
    members[new] = members.pop(old)


def _time(text: bytes) -> i64:
    timestamp = ParsedTimestamp()
    is_exact = timestamp.read_dated(padded(text), 0, len(text)) == len(text) and timestamp.kind == EXACT
    return timestamp.nanos if is_exact and 0 < timestamp.nanos < LAST_TIME else i64(0)


def _decoded(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return b64encode(value).decode()
