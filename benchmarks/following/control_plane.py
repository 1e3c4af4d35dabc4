"""Writes the logs of a very busy control plane in real time, and rotates them so that the disk does not fill."""

import time

from benchmarks.inputs import control_plane, operators
from benchmarks.inputs.scene import Scene

WRITES_PER_SECOND = 20
ROTATE_BYTES = 100 << 20


def pod_starts(scene):
    while True:
        pod, began = "/".join(scene.pod()), scene.clock("%Y-%m-%d %H:%M:%S", back_us=1000) + " +0000 UTC"
        for message, more in [
            ("Attempting to schedule pod", ""),
            ("Successfully bound pod to node", f' node="{scene.node()}"'),
            ("Observed pod startup duration", f' podCreationTimestamp="{began}" observedRunningTime="{{now}}"'),
        ]:
            more = more.format(now=scene.clock("%Y-%m-%d %H:%M:%S") + " +0000 UTC")
            yield f'{control_plane.klog_header(scene, "I", "pod.go:104")}"{message}" pod="{pod}"{more}'


def apiserver(scene):
    """The generator's klog schedules a pod in every fourth line, which no cluster does at this rate."""
    return (
        entry
        for entry in control_plane.klog(scene)
        if "pod" not in entry.partition("] ")[2][:32].lower() and "Event occurred" not in entry
    )


# Each log has its share of the entries. At 10,000 lines a second, 20 pods and 125 reconciles start in each second.
LOGS = {
    "audit.log": (control_plane.audit, 0.3),
    "kube-apiserver.log": (apiserver, 0.594),
    "operator.log": (operators.zap_json, 0.1),
    "kube-scheduler.log": (pod_starts, 0.006),
}


class ControlPlane:
    def __init__(self, folder, entries_per_second):
        self._scene = Scene(start=int(time.time()), step_us=10**6 // entries_per_second)
        self._logs = [
            (folder / name, style(self._scene), round(share * entries_per_second / WRITES_PER_SECOND))
            for name, (style, share) in LOGS.items()
        ]

    def write_for(self, seconds):
        began = time.monotonic()
        for number in range(int(seconds * WRITES_PER_SECOND)):
            time.sleep(max(began + number / WRITES_PER_SECOND - time.monotonic(), 0))
            for path, entries, length in self._logs:
                with path.open("a") as file:
                    for _ in range(length):
                        self._scene.tick()
                        file.write(f"{next(entries)}\n")
                if path.stat().st_size > ROTATE_BYTES:
                    path.rename(f"{path}.1")
