"""API objects, as `kubectl get` and a must-gather print them."""

import base64
import json

import yaml

# The sizes of one Event with its managed fields, as YAML and as indented JSON.
EVENT_BYTES = {False: 1200, True: 2140}


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):
    """Writes as Go does: without aliases, and with a text of several lines as a block."""

    def ignore_aliases(self, _):
        return True

    def represent_str(self, text):
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def as_yaml(value):
    return yaml.dump(value, Dumper=_Dumper, explicit_start=True)


def list_of(kind, items):
    return {"apiVersion": "v1", "items": items, "kind": f"{kind}List", "metadata": {"resourceVersion": ""}}


def _object(scene, kind, namespace, name, **fields):
    managed = {"apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": {f"f:{key}": {} for key in fields}}
    managed |= {"manager": "kubelet", "operation": "Update", "time": scene.iso(0)}
    metadata = {"creationTimestamp": scene.iso(0), "managedFields": [managed], "name": name, "namespace": namespace}
    metadata |= {"resourceVersion": str(scene.bits(20)), "uid": scene.uuid()}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}


def _image(scene):
    return f"registry.example.com/shop/{scene.word()}@sha256:{scene.bits(256):064x}"


def _container(scene, name):
    variables = [{"name": f"{scene.word()}_{scene.word()}".upper(), "value": scene.suffix(20)} for _ in range(12)]
    mounts = [{"mountPath": f"/etc/{scene.word()}/{scene.word()}", "name": scene.word()} for _ in range(10)]
    script = "".join(f"test -e /run/{scene.word()} || {name} --{scene.word()}={scene.ip()}\n" for _ in range(90))
    container = {"name": name, "image": _image(scene), "command": ["sh", "-c", script]}
    return container | {"env": variables, "volumeMounts": mounts}


def pod(scene, namespace, workload, containers):
    replica_set = f"{workload}-{scene.suffix(9)}"
    spec = {"nodeName": scene.node(), "containers": [_container(scene, name) for name in containers]}
    running = {"ready": True, "restartCount": 0, "state": {"running": {"startedAt": scene.iso(0)}}}
    status = {"phase": "Running", "containerStatuses": [{"name": name, **running} for name in containers]}
    made = _object(scene, "Pod", namespace, f"{replica_set}-{scene.suffix()}", spec=spec, status=status)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": replica_set, "controller": True}
    made["metadata"]["ownerReferences"] = [owner | {"uid": scene.uuid()}]
    made["metadata"]["labels"] = {"app": workload, "pod-template-hash": replica_set.rpartition("-")[2]}
    return made


def _event(scene, subject, component, reason, message, kind="Normal"):
    scene.micros += scene.below(2_000_000)
    fields = {"involvedObject": subject, "reason": reason, "message": message, "type": kind, "count": 1}
    fields |= {"firstTimestamp": scene.iso(0), "lastTimestamp": scene.iso(0), "eventTime": None}
    fields |= {"source": {"component": component}, "reportingComponent": component, "reportingInstance": ""}
    return _object(scene, "Event", subject["namespace"], f"{subject['name']}.{scene.micros * 1000:x}", **fields)


def events_of(scene, pod):
    """The Events of a pod's rollout and start, and about as many that are no part of a trace."""
    namespace, name, uid = (pod["metadata"][key] for key in ("namespace", "name", "uid"))
    owner = pod["metadata"]["ownerReferences"][0]
    subject = {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name, "uid": uid}
    replica_set = {"namespace": namespace} | {key: owner[key] for key in ("apiVersion", "kind", "name", "uid")}
    deployment = replica_set | {"kind": "Deployment", "name": pod["metadata"]["labels"]["app"], "uid": scene.uuid()}
    scaled = f"Scaled up replica set {owner['name']} from 0 to 1"
    yield _event(scene, deployment, "deployment-controller", "ScalingReplicaSet", scaled)
    yield _event(scene, replica_set, "replicaset-controller", "SuccessfulCreate", f"Created pod: {name}")
    assigned = f"Successfully assigned {namespace}/{name} to {pod['spec']['nodeName']}"
    yield _event(scene, subject, "default-scheduler", "Scheduled", assigned)
    for container in pod["spec"]["containers"]:
        part, image = subject | {"fieldPath": f"spec.containers{{{container['name']}}}"}, container["image"]
        yield _event(scene, part, "kubelet", "Pulling", f'Pulling image "{image}"')
        yield _event(scene, part, "kubelet", "Pulled", f'Successfully pulled image "{image}" in {scene.duration()}')
        yield _event(scene, part, "kubelet", "Created", f"Created container: {container['name']}")
        yield _event(scene, part, "kubelet", "Started", f"Started container {container['name']}")
    for _ in range(scene.below(38)):
        yield _event(scene, deployment, f"{scene.word()}-operator", "SyncFailed", scene.error(), "Warning")


def event_list(scene, size, as_json):
    events, count = [], max(1, size // EVENT_BYTES[as_json])
    while len(events) < count:
        events += events_of(scene, pod(scene, *scene.workload(), ["manager", "proxy"]))
    whole = list_of("Event", events[:count])
    return json.dumps(whole, indent=4, sort_keys=True) + "\n" if as_json else as_yaml(whole)


def config_map(scene, namespace, size):
    certificate = base64.encodebytes(scene.bits(size * 6).to_bytes(size * 3 // 4 + 1)).decode()
    data = {"ca.crt": f"-----BEGIN CERTIFICATE-----\n{certificate}-----END CERTIFICATE-----\n"}
    return _object(scene, "ConfigMap", namespace, f"{scene.word()}-{scene.suffix()}", data=data)


def custom_resource(scene, namespace, size):
    sentences = range(size // 400)
    spec = {f"{scene.word()}{n}": {"description": ". ".join(scene.error() for _ in range(4))} for n in sentences}
    made = _object(scene, "Database", namespace, f"{scene.word()}-{scene.suffix()}", spec=spec)
    return made | {"apiVersion": "data.example.com/v1"}
