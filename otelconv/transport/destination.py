"""Decides where and how each signal is sent. An option beats the environment variables, which beat the defaults."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar, get_args

from otelconv.batch import Signal
from otelconv.errors import UsageError
from otelconv.transport.headers import encode_binary_headers, parse_header_list, parse_headers
from otelconv.transport.target import (
    GRPC_PORT,
    HTTP_PORT,
    Address,
    Protocol,
    Target,
    Tls,
    Url,
    find_proxy,
    is_loopback,
    parse_url,
)

Choice = TypeVar("Choice", bound=str)
PREFIX = "OTEL_EXPORTER_OTLP_"
DEFAULT_TIMEOUT = 10.0
File = str | os.PathLike[str] | None
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
COMPRESSIONS = ("gzip", "none")
SIGNAL_PATH = re.compile(r"/v1/(logs|traces)/*$")


@dataclass(frozen=True, slots=True, repr=False)
class OtlpVariables:
    """One signal's OTEL_EXPORTER_OTLP_* variables. A signal's variable beats the general one; empty means unset."""

    environ: Mapping[str, str]
    signal: str
    # The specification says to warn of an invalid value and ignore it.
    warnings: list[str] = field(default_factory=list)

    def name(self, setting: str) -> str:
        specific = f"{PREFIX}{self.signal.upper()}_{setting}"
        return specific if self.environ.get(specific, "").strip() else PREFIX + setting

    def get(self, setting: str) -> str | None:
        return self.environ.get(self.name(setting), "").strip() or None

    def choice(self, setting: str, choices: tuple[Choice, ...], option: str | None = None) -> Choice | None:
        """Return the choice that the command-line `option` names, or else the one that the variable names."""
        value = option or self.get(setting)
        chosen = next((choice for choice in choices if choice == (value or "").lower()), None)
        if value and not chosen:
            if option:
                raise UsageError(f"--{setting.lower()} must be one of {', '.join(choices)}")
            self.warnings.append(f"{self.name(setting)} is ignored: it must be one of {', '.join(choices)}")
        return chosen

    def timeout(self) -> float | None:
        """Return the time limit in seconds, or None if the variable is zero, which means no limit."""
        value = self.get("TIMEOUT")
        # Ten digits of milliseconds are over 100 days, so a longer number is taken for a mistake.
        if value and value.isascii() and value.isdigit() and len(value) <= 10:
            return int(value) / 1000 or None
        if value:
            self.warnings.append(f"{self.name('TIMEOUT')} is ignored: it must be a whole number of milliseconds")
        return DEFAULT_TIMEOUT


@dataclass(frozen=True, slots=True)
class Destination:
    """The targets of both signals, and the warnings about variables that were ignored."""

    logs: Target
    traces: Target
    warnings: tuple[str, ...] = ()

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
    """Build the destination, or raise UsageError. `headers` are NAME=VALUE strings or a mapping."""
    if isinstance(headers, Mapping):
        headers = [f"{name}={value}" for name, value in headers.items()]
    files = Tls(*(os.fspath(file) if file else None for file in (ca_file, cert_file, key_file)))
    given_headers = parse_headers(headers, "--header")
    warnings: list[str] = []

    def target(signal: Signal) -> Target:
        variables = OtlpVariables(environ, signal, warnings)
        source = variables.name("ENDPOINT") if endpoint is None else "--endpoint"
        text = variables.get("ENDPOINT") if endpoint is None else endpoint
        url = parse_url("http://localhost" if text is None else text, source)

        implied: Protocol = "grpc" if url.port == GRPC_PORT and not url.path.strip("/") else "http/protobuf"
        chosen_protocol = variables.choice("PROTOCOL", PROTOCOLS, protocol) or implied
        is_grpc = chosen_protocol == "grpc"
        tls = _tls(files, variables) if _uses_tls(url, is_grpc, files, variables) else None

        otlp_port = GRPC_PORT if is_grpc else HTTP_PORT
        # Without a port, TLS takes 443, a URL written with http:// takes 80, and anything else takes OTLP's port.
        address = Address(url.host, url.port or (443 if tls else 80 if url.scheme and text else otlp_port))

        variable_headers = parse_header_list(variables.get("HEADERS") or "", variables.name("HEADERS"))
        if url.authorization:
            variable_headers["authorization"] = url.authorization
        chosen_compression = variables.choice("COMPRESSION", COMPRESSIONS, compression)
        return Target(
            signal=signal,
            protocol=chosen_protocol,
            address=address,
            path="" if is_grpc else _path(url, source, signal),
            query=url.query,
            headers=encode_binary_headers({**variable_headers, **given_headers}, is_grpc),
            gzip=chosen_compression == "gzip" if chosen_compression else not is_loopback(url.host),
            timeout=variables.timeout(),
            tls=tls,
            # gRPC's own libraries take HTTPS_PROXY for plain text too.
            proxy=find_proxy(address, "https" if tls or is_grpc else "http", environ),
        )

    logs, traces = target("logs"), target("traces")
    if files != Tls() and not logs.tls and not traces.tls:
        raise UsageError("TLS files are given, but the endpoint is plain text; write it with https://")
    return Destination(logs, traces, tuple(dict.fromkeys(warnings)))


def _uses_tls(url: Url, is_grpc: bool, files: Tls, variables: OtlpVariables) -> bool:
    if url.scheme:
        return url.scheme == "https"
    if files != Tls():
        return True
    if is_grpc and (insecure := variables.choice("INSECURE", ("true", "false"))):
        return insecure == "false"
    return not is_loopback(url.host)


def _tls(given: Tls, variables: OtlpVariables) -> Tls:
    tls = Tls(
        given.ca_file or variables.get("CERTIFICATE"),
        given.cert_file or variables.get("CLIENT_CERTIFICATE"),
        given.key_file or variables.get("CLIENT_KEY"),
    )
    if tls.key_file and not tls.cert_file:
        raise UsageError(f"a client key needs its certificate; add --cert-file or {PREFIX}CLIENT_CERTIFICATE")
    return tls


def _path(url: Url, source: str, signal: Signal) -> str:
    """Append the signal's path to a base URL. A signal's own variable gives the whole URL, which is used as it is."""
    if source == "--endpoint":
        return f"{SIGNAL_PATH.sub('', url.path).rstrip('/')}/v1/{signal}"
    if source == PREFIX + "ENDPOINT":
        return f"{url.path.rstrip('/')}/v1/{signal}"
    return url.path or "/"
