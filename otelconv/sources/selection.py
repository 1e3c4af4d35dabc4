"""What the user's options say about a file: --include, --exclude, and the run's own outputs."""

import os
import re
import stat
from collections.abc import Callable, Collection, Hashable

from otelconv.sources.local import identity_of


def matcher(patterns: Collection[str]) -> Callable[[str], bool]:
    """A pattern matches any run of whole names in a path, so a folder's name stands for all that is in it."""
    # An empty one, as from an unset shell variable, would match every absolute path.
    if not (patterns := list(filter(None, patterns))):
        return lambda path: False
    import fnmatch

    def regex(pattern: str) -> str:
        pattern = pattern.removeprefix("./").replace("/**/", "/*").removeprefix("**/").strip("/")
        return fnmatch.translate(f"*/{pattern}/*")

    compiled = re.compile("|".join(map(regex, patterns)))
    return lambda path: compiled.match(f"/{path.replace('!/', '/')}/") is not None


def regular_files(paths: Collection[os.PathLike[str] | int]) -> set[Hashable]:
    """The identities of those of `paths`, or descriptors, that exist as regular files."""
    identities: set[Hashable] = set()
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode):
            identities.add(identity_of(status))
    return identities
