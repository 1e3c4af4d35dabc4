"""VictoriaLogs: a backend that takes logs only, as protobuf over HTTP."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from .fetch import fetch, responds
from .process import Process, free_addresses, running, working_directory


@dataclass(frozen=True)
class VictoriaLogs:
    process: Process
    url: str

    @property
    def otlp_url(self) -> str:
        """The OTLP base URL, to which a client appends /v1/logs."""
        return f"{self.url}/insert/opentelemetry"

    def query(self, logsql: str = "*") -> list[dict[str, str]]:
        """Return the matching rows, including those that were still buffered."""
        fetch(f"{self.url}/internal/force_flush")
        rows = fetch(f"{self.url}/select/logsql/query?{urlencode({'query': logsql})}")
        return [json.loads(row) for row in rows.splitlines()]


@contextmanager
def victorialogs(directory: Path | None = None, *, retention: str = "100y") -> Iterator[VictoriaLogs]:
    """Run VictoriaLogs. Retention is long because it silently drops records outside it, past or future."""
    (address,) = free_addresses(1)
    args = [
        f"-httpListenAddr={address}",
        "-storageDataPath=victoria-logs-data",
        f"-retentionPeriod={retention}",
        f"-futureRetention={retention}",
    ]
    with working_directory(directory) as directory, running("victoria-logs", args, directory) as process:
        process.wait_until_ready(lambda: responds(f"http://{address}/health"))
        yield VictoriaLogs(process, f"http://{address}")
