"""The options that several commands share. A group of them reaches its command as one parsed value."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, get_origin, get_type_hints

import click

from otelconv import options
from otelconv.cli.messages import Command, tell
from otelconv.jobs.run import Job

Decorator = Callable[[Command], Command]
_TYPES = get_type_hints(options.Options)


def declared_option(name: str) -> Decorator:
    """Make the command-line form of an option that `Options` declares."""
    option, kind = options.OPTIONS[name], get_origin(_TYPES[name]) or _TYPES[name]
    implied: dict[str, Any] = {"is_flag": True} if kind is bool else {"multiple": kind in (Sequence, Mapping)}
    flag, _, metavar = option.usage.partition(" ")
    if flag.startswith("--no-"):
        implied["callback"] = lambda _context, _parameter, given: not given
    return click.option(flag, name, help=option.help, metavar=metavar or None, type=option.click_type, **implied)


def _group(name: str, build: Callable[..., object], members: Sequence[Decorator]) -> Decorator:
    """Add `members` to a command, and pass it what `build` makes of their values as the one argument `name`."""

    def add_options(command: Command) -> Command:
        for option in reversed(members):
            command = option(command)
        return command

    # Click works out each option's name, which a throwaway command reveals.
    keys = [parameter.name or "" for parameter in click.command(name)(add_options(lambda: None)).params]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def grouped(**values: Any) -> None:
            value = build(**{key: values.pop(key) for key in keys})
            command(**values, **{name: value})

        return add_options(grouped)

    return decorate


def _parse_options(**values: Any) -> options.ParseOptions:
    values["resource"] = options.resource_from_environment(tell) | dict(values["resource"])
    return options.parse_options_from(values, name_flags=True)


def _job(paths: Sequence[str], **values: Any) -> Job:
    parse_options = _parse_options(**{name: values.pop(name) for name in options.PARSE_OPTION_NAMES})
    if values["workers"] and values["dask"]:
        raise click.UsageError("with --dask the cluster's workers convert, so it does not go with --workers")
    return Job(paths, parse_options, **values)


def _destination(**values: Any) -> object:
    from otelconv.transport.destination import resolve

    return resolve(**values)


relay_options = _group(
    "parse_options",
    _parse_options,
    [declared_option(name) for name in options.OPTIONS if options.OPTIONS[name].in_relay],
)
job_options = _group(
    "job",
    _job,
    [
        click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False)),
        *map(declared_option, [*options.PARSE_OPTION_NAMES, "include", "exclude", "workers"]),
        click.option("--dask", metavar="ADDRESS", help="Convert on the workers of this Dask scheduler."),
    ],
)
mapping_option = declared_option("mappings")
shift_option = declared_option("shift_time")
via_client_option = click.option(
    "--via-client", is_flag=True, help="With --dask: deliver from this process, in order, and not from the workers."
)
verbose_option = click.option("-v", "--verbose", is_flag=True, help="List every skipped file.")
destination_options = _group(
    "destination",
    _destination,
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
