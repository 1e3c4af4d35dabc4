"""Removes the entries that one log repeats from another, so that a batch run sends each entry once.

A systemd unit's log repeats the whole journal beside it, and klog's ERROR file repeats its INFO file. OpenShift's
Insights archives hold excerpts of logs that a must-gather, or another such archive, has too. Such logs are ranked in
tiers. Each log keeps only the entries that earlier tiers lack, and is skipped if none are left.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from otelconv.core.resource import UNIT_ATTRIBUTE
from otelconv.sources.found import COPY, Log
from otelconv.sources.klog_files import KLOG_DATE, KLOG_PREAMBLE, klog_file_of
from otelconv.sources.layouts import is_insights_excerpt
from otelconv.sources.model import Skipped
from otelconv.sources.storage import Spool
from otelconv.sources.streams import STEP_BYTES, ReadError

_JOURNAL_AND_UNITS = ("journal.log", "kubelet.log", "containerd.log", "crio.log", "docker.log")
_MAX_ENTRY_BYTES = 4 * STEP_BYTES  # A longer entry is compared in pieces.
_pack = struct.Struct("q").pack


@dataclass(frozen=True, slots=True)
class _Format:
    boundary: bytes  # This pattern matches the newline before an entry.
    framing: bytes  # This pattern matches text that is not an entry.
    never_repeated: bytes | None = None
    varying: re.Pattern[bytes] | None = None  # Copies of an entry may differ in the first match of this pattern.

    def digests(self, entries: list[bytes]) -> list[int]:
        varying = self.varying
        return [hash(varying.sub(b" ", entry, 1)) for entry in entries] if varying else list(map(hash, entries))


_JOURNAL = _Format(rb"\n(?=[^ \t])", rb"-- .*")
_KLOG = _Format(rb"\n(?=[IWEF]%b|Log file created at: )" % KLOG_DATE, KLOG_PREAMBLE, never_repeated=b"I")
# A must-gather's rotated files have the runtime's prefix, where the other copies have only its time.
_POD_LOG = _Format(rb"\n", rb"", varying=re.compile(rb"(?:Z|\+00:00) (?:std(?:out|err) F )?"))


class _EntrySet:
    """A multiset of entries at 8 bytes each, a tenth of what a Counter of their hashes takes."""

    def __init__(self) -> None:
        self._buckets: dict[int, bytearray] = defaultdict(bytearray)

    def add(self, digests: list[int]) -> None:
        buckets = self._buckets
        for digest in digests:
            buckets[digest & 0xFFFF] += _pack(digest)

    def take(self, digest: int) -> bool:
        bucket = self._buckets[digest & 0xFFFF]
        at = bucket.find(_pack(digest))
        if at >= 0:
            del bucket[at : at + 8]
        return at >= 0

    def absorb(self, other: "_EntrySet") -> None:
        for index, bucket in other._buckets.items():
            self._buckets[index] += bucket


def _overlap_groups(logs: list[Log]) -> list[tuple[_Format, list[list[Log]]]]:
    """Return the logs that may repeat each other, in tiers. A tier may repeat those before it."""
    tiers: dict[tuple[_Format, Hashable], dict[int, list[Log]]] = defaultdict(lambda: defaultdict(list))
    for log in logs:
        name = log.rotation.live_name
        if name in _JOURNAL_AND_UNITS:
            tiers[_JOURNAL, log.folder][_JOURNAL_AND_UNITS.index(name)].append(log)
        elif klog_file := klog_file_of(name):
            tiers[_KLOG, (log.folder, klog_file[0])][klog_file[1]].append(log)
    return _excerpt_groups(logs) + [
        (format, [by_rank[rank] for rank in sorted(by_rank)])
        for (format, _), by_rank in tiers.items()
        if len(by_rank) > 1 and (format is _KLOG or 0 in by_rank)
    ]


def _excerpt_groups(logs: list[Log]) -> list[tuple[_Format, list[list[Log]]]]:
    """Rank each Insights excerpt after the whole logs of its pod or its node's kubelet, and after earlier excerpts."""
    groups: dict[Hashable, tuple[_Format, list[list[Log]]]] = {}
    for log in logs:
        if is_insights_excerpt(log.folder):
            key = _pod_of(log) or "kubelet"
            groups.setdefault(key, (_JOURNAL if key == "kubelet" else _POD_LOG, [[]]))[1].append([log])
    for log in logs if groups else ():
        key = _pod_of(log) or log.writer.resource.get(UNIT_ATTRIBUTE, "")
        if key in groups and not is_insights_excerpt(log.folder):
            groups[key][1][0].append(log)
    return [(format, tiers) for format, tiers in groups.values() if sum(map(len, tiers)) > 1]


def _pod_of(log: Log) -> Hashable:
    resource = log.writer.resource
    return (resource.get("k8s.namespace.name"), resource["k8s.pod.name"]) if "k8s.pod.name" in resource else None


def reserve(logs: list[Log]) -> None:
    """Have a compressed tar spool the logs that will be compared, during the next pass that it makes."""
    for _, tiers in _overlap_groups(logs):
        for log in chain(*tiers):
            log.found.stored.reserve()


def _entries(log: Log, format: _Format) -> Iterator[list[bytes]]:
    """Yield lists of entries without their final newline. A ReadError comes after all that could be read."""
    rest = b""
    with log.open() as text:
        while text.peek():
            *entries, rest = re.split(format.boundary, rest + text.read(STEP_BYTES))
            yield entries
            if len(rest) > _MAX_ENTRY_BYTES and (end := rest.rfind(b"\n", 0, -1)) > 0:
                yield [rest[:end]]
                rest = rest[end + 1 :]
            elif len(rest) > _MAX_ENTRY_BYTES:
                raise _TooLong
        if rest:
            yield [rest.removesuffix(b"\n")]
        text.read1()


class _TooLong(Exception):
    """A line is too long to compare, so its file is sent as it is."""


def _subtract(log: Log, format: _Format, earlier: _EntrySet, this_tier: _EntrySet, spool: Spool) -> bool:
    """Leave `log` only the entries that `earlier` lacks. Return whether it has any."""
    start, failure = spool.size, None
    repeats = new_entries = 0
    pending = bytearray()
    is_framing = re.compile(format.framing).fullmatch
    try:
        for entries in _entries(log, format):
            this_tier.add(digests := format.digests(entries))
            for entry, digest in zip(entries, digests, strict=True):
                is_entry = not is_framing(entry)
                if is_entry and earlier.take(digest):
                    repeats += 1
                    continue
                new_entries += is_entry
                pending += entry + b"\n"
            if len(pending) > STEP_BYTES:
                spool.append(bytes(pending))
                pending.clear()
    except ReadError as error:
        failure = error.cause
    except _TooLong:
        return True
    if repeats and (new_entries or failure):
        spool.append(bytes(pending))
        log.found, log.plain = replace(log.found, stored=spool.since(start, failure)), True
    return bool(new_entries or failure)


def without_overlaps(logs: list[Log], skipped: list[Skipped], spool: Spool) -> list[Log]:
    """Return the logs that have entries of their own. A log that repeats only some is replaced by a spooled rest."""
    reserve(logs)
    dropped = set()
    for format, tiers in _overlap_groups(logs):
        earlier = _EntrySet()
        for log in tiers[0]:
            # The unread rest removes nothing, and a failure is reported when the log is converted.
            with suppress(ReadError, _TooLong):
                for entries in _entries(log, format):
                    if format.never_repeated:
                        entries = [entry for entry in entries if entry[:1] != format.never_repeated]
                    earlier.add(format.digests(entries))
        for tier in tiers[1:]:
            this_tier = _EntrySet()
            for log in tier:
                if not _subtract(log, format, earlier, this_tier, spool):
                    skipped.append(Skipped(log.found.path, COPY))
                    dropped.add(log)
            earlier.absorb(this_tier)
    return [log for log in logs if log not in dropped]
