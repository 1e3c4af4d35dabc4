"""Decide where each signal goes: from the options, else OTEL_EXPORTER_OTLP_<SIGNAL>_*, else OTEL_EXPORTER_OTLP_*."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar, get_args

from otelconv.batch import Signal
from otelconv.errors import UsageError
from otelconv.transport.headers import encode_binary_headers, parse_header_list, parse_headers
from otelconv.transport.target import GRPC_PORT, HTTP_PORT, Address, Protocol, Target, Tls
from otelconv.transport.urls import Url, find_proxy, is_loopback, parse_url

Choice = TypeVar("Choice", bound=str)
File = str | os.PathLike[str] | None

PREFIX = "OTEL_EXPORTER_OTLP_"
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
COMPRESSIONS = ("gzip", "none")
DEFAULT_TIMEOUT = 10.0
SIGNAL_PATH = re.compile(r"/v1/(logs|traces)/*$")


@dataclass(frozen=True, slots=True)
class Destination:
    logs: Target
    traces: Target
    warnings: tuple[str, ...] = ()  # about variables that were ignored, as the specification demands

    @property
    def identity(self) -> str:
        """Name the endpoints, for messages and state. It holds no secret."""
        base = self.logs.url.removesuffix("/v1/logs")
        if base == self.traces.url.removesuffix("/v1/traces"):
            return base
        return f"{self.logs.url} and {self.traces.url}"


def resolve(
    endpoint: str | None = None,
    protocol: str | None = None,
    headers: Iterable[str] | Mapping[str, str] = (),
    compression: str | None = None,
    environ: Mapping[str, str] = os.environ,
    *,
    ca_file: File = None,
    cert_file: File = None,
    key_file: File = None,
) -> Destination:
    """`headers` are NAME=VALUE strings or a mapping. Raise UsageError for a setting that cannot work."""
    if isinstance(headers, Mapping):
        headers = [f"{name}={value}" for name, value in headers.items()]
    files = Tls(*(os.fspath(file) if file else None for file in (ca_file, cert_file, key_file)))
    options = _Options(endpoint, protocol, parse_headers(headers, "--header"), compression, files)
    warnings: list[str] = []
    logs = _target(options, _Variables(environ, "logs", warnings))
    traces = _target(options, _Variables(environ, "traces", warnings))
    if files != Tls() and not logs.tls and not traces.tls:
        raise UsageError("TLS files are given, but the endpoint is plain text; write it with https://")
    return Destination(logs, traces, tuple(dict.fromkeys(warnings)))


@dataclass(frozen=True, slots=True, repr=False)
class _Options:
    endpoint: str | None
    protocol: str | None
    headers: Mapping[str, str]
    compression: str | None
    files: Tls


@dataclass(frozen=True, slots=True, repr=False)
class _Variables:
    """The variables as one signal sees them. An empty one counts as unset."""

    environ: Mapping[str, str]
    signal: Signal
    warnings: list[str]

    def name(self, setting: str) -> str:
        specific = f"{PREFIX}{self.signal.upper()}_{setting}"
        return specific if self.environ.get(specific, "").strip() else PREFIX + setting

    def get(self, setting: str) -> str | None:
        return self.environ.get(self.name(setting), "").strip() or None

    def choice(self, setting: str, choices: tuple[Choice, ...], option: str | None = None) -> Choice | None:
        value = option or self.get(setting)
        chosen = next((choice for choice in choices if choice == (value or "").lower()), None)
        if value and not chosen:
            if option:
                raise UsageError(f"--{setting.lower()} must be one of {', '.join(choices)}")
            self.warnings.append(f"{self.name(setting)} is ignored: it must be one of {', '.join(choices)}")
        return chosen

    def timeout(self) -> float | None:
        value = self.get("TIMEOUT")
        if value and re.fullmatch(r"[0-9]{1,10}", value):
            return int(value) / 1000 or None
        if value:
            self.warnings.append(f"{self.name('TIMEOUT')} is ignored: it must be a whole number of milliseconds")
        return DEFAULT_TIMEOUT


def _target(options: _Options, variables: _Variables) -> Target:
    source = "--endpoint" if options.endpoint is not None else variables.name("ENDPOINT")
    text = options.endpoint if options.endpoint is not None else variables.get("ENDPOINT") or "http://localhost"
    url = parse_url(text, source)
    is_default = options.endpoint is None and not variables.get("ENDPOINT")

    protocol = variables.choice("PROTOCOL", PROTOCOLS, options.protocol)
    if protocol is None:
        protocol = "grpc" if url.port == GRPC_PORT and not url.path.strip("/") else "http/protobuf"
    is_grpc = protocol == "grpc"
    tls = _tls(options.files, variables) if _uses_tls(url, is_grpc, options, variables) else None

    otlp_port = GRPC_PORT if is_grpc else HTTP_PORT
    default_port = 443 if tls else 80 if url.scheme and not is_default else otlp_port
    address = Address(url.host, url.port or default_port)

    headers = parse_header_list(variables.get("HEADERS") or "", variables.name("HEADERS"))
    if url.authorization:
        headers["authorization"] = url.authorization
    compression = variables.choice("COMPRESSION", COMPRESSIONS, options.compression)
    return Target(
        signal=variables.signal,
        protocol=protocol,
        address=address,
        path="" if is_grpc else _path(url, source, variables.signal),
        query=url.query,
        headers=encode_binary_headers({**headers, **options.headers}, is_grpc),
        gzip=compression == "gzip" if compression else not is_loopback(url.host),
        timeout=variables.timeout(),
        tls=tls,
        # gRPC's own libraries take HTTPS_PROXY for plain text too.
        proxy=find_proxy(address, "https" if tls or is_grpc else "http", variables.environ),
    )


def _uses_tls(url: Url, is_grpc: bool, options: _Options, variables: _Variables) -> bool:
    if url.scheme:
        return url.scheme == "https"
    if options.files != Tls():
        return True
    if is_grpc and (insecure := variables.choice("INSECURE", ("true", "false"))):
        return insecure == "false"
    return not is_loopback(url.host)


def _tls(given: Tls, variables: _Variables) -> Tls:
    tls = Tls(
        given.ca_file or variables.get("CERTIFICATE"),
        given.cert_file or variables.get("CLIENT_CERTIFICATE"),
        given.key_file or variables.get("CLIENT_KEY"),
    )
    if tls.key_file and not tls.cert_file:
        raise UsageError(f"a client key needs its certificate; add --cert-file or {PREFIX}CLIENT_CERTIFICATE")
    return tls


def _path(url: Url, source: str, signal: Signal) -> str:
    if source == "--endpoint":
        return f"{SIGNAL_PATH.sub('', url.path).rstrip('/')}/v1/{signal}"
    if source == PREFIX + "ENDPOINT":
        return f"{url.path.rstrip('/')}/v1/{signal}"
    return url.path or "/"
