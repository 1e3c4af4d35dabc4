"""Decides which files are read as logs. Batch runs and --follow share this policy, so they choose the same files.

triage.py says what a file's content is. The policy adds what the user asked for: a file that is named as a PATH or
matches --include is wanted, and is read even if it does not look like a log. A credential is never read.
"""

import os
from collections.abc import Callable, Collection, Hashable

from otelconv.sources import triage
from otelconv.sources.exports import ExportTest
from otelconv.sources.local import identity_of
from otelconv.sources.patterns import matcher


class LogPolicy:
    """The rules of one run for what is a log."""

    def __init__(
        self,
        count_entries: triage.CountEntries,
        include: Collection[str],
        exclude: Collection[str],
        is_envelope: Callable[[bytes], bool] = lambda line: False,
    ) -> None:
        self.exports = ExportTest(count_entries, is_envelope)
        self.count_entries = count_entries
        self.is_included = matcher(include)
        self.is_excluded = matcher(exclude)
        self.own_streams = regular_files((1, 2))  # Standard output and error may be redirected into an input folder.

    def why_not_log(self, location: str, link_target: str | None, head: bytes, is_export: bool = False) -> str | None:
        """Return None for a log, else what the file is instead. A link cannot hide its target's credential name."""
        if link_target and triage.is_credential_by_name(link_target, head, self.count_entries):
            return triage.CREDENTIAL
        if is_export or self.exports.is_envelope(_first_line(head)):
            return triage.CREDENTIAL if triage.is_credential_by_name(location, head, self.count_entries) else None
        return triage.why_not_log(location, head, self.count_entries)

    def is_read(self, verdict: str | None, *, wanted: bool, growing: bool) -> bool:
        """Return whether a file is read, given what `why_not_log` said of it."""
        if growing:
            # A manifest may get a Secret later, and only a batch run can open archives and converted files.
            return verdict is None or (wanted and verdict in (triage.OTHER, triage.BINARY))
        return verdict in (None, triage.CONVERTED) or (wanted and verdict != triage.CREDENTIAL)


def _first_line(head: bytes) -> bytes:
    head = head.lstrip()
    return head[: head.find(b"\n") + 1 or None].rstrip()


def regular_files(paths: Collection[os.PathLike[str] | int]) -> set[Hashable]:
    """Return the identities of those paths or descriptors that are regular files."""
    return {identity_of(os.stat(path)) for path in paths if os.path.isfile(path)}
