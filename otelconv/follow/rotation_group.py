"""Reads one log's files in order, through one converter that passes from each file to the next.

An entry or a line may span a rotation, which is why the converter is passed on. Since a file never says that it is
finished, timeouts decide when its last entry is complete and when a deleted file is given up.
"""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Final

from otelconv.core.probe import SAMPLE_BYTES
from otelconv.core.redaction.checkpoints import REREAD_FROM
from otelconv.follow.deduplicator import KlogDeduplicator
from otelconv.follow.directory import FileVersion, version_of, was_copied_from
from otelconv.follow.rotation_matcher import RotationMatcher
from otelconv.follow.tracked_file import FileRegistry, TrackedFile
from otelconv.pipeline import Converter, Pipeline
from otelconv.sources.compression import SUFFIXES
from otelconv.sources.restarts import ContainerLog, container_of
from otelconv.state.logfile import LogFile
from otelconv.state.position import WINDOW

IDLE_SECONDS: Final = 0.3  # An entry that gets no further line for this long is complete.
TIMEOUT_SECONDS: Final = 60.0  # The end of a line, or more text in a deleted file, is awaited this long.
FORGET_SECONDS: Final = 600.0  # A file that has vanished is remembered this long, in case it comes back.
_ACTIVE_SECONDS: Final = 2.0


@dataclass(eq=False)
class RotationGroup:
    """One log: its live file and the files that rotation has made of it."""

    matcher: RotationMatcher
    _deduplicator: KlogDeduplicator
    _registry: FileRegistry
    _pipeline: Pipeline
    _notify: Callable[[str], None]

    def __post_init__(self) -> None:
        self.files = self.matcher.files
        self.unread_bytes = 0
        self.behind_since: float | None = None
        self.active = True  # The log is being written or waits for something, so it is visited at every tick.
        self.awaited = False  # A later run of the same container waits until this one has been read.
        self._resource = self.matcher.matched.writer(self.matcher.live_path, b"").resource
        self.container = container_of(self._resource)
        self._earlier_runs: list[RotationGroup] = []
        self._caught_up_at = math.inf
        self._versions: list[tuple[str, FileVersion]] = []
        self._due = math.inf

    def container_log(self) -> ContainerLog:
        directory, live_name, modified_ns = self.matcher.directory, self.matcher.live_name, 0
        with suppress(OSError, IndexError):
            modified_ns = os.stat(os.path.join(directory.path, directory.names_of(live_name)[-1])).st_mtime_ns
        return ContainerLog(self._resource, directory.path, live_name, modified_ns)

    def wait_for(self, earlier_runs: list["RotationGroup"]) -> None:
        """Read nothing until each of these logs has once been read to its end."""
        self._earlier_runs = earlier_runs
        for run in earlier_runs:
            run.awaited, run._caught_up_at = True, math.inf

    def needs_visit(self, now: float) -> bool:
        """Return whether a quiet log has changed or has a timeout due. This is all that a quiet log costs."""
        try:
            for path, version in self._versions:
                if version_of(os.stat(path)) != version:
                    return True
        except OSError:
            return True
        return now >= self._due

    def visit(self, share: int, most: int, now: float) -> int:
        """Catch up with the folder, convert up to `share` bytes, and return the number converted.

        A compressed file may take up to `most`, since other logs may be waiting for its decompressor.
        """
        self.active = True
        if not self.matcher.update(now):
            return 0
        self._earlier_runs = [run for run in self._earlier_runs if run.awaited]
        if self._earlier_runs:
            share = most = 0
        taken = 0
        try:
            for tracked in self.files:
                self._resume(tracked)
                allowance = share if tracked.position.stored is None else most
                if tracked.unread and taken < allowance:
                    taken += self._read(tracked, allowance - taken, now)
                if tracked.unread:
                    break
        finally:
            self.matcher.pass_copies()
        self.unread_bytes = sum(tracked.unread_bytes for tracked in self.files)
        if not self.unread_bytes:
            self.behind_since = None
        elif self.behind_since is None:
            self.behind_since = now
        for tracked in list(self.files):
            if share and not self.unread_bytes:
                self._apply_timeouts(tracked, now)
            self._registry.rest(tracked)
        if self.awaited and share and not self.unread_bytes:
            # The last entry is sent only once it is idle, but a run that is still written must not block for ever.
            self._caught_up_at = min(self._caught_up_at, now)
            self.awaited = any(tracked.ends for tracked in self.files) and now - self._caught_up_at <= IDLE_SECONDS
        self._plan_next_visit(now)
        return taken

    def finish(self) -> None:
        """Send all unfinished text, since no later run will."""
        for tracked in self.files:
            if tracked.converter is not None:
                tracked.converter.finish()

    def _resume(self, tracked: TrackedFile) -> None:
        """Recreate a file's converter from its checkpoint, if it has one that is not in use yet."""
        if (checkpoint := tracked.position.converter) is not None:
            if REREAD_FROM in checkpoint and (file := self._file_of(tracked)):
                text = file.read_at(checkpoint[REREAD_FROM], checkpoint["offset"] - checkpoint[REREAD_FROM])
                checkpoint = self._pipeline.reread(checkpoint, self.matcher.filter.with_line_feeds(file, text))
            tracked.converter = self._pipeline.resume(checkpoint)
            tracked.position = tracked.position._replace(converter=None)

    def _read(self, tracked: TrackedFile, length: int, now: float) -> int:
        file = self._file_of(tracked)
        if file is None:
            tracked.version = None
            return 0
        if not file.plain and not self._registry.may_decompress(tracked):
            return 0
        repeated = self._deduplicator.repeated_bytes(tracked, file, now)
        if repeated is None:
            return 0
        offset = tracked.offset
        with_line_feeds = partial(self.matcher.filter.with_line_feeds, file)
        samples = [*map(with_line_feeds, _samples(file))] if tracked.converter is None and not repeated else []
        # A file's first line is judged whole.
        length = length if offset else max(length, WINDOW)
        data = tracked.read(file, min(length, repeated or length))
        if data is None:
            return 0
        data = with_line_feeds(data)
        if data.endswith(b"\n"):
            tracked.position = tracked.position._replace(mid_line=False)
        self._registry.touch(tracked)
        if file.failure and not tracked.unread:
            self._notify(f"could not read all of {tracked.position.path}: {file.failure}")
        if repeated or not data:
            return len(data)
        if tracked.converter is not None:
            self._pipeline.feed(tracked.converter, data)
        elif offset or not self._take_over(tracked, data):
            tracked.converter = self._start(tracked, file, *samples)
            tracked.converter.offset = offset
            self._pipeline.feed(tracked.converter, data)
        return len(data)

    def _start(self, tracked: TrackedFile, file: LogFile, head: bytes, tail: bytes) -> Converter:
        writer = self.matcher.matched.writer(self.matcher.live_path, head)
        is_live = time.time() - file.status.st_mtime < TIMEOUT_SECONDS
        modified_ns = None if is_live else file.status.st_mtime_ns
        return self._pipeline.start(writer, tracked.position.path, head, tail, modified_ns)

    def _take_over(self, tracked: TrackedFile, data: bytes) -> bool:
        """Feed a file's first text to the converter of the file before, since an entry may span the two."""
        earlier = self.files[: self.files.index(tracked)]
        previous = next((other for other in reversed(earlier) if other.converter is not None), None)
        if previous is None or previous.converter is None:
            return False
        converter, position = previous.converter, previous.position
        first_line, joined = data[: data.find(b"\n") + 1 or None], b""
        if position.mid_line and self._is_continued(previous, first_line):
            joined = first_line
            self._pipeline.feed(converter, joined)
        elif position.mid_line and previous.gone_at is None and position.stored is None:
            return False  # The writer may still have the earlier file open, and finish the line there.
        converter.open_file(tracked.position.path)
        converter.offset = len(joined)
        self._pipeline.feed(converter, data[len(joined) :])
        tracked.converter = converter
        previous.converter = None
        self._end_line(previous)
        return True

    def _is_continued(self, previous: TrackedFile, first_line: bytes) -> bool:
        """Whether a rotation has cut a line in two. If none was seen to truncate, the files have to show it."""
        if previous.position.truncated:
            return True
        head = last_line = b""
        with suppress(OSError):  # The next file's position has already moved, so its text must be fed.
            if file := self._file_of(previous):
                if file.plain and was_copied_from(file.path, self.matcher.live_path):
                    return True
                back = min(previous.offset, WINDOW)
                head = file.read_at(0, WINDOW)
                last_line = file.read_at(previous.offset - back, back).rpartition(b"\n")[2]
        has_entry = self.matcher.filter.has_entry
        is_cut_in_header = bool(last_line) and not has_entry(last_line) and has_entry(last_line + first_line)
        return is_cut_in_header or (has_entry(head) and not has_entry(first_line))

    def _file_of(self, tracked: TrackedFile) -> LogFile | None:
        return self._registry.open(tracked, tracked.listed.path) if tracked.listed else tracked.file

    def _end_line(self, tracked: TrackedFile) -> None:
        """Record that the file has no unfinished text any more."""
        tracked.ends.clear()
        tracked.position = tracked.position._replace(mid_line=False)
        self._registry.touch(tracked)

    def _apply_timeouts(self, tracked: TrackedFile, now: float) -> None:
        """Apply the timeouts to a file that has been read to its end."""
        abandoned = now - tracked.grew_at >= TIMEOUT_SECONDS
        if tracked.converter is not None and tracked.converter.unfinished:
            if abandoned:
                tracked.converter.finish()
                self._end_line(tracked)
            else:
                self._flush(tracked, tracked.converter, now)
        if abandoned and tracked.listed is None and tracked.gone_at is None:
            self._registry.close(tracked)
            tracked.gone_at = now
        if abandoned and tracked.converter is not None and (tracked.listed is None or tracked is not self.files[-1]):
            tracked.converter = None
            self._end_line(tracked)
        memory = FORGET_SECONDS if tracked.position.distinctive else 0
        if tracked.gone_at is not None and tracked.converter is None and now - tracked.gone_at >= memory:
            self._registry.forget(tracked)

    def _flush(self, tracked: TrackedFile, converter: Converter, now: float) -> None:
        """Send the entries that have had no further line for IDLE_SECONDS."""
        if not tracked.ends or tracked.ends[-1][1] != tracked.offset:
            tracked.ends.append((tracked.grew_at, tracked.offset))
        idle = [offset for seen_at, offset in tracked.ends if now - seen_at >= IDLE_SECONDS]
        if idle:
            converter.flush(idle[-1])
            self._registry.touch(tracked)
        for _ in idle:
            tracked.ends.popleft()

    def _plan_next_visit(self, now: float) -> None:
        listing = self.matcher.listing
        versions = [
            (each.path, each.version) for each in listing if each is listing[-1] or not each.name.endswith(SUFFIXES)
        ]
        self.active = bool(self.unread_bytes) or self.awaited or versions != self._versions
        self._versions, self._due = versions, math.inf
        for tracked in self.files:
            if tracked.gone_at is not None:
                self._due = min(self._due, tracked.gone_at + FORGET_SECONDS)
            elif tracked.listed is None or tracked.version is None:
                self.active = True
            if now - tracked.grew_at < _ACTIVE_SECONDS:
                self.active = True
            is_current = tracked is self.files[-1] and tracked.listed is not None
            if tracked.converter is not None and (tracked.converter.unfinished or not is_current):
                self._due = min(self._due, tracked.grew_at + TIMEOUT_SECONDS, now if tracked.ends else math.inf)


def _samples(file: LogFile) -> tuple[bytes, bytes]:
    """Return the head and tail from which a new converter takes its year and its writer's name."""
    if not file.plain:
        return file.read_at(0, SAMPLE_BYTES), b""
    size = file.status.st_size
    tail = file.read_at(size - SAMPLE_BYTES, SAMPLE_BYTES) if size > SAMPLE_BYTES else b""
    return file.read_at(0, min(size, SAMPLE_BYTES)), tail
