"""Saves unfinished lines and entries as plain JSON values, and loads them again.

State folders store these values, so each later release must read them. A key that is read with a default was added
after the first release. A stream is saved as the labels that lead to it from the source's root stream.
"""

from typing import Any, Final

from mypy_extensions import i64

from otelconv.core.dialects.table import Dialects
from otelconv.core.emitter import Emitter
from otelconv.core.lines import Line, LogStream, SourceFile
from otelconv.core.multiline import MultilineAggregator
from otelconv.core.scan import padded, text_end

# The first release stored a line's kind as an index into this list.
_NUMBERED_KINDS: Final = (
    "plain,blank,json data,indented json,goroutine,overflow,standalone,long line,rest of long line,klog,json,"
    "time first,logfmt,level first,panic,declared,access"
).split(",")
# These attributes are stored under their own names.
_LINE_FIELDS: Final = ("offset", "position", "time", "time_shows_zone", "year_assumed", "severity", "indent")
_STREAM_FIELDS: Final = ("mid_line", "overflowing", "open_secret", "split_severity", "split_time", "sent_offset")


def save_text(text: bytes) -> str:
    return text.decode("latin-1")


def load_text(text: str) -> bytes:
    return text.encode("latin-1")


def save_labels(stream: LogStream | None) -> list[str] | None:
    return None if stream is None else [save_text(label) for label in stream.labels]


def load_labels(root: LogStream, labels: list[str] | None) -> LogStream | None:
    return None if labels is None else _stream_at(root, labels)


def save_streams(stream: LogStream) -> list[dict[str, Any]]:
    saved: list[dict[str, Any]] = []
    begun = stream.begun
    if begun is not None or stream.overflowing or stream.open_secret >= 0 or stream.sent_start:
        state = {name: getattr(stream, name) for name in _STREAM_FIELDS}
        state["begun"] = None if begun is None else _save_line(begun, b"".join(stream.pieces))
        saved.append(state | {"stream": save_labels(stream), "sent_start": save_text(stream.sent_start)})
    for label in sorted(stream.children):
        saved += save_streams(stream.children[label])
    return saved


def load_streams(root: LogStream, saved: list[dict[str, Any]]) -> None:
    for state in saved:
        stream = _stream_at(root, state["stream"])
        for name in _STREAM_FIELDS:
            setattr(stream, name, state.get(name, getattr(stream, name)))
        stream.sent_start = load_text(state.get("sent_start", ""))
        if state["begun"] is not None:
            line = stream.begun = _load_line(root, state["begun"], {})
            stream.pieces = [line.text()]
            stream.piece_bytes = line.end


def save_zones(stream: LogStream) -> list[list[Any]]:
    zone = stream.zone.save()
    saved = [[save_labels(stream), zone]] if zone else []
    return saved + [row for label in sorted(stream.children) for row in save_zones(stream.children[label])]


def load_zones(root: LogStream, saved: list[list[Any]]) -> None:
    for labels, zone in saved:
        _stream_at(root, labels).zone.load(zone)


def save_lines(aggregator: MultilineAggregator) -> list[dict[str, Any]]:
    saved: list[dict[str, Any]] = []
    line = aggregator.head
    while line is not None:
        if not line.used:
            state = _save_line(line, line.text())
            state["closed"] = line.next_in_stream is None and line.stream.last is not line
            state["split_severity"] = line.stream.split_severity
            state["split_time"] = line.stream.split_time
            state["opens"] = line.opens
            saved.append(state)
        line = line.next_in_input
    return saved


def load_lines(
    root: LogStream, dialects: Dialects, aggregator: MultilineAggregator, emitter: Emitter, saved: list[dict[str, Any]]
) -> None:
    files: dict[str, SourceFile] = {}
    for state in saved:
        line = _load_line(root, state, files)
        name = state["shape"]
        line.kind = dialects.kind_named(
            _NUMBERED_KINDS[name] if isinstance(name, int) else name, line, emitter.selection(line).applying
        )
        line.opens = state.get("opens", line.kind.opens_entry)
        aggregator.hold(line)
        line.stream.split_time = state.get("split_time", 0)
        line.stream.split_severity = state["split_severity"]
        if state["closed"]:
            line.stream.last = None


def shift_positions(root: LogStream, aggregator: MultilineAggregator, by: i64) -> None:
    """Count the held lines' positions from the start of another file."""
    line = aggregator.head
    while line is not None:
        line.position += by
        line = line.next_in_input
    for line in root.begun_lines():
        line.position += by


def _stream_at(stream: LogStream, labels: list[str]) -> LogStream:
    for label in labels:
        stream = stream.labelled(load_text(label))
    return stream


def _save_line(line: Line, text: bytes) -> dict[str, Any]:
    state = {name: getattr(line, name) for name in _LINE_FIELDS}
    state.update(text=save_text(text), stream=save_labels(line.stream), path=line.file.path, shape=line.kind.name)
    if line.fields is not None:
        state["fields"] = save_text(line.fields[: text_end(line.fields)])
    return state


def _load_line(root: LogStream, state: dict[str, Any], files: dict[str, SourceFile]) -> Line:
    path: str = state["path"]
    if path not in files:
        files[path] = SourceFile(path)
    line = Line(b"", 0, 0, _stream_at(root, state["stream"]), files[path], 0)
    line.replace(load_text(state["text"]))
    if "fields" in state:
        line.fields = padded(load_text(state["fields"]))
    for name in _LINE_FIELDS:
        setattr(line, name, state[name])
    return line
