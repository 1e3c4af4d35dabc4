"""Which records `show --object` takes for an object's story."""

import json

import pytest

from tests.cli.support import line
from tests.support import run_cli

POD = "cart-84685cb746-gmzln"
UID = "0123abcd-0000-0000-0000-0123456789ab"


def story(folder, name):
    done = run_cli("show", folder, "--object", name, "--json")
    assert done.returncode == 0, done.stderr
    return [json.loads(row) for row in done.stdout.splitlines()]


def write_pod_log(folder, namespace, pod, text):
    log = folder / "pods" / f"{namespace}_{pod}_{UID}" / "app" / "0.log"
    log.parent.mkdir(parents=True)
    log.write_bytes(line(text))


@pytest.mark.parametrize(
    ("name", "taken", "left"),
    [
        (
            "shop/cart-1",
            [
                '"Started" pod="shop/cart-1"',
                '"Started" pods=["shop/cart-10","shop/cart-1"]',
                '"Evicting" node="worker-1" victim={"name":"cart-1"}',
                "Created pod: cart-1.",
                f'status for "cart-1_shop({UID})"',
                f"removed /var/log/pods/shop_cart-1_{UID}/app",
                "GET /api/v1/namespaces/shop/pods/cart-1/log",
                "GET /api/v1/pods?fieldSelector=metadata.name%3Dcart-1",
                r"not ready:\ncart-1",
                "pod/cart-1 deleted",
            ],
            [
                '"Started" pod="shop/cart-10"',
                '"Started" pod="other/cart-1"',
                "Created pod: old-cart-1",
                "Created pod: cart-1-backup",
                f'status for "cart-1_other({UID})"',
                f"removed /var/log/pods/other_cart-1_{UID}/app",
                "GET /api/v1/namespaces/other/pods/cart-1/log",
            ],
        ),
        (
            "deploy/shop/cart",
            ['"Synced" deployment="shop/cart"', '"Few" replicaSet="shop/cart-84685cb746"', f"Created pod: {POD}"],
            ['"Synced" service="shop/cart" pod_count=1', "Created pod: cart-db-84685cb746-gmzln", "svc/cart", "cart-1"],
        ),
        ("StatefulSet/shop/db", ["Created pod: db-0"], ["Created pod: db-backup-0", '"Up" pod="other/db-0"']),
        ("cronjob/nightly", ["job nightly-29000000", "pod nightly-29000000-gmzln"], ["job nightly-b-29000000"]),
        (
            "shop/shop",
            ['"Up" pod="shop/shop-0"', "lease shop/shop"],
            ['"Up" pod="shop/web-0"', "/namespaces/shop/pods"],
        ),
        ("node/worker-1", ['"Bound" pod="shop/a" node="worker-1"', "nodes/worker-1"], ["Node worker-10 is up"]),
        ("ingress/web", ['"Up" pod="ingress/web-0"', '"Up" ingress="shop/web"'], ['"Up" pod="shop/web-0"']),
    ],
)
def test_what_names_an_object_or_what_it_owns(tmp_path, name, taken, left):
    texts = [*taken, *left]
    (tmp_path / "a.log").write_bytes(b"".join(line(text, second) for second, text in enumerate(texts)))
    assert [texts[int(row["time"][17:19])] for row in story(tmp_path, name)] == taken


def test_what_an_object_wrote(tmp_path):
    for namespace, pod in ("shop", POD), ("other", POD), ("shop", "cart-1"), ("shop", "cart-10"):
        write_pod_log(tmp_path, namespace, pod, f"{namespace[0]}{len(pod)}")
    journal = "2026-03-09T07:41:00+0000 worker-%d kubelet[7]: I0309 07:41:00.000000       7 k.go:1] host %d\n"
    (tmp_path / "kubelet.log").write_text(journal % (1, 1) + journal % (10, 10))
    expected = {"shop/cart-1": ["s6"], "deployment/shop/cart": ["s21"], "ns/other": ["o21"], "worker-1": ["host 1"]}
    assert {name: [row["body"] for row in story(tmp_path, name)] for name in expected} == expected


def test_manifests_say_what_an_object_owns(tmp_path):
    def manifest(name, owner, uid):
        metadata = {"name": name, "namespace": "shop", "uid": uid, "ownerReferences": [{**owner, "controller": True}]}
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata,
            "spec": {"containers": [{"name": "app"}]},
            "status": {"containerStatuses": []},
        }

    items = [
        manifest("shard-a", {"kind": "Cache", "name": "carts"}, UID),
        manifest("carts-0", {"kind": "Job", "name": "load"}, UID.replace("0", "1")),
    ]
    (tmp_path / "pods.json").write_text(json.dumps({"apiVersion": "v1", "kind": "PodList", "items": items}, indent=2))
    (tmp_path / "a.log").write_bytes(line("Created shard-a") + line("Created carts-0") + line(f"Cleaned {UID}"))
    for name in "shop/carts", "Cache/shop/carts":
        assert [row["body"] for row in story(tmp_path, name)] == ["Created shard-a", f"Cleaned {UID}"]


def test_the_summary_counts_the_story(tmp_path):
    (tmp_path / "a.log").write_bytes(line("cart-1") + line("cart-2") * 2)
    said = run_cli("show", tmp_path, "--object", "cart-1").stderr
    assert ": 1 record." in said and "2 more left out by the filters" in said


@pytest.mark.parametrize("name", ["", "shop/", "a/b/c/d", "shop/cart 1"])
def test_a_bad_name_is_bad_usage(tmp_path, name):
    assert run_cli("show", tmp_path, "--object", name).returncode == 2
