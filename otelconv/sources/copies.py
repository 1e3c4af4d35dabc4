"""Drops files that are copies of other logs, so that no entry is sent twice.

Names only suggest a copy: an archive's member that is also unpacked, a file beside its compressed form, or a link that
was copied as a file. A file is dropped only when checksums show that one of the two starts with all of the other.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from isal.isal_zlib import crc32

from otelconv.sources.compression import SUFFIXES
from otelconv.sources.found import COPY, Log, grouped
from otelconv.sources.klog_files import klog_file_of
from otelconv.sources.model import Skipped
from otelconv.sources.rotation import is_unfinished
from otelconv.sources.streams import STEP_BYTES, UNLIMITED, ReadError

# Each item is a file that may be a copy, with the files that it may be a copy of.
_Suspects = Iterator[tuple[Log, list[Log]]]


def _unpacked_beside_archive(logs: list[Log]) -> _Suspects:
    members = [log for log in logs if "!/" in log.found.location]
    by_location = {log.found.location: log for log in logs} if members else {}
    for member in members:
        archive, _, name = member.found.location.rpartition("!/")
        folder = re.sub(r"(?:\.tar)?\.\w+$", "", archive)
        for location in (f"{archive.rpartition('/')[0]}/{name}", f"{folder}/{name}"):
            if by_location.get(location, member) is not member:
                yield member, [by_location[location]]
                break


def _duplicates(logs: list[Log]) -> _Suspects:
    """Yield the files that differ from another only by a compression suffix."""
    for duplicates in grouped(logs, lambda log: (log.folder, log.rotation)):
        if len(duplicates) > 1:
            duplicates.sort(key=lambda log: (is_unfinished(log.found.path), log.found.path.endswith(SUFFIXES)))
            yield from ((duplicate, duplicates[:1]) for duplicate in duplicates[1:])


def _copy_key(log: Log) -> tuple[Hashable, bool] | None:
    """Return a key that a log shares with its possible copies, and whether its name marks it as the copy."""
    resource, name = log.writer.resource, log.rotation.live_name
    if "k8s.container.name" not in resource:
        klog_file = klog_file_of(name)
        return ((log.folder, klog_file), not log.rotation.rotated) if klog_file else None
    if name.startswith(("current.", "previous.")):
        return (log.folder, name.partition(".")[0]), ".insecure." in name
    is_copy = log.folder.endswith("/containers")
    node = log.folder.rsplit("/", 1 if is_copy else 3)[0]
    return (node, resource.get("service.instance.id")), is_copy


def _former_links(logs: list[Log]) -> _Suspects:
    # No key is kept for each log, because a run can have very many.
    for alike in grouped(logs, lambda log: (_copy_key(log) or [log])[0]):
        copies = [log for log in alike if (key := _copy_key(log)) and key[1]] if len(alike) > 1 else []
        if copies and (originals := sorted({*alike} - {*copies}, key=lambda log: log.order)):
            yield from ((copy, originals) for copy in copies)


@dataclass(slots=True)
class _Checksums:
    length: int
    failure: str | None = None
    checksums: dict[int, int] = field(default_factory=dict)  # Each key is the length of a prefix.


def _checksums_of(log: Log, lengths: set[int] | None) -> _Checksums:
    """Checksum the first N bytes of the text for each N in `lengths`. With None, only measure the text."""
    result = _Checksums(0)
    checksum = 0
    try:
        with log.open() as text:
            for stop in sorted(lengths) if lengths else [UNLIMITED]:
                while piece := text.read1(min(stop - result.length, STEP_BYTES)):
                    checksum = crc32(piece, checksum)
                    result.length += len(piece)
                if result.length == stop:
                    result.checksums[stop] = checksum
    except ReadError as error:
        result.failure = error.cause
    return result


def _drop(suspects: list[tuple[Log, list[Log]]], skipped: list[Skipped]) -> set[Log]:
    """Compare each suspect with its possible originals, and return the suspects that are copies."""
    # Reading in the order of discovery takes at most one pass through a compressed archive.
    involved = sorted({log for copy, others in suspects for log in (copy, *others)}, key=lambda log: log.order)
    measured = {
        log: _Checksums(log.found.stored.size or 0) if log.plain else _checksums_of(log, None) for log in involved
    }
    shared: dict[Log, set[int]] = defaultdict(set)
    for copy, originals in suspects:
        for original in originals:
            length = min(measured[copy].length, measured[original].length)
            shared[copy].add(length)
            shared[original].add(length)
    checksums = {log: _checksums_of(log, shared[log]).checksums for log in involved}

    dropped: set[Log] = set()
    replaced: set[Log] = set()
    for copy, originals in suspects:
        for original in sorted(originals, key=lambda log: -measured[log].length):
            length = min(measured[copy].length, measured[original].length)
            if original in replaced or checksums[copy].get(length, -1) != checksums[original].get(length):
                continue
            loser = copy
            if measured[copy].length > length:
                # The copy was taken later and has more. It takes the original's place and identity.
                loser = original
                original.found, copy.found = copy.found, original.found
                original.order, original.plain = copy.order, copy.plain
                replaced.add(original)
            failure = None if is_unfinished(copy.found.path) else measured[loser].failure
            skipped.append(Skipped(copy.found.path, failure or COPY, failed=failure is not None))
            dropped.add(copy)
            break
    return dropped


def without_copies(logs: list[Log], skipped: list[Skipped], before_reading: Callable[[list[Log]], None]) -> list[Log]:
    """Return the logs that are no copies. `before_reading` is called ahead of each pass over the files."""
    for find_suspects in (_unpacked_beside_archive, _duplicates, _former_links):
        if suspects := list(find_suspects(logs)):
            before_reading(logs)
            dropped = _drop(suspects, skipped)
            logs = [log for log in logs if log not in dropped]
    return logs
