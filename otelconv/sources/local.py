"""Lists the local files behind a path, a pattern or `-`, without deciding yet which of them are logs."""

import os
import re
import stat
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter, itemgetter

from otelconv.errors import UsageError
from otelconv.sources.found import Found
from otelconv.sources.listed import ListedFile
from otelconv.sources.model import Skipped
from otelconv.sources.patterns import glob, has_wildcard, names_files, split
from otelconv.sources.pipes import Pipe, Piped
from otelconv.sources.storage import ByteRange, Descriptor
from otelconv.sources.streams import cause_of
from otelconv.sources.text import shown

EXCLUDED = "excluded"
GIT = "Git's own files"
STANDARD_INPUT = "stdin"
_MAX_LISTINGS = 3


def identity_of(status: os.stat_result) -> int:
    return status.st_ino << 64 | status.st_dev


class FileFinder:
    """Lists the files of each PATH. It walks a folder once, however many paths and links lead to it."""

    def __init__(self, is_excluded: Callable[[str], bool]) -> None:
        self._is_excluded = is_excluded
        self._walked: defaultdict[int, set[int]] = defaultdict(set)  # These are the inodes of each device.

    def find(self, argument: str, matches: list[str], member: str) -> Iterator[Found | Skipped]:
        """Yield the files in `matches`, which `expand` made of `argument`. `member` is a path inside an archive."""
        if argument == "-":
            yield _standard_input()
            return
        named = matches == [argument] or names_files(argument)
        for path in matches:
            if os.path.isdir(path):
                yield from self._walk(path)
            else:
                found = _describe(path, os.path.abspath(path), os.path.islink(path), matched=True, named=named)
                yield replace(found, member=member) if isinstance(found, Found) else found

    def _walk(self, top: str) -> Iterator[Found | Skipped]:
        # Files and folders come in the order of their names.
        # Linked folders come last, so that files go by their real names.
        pending: deque[Found | Skipped | tuple[str, str]] = deque([(top, os.path.abspath(top))])
        while pending:
            item = pending.pop()
            if not isinstance(item, tuple):
                yield item
                continue
            folder, location = item
            try:
                status = os.stat(folder)
                if status.st_ino in self._walked[status.st_dev]:
                    continue
                self._walked[status.st_dev].add(status.st_ino)
                files, entries = _list(folder, location)
            except OSError as error:
                yield Skipped(shown(folder), cause_of(error), failed=True)
                continue
            inner: list[tuple[str, Found | Skipped | tuple[str, str]]] = [(file.path, file) for file in files]
            for entry in entries:
                name, path, is_link = entry.name, entry.path, entry.is_symlink()
                inner_location = f"{location.rstrip('/')}/{name}"
                if name == ".git" or self._is_excluded(shown(path)):
                    yield Skipped(shown(path) + "/", GIT if name == ".git" else EXCLUDED)
                elif not is_link:
                    inner.append((shown(path), (path, inner_location)))
                elif not (os.path.realpath(folder) + "/").startswith(os.path.realpath(path).rstrip("/") + "/"):
                    pending.appendleft((path, inner_location))  # A link to a parent folder would be a loop.
            pending.extend(item for _, item in sorted(inner, key=itemgetter(0), reverse=True))


def _list(folder: str, location: str) -> tuple[list[Found | Skipped], list[os.DirEntry[str]]]:
    """Return a folder's files and its folders. A rotation during the listing could hide a file, so it is repeated."""
    for _ in range(_MAX_LISTINGS):
        changed_ns = os.stat(folder).st_mtime_ns
        files, folders = [], []
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=attrgetter("name"))
        for entry in entries:
            is_link = entry.is_symlink()
            if os.path.isdir(entry.path) if is_link else entry.is_dir():
                folders.append(entry)
            else:
                files.append(_describe(entry.path, f"{location.rstrip('/')}/{entry.name}", is_link))
        if os.stat(folder).st_mtime_ns == changed_ns:
            break
    return files, folders


def split_member(argument: str) -> tuple[str, str]:
    """Split `logs.tgz!/node/kubelet.log` into the archive and the member. For any other path the member is empty."""
    if not os.path.lexists(argument):
        for mark in re.finditer("!/", argument):
            if os.path.isfile(argument[: mark.start()]):
                return argument[: mark.start()], argument[mark.end() :]
    return argument, ""


def expand(argument: str) -> list[str]:
    """Return the paths that an argument stands for. A file that exists is never taken for a pattern."""
    if argument == "-" or os.path.lexists(argument):
        return [argument]
    if not has_wildcard(argument):
        try:
            os.lstat(argument)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot read {shown(argument)}: {cause_of(error)}") from error
    if matches := sorted(set(glob(*split(argument)))):
        return matches
    raise UsageError(f"nothing matches {shown(argument)}")


def _describe(
    path: str, location: str, is_link: bool, *, matched: bool = False, named: bool = False
) -> Found | Skipped:
    try:
        status = os.stat(path)
    except OSError as error:
        if is_link and not isinstance(error, PermissionError):
            return Skipped(shown(path), "link that leads nowhere", named=matched, failed=named)
        return Skipped(shown(path), cause_of(error), named=matched, failed=True)
    if stat.S_ISREG(status.st_mode):
        target = os.path.realpath(path) if is_link else None
        if target and not os.path.exists(target):  # /dev/fd/N may lead to a file that has been deleted.
            target = None
        stored = ByteRange(ListedFile.of(target or location, status), 0, status.st_size, open_ended=True)
        return Found(shown(path), location, stored, status.st_mtime_ns, identity_of(status), named, matched, target)
    if not named:
        return Skipped(shown(path), "pipe, socket or device")
    if path == "/dev/stdin":
        return _standard_input()
    try:
        # A blocking open would wait for a FIFO's writer.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        return Skipped(shown(path), cause_of(error), named=True, failed=True)
    return _piped(shown(path), "/pipe" if location.startswith(("/dev/fd/", "/proc/")) else location, descriptor)


def _piped(path: str, location: str, descriptor: int) -> Found:
    return Found(path, location, Piped(Pipe(path, descriptor)), None, identity_of(os.fstat(descriptor)), named=True)


def _standard_input() -> Found:
    try:
        status = os.fstat(0)
    except OSError as error:
        raise UsageError("cannot read standard input: it is closed") from error
    if not stat.S_ISREG(status.st_mode):
        return _piped(STANDARD_INPUT, f"/{STANDARD_INPUT}", os.dup(0))
    path, position = os.path.realpath("/dev/stdin"), os.lseek(0, 0, os.SEEK_CUR)
    has_name = not path.startswith("/dev/") and os.path.exists(path) and os.path.samestat(os.stat(path), status)
    backend = ListedFile.of(path, status) if has_name else Descriptor(0)
    stored = ByteRange(backend, position, status.st_size - position, open_ended=True)
    name, location = (shown(path), path) if has_name else (STANDARD_INPUT, f"/{STANDARD_INPUT}")
    return Found(name, location, stored, status.st_mtime_ns, identity_of(status), named=True)
