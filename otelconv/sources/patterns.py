"""Matches shell patterns, for PATH arguments and for --include and --exclude.

A PATH is matched one name at a time, so that a batch run can walk the folders once and --follow can test each new
name as it appears. The glob module cannot do the latter, and its `**` follows links, which may form a loop.
"""

import fnmatch
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

Names = tuple[str, ...]


def is_url(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9+]+://", path) is not None


def has_wildcard(path: str) -> bool:
    return "*" in path or "?" in path or "[" in path


def names_files(pattern: str) -> bool:
    """Return whether a pattern asks for certain files, as `*.txt` does. `*` asks only for a folder's content."""
    return bool(pattern.rpartition("/")[2].strip("*"))


def split(pattern: str) -> tuple[str, Names]:
    """Return the folder before the first wildcard, and the names that are to be matched below it."""
    names = re.split("/+", os.path.expanduser(pattern))
    at = next(index for index, name in enumerate(names) if has_wildcard(name))
    return "".join(f"{name}/" for name in names[:at]), tuple(names[at:])


def remainders(pattern: Names, name: str, *, is_folder: bool) -> Iterator[Names]:
    """Match one entry of a folder, and yield what is left to match below it. An empty remainder is a full match."""
    first, rest = pattern[0], pattern[1:]
    if first == "**":
        if is_folder:
            yield pattern
        yield from remainders(rest if any(rest) else ("*",), name, is_folder=is_folder)
    elif fnmatch.fnmatchcase(name, first) and (first.startswith(".") or not name.startswith(".")):
        yield rest


def glob(path: str, pattern: Names) -> Iterator[str]:
    """Yield the existing paths below `path` that match `pattern`."""
    if not pattern:
        yield path
    elif has_wildcard(pattern[0]):
        with suppress(OSError):
            for entry in list(os.scandir(path or ".")):
                for rest in remainders(pattern, entry.name, is_folder=entry.is_dir(follow_symlinks=False)):
                    yield from glob(os.path.join(path, entry.name), rest)
    elif os.path.lexists(inner := os.path.join(path, pattern[0])):
        yield from glob(inner, pattern[1:])


def matcher(patterns: Collection[str]) -> Callable[[str], bool]:
    """A pattern matches any run of whole names in a path, so a folder's name stands for all that is in it."""
    # An empty one, as from an unset shell variable, would match every absolute path.
    if not (patterns := list(filter(None, patterns))):
        return lambda path: False

    def regex(pattern: str) -> str:
        pattern = pattern.removeprefix("./").replace("/**/", "/*").removeprefix("**/").strip("/")
        return fnmatch.translate(f"*/{pattern}/*")

    compiled = re.compile("|".join(map(regex, patterns)))
    return lambda path: compiled.match(f"/{path.replace('!/', '/')}/") is not None
