"""Checks a folder that `convert` has written against its manifest, so that nothing is missed or read twice."""

from collections import defaultdict

from otelconv.formats.manifest import MANIFEST_NAME, PART_NAME, listed_names
from otelconv.sources.found import Log
from otelconv.sources.local import EXCLUDED
from otelconv.sources.model import Skipped
from otelconv.sources.patterns import is_url
from otelconv.sources.streams import cause_of

UNLISTED = "part that the manifest does not list"
_MISSING = "the manifest lists it, but it is missing or holds no OTLP"
_UNFINISHED = "it is missing, so the run that wrote the parts has not finished; name them to read them all the same"


def by_manifests(logs: list[Log], skipped: list[Skipped]) -> list[Log]:
    """Leave out the parts that no manifest lists, and note missing ones as failures. A named part is always read."""
    folders: dict[str, list[Log]] = defaultdict(list)
    dropped: set[Log] = set()
    for log in logs:
        if log.converted or log.found.path.endswith(MANIFEST_NAME):
            folder, _, name = log.found.location.rpartition("/")
            if name == MANIFEST_NAME:
                dropped.add(log)
            # The manifest in an archive cannot be opened by its name, so there all parts are read.
            elif PART_NAME.search(name) and not log.found.named and "!/" not in log.found.location:
                folders[folder].append(log)
    left_out = {item.path for item in skipped if item.failed or item.reason == EXCLUDED} if folders else set()
    named = {_name_of(log) for log in logs if log.found.named} if folders else set()
    for folder, parts in folders.items():
        shown = parts[0].found.path.removesuffix(_name_of(parts[0]))
        try:
            listed = listed_names(_read_manifest(folder, parts[0]))
        except (OSError, ValueError) as error:
            reason = _UNFINISHED if isinstance(error, FileNotFoundError) else cause_of(error)
            skipped.append(Skipped(shown + MANIFEST_NAME, reason, failed=True))
            dropped.update(parts)
            continue
        unlisted = [log for log in parts if _name_of(log) not in listed]
        dropped.update(unlisted)
        skipped += (Skipped(log.found.path, UNLISTED) for log in unlisted)
        missing = {shown + name for name in listed.difference(map(_name_of, parts), named)} - left_out
        skipped += (Skipped(path, _MISSING, failed=True) for path in sorted(missing))
    return [log for log in logs if log not in dropped] if dropped else logs


def _name_of(log: Log) -> str:
    return log.found.location.rpartition("/")[2]


def _read_manifest(folder: str, part: Log) -> bytes:
    if is_url(folder):
        from otelconv.sources import remote

        return remote.read_beside(part.found.stored, MANIFEST_NAME)
    with open(f"{folder}/{MANIFEST_NAME}", "rb") as file:
        return file.read()
