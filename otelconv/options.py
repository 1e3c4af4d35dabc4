"""The options that say how logs are read. They are the same for every command and for the Python API."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from otelconv.core.limits import MAX_RESOURCE_BYTES
from otelconv.core.rules import Rules
from otelconv.core.settings import Settings
from otelconv.core.time.timestamps import FIRST_YEAR, LAST_TIME, LAST_YEAR
from otelconv.errors import UsageError
from otelconv.mapping.document import MappingFile, built_in_files, read_files
from otelconv.mapping.loader import load

SHIFT_ATTRIBUTE = "otelconv.time_shift_ns"


@dataclass(frozen=True)
class ParseOptions:
    """Times are nanoseconds since the epoch. One object serves one thread, since its rules hold scratch state."""

    year: int | None = None
    timezone: str | None = None
    resource: Mapping[str, str | int] = field(default_factory=dict)
    mappings: Sequence[str] = ()
    original: bool = False
    redact: bool = True
    since: int | None = None
    until: int | None = None
    min_severity: int = 0
    shift_ns: int = 0
    shift_limit: int = LAST_TIME  # no time is shifted beyond this

    def __post_init__(self) -> None:
        if self.year is not None and not FIRST_YEAR <= self.year <= LAST_YEAR:
            raise UsageError(f"the year must lie between {FIRST_YEAR} and {LAST_YEAR}, with all four digits")
        if self.since is not None and self.until is not None and self.since > self.until:
            raise UsageError("--since is later than --until, so no record could pass")
        if len(str(self.resource)) > MAX_RESOURCE_BYTES:
            raise UsageError(f"the resource attributes take more than {MAX_RESOURCE_BYTES} bytes")
        if self.resource.get("service.name") == "":
            raise UsageError("service.name cannot be empty")
        # Mistakes show now, before anything is read or written.
        _ = self.zone, self.rules

    @cached_property
    def own_mappings(self) -> list[MappingFile]:
        return read_files(self.mappings)

    @cached_property
    def rules(self) -> Rules:
        return load(built_in_files(), self.own_mappings)

    @cached_property
    def zone(self) -> tzinfo | None:
        return None if self.timezone is None else zone_named(self.timezone)

    def settings(self, *, request_bytes: int = 900_000, logs: bool = True, traces: bool = True) -> Settings:
        shifted = {SHIFT_ATTRIBUTE: self.shift_ns} if self.shift_ns else {}
        return Settings(
            self.rules,
            year=self.year or 0,
            zone=self.zone,
            resource={**self.resource, **shifted},
            original=self.original,
            redact=self.redact,
            since=self.since or 0,
            until=self.until or 0,
            min_severity=self.min_severity,
            shift=self.shift_ns,
            shift_limit=self.shift_limit,
            logs=logs,
            traces=traces,
            request_bytes=request_bytes,
        )

    def __getstate__(self) -> dict[str, Any]:
        # Compiled rules do not pickle. The files' contents do, so another machine needs no copy of them.
        return {name: value for name, value in self.__dict__.items() if name != "rules"}


def resource_from_environment(
    warn: Callable[[str], None], environ: Mapping[str, str] = os.environ
) -> dict[str, str | int]:
    resource: dict[str, str | int] = {}
    try:
        for item in filter(str.strip, environ.get("OTEL_RESOURCE_ATTRIBUTES", "").split(",")):
            key, value = (unquote(part.strip(), errors="strict") for part in item.split("=", 1))
            if not key:
                raise ValueError(item)
            resource[key] = value
    except ValueError:
        # The specification asks to discard the whole variable and report it.
        warn("OTEL_RESOURCE_ATTRIBUTES is not a list of KEY=VALUE, so it is ignored")
        resource = {}
    if name := environ.get("OTEL_SERVICE_NAME"):
        resource["service.name"] = name
    return {key: value for key, value in resource.items() if value or key != "service.name"}


def time_bound(moment: datetime) -> int:
    """A zoned time as `since` or `until`, within the times that a record can have."""
    micros = (moment - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
    return min(max(micros * 1000, 1), LAST_TIME)


def zone_named(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        zone = datetime.strptime(name, "%z").tzinfo if name[:1] in "+-" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zone = None
    if zone is None:
        raise UsageError(f"unknown time zone {name!r}; give a name such as Europe/Berlin, or an offset such as +02:00")
    return zone
