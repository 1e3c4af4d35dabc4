import pytest

from otelconv.sources.layouts import writer_of
from otelconv.sources.rotation import rotation_of
from otelconv.sources.triage import has_log_name
from tests.sources.support import CONTAINER_ID, CONTAINER_LOG, POD_LOG, UID

TILL = {
    "k8s.namespace.name": "store",
    "k8s.pod.name": "till-0",
    "k8s.container.name": "cashier",
    "service.name": "till",
    "service.namespace": "store",
    "service.instance.id": "store.till-0.cashier",
}
ON_NODE = TILL | {"k8s.pod.uid": UID, "k8s.container.restart_count": 0}
WHOLE_POD = {
    "k8s.namespace.name": "store",
    "k8s.pod.name": "till-0",
    "service.namespace": "store",
    "service.name": "till",
}
NODE = {"host.name": "n-1", "k8s.node.name": "n-1", "service.instance.id": "n-1"}
GATHERED = "/mg/namespaces/store/pods/till-0/cashier/cashier/logs"


@pytest.mark.parametrize(
    ("path", "stem", "resource"),
    [
        (f"/var/log/{POD_LOG}", "till", ON_NODE),
        (f"s3://ci/kind.tgz!/node/{POD_LOG}.20260517-083000.gz", "till", ON_NODE),
        (
            f"/pods/store_till-0_{'a' * 32}/cashier/0.log",
            "cashier",
            ON_NODE | {"k8s.pod.uid": "a" * 32, "service.name": "cashier"},
        ),
        (
            f"/var/log/pods/{UID}/cashier/12.log",
            "cashier",
            {
                "k8s.pod.uid": UID,
                "k8s.container.name": "cashier",
                "k8s.container.restart_count": 12,
                "service.name": "cashier",
            },
        ),
        (f"/var/log/{CONTAINER_LOG}", "till", TILL),
        (f"{GATHERED}/current.log", "till", TILL),
        (f"{GATHERED}/previous.insecure.log", "till", TILL),
        (f"{GATHERED}/rotated/3.log.20260517-083000", "till", TILL | {"k8s.container.restart_count": 3}),
        ("/sb/cluster-resources/pods/logs/store/till-0/cashier-previous.log", "till", TILL),
        ("/sonobuoy/podlogs/store/till-0/logs/cashier.txt", "till", TILL),
        ("/gather-extra/artifacts/pods/store_till-0_cashier_previous.log", "till", TILL),
        ("/cluster-dump/store/till-0/logs.txt", "till", WHOLE_POD),
        ("/sos/pods/kubectl_--kubeconfig_.etc.admin.conf_--namespace_store_logs_till-0", "till", WHOLE_POD),
        (
            "/sysdump/logs-cilium-x7k2p-mount-cgroup-20260517-083000-prev.log",
            "cilium",
            {"k8s.pod.name": "cilium-x7k2p", "k8s.container.name": "mount-cgroup", "service.name": "cilium"},
        ),
        (
            "/mg/host_service_logs/workers/crio_service.log",
            "crio",
            {"service.name": "crio", "systemd.unit.name": "crio"},
        ),
        (
            "/mg/nodes/n-1/n-1_logs_kubelet.gz",
            "kubelet",
            NODE | {"service.name": "kubelet", "systemd.unit.name": "kubelet"},
        ),
        (
            "/mg/audit_logs/kube-apiserver/n-1-audit-2026-05-17T08-30-00.123.log.gz",
            "kube-apiserver",
            NODE | {"service.name": "kube-apiserver", "service.instance.id": "n-1.audit"},
        ),
        (
            "/mg/static-pods/kube-apiserver/n-1-termination.log.gz",
            "kube-apiserver",
            NODE | {"service.name": "kube-apiserver", "service.instance.id": "n-1.termination"},
        ),
        (
            "/sos/journalctl_--no-pager_--unit_snap.kube-proxy.daemon.xz",
            "kube-proxy",
            {"service.name": "kube-proxy", "systemd.unit.name": "kube-proxy"},
        ),
        ("/sonobuoy/plugins/systemd-logs/results/n-1/systemd_logs", "systemd", NODE),
        ("/export/dev-worker2/kubelet.log", "kubelet", dict.fromkeys(NODE, "dev-worker2")),
        ("/logs/queue-worker/app.log", "app", {}),
        ("gs://prow/logs/ci-nightly/1800000000000000001/build-log.txt", "ci-nightly", {}),
        (f"/var/lib/docker/containers/{CONTAINER_ID}/{CONTAINER_ID}-json.log.2", CONTAINER_ID[:12], {}),
        ("/tmp/kubelet.n-1.root.log.INFO.20260517-083000.41", "kubelet", {}),
        ("/var/log/scheduler.log.3.gz", "scheduler", {}),
        ("/home/kim/logs.txt", "logs", {}),
        ("/runs/a_b_c/try/1.log", "1", {}),
        ("/logs/caf\udce9.log", "caf\\xe9", {}),
    ],
)
def test_the_path_tells_the_writer(path, stem, resource):
    writer = writer_of(path)
    assert (writer.stem, writer.resource) == (stem, resource)
    assert has_log_name(path) or not resource


@pytest.mark.parametrize("pod", ["fleet-operator-6d4b75cb6d-gr6m2", "fleet-operator-x7k2p", "fleet-operator-2"])
def test_a_generic_container_goes_by_its_workload(pod):
    resource = writer_of(f"/var/log/pods/fleet_{pod}_{UID}/manager/0.log").resource
    assert resource["service.name"] == "fleet-operator"
    assert resource["service.instance.id"] == f"fleet.{pod}.manager"


def test_a_container_link_whose_name_was_cut():
    name = f"{'p' * 235}_store_cashier-{CONTAINER_ID}"[:251] + ".log"
    assert writer_of(f"/var/log/containers/{name}").resource["k8s.container.name"] == "cashier"


def test_the_layout_is_seen_from_within(tmp_path, monkeypatch):
    folder = (tmp_path / POD_LOG).parent
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    assert writer_of("0.log").resource == ON_NODE


def test_a_dump_in_any_folder_is_known_by_its_marker():
    marker = b"==== START logs for container cashier of pod store/till-0 ====\n"
    assert writer_of("/out/store/till-0/logs.txt", marker).resource == WHOLE_POD
    assert not writer_of("/out/home/kim/logs.txt", marker).resource


@pytest.mark.parametrize(
    "oldest_first",
    [
        ["0.log.20251231-235959.gz", "0.log.20260101-000001", "0.log"],
        ["a.log.10.gz", "a.log.9.zst", "a.log.1", "a.log"],
        ["messages-20251231.gz", "messages-20260101", "messages"],
        ["a.log-2025-12-31", "a.log-2026-01-01-1767225600", "a.log"],
        ["audit-2025-12-31T23-59-59.999.log.gz", "audit-2026-01-01T00-00-00.000.log", "audit.log"],
        ["p.h.u.log.INFO.20251231-235959.900", "p.h.u.log.INFO.20260101-000001.7"],
    ],
)
def test_rotated_names_share_a_log_and_sort_by_age(oldest_first):
    assert len({rotation_of(name).live_name for name in oldest_first}) == 1
    ages = [rotation_of(name).age for name in oldest_first]
    assert ages == sorted(set(ages))


@pytest.mark.parametrize("name", ["1.log", "operator-2.log", "10.0.0.1", "logs-a-20260517-083000.log", ".gz"])
def test_other_numbers_are_no_rotation(name):
    assert rotation_of(name).live_name == name
