"""Tells from a file's name which log it belongs to, and how old it is among that log's rotated files."""

import re
from functools import lru_cache
from typing import NamedTuple

from otelconv.sources.compression import SUFFIXES
from otelconv.sources.klog_files import KLOG_LEVELS

_NUMBERED, _DATED, _LIVE = range(3)
_DATE = r"(?:19|20)\d\d-?[01]\d-?[0-3]\d"
_LEVEL = "|".join(KLOG_LEVELS)

_KLOG_FILE = re.compile(rf"(?P<live>.+\.log\.(?:{_LEVEL}))\.(?P<stamp>\d{{8}}-\d{{6}}\.\d+)")
# This matches the kubelet's 0.log.20260304-090000 and logrotate's app.log-20260304.
_DATE_LAST = re.compile(rf"(?P<live>.+?)[-._](?P<stamp>{_DATE}(?:[-_T]?\d[-\d]*)?)")
# This matches lumberjack's audit-2026-03-04T09-00-00.000.log and logrotate's app-20260304.log.
_DATE_INSIDE = re.compile(
    rf"(?P<live>.+?)-(?P<stamp>{_DATE}(?:T\d\d-\d\d-\d\d\.\d{{3}})?)(?:-size|-time)?(?P<suffix>\.[A-Za-z]+)?"
)
_NUMBER_LAST = re.compile(r"(.*\D)\.(\d{1,4})")
_HAS_DATE = re.compile(_DATE)


class Rotation(NamedTuple):
    """A file's place in a rotated log."""

    live_name: str  # The files of a folder that share this name, under which they were written, are one log.
    age: tuple[int, int, str]  # It sorts oldest first, and ignores compression.

    @property
    def rotated(self) -> bool:
        return self.age[0] != _LIVE


def is_unfinished(name: str) -> bool:
    """Whether this is the kubelet's half-written compressed copy of a rotated file."""
    return name.endswith(".tmp") and _DATE_LAST.fullmatch(name.removesuffix(".tmp")) is not None


@lru_cache(1024)
def rotation_of(name: str) -> Rotation:
    """Parse a file name without its folder. A name that fits no rotation scheme is a live file."""
    if name.endswith(SUFFIXES) or is_unfinished(name):
        name = name.rpartition(".")[0] or name
    if _HAS_DATE.search(name):
        for scheme in (_KLOG_FILE, _DATE_LAST, _DATE_INSIDE):
            if match := scheme.fullmatch(name):
                live_name = match["live"] + (match.groupdict().get("suffix") or "")
                return Rotation(live_name, (_DATED, 0, re.sub(r"\D", "", match["stamp"])))
    if name[-1:].isdigit() and (match := _NUMBER_LAST.fullmatch(name)):
        return Rotation(match[1], (_NUMBERED, -int(match[2]), ""))
    return Rotation(name, (_LIVE, 0, ""))
