"""Log entries with a secret planted in each place that is masked. All secrets are made up from a seed."""

import json
import random
import string
from dataclasses import dataclass

from tests.core.rig import CONSOLE, KLOG, zap


@dataclass(frozen=True)
class Planted:
    place: str
    text: str  # one entry, which may have several lines
    secret: str  # letters and digits that no output may hold, whatever its encoding escapes


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def audit(resource, **bodies):
    times = dict.fromkeys(("requestReceivedTimestamp", "stageTimestamp"), "2031-03-09T07:41:02.000000Z")
    head = {"kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "5e5e5e5e-0000-4000-8000-00000000005e"}
    request = {"stage": "ResponseComplete", "verb": "patch", "objectRef": {"resource": resource, "name": "till"}}
    return compact(head | request | bodies | times)


def secret_object(**fields):
    return {"kind": "Secret", "apiVersion": "v1", "metadata": {"name": "till"}} | fields


def applied(secret):
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": compact(secret_object(stringData={"a": secret}))}
    return secret_object(metadata={"name": "till", "annotations": annotations})


# Each gives a whole entry.
ENTRIES = {
    "audit of a Secret": lambda s: audit("secrets", requestObject=secret_object(data={"a": "YQ==", "b": s})),
    "audit of an applied Secret": lambda s: audit("secrets", responseObject=applied(s)),
    "audit of a list": lambda s: audit("secrets", responseObject={"items": [{"data": {"a": ""}}, {"data": {"b": s}}]}),
    "audit of a merge patch": lambda s: audit("secrets", requestObject={"data": {"gone": None, "a": s}}),
    "audit of a JSON patch": lambda s: audit("secrets", requestObject=[{"op": "add", "value": s, "path": "/data/a"}]),
    "audit of a TokenReview": lambda s: audit("tokenreviews", requestObject={"spec": {"token": s}}),
    "audit of a TokenRequest": lambda s: audit("serviceaccounts", responseObject={"status": {"token": s}}),
    "JSON field": lambda s: zap(dbPassword=f'a "b\\ {s}', user="till"),
    "JSON list": lambda s: zap(headers={"X-Api-Key": ["first", s]}),
    "JSON variable": lambda s: zap(env=[{"name": "HOME", "value": "/"}, {"name": "STRIPE_KEY", "value": s}]),
    "JSON variable, value first": lambda s: zap(env=[{"value": s, "name": "DB_PASSWORD"}]),
    "JSON arguments": lambda s: zap(args=["join", "--token", s, "-v"]),
    "JSON header": lambda s: zap(authorization=f"Custom {s}"),
    "console field": lambda s: f"{CONSOLE}m\t{json.dumps({'client_secret': s})}",
    "klog field": lambda s: f'{KLOG}"m" accessToken="{s}" n=1',
    "logfmt field": lambda s: f"level=info msg=m api_key={s} n=1",
    "klog block": lambda s: f'{KLOG}"m" object=<\n\tapiVersion: v1\n\tdata:\n\t  a: {s}\n\tkind: Secret\n >',
    "indented JSON": lambda s: f"{KLOG}got\n" + json.dumps(secret_object(data={"a": s}), indent=2, sort_keys=True),
    "YAML, an entry a line": lambda s: "\n".join(KLOG + row for row in ("kind: Secret", "stringData:", f"  a: {s}")),
    "broken token": lambda s: f"{KLOG}sent Bearer 0123456789\naB3{s} to the till",
}
# Each gives text that is planted in every one of CARRIERS.
TEXTS = {
    "Secret as JSON": lambda s: compact(secret_object(data={"a": s})),
    "Secret in Go": lambda s: (
        f"&Secret{{ObjectMeta:{{till}},Data:map[string][]byte{{}},StringData:map[string]string{{a: b c,d: {s},}},}}"
    ),
    "Secret as a Go map": lambda s: f"map[apiVersion:v1 data:map[a:YQ== b:{s}] kind:Secret]",
    "Secret as YAML": lambda s: f"got\napiVersion: v1\ndata:\n  a: YQ==\n  b: {s}\nkind: Secret",
    "Secret with a file as YAML": lambda s: (
        f"got\nkind: Secret\nstringData:\n  a.ini: |\n    [a]\n    {s}: b\ntype: Opaque"
    ),
    "YAML key": lambda s: f"got\ndb:\n  password: two {s}\n  port: 1",
    "YAML block": lambda s: f"got\ndb:\n  password: |\n    {s}\n  port: 1",
    "YAML variable": lambda s: f"got\nenv:\n- name: API_TOKEN\n  value: {s}\n- name: A",
    "YAML arguments": lambda s: f"got\nargs:\n- --password\n- {s}\n- -v",
    "Go variable": lambda s: f"Env:[]EnvVar{{EnvVar{{Name:DB_PASSWORD,Value:a, {s},ValueFrom:nil,}},}}",
    "Go field": lambda s: f"{{User:till Password:{s} Port:1}}",
    "Go quoted field": lambda s: f'rest.Config{{Host:"h", BearerToken:"{s}"}}',
    "shell variable": lambda s: f"env AWS_SECRET_ACCESS_KEY=a/{s} run",
    "flag": lambda s: f"run --client-secret={s} -v",
    "flag with a space": lambda s: f"run --token {s} -v",
    "quoted flag": lambda s: f"run --password='a {s}' -v",
    "query parameter": lambda s: f"GET /a?b=1&access_token={s}&c=2",
    "URL": lambda s: f"dial redis://:a@{s}@cache:6379/0: refused",
    "MySQL address": lambda s: f"open till:{s}@tcp(db:3306)/sales",
    "bearer with a name": lambda s: f"Authorization: Bearer till-7:{s}",
    "digest": lambda s: f'Authorization: Digest username="till", response="{s}"',
    "unknown scheme": lambda s: f"Proxy-Authorization: Till {s}",
    "Go header": lambda s: f"map[Accept:[*/*] Authorization:[basic {s}]]",
    "GitHub token": lambda s: f"cloning with ghp_{s}0123456789ab",
    "Google key": lambda s: f"asking with AIza{s}0123456789a",
    "JSON Web Token": lambda s: f"got eyJhbGciOiJub25lIn0.eyJzdWIiOiJjaSJ9.{s}",
    "private key": lambda s: f"got\n-----BEGIN PRIVATE KEY-----\n{s}{'A' * 40}\n-----END PRIVATE KEY-----",
}
CARRIERS = {
    "free text": lambda text: KLOG + text,
    "klog value": lambda text: f'{KLOG}"m" got={json.dumps(text)} n=1',
    "JSON": lambda text: zap(got=text, n=1),
    "JSON in JSON": lambda text: zap(got=compact({"a": text, "b": 1}), n=1),
}


def planted(seed):
    """One entry for each place, in an order and with secrets that the seed decides."""
    chance = random.Random(seed)

    def plant(place, write):
        # It is base64, as a Secret's data is.
        secret = "Zq7" + "".join(chance.choices(string.ascii_letters + string.digits, k=21))
        return Planted(place, write(secret), secret)

    entries = [plant(place, write) for place, write in ENTRIES.items()]
    for place, write in TEXTS.items():
        for carrier, carry in CARRIERS.items():
            entries.append(plant(f"{place} in {carrier}", lambda s, write=write, carry=carry: carry(write(s))))
    chance.shuffle(entries)
    return entries


def log_of(entries):
    return "\n".join(entry.text for entry in entries)


def leaked(entries, output):
    """The places whose secrets are in `output`, which is bytes."""
    return sorted(entry.place for entry in entries if entry.secret.encode() in output)
