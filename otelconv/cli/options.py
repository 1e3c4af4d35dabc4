"""Groups of options that several commands share. Each decorator hands its command one settled value."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from otelconv.cli.messages import Command, tell
from otelconv.jobs.run import Job
from otelconv.options import ParseOptions, resource_from_environment, zone_named
from otelconv.values import SEVERITIES, key_and_value, nanos_since_epoch

Decorator = Callable[[Command], Command]


def _group(name: str, settle: Callable[..., object], takes: Sequence[str], options: Sequence[Decorator]) -> Decorator:
    def decorate(command: Command) -> Command:
        @wraps(command)
        def settled(**values: Any) -> None:
            value = settle(**{key: values.pop(key) for key in takes if key in values})
            command(**values, **{name: value})

        decorated: Command = settled
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def _parse_options(
    *,
    timezone: str | None,
    resource: Sequence[tuple[str, str]],
    no_redact: bool,
    since: str | None = None,
    until: str | None = None,
    min_severity: str | None = None,
    **plain: Any,
) -> ParseOptions:
    zone = zone_named(timezone) if timezone else None
    return ParseOptions(
        timezone=timezone or None,
        resource=resource_from_environment(tell) | dict(resource),
        redact=not no_redact,
        since=nanos_since_epoch(since, zone, "--since"),
        until=nanos_since_epoch(until, zone, "--until"),
        min_severity=SEVERITIES[min_severity] if min_severity else 0,
        **plain,
    )


def _job(**values: Any) -> Job:
    if values["workers"] and values["dask"]:
        raise click.UsageError("with --dask the cluster's workers convert, so it does not go with --workers")
    return Job(**values)


def _destination(**values: Any) -> object:
    from otelconv.transport.destination import resolve

    return resolve(**values)


mapping_option = click.option(
    "--mapping",
    "mappings",
    multiple=True,
    metavar="PATH",
    type=click.Path(),
    help="A mapping file, or a folder of them. Repeatable.",
)
_PARSING = [
    click.option(
        "--timezone",
        metavar="NAME",
        help="The zone of times that print none, such as Asia/Tokyo. [default: the runtime's gap to UTC, else UTC]",
    ),
    click.option(
        "--resource", multiple=True, metavar="K=V", type=key_and_value, help="Set a resource attribute. Repeatable."
    ),
    mapping_option,
    click.option("--original", is_flag=True, help="Keep each entry's text in log.record.original."),
    click.option("--no-redact", is_flag=True, help="Do not mask tokens and private keys."),
]
_OF_FILES = [
    click.option(
        "--year", type=int, metavar="N", help="The year of each source's first entry, for formats that print none."
    ),
    click.option("--since", metavar="TIME", help="Leave out records before this time or age: 2031-03-09T07:00Z, 2h."),
    click.option("--until", metavar="TIME", help="Leave out records after this time or age."),
    click.option(
        "--min-severity",
        type=click.Choice(list(SEVERITIES), case_sensitive=False),
        metavar="LEVEL",
        help="Leave out records below debug, info, warn, error or fatal.",
    ),
]
_READING_KEYS = "timezone resource mappings original no_redact year since until min_severity".split()

# Gives `parse_options`, for records that another program has read.
parsing_options = _group("parse_options", _parse_options, _READING_KEYS, _PARSING)
_reading_options = _group("parse_options", _parse_options, _READING_KEYS, _PARSING + _OF_FILES)
_input_options = _group(
    "job",
    _job,
    "paths parse_options include exclude workers dask".split(),
    [
        click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False)),
        click.option(
            "--include",
            multiple=True,
            metavar="GLOB",
            help="In folders and archives, read files that match. Repeatable.",
        ),
        click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out files that match. Repeatable."),
        click.option(
            "--workers",
            type=click.IntRange(1, 256),
            metavar="N",
            help="Processes that convert. [default: by the job's size and the cores]",
        ),
        click.option("--dask", metavar="ADDRESS", help="Convert on the workers of this Dask scheduler."),
    ],
)


def job_options(command: Command) -> Command:
    """Gives `job`: the paths, and how to read them."""
    return _reading_options(_input_options(command))


shift_option = click.option(
    "--shift-time", is_flag=True, help="Move all times so that the newest is now, keeping the gaps."
)
verbose_option = click.option("-v", "--verbose", is_flag=True, help="List every skipped file.")

# Gives `destination`.
destination_options = _group(
    "destination",
    _destination,
    "endpoint protocol headers compression ca_file cert_file key_file".split(),
    [
        click.option(
            "--endpoint",
            metavar="URL",
            help="The OTLP backend. [default: $OTEL_EXPORTER_OTLP_ENDPOINT, else localhost:4318]",
        ),
        click.option(
            "--protocol",
            type=click.Choice(["grpc", "http/protobuf", "http/json"]),
            help="[default: grpc for port 4317, else http/protobuf]",
        ),
        click.option("--header", "headers", multiple=True, metavar="K=V", help="Send this header. Repeatable."),
        click.option(
            "--compression", type=click.Choice(["gzip", "none"]), help="[default: gzip, but none to loopback]"
        ),
        click.option("--ca-file", type=click.Path(), help="Certificates to verify the backend with."),
        click.option("--cert-file", type=click.Path(), help="A client certificate, for mutual TLS."),
        click.option("--key-file", type=click.Path(), help="Its private key."),
    ],
)
no_traces_option = click.option("--no-traces", is_flag=True, help="Send no spans.")
