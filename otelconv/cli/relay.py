"""`otelconv relay`: receives OTLP logs, parses their bodies and forwards them."""

from pathlib import Path
from typing import Any

import click

from otelconv.cli.messages import keeps_running
from otelconv.cli.options import destination_options, no_traces_option, relay_options
from otelconv.cli.signals import stop_on_signal
from otelconv.options import ParseOptions
from otelconv.summary import describe_delivery, describe_relayed
from otelconv.transport.destination import Destination

PEM_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@keeps_running()
@click.option("--listen-grpc", metavar="HOST:PORT", help="Take OTLP/gRPC here. [default: 127.0.0.1:4317]")
@click.option("--listen-http", metavar="HOST:PORT", help="Take OTLP/HTTP here. [default: 127.0.0.1:4318]")
@click.option("--tls-cert", type=PEM_FILE, help="Listen with TLS, using this certificate.")
@click.option("--tls-key", type=PEM_FILE, help="Its private key.")
@click.option("--tls-client-ca", type=PEM_FILE, help="Take only senders with a certificate from this authority.")
@click.option("--health", metavar="HOST:PORT", help="Serve /healthz and /readyz.")
@destination_options
@no_traces_option
@relay_options
def relay(
    listen_grpc: str | None,
    listen_http: str | None,
    destination: Destination,
    no_traces: bool,
    parse_options: ParseOptions,
    **others: Any,
) -> None:
    """Take OTLP logs, parse their bodies, and forward logs and traces.

    A request is acknowledged only after the backend has acknowledged it. With one --listen option, the other
    protocol is off. A bare port means loopback.

    \b
    Examples:
      otelconv relay --endpoint http://loki:3100/otlp
      otelconv relay --listen-grpc 14317 --endpoint localhost:4317
      otelconv relay --listen-grpc 0.0.0.0:4317 --tls-cert tls.crt --tls-key tls.key --tls-client-ca ca.crt \\
          --endpoint https://otlp.example.com
    """
    from otelconv.relay.server import serve, tune_process
    from otelconv.relay.settings import RelaySettings
    from otelconv.telemetry.address import parse_address
    from otelconv.telemetry.own_log import announce, notify

    if listen_grpc is not None or listen_http is not None:
        others["grpc"] = None if listen_grpc is None else parse_address(listen_grpc)
        others["http"] = None if listen_http is None else parse_address(listen_http)
    settings = RelaySettings(traces=not no_traces, **others)
    tune_process()
    with stop_on_signal() as stop:
        counts, stats = serve(settings, parse_options, destination, stop=stop, notify=notify)
    announce(describe_relayed(counts))
    announce(describe_delivery(stats, destination.identity))
