"""A support bundle in the layout and proportions of an OpenShift must-gather.

For each 66 MB of pods' logs, a real one had 4,900 files, 314 pods, 594 containers, 9,200 Events in 13 MB, and 45 MB of
other manifests. Its median log had 3 KB and its largest 4 MB, and most logs of previous runs were empty.
"""

import math
from statistics import NormalDist

from benchmarks.inputs import control_plane, daemons, objects, operators

LOG_BYTES_PER_POD = 210_000
PODS_PER_NAMESPACE = 5
CONTAINERS = ["manager", "proxy"]
# Each log takes one of these, so that the dialects have about their real shares of the bytes.
STYLES = [control_plane.klog_text] * 13 + [control_plane.logfmt] * 3 + [control_plane.klog, control_plane.etcd]
STYLES += [daemons.STYLES["multus"], control_plane.go_log, operators.zap_console]
EMPTY_LISTS = "Job CronJob StatefulSet DaemonSet Route Build ImageStream NetworkPolicy Endpoints Service".split()


def _sizes(scene, count, total, spread):
    """Sizes with a log-normal distribution, in a random order."""
    weights = [math.exp(min(2.3, NormalDist().inv_cdf((n + 0.5) / count)) * spread) for n in range(count)]
    scale = total / sum(weights)
    return [int(weight * scale) for weight in sorted(weights, key=lambda _: scene.chance())]


def _put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _log(scene, size):
    """As `kubectl logs --timestamps` prints it. `size` includes the timestamps."""
    entries, lines = scene.pick(STYLES)(scene), []
    while size > 0:
        # The bundle's own pods start in its Events. The styles would add one that does not exist every few lines.
        if "Successful" in (entry := next(entries)):
            continue
        for line in entry.split("\n"):
            lines.append(f"{scene.iso(9)} {line}\n")
            size -= len(lines[-1])
        scene.micros += 1 + scene.below(400_000)
    return "".join(lines)


def write(folder, size, scene):
    """`size` is the bytes of all logs."""
    pods = math.ceil(size / LOG_BYTES_PER_POD)
    log_sizes, start = _sizes(scene, pods * len(CONTAINERS), size, 2.6), scene.micros
    for first in range(0, pods, PODS_PER_NAMESPACE):
        namespace = f"{scene.word()}-{first}"
        home, manifests, events = folder / "namespaces" / namespace, [], []
        for _ in range(min(PODS_PER_NAMESPACE, pods - first)):
            scene.micros = start + scene.below(600_000_000)
            manifests.append(pod := objects.pod(scene, namespace, scene.workload()[1], CONTAINERS))
            events += objects.events_of(scene, pod)
            name, began = pod["metadata"]["name"], scene.micros
            _put(home / "pods" / name / f"{name}.yaml", objects.as_yaml(pod))
            for container in CONTAINERS:
                logs, log_size = home / "pods" / name / container / container / "logs", log_sizes.pop()
                previous_size, scene.micros = log_size // 2 if scene.chance() < 0.1 else 0, began
                _put(logs / "previous.insecure.log", "")
                _put(logs / "previous.log", _log(scene, previous_size))
                _put(logs / "current.log", _log(scene, log_size - previous_size))
        _put(home / "core" / "events.yaml", objects.as_yaml(objects.list_of("Event", events)))
        _put(home / "core" / "pods.yaml", objects.as_yaml(objects.list_of("Pod", manifests)))
        _write_other_manifests(home, scene, len(manifests))


def _write_other_manifests(home, scene, pods):
    """What otelconv has to look at and skip."""
    config_maps = [objects.config_map(scene, home.name, 13_000) for _ in range(3 * pods)]
    _put(home / "core" / "configmaps.yaml", objects.as_yaml(objects.list_of("ConfigMap", config_maps)))
    for kind in EMPTY_LISTS:
        _put(home / "core" / f"{kind.lower()}s.yaml", objects.as_yaml(objects.list_of(kind, [])))
    for size in _sizes(scene, 6 * pods, 60_000 * pods, 1.6):
        resource = objects.custom_resource(scene, home.name, size)
        _put(
            home / "data.example.com" / "databases" / f"{resource['metadata']['name']}.yaml", objects.as_yaml(resource)
        )
