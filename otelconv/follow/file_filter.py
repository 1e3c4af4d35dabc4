"""Chooses which of a log's files are followed. It applies the policy of batch runs, and skips otelconv's own log."""

import os
import re
from dataclasses import dataclass, field
from typing import Final

from otelconv.follow.directory import FileStat
from otelconv.sources import triage
from otelconv.sources.archives import is_archive
from otelconv.sources.layouts import writer_of
from otelconv.sources.local import identity_of
from otelconv.sources.model import ResourceHint
from otelconv.sources.policy import LogPolicy
from otelconv.sources.text import shown
from otelconv.state.logfile import LogFile
from otelconv.state.position import WINDOW
from otelconv.telemetry.own_log import OWN_LOG_MARK

OWN_LOG: Final = "otelconv's own log"
ARCHIVE: Final = "archive"


@dataclass(slots=True)
class MatchedPath:
    """How the PATH arguments lead to a rotation group, and which of its files they ask for."""

    origin: str  # This is the argument as an absolute path.
    path: str  # The user sees this path for one of the files, or for a link to one.
    is_link: bool = False
    named: bool = False  # The files are read whatever they look like.
    names: set[str] = field(default_factory=set)  # These files were asked for by name or pattern.
    every_file: bool = False  # The whole folder was asked for.
    later_files: bool = False  # The log's other files are read too, if written since following first began.

    def path_of(self, name: str) -> str:
        return shown(self.path if self.is_link else os.path.join(os.path.dirname(self.path), name))

    def writer(self, live_path: str, head: bytes) -> ResourceHint:
        """Return the writer that the path or its link's target names, whichever tells more."""
        paths = (self.path, live_path) if self.is_link else (self.path,)
        return max((writer_of(path, head) for path in paths), key=lambda writer: len(writer.resource))


@dataclass(frozen=True, slots=True)
class SkippedFile:
    """The decision not to read a file."""

    reason: str | None = None  # The reason is None if the user need not be told.
    final: bool = False  # More text would not change the decision.


class SkippedFiles:
    """The files of a rotation group that are not read. Each is examined again when it changes."""

    def __init__(self) -> None:
        self._by_name: dict[str, tuple[FileStat, SkippedFile]] = {}

    def is_skipped(self, listed: FileStat) -> bool:
        """Return whether an earlier decision to skip this file still holds."""
        then, skip = self._by_name.get(listed.name, (None, SkippedFile()))
        if then is None or then.inode != listed.inode:
            return False
        return then.version == listed.version or (skip.final and listed.size >= then.size)

    def update(self, listing: list[FileStat], new: dict[FileStat, SkippedFile]) -> list[tuple[str, str]]:
        """Record new decisions, and return the names and reasons that the user has not been told yet."""
        if not new:
            return []
        told = {(then.inode, skip.reason) for then, skip in self._by_name.values()}
        self._by_name = {each.name: self._by_name[each.name] for each in listing if each.name in self._by_name}
        self._by_name.update((listed.name, (listed, skip)) for listed, skip in new.items())
        reasons = ((listed, skip.reason) for listed, skip in new.items())
        return [(listed.name, reason) for listed, reason in reasons if reason and (listed.inode, reason) not in told]


@dataclass(eq=False)
class FileFilter:
    """Applies the log policy to files that may still grow. `since_ns` is when following first began."""

    _policy: LogPolicy
    _since_ns: int

    def has_entry(self, text: bytes) -> bool:
        return self._policy.count_entries(text)[0] > 0

    def with_line_feeds(self, file: LogFile, text: bytes) -> bytes:
        """Return some of a file's text with LF for each CR, if the file's lines end in CR alone."""
        if b"\r" not in text or b"\n" in file.read_at(0, WINDOW):
            return text
        # Going back in a compressed file means decompressing it again, so only the start that it keeps is used.
        head = file.read_at(0, triage.SAMPLE_BYTES if file.plain else WINDOW)
        return text.replace(b"\r", b"\n") if triage.ends_lines_with_cr(head, self._policy.count_entries) else text

    def covers(self, matched: MatchedPath, listed: FileStat, file: LogFile) -> bool:
        """Return whether the PATH arguments ask for this file."""
        if self._policy.is_excluded(matched.path_of(listed.name)):
            return False
        if matched.every_file or listed.name in matched.names:
            return True
        return matched.later_files and file.status.st_mtime_ns >= self._since_ns

    def examine(self, matched: MatchedPath, file: LogFile, *, known_log: bool) -> SkippedFile | None:
        """Return None for a log to read, else why it is skipped. `known_log` says that the file continues a log."""
        head = file.read_at(0, triage.SAMPLE_BYTES)
        verdict = self._what_else(matched, file, head)
        wanted = known_log or matched.named or self._policy.is_included(matched.path_of(os.path.basename(file.path)))
        if self._policy.is_read(verdict, wanted=wanted, growing=True):
            return None
        deep_scan = triage.deep_scan_for(verdict, file.path, head, wanted=False) if file.plain else None
        if deep_scan and re.search(deep_scan.pattern, file.read_at(max(file.status.st_size - len(head), 0), len(head))):
            return None
        is_worth_telling = wanted or verdict == triage.CREDENTIAL
        return SkippedFile(
            verdict if is_worth_telling else None, final=len(head) == triage.SAMPLE_BYTES and not deep_scan
        )

    def _what_else(self, matched: MatchedPath, file: LogFile, head: bytes) -> str | None:
        if identity_of(file.status) in self._policy.own_streams or _is_own_log(head):
            return OWN_LOG
        if is_archive(head):
            return ARCHIVE
        location, target = (os.path.abspath(matched.path), file.path) if matched.is_link else (file.path, None)
        return self._policy.why_not_log(location, target, self.with_line_feeds(file, head), file.is_export)


def _is_own_log(head: bytes) -> bool:
    """Return whether most lines are otelconv's own. A log that only quotes some of them is still read."""
    lines = head.splitlines() if OWN_LOG_MARK in head else []
    return 2 * sum(OWN_LOG_MARK in line for line in lines) > len(lines)
