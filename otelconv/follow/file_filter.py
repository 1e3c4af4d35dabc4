"""Which files a follower reads: the same as a batch run, less its own log."""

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
    """How the arguments lead to a family."""

    origin: str  # the argument, made absolute
    path: str  # of one of its files or a link to one, as the user sees it
    is_link: bool = False
    named: bool = False  # read whatever it looks like
    names: set[str] = field(default_factory=set)  # the files that were asked for
    every_file: bool = False  # a whole folder was
    later_files: bool = False  # also read its other files, if written since following first began

    def path_of(self, name: str) -> str:
        return shown(self.path if self.is_link else os.path.join(os.path.dirname(self.path), name))

    def writer(self, family: str, head: bytes) -> ResourceHint:
        """Of a link and its target, the one that says more."""
        paths = (self.path, family) if self.is_link else (self.path,)
        return max((writer_of(path, head) for path in paths), key=lambda writer: len(writer.resource))


@dataclass(frozen=True, slots=True)
class SkippedFile:
    reason: str | None = None  # if it is worth telling
    final: bool = False  # more text would not change it


class SkippedFiles:
    """A family's files that are not read. Each is looked at again when it changes."""

    def __init__(self) -> None:
        self._by_name: dict[str, tuple[FileStat, SkippedFile]] = {}

    def stands_for(self, member: FileStat) -> bool:
        then, rejection = self._by_name.get(member.name, (None, SkippedFile()))
        if then is None or then.inode != member.inode:
            return False
        return then.stamp == member.stamp or (rejection.final and member.size >= then.size)

    def update(self, members: list[FileStat], new: dict[FileStat, SkippedFile]) -> list[tuple[str, str]]:
        """Return the names and reasons that have not been told yet."""
        if not new:
            return []
        told = {(then.inode, rejection.reason) for then, rejection in self._by_name.values()}
        self._by_name = {each.name: self._by_name[each.name] for each in members if each.name in self._by_name}
        self._by_name.update((member.name, (member, rejection)) for member, rejection in new.items())
        reasons = ((member, rejection.reason) for member, rejection in new.items())
        return [(member.name, reason) for member, reason in reasons if reason and (member.inode, reason) not in told]

    def clear(self) -> None:
        self._by_name.clear()


class FileFilter:
    def __init__(self, policy: LogPolicy, since_ns: int) -> None:
        self._policy = policy
        self._since_ns = since_ns

    def has_entry(self, text: bytes) -> bool:
        return self._policy.count_entries(text)[0] > 0

    def with_line_feeds(self, file: LogFile, text: bytes) -> bytes:
        """Return some of a file's text with LF for each CR, if the file's lines end in CR alone."""
        if b"\r" not in text or b"\n" in file.read_at(0, WINDOW):
            return text
        # Going back in a compressed file means decompressing it again, so only the start that it keeps is used.
        head = file.read_at(0, triage.SAMPLE_BYTES if file.plain else WINDOW)
        return text.replace(b"\r", b"\n") if triage.ends_lines_with_cr(head, self._policy.count_entries) else text

    def covers(self, route: MatchedPath, member: FileStat, file: LogFile) -> bool:
        """Whether the arguments take in this file."""
        if self._policy.is_excluded(route.path_of(member.name)):
            return False
        if route.every_file or member.name in route.names:
            return True
        return route.later_files and file.status.st_mtime_ns >= self._since_ns

    def examine(self, route: MatchedPath, file: LogFile, *, known_log: bool) -> SkippedFile | None:
        """None for a log to read. `known_log` says that the file continues one."""
        head = file.read_at(0, triage.SAMPLE_BYTES)
        verdict = self._what_else(route, file, head)
        wanted = known_log or route.named or self._policy.is_included(route.path_of(os.path.basename(file.path)))
        if self._policy.is_read(verdict, wanted=wanted, growing=True):
            return None
        doubt = triage.doubt_about(verdict, file.path, head, wanted=False) if file.plain else None
        if doubt and re.search(doubt.pattern, file.read_at(max(file.status.st_size - len(head), 0), len(head))):
            return None
        is_worth_telling = wanted or verdict == triage.CREDENTIAL
        return SkippedFile(verdict if is_worth_telling else None, final=len(head) == triage.SAMPLE_BYTES and not doubt)

    def _what_else(self, route: MatchedPath, file: LogFile, head: bytes) -> str | None:
        if identity_of(file.status) in self._policy.own_streams or _is_own_log(head):
            return OWN_LOG
        if is_archive(head):
            return ARCHIVE
        location, target = (os.path.abspath(route.path), file.path) if route.is_link else (file.path, None)
        return self._policy.why_not_log(location, target, self.with_line_feeds(file, head))


def _is_own_log(head: bytes) -> bool:
    """By most of its lines, so that a log which quotes the mark, or shares a file with ours, is still read."""
    lines = head.splitlines() if OWN_LOG_MARK in head else []
    return 2 * sum(OWN_LOG_MARK in line for line in lines) > len(lines)
