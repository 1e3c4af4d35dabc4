"""Turns the paths that a user gave into the logs behind them, each once and in the order of reading.

The steps are: list the files, classify them, drop copies and repeated entries, and group rotated files into sources.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import BinaryIO, cast

from otelconv.core.catalogue import catalogue_of
from otelconv.core.pods import Pods
from otelconv.sources import local, overlaps
from otelconv.sources.classifier import FileClassifier
from otelconv.sources.copies import without_copies
from otelconv.sources.found import FindDates, Found, Log, WithLineFeeds, grouped, open_tail, text_of
from otelconv.sources.listed import ListedFile
from otelconv.sources.manifests import by_manifests
from otelconv.sources.model import Part, Skipped, Source, source_list
from otelconv.sources.objects.manifests import PodManifests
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

    sources: Sequence[Source]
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
    output_folder: str = "",
) -> Inventory:
    """Find the logs in files, folders, archives, patterns, URLs and `-`. Waits for the first pipe's first line."""
    # A mistyped path is reported before any time goes into the others.
    expanded = [
        (path, None if is_url(path) else local.expand(path), member) for path, member in map(local.split_member, paths)
    ]
    with ExitStack() as cleanup:
        classifier = FileClassifier(
            LogPolicy(count_entries, include, exclude, is_envelope), find_dates, outputs, output_folder, cleanup
        )
        logs = _classified(expanded, classifier)
        skipped, pods = classifier.skipped, classifier.objects.pods
        logs = by_manifests(logs, classifier.manifests, skipped)
        records = [log for log in logs if log.from_objects]
        logs = without_copies([log for log in logs if not log.from_objects], skipped, before_reading=overlaps.reserve)
        logs = overlaps.without_overlaps(logs, skipped, classifier.spool) + records

        # Paths can overlap, and a file that a folder's rules leave out can be named as well.
        read = {item.path for item in skipped}.intersection(log.found.path for log in logs)
        by_path = {(item.path, item.failed): item for item in sorted(skipped, key=lambda item: item.named)}
        skipped = [item for item in by_path.values() if item.failed or item.path not in read]

        sizes = [log.found.stored.size for log in logs]
        total = None if None in sizes else sum(filter(None, sizes))
        for log in logs:
            log.found.stored.reserve()
        webhook_calls, groups, meter = find_webhook_calls(logs), _by_writer(logs), Meter()
        sources = source_list(_source(files, pods, meter) for files in groups)
        # Python returns memory only in large blocks, so all logs are freed at once, before more objects are made.
        del classifier, logs, sizes, groups
        return Inventory(sources, skipped, pods.table(), webhook_calls, meter, total, cleanup.pop_all())


def _classified(expanded: list[tuple[str, list[str] | None, str]], classifier: FileClassifier) -> list[Log]:
    """List and classify the files of each PATH, and return the logs with their catalogues."""
    finder = local.FileFinder(classifier.policy.is_excluded)
    # Looking into files takes time, in which others can be rotated. So all local ones are listed first.
    listings = [
        _find_remote(path) if matches is None else list(finder.find(path, matches, member))
        for path, matches, member in expanded
    ]
    del finder
    found_by_path = []
    for listing in listings:
        for found in listing:
            classifier.add(found)
        found_by_path.append(classifier.end_path())
    classifier.end_paths()
    _add_catalogues(found_by_path)
    return [log for logs in found_by_path for log in _without_conversions(logs, classifier.skipped)]


def _find_remote(url: str) -> Iterable[Found]:
    from otelconv.sources import remote

    return remote.find(url)


def _add_catalogues(found_by_path: list[list[Log]]) -> None:
    """The logs of one PATH share a catalogue. So do files of one folder that a shell's pattern has named one by one."""
    bundles: dict[Hashable, list[Log]] = defaultdict(list)
    for number, logs in enumerate(found_by_path):
        bundles[logs[0].folder if len(logs) == 1 else number] += logs
    for logs in bundles.values():
        logs.sort(key=lambda log: dates.first if (dates := log.dates) else 0)
        catalogue = catalogue_of((dates, log.found.modified_ns or 0) for log in logs if (dates := log.dates))
        for log in logs:
            log.catalogue = catalogue


def _without_conversions(logs: list[Log], skipped: list[Skipped]) -> list[Log]:
    """Skip converted files that lie beside logs, since they were most likely made from those logs."""
    if all(log.converted for log in logs):
        return logs
    skipped += (Skipped(log.found.path, CONVERTED) for log in logs if log.converted and not log.found.named)
    return [log for log in logs if log.found.named or not log.converted]


def _by_writer(logs: list[Log]) -> Iterator[tuple[Log, ...]]:
    """Group the rotated files of each log, oldest first, and put the runs of each container in order."""
    # A log is read when its last file has been reached, so a compressed tar has to spool only the earlier files.
    groups = grouped(
        sorted(logs, key=lambda log: log.order),
        lambda log: log if log.converted or log.from_objects else (log.folder, log.rotation.live_name),
    )
    rotated = [tuple(sorted(group, key=lambda log: log.rotation.age)) for group in groups]
    for runs in grouped(rotated, _container):
        yield from oldest_first({files: _run_of(files) for files in runs}) if len(runs) > 1 else runs


def _container(files: tuple[Log, ...]) -> Hashable:
    live = files[-1]
    return (not live.converted and container_of(live.writer.resource)) or live


def _run_of(files: tuple[Log, ...]) -> ContainerLog:
    live, first_time = files[-1], min((dates.first for log in files if (dates := log.dates)), default=None)
    modified_ns = live.found.modified_ns or 0
    return ContainerLog(live.writer.resource, live.folder, live.rotation.live_name, modified_ns, first_time)


def _source(files: tuple[Log, ...], pods: PodManifests, meter: Meter) -> Source:
    return Source(pods.writer_of(files), [_part(log, meter) for log in files], files[-1].converted, files[-1].catalogue)


def _part(log: Log, meter: Meter) -> Part:
    found, stored = log.found, log.found.stored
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
