"""The options that say how logs are read, which the commands and the Python API share.

`Options` declares each one: its keyword and type in the API, its flag and help, and how its value is parsed. The
commands and the API are both built from that. To add an option, declare it there and give the parsed value a field
of the same name in `ParseOptions`.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, tzinfo
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypedDict
from urllib.parse import unquote

import click

from otelconv.core.conditions import Condition
from otelconv.core.filter import RecordFilter
from otelconv.core.limits import MAX_RESOURCE_BYTES
from otelconv.core.pods import NO_PODS, Pods
from otelconv.core.rules import Rules
from otelconv.core.settings import Settings
from otelconv.core.time.timestamps import FIRST_YEAR, LAST_TIME, LAST_YEAR
from otelconv.errors import UsageError
from otelconv.mapping.document import MappingFile, built_in_files, read_files
from otelconv.mapping.loader import load
from otelconv.values import SEVERITIES, key_and_value, severity_number, time_bound, zone_named

SHIFT_ATTRIBUTE = "otelconv.time_shift_ns"

StrPath = str | os.PathLike[str]


class Option(NamedTuple):
    """The command-line form of an option, and how its value is parsed wherever it comes from."""

    usage: str  # This is the flag, and the name of its value if it takes one.
    help: str
    # The parser gets the value and the zone of --timezone, and may raise ValueError.
    parse: Callable[[Any, tzinfo | None], object] = lambda value, _: value
    click_type: Any = None
    in_relay: bool = False


class Options(TypedDict, total=False):
    """The keywords that every function of the API takes. Each means what the command's option does."""

    timezone: Annotated[
        str | None,
        Option(
            "--timezone NAME",
            "The zone of times that print none, such as Asia/Tokyo. [default: the runtime's gap to UTC, else UTC]",
            in_relay=True,
        ),
    ]
    resource: Annotated[
        Mapping[str, str | int],
        Option("--resource K=V", "Set a resource attribute. Repeatable.", click_type=key_and_value, in_relay=True),
    ]
    mappings: Annotated[
        Sequence[StrPath],
        Option(
            "--mapping PATH",
            "A mapping file, or a folder of them. Repeatable.",
            lambda paths, _: list(map(os.fspath, paths)),
            click.Path(),
            in_relay=True,
        ),
    ]
    original: Annotated[bool, Option("--original", "Keep each entry's text in log.record.original.", in_relay=True)]
    redact: Annotated[
        bool, Option("--no-redact", "Do not mask passwords, tokens, private keys and Secrets' data.", in_relay=True)
    ]
    where: Annotated[
        Sequence[str],
        Option(
            "--where CONDITION",
            "Keep records where KEY=TEXT, KEY!=TEXT, KEY~REGEX, KEY!~REGEX, KEY>NUMBER or KEY<NUMBER. Repeatable.",
            lambda texts, _: tuple(text for text in texts if Condition(text)),
            in_relay=True,
        ),
    ]
    year: Annotated[
        int | None,
        Option("--year N", "The year of each source's first entry, for formats that print none.", click_type=int),
    ]
    since: Annotated[
        datetime | str | None,
        Option("--since TIME", "Leave out records before this time or age: 2031-03-09T07:00Z, 2h.", time_bound),
    ]
    until: Annotated[
        datetime | str | None, Option("--until TIME", "Leave out records after this time or age.", time_bound)
    ]
    min_severity: Annotated[
        int | str,
        Option(
            "--min-severity LEVEL",
            "Leave out records below debug, info, warn, error or fatal.",
            lambda level, _: severity_number(level),
            click.Choice(list(SEVERITIES), case_sensitive=False),
        ),
    ]
    include: Annotated[
        Sequence[str], Option("--include GLOB", "In folders and archives, read files that match. Repeatable.")
    ]
    exclude: Annotated[Sequence[str], Option("--exclude GLOB", "Leave out files that match. Repeatable.")]
    workers: Annotated[
        int,
        Option(
            "--workers N",
            "Processes that convert. [default: by the job's size and the cores]",
            click_type=click.IntRange(1, 256),
        ),
    ]
    shift_time: Annotated[bool, Option("--shift-time", "Move all times so that the newest is now, keeping the gaps.")]


OPTIONS: dict[str, Option] = {name: hint.__metadata__[0] for name, hint in Options.__annotations__.items()}


@dataclass(frozen=True)
class ParseOptions:
    """The parsed options. Times are nanoseconds since the epoch."""

    year: int | None = None
    timezone: str | None = None
    resource: Mapping[str, str | int] = field(default_factory=dict)
    mappings: Sequence[str] = ()
    original: bool = False
    redact: bool = True
    since: int | None = None
    until: int | None = None
    min_severity: int = 0
    pods: Pods = field(default=NO_PODS, repr=False)  # A batch run sets this and the next from its inputs.
    webhook_calls: dict[bytes, bytes] = field(default_factory=dict, repr=False)
    where: Sequence[str] = ()
    shift_ns: int = 0
    shift_limit: int = LAST_TIME  # No time is shifted beyond this.

    def __post_init__(self) -> None:
        if self.year is not None and not FIRST_YEAR <= self.year <= LAST_YEAR:
            raise UsageError(f"the year must lie between {FIRST_YEAR} and {LAST_YEAR}, with all four digits")
        if self.since is not None and self.until is not None and self.since > self.until:
            raise UsageError("--since is later than --until, so no record could pass")
        if len(str(self.resource)) > MAX_RESOURCE_BYTES:
            raise UsageError(f"the resource attributes take more than {MAX_RESOURCE_BYTES} bytes")
        if self.resource.get("service.name") == "":
            raise UsageError("service.name cannot be empty")
        if any(isinstance(value, int) and value.bit_length() > 63 for value in self.resource.values()):
            raise UsageError("a number in resource must fit in 64 bits")
        # Loading these now reports a bad zone or mapping before anything is read or written.
        _ = self.zone, self.rules

    @cached_property
    def own_mappings(self) -> list[MappingFile]:
        return read_files(self.mappings)

    @cached_property
    def rules(self) -> Rules:
        return load(built_in_files(), self.own_mappings)

    @cached_property
    def zone(self) -> tzinfo | None:
        return zone_named(self.timezone) if self.timezone else None

    def with_catalogue(self, pods: Pods, webhook_calls: dict[bytes, bytes]) -> "ParseOptions":
        """Unlike `replace`, this keeps the mappings that are loaded already."""
        options = object.__new__(ParseOptions)
        options.__dict__.update(self.__dict__, pods=pods, webhook_calls=webhook_calls)
        return options

    def settings(self, *, request_bytes: int = 900_000, logs: bool = True, traces: bool = True) -> Settings:
        shifted = {SHIFT_ATTRIBUTE: self.shift_ns} if self.shift_ns else {}
        return Settings(
            self.rules,
            year=self.year or 0,
            zone=self.zone,
            resource={**self.resource, **shifted},
            original=self.original,
            redact=self.redact,
            record_filter=RecordFilter(
                self.since or 0, self.until or 0, self.min_severity, list(map(Condition, self.where)), self.rules.whens
            ),
            shift=self.shift_ns,
            shift_limit=self.shift_limit,
            pods=self.pods,
            webhook_calls=self.webhook_calls,
            logs=logs,
            traces=traces,
            request_bytes=request_bytes,
        )

    def __getstate__(self) -> dict[str, Any]:
        # Compiled rules do not pickle. The files' contents do, so another machine needs no copy of them.
        return {name: value for name, value in self.__dict__.items() if name != "rules"}


PARSE_OPTION_NAMES = [name for name in OPTIONS if name in {each.name for each in fields(ParseOptions)}]


def parse_options_from(values: Mapping[str, Any], *, name_flags: bool = False) -> ParseOptions:
    """Parse what a user gave for the fields of ParseOptions. An error names the keyword, or else the flag."""
    zone = zone_named(values["timezone"]) if values.get("timezone") else None
    parsed: dict[str, Any] = {}
    for name in PARSE_OPTION_NAMES:
        try:
            if values.get(name) is not None:
                parsed[name] = OPTIONS[name].parse(values[name], zone)
        except ValueError as error:
            raise UsageError(f"{OPTIONS[name].usage.split()[0] if name_flags else name}: {error}") from None
    return ParseOptions(**parsed)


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
