"""Decide from a file's path and first bytes whether it is a log."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from otelconv.otlp.files import is_converted
from otelconv.sources import credentials
from otelconv.sources.layouts import DUMP_MARKER, writer_of
from otelconv.sources.rotation import KLOG_LEVELS, rotation_of

CountEntries = Callable[[bytes], tuple[int, int]]

SAMPLE_BYTES = 1 << 16

BINARY = "binary"
CONVERTED = "converted file"
CREDENTIAL = "credential"
EMPTY = "empty file"
MANIFEST = "manifest or API objects"
OTHER = "not a log"

_LOG_NAME = re.compile(r"(?i)(?:\.logs?|[-_.]logs?\.txt|\.log\.jsonl?)$|^(?:logs?(?:\.txt)?|syslog|messages)$")
# Prose, tables and code can quote any number of log lines.
_NEVER_LOGS = (".md", ".rst", ".html", ".xml", ".csv", ".tsv", ".go", ".py", ".sh", ".js", ".patch", "/timestamp")
# How most logs start and no document does: klog's header, or a date and a time.
_PLAINLY_LOG = re.compile(rb"[IWEF]\d{4} \d\d:|\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:")
_MESSAGE_KEYS = frozenset({"msg", "message", "MESSAGE", "log", "level", "severity", "auditID", "M"})
_OBJECT_SHAPES = ({"apiVersion"}, {"items"}, {"metadata", "kind"}, {"metadata", "spec"}, {"type", "object"})
_MAX_TITLE_LINES = 3
_TEXT_BYTES = bytes([*range(7, 14), 27, *range(32, 256)])

# Lines of YAML, indented JSON or INI.
_DOCUMENT = (
    rb"""(?m)(?:^(?:[ \t#].*|-(?: .*)?|---.*|\.\.\.|[\[\]{},]*|\[[\w ."-]+\]"""
    rb"""|["']?[A-Za-z_][-\w./]*["']?(?::(?: .*)?| = .*|=\S*))\r?(?:\n|\Z))++"""
)
_API_OBJECT = rb"""(?m)^[ \t-]*"?api_?[vV]ersion"?: """
_CUT_API_OBJECT = rb"""\[?\{"(?:kind|apiVersion|items|metadata)":(?!.{0,40}audit\.k8s\.io)"""


class Doubt(NamedTuple):
    """A verdict that the rest of the file can overturn."""

    pattern: bytes
    verdict: str | None  # if the pattern is found


def has_log_name(path: str) -> bool:
    if path.endswith(".log"):
        return True
    live_name = rotation_of(path.rpartition("/")[2]).live_name
    return bool(_LOG_NAME.search(live_name) or live_name.endswith(KLOG_LEVELS) or writer_of(path).resource)


def is_named_as_credential(path: str) -> bool:
    return not has_log_name(path) and credentials.has_credential_name(path)


def why_not_log(path: str, head: bytes, count_entries: CountEntries) -> str | None:
    """Return None for a log, else what it is instead. `head` is up to SAMPLE_BYTES of the file's text."""
    log_name = has_log_name(path)
    if log_name and _PLAINLY_LOG.match(head):
        return None
    if not log_name and credentials.has_credential_name(path):
        return CREDENTIAL
    if not head:
        return EMPTY
    if is_converted(head):
        return CONVERTED
    # Padding, and the hole that copytruncate leaves.
    text = re.sub(rb"\0{16,}", b"", head).rstrip(b"\0") if b"\0" in head else head
    text = text.lstrip(b"\r\n")
    if len(text[:4096].translate(None, _TEXT_BYTES)) * 32 > max(len(text[:4096]), 128):
        known, lines = count_entries(text)
        return None if log_name and known * 2 > lines else BINARY
    if text.startswith(DUMP_MARKER) or b"\n" + DUMP_MARKER in text:
        return None
    first_line = text[: text.find(b"\n") + 1 or None]
    if first_line.startswith((b'{"', b'{ "', b"[{")) and (verdict := _judge_json_line(first_line, log_name)):
        return verdict
    opens_with_entry = count_entries(first_line)[0] > 0
    if not opens_with_entry and (verdict := _judge_document(text, log_name, count_entries)):
        return verdict
    if log_name:
        return None
    known, lines = count_entries(text)
    # Stacks and other continuations can outnumber the entries by far.
    is_log = known > 0 and known * (50 if opens_with_entry else 4) >= lines
    return None if is_log and not path.endswith(_NEVER_LOGS) else OTHER


def doubt_about(verdict: str | None, head: bytes, *, wanted: bool) -> Doubt | None:
    """What to look for beyond the head. `wanted` says that the user asked for this file whatever it is."""
    if verdict in (MANIFEST, OTHER, CREDENTIAL) and re.search(rb"\bNodeList\b|\bkubeletVersion\b", head):
        # A cluster-info dump in one file lists the nodes and much else before its first log.
        return Doubt(b"\n" + DUMP_MARKER, None)
    if verdict == MANIFEST and wanted:
        return Doubt(credentials.SECRET_OBJECT, CREDENTIAL)
    return None


def _judge_json_line(line: bytes, log_name: bool) -> str | None:
    try:
        value = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        is_object = re.match(_CUT_API_OBJECT, line) is not None
        if not is_object and re.search(rb'"(?:%b)":' % "|".join(_MESSAGE_KEYS).encode(), line):
            return None
    else:
        keys = (value[0] if isinstance(value, list) else value).keys()
        if "auditID" in keys or not (_MESSAGE_KEYS.isdisjoint(keys) or {"apiVersion", "metadata"} <= keys):
            return None
        is_object = any(keys >= shape for shape in _OBJECT_SHAPES)
    if credentials.holds_credential(line, certainly=log_name or is_object):
        return CREDENTIAL
    return MANIFEST if is_object else None


def _judge_document(text: bytes, log_name: bool, count_entries: CountEntries) -> str | None:
    """Judge text that does not open with an entry: a document, perhaps under a title, or a log under either."""
    # Documents indent the text that they embed, so only entries at the margin count.
    margin = re.sub(rb"(?m)^[ \t].*\n?", b"", text)
    known, lines = count_entries(margin)
    if not known and credentials.is_bare_credential(text):
        return CREDENTIAL
    document = _opening_document(text, count_entries)
    if document is None:
        return None
    is_object = re.search(_API_OBJECT, document) is not None
    if credentials.holds_credential(document, certainly=log_name or is_object or known > 0):
        return CREDENTIAL
    is_all = not known and text.count(b"\n") - document.count(b"\n") <= 2 * _MAX_TITLE_LINES
    if is_all and is_object:
        return MANIFEST
    if log_name or known * 2 > lines:
        return None
    return MANIFEST if is_object else OTHER


def _opening_document(text: bytes, count_entries: CountEntries) -> bytes | None:
    for match in re.finditer(_DOCUMENT, text):
        title = text[: match.start()]
        if title.count(b"\n") > _MAX_TITLE_LINES or (title and count_entries(title)[0]):
            break
        if re.search(rb"""(?m)^(?:[\[{]\r?$|(?:- )?["']?[-\w./]+["']? ?[:=])""", match[0]):
            return match[0]
    return None
