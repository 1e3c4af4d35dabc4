"""Turns the paths that a user gave into the logs behind them, each once and in the order of reading.

The steps are: list the files, classify them, drop copies and repeated entries, and group rotated files into sources.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import BinaryIO, cast

from otelconv.core.catalogue import Catalogue, catalogue_of
from otelconv.core.pods import Pods
from otelconv.sources import local, overlaps
from otelconv.sources.classifier import FileClassifier
from otelconv.sources.copies import without_copies
from otelconv.sources.found import FindDates, Found, Log, WithLineFeeds, open_tail, text_of
from otelconv.sources.listed import ListedFile
from otelconv.sources.manifests import by_manifests
from otelconv.sources.model import Part, Skipped, Source
from otelconv.sources.patterns import is_url
from otelconv.sources.policy import LogPolicy
from otelconv.sources.restarts import ContainerLog, container_of, oldest_first
from otelconv.sources.storage import Blob, ByteRange
from otelconv.sources.streams import UNLIMITED, Meter
from otelconv.sources.triage import CONVERTED, CountEntries
from otelconv.sources.webhook_calls import find_webhook_calls


@dataclass(frozen=True)
class Inventory(AbstractContextManager["Inventory"]):
    """The logs that were found and the files that were skipped.

    The parts can be opened until the context is left: once each, one at a time, and fastest in the order given.
    """

    sources: list[Source]
    skipped: list[Skipped]
    pods: Pods
    webhook_calls: dict[bytes, bytes]
    _meter: Meter
    _total: int | None
    _cleanup: ExitStack

    def progress(self) -> tuple[int, int | None]:
        """Return the stored bytes read by this process, and the total, which is None if an input is a pipe."""
        return self._meter.count, self._total

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()


def discover(
    paths: Sequence[str],
    *,
    count_entries: CountEntries,
    is_envelope: Callable[[bytes], bool] = lambda line: False,
    find_dates: FindDates = lambda head, tail: None,
    include: Collection[str] = (),
    exclude: Collection[str] = (),
    outputs: Collection[PathLike[str]] = (),
) -> Inventory:
    """Find the logs in files, folders, archives, patterns, URLs and `-`. Waits for the first pipe's first line."""
    # A mistyped path is reported before any time goes into the others.
    expanded = [
        (path, None if is_url(path) else local.expand(path), member) for path, member in map(local.split_member, paths)
    ]
    with ExitStack() as cleanup:
        policy = LogPolicy(count_entries, include, exclude, is_envelope)
        classifier = FileClassifier(policy, find_dates, outputs, cleanup)
        finder = local.FileFinder(policy.is_excluded)
        found_by_path = []
        # Looking into files takes time, in which others can be rotated. So all local ones are listed first.
        listings = [
            _find_remote(path) if matches is None else list(finder.find(path, matches, member))
            for path, matches, member in expanded
        ]
        for listing in listings:
            first = len(classifier.logs)
            for found in listing:
                classifier.add(found)
            found_by_path.append(classifier.logs[first:])
            classifier.objects.pods.end_path(found_by_path[-1])
        catalogues = _catalogues(found_by_path)
        skipped = classifier.skipped
        logs = [log for found_logs in found_by_path for log in _without_conversions(found_logs, skipped)]
        logs = by_manifests(logs, skipped)
        records = [log for log in logs if log.from_objects]
        logs = without_copies([log for log in logs if not log.from_objects], skipped, before_reading=overlaps.reserve)
        logs = overlaps.without_overlaps(logs, skipped, classifier.spool) + records

        # Paths can overlap, and a file that a folder's rules leave out can be named as well.
        read = {log.found.path for log in logs}
        by_path = {(item.path, item.failed): item for item in sorted(skipped, key=lambda item: item.named)}
        skipped = [item for item in by_path.values() if item.failed or item.path not in read]

        meter, pods = Meter(), classifier.objects.pods
        sources = [
            Source(
                pods.writer_of(group), [_part(log, meter) for log in group], group[-1].converted, catalogues[group[-1]]
            )
            for group in _by_writer(logs)
        ]
        sizes = [log.found.stored.size for log in logs]
        return Inventory(
            sources,
            skipped,
            pods.table(),
            find_webhook_calls(logs),
            meter,
            None if None in sizes else sum(filter(None, sizes)),
            cleanup.pop_all(),
        )


def _find_remote(url: str) -> Iterable[Found]:
    from otelconv.sources import remote

    return remote.find(url)


def _catalogues(found_by_path: list[list[Log]]) -> dict[Log, Catalogue]:
    """The logs of one PATH share a catalogue. So do files of one folder that a shell's pattern has named one by one."""
    bundles: dict[Hashable, list[Log]] = defaultdict(list)
    for number, logs in enumerate(found_by_path):
        bundles[logs[0].folder if len(logs) == 1 else number] += logs
    catalogues: dict[Log, Catalogue] = {}
    for logs in bundles.values():
        dated = [(log.dates, log.found.modified_ns or 0) for log in logs if log.dates]
        catalogues |= dict.fromkeys(logs, catalogue_of(dated))
    return catalogues


def _without_conversions(logs: list[Log], skipped: list[Skipped]) -> list[Log]:
    """Skip converted files that lie beside logs, since they were most likely made from those logs."""
    if all(log.converted for log in logs):
        return logs
    skipped += (Skipped(log.found.path, CONVERTED) for log in logs if log.converted and not log.found.named)
    return [log for log in logs if log.found.named or not log.converted]


def _by_writer(logs: list[Log]) -> list[tuple[Log, ...]]:
    """Group the rotated files of each log, oldest first, and put the runs of each container in order."""
    # A log is read when its last file has been reached, so a compressed tar has to spool only the earlier files.
    groups: dict[Hashable, list[Log]] = defaultdict(list)
    for log in sorted(logs, key=lambda log: log.order, reverse=True):
        groups[log if log.converted or log.from_objects else (log.folder, log.rotation.live_name)].append(log)
    containers: dict[Hashable, dict[tuple[Log, ...], ContainerLog]] = defaultdict(dict)
    for group in groups.values():
        files = tuple(sorted(group, key=lambda log: (log.rotation.age, log.order)))
        live, first_time = files[-1], min((log.dates.first for log in files if log.dates), default=None)
        resource = {} if live.converted else live.writer.resource
        run = ContainerLog(resource, live.folder, live.rotation.live_name, live.found.modified_ns or 0, first_time)
        containers[container_of(resource) or live][files] = run
    return [files for runs in reversed(containers.values()) for files in oldest_first(dict(reversed(runs.items())))]


def _part(log: Log, meter: Meter) -> Part:
    found, stored = log.found, log.found.stored
    stored.reserve()
    opener = partial(_open, stored, found.path, log.plain, meter)
    plain = log.plain and isinstance(stored, ByteRange)
    read_tail = partial(open_tail, stored, found.path) if stored.independent else partial(bytes, log.tail)
    original = stored.original if isinstance(stored, WithLineFeeds) else stored
    backend = original.backend if isinstance(original, ByteRange) and original.open_ended else None
    file = backend if isinstance(backend, ListedFile) else None
    return Part(found.path, stored.size, found.modified_ns, opener, plain, stored.portable, read_tail, file)


def _open(stored: Blob, name: str, plain: bool, meter: Meter) -> BinaryIO:
    stream = stored.open(name)
    stream.count_on(meter, UNLIMITED if stored.size is None else stored.size)
    return cast(BinaryIO, stream if plain else text_of(stored, name, stream))
