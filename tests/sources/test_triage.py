import json
import random

import pytest

from otelconv.sources.triage import BINARY, CREDENTIAL, MANIFEST, OTHER, why_not_log
from tests.sources.support import count_entries, klog, lay_out, read

KEY = b"-----BEGIN EC PRIVATE KEY-----\nbm90IGEga2V5\n-----END EC PRIVATE KEY-----\n"
SECRET = b"apiVersion: v1\ndata:\n  pin: MTIzNA==\nkind: Secret\n"
CONFIG_MAP = b"apiVersion: v1\nkind: ConfigMap\ndata:\n  last: |\n" + (b"    " + klog("kept")) * 30
NODES = json.dumps(
    {"kind": "NodeList", "apiVersion": "v1", "items": [{"n": n} for n in range(9000)]}, indent=4
).encode()
DUMP = NODES + b"\n==== START logs for container a of pod b/c ====\n" + klog("inside")
CONVERTED = b'{"resourceLogs":[{"scopeLogs":[]}]}\n'


def verdict(name, content):
    return why_not_log(f"/bundle/{name}", content, count_entries)


@pytest.mark.parametrize("name", ["notes.txt", "app.log"])
@pytest.mark.parametrize(
    "content",
    [
        KEY,
        b"-----BEGIN CERTIFICATE-----\nY2VydA==\n-----END CERTIFICATE-----\n" + KEY,
        SECRET,
        SECRET.replace(b"\n", b"\r\n"),
        b"$ kubectl get secret pin -o yaml\n" + SECRET,
        b"apiVersion: v1\nkind: Secret\nstringData:\n  log: |\n" + (b"    " + klog("kept")) * 9,
        b'{"kind":"Secret","apiVersion":"v1","metadata":{},"data":{"pin":"MTIzNA=="}}',
        b'{"kind":"SecretList","apiVersion":"v1","items":[{"message":"cut off',
        b"# generated\nclusters: []\ncurrent-context: dev\n",
        b"users:\n- name: kim\n  user:\n    token: abc\n",
        b'{\n\t"auths": {\n\t\t"registry.test": {"auth": "a2ltOnB3"}\n\t}\n}\n',
        b'{"type":"service_account","private_key":"x"}\n',
        b"[default]\naws_access_key_id = a\naws_secret_access_key = b\n",
        b"eyJhbGciOiJub25lIn0.eyJzdWIiOiJraW0ifQ.c2ln",
        b"# database\nDB_HOST=db\nexport DB_PASS='two words'\n",
        b"machine example.test login kim password pw\n",
        b"https://kim:pw@example.test\n",
    ],
)
def test_a_credential_is_known_under_any_name(name, content):
    assert verdict(name, content) == CREDENTIAL


@pytest.mark.parametrize("name", ["token", "sa.key", ".env.local", "kubeadmin-password", "id_rsa", ".ssh/work"])
def test_a_credential_is_known_by_its_name(name):
    assert verdict(name, b"opaque\n") == CREDENTIAL


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("app.log", b"no dialect knows\nthese lines\n", None),
        ("app.log.2", b"INFO: starting\ntoken: refreshed\n", None),
        ("token.log", klog("issued") + KEY + SECRET, None),
        ("app.log", b"loading the key\nfrom the disk\n" + KEY, None),
        ("app.log", b"apiVersion: v1\nkind: Pod\n" + klog("applied"), None),
        ("app.log", b"\0" * 65536, None),
        ("app.log", b'{"apiVersion":"v1","kind":"Secret","level":"info","msg":"synced"}\n', None),
        ("audit.log", b'{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"1","metadata":{}}\n', None),
        ("podlogs/store/till-0/logs/cashier.txt", b"free text\n", None),
        ("capture", b"$ kubectl logs till-0\n" + klog("one", "two"), None),
        ("capture", b"Output:\n" + klog("one", "two"), None),
        ("crash.out", klog("dying") + b"main.run()\n\t/main.go:1\n" * 15, None),
        ("out.json", b'{"level":"info","msg":"one"}\n', None),
        ("vault-secrets.txt", b'{"level":"info","msg":"one"}\n', None),
        ("kubeconfig-controller.out", klog("one", "two"), None),
        ("job.log", b"$ kubectl config view\ncurrent-context: dev\nkind: Config\n" + klog("one"), None),
        ("job.log", b"current-context: dev\nkind: Config\n" + b"+ make one more thing\n" * 7, None),
        ("job.log", b'{"kind":"Pod","apiVersion":"v1"}\n' + klog("one"), None),
        ("console", b"[    0.000000] Linux version 6.1\n", None),
        ("token", b"2031-03-09T07:41:02Z 0a1b2c3d\n", CREDENTIAL),
        (".ssh/notes", klog("one"), CREDENTIAL),
        ("saved", SECRET + klog("a warning"), CREDENTIAL),
        ("cluster.yaml", b"apiVersion: registry.test/v1\nkind: Config\nmetadata: {}\n", MANIFEST),
        ("app.log", CONFIG_MAP, MANIFEST),
        ("saved", CONFIG_MAP, MANIFEST),
        ("events.log", NODES[:65536], MANIFEST),
        ("pod.log", b'{"apiVersion":"v1","kind":"Pod","metadata":{"name":"msg"}}\n', MANIFEST),
        ("values.yaml", b"history:\n" + (b"  " + klog("kept")) * 9, OTHER),
        ("values.yaml", b"db:\n  adminPassword: pw\n", CREDENTIAL),
        ("README.md", klog("one", "two"), OTHER),
        ("version", b"4.18.2\n", OTHER),
        ("wtmp.log", random.Random(1).randbytes(5000), BINARY),
        ("kubelet", b"\x7fELF\2\1\1" + b"\0\0\0\1" * 99 + b"\n" + klog("a string"), BINARY),
    ],
)
def test_what_counts_as_a_log(name, content, expected):
    assert verdict(name, content) == expected


def test_a_named_file_is_read_unless_it_is_a_credential_or_a_manifest(tmp_path):
    late_secret = b"apiVersion: v1\nitems:\n" + b"- kind: Pod\n" * 9000 + b"- kind: Secret\n"
    files = {"notes": b"free text\n", "map.yaml": CONFIG_MAP, "key.txt": KEY, "all.yaml": late_secret, "none": b""}
    lay_out(tmp_path, files)
    assert read(tmp_path).names == []
    reading = read(*(tmp_path / name for name in files))
    assert reading.names == ["notes", "none"]
    assert reading.reasons == {"key.txt": CREDENTIAL, "all.yaml": CREDENTIAL, "map.yaml": MANIFEST}
    assert all(skipped.named and not skipped.failed for skipped in reading.skipped)


def test_a_log_may_open_with_a_document_that_is_longer_than_the_sample(tmp_path):
    document = b"apiVersion: v1\nitems:\n" + b"- kind: Pod\n" * 9000
    reading = read(lay_out(tmp_path, {"job.log": document + klog("applied"), "pods.log": document}))
    assert (reading.names, reading.reasons) == (["job.log"], {"pods.log": MANIFEST})


def test_a_link_does_not_disguise_a_credential(tmp_path):
    lay_out(tmp_path, {"home/password": b"correct horse\n", "logs/a.log": klog("a")})
    (tmp_path / "logs/b.log").symlink_to(tmp_path / "home/password")
    assert read(tmp_path / "logs").reasons == {"b.log": CREDENTIAL}


def test_a_dump_in_one_file_is_a_log_but_its_node_list_alone_is_not(tmp_path):
    reading = read(lay_out(tmp_path, {"dump.json": DUMP, "nodes.json": NODES}))
    assert (reading.text, reading.reasons) == (DUMP, {"nodes.json": MANIFEST})


def test_include_adds_and_exclude_removes_but_credentials_stay(tmp_path):
    files = {"a.txt": b"free text\n", "b.txt": KEY, "c.log": klog("c"), "old/d.log": klog("d"), "x/e.log": klog("e")}
    reading = read(lay_out(tmp_path, files), include=["*.txt"], exclude=["old", "**/x/*.log"])
    assert reading.names == ["a.txt", "c.log"]


def test_converted_files_are_read_when_named_or_alone(tmp_path):
    lay_out(tmp_path, {"both/a.log": klog("a"), "both/a.jsonl": CONVERTED, "alone/a.jsonl": CONVERTED})

    def converted(*paths):
        return [source.converted for source in read(*(tmp_path / path for path in paths)).sources]

    assert converted("both") == [False]
    assert converted("both", "alone") == [False, True]
    assert converted("both/a.jsonl", "both/a.log") == [True, False]
