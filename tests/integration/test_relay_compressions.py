"""The real Collector sends to the relay in every compression that its exporters have."""

import json

from tests.peers import collector
from tests.receiver import Receiver
from tests.relay.harness import LINE, relay_to

OVER_GRPC = ["none", "gzip", "zstd", "snappy"]
OVER_HTTP = [*OVER_GRPC, "x-snappy-framed", "deflate", "zlib", "lz4"]


def test_every_compression_of_a_collector_arrives(tmp_path):
    log = tmp_path / "one.log"
    log.write_text(f'{LINE} padding="{"x" * 200_000}"\n')
    with Receiver() as backend, relay_to(backend, limits={"wait_seconds": 30}) as relay:
        grpc = {"endpoint": relay.address("gRPC"), "tls": {"insecure": True}, "timeout": "60s"}
        http = {"endpoint": f"http://{relay.address('HTTP')}"}
        exporters = {f"otlp_grpc/{name}": {**grpc, "compression": name} for name in OVER_GRPC}
        exporters |= {f"otlp_http/{name}": {**http, "compression": name} for name in OVER_HTTP}
        config = {
            "receivers": {"file_log": {"include": [str(log)], "start_at": "beginning"}},
            "exporters": exporters,
            "service": {"pipelines": {"logs": {"receivers": ["file_log"], "exporters": list(exporters)}}},
        }
        with collector(json.dumps(config)):
            backend.wait_until(lambda: len(backend.records()) == len(exporters), timeout=60)
    assert set(backend.bodies()) == {"Synced"}
