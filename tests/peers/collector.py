"""The OpenTelemetry Collector that collector-config/builder.yaml describes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .process import Process, free_addresses, running, working_directory

RECORDING_CONFIG = Path(__file__).with_name("recording-collector.yaml")


@dataclass(frozen=True)
class Collector:
    process: Process
    directory: Path
    grpc_address: str
    http_address: str

    @property
    def http_url(self) -> str:
        return f"http://{self.http_address}"


class RecordingCollector(Collector):
    """Keeps what it receives. Reading stops it, because only a shutdown is sure to flush the file exporter."""

    def logs(self) -> list[dict[str, Any]]:
        """Return the log requests, as OTLP/JSON."""
        return self._requests("logs.jsonl")

    def traces(self) -> list[dict[str, Any]]:
        """Return the trace requests, as OTLP/JSON."""
        return self._requests("traces.jsonl")

    def _requests(self, name: str) -> list[dict[str, Any]]:
        self.process.stop()
        return [json.loads(line) for line in (self.directory / name).read_bytes().splitlines()]


@contextmanager
def collector(
    config: str | Path,
    env: Mapping[str, str] | None = None,
    directory: Path | None = None,
    *,
    program: str = "otelcol",
    overlays: Sequence[Path] = (),
) -> Iterator[Collector]:
    """Run a Collector from YAML text or a file. Relative paths in it resolve in `directory`.

    Receivers should listen on ${env:OTLP_GRPC_ADDRESS} and ${env:OTLP_HTTP_ADDRESS}, which are free loopback
    addresses unless `env` sets them. `program` names another Collector distribution, and `overlays` are merged
    into the configuration.
    """
    grpc_address, http_address = free_addresses(2)
    env = {"OTLP_GRPC_ADDRESS": grpc_address, "OTLP_HTTP_ADDRESS": http_address, **(env or {})}
    with working_directory(directory) as directory:
        if isinstance(config, str):
            text, config = config, directory / f"{program}.yaml"
            config.write_text(text, encoding="utf-8")
        args = [
            *(f"--config=file:{path.resolve()}" for path in (config, *overlays)),
            "--set=service.telemetry.metrics.level=none",  # Its own metrics would take port 8888.
            "--set=service.telemetry.logs.level=info",  # Readiness is announced at this level.
        ]
        with running(program, args, directory, env) as process:
            process.wait_until_ready(lambda: "Everything is ready" in process.log())
            yield Collector(process, directory, env["OTLP_GRPC_ADDRESS"], env["OTLP_HTTP_ADDRESS"])


@contextmanager
def recording_collector(directory: Path | None = None) -> Iterator[RecordingCollector]:
    """Run a Collector that accepts logs and traces over gRPC and HTTP."""
    with collector(RECORDING_CONFIG, directory=directory) as peer:
        yield RecordingCollector(peer.process, peer.directory, peer.grpc_address, peer.http_address)
