"""Prometheus, scraping one target several times a second."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode

from .fetch import fetch, responds
from .process import free_addresses, running, working_directory


@dataclass(frozen=True)
class Prometheus:
    url: str

    def query(self, promql: str) -> list[tuple[dict[str, str], float]]:
        """Return the labels and the present value of each series."""
        response = json.loads(fetch(f"{self.url}/api/v1/query?{urlencode({'query': promql})}"))
        return [(series["metric"], float(series["value"][1])) for series in response["data"]["result"]]


@contextmanager
def prometheus(target: str) -> Iterator[Prometheus]:
    """Run Prometheus. It takes five seconds to begin scraping."""
    (address,) = free_addresses(1)
    job = {"job_name": "collector", "scrape_interval": "500ms", "static_configs": [{"targets": [target]}]}
    with working_directory(None) as directory:
        (directory / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        with running("prometheus", [f"--web.listen-address={address}"], directory) as process:
            process.wait_until_ready(lambda: responds(f"http://{address}/-/ready"))
            yield Prometheus(f"http://{address}")
