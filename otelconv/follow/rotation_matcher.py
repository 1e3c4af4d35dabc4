"""Works out which file on disk holds the text of each TrackedFile, whatever rotation has done since the last update.

The rules do not depend on the kind of rotation. A tracked file stays with its inode while the text there fits its
position. Otherwise it is lost, and moves to an unclaimed file whose text fits, which is its copy or its compressed
form. A file that is still unclaimed is new, unless it is a copy of the live file.

The folder can change at any moment, so the changes are planned first, and applied only if no file has moved meanwhile.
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
    """The changes that one update will make."""

    placed: dict[str, TrackedFile] = field(default_factory=dict)  # The keys are file names.
    lost: list[TrackedFile] = field(default_factory=list)
    # None stands for a new file.
    moves: list[tuple[FileStat, TrackedFile | None, Position]] = field(default_factory=list)
    # These are copies of the live file, with their ends.
    copies: list[tuple[FileStat, Position]] = field(default_factory=list)
    skipped: dict[FileStat, SkippedFile] = field(default_factory=dict)


@dataclass(eq=False)
class RotationMatcher:
    """Keeps one log's tracked files, oldest first, in step with the files in its folder."""

    directory: Directory
    live_name: str
    matched: MatchedPath
    _registry: FileRegistry
    filter: FileFilter
    _notify: Callable[[str], None]

    def __post_init__(self) -> None:
        self.live_path = os.path.join(self.directory.path, self.live_name)
        self.files = self._registry.stored.pop(self.live_path, [])
        for tracked in self.files:
            tracked.position = tracked.position._replace(origin=self.matched.origin)  # A batch run saves no origin.
        self.listing: list[FileStat] = []
        self.skipped = SkippedFiles()
        self._copies: list[tuple[FileStat, Position]] = []

    def update(self, now: float) -> bool:
        """Match the files again. Return False if they moved meanwhile, in which case nothing may be read."""
        # Sizes are taken before the listing, so a copy that is made later holds all that is about to be read.
        listing = self.directory.listing_of(self.live_name)
        if self.directory.refresh():
            listing = self.directory.listing_of(self.live_name)
            self.directory.refresh()
        if len(listing) != len(self.directory.names_of(self.live_name)):
            return False
        try:
            plan = self._plan(listing, now)
            news = plan.moves or plan.skipped or any(tracked.gone_at is None for tracked in plan.lost)
            if news and not self._is_unchanged(listing, plan, now):
                for tracked in plan.placed.values():
                    tracked.version = None
                return False
            self._apply(listing, plan, now)
        except FileNotFoundError:
            return False
        return True

    def pass_copies(self) -> None:
        """Mark a copy of the live file as read once the live file has been read past the copy's end."""
        live = next((tracked for tracked in self.files if tracked.listed and not tracked.listed.rotation.rotated), None)
        for listed, end in self._copies:
            if live is not None and live.offset >= (end.offset or 0):
                tracked = next((tracked for tracked in self.files if tracked.listed == listed), None)
                tracked = self._place(listed, tracked, end)
                tracked.version, tracked.size, tracked.unread = listed.version, listed.size, False
                self._sort()
        self._copies = []

    def _plan(self, listing: list[FileStat], now: float) -> _Plan:
        plan = _Plan()
        by_inode = {listed.inode: listed for listed in listing}
        for tracked in reversed(self.files):
            listed = None if tracked.gone_at is not None else by_inode.get(tracked.position.inode)
            if listed and listed.name not in plan.placed and self._is_in(tracked, listed, now):
                plan.placed[listed.name] = tracked
            else:
                plan.lost.append(tracked)
        just_lost = any(tracked.gone_at is None for tracked in plan.lost)
        for listed in listing:
            own = plan.placed.get(listed.name)
            if own is None:
                is_unclaimed = listed.size > 0 and not self.skipped.is_skipped(listed)
            else:
                # The file may be a copy that has grown since, or whose original has now been truncated.
                is_unclaimed = listed.rotation.rotated and own.is_passed and (own.unread or just_lost)
            if is_unclaimed:
                try:
                    with LogFile(listed.path, self._registry.exports) as file:
                        self._plan_file(listed, file, listing, plan, now)
                except PermissionError as error:
                    plan.skipped[listed] = SkippedFile(error.strerror)
        return plan

    def _is_in(self, tracked: TrackedFile, listed: FileStat, now: float) -> bool:
        # The live file is always checked, as truncating and filling it again can leave its version the same.
        if tracked.version == listed.version and listed.rotation.rotated:
            return True
        file = self._registry.open(tracked, listed.path)
        return file is not None and tracked.is_in(file, listed.version, now)

    def _is_unchanged(self, listing: list[FileStat], plan: _Plan, now: float) -> bool:
        """Return whether the files are still as they were when the plan was made."""
        if not all(self._is_in(plan.placed[each.name], each, now) for each in listing if each.name in plan.placed):
            return False
        self.directory.refresh()
        again = self.directory.listing_of(self.live_name)
        return len(again) == len(listing) and all(
            (old.name, old.inode) == (new.name, new.inode) and old.size <= new.size
            for old, new in zip(listing, again, strict=True)
        )

    def _plan_file(self, listed: FileStat, file: LogFile, listing: list[FileStat], plan: _Plan, now: float) -> None:
        """Add to the plan what an unclaimed file is: a moved file, a copy, a new log or a file to skip."""
        head = file.read_at(0, WINDOW)
        # A compressed file that is only cut short may still be growing.
        if not head and file.failure and not file.failure.startswith(CUT_SHORT):
            is_wanted = self.filter.covers(self.matched, listed, file)
            plan.skipped[listed] = SkippedFile(file.failure if is_wanted else None)
        is_too_short = file.plain and listed.name.endswith(SUFFIXES) and len(head) < SIGNATURE_BYTES
        if not head or is_too_short or _is_being_compressed(listed, head, listing):
            return
        own = plan.placed.get(listed.name)
        if own is None and self._is_read_under_another_name(listed):
            plan.skipped[listed] = SkippedFile()
            return
        start = Position(
            self.live_path,
            self.matched.path_of(listed.name),
            file.status.st_ino,
            file.generation,
            Fingerprint.of(head, 0, b""),
            origin=self.matched.origin,
        )
        if tracked := self._tracked_in(listed, file, own, plan, now):
            moved = tracked.position._replace(family=self.live_path, inode=start.inode, generation=start.generation)
            plan.moves.append((listed, tracked, file.restate(moved)))
        elif own is not None and not own.unread:
            pass
        elif end := self._end_of_copy(listed, file, listing, plan):
            plan.copies.append((listed, file.restate(start._replace(text=end, copy=True))))
        elif own is not None and not own.position.copy:
            pass
        elif not self.filter.covers(self.matched, listed, file):
            plan.skipped[listed] = SkippedFile()
        elif skip := self.filter.examine(self.matched, file, known_log=bool(self.files or plan.moves)):
            plan.skipped[listed] = skip
        else:
            plan.moves.append((listed, None, start))

    def _is_read_under_another_name(self, listed: FileStat) -> bool:
        tracked = self._registry.with_inode(listed.inode)
        with suppress(OSError):
            if tracked and tracked.listed and tracked.listed.path != listed.path:
                return os.path.samefile(tracked.listed.path, listed.path)
        return False

    def _tracked_in(
        self, listed: FileStat, file: LogFile, own: TrackedFile | None, plan: _Plan, now: float
    ) -> TrackedFile | None:
        """Return the tracked file that has moved here, by a rename from another log or as a copy."""
        taken = [tracked for _, tracked, _ in plan.moves]
        renamed = self._registry.with_inode(listed.inode)
        if renamed and renamed.siblings is not self.files and file.is_home_of(renamed.position):
            return renamed if file.holds(renamed.position) else None
        for tracked in sorted(plan.lost, key=lambda tracked: (-tracked.offset, tracked.position.copy)):
            position = tracked.position
            # A few lines are no proof, unless the file has only just been lost and the name is a rotated one.
            plausible = position.distinctive or (listed.rotation.rotated and tracked.gone_at is None)
            if tracked in taken or not plausible or (own and own.offset > tracked.offset) or not file.holds(position):
                continue
            if position.copy and not file.ends_at(position):
                continue
            if tracked.file is None or not tracked.file.plain or not tracked.is_in_own_file(now):
                return tracked
            end = Fingerprint.take(tracked.file.read_at, tracked.size)
            if end and end.fits(file.read_at):
                return tracked
        return None

    def _end_of_copy(self, listed: FileStat, file: LogFile, listing: list[FileStat], plan: _Plan) -> Fingerprint | None:
        """Return the file's end if it is a copy of the live file, which has not been truncated yet."""
        live = listing[-1]
        if not listed.rotation.rotated or live.rotation.rotated:
            return None
        with LogFile(live.path, self._registry.exports) as original:
            if not original.read_at(0, WINDOW).startswith(file.read_at(0, WINDOW)):
                return None
            end = Fingerprint.take(file.read_at, file.text_size())
            if end is None or not end.fits(original.read_at):
                return None
            # A short, older file may be an earlier log that got no further than the same banner.
            is_later = live.name in plan.placed or file.status.st_mtime_ns >= original.status.st_mtime_ns
            return end if is_later or end.offset >= WINDOW else None

    def _apply(self, listing: list[FileStat], plan: _Plan, now: float) -> None:
        self.listing, self._copies = listing, plan.copies
        for tracked in plan.lost:
            if tracked.listed is not None:
                self._registry.touch(tracked)
            tracked.listed = None
        for listed in listing:
            if listed.name in plan.placed:
                plan.placed[listed.name].listed = listed
        for listed, moved, position in plan.moves:
            if replaced := plan.placed.get(listed.name):
                self._registry.forget(replaced)
            self._place(listed, moved, position)
        for listed, _ in plan.copies:
            if copy := plan.placed.get(listed.name):
                copy.unread, copy.version = False, None
        for tracked in plan.lost:
            if tracked.listed is None and tracked.gone_at is None:
                self._look_for(tracked, now)
        for tracked in self.files:
            tracked.restored = False
        for name, reason in self.skipped.update(listing, plan.skipped):
            self._notify(f"not following {self.matched.path_of(name)}: {reason}")
        self._sort()
        for listed, moved, _ in plan.moves:
            tracked = next(tracked for tracked in self.files if tracked.listed is listed)
            # If this fails, the file has moved on again, and the next look finds it.
            if self._is_in(tracked, listed, now) and tracked.file and moved is None:
                tracked.grew_at -= max(time.time() - tracked.file.status.st_mtime, 0)

    def _place(self, listed: FileStat, tracked: TrackedFile | None, position: Position) -> TrackedFile:
        tracked = tracked or self._registry.add(position)
        self._registry.move(tracked, position)
        if tracked.siblings is not self.files:
            if tracked in tracked.siblings:
                tracked.siblings.remove(tracked)
            self.files.append(tracked)
        tracked.siblings, tracked.listed = self.files, listed
        tracked.gone_at, tracked.version, tracked.unread = None, None, False
        return tracked

    def _sort(self) -> None:
        """Put the listed files in rotation order. The unlisted ones keep their places."""
        if len(self.files) < 2:
            return
        rotations = {tracked: tracked.listed.rotation for tracked in self.files if tracked.listed}
        in_order = iter(sorted(rotations, key=rotations.__getitem__))
        self.files[:] = [next(in_order) if tracked in rotations else tracked for tracked in self.files]

    def _look_for(self, tracked: TrackedFile, now: float) -> None:
        """Find a lost file that is deleted but open, or renamed outside the rotation. Else mark it as gone."""
        if tracked.file is None and (path := self.directory.path_of(tracked.position.inode)):
            self._registry.open(tracked, path)
        if tracked.is_in_own_file(now):
            return
        if loss := self._loss_of(tracked):
            self._notify(f"{tracked.position.path} {loss}")
        self._registry.close(tracked)
        self._registry.touch(tracked)
        tracked.gone_at, tracked.grew_at, tracked.unread = now, now, False

    def _loss_of(self, tracked: TrackedFile) -> str | None:
        """Say what may be lost with a file that cannot be found. What was written since the last look is unknown."""
        position = tracked.position
        if tracked.unread:
            return f"was truncated or removed, with no copy, before its last {tracked.unread_bytes} bytes were read"
        if position.gone or position.copy or position.complete or tracked.is_passed:
            return None
        rest = f"any text after its first {tracked.offset} bytes is lost"
        if tracked.restored:
            return f"was deleted, truncated or rotated away while otelconv was stopped; {rest}"
        has_copy = any(other.position.copy and other.listed for other in self.files)
        return f"was truncated with no copy; {rest}" if position.truncated and not has_copy else None


def _is_being_compressed(listed: FileStat, head: bytes, listing: list[FileStat]) -> bool:
    stem, suffix = os.path.splitext(listed.name)
    original = next((other for other in listing if other.name == stem), None) if suffix in SUFFIXES else None
    if original is None:
        return False
    with LogFile(original.path) as file:
        return file.read_at(0, WINDOW).startswith(head)
