"""What runtimes, kubectl, journals and CI put around a log. Each function takes entries and yields text likewise."""

import json
from functools import wraps

from benchmarks.inputs.control_plane import compact


def each_line(wrap):
    @wraps(wrap)
    def wrapper(scene, entries):
        for entry in entries:
            yield "\n".join([wrap(scene, line) for line in entry.split("\n")])

    return wrapper


@each_line
def cri(scene, line):
    stamp = scene.iso(9)
    if scene.chance() < 0.005:
        cut = scene.below(len(line))
        return f"{stamp} stderr P {line[:cut]}\n{stamp} stderr F {line[cut:]}"
    return f"{stamp} stderr F {line}"


@each_line
def docker(scene, line):
    return compact({"log": line + "\n", "stream": "stderr", "time": scene.iso(9)})


@each_line
def journald(scene, line):
    return f"{scene.clock('%b %d %H:%M:%S', 0)} worker-1 kubelet[812]: {line}"


@each_line
def journald_json(scene, line):
    fields = {"__CURSOR": f"s=5d1c;i={scene.micros:x}", "__REALTIME_TIMESTAMP": str(scene.micros), "PRIORITY": "6"}
    fields |= {"_HOSTNAME": "worker-1", "SYSLOG_IDENTIFIER": "kubelet", "_PID": "812", "_TRANSPORT": "stdout"}
    return compact(fields | {"_SYSTEMD_UNIT": "kubelet.service", "MESSAGE": line})


@each_line
def syslog(scene, line):
    return f"<30>1 {scene.iso()} worker-1 kubelet 812 - - {line}"


@each_line
def github_actions(scene, line):
    return f"{scene.iso(7)} {line}"


def kubectl(scene, entries):
    """With --prefix and --timestamps, for three pods that take turns."""
    pods = [scene.pod()[1] for _ in range(3)]
    pod = pods[0]
    for entry in entries:
        pod = scene.pick(pods) if scene.chance() < 0.1 else pod
        yield "\n".join([f"[pod/{pod}/manager] {scene.iso(9)} {line}" for line in entry.split("\n")])


def dump(scene, entries, entries_each=5000):
    """`kubectl cluster-info dump`: API objects, then the logs of one container after another."""
    while True:
        pods = [scene.pod() for _ in range(5)]
        items = [{"metadata": {"namespace": namespace, "name": name, "uid": scene.uuid()}} for namespace, name in pods]
        yield json.dumps({"kind": "PodList", "apiVersion": "v1", "items": items}, indent=4)
        for pod in pods:
            title = f"logs for container manager of pod {'/'.join(pod)} ===="
            yield f"==== START {title}"
            yield from (next(entries) for _ in range(1 + scene.below(2 * entries_each)))
            yield f"==== END {title}"


VIEWERS = {
    "stern": each_line(lambda scene, line: f"shop cart-6d7f8c9b5-k2j4h manager {line}"),
    "compose": each_line(lambda scene, line: f"apiserver-1  | {line}"),
    "talosctl": each_line(lambda scene, line: f"192.0.2.4: {line}"),
    "aws-tail": each_line(lambda scene, line: f"{scene.iso(3)[:-1]}000+00:00 kube-apiserver-{'5d1c' * 8} {line}"),
    "logcli": each_line(lambda scene, line: f'{scene.iso(0)} {{namespace="shop", pod="cart-0"}} {line}'),
    "grafana": each_line(lambda scene, line: f"{scene.clock('%Y-%m-%d %H:%M:%S', 3)}\t{line}"),
    "gitlab": each_line(lambda scene, line: f"{scene.iso()} 01O {line}"),
    "jenkins": each_line(lambda scene, line: f"[{scene.iso(3)}] {line}"),
}
