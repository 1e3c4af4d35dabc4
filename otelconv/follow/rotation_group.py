"""Read one log: its files in order, through one converter that is handed from each to the next."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Final

from otelconv.core.probe import SAMPLE_BYTES
from otelconv.core.redaction.checkpoints import REREAD_FROM
from otelconv.follow.births import was_copied_from
from otelconv.follow.directory import FileVersion, stamp_of
from otelconv.follow.repeats import Repeats
from otelconv.follow.rotation_matcher import RotationMatcher
from otelconv.follow.tracked_file import FileRegistry, TrackedFile
from otelconv.pipeline import Converter, Pipeline
from otelconv.sources.compression import SUFFIXES
from otelconv.sources.restarts import ContainerRun, container_of
from otelconv.state.logfile import LogFile
from otelconv.state.position import WINDOW

IDLE_SECONDS: Final = 0.3  # an entry that has got no further line for this long is complete
PATIENCE_SECONDS: Final = 60.0  # for the end of a line, and for more text in a deleted file
MEMORY_SECONDS: Final = 600.0  # for a file that has vanished to come back
_WATCHFUL_SECONDS: Final = 2.0


class RotationGroup:
    def __init__(
        self,
        placement: RotationMatcher,
        repeats: Repeats,
        register: FileRegistry,
        pipeline: Pipeline,
        notify: Callable[[str], None],
    ) -> None:
        self.placement = placement
        self.tracks = placement.tracks
        self.unread_bytes = 0
        self.behind_since: float | None = None
        self.watchful = True  # it is being written, or waits for something, so it is visited at every tick
        self.awaited = False  # A later run of the same container waits until this one has been read.
        self._resource = placement.route.writer(placement.family, b"").resource
        self.container = container_of(self._resource)
        self._earlier_runs: list[RotationGroup] = []
        self._caught_up_at = math.inf
        self._repeats = repeats
        self._register = register
        self._pipeline = pipeline
        self._notify = notify
        self._stamps: list[tuple[str, FileVersion]] = []
        self._due = math.inf

    def container_run(self) -> ContainerRun:
        directory, live_name, modified_ns = self.placement.directory, self.placement.live_name, 0
        with suppress(OSError, IndexError):
            modified_ns = os.stat(os.path.join(directory.path, directory.names_of(live_name)[-1])).st_mtime_ns
        return ContainerRun(self._resource, directory.path, live_name, modified_ns)

    def wait_for(self, earlier_runs: list["RotationGroup"]) -> None:
        """Read nothing until each of these logs has once been read to its end."""
        self._earlier_runs = earlier_runs
        for run in earlier_runs:
            run.awaited, run._caught_up_at = True, math.inf

    def needs_visit(self, now: float) -> bool:
        """All that a quiet log costs."""
        try:
            for path, stamp in self._stamps:
                if stamp_of(os.stat(path)) != stamp:
                    return True
        except OSError:
            return True
        return now >= self._due

    def visit(self, share: int, most: int, now: float) -> int:
        """Catch up with the folder and convert `share` bytes. Return how many.

        A compressed file gets `most`, since other logs may be waiting for its decompressor.
        """
        self.watchful = True
        if not self.placement.update(now):
            return 0
        self._earlier_runs = [run for run in self._earlier_runs if run.awaited]
        if self._earlier_runs:
            share = most = 0
        taken = 0
        try:
            for track in self.tracks:
                self._resume(track)
                allowance = share if track.position.stored is None else most
                if track.unread and taken < allowance:
                    taken += self._read(track, allowance - taken, now)
                if track.unread:
                    break
        finally:
            self.placement.pass_copies()
        self.unread_bytes = sum(track.unread_bytes for track in self.tracks)
        if not self.unread_bytes:
            self.behind_since = None
        elif self.behind_since is None:
            self.behind_since = now
        for track in list(self.tracks):
            if share and not self.unread_bytes:
                self._wind_down(track, now)
            self._register.rest(track)
        if self.awaited and share and not self.unread_bytes:
            # The last entry is sent only once it is idle, but a run that is still written must not block for ever.
            self._caught_up_at = min(self._caught_up_at, now)
            self.awaited = any(track.ends for track in self.tracks) and now - self._caught_up_at <= IDLE_SECONDS
        self._plan_next_visit(now)
        return taken

    def finish(self) -> None:
        """Put out all unfinished text, as no later run will."""
        for track in self.tracks:
            if track.converter is not None:
                track.converter.finish()

    def _resume(self, track: TrackedFile) -> None:
        if (checkpoint := track.position.converter) is not None:
            if REREAD_FROM in checkpoint and (file := self._file_of(track)):
                text = file.read_at(checkpoint[REREAD_FROM], checkpoint["offset"] - checkpoint[REREAD_FROM])
                checkpoint = self._pipeline.reread(checkpoint, self.placement.admission.with_line_feeds(file, text))
            track.converter = self._pipeline.resume(checkpoint)
            track.position = track.position._replace(converter=None)

    def _read(self, track: TrackedFile, length: int, now: float) -> int:
        file = self._file_of(track)
        if file is None:
            track.stamp = None
            return 0
        if not file.plain and not self._register.may_decompress(track):
            return 0
        repeated = self._repeats.repeated_bytes(track, file, now)
        if repeated is None:
            return 0
        offset = track.offset
        with_line_feeds = partial(self.placement.admission.with_line_feeds, file)
        survey = [*map(with_line_feeds, _survey(file))] if track.converter is None and not repeated else []
        # A file's first line is judged whole.
        length = length if offset else max(length, WINDOW)
        data = track.read(file, min(length, repeated or length))
        if data is None:
            return 0
        data = with_line_feeds(data)
        if data.endswith(b"\n"):
            track.position = track.position._replace(mid_line=False)
        self._register.touch(track)
        if file.failure and not track.unread:
            self._notify(f"could not read all of {track.position.path}: {file.failure}")
        if repeated or not data:
            return len(data)
        if track.converter is not None:
            self._pipeline.feed(track.converter, data)
        elif offset or not self._take_over(track, data):
            track.converter = self._start(track, file, *survey)
            track.converter.offset = offset
            self._pipeline.feed(track.converter, data)
        return len(data)

    def _start(self, track: TrackedFile, file: LogFile, head: bytes, tail: bytes) -> Converter:
        writer = self.placement.route.writer(self.placement.family, head)
        is_live = time.time() - file.status.st_mtime < PATIENCE_SECONDS
        return self._pipeline.start(
            writer, track.position.path, head, tail, None if is_live else file.status.st_mtime_ns
        )

    def _take_over(self, track: TrackedFile, data: bytes) -> bool:
        """Feed a file's first text to the converter of the file before, since an entry may span the two."""
        earlier = self.tracks[: self.tracks.index(track)]
        previous = next((other for other in reversed(earlier) if other.converter is not None), None)
        if previous is None or previous.converter is None:
            return False
        converter, position = previous.converter, previous.position
        first_line, joined = data[: data.find(b"\n") + 1 or None], b""
        if position.mid_line and self._is_continued(previous, first_line):
            joined = first_line
            self._pipeline.feed(converter, joined)
        elif position.mid_line and previous.gone_at is None and position.stored is None:
            return False  # Its writer still has it open, perhaps.
        converter.open_file(track.position.path)
        converter.offset = len(joined)
        self._pipeline.feed(converter, data[len(joined) :])
        track.converter = converter
        self._retire(previous)
        return True

    def _is_continued(self, previous: TrackedFile, first_line: bytes) -> bool:
        """Whether a rotation has cut a line in two. If none was seen to truncate, the files have to show it."""
        if previous.position.truncated:
            return True
        head = last_line = b""
        with suppress(OSError):  # The next file's position has already moved, so its text must be fed.
            if file := self._file_of(previous):
                if file.plain and was_copied_from(file.path, self.placement.family):
                    return True
                back = min(previous.offset, WINDOW)
                head = file.read_at(0, WINDOW)
                last_line = file.read_at(previous.offset - back, back).rpartition(b"\n")[2]
        has_entry = self.placement.admission.has_entry
        is_cut_in_header = bool(last_line) and not has_entry(last_line) and has_entry(last_line + first_line)
        return is_cut_in_header or (has_entry(head) and not has_entry(first_line))

    def _file_of(self, track: TrackedFile) -> LogFile | None:
        return self._register.open(track, track.member.path) if track.member else track.file

    def _retire(self, track: TrackedFile) -> None:
        track.converter = None
        track.ends.clear()
        track.position = track.position._replace(mid_line=False)
        self._register.touch(track)

    def _wind_down(self, track: TrackedFile, now: float) -> None:
        """Do what is due in a track that has been read to its end."""
        abandoned = now - track.grew_at >= PATIENCE_SECONDS
        if track.converter is not None and track.converter.unfinished:
            if abandoned:
                track.converter.finish()
                track.ends.clear()
                track.position = track.position._replace(mid_line=False)
                self._register.touch(track)
            else:
                self._flush(track, track.converter, now)
        if abandoned and track.member is None and track.gone_at is None:
            self._register.close(track)
            track.gone_at = now
        if abandoned and track.converter is not None and (track.member is None or track is not self.tracks[-1]):
            self._retire(track)
        memory = MEMORY_SECONDS if track.position.distinctive else 0
        if track.gone_at is not None and track.converter is None and now - track.gone_at >= memory:
            self._register.forget(track)

    def _flush(self, track: TrackedFile, converter: Converter, now: float) -> None:
        if not track.ends or track.ends[-1][1] != track.offset:
            track.ends.append((track.grew_at, track.offset))
        idle = [offset for seen_at, offset in track.ends if now - seen_at >= IDLE_SECONDS]
        if idle:
            converter.flush(idle[-1])
            self._register.touch(track)
        for _ in idle:
            track.ends.popleft()

    def _plan_next_visit(self, now: float) -> None:
        members = self.placement.members
        stamps = [(each.path, each.stamp) for each in members if each is members[-1] or not _is_packed(each.name)]
        self.watchful = bool(self.unread_bytes) or self.awaited or stamps != self._stamps
        self._stamps, self._due = stamps, math.inf
        for track in self.tracks:
            if track.gone_at is not None:
                self._due = min(self._due, track.gone_at + MEMORY_SECONDS)
            elif track.member is None or track.stamp is None:
                self.watchful = True
            if now - track.grew_at < _WATCHFUL_SECONDS:
                self.watchful = True
            if track.converter is not None and (track.converter.unfinished or not self._is_current(track)):
                self._due = min(self._due, track.grew_at + PATIENCE_SECONDS, now if track.ends else math.inf)

    def _is_current(self, track: TrackedFile) -> bool:
        return track is self.tracks[-1] and track.member is not None


def _is_packed(name: str) -> bool:
    return name.endswith(SUFFIXES)


def _survey(file: LogFile) -> tuple[bytes, bytes]:
    """The head and tail from which a new converter takes its year and its writer's name."""
    if not file.plain:
        return file.read_at(0, SAMPLE_BYTES), b""
    size = file.status.st_size
    tail = file.read_at(size - SAMPLE_BYTES, SAMPLE_BYTES) if size > SAMPLE_BYTES else b""
    return file.read_at(0, min(size, SAMPLE_BYTES)), tail
