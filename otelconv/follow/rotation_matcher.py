"""Work out which of a log's files holds which track, whatever has happened since the last look.

No kind of rotation is recognised as such. A track stays with its inode while the text there fits its position.
Otherwise it is lost, and goes to an unclaimed file whose text fits: that is its copy, or its compressed self.
What is then left unclaimed is new, unless it is a copy of a file that is still there.

The folder can change at any moment, so all this is only planned, and done if a second look finds nothing moved.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from otelconv.follow.directory import Directory, FileStat
from otelconv.follow.file_filter import FileFilter, MatchedPath, SkippedFile, SkippedFiles
from otelconv.follow.tracked_file import FileRegistry, TrackedFile
from otelconv.sources.compression import SUFFIXES
from otelconv.sources.streams import CUT_SHORT
from otelconv.state.logfile import SIGNATURE_BYTES, LogFile
from otelconv.state.position import WINDOW, Fingerprint, Position


@dataclass(slots=True)
class _Plan:
    placed: dict[str, TrackedFile] = field(default_factory=dict)  # by file name
    lost: list[TrackedFile] = field(default_factory=list)
    moves: list[tuple[FileStat, TrackedFile | None, Position]] = field(default_factory=list)  # None for a new track
    copies: list[tuple[FileStat, Position]] = field(default_factory=list)  # of the live file, each with its end
    rejected: dict[FileStat, SkippedFile] = field(default_factory=dict)


class RotationMatcher:
    def __init__(
        self,
        directory: Directory,
        live_name: str,
        route: MatchedPath,
        register: FileRegistry,
        admission: FileFilter,
        notify: Callable[[str], None],
    ) -> None:
        self.directory = directory
        self.live_name = live_name
        self.family = os.path.join(directory.path, live_name)
        self.route = route
        self.tracks = register.stored.pop(self.family, [])  # oldest first
        for track in self.tracks:
            track.position = track.position._replace(origin=route.origin)  # A batch run leaves none.
        self.members: list[FileStat] = []
        self.rejections = SkippedFiles()
        self._register = register
        self.admission = admission
        self._notify = notify
        self._copies: list[tuple[FileStat, Position]] = []

    def update(self, now: float) -> bool:
        """Return False if the files moved during the look, so that nothing may be read."""
        # Sizes come before the listing: a copy that it does not show will have all that is about to be read.
        members = self.directory.members_of(self.live_name)
        if self.directory.refresh():
            members = self.directory.members_of(self.live_name)
            self.directory.refresh()
        if len(members) != len(self.directory.names_of(self.live_name)):
            return False
        try:
            plan = self._plan(members, now)
            news = plan.moves or plan.rejected or any(track.gone_at is None for track in plan.lost)
            if news and not self._is_still(members, plan, now):
                for track in plan.placed.values():
                    track.stamp = None
                return False
            self._carry_out(members, plan, now)
        except FileNotFoundError:
            return False
        return True

    def pass_copies(self) -> None:
        """After reading: a copy whose end the live file's track has passed is done with, whatever happens next."""
        live = next((track for track in self.tracks if track.member and not track.member.rotation.rotated), None)
        for member, end in self._copies:
            if live is not None and live.offset >= (end.offset or 0):
                track = next((track for track in self.tracks if track.member == member), None)
                track = self._place(member, track, end)
                track.stamp, track.size, track.unread = member.stamp, member.size, False
                self._sort()
        self._copies = []

    def _plan(self, members: list[FileStat], now: float) -> _Plan:
        plan = _Plan()
        by_inode = {member.inode: member for member in members}
        for track in reversed(self.tracks):
            member = None if track.gone_at is not None else by_inode.get(track.position.inode)
            if member and member.name not in plan.placed and self._is_in(track, member, now):
                plan.placed[member.name] = track
            else:
                plan.lost.append(track)
        just_lost = any(track.gone_at is None for track in plan.lost)
        for member in members:
            own = plan.placed.get(member.name)
            if own is None:
                is_open = member.size > 0 and not self.rejections.stands_for(member)
            else:
                # It may be a copy that has grown since, or whose original has now been truncated.
                is_open = member.rotation.rotated and own.is_passed and (own.unread or just_lost)
            if is_open:
                try:
                    with LogFile(member.path) as file:
                        self._judge(member, file, members, plan, now)
                except PermissionError as error:
                    plan.rejected[member] = SkippedFile(error.strerror)
        return plan

    def _is_in(self, track: TrackedFile, member: FileStat, now: float) -> bool:
        # The live file is always checked, as truncating and filling it again can leave its stamp the same.
        if track.stamp == member.stamp and member.rotation.rotated:
            return True
        file = self._register.open(track, member.path)
        return file is not None and track.is_in(file, member.stamp, now)

    def _is_still(self, members: list[FileStat], plan: _Plan, now: float) -> bool:
        if not all(self._is_in(plan.placed[each.name], each, now) for each in members if each.name in plan.placed):
            return False
        self.directory.refresh()
        again = self.directory.members_of(self.live_name)
        return len(again) == len(members) and all(
            (old.name, old.inode) == (new.name, new.inode) and old.size <= new.size
            for old, new in zip(members, again, strict=True)
        )

    def _judge(self, member: FileStat, file: LogFile, members: list[FileStat], plan: _Plan, now: float) -> None:
        head = file.read_at(0, WINDOW)
        # One that is only cut short may still be growing.
        if not head and file.failure and not file.failure.startswith(CUT_SHORT):
            is_wanted = self.admission.covers(self.route, member, file)
            plan.rejected[member] = SkippedFile(file.failure if is_wanted else None)
        is_too_short = file.plain and member.name.endswith(SUFFIXES) and len(head) < SIGNATURE_BYTES
        if not head or is_too_short or _is_being_compressed(member, head, members):
            return
        own = plan.placed.get(member.name)
        if own is None and self._is_read_under_another_name(member):
            plan.rejected[member] = SkippedFile()
            return
        start = Position(
            self.family,
            self.route.path_of(member.name),
            file.status.st_ino,
            file.generation,
            Fingerprint.of(head, 0, b""),
            origin=self.route.origin,
        )
        if track := self._track_in(member, file, own, plan, now):
            moved = track.position._replace(family=self.family, inode=start.inode, generation=start.generation)
            plan.moves.append((member, track, file.restate(moved)))
        elif own is not None and not own.unread:
            pass
        elif end := self._end_of_copy(member, file, members, plan):
            plan.copies.append((member, file.restate(start._replace(text=end, copy=True))))
        elif own is not None and not own.position.copy:
            pass
        elif not self.admission.covers(self.route, member, file):
            plan.rejected[member] = SkippedFile()
        elif rejection := self.admission.examine(self.route, file, known_log=bool(self.tracks or plan.moves)):
            plan.rejected[member] = rejection
        else:
            plan.moves.append((member, None, start))

    def _is_read_under_another_name(self, member: FileStat) -> bool:
        track = self._register.with_inode(member.inode)
        with suppress(OSError):
            if track and track.member and track.member.path != member.path:
                return os.path.samefile(track.member.path, member.path)
        return False

    def _track_in(
        self, member: FileStat, file: LogFile, own: TrackedFile | None, plan: _Plan, now: float
    ) -> TrackedFile | None:
        """The track that has moved into this file: by a rename from another family, or as a copy."""
        taken = [track for _, track, _ in plan.moves]
        renamed = self._register.with_inode(member.inode)
        if renamed and renamed.siblings is not self.tracks and file.is_home_of(renamed.position):
            return renamed if file.holds(renamed.position) else None
        for track in sorted(plan.lost, key=lambda track: (-track.offset, track.position.copy)):
            position = track.position
            # A few lines are no proof, unless the track has only just been lost and the name is a rotated one.
            plausible = position.distinctive or (member.rotation.rotated and track.gone_at is None)
            if track in taken or not plausible or (own and own.offset > track.offset) or not file.holds(position):
                continue
            if position.copy and not file.ends_at(position):
                continue
            if track.file is None or not track.file.plain or not track.is_in_own_file(now):
                return track
            end = Fingerprint.take(track.file.read_at, track.size)
            if end and end.fits(file.read_at):
                return track
        return None

    def _end_of_copy(self, member: FileStat, file: LogFile, members: list[FileStat], plan: _Plan) -> Fingerprint | None:
        """Where the file ends, if it is a copy of the live one, which has not been truncated yet."""
        live = members[-1]
        if not member.rotation.rotated or live.rotation.rotated:
            return None
        with LogFile(live.path) as original:
            if not original.read_at(0, WINDOW).startswith(file.read_at(0, WINDOW)):
                return None
            end = Fingerprint.take(file.read_at, file.text_size())
            if end is None or not end.fits(original.read_at):
                return None
            # Else it may be an earlier log that got no further than the same banner.
            is_later = live.name in plan.placed or file.status.st_mtime_ns >= original.status.st_mtime_ns
            return end if is_later or end.offset >= WINDOW else None

    def _carry_out(self, members: list[FileStat], plan: _Plan, now: float) -> None:
        self.members, self._copies = members, plan.copies
        for track in plan.lost:
            if track.member is not None:
                self._register.touch(track)
            track.member = None
        for member in members:
            if member.name in plan.placed:
                plan.placed[member.name].member = member
        for member, moved, position in plan.moves:
            if replaced := plan.placed.get(member.name):
                self._register.forget(replaced)
            self._place(member, moved, position)
        for member, _ in plan.copies:
            if copy := plan.placed.get(member.name):
                copy.unread, copy.stamp = False, None
        for track in plan.lost:
            if track.member is None and track.gone_at is None:
                self._look_for(track, now)
        for track in self.tracks:
            track.restored = False
        for name, reason in self.rejections.update(members, plan.rejected):
            self._notify(f"not following {self.route.path_of(name)}: {reason}")
        self._sort()
        for member, moved, _ in plan.moves:
            track = next(track for track in self.tracks if track.member is member)
            # If this fails, the file has moved on again, and the next look finds it.
            if self._is_in(track, member, now) and track.file and moved is None:
                track.grew_at -= max(time.time() - track.file.status.st_mtime, 0)

    def _place(self, member: FileStat, track: TrackedFile | None, position: Position) -> TrackedFile:
        track = track or self._register.add(position)
        self._register.move(track, position)
        if track.siblings is not self.tracks:
            if track in track.siblings:
                track.siblings.remove(track)
            self.tracks.append(track)
        track.siblings, track.member, track.gone_at, track.stamp, track.unread = self.tracks, member, None, None, False
        return track

    def _sort(self) -> None:
        """Put the listed tracks in the order of their names. The others keep their places."""
        if len(self.tracks) < 2:
            return
        listed = {track: track.member.rotation for track in self.tracks if track.member}
        in_order = iter(sorted(listed, key=listed.__getitem__))
        self.tracks[:] = [next(in_order) if track in listed else track for track in self.tracks]

    def _look_for(self, track: TrackedFile, now: float) -> None:
        """It may be deleted but still open, or have a name that belongs to no rotation scheme."""
        if track.file is None and (path := self.directory.path_of(track.position.inode)):
            self._register.open(track, path)
        if track.is_in_own_file(now):
            return
        if loss := self._loss_of(track):
            self._notify(f"{track.position.path} {loss}")
        self._register.close(track)
        self._register.touch(track)
        track.gone_at, track.grew_at, track.unread = now, now, False

    def _loss_of(self, track: TrackedFile) -> str | None:
        """Say what may be lost with a file that cannot be found. What was written since the last look is unknown."""
        position = track.position
        if track.unread:
            return f"was truncated or removed, with no copy, before its last {track.unread_bytes} bytes were read"
        if position.gone or position.copy or position.complete or track.is_passed:
            return None
        rest = f"any text after its first {track.offset} bytes is lost"
        if track.restored:
            return f"was deleted, truncated or rotated away while otelconv was stopped; {rest}"
        has_copy = any(other.position.copy and other.member for other in self.tracks)
        return f"was truncated with no copy; {rest}" if position.truncated and not has_copy else None


def _is_being_compressed(member: FileStat, head: bytes, members: list[FileStat]) -> bool:
    stem, suffix = os.path.splitext(member.name)
    original = next((other for other in members if other.name == stem), None) if suffix in SUFFIXES else None
    if original is None:
        return False
    with LogFile(original.path) as file:
        return file.read_at(0, WINDOW).startswith(head)
