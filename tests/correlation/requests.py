"""Writes what the apiserver, etcd, a webhook and an operator log about requests. Times are seconds after START."""

import json
import uuid

from otelconv.pipeline import Pipeline
from otelconv.sources.model import ResourceHint
from tests.core.rig import FILE_TIME, Collected, lines, reading
from tests.correlation.cluster import printed

OPERATOR = {"user": {"username": "system:serviceaccount:tools:gardener"}, "userAgent": "manager/v0.0.0 (linux/amd64)"}


def uid(number):
    return str(uuid.UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128))


def trace_id(number):
    return uid(number).replace("-", "")


def audited(number, start, end, verb="update", target="beds/north", code=200, **more):
    resource, name, *subresource = target.split("/")
    reference = {"resource": resource, "namespace": "garden"} | ({"name": name} if name else {})
    event = {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "auditID": uid(number),
        "stage": "ResponseComplete",
        "requestURI": f"/apis/plants.test/v1/namespaces/garden/{target}".rstrip("/"),
        "verb": verb,
        **OPERATOR,
        "objectRef": reference | ({"subresource": subresource[0]} if subresource else {}),
        "responseStatus": {"code": code},
        "requestReceivedTimestamp": printed(start),
        "stageTimestamp": printed(end),
    }
    return json.dumps(event | more)


def block(number, start, end, *steps):
    length = f"{round((end - start) * 1000)}ms"
    return "\n".join(
        [
            f'I{printed(end, "%m%d %H:%M:%S.%f")}       1 trace.go:9] Trace[{number}{round(start * 1000)}]: "Update" '
            f"audit-id:{uid(number)},url:/apis/plants.test/v1/namespaces/garden/beds/north,verb:PUT "
            f"({printed(start, '%d-%b-%Y %H:%M:%S.%f')[:-3]}) (total time: {length}):",
            *(f"Trace[{number}{round(start * 1000)}]: {step}" for step in [*steps, f"[{length}] [{length}] END"]),
        ]
    )


def etcd_call(start, end, key="plants.test/beds/garden/north", is_write=True):
    request = f'key:"/registry/{key}" '
    fields = {"took": f"{round((end - start) * 1000)}ms", "expected-duration": "100ms"}
    fields["request"] = f"header:<ID:1 > txn:<compare:<target:MOD {request}> >" if is_write else request
    return json.dumps({"level": "warn", "ts": printed(end), "msg": "apply request took too long", **fields})


def reconciled(number, *times, name="north", kind="Bed", form="%Y-%m-%dT%H:%M:%S.%fZ"):
    fields = {"controller": kind.lower(), "controllerKind": kind, "namespace": "garden", "name": name}
    entries = ({"level": "info", "ts": printed(time, form), "msg": "Watering", **fields} for time in times)
    return "\n".join(json.dumps(entry | {"reconcileID": uid(number)}) for entry in entries)


class Run:
    """A pipeline whose clock the test moves."""

    def __init__(self, store="", reconciles=None, **options):
        self.now = 1000.0
        self.sent = Collected()
        self.pipeline = Pipeline(reading(**options), self.sent, reconciles, store, lambda: self.now)

    def read(self, service, *entries, **resource):
        data = lines(*entries).encode()
        writer = ResourceHint(service, {"service.name": service, **resource})
        converter = self.pipeline.start(writer, f"{service}.log", data, b"", FILE_TIME)
        self.pipeline.feed(converter, data)
        converter.finish()
        self.pipeline.ship()

    def wait(self, seconds):
        """Return the spans that a live run sends meanwhile."""
        before = len(self.spans())
        for _ in range(0, seconds, 2):
            self.now += 2
            self.pipeline.ship(30)
        return self.spans()[before:]

    def finish(self):
        self.pipeline.ship(0)
        return self.spans()

    def spans(self):
        vars(self.sent).pop("spans", None)
        return self.sent.spans


def spans_of(mappings=(), **logs):
    run = Run(mappings=mappings) if mappings else Run()
    for service, entries in logs.items():
        run.read(service, *entries)
    return run.finish()


def outline(spans, parent=""):
    """Each trace as nested names."""
    children = sorted((span for span in spans if span.parent_id == parent), key=lambda span: (span.start_ns, span.name))
    return [(span.name, outline(spans, span.span_id)) for span in children]
