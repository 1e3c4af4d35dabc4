"""Caches a folder's listing and reads it again only when the folder has changed, so that polling costs one `stat`."""

import ctypes
import os
import stat
import struct
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Final, Literal, NamedTuple

from otelconv.sources.rotation import Rotation, is_unfinished, rotation_of

Kind = Literal["file", "folder", "link"]
FileVersion = tuple[int, int, int]

# A change that falls in the same tick of the file system's clock as the one before leaves no trace in the folder's
# time. So a listing is repeated after each of these: a kernel's tick, and the coarsest file system's.
_TICKS_NS: Final = (20_000_000, 2_100_000_000)
_AT_FDCWD = -100
_STATX_BTIME = 0x800
# This picks the mask and the creation time out of Linux's `struct statx`.
_STATX = struct.Struct("=I76xqI164x")


def version_of(status: os.stat_result) -> FileVersion:
    return status.st_ino, status.st_size, status.st_ctime_ns


class FileStat(NamedTuple):
    """The name, inode and size of one of a log's files at one moment."""

    name: str
    path: str
    rotation: Rotation
    version: FileVersion

    @property
    def inode(self) -> int:
        return self.version[0]

    @property
    def size(self) -> int:
        return self.version[1]


def _kind(entry: os.DirEntry[str]) -> Kind | None:
    if entry.is_symlink():
        return "link"
    return "folder" if entry.is_dir() else "file" if entry.is_file() else None


class Directory:
    """A folder's entries, with its files grouped by the log that they belong to."""

    def __init__(self, path: str, on_change: Callable[["Directory"], None]) -> None:
        self.path = path
        self.exists = False
        self.entries: set[tuple[str, Kind]] = set()
        self._on_change = on_change
        self._names: dict[str, list[tuple[Rotation, str]]] = {}
        self._version: FileVersion | None = None
        self._ticks_ns: list[int] = []  # These ticks had not passed at the last listing.

    @property
    def changed_ns(self) -> int:
        """The time at which the folder last changed, as of the last listing."""
        return self._version[2] if self._version else 0

    def refresh(self) -> bool:
        """Return whether the names have changed. A missing folder is empty; an unreadable one raises OSError."""
        try:
            status = os.stat(self.path)
            age_ns = abs(time.time_ns() - status.st_ctime_ns)
            may_be_stale = any(tick == _TICKS_NS[0] or age_ns >= tick for tick in self._ticks_ns)
            if version_of(status) == self._version and not may_be_stale:
                return False
            with os.scandir(self.path) as listing:
                entries = {(entry.name, kind) for entry in listing if (kind := _kind(entry))}
            self._version = version_of(status)
            self._ticks_ns = [tick for tick in _TICKS_NS if age_ns < tick]
        except (FileNotFoundError, NotADirectoryError):
            entries, self._version = set(), None
        self.exists = self._version is not None
        if entries == self.entries:
            return False
        self.entries = entries
        self._names = defaultdict(list)
        files = (name for name, kind in entries if kind == "file" and not is_unfinished(name))
        for rotation, name in sorted((rotation_of(name), name) for name in files):
            self._names[rotation.live_name].append((rotation, name))
        self._on_change(self)
        return True

    def names_of(self, live_name: str) -> list[str]:
        return [name for _, name in self._names.get(live_name, ())]

    def listing_of(self, live_name: str) -> list[FileStat]:
        """Return a log's files, oldest first. Newer ones are measured first, so an older one's size is final."""
        listing = []
        for rotation, name in reversed(self._names.get(live_name, ())):
            path = os.path.join(self.path, name)
            try:
                status = os.stat(path)
            except FileNotFoundError:
                continue
            if stat.S_ISREG(status.st_mode):
                listing.append(FileStat(name, path, rotation, version_of(status)))
        return listing[::-1]

    def path_of(self, inode: int) -> str | None:
        if not self.exists:
            return None
        with os.scandir(self.path) as listing:
            return next((entry.path for entry in listing if entry.inode() == inode and _kind(entry) == "file"), None)


def was_copied_from(rotated: str, live: str) -> bool:
    """Whether the live file existed before the rotated one and was written after it. A rename leaves it the younger."""
    live_born, rotated_born = _born_ns(live), _born_ns(rotated)
    return 0 < live_born < rotated_born < os.stat(live).st_mtime_ns


def _born_ns(path: str) -> int:
    """Return the time at which a file was created, or 0 if the system does not tell."""
    if sys.platform != "linux":
        return int(getattr(os.stat(path), "st_birthtime", 0) * 1e9)
    statx, answer = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX.size)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, answer):
        return 0
    mask, seconds, nanoseconds = _STATX.unpack(answer.raw)
    return int(seconds * 10**9 + nanoseconds) if mask & _STATX_BTIME else 0
