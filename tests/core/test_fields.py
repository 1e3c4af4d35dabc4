"""Repeated keys, and the object that an entry is about."""

import re

import pytest

from otelconv.sources.model import ResourceHint
from tests.core.rig import CONSOLE, KLOG, KLOG_HEADER, convert, lines, one, said, typed, zap
from tests.core.samples import AUDIT_EVENT


def with_members(members):
    return f"{zap()[:-1]},{members}}}"


@pytest.mark.parametrize(
    ("members", "fields"),
    [
        ('"a":1,"a":1', {"a": 1}),
        ('"a":1,"a":2,"a":3', {"a": 1, "a_2": 2, "a_3": 3}),
        ('"a":1,"a":2,"a":1,"a":2', {"a": 1, "a_2": 2}),
        ('"a":1,"a":"1","a":1.0,"a":true', {"a": 1, "a_2": "1", "a_3": 1.0, "a_4": True}),
        ('"a":"A","a":"\\u0041"', {"a": "A"}),
        ('"a":{"b":1},"a":{"b":1},"a":{"b":2}', {"a": {"b": 1}, "a_2": {"b": 2}}),
        ('"a":{"a":1,"a":2},"a":3', {"a": {"a": 1, "a_2": 2}, "a_2": 3}),
        ('"a_2":0,"a":1,"a":2', {"a_2": 0, "a": 1, "a_3": 2}),
        ('"msg":"again","level":"high"', {"msg_2": "again", "level_2": "high"}),
        ('"error":"one","error":"two"', {"exception.message": "one", "error_2": "two"}),
        ('"err":"one","error":"two"', {"exception.message": "one", "error": "two"}),
        ('"exception.message":"one","error":"two"', {"exception.message": "one", "error": "two"}),
        ('"error":{"code":3}', {"error": {"code": 3}}),
        ('"caller":"somebody"', {"caller": "somebody"}),
        ('"otelconv.flag":"mine"', {"otelconv.flag_2": "mine"}),
    ],
)
def test_no_value_is_lost_to_another(members, fields):
    assert typed(said(one(with_members(members)))) == typed(fields)


@pytest.mark.parametrize("members", ['"":7', '"a":7,"a":8,"a_2":9', '"log.file.name":7', '"":6,"":7'])
def test_a_value_with_an_awkward_key_is_kept(members):
    attributes = one(with_members(members)).attributes
    assert attributes["log.file.name"] == "app.log"
    assert "" not in attributes
    assert {int(member[-1]) for member in members.split(",")} <= set(attributes.values())


def test_a_pair_does_not_displace_the_header():
    assert said(one(KLOG + '"m" process.pid=9')) == KLOG_HEADER | {"process.pid_2": 9}


def test_keys_do_not_carry_over_to_the_next_entry():
    records = convert(lines(with_members('"a":1,"a":2'), zap(a=2), zap(b=1, a=1))).records
    assert [said(record) for record in records] == [{"a": 1, "a_2": 2}, {"a": 2}, {"b": 1, "a": 1}]


def request(path, more=""):
    return f'{KLOG}"HTTP" verb="GET" URI="{path}" resp=200{more}'


@pytest.mark.parametrize(
    ("line", "subject"),
    [
        (zap(controller="cart", controllerKind="Cart", namespace="shop", name="main"), ("shop", "main", "Cart")),
        (zap(controller="cart", namespace="", name="main"), (None, "main", None)),
        (zap(controller="cart", request="shop/main"), ("shop", "main", None)),
        (zap(controller="cart", request="/main"), (None, "main", None)),
        (zap(controller="cart", Cart={"name": "main", "namespace": "shop"}), ("shop", "main", "Cart")),
        (zap(pod="web/a", controller="cart", namespace="shop", name="main"), ("shop", "main", None)),
        (KLOG + '"m" node="n1" pod="shop/cart-0"', ("shop", "cart-0", "Pod")),
        (KLOG + '"m" deployment="shop/web"', ("shop", "web", "Deployment")),
        (KLOG + '"m" node="n1"', (None, "n1", "Node")),
        (KLOG + '"m" pod=""', (None, None, None)),
        (KLOG + '"m" pod="cart-0" namespace="shop"', ("shop", "cart-0", "Pod")),
        (KLOG + '"m" namespace="other" pod="shop/cart-0"', ("shop", "cart-0", "Pod")),
        (zap(pod={"name": "cart-0", "namespace": "shop"}), ("shop", "cart-0", "Pod")),
        ('{"ts":1930808462250.5,"msg":"m","v":2,"node":{"name":"n1"}}', (None, "n1", "Node")),
        (zap(node="n1", target={"name": "web", "namespace": "shop"}), ("shop", "web", None)),
        (zap(o={"apiVersion": "v1", "kind": "Secret", "namespace": "shop", "name": "db"}), ("shop", "db", "Secret")),
        (zap(name="etcd-1"), (None, None, None)),
        (zap(user={"name": "ci"}), (None, None, None)),
        (zap(msg="Reconciling", namespace="shop"), ("shop", None, None)),
        (zap(namespace="kube-public"), ("kube-public", None, None)),
        (zap(logger="controllers.Cart", service="shop/cart"), ("shop", "cart", "Service")),
        (zap(namespace="shop", job="shop/report"), ("shop", "report", "Job")),
        (zap(controller="keys", secret="shop/db"), ("shop", "db", "Secret")),
        (zap(pod="shop/cart-0"), ("shop", "cart-0", "Pod")),
        ("level=info msg=m controller=cart namespace=2031 name=7", ("2031", "7", None)),
        (zap(msg="Asked K8s", namespace="shop"), ("shop", None, None)),
        (zap(msg="Evicted 3 pods.", namespace="shop"), ("shop", None, None)),
        (zap(msg="Podcast reconciliation for a tripod", namespace="shop"), (None, None, None)),
        (zap(namespace="sessions"), (None, None, None)),
        (zap(service="rpc/billing"), (None, None, None)),
        (zap(object="photos/cat.png"), (None, None, None)),
        (zap(job="mail/digest", node="db-2"), (None, None, None)),
        (zap(logger="com.shop.controller.UserController", name="ann"), (None, None, None)),
        (zap(node="db-2"), (None, None, None)),
        (zap(controller="UsersController", name="ann"), (None, None, None)),
        (zap(table={"name": "users", "namespace": "prod", "rows": 3}), (None, None, None)),
        (zap(URI="/api/v1/events/17"), (None, None, None)),
        (request("/api/v1/namespaces/acme/invoices/17"), (None, None, None)),
        (KLOG + '"m" node=3', (None, None, None)),
        (zap(controller="c", namespace="k8s.io"), (None, None, None)),
        (zap(controller="c", namespace="Shop"), (None, None, None)),
        (zap(controller="c", namespace="n" * 64), (None, None, None)),
        (request("/api/v1/namespaces/shop/pods/cart-0/log?follow=1"), ("shop", "cart-0", "Pod")),
        (request("/apis/apps/v1/namespaces/shop/deployments"), ("shop", None, "Deployment")),
        (request("/api/v1/watch/namespaces/shop/pods/cart-0"), ("shop", "cart-0", "Pod")),
        (request("/api/v1/nodes/n1/status"), (None, "n1", "Node")),
        (request("/api/v1/namespaces/shop/finalize"), ("shop", "shop", "Namespace")),
        (request("/apis/example.test/v1/namespaces/shop/carts/main"), ("shop", "main", None)),
        (request("/apis/apps/v1"), (None, None, None)),
        (request("/healthz"), (None, None, None)),
        (request("/api/v1/nodes/n1", ' pod="shop/cart-0"'), ("shop", "cart-0", "Pod")),
        (AUDIT_EVENT, ("shop", "cart-0", "Pod")),
    ],
)
def test_the_subject(line, subject):
    attributes = one(line).attributes
    assert tuple(map(attributes.get, ["k8s.namespace.name", "k8s.object.name", "k8s.object.kind"])) == subject


def test_the_first_name_and_namespace_are_the_reconciled_object():
    fields = '{"controller": "cart", "namespace": "shop", "name": "main", "namespace": "web", "name": "child"}'
    assert said(one(f"{CONSOLE}m\t{fields}")) == {
        "controller": "cart",
        "k8s.namespace.name": "shop",
        "k8s.object.name": "main",
        "namespace_2": "web",
        "name_2": "child",
    }


def test_a_field_that_a_value_is_derived_from_stays():
    assert one(KLOG + '"m" pod="shop/cart-0"').attributes["pod"] == "shop/cart-0"


@pytest.mark.parametrize(
    "fields",
    [
        {"controller": "cart", "reconcilerGroup": "shop.test", "reconcilerKind": "Cart"},
        {"logger": "controller.cart", "reconciler group": "shop.test", "reconciler kind": "Cart"},
        {
            "logger": "controller-runtime.manager.controller.cart",
            "reconciler group": "shop.test",
            "reconciler kind": "Cart",
        },
        {"controller": "cart", "controllerGroup": "shop.test", "controllerKind": "Cart"},
    ],
)
def test_every_spelling_of_a_controller(fields):
    assert said(one(zap(**fields, name="main", namespace="shop"))) == {
        "controller": "cart",
        "controllerGroup": "shop.test",
        "controllerKind": "Cart",
        "k8s.namespace.name": "shop",
        "k8s.object.name": "main",
        "k8s.object.kind": "Cart",
    }


@pytest.mark.parametrize("logger", ["controller-runtime.metrics", "controller-runtime.controller", "setup"])
def test_other_loggers_name_no_controller(logger):
    assert said(one(zap(logger=logger))) == {}


@pytest.mark.parametrize("line", [zap(msg="", path="/old"), 'level=info msg="" path=/old', KLOG + '"" path="/old"'])
def test_an_empty_message_leaves_the_text_as_the_body(line):
    record = one(line)
    assert (record.body, record.severity, record.attributes["path"]) == (line, 9, "/old")


@pytest.mark.parametrize(("writer", "namespace"), [("cart-operator", "shop"), ("cart", None), ("metrics-k8s", None)])
def test_a_namespace_counts_in_the_log_of_an_operator(writer, namespace):
    assert one(zap(namespace="shop"), writer=ResourceHint(writer)).attributes.get("k8s.namespace.name") == namespace


def test_keys_stay_distinct_and_valid_as_loki_normalises_them():
    fields = {"": 1, "名前": 2, "年齢": 3, "-": 4, "__": 5, "key": 6, "?": {"": 7}, "owned": {".": 8}}
    attributes = said(one(zap(**fields)))
    labels = {re.sub("[^A-Za-z0-9]+", "_", key) for key in attributes}
    assert len(labels) == len(fields) and "_" not in labels
    assert list(attributes.values()) == [1, 2, 3, 4, 5, 6, {"_": 7}, {".": 8}]
