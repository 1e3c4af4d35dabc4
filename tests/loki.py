"""A receiver with Loki's default rule of order, as its pkg/ingester/stream.go has it."""

import threading
from collections import Counter

from tests.receiver import OK, Receiver, Reply

WINDOW_NS = 3600 * 10**9
WORKLOADS = "replicaset", "deployment", "statefulset", "daemonset", "cronjob", "job"
INDEX_LABELS = {
    *("service.name", "service.namespace", "service.instance.id", "container.name"),
    *("deployment.environment", "deployment.environment.name", "cloud.region", "cloud.availability_zone"),
    *(f"k8s.{kind}.name" for kind in ("cluster", "namespace", "pod", "container", *WORKLOADS)),
}


class Loki(Receiver):
    """Refuses an entry that is more than an hour older than the newest of its stream, and stores the others."""

    def __init__(self, **options):
        super().__init__(default=self._push, signals=("logs",), **options)
        self.stored = 0
        self.refused = Counter()  # by stream
        self.newest = {}
        self._pushing = threading.Lock()

    def _push(self, request):
        with self._pushing:
            before = self.refused.total()
            for group in request.message.resource_logs:
                pairs = group.resource.attributes
                stream = tuple(sorted((p.key, p.value.string_value) for p in pairs if p.key in INDEX_LABELS))
                for record in (record for scope in group.scope_logs for record in scope.log_records):
                    self._append(stream, record.time_unix_nano or record.observed_time_unix_nano)
            return OK if self.refused.total() == before else Reply(400, "entry too far behind")

    def _append(self, stream, time):
        newest = self.newest[stream] = max(time, self.newest.get(stream, 0))
        if newest - time > WINDOW_NS:
            self.refused[stream] += 1
        else:
            self.stored += 1
