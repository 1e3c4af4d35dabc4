"""Makes a server span of each request that an audit event reports as finished, except a watch, which lasts minutes."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from otelconv.core import rules
from otelconv.core.keys import Key
from otelconv.core.record import INTEGER, MAP, MILLISECONDS, Field, Record
from otelconv.core.resource import Resource, encode_pair
from otelconv.core.scan import equals, starts_with
from otelconv.core.semantics.roles import Roles
from otelconv.core.time.timestamps import MILLISECOND
from otelconv.core.traces import spans
from otelconv.core.traces.facts import LEFT_OUT
from otelconv.core.wire import tags
from otelconv.core.wire.output import Output

# An audit event has Kubernetes' verb, or the method in lower case if the request is for no resource.
_METHODS: Final = {
    b"list": "GET",
    b"watch": "GET",
    b"create": "POST",
    b"update": "PUT",
    b"apply": "PATCH",
    b"deletecollection": "DELETE",
    **{method.lower().encode(): method for method in "GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE".split()},
}
_WRITES: Final = frozenset({"POST", "PUT", "PATCH", "DELETE"})
# These are most of a cluster's writes, and no reconcile is linked to them.
_BACKGROUND_RESOURCES: Final = frozenset({b"leases", b"events", b"subjectaccessreviews", b"tokenreviews"})
# etcd logs no call that is faster than this, and the apiserver no Trace block.
_SLOW: Final = 100 * MILLISECOND
_COPIED: Final = (
    b"url.path url.query http.response.status_code user.name user_agent.original client.address "
    b"k8s.namespace.name k8s.object.kind k8s.object.name"
).split()
CALLER_POD: Final = "authentication.kubernetes.io/pod-name"
_MAX_CACHED: Final = 4096
_DROPPED: Final = encode_pair(tags.SPAN_ATTRIBUTES, LEFT_OUT, True)


def method_attributes(verb: bytes) -> bytes:
    """Encode the attributes that the HTTP conventions require of a server span, for a verb in either case."""
    method = encode_pair(tags.SPAN_ATTRIBUTES, "http.request.method", _METHODS.get(verb.lower(), "_OTHER"))
    return method + encode_pair(tags.SPAN_ATTRIBUTES, "url.scheme", "https")


@final
class _Operation:
    """What all requests with one verb and one resource have in common."""

    def __init__(self, verb: bytes, api_resource: bytes) -> None:
        method = _METHODS.get(verb, "HTTP")
        title = b"DeleteCollection" if verb == b"deletecollection" else verb[:1].upper() + verb[1:]
        name = title + b" " + api_resource if api_resource else method.encode()
        self.details: Final = spans.encoded_name(name, spans.SERVER) + method_attributes(verb)
        self.may_be_linked: Final = method in _WRITES and api_resource not in _BACKGROUND_RESOURCES


@final
class AuditTracer:
    """Writes the span of one audit event at a time."""

    def __init__(self, record: Record, output: Output, roles: Roles) -> None:
        keys = record.keys
        self._record: Final = record
        self._output: Final = output
        self._roles: Final = roles
        self._copied: Final = [keys.declare(name) for name in _COPIED]
        self._annotations: Final = keys.declare(b"annotations")
        self._user: Final = keys.declare(b"user")
        self._extra: Final = keys.declare(b"extra")
        self._caller_pod: Final = keys.declare(CALLER_POD.encode())
        self._response: Final = keys.declare(b"responseStatus")
        self._message: Final = keys.declare(b"message")
        self._operations: Final[dict[tuple[Key, bytes], _Operation]] = {}
        # Every event's `level` is looked up as a severity, and the key table answers quickly only for words it holds.
        for level in b"Metadata", b"Request", b"RequestResponse":
            keys.declare(level)

    def start_of_finished(self) -> i64:
        """Return the start of the request if the record is the last audit event of one that gets a span, else 0."""
        record = self._record
        stage = record.field_of(record.names.stage)
        verb = self._roles.text(rules.VERB)
        if stage is None or verb is None or not self._roles.has(rules.REQUEST_START):
            return 0
        if not (_is(stage, b"ResponseComplete") or _is(stage, b"Panic")) or _is(verb, b"watch"):
            return 0
        duration = record.field_of(record.names.duration)
        return record.time - (duration.integer if duration is not None and duration.kind == MILLISECONDS else i64(0))

    def write(self, resource: Resource, api_resource: bytes, start: i64, is_dropped: bool) -> None:
        """A dropped request gets no span. It is still a fact, so that what belongs to it is not joined to another."""
        record = self._record
        writer = self._output.spans
        out = writer.details
        operation = self._operation(self._roles.field(rules.VERB), api_resource)
        is_fact = operation.may_be_linked or record.time - start >= _SLOW
        if is_dropped and not is_fact:
            return
        out.write(operation.details + _DROPPED if is_dropped else operation.details)
        for key in self._copied:
            if record.holds(key):
                spans.put_span_attribute(out, record, key.usage.field_index)
        spans.put_span_attribute(out, record, self._roles.index(rules.VERB))
        self._put_caller_pod(out)
        if record.time - start >= _SLOW:
            self._put_latencies(out)
        self._put_status(out)
        details = out.getvalue()
        out.truncate(0)
        high, low = record.trace_high, record.trace_low
        if not is_dropped:
            writer.put_with(details, resource, high, low, record.span, 0, start, record.time)
        if is_fact:
            self._output.facts.requests.put_with(details, resource, high, low, record.span, 0, start, record.time)

    def _operation(self, verb: Field, api_resource: bytes) -> _Operation:
        key = self._record.keys.intern(verb.buf, verb.start, verb.end), api_resource
        operation = self._operations.get(key)
        if operation is None:
            if len(self._operations) >= _MAX_CACHED:
                self._operations.clear()
            operation = self._operations[key] = _Operation(verb.text(), api_resource)
        return operation

    def _put_caller_pod(self, out: BytesWriter) -> None:
        """A pod's token names the pod in `user.extra`, as a list of one."""
        record = self._record
        user = self._user.usage.field_index if record.holds(self._user) else i64(-1)
        pods = record.member_index(record.member_index(user, self._extra), self._caller_pod)
        if pods >= 0 and record.fields[pods].after > pods + 1:
            spans.put_span_text(out, self._caller_pod, record.fields[pods + 1])

    def _put_latencies(self, out: BytesWriter) -> None:
        """These totals have no start and can overlap, so they are attributes and not child spans."""
        record = self._record
        annotations = record.field_of(self._annotations)
        if annotations is None or annotations.kind != MAP:
            return
        index = self._annotations.usage.field_index + 1
        while index < annotations.after:
            key = record.fields[index].key
            if starts_with(key.text, 0, key.size, b"apiserver.latency.k8s.io/"):
                spans.put_span_attribute(out, record, index)
            index = record.fields[index].after

    def _put_status(self, out: BytesWriter) -> None:
        record = self._record
        status = record.field_of(record.names.status_code)
        if status is not None and status.kind == INTEGER and status.integer >= 500:
            has_response = record.holds(self._response)
            message = record.member(self._response.usage.field_index, self._message) if has_response else None
            spans.put_error(out, message or Field(self._message), str(status.integer))


def _is(field: Field, text: bytes) -> bool:
    return equals(field.buf, field.start, field.end, text)
