"""Print the story of each reconcile that failed: python examples/failed_reconciles.py examples/logs"""

import sys
from collections import defaultdict

import otelconv

paths = sys.argv[1:]
failed = {
    span.trace_id: span
    for span in otelconv.spans(*paths)
    if span.error is not None and "reconcileID" in span.attributes
}

stories = defaultdict(list)
for record in otelconv.records(*paths):
    if record.trace_id in failed:
        stories[record.trace_id].append(record)

# !r keeps a log's control characters off the terminal.
for trace_id, span in failed.items():
    print(f"{span.name!r} of {span.attributes.get('k8s.object.name')!r} failed: {span.error!r}")
    for record in stories[trace_id]:
        print(f"  {record.time:%H:%M:%S.%f} {record.body!r}")
