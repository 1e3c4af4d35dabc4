"""Names the pod that an entry mentions only by its UID, as the kubelet and the container runtime often do."""

import re
from typing import Final

from otelconv.core.lines import Line
from otelconv.core.pods import Pods
from otelconv.core.record import Record
from otelconv.core.scan import find_text

# A cgroup's name has underscores in place of the UID's hyphens, and a static pod's UID has neither.
_POD_UID: Final = re.compile(
    rb"""(?:UID|[pP]od(?:_uid|Uid|s/)?)[\\"=: ]{0,6}([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})(?![0-9a-f])"""
)


def name_pod_by_uid(record: Record, line: Line, pods: Pods) -> None:
    """Add the pod to a record that names no object, if its first line has the UID of exactly one pod."""
    # Searching all of the containers' logs would be slow, and those that have such UIDs are storage drivers.
    if (
        "k8s.pod.name" in line.stream.identity
        and find_text(line.buf, line.start, line.end, b"kubelet/pods/") == line.end
    ):
        return
    names = record.names
    if record.holds(names.object_name) or record.holds(names.object_kind):
        return
    uids = {uid.replace(b"_", b"-") for uid in _POD_UID.findall(line.buf, line.start, line.end)}
    pod = pods.names_by_uid.get(uids.pop().decode()) if len(uids) == 1 else None
    if pod is None:
        return
    namespace = pod[0].encode("utf-8", "replace")
    first = record.count
    if not record.holds(names.namespace):
        record.add_bytes(names.namespace, namespace)
    elif record.fields[names.namespace.usage.field_index].text() != namespace:
        return
    record.add_bytes(names.object_name, pod[1].encode("utf-8", "replace"))
    record.add_bytes(names.object_kind, b"Pod")
    record.dedupe_keys(first, record.count)
