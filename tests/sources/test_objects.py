"""Records from API objects, and what pods' manifests add to logs, through the command."""

import copy
import json
import random
import time
from datetime import datetime

import pytest
import yaml

from tests.cli.support import started
from tests.loki import Loki
from tests.receiver import Receiver
from tests.sources.support import UID, klog, lay_out, read, tar_of
from tests.support import decode_logs, run_cli

PRIVATE = "not-for-sending"
POD = "till-6c8d9f7b5-w2k7x"


def at(clock):
    return f"2025-05-17T{clock}Z"


def nanos(clock):
    return int(datetime.fromisoformat(at(clock)).timestamp()) * 10**9


def event(message, clock="08:30:00", **fields):
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"e.{message}", "namespace": "store", "annotations": {"note": PRIVATE}},
        "involvedObject": {"kind": "Pod", "namespace": "store", "name": POD, "uid": UID},
        "source": {"component": "kubelet", "host": "worker-1"},
        "reason": "Unhealthy",
        "message": message,
        "type": "Warning",
        "count": 4,
        "firstTimestamp": at("01:00:00"),
        "lastTimestamp": at(clock),
        **fields,
    }


def pod(name=POD, owner=("ReplicaSet", "till-6c8d9f7b5"), state=None, node="worker-1", **metadata):
    ended = {"exitCode": 137, "reason": "OOMKilled", "message": PRIVATE}
    ended |= {"startedAt": at("08:00:00"), "finishedAt": at("08:20:00")}
    status = {"name": "cashier", "restartCount": 2, "lastState": {"terminated": ended}}
    status["state"] = state or {"running": {"startedAt": at("08:21:00")}}
    owners = [{"kind": owner[0], "name": owner[1], "controller": True}] if owner else []
    labels = {"pod-template-hash": "6c8d9f7b5", "team": PRIVATE}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "store", "uid": UID, "ownerReferences": owners, "labels": labels}
        | metadata,
        "spec": {"nodeName": node, "containers": [{"name": "cashier", "args": [PRIVATE]}]},
        "status": {"containerStatuses": [status]},
    }


def with_conditions(kind, name, **statuses):
    conditions = [
        {"type": type, "status": status, "reason": "Seen", "lastTransitionTime": at(f"08:0{number}:00")}
        for number, (type, status) in enumerate(statuses.items())
    ]
    return {
        "apiVersion": "v1" if kind == "Node" else "config.openshift.io/v1",
        "kind": kind,
        "metadata": {"name": name},
        "status": {"conditions": conditions, "nodeInfo": {"kubeletVersion": PRIVATE}},
    }


def as_json(value):
    return json.dumps(value, indent=4).encode() + b"\n"


def as_yaml(value):
    return yaml.safe_dump(copy.deepcopy(value)).encode()


def listed(*items):
    return {"apiVersion": "v1", "kind": "List", "items": list(items)}


def typed_list(kind, *items):
    bare = [{key: value for key, value in item.items() if key not in ("kind", "apiVersion")} for item in items]
    return {"kind": f"{kind}List", "apiVersion": "v1", "items": bare}


def convert(*args, status=0, input=None):
    done = run_cli("convert", *args, "--original", "-o", "-", input=input)
    assert done.returncode == status, done.stderr
    assert PRIVATE not in done.stdout.decode() + done.stderr
    return decode_logs(done.stdout)


def bodies(records):
    return [record.body for record in records]


def watched(value):
    return {"type": "ADDED", "object": value}


FORMS = {
    "a JSON list": lambda items: as_json(listed(*items)),
    "a YAML list": lambda items: as_yaml(listed(*items)),
    "a typed YAML list": lambda items: as_yaml(typed_list("Event", *items)),
    "a list on one line": lambda items: json.dumps(typed_list("Event", *items)).encode(),
    "a JSON array": as_json,
    "a YAML array": as_yaml,
    "YAML documents": lambda items: b"---\n".join(map(as_yaml, items)),
    "YAML run together": lambda items: b"".join(map(as_yaml, items)),
    "YAML with CRLF": lambda items: as_yaml(listed(*items)).replace(b"\n", b"\r\n"),
    "JSON documents": lambda items: b"".join(map(as_json, items)),
    "one a line": lambda items: b"".join(json.dumps(item).encode() + b"\n" for item in items),
    "JSON watch events": lambda items: b"".join(json.dumps(watched(item)).encode() + b"\n" for item in items),
    "YAML watch events": lambda items: b"---\n".join(as_yaml(watched(item)) for item in items),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("piped", [False, True])
def test_events_go_out_oldest_first_in_each_form(tmp_path, form, piped):
    awkward = 'late: "é"\n- two\0\x1b'
    text = FORMS[form]([event(awkward, "09:00:00"), event("early", "08:00:00")])
    records = convert("-", input=text) if piped else convert(lay_out(tmp_path, {"saved": text}))
    assert [(record.body, record.time_ns) for record in records] == [
        ("early", nanos("08:00:00")),
        (awkward, nanos("09:00:00")),
    ]


def test_both_api_groups_give_one_and_the_same_record(tmp_path):
    old = event("probe failed")
    new = {"apiVersion": "events.k8s.io/v1", "kind": "Event", "metadata": old["metadata"], "note": "probe failed"}
    new |= {"regarding": old["involvedObject"], "reason": "Unhealthy", "type": "Warning", "eventTime": at("01:00:00")}
    new |= {"reportingController": "kubelet", "reportingInstance": "worker-1"}
    new["series"] = {"count": 4, "lastObservedTime": at("08:30:00.000000")}
    lay_out(tmp_path, {"old.yaml": as_yaml(old), "new.json": as_json(new)})
    for path in (tmp_path / "old.yaml", tmp_path / "new.json", tmp_path):
        (record,) = convert(path)
        assert (record.time_ns, record.severity) == (nanos("08:30:00"), 13)
        assert (record.resource["service.name"], record.resource["k8s.node.name"]) == ("kubelet", "worker-1")
        assert {key: value for key, value in record.attributes.items() if key.startswith("k8s.")} == {
            "k8s.namespace.name": "store",
            "k8s.object.kind": "Pod",
            "k8s.object.name": POD,
            "k8s.object.uid": UID,
            "k8s.event.reason": "Unhealthy",
            "k8s.event.count": 4,
            "k8s.event.start_time": at("01:00:00"),
        }


@pytest.mark.parametrize(
    ("kind", "state", "severities"),
    [
        ("containerStatuses", {"running": {}}, [13]),
        ("containerStatuses", {"waiting": {"reason": "CrashLoopBackOff"}}, [13]),
        ("initContainerStatuses", {"running": {}}, [13]),
        ("initContainerStatuses", {"terminated": {"exitCode": 0}}, []),
    ],
)
def test_a_good_ending_is_a_warning_if_the_container_was_meant_to_run_on(tmp_path, kind, state, severities):
    restarted = pod(state=state)
    (status,) = restarted["status"][kind] = restarted["status"].pop("containerStatuses")
    status["lastState"]["terminated"] |= {"exitCode": 0, "reason": "Completed"}
    bad, *records = convert(lay_out(tmp_path, {"pods.yaml": as_yaml(listed(pod("other"), restarted))}))
    assert bad.severity == 17
    assert [(each.severity, each.attributes["process.exit.code"]) for each in records] == [(s, 0) for s in severities]


def test_a_bad_ending_is_one_record_however_many_files_have_it(tmp_path):
    fine = pod("done", state={"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": at("08:25:00")}})
    del fine["status"]["containerStatuses"][0]["lastState"]
    files = {"pods.yaml": as_yaml(listed(pod(), fine)), "till/till.yaml": as_yaml(pod())}
    (record,) = convert(lay_out(tmp_path, {"bundle.tgz": tar_of(files, "gz")}))
    assert (record.time_ns, record.severity) == (nanos("08:20:00"), 17)
    assert record.attributes.items() >= {
        ("k8s.container.name", "cashier"),
        ("process.exit.code", 137),
        ("k8s.container.status.last_terminated_reason", "OOMKilled"),
        ("k8s.container.restart_count", 2),
    }


def test_an_unhealthy_condition_is_a_warning(tmp_path):
    node = with_conditions("Node", "worker-1", Ready="Unknown", DiskPressure="True", PIDPressure="False")
    operator = with_conditions("ClusterOperator", "dns", Available="True", Degraded="True", Progressing="True")
    other = with_conditions("Node", "volume-host", Ready="False") | {"apiVersion": "storage.test/v1"}
    records = convert(lay_out(tmp_path, {"all.yaml": as_yaml(listed(node, operator, other))}))
    assert len(records) == 6
    warnings = [record.attributes for record in records if record.severity == 13]
    assert sorted((each["k8s.condition.type"], each["k8s.condition.status"]) for each in warnings) == [
        ("Degraded", "True"),
        ("DiskPressure", "True"),
        ("Ready", "Unknown"),
    ]


def test_events_beside_or_about_a_secret_are_read_and_masked(tmp_path):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "data": {"a": PRIVATE}}
    about = event(f"dial postgres://app:{PRIVATE}@db", involvedObject={"kind": "Secret", "name": "db"})
    text = as_yaml(listed(secret, about))
    for records in convert(lay_out(tmp_path, {"all.yaml": text})), convert("-", input=text):
        assert [record.attributes["k8s.object.kind"] for record in records] == ["Secret"]


@pytest.mark.parametrize("write", [as_json, as_yaml])
@pytest.mark.parametrize("piped", [False, True])
def test_a_dump_in_one_stream_gives_its_objects_and_its_logs(tmp_path, write, piped):
    lists = typed_list("Node", with_conditions("Node", "worker-1", Ready="True")), typed_list("Event", event("seen"))
    marker = f"==== %s logs for container cashier of pod store/{POD} ====\n"
    text = (b"---\n" if write is as_yaml else b"").join(map(write, [*lists, typed_list("Pod", pod())]))
    text += (marker % "START").encode() + klog("open") + (marker % "END").encode()
    records = convert("-", input=text) if piped else convert(lay_out(tmp_path, {"dump": text}))
    assert sorted(body.split()[0] for body in bodies(records)) == ["Container", "Node", "open", "seen"]
    (log,) = (record for record in records if record.body == "open")
    assert (log.resource["k8s.node.name"], log.resource["k8s.container.restart_count"]) == ("worker-1", 2)


@pytest.mark.parametrize("form", ["YAML documents", "JSON documents", "JSON watch events", "YAML watch events"])
def test_a_watch_sends_each_change_while_it_is_open(form):
    with Receiver() as receiver, started("send", "-", "--endpoint", receiver.url) as process:
        for count, item in enumerate([event("one"), event("one", "08:31:00", count=5), event("two")], 1):
            separator = b"---\n" if "YAML" in form and count > 1 else b""
            process.stdin.write(separator + FORMS[form]([item]))
            process.stdin.flush()
            deadline = time.monotonic() + 60
            while len(receiver.bodies()) < count and time.monotonic() < deadline:
                time.sleep(0.05)
            assert len(receiver.bodies()) == count
        process.stdin.close()
        assert process.wait(60) == 0
        assert receiver.bodies() == ["one", "one", "two"]


def test_files_of_the_same_hours_keep_to_lokis_order(tmp_path):
    files = {
        f"{folder}/events.json": as_json(listed(event(f"{folder} late", "09:00:00"), event(folder, "02:00:00")))
        for folder in ("before", "after")
    }
    with Loki() as loki:
        done = run_cli("send", lay_out(tmp_path, files), "--no-traces", "--endpoint", loki.url)
    assert (done.returncode, loki.stored) == (0, 4)


def test_a_state_folder_holds_no_object_and_prevents_repeats(tmp_path):
    text = as_yaml(listed(pod(), event("seen"))) + klog("a warning")
    logs = lay_out(tmp_path / "logs", {"saved": text})
    with Receiver() as receiver:
        for _ in range(2):
            assert run_cli("send", logs, "--state", tmp_path / "state", "--endpoint", receiver.url).returncode == 0
        assert len(receiver.bodies()) == 3
    assert not any(PRIVATE.encode() in path.read_bytes() for path in (tmp_path / "state").iterdir())


@pytest.mark.parametrize("form", ["a YAML list", "JSON documents", "one a line"])
def test_a_damaged_object_is_reported_and_the_others_are_sent(tmp_path, form):
    text = FORMS[form]([event("first"), event("second"), event("third")])
    text = text.replace(b"e.second", f'[ "{PRIVATE}\n{PRIVATE} ]]'.encode())
    assert {"first", "third"} <= set(bodies(convert(lay_out(tmp_path, {"events": text}), status=1)))


def test_no_damage_lets_an_unlisted_field_out(tmp_path):
    choices = random.Random(7)
    for number in range(400):
        text = bytearray(choices.choice(list(FORMS.values()))([pod(), event("seen"), pod("other")]))
        for _ in range(choices.randint(1, 3)):
            place = choices.randrange(120, len(text) + 120)
            text[place : place + choices.choice([0, 1, 2])] = choices.choice([b"\n", b'"', b"{", b"]", b"\xff", b""])
        (tmp_path / "saved").write_bytes(text[: choices.choice([None, choices.randrange(200, len(text))])])
        reading = read(tmp_path / "saved")
        assert PRIVATE not in f"{reading.text}{reading.failures}", number


def test_log_lines_after_a_long_manifest_are_read(tmp_path):
    for lines in (2000, 20_000):
        manifest = b"apiVersion: v1\nkind: ConfigMap\ndata:\n" + f"  a: {PRIVATE}\n".encode() * lines
        assert bodies(convert(lay_out(tmp_path, {"run.txt": manifest + klog("one", "two")}))) == ["one", "two"]


def test_plain_log_lines_are_no_credential_despite_their_name(tmp_path):
    files = {"secrets.txt": b"starting\nplain error happened\n", "password.txt": b"admin\ncorrect horse battery\n"}
    reading = read(*(lay_out(tmp_path, files) / name for name in files))
    assert (reading.names, reading.reasons) == (["secrets.txt"], {"password.txt": "credential"})


def pod_log(name, file="current.log", clock="08:30:00"):
    return {f"store/pods/{name}/cashier/cashier/logs/{file}": at(f"{clock}.000000001").encode() + b" " + klog(file)}


def resources(*paths):
    return {record.body: record.resource for record in convert(*paths) if record.body.endswith(".log")}


@pytest.mark.parametrize(
    ("state", "clock", "expected"),
    [
        (None, "08:30:00", [2, 1]),
        ({"waiting": {"reason": "CrashLoopBackOff"}}, "08:10:00", [2, 2]),
        (None, "08:10:00", [None, 1]),
    ],
)
def test_each_run_has_its_restart_count(tmp_path, state, clock, expected):
    files = pod_log(POD, clock=clock) | pod_log(POD, "previous.log", "08:10:00")
    found = resources(lay_out(tmp_path, files | {"pods.yaml": as_yaml(pod(state=state))}))
    assert [found[name].get("k8s.container.restart_count") for name in ("current.log", "previous.log")] == expected
    assert {(each["k8s.node.name"], each["k8s.pod.uid"]) for each in found.values()} == {("worker-1", UID)}


@pytest.mark.parametrize(
    ("name", "owner", "service", "workloads"),
    [
        (POD, ("ReplicaSet", "till-6c8d9f7b5"), "till", {"deployment": "till", "replicaset": "till-6c8d9f7b5"}),
        (POD, ("DaemonSet", "till-6c8d9f7b5"), "till-6c8d9f7b5", {"daemonset": "till-6c8d9f7b5"}),
        ("till-v2-w2k7x", ("ReplicaSet", "till-v2"), "till-v2", {"replicaset": "till-v2"}),
        ("db-0", ("StatefulSet", "db"), "db", {"statefulset": "db"}),
        ("sum-29123456-w2k7x", ("Job", "sum-29123456"), "sum", {"cronjob": "sum", "job": "sum-29123456"}),
        ("cashier-worker-1", ("Node", "worker-1"), "cashier", {}),
        (POD, None, "till", {}),
    ],
)
def test_the_manifest_names_the_workload(tmp_path, name, owner, service, workloads):
    (resource,) = resources(lay_out(tmp_path, pod_log(name) | {"pods.json": as_json(pod(name, owner))})).values()
    kinds = "deployment replicaset daemonset statefulset job cronjob".split()
    assert resource["service.name"] == service
    assert {kind: resource[f"k8s.{kind}.name"] for kind in kinds if f"k8s.{kind}.name" in resource} == workloads


def test_a_manifest_of_another_pod_of_that_name_gives_no_node(tmp_path):
    later = as_yaml(pod(creationTimestamp=at("09:00:00")))
    lay_out(tmp_path / "recreated", pod_log(POD) | {"pods.yaml": later})
    assert "k8s.node.name" not in resources(tmp_path / "recreated")["current.log"]
    lay_out(tmp_path / "a", pod_log(POD) | {"pods.yaml": as_yaml(pod())})
    lay_out(tmp_path / "b", pod_log(POD, "previous.log"))
    found = resources(tmp_path / "a", tmp_path / "b")
    assert [found[name].get("k8s.node.name") for name in ("current.log", "previous.log")] == ["worker-1", None]


@pytest.mark.parametrize("source", [pod(), event("seen")])
def test_a_uid_in_a_line_names_its_pod(tmp_path, source):
    lines = klog(
        f'"Removing state" podUID="{UID}"',
        f"Cannot empty /var/lib/kubelet/pods/{UID}/volumes",
        f"No cgroup kubepods-burstable-pod{UID.replace('-', '_')}.slice",
        f'"Removing state" podUID="{UID[::-1]}"',
    )
    records = convert(lay_out(tmp_path, {"kubelet.log": lines, "objects.yaml": as_yaml(source)}), "--workers", 2)
    logs = [record.attributes for record in records if record.attributes["log.file.name"] == "kubelet.log"]
    assert [each.get("k8s.object.name") for each in logs] == [POD, POD, POD, None]
    assert (logs[0]["k8s.namespace.name"], logs[0]["k8s.object.kind"]) == ("store", "Pod")
