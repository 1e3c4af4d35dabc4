"""What exactly is masked, and what stays."""

import json
import random

import pytest

from otelconv.core.lines import lone_stream
from otelconv.core.redaction.keywords import KEYWORD_BITS, KeywordSearch
from otelconv.core.redaction.redactor import Redactor
from otelconv.core.scan import padded, searchable
from tests.core.rig import KLOG, convert, one, reading, said, zap
from tests.core.samples import KEY_LINES
from tests.core.senders import request_of, sent
from tests.core.test_relay import relayed
from tests.planted import audit, secret_object

MASK = "[REDACTED]"


def new_redactor():
    return Redactor(reading().settings().secrets)


def cleaned(text):
    """Masks line by line, as a log is."""
    masker, stream = new_redactor(), lone_stream()
    return "\n".join(masker.cleaned(line.encode(), stream).decode() for line in text.split("\n"))


# The secrets stand between « and ».
MARKED = [
    "password=«a,b!c» user=till",
    "host=db;Pwd=«abc»;Uid=till",
    "(password=«abc»), retrying",
    "GET /a?token=«abc»&b=1 and /a?b=1\\u0026api_key=«abc»\\u0026c=1",
    "GET /maps?key=«abc»&z=1",
    "curl -H 'Authorization: ApiKey «YQ==»' https://db",
    "next=%2Fa%3Fpassword%3D«abc»%26b%3D1",
    "password = «abc»",
    "{'password': '«a b»', 'user': 'till'}",
    "using token: «abc123» for the till",
    "admin password: «n0t-real»",
    "password: «letters»",
    "\x1b[36mpassword\x1b[0m=«abc» a=1",
    'secret="«N0tReal+0N0t»" JWT_SECRET=«abc» PGPASSWORD=«abc»',
    '{"auths":{"quay.io":{"auth":"«bm90OnJlYWw=»"}}}',
    "[{HOME / nil} {DB_PASSWORD «abc» nil}]",
    "{Name:API_KEY Value:«a b» ValueFrom:nil}",
    'v1.EnvVar{Name:"API_KEY", Value:"«a b»", ValueFrom:(*v1.EnvVarSource)(nil)}',
    "&Secret{Data:map[string][]byte{a: [«104 105»],b: [«1»],},Type:Opaque,}",
    'v1.Secret{Data:map[string][]uint8{"a":[]uint8{«0x68, 0x69»}}, Type:"Opaque"}',
    '{"kind":"Secret","data":{"a":"«cut sho»',
    'Request Body: {"data":{"a":"«YQ==»"}}',
    'http.Header{"Authorization":[]string{"Negotiate «YII=»"}, "Accept":[]string{"*/*"}}',
    "Authorization: AWS4-HMAC-SHA256 «Credential=a/b, SignedHeaders=host, Signature=0f» sent",
    "https://till:«a/b+c»@db/x and curl -s -u till:«abc» https://db",
    "kind: Secret\nmetadata:\n  name: till\ndata:\n  a: «any text»\ntype: Opaque",
    "items:\n- apiVersion: v1\n  data:\n    a: «aHVudGVy»\n  kind: Secret",
    "Bearer «abc0123456789»\n«aB3dE6gH9jK2mN5p»\n«qR8sT1uV4» expired\naB3dE6gH9jK2mN5p",
]


@pytest.mark.parametrize("marked", MARKED)
def test_the_secret_is_masked_and_nothing_else(marked):
    pieces = marked.replace("»", "«").split("«")
    masked = MASK.join(pieces[::2])
    assert cleaned("".join(pieces)) == masked
    assert cleaned(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        'key="shop/till" secret="shop/till-login" secretName="login" pullSecret=quay-1 topologyKey=zone',
        "--token-file=/etc/token --tls-private-key-file=tls.key --client-key=/etc/pki/client.key --token=",
        'automountServiceAccountToken=true "password":"" "token":null Password:<nil> token=*** PWD=/home/till',
        'continueToken="abc123" nextPageToken=abc123 continue=abc123 "tokens":5 token_count=5 bypass=cache',
        "failed to get token: Unauthorized",
        "cannot read password: open /etc/pw: no such file",
        'could not get secret: secrets "till" not found',
        "the --token flag is required, and --password must be set",
        "EnvVar{Name:DB_PASSWORD,Value:,ValueFrom:&EnvVarSource{SecretKeyRef:&SecretKeySelector{Key:password,},},}",
        '{"name":"API_KEY","valueFrom":{"secretKeyRef":{"name":"till","key":"api-key"}}}',
        "PASSWORD=$(DB_PASSWORD) ServiceAccountToken:&ServiceAccountTokenProjection{Path:token,}",
        "https://till@git.example/a https://db:5432/a@b docker://quay.io/till:v1@sha256:0f ssh://git@host:22/a",
        "system:serviceaccount:shop:token:till rbac.authorization.k8s.io/v1",
        '{"kind":"ConfigMap","apiVersion":"v1","metadata":{"ownerReferences":[{"kind":"Secret"}]},"data":{"a":"b"}}',
        'apiVersion: v1\ndata:\n  level: info\n  on: "true"\n  port: "8080"\nkind: ConfigMap',
        '{"msg":"give --token=","a":"b"}',
        "    DB_PASSWORD:  <set to the key 'password' in secret 'till'>  Optional: false",
        "AutomountServiceAccountToken:*false,Tolerations:[] --initial-cluster-token=etcd-1",
        "--- PASS: TestTill (0.01s)",
    ],
)
def test_names_paths_and_prose_stay(text):
    assert cleaned(text) == text


@pytest.mark.parametrize("following", [KLOG + "m", "2031-03-09T07:41:02Z m", "goroutine 1", "k8s.io/api/v1beta1"])
def test_the_line_after_a_token_stays(following):
    assert cleaned("token=abc\n" + following) == f"token={MASK}\n{following}"


def test_a_number_becomes_a_string_so_that_json_stays_valid():
    line = zap(password=123456, inner=json.dumps({"password": 123456}))
    assert said(one(line)) == {"password": MASK, "inner": json.dumps({"password": MASK})}


def test_a_secrets_keys_and_name_stay():
    record = one(audit("secrets", requestObject=secret_object(data={"a": "YQ==", "b": ""})), original=True)
    masked = audit("secrets", requestObject=secret_object(data={"a": MASK, "b": ""}))
    assert record.attributes["log.record.original"] == masked


@pytest.mark.parametrize(
    ("value", "masked"),
    [
        ({"password": 123456, "token": True, "key": "a"}, {"password": MASK, "token": True, "key": "a"}),
        ({"kind": "Secret", "data": {"a": "b"}, "type": "c"}, {"kind": "Secret", "data": {"a": MASK}, "type": "c"}),
        ({"kind": "ConfigMap", "data": {"a": "b"}}, {"kind": "ConfigMap", "data": {"a": "b"}}),
        ({"args": ["--token", "a", "b"]}, {"args": ["--token", MASK, "b"]}),
        ({"http.request.header.authorization": ["Basic a"]}, {"http.request.header.authorization": [f"Basic {MASK}"]}),
    ],
)
def test_a_senders_maps_and_attributes(value, masked):
    in_body, in_attributes = relayed(request_of(sent(value), sent("words", value))).records
    assert (in_body.body, in_attributes.attributes) == (masked, masked)


@pytest.mark.parametrize("index", range(6))
def test_any_open_secret_of_a_version_1_state_is_a_private_key(index):
    stream = lone_stream()
    stream.open_secret = index
    assert new_redactor().cleaned(KEY_LINES[0].encode(), stream) == MASK.encode()


def test_a_mapping_can_name_secrets(tmp_path):
    (tmp_path / "m.yaml").write_text("secrets: {pin: {clue: [_pin, -pin], name: '_pin$', unless: 'off|0'}}")
    assert convert(KLOG + "card_pin=12 door-pin=0", mappings=[tmp_path]).messages == [f"card_pin={MASK} door-pin=0"]


@pytest.mark.parametrize("seed", range(50))
def test_every_keyword_is_found_once_wherever_it_stands(seed):
    chance = random.Random(seed)
    keywords = [bytes(chance.choices(b"abA_1", k=size)) for size in range(1, 9)]
    text = b"".join(chance.choices([*keywords, b"a", b"B", b"\xff", b" "], k=100))
    expected = [
        at << KEYWORD_BITS | index
        for at in range(len(text))
        for index, keyword in enumerate(keywords)
        if (text.lower() if len(keyword) >= 4 and keyword == keyword.lower() else text).startswith(keyword, at)
    ]
    assert KeywordSearch((*keywords,)).matches(padded(text), searchable(padded(text)), len(text)) == expected


PIECES = [
    *"password token --token Authorization Bearer secret Secret{ kind Secret data stringData".split(),
    *"name value DB_PASSWORD".split(),
    *"abc1 7 https:// u:p @ path /data/a map[ []string{ Name: ,Value: ,ValueFrom: Digest | - %3D é".split(),
    *[*"\"'\\=:,&{}[]() \n", ": ", '":"', "\n  ", '"kind":"Secret"', '"data":{', '"token":', "data:\n  a: "],
]


@pytest.mark.parametrize("seed", range(4))
def test_json_stays_valid_whatever_its_strings_hold(seed):
    chance, masker = random.Random(seed), new_redactor()

    def text():
        return "".join(chance.choices(PIECES, k=chance.randrange(8)))

    for _ in range(1500):
        fields = {"a": text(), chance.choice(["b", "token", "name", "kind"]): text(), "c": [text(), {"d": text()}, 1]}
        line = json.dumps(fields, separators=chance.choice([(",", ":"), (", ", ": ")]))
        masked = masker.cleaned(line.encode())
        parsed = json.loads(masked)
        assert (list(parsed), len(parsed["c"])) == (list(fields), 3), line
