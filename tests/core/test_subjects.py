import pytest

from otelconv.errors import UsageError
from tests.core.rig import CONSOLE, INFO, KLOG, WARN, one, zap

UID = "0f0e0d0c-0b0a-4908-8706-050403020100"
NOTHING = (None, None, None)


def subject(line, **options):
    attributes = one(line, **options).attributes
    return tuple(map(attributes.get, ["k8s.namespace.name", "k8s.object.name", "k8s.object.kind"]))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (zap(msg="Creating Deployment", deployment="garden/rose"), ("garden", "rose", "Deployment")),
        ("level=info msg=sync ingress=garden/rose", ("garden", "rose", "Ingress")),
        (zap(msg="Creating Service", service="garden/rose"), ("garden", "rose", "Service")),
        (zap(msg="Service called", service="rpc/billing"), NOTHING),
        (zap(msg="Calling service", service="rpc/billing"), NOTHING),
        (zap(deployment="blue", namespace="sessions"), NOTHING),
        (zap(ingress="10/Mbit"), NOTHING),
        (zap(replicaSet="rs0/db1:27017"), NOTHING),
        (KLOG + '"Stored" object="invoices/2031.pdf"', NOTHING),
        (KLOG + '"Stored" object="invoices/march"', NOTHING),
        (KLOG + '"Stored" logger="backup-controller" object="invoices/2031.pdf"', NOTHING),
        (KLOG + '"Synced" logger="plant-controller" object="garden/rose"', ("garden", "rose", None)),
        (KLOG + '"m" object="garden/ca.crt" kind="ConfigMap" objectUID="7"', ("garden", "ca.crt", "ConfigMap")),
        (KLOG + '"m" pods=[garden/rose-0]', ("garden", "rose-0", "Pod")),
        (zap(pods=[{"name": "rose-0", "namespace": "garden"}]), ("garden", "rose-0", "Pod")),
        (KLOG + '"m" pods=["garden/rose-0","garden/rose-1"]', NOTHING),
        (KLOG + '"m" pods=[garden/rose-0 garden/rose-1]', NOTHING),
        (KLOG + '"m" pods=[]', NOTHING),
        (KLOG + '"m" pods=4 node="n1"', (None, "n1", "Node")),
        (zap(msg="Ready", pods="3/5"), NOTHING),
        (KLOG + f"Syncing my_pods: rose-0_garden({UID}), again rose-0_garden({UID})", ("garden", "rose-0", "Pod")),
        (KLOG + f"Added rose-0_garden({UID}), rose-1_garden({UID})", NOTHING),
        (KLOG + f"Called load_user_cart({UID})", NOTHING),
        (zap(msg=f"Called load_cart({UID})"), NOTHING),
        (KLOG + f'"Evicting rose-0_garden({UID})" node="n1"', ("garden", "rose-0", "Pod")),
        (KLOG + f'"Preempting rose-0_garden({UID})" pod="garden/oak-0"', ("garden", "oak-0", "Pod")),
    ],
)
def test_the_subject(line, expected):
    assert subject(line) == expected


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("/registry/pods/garden/7", ("garden", "7", "Pod")),
        ("/kubernetes.io/services/specs/garden/rose", ("garden", "rose", "Service")),
        ("/registry/services/endpoints/garden/rose", ("garden", "rose", "Endpoints")),
        ("/registry/minions/n1.example.test", (None, "n1.example.test", "Node")),
        ("/registry/clusterroles/system:node", (None, "system:node", "ClusterRole")),
        ("/registry/example.test/plants/garden/rose", ("garden", "rose", None)),
        ("/registry/example.test/climates/mild", (None, "mild", None)),
        ("/registry/pods/garden/", NOTHING),
        ("/registry/pods/garden/rose-0\\000", NOTHING),
        ("/registry/ranges/serviceips", NOTHING),
        ("/registry/masterleases/192.0.2.1", NOTHING),
        ("/registry/health", NOTHING),
        ("/settings/garden/rose", NOTHING),
    ],
)
def test_an_etcd_key_in_each_place(key, expected):
    assert subject(zap(request=f'key:"{key}" ')) == expected
    assert subject(zap(**{"request content": f'compare:<target:MOD key:"{key}" mod_revision:4 >'})) == expected
    assert subject(zap(detail=f"{{range_begin:{key}; range_end:; response_count:1; }}")) == expected
    old = f'2031-03-09 07:41:02.250000 W | etcdserver: read-only range request "key:\\"{key}\\" " took too long'
    assert subject(old) == expected


REFERENCE = f'{{"kind":"Node","name":"n1","uid":"{UID}","apiVersion":"v1"}}'


@pytest.mark.parametrize(("event_type", "severity"), [("Normal", INFO), ("Warning", WARN)])
@pytest.mark.parametrize(
    "line",
    [
        KLOG + 'Event(v1.ObjectReference{Kind:"Node", Namespace:"", Name:"n1", UID:"", APIVersion:"v1", '
        "ResourceVersion:\"\", FieldPath:\"\"}): type: 'TYPE' reason: 'Frost' It is cold",
        KLOG + '"Event occurred" object="n1" fieldPath="" kind="Node" apiVersion="v1" type="TYPE" reason="Frost"',
        zap(msg="Event occurred", object={"name": "n1"}, kind="Node", apiVersion="v1", type="TYPE", reason="Frost"),
        f'{CONSOLE}events\tIt is cold\t{{"type":"TYPE","object":{REFERENCE},"reason":"Frost"}}',
        f'{CONSOLE}events\tTYPE\t{{"object":{REFERENCE},"reason":"Frost","message":"It is cold"}}',
    ],
)
def test_a_line_that_reports_an_event(line, event_type, severity):
    record = one(line.replace("TYPE", event_type))
    assert record.severity == severity
    assert record.attributes["k8s.event.reason"] == "Frost"
    assert record.attributes.get("k8s.object.uid") == (UID if UID in line else None)
    assert subject(line.replace("TYPE", event_type)) == (None, "n1", "Node")


def test_a_type_and_a_reason_alone_are_no_event():
    record = one(zap(object="invoices/march", type="Warning", reason="Late"))
    assert (record.severity, record.attributes.get("k8s.event.reason")) == (INFO, None)


def test_own_forms(tmp_path):
    mapping = tmp_path / "plants.yaml"
    mapping.write_text(
        "subjects:\n"
        "  watered: {pattern: 'Watered (?P<name>\\S+) in (?P<namespace>\\S+)', kind: Plant}\n"
        "  address: {pattern: '(?P<name>\\w+)@(?P<namespace>\\w+)', word_with: '@', in: [note]}\n"
    )
    assert subject(zap(msg="Watered rose in garden"), mappings=[str(mapping)]) == ("garden", "rose", "Plant")
    assert subject(zap(note="ask oak@park first"), mappings=[str(mapping)]) == ("park", "oak", None)
    assert subject(zap(msg="ask oak@park first"), mappings=[str(mapping)]) == NOTHING


@pytest.mark.parametrize(
    "form", ["{pattern: 'a(b)'}", "{pattern: '(?P<name>a)(?P<nmspace>b)'}", "{pattern: '(?P<name>a)', word_with: ab}"]
)
def test_a_mistake_in_a_form_names_its_line(tmp_path, form):
    mapping = tmp_path / "plants.yaml"
    mapping.write_text(f"subjects:\n  plant: {form}\n")
    with pytest.raises(UsageError, match=r"plants\.yaml:2"):
        one(zap(), mappings=[str(mapping)])
