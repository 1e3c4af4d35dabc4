"""Checks a folder that `convert` has written against its manifest, so that nothing is missed or read twice."""

import os
from collections import defaultdict
from collections.abc import Mapping

from otelconv.formats.manifest import MANIFEST_NAME, PART_NAME, listed_names
from otelconv.sources.found import Found, Log
from otelconv.sources.local import EXCLUDED
from otelconv.sources.model import Skipped
from otelconv.sources.patterns import is_url
from otelconv.sources.streams import ReadError, cause_of

UNLISTED = "part that the manifest does not list"
_MISSING = "the manifest lists it, but it is missing or holds no OTLP"
_UNFINISHED = "it is missing, so the run that wrote the parts has not finished; name them to read them all the same"


def folder_identity(place: str) -> str:
    """Return what all spellings of a folder's path or URL have in common."""
    place = place.removeprefix("file://").removeprefix("local://")
    if not is_url(place):
        return os.path.realpath(place)
    from otelconv.sources.remote import without_secrets

    return without_secrets(place).rstrip("/")


def is_output_in(folder: str, found: Found) -> bool:
    """Tell whether writing parts to the folder with this identity would replace a file."""
    parent, name = os.path.split(found.link_target or found.location)
    return (name == MANIFEST_NAME or PART_NAME.fullmatch(name) is not None) and folder_identity(parent) == folder


def by_manifests(logs: list[Log], manifests: Mapping[str, Found], skipped: list[Skipped]) -> list[Log]:
    """Leave out the parts that no manifest lists, and note missing ones as failures. A named part is always read."""
    folders: dict[str, list[Log]] = defaultdict(list)
    for log in logs:
        if log.converted and not log.found.named and "!/" not in log.found.location:
            folder, _, name = log.found.location.rpartition("/")
            if PART_NAME.search(name):
                folders[folder].append(log)
    if not (folders or manifests):
        return logs
    # A folder that has lost all of its parts is checked too, unlike one whose parts are skipped or are flat rows.
    seen = {item.path.rpartition("/")[2] for item in skipped}.union(map(_name_of, logs))
    named = {_name_of(log) for log in logs if log.found.named}
    left_out = {item.path for item in skipped if item.failed or item.reason == EXCLUDED}
    dropped: set[Log] = set()
    for folder in sorted(folders.keys() | manifests.keys()):
        parts, manifest = folders[folder], manifests.get(folder)
        found = parts[0].found if parts else manifests[folder]
        shown = found.path.removesuffix(found.location.rpartition("/")[2])
        try:
            listed = _listed_in(manifest)
        except (OSError, ReadError, ValueError) as error:
            if parts:
                skipped.append(Skipped(shown + MANIFEST_NAME, cause_of(error), failed=True))
            dropped.update(parts)
            continue
        if not parts and not listed.isdisjoint(seen):
            continue
        unlisted = [log for log in parts if _name_of(log) not in listed]
        dropped.update(unlisted)
        skipped += (Skipped(log.found.path, UNLISTED) for log in unlisted)
        missing = {shown + name for name in listed.difference(map(_name_of, parts), named)} - left_out
        skipped += (Skipped(path, _MISSING, failed=True) for path in sorted(missing))
    return [log for log in logs if log not in dropped] if dropped else logs


def _name_of(log: Log) -> str:
    return log.found.location.rpartition("/")[2]


def _listed_in(manifest: Found | None) -> set[str]:
    if manifest is None:
        raise ValueError(_UNFINISHED)
    with manifest.opened or manifest.stored.open(manifest.path) as stream:
        return listed_names(stream.read())
