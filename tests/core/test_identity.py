"""What a pod's name, or a journal's host and tag, say about the writer."""

import random

import pytest

from otelconv.core.resource import container_identity, resource_of, unit_identity

KINDS = "deployment", "statefulset", "daemonset", "cronjob", "job"
ALPHABET = "bcdfghjklmnpqrstvwxz2456789"


def named(namespace, pod, container):
    identity = container_identity(namespace, pod, container)
    kinds = [kind for kind in KINDS if f"k8s.{kind}.name" in identity]
    assert all(identity[f"k8s.{kind}.name"] == identity["service.name"] for kind in kinds)
    return (identity["service.name"], *kinds)


@pytest.mark.parametrize(
    ("namespace", "pod", "container", "expected"),
    [
        ("store", "till-6f9c87d5b4-q8m2w", "envoy", ("till", "deployment")),
        ("store", "stocktake-29411520-q8m2w", "run", ("stocktake", "cronjob")),
        ("store", "scanner-q8m2w", "envoy", ("scanner",)),
        ("store", "ledger-2", "postgres", ("ledger",)),
        ("store", "import-3-q8m2w", "run", ("import",)),
        ("store", "debug", "shell", ("shell",)),
        ("store", "debug", "main", ("debug",)),
        ("store", "try-20260517", "shell", ("shell",)),
        ("store", "etcd-events-0", "etcd", ("etcd-events",)),
        ("", "etcd-operator-0", "manager", ("etcd-operator",)),
        ("kube-system", "coredns-6f9c87d5b4-q8m2w", "coredns", ("coredns", "deployment")),
        ("kube-system", "coredns-scaler-6f9c87d5b4-q8m2w", "scale", ("coredns-scaler", "deployment")),
        ("kube-system", "kube-proxy-q8m2w", "sysctl", ("kube-proxy",)),
        ("hosted", "kube-apiserver-6f9c87d5b4-q8m2w", "audit", ("kube-apiserver", "deployment")),
        ("kube-system", "etcd-ip-10-1-2-3", "etcd", ("etcd",)),
        ("kube-system", "kube-apiserver-cp-q8m2w", "kube-apiserver", ("kube-apiserver",)),
        ("kube-system", "kube-proxy-md-6f9c87d5b4-q8m2w", "kube-proxy", ("kube-proxy",)),
        ("kube-system", "kube-scheduler-master-0", "", ("kube-scheduler",)),
        ("", "kube-scheduler-master-0", "kube-scheduler", ("kube-scheduler",)),
        ("openshift-etcd", "installer-7-lab-master-1", "installer", ("installer",)),
    ],
)
def test_the_pods_name_tells_the_service(namespace, pod, container, expected):
    assert named(namespace, pod, container) == expected


def test_any_deployments_pod_is_named_after_it():
    chance = random.Random(5)
    for _ in range(2000):
        words = chance.choices(
            ["api", "db", "2", "v1", "https", "store", "bbcdff", "controller"], k=chance.randint(1, 9)
        )
        name = "-".join(words)[:56].rstrip("-")
        template_hash = "".join(ALPHABET[ord(digit) % 27] for digit in str(chance.randrange(10**5, 2**32)))
        whole = f"{name}-{template_hash}-"
        service, *kinds = named("store", whole[:58] + "".join(chance.choices(ALPHABET, k=5)), "envoy")
        assert (service, kinds) == (name, ["deployment"] if len(whole) <= 58 else [])


@pytest.mark.parametrize("tag", ["kubelet", "kubenswrapper", "hyperkube", "kubelet-wrapper", "kubelet.service"])
def test_the_kubelet_under_any_wrapper(tag):
    host = dict.fromkeys(["host.name", "service.instance.id", "k8s.node.name"], "n-1")
    assert unit_identity("n-1", tag) == host | {"service.name": "kubelet"}


@pytest.mark.parametrize(("host", "tag"), [("n-1", "sshd"), ("localhost", "kubelet"), ("ip-10-1-2-3", "kubelet")])
def test_a_host_that_need_not_be_a_node_of_that_name(host, tag):
    assert unit_identity(host, tag) == {"host.name": host, "service.instance.id": host, "service.name": tag}


def test_the_runs_of_a_container_are_one_stream():
    till = container_identity("store", "till-0", "cashier")
    first, second = (resource_of(till | {"k8s.container.restart_count": run}) for run in (0, 1))
    assert first.checksum == second.checksum != resource_of(container_identity("store", "till-1", "cashier")).checksum
