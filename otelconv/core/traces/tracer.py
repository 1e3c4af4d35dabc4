"""Gives a record its trace and span ids, and writes the spans that it describes.

The first of these that a record has decides: W3C ids that its writer logged, a Trace block, an audit id, a reconcile
id, or its own start and end. W3C ids make no span, and an audit id makes one only in its request's last event.
"""

from typing import Final, final

from mypy_extensions import i64

from otelconv.core import rules
from otelconv.core.dialects.levels import ERROR
from otelconv.core.keys import Key
from otelconv.core.limits import MAX_NAME_BYTES
from otelconv.core.matcher import RecordMatcher
from otelconv.core.record import Field, Record
from otelconv.core.resource import Resource
from otelconv.core.scan import SPACE, find, padded, starts_with, text_end
from otelconv.core.semantics.roles import Roles
from otelconv.core.semantics.subject import K8sObjectResolver
from otelconv.core.settings import Settings
from otelconv.core.time.timestamps import EXACT, ParsedTimestamp
from otelconv.core.traces import ids
from otelconv.core.traces.audit import AuditTracer, method_attributes
from otelconv.core.traces.blocks import TraceBlock
from otelconv.core.traces.spans import (
    INTERNAL,
    SERVER,
    encoded_name,
    put_error,
    put_name,
    put_span_attribute,
    put_span_attributes,
    put_span_text,
)
from otelconv.core.wire.output import Output
from otelconv.core.wire.protobuf import close_message

_NAMELESS_RECONCILE: Final = encoded_name(b"Reconcile", INTERNAL)


@final
class Tracer:
    """Traces one record at a time, by the roles that the mappings have given its fields."""

    def __init__(
        self,
        settings: Settings,
        record: Record,
        output: Output,
        roles: Roles,
        subject: K8sObjectResolver,
        matcher: RecordMatcher,
    ) -> None:
        self._output: Final = output
        self._roles: Final = roles
        self._subject: Final = subject
        self._matcher: Final = matcher
        self.wants_spans = settings.traces
        names = record.names
        self._names: Final = names
        self._subject_keys: Final = [names.namespace, names.object_name, names.object_kind]
        self._webhook_calls: Final = settings.webhook_calls
        self._audit: Final = AuditTracer(record, output, roles)
        self._timestamp: Final = ParsedTimestamp()
        self._keys: Final = record.keys

    def trace(self, record: Record, resource: Resource, block: TraceBlock | None, first_field: i64) -> i64:
        """Return the number of spans written. A reconcile's span is not among them, since `Reconciles` writes it."""
        roles = self._roles
        if roles.has(rules.TRACE_CONTEXT_ROLES) and self._take_w3c_ids(record):
            return 0
        audit_id = roles.text(rules.AUDIT_ID)
        if audit_id is not None:
            ids.set_trace_from_id(record, audit_id)
        if block is not None:
            return self._trace_block(record, resource, block, first_field)
        if audit_id is not None:
            return self._trace_request(record, resource)
        reconcile_id = roles.text(rules.RECONCILE_ID)
        if reconcile_id is not None:
            ids.set_trace_from_id(record, reconcile_id)
            record.span = ids.reconcile_span(record.trace_high, record.trace_low)
            if self.wants_spans:
                self._extend_reconcile(record, resource)
        elif roles.has(rules.SPAN_END):
            return self._trace_operation(record, resource)
        elif roles.has(rules.ADMISSION_ID):
            self._join_webhook_call(record, roles.field(rules.ADMISSION_ID).text())
        return 0

    def _join_webhook_call(self, record: Record, uid: bytes) -> None:
        """Give a webhook's record the ids of the span that the correlator makes for its call."""
        audit_id = self._webhook_calls.get(uid)
        if audit_id is not None:
            field = Field(record.keys.unnamed)
            field.set_text(padded(audit_id), 0, len(audit_id))
            ids.set_trace_from_id(record, field)
            record.span = ids.span_from_hash(uid)

    def _trace_request(self, record: Record, resource: Resource) -> i64:
        start = self._audit.start_of_finished()
        if not start:
            return 0
        record.span = ids.request_span(record.trace_high, record.trace_low, start)
        if not self.wants_spans:
            return 0
        is_selected = self._is_selected(record)
        if is_selected or self._matcher.dropped_by:
            self._audit.write(resource, self._subject.api_resource, start, not is_selected)
        return 1 if is_selected else 0

    def _is_selected(self, record: Record) -> bool:
        """Tell whether the record meets the run's conditions. They may name its ids, so those must be set."""
        return not self._matcher.is_selective or self._matcher.matches(record)

    def _take_w3c_ids(self, record: Record) -> bool:
        trace = self._roles.text(rules.TRACE_ID)
        if trace is not None and ids.has_length(trace, 32) and ids.read_w3c_trace(record, trace.buf, trace.start):
            trace.dropped = True
            span = self._roles.text(rules.SPAN_ID)
            if span is not None and ids.has_length(span, 16) and ids.read_w3c_span(record, span.buf, span.start):
                span.dropped = True
            return True
        parent = self._roles.text(rules.TRACEPARENT)
        return parent is not None and ids.read_traceparent(record, parent)

    def _trace_block(self, record: Record, resource: Resource, block: TraceBlock, first_field: i64) -> i64:
        body = record.body
        # The first line has a random number and the start, which tells blocks with one audit id apart.
        first_line = body.buf[body.start : find(body.buf, body.start, body.end, ord("\n"))]
        if not record.trace_high | record.trace_low:
            ids.set_trace_from_hash(record, first_line)
        record.span = ids.span_from_hash(first_line)
        if not self.wants_spans or not self._is_selected(record):
            return 0
        is_request = self._roles.has(rules.URL)
        is_joined = is_request or self._roles.has(rules.AUDIT_ID)
        spans = self._output.facts.blocks if is_joined else self._output.spans
        name = block.name.text()
        target = self._subject.api_resource if is_request else b""
        text = padded(name + b" " + target if target else name)
        put_name(spans.details, text, 0, text_end(text), SERVER if is_request else INTERNAL)
        verb = self._roles.text(rules.VERB)
        if is_request and verb is not None:
            spans.details.write(method_attributes(verb.text()))
        put_span_attributes(spans.details, record, first_field)
        start = block.start_near(record.time)
        error = block.error(record, start)
        if error is not None:
            put_error(spans.details, error)
        spans.put(resource, record.trace_high, record.trace_low, record.span, 0, start, start + block.duration)
        return 1 + block.write_children(spans, resource, record, start)

    def _extend_reconcile(self, record: Record, resource: Resource) -> None:
        fragments = self._output.facts.fragments
        if not fragments.continues(record):
            details = fragments.begin(record, resource)
            fragments.out.write(self._reconcile_name())
            self._put_role(record, rules.CONTROLLER, self._names.controller)
            if self._roles.has(rules.CONTROLLER_KIND):
                put_span_attribute(fragments.out, record, self._roles.index(rules.CONTROLLER_KIND))
            self._put_role(record, rules.RECONCILE_ID, self._names.reconcile_id)
            for key in self._subject_keys:
                if record.holds(key):
                    put_span_attribute(fragments.out, record, key.usage.field_index)
            close_message(fragments.out, details)
        error: Field | None = None
        if record.severity >= ERROR:
            error = self._roles.text(rules.ERROR) or record.body
        fragments.extend(record.time, error, self._is_selected(record))

    def _put_role(self, record: Record, role: i64, usual_key: Key) -> None:
        """Write a field under its usual key as well as its own, because `inspect` looks for the usual key."""
        field = self._roles.text(role)
        if field is not None:
            put_span_text(self._output.facts.fragments.out, usual_key, field)
            if field.key is not usual_key:
                put_span_attribute(self._output.facts.fragments.out, record, self._roles.index(role))

    def _reconcile_name(self) -> bytes:
        """Return the encoded name and kind of the record's reconcile span."""
        controller = self._roles.text(rules.CONTROLLER)
        if controller is None:
            return _NAMELESS_RECONCILE
        end = min(controller.end, controller.start + MAX_NAME_BYTES)
        key = self._keys.intern(controller.buf, controller.start, end)
        if len(key.encoded_reconcile) == 0:
            key.encoded_reconcile = encoded_name(b"Reconcile " + controller.text(), INTERNAL)
        return key.encoded_reconcile

    def _trace_operation(self, record: Record, resource: Resource) -> i64:
        """Trace an entry that states its own start and end, as etcd's `trace[41] range` does."""
        start = self._time_of(rules.SPAN_START)
        end = self._time_of(rules.SPAN_END)
        if start <= 0 or end <= 0:
            return 0
        body = record.body
        ids.set_trace_from_hash(record, b"%d %d %s" % (start, end, self._identifying_text(record)))
        record.span = ids.reconcile_span(record.trace_high, record.trace_low)
        if not self.wants_spans or not self._is_selected(record):
            return 0
        spans = self._output.spans
        name = self._roles.text(rules.SPAN_NAME) or body
        at = name.start
        if starts_with(name.buf, at, name.end, b"trace["):
            at = min(find(name.buf, at, name.end, SPACE) + 1, name.end)
        put_name(spans.details, name.buf, at, name.end, INTERNAL)
        put_span_attributes(spans.details, record, 0)
        spans.put(resource, record.trace_high, record.trace_low, record.span, 0, start, end)
        return 1

    def _identifying_text(self, record: Record) -> bytes:
        """Return the message, and the number that newer etcd has moved from there to `trace_id`."""
        if not self._roles.has(rules.TRACE_ID):
            return record.body.text()
        return record.body.text() + record.fields[self._roles.index(rules.TRACE_ID)].text()

    def _time_of(self, role: i64) -> i64:
        field = self._roles.text(role)
        if field is None or self._timestamp.read_any(field.buf, field.start, field.end) < 0:
            return 0
        return self._timestamp.nanos if self._timestamp.kind == EXACT else i64(0)
