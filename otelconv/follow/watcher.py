"""Watches the PATH arguments, and creates a rotation group for each log that appears below them.

It polls. While nothing changes, a scan costs one `stat` for each folder and each link. Since a scan of thousands
of folders must be rare, the few in which new logs are likely can be scanned on their own in between.
"""

import heapq
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from otelconv.errors import UsageError
from otelconv.follow.directory import Directory, FileVersion, Kind, version_of
from otelconv.follow.file_filter import MatchedPath, SkippedFiles
from otelconv.follow.rotation_group import RotationGroup
from otelconv.follow.tracked_file import TrackedFile
from otelconv.sources.patterns import has_wildcard, names_files, remainders, split
from otelconv.sources.rotation import rotation_of
from otelconv.sources.text import shown
from otelconv.state.position import Position

_NOT_LOCAL = "--follow reads local files and folders; run without it for "
LIKELY_FOLDERS: Final = 64  # At most this many folders are likely to get new logs for each of the reasons.
_MANY_ENTRIES: Final = 16


class _Goal(NamedTuple):
    """What is wanted at or below a path."""

    origin: str
    # These names are still to match. After the last, a folder stands for all that is in it.
    pattern: tuple[str, ...]
    named: bool
    inside_folder: bool = False


@dataclass(slots=True)
class _Walk:
    """The entries of a folder that have already been matched against one goal."""

    path: str  # This is the path that the user sees.
    seen: set[tuple[str, Kind]] = field(default_factory=set)


def _split(argument: str) -> tuple[str, _Goal]:
    """Return the fixed beginning of an argument, and what to look for there. An existing path is never a pattern."""
    if argument == "-" or "://" in argument:
        raise UsageError(_NOT_LOCAL + shown(argument))
    origin = os.path.abspath(argument)
    if os.path.lexists(argument) or not has_wildcard(argument):
        return argument, _Goal(origin, (), named=True)
    fixed, names = split(argument)
    return fixed, _Goal(origin, tuple(filter(None, names)), names_files(argument))


def _goals_for(name: str, goal: _Goal, kind: Kind) -> list[_Goal]:
    """Return what is wanted at or below one entry of a folder that has `goal`."""
    if goal.pattern:
        return [goal._replace(pattern=rest) for rest in remainders(goal.pattern, name, is_folder=kind == "folder")]
    return [] if name == ".git" else [goal._replace(named=False, inside_folder=True)]


class PathWatcher:
    """Owns the watched folders and the rotation groups in them."""

    def __init__(
        self,
        arguments: Sequence[str],
        new_group: Callable[[Directory, str, MatchedPath], RotationGroup],
        is_excluded: Callable[[str], bool],
        state_folder: str | None,
        notify: Callable[[str], None],
    ) -> None:
        self._new_group = new_group
        self._is_excluded = is_excluded
        self._state_folder = state_folder and os.path.realpath(state_folder)
        self._notify = notify
        # This maps each argument, and each link below one, to the last seen version of its target.
        self._targets: dict[tuple[str, _Goal], FileVersion | None] = dict.fromkeys(map(_split, arguments))
        self._arguments = list(self._targets)
        self._directories: dict[str, Directory] = {}
        self._walks: defaultdict[Directory, dict[_Goal, _Walk]] = defaultdict(dict)
        self._groups: defaultdict[Directory, dict[str, RotationGroup]] = defaultdict(dict)
        self._changed: dict[Directory, None] = {}
        self._likely: dict[Directory, None] = {}
        self._unreadable: set[Directory] = set()
        self._woken: list[RotationGroup] = []
        for path, _ in self._targets:
            if not os.path.exists(path or "."):
                notify(f"{shown(path)} does not exist; waiting for it")
            elif not (os.path.isdir(path or ".") or os.path.isfile(path)):
                raise UsageError(_NOT_LOCAL + shown(path))

    @property
    def groups(self) -> list[RotationGroup]:
        return [group for groups in self._groups.values() for group in groups.values()]

    @property
    def scan_cost(self) -> int:
        return len(self._targets) + len(self._directories)

    def files_of(self, directory: Directory, live_name: str) -> list[TrackedFile]:
        group = self._groups[directory].get(live_name)
        return group.files if group else []

    def restore(self, positions: Sequence[Position]) -> None:
        """Recreate the groups of saved positions that a scan may not find, such as a link's former target."""
        origins = {goal.origin for _, goal in self._arguments}
        for position in positions:
            if position.origin in origins and position.origin and not self._is_excluded(position.path):
                folder, name = os.path.split(position.path)
                rotation = rotation_of(name)
                is_link = os.path.join(os.path.realpath(folder), rotation.live_name) != position.family
                matched = MatchedPath(position.origin, position.path, is_link)
                self._group(position.family, matched).matcher.matched.later_files |= is_link or not rotation.rotated

    def scan(self) -> list[RotationGroup]:
        """Return the groups that are new, or whose files have other names now."""
        woken = self._scan(list(self._directories.values()), list(self._targets))
        self._choose_likely_folders()
        return woken

    def scan_likely_folders(self) -> list[RotationGroup]:
        """Do as `scan` does, but only for the folders in which new logs are likely."""
        return self._scan(list(self._likely), self._arguments[:LIKELY_FOLDERS])

    def _choose_likely_folders(self) -> None:
        """Choose the arguments, the largest folders, and those that changed last. A folder that changes is added.

        Empty folders are ranked apart, because a pod's stays empty for as long as its image is pulled.
        """
        existing = [each for each in self._directories.values() if each.exists]
        named = (self._directories.get(os.path.realpath(path)) for path, _ in self._arguments[:LIKELY_FOLDERS])
        large = [each for each in existing if len(each.entries) >= _MANY_ENTRIES]
        empty = [each for each in existing if not each.entries]
        self._likely = dict.fromkeys(
            [
                *filter(None, named),
                *heapq.nlargest(LIKELY_FOLDERS, large, key=lambda each: len(each.entries)),
                *heapq.nlargest(LIKELY_FOLDERS, existing, key=lambda each: each.changed_ns),
                *heapq.nlargest(LIKELY_FOLDERS, empty, key=lambda each: each.changed_ns),
            ]
        )

    def _scan(self, directories: list[Directory], targets: list[tuple[str, _Goal]]) -> list[RotationGroup]:
        for directory in directories:
            self._refresh(directory)
        for path, goal in targets:
            self._check_target(path, goal)
        while self._changed:
            directory = next(iter(self._changed))
            del self._changed[directory]
            self._likely[directory] = None
            for goal, walk in list(self._walks.get(directory, {}).items()):
                self._walk(directory, goal, walk)
            for live_name, group in self._groups.get(directory, {}).items():
                if directory.names_of(live_name) != [listed.name for listed in group.matcher.listing]:
                    self._woken.append(group)
        woken, self._woken = self._woken, []
        return woken

    def prune(self) -> list[RotationGroup]:
        """Forget what no longer exists, and return the groups among that. Call it right after a scan."""
        ended = []
        for path, directory in list(self._directories.items()):
            groups = self._groups.get(directory, {})
            for live_name, group in list(groups.items()):
                if not group.files and not directory.names_of(live_name):
                    ended.append(groups.pop(live_name))
            if not (groups or directory.exists or directory in self._unreadable or self._is_listed(path)):
                del self._directories[path]
                self._likely.pop(directory, None)
                self._groups.pop(directory, None)
                self._walks.pop(directory, None)
        arguments = set(self._arguments)
        for key, target in list(self._targets.items()):
            if target is None and key not in arguments and not self._is_listed(key[0]):
                del self._targets[key]
        return ended

    def _is_listed(self, path: str) -> bool:
        """Return whether the parent folder still lists this path, and so would not report it as new again."""
        folder, name = os.path.split(path)
        parent = self._directories.get(os.path.realpath(folder))
        return parent is not None and not parent.entries.isdisjoint({(name, "folder"), (name, "link")})

    def _refresh(self, directory: Directory) -> None:
        try:
            directory.refresh()
        except OSError as error:
            if directory not in self._unreadable:
                self._notify(f"cannot list {shown(directory.path)}: {error.strerror}; trying on")
            self._unreadable.add(directory)
        else:
            self._unreadable.discard(directory)

    def _directory(self, path: str) -> Directory:
        if path not in self._directories:
            self._directories[path] = Directory(path, self._changed.setdefault)
            self._refresh(self._directories[path])
        return self._directories[path]

    def _check_target(self, path: str, goal: _Goal) -> None:
        """Follow an argument or a link, if its target has changed since the last scan."""
        try:
            status = os.stat(path or ".")
        except OSError:
            self._targets[path, goal] = None
            return
        if self._targets.get((path, goal)) == version_of(status):
            return
        self._targets[path, goal] = version_of(status)
        target = os.path.realpath(path)
        if stat.S_ISREG(status.st_mode):
            self._add_file(path, target, goal, is_link=os.path.islink(path))
        elif stat.S_ISDIR(status.st_mode):
            parent = os.path.realpath(os.path.dirname(path))
            leads_upwards = goal.inside_folder and os.path.commonpath([parent, target]) == target
            if not leads_upwards:
                self._add_folder(path, target, goal)

    def _walk(self, directory: Directory, goal: _Goal, walk: _Walk) -> None:
        new, walk.seen = directory.entries - walk.seen, directory.entries
        for name, kind in sorted(new):
            path, target = os.path.join(walk.path, name), os.path.join(directory.path, name)
            for inner in _goals_for(name, goal, kind):
                if kind == "link":
                    self._check_target(path, inner)
                elif kind == "folder":
                    self._add_folder(path, target, inner)
                else:
                    self._add_file(path, target, inner, is_link=False)

    def _is_wanted(self, path: str, target: str) -> bool:
        in_state = self._state_folder is not None and f"{target}/".startswith(f"{self._state_folder}/")
        return not in_state and not self._is_excluded(shown(path))

    def _add_folder(self, path: str, target: str, goal: _Goal) -> None:
        if self._is_wanted(path, target):
            directory = self._directory(target)
            if goal not in self._walks[directory]:
                self._walks[directory][goal] = _Walk(path)
                self._changed[directory] = None

    def _add_file(self, path: str, target: str, goal: _Goal, *, is_link: bool) -> None:
        if goal.pattern or not self._is_wanted(path, target):
            return
        folder, name = os.path.split(target)
        rotation = rotation_of(name)
        matcher = self._group(os.path.join(folder, rotation.live_name), MatchedPath(goal.origin, path, is_link)).matcher
        matched = matcher.matched
        before = matched.named, matched.every_file, matched.later_files, len(matched.names)
        if matched.is_link and not is_link:
            matched.origin, matched.path, matched.is_link = goal.origin, path, False
        matched.named |= goal.named
        matched.later_files |= is_link or not rotation.rotated
        if goal.inside_folder and not is_link:
            matched.every_file = True
        else:
            matched.names.add(name)
        if before != (matched.named, matched.every_file, matched.later_files, len(matched.names)):
            matcher.skipped = SkippedFiles()

    def _group(self, path: str, matched: MatchedPath) -> RotationGroup:
        folder, live_name = os.path.split(path)
        directory = self._directory(folder)
        groups = self._groups[directory]
        if live_name not in groups:
            groups[live_name] = self._new_group(directory, live_name, matched)
        self._woken.append(groups[live_name])
        return groups[live_name]
