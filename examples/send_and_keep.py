"""Keep all as OTLP files, and send the warnings: python examples/send_and_keep.py examples/logs localhost:4317"""

import sys

import otelconv

path, endpoint = sys.argv[1:]
try:
    kept = otelconv.convert(path, logs="logs.jsonl.zst", traces="traces.jsonl.zst")
    sent = otelconv.send(path, endpoint=endpoint, min_severity=13, resource={"k8s.cluster.name": "ci"}, shift_time=True)
except otelconv.OtelconvError as error:
    sys.exit(str(error))
print(f"kept {kept.records} records; sent {sent.records} records and {sent.spans} spans")
