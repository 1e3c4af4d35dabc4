"""Logs that repeat entries of another: a unit's log beside the whole journal, klog's ERROR file beside INFO."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from otelconv.sources.found import COPY, Log
from otelconv.sources.klog_files import KLOG_DATE, KLOG_PREAMBLE, klog_file_of
from otelconv.sources.model import Skipped
from otelconv.sources.storage import Spool
from otelconv.sources.streams import STEP_BYTES, ReadError

_JOURNAL_AND_UNITS = ("journal.log", "kubelet.log", "containerd.log", "crio.log", "docker.log")
_MAX_ENTRY_BYTES = 4 * STEP_BYTES  # a longer one is compared in pieces


@dataclass(frozen=True, slots=True)
class _Format:
    boundary: bytes  # the line end before an entry
    framing: bytes  # a pattern for text that is no entry
    never_repeated: bytes | None = None


_JOURNAL = _Format(rb"\n(?=[^ \t])", rb"-- .*")
_KLOG = _Format(rb"\n(?=[IWEF]%b|Log file created at: )" % KLOG_DATE, KLOG_PREAMBLE, never_repeated=b"I")


@dataclass(frozen=True, slots=True)
class _Family:
    format: _Format
    tiers: list[list[Log]]  # each may repeat entries of the tiers before it


class _Bag:
    """A multiset of entries at 8 bytes each, a tenth of what a Counter of their hashes takes."""

    def __init__(self) -> None:
        self._buckets: dict[int, bytearray] = defaultdict(bytearray)

    def add(self, entry: bytes) -> None:
        digest = hash(entry)
        self._buckets[digest & 0xFFFF] += digest.to_bytes(8, signed=True)

    def take(self, entry: bytes) -> bool:
        digest = hash(entry)
        bucket = self._buckets[digest & 0xFFFF]
        at = bucket.find(digest.to_bytes(8, signed=True))
        if at >= 0:
            del bucket[at : at + 8]
        return at >= 0

    def absorb(self, other: "_Bag") -> None:
        for index, bucket in other._buckets.items():
            self._buckets[index] += bucket


def _families(logs: list[Log]) -> list[_Family]:
    tiers: dict[tuple[_Format, Hashable], dict[int, list[Log]]] = defaultdict(lambda: defaultdict(list))
    for log in logs:
        name = log.rotation.live_name
        if name in _JOURNAL_AND_UNITS:
            tiers[_JOURNAL, log.folder][_JOURNAL_AND_UNITS.index(name)].append(log)
        elif klog_file := klog_file_of(name):
            tiers[_KLOG, (log.folder, klog_file[0])][klog_file[1]].append(log)
    return [
        _Family(format, [by_rank[rank] for rank in sorted(by_rank)])
        for (format, _), by_rank in tiers.items()
        if len(by_rank) > 1 and (format is _KLOG or 0 in by_rank)
    ]


def reserve(logs: list[Log]) -> None:
    """Have an archive keep the logs that will be compared, on whichever pass it next makes."""
    for family in _families(logs):
        for log in chain(*family.tiers):
            log.found.stored.reserve()


def _entries(log: Log, format: _Format) -> Iterator[bytes]:
    """Yield entries without their final newline. A ReadError comes after all that could be read."""
    rest = b""
    with log.open() as text:
        while text.peek():
            *entries, rest = re.split(format.boundary, rest + text.read(STEP_BYTES))
            yield from entries
            if len(rest) > _MAX_ENTRY_BYTES and (end := rest.rfind(b"\n", 0, -1)) > 0:
                yield rest[:end]
                rest = rest[end + 1 :]
            elif len(rest) > _MAX_ENTRY_BYTES:
                raise _TooLong
        if rest:
            yield rest.removesuffix(b"\n")
        text.read1()


class _TooLong(Exception):
    """A line is too long to compare, so its file is sent as it is."""


def _subtract(log: Log, format: _Format, earlier: _Bag, this_tier: _Bag, spool: Spool) -> bool:
    """Leave `log` only the entries that `earlier` lacks. Return whether it has any."""
    start, failure = spool.size, None
    repeats = news = 0
    pending = bytearray()
    is_framing = re.compile(format.framing).fullmatch
    try:
        for entry in _entries(log, format):
            this_tier.add(entry)
            is_entry = not is_framing(entry)
            if is_entry and earlier.take(entry):
                repeats += 1
                continue
            news += is_entry
            pending += entry + b"\n"
            if len(pending) > STEP_BYTES:
                spool.append(bytes(pending))
                pending.clear()
    except ReadError as error:
        failure = error.cause
    except _TooLong:
        return True
    if repeats and (news or failure):
        spool.append(bytes(pending))
        log.found, log.plain = replace(log.found, stored=spool.since(start, failure)), True
    return bool(news or failure)


def without_overlaps(logs: list[Log], skipped: list[Skipped], spool: Spool) -> list[Log]:
    if overlapping := _families(logs):
        reserve(logs)
    dropped = set()
    for family in overlapping:
        format, earlier = family.format, _Bag()
        for log in family.tiers[0]:
            try:
                for entry in _entries(log, format):
                    if entry[:1] != format.never_repeated:
                        earlier.add(entry)
            except (ReadError, _TooLong):
                pass  # what was not seen covers nothing, and the failure shows when the log is read
        for tier in family.tiers[1:]:
            this_tier = _Bag()
            for log in tier:
                if not _subtract(log, format, earlier, this_tier, spool):
                    skipped.append(Skipped(log.found.path, COPY))
                    dropped.add(log)
            earlier.absorb(this_tier)
    return [log for log in logs if log not in dropped]
