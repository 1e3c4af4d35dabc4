"""Jaeger v2 with in-memory storage: a backend that takes traces only."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode

from .collector import Collector, collector
from .fetch import fetch, responds
from .process import free_addresses

CONFIG = Path(__file__).with_name("jaeger.yaml")


@dataclass(frozen=True)
class Jaeger(Collector):
    query_url: str

    def services(self) -> list[str]:
        return sorted(self._query("services") or [])

    def trace(self, trace_id: str) -> dict[str, Any] | None:
        """Return a trace in Jaeger's own JSON model, or None if it has no such trace."""
        try:
            trace: dict[str, Any] = self._query(f"traces/{trace_id}")[0]
        except HTTPError as error:
            with error:
                if error.code == 404:
                    return None
                raise
        return trace

    def search(self, service: str, operation: str) -> list[dict[str, Any]]:
        """Return the traces, from the last two days, that have this span."""
        return self._query(f"traces?{urlencode({'service': service, 'operation': operation})}") or []

    def _query(self, path: str) -> Any:
        return json.loads(fetch(f"{self.query_url}/api/{path}"))["data"]


@contextmanager
def jaeger(directory: Path | None = None) -> Iterator[Jaeger]:
    names = ("OTLP_GRPC_ADDRESS", "OTLP_HTTP_ADDRESS", "QUERY_GRPC_ADDRESS", "QUERY_HTTP_ADDRESS")
    env = dict(zip(names, free_addresses(len(names)), strict=True))
    env["OTEL_TRACES_SAMPLER"] = "always_off"  # Otherwise it traces itself to localhost:4317, whoever is there.
    query_url = f"http://{env['QUERY_HTTP_ADDRESS']}"
    with collector(CONFIG, env, directory, program="jaeger") as peer:
        peer.process.wait_until_ready(lambda: responds(f"{query_url}/api/services"))
        yield Jaeger(peer.process, peer.directory, peer.grpc_address, peer.http_address, query_url)
