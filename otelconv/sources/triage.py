"""Decides from a file's path and first bytes whether it is a log, since bundles also hold manifests and credentials.

A verdict is None for a log, and otherwise the reason that the user is shown. `count_entries` is the core's test of some
text: it returns the number of lines that start an entry of a known dialect, and the number of all lines.
"""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from otelconv.core.skim import unindented_lines
from otelconv.formats.files import is_converted
from otelconv.sources import credentials
from otelconv.sources.klog_files import KLOG_LEVELS
from otelconv.sources.layouts import DUMP_MARKER, writer_of
from otelconv.sources.rotation import rotation_of

CountEntries = Callable[[bytes], tuple[int, int]]

SAMPLE_BYTES = 1 << 16

BINARY = "binary"
CONVERTED = "converted file"
CREDENTIAL = "credential"
EMPTY = "empty file"
MANIFEST = "manifest or API objects"
OTHER = "not a log"

_LOG_NAME = re.compile(r"(?i)(?:\.logs?|[-_.]logs?\.txt|\.log\.jsonl?)$|^(?:logs?(?:\.txt)?|syslog|messages|dmesg)$")
# Every name that _LOG_NAME, klog or a layout accepts has one of these, and most files of a bundle have none.
_PART_OF_LOG_NAME = re.compile(r"log|\.txt|messages|dmesg|journal|k8s_|info|warning|error|fatal")
# Prose, tables and code can quote any number of log lines.
_NEVER_LOGS = (".md", ".rst", ".html", ".xml", ".csv", ".tsv", ".go", ".py", ".sh", ".js", ".patch", "/timestamp")
# Most logs, and no documents, start with klog's header or with a date and a time.
_PLAINLY_LOG = re.compile(rb"[IWEF]\d{4} \d\d:|\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:")
_KERNEL_LOG = re.compile(rb"\[ *\d+\.\d{6}\] ")
_MESSAGE_KEYS = frozenset({"msg", "message", "MESSAGE", "log", "level", "severity", "auditID", "M"})
_OBJECT_SHAPES = ({"apiVersion"}, {"items"}, {"metadata", "kind"}, {"metadata", "spec"}, {"type", "object"})
_MAX_TITLE_LINES = 3
_TEXT_BYTES = bytes([*range(7, 14), 27, *range(32, 256)])

# This matches consecutive lines of YAML, indented JSON or INI.
_DOCUMENT = (
    rb"""(?m)(?:^(?:[ \t#].*|-(?: .*)?|---.*|\.\.\.|[\[\]{},]*|\[[\w ."-]+\]"""
    rb"""|["']?[A-Za-z_][-\w./]*["']?(?::(?: .*)?| = .*|=\S*))\r?(?:\n|\Z))++"""
)
_DOCUMENT_START = rb"""(?m)^(?:[\[{]\r?$|(?:- )?["']?[-\w./]+["']? ?[:=])"""
_MESSAGE_OR_SEVERITY = (
    rb"""(?i)\b[IWEF]\d{4} \d\d:|\b(?:msg|message|auditID|debug|info|warn|warning|error|stdout|stderr)\b"""
)
_API_OBJECT = rb"""(?m)^[ \t-]*"?api_?[vV]ersion"?: """
_CUT_API_OBJECT = rb"""\[?\{"(?:kind|apiVersion|items|metadata)":(?!.{0,40}audit\.k8s\.io)"""


class DeepScanRule(NamedTuple):
    """A pattern to search for in the rest of a file, and the verdict that holds if it is found."""

    pattern: bytes
    verdict: str | None


def has_log_name(path: str) -> bool:
    if path.endswith(".log"):
        return True
    name = path.rpartition("/")[2]
    if not _PART_OF_LOG_NAME.search(name.lower()):
        return False
    live_name = rotation_of(name).live_name
    return bool(_LOG_NAME.search(live_name) or live_name.endswith(KLOG_LEVELS) or writer_of(path).resource)


def is_named_as_credential(path: str) -> bool:
    return credentials.has_credential_name(path) and not has_log_name(path)


def is_credential_by_name(path: str, head: bytes, count_entries: CountEntries) -> bool:
    return is_named_as_credential(path) and not _is_log_despite_name(path, head, count_entries)


def why_not_log(path: str, head: bytes, count_entries: CountEntries) -> str | None:
    """Return None for a log, else what it is instead. `head` is up to SAMPLE_BYTES of the file's text."""
    log_name = has_log_name(path)
    if (log_name and _PLAINLY_LOG.match(head)) or _KERNEL_LOG.match(head):
        return None
    if not log_name and is_credential_by_name(path, head, count_entries):
        return CREDENTIAL
    if not head:
        return EMPTY
    if is_converted(head):
        return CONVERTED
    # Runs of zeros are padding or the hole that copytruncate leaves, and do not make a file binary.
    text = re.sub(rb"\0{16,}", b"", head).rstrip(b"\0") if b"\0" in head else head
    text = text.lstrip(b"\r\n")
    if len(text[:4096].translate(None, _TEXT_BYTES)) * 32 > max(len(text[:4096]), 128):
        known, lines = count_entries(text)
        return None if log_name and known * 2 > lines else BINARY
    if text.startswith(DUMP_MARKER) or b"\n" + DUMP_MARKER in text:
        return None
    first_line = text[: text.find(b"\n") + 1 or None]
    if first_line.startswith((b'{"', b'{ "', b"[{")) and (verdict := _judge_json_line(first_line, log_name)):
        known, lines = count_entries(text[len(first_line) :]) if log_name else (0, 0)
        return None if known and known * 4 >= lines else verdict
    opens_with_entry = count_entries(first_line)[0] > 0
    if not opens_with_entry and _opens_with_audit_event(text) and not path.endswith(_NEVER_LOGS):
        return None
    if not opens_with_entry and (verdict := _judge_document(text, log_name, count_entries)):
        return verdict
    if log_name:
        return None
    known, lines = count_entries(text)
    # Stacks and other continuations can outnumber the entries by far.
    is_log = known > 0 and known * (50 if opens_with_entry else 4) >= lines
    return None if is_log and not path.endswith(_NEVER_LOGS) else OTHER


def ends_lines_with_cr(head: bytes, count_entries: CountEntries) -> bool:
    """A CR between entries ends a line, but one within a single entry only redraws it, as a progress bar does."""
    if b"\n" in head or b"\r" not in head:
        return False
    known, lines = count_entries(head.replace(b"\r", b"\n"))
    return known > 1 or known == lines == 1


def _is_log_despite_name(path: str, head: bytes, count_entries: CountEntries) -> bool:
    """Whether a file that is named like a credential holds a log, as `external-secrets.txt` may."""
    first_line = head.partition(b"\n")[0]
    if credentials.is_in_credential_folder(path) or path.endswith(_NEVER_LOGS):
        return False
    if not count_entries(first_line)[0]:
        return credentials.is_plain_report(head)
    # A token that is saved with its date can pass for an entry, but has no message or severity.
    if not re.search(_MESSAGE_OR_SEVERITY, first_line):
        return False
    known, lines = count_entries(head)
    return known * 2 > lines or (known > 1 and known * 50 >= lines)


def may_open_dump(head: bytes) -> bool:
    """A cluster-info dump in one file lists the nodes and much else before its first log."""
    return b"NodeList" in head or (b"kubeletVersion" in head and b"items" in head)


def deep_scan_for(verdict: str | None, path: str, head: bytes, *, wanted: bool) -> DeepScanRule | None:
    """Return what to search for beyond the head, if anything. `wanted` says that the user asked for this file."""
    if verdict not in (MANIFEST, OTHER, CREDENTIAL):
        return None
    if may_open_dump(head):
        return DeepScanRule(b"\n" + DUMP_MARKER, None)
    if verdict == MANIFEST and wanted:
        return DeepScanRule(credentials.SECRET_OBJECT, CREDENTIAL)
    if len(head) >= SAMPLE_BYTES and has_log_name(path):
        # A script may print a long document before its first entry.
        return DeepScanRule(rb"\n(?:%b)" % _PLAINLY_LOG.pattern, None)
    return None


def _judge_json_line(line: bytes, log_name: bool) -> str | None:
    """Return a verdict if a file's first line is an API object or a credential rather than a JSON log entry."""
    try:
        value = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        is_object = re.match(_CUT_API_OBJECT, line) is not None
        if not is_object and re.search(rb'"(?:%b)":' % "|".join(_MESSAGE_KEYS).encode(), line):
            return None
    else:
        keys = (value[0] if isinstance(value, list) else value).keys()
        has_metadata = "metadata" in keys and not keys.isdisjoint(("apiVersion", "involvedObject"))
        if "auditID" in keys or not (_MESSAGE_KEYS.isdisjoint(keys) or has_metadata):
            return None
        is_object = has_metadata or any(keys >= shape for shape in _OBJECT_SHAPES)
    if credentials.holds_credential(line, certainly=log_name or is_object):
        return CREDENTIAL
    return MANIFEST if is_object else None


def _opens_with_audit_event(text: bytes) -> bool:
    """Recognise an event that jq or a script has printed again, with other spacing or with sorted keys."""
    if not text.startswith(b"{") or b'"auditID"' not in text:
        return False
    try:
        event, _ = json.JSONDecoder().raw_decode(text.decode(errors="replace"))
    except (ValueError, RecursionError):
        return False
    return "auditID" in event and "stageTimestamp" in event


def _judge_document(text: bytes, log_name: bool, count_entries: CountEntries) -> str | None:
    """Judge text that does not open with an entry: a document, perhaps under a title, or a log under either."""
    # Documents indent the text that they embed, so only unindented entries count.
    margin = unindented_lines(text)
    known, lines = count_entries(margin)
    if not known and credentials.is_bare_credential(text):
        return CREDENTIAL
    document = _opening_document(text, margin, count_entries)
    if document is None:
        return None
    # A log may open by printing a kubeconfig or a Secret. The core masks those as it does further down in a log.
    if known * 2 > lines or (log_name and (known or _other_lines(margin) > 2 * _MAX_TITLE_LINES)):
        return None
    is_object = b"ersion" in document and re.search(_API_OBJECT, document) is not None
    if credentials.holds_credential(document, certainly=log_name or is_object or known > 0):
        return CREDENTIAL
    is_all = not known and (document is text or text.count(b"\n") - document.count(b"\n") <= 2 * _MAX_TITLE_LINES)
    if is_all and is_object:
        return MANIFEST
    if log_name:
        return None
    return MANIFEST if is_object else OTHER


def _other_lines(text: bytes) -> int:
    """Count the lines that could be part of no document, and of no key."""
    return sum(b" " in line and not line.startswith(b"-----") for line in re.sub(_DOCUMENT, b"", text).splitlines())


def _opening_document(text: bytes, margin: bytes, count_entries: CountEntries) -> bytes | None:
    """Return the YAML, JSON or INI document that the text starts with, perhaps after a short title."""
    # Any indented line fits a document, so the others are enough to tell that the text is nothing else.
    if re.fullmatch(_DOCUMENT, margin):
        return text if re.search(_DOCUMENT_START, margin) else None
    for match in re.finditer(_DOCUMENT, text):
        title = text[: match.start()]
        if title.count(b"\n") > _MAX_TITLE_LINES or (title and count_entries(title)[0]):
            break
        if re.search(_DOCUMENT_START, match[0]):
            return match[0]
    return None
