"""Gives a request's URL, client and duration the names that the semantic conventions have for them."""

from mypy_extensions import i64

from otelconv.core import rules
from otelconv.core.dialects.levels import ERROR, INFO, WARN
from otelconv.core.record import INTEGER, LIST, MILLISECONDS, TEXT, Field, Record
from otelconv.core.scan import PAD, find, find_last, number, padded, text_end
from otelconv.core.semantics.roles import Roles
from otelconv.core.time.timestamps import EXACT, ParsedTimestamp, read_duration


def describe_request(record: Record, roles: Roles) -> None:
    url = roles.text(rules.URL)
    if url is not None:
        verb = roles.text(rules.VERB)
        if not record.body.has_text() and verb is not None:
            body = padded(verb.text() + b" " + url.text())
            record.set_body(body, 0, text_end(body))
        if not record.holds(record.names.url_query) and record.move_text(roles.index(rules.URL), record.names.url_path):
            question = find(url.buf, url.start, url.end, ord("?"))
            if question + 1 < url.end:
                record.add(record.names.url_query, TEXT, url.buf, question + 1, url.end)
                url.end = question
    if roles.has(rules.CLIENT):
        _take_client(record, roles)
    duration = roles.text(rules.DURATION)
    if duration is not None:
        nanos = read_duration(duration.buf, duration.start, duration.end)
        unit = roles.rule(rules.DURATION).unit
        if nanos < 0 and unit:
            text = padded(duration.text() + unit)
            nanos = read_duration(text, 0, text_end(text))
        if nanos >= 0 and record.move(roles.index(rules.DURATION), record.names.duration):
            duration.kind = MILLISECONDS
            duration.integer = nanos
    took = roles.text(rules.STORAGE_TIME)
    if took is not None and not record.holds(record.names.duration):
        nanos = read_duration(took.buf, took.start, took.end)
        if nanos >= 0:
            add_duration(record, nanos)
    start = roles.text(rules.REQUEST_START)
    if start is not None and record.timestamp.kind == EXACT:
        began = ParsedTimestamp()
        if began.read_any(start.buf, start.start, start.end) >= 0 and began.kind == EXACT:
            if record.timestamp.nanos > began.nanos:
                add_duration(record, record.timestamp.nanos - began.nanos)
    if roles.has(rules.AUDIT_ID) and not record.severity:
        _rate_status(record)


def _rate_status(record: Record) -> None:
    """Give an audit event the severity of its status. Controllers get 404 and 409 all day, so those are no warnings."""
    status = record.field_of(record.names.status_code)
    if status is not None and status.kind == INTEGER:
        code = status.integer
        record.set_severity(ERROR if code >= 500 else WARN if code in (401, 403, 429) else INFO)


def add_duration(record: Record, nanos: i64) -> None:
    record.add(record.names.duration, MILLISECONDS, PAD, 0, 0).integer = nanos


def _take_client(record: Record, roles: Roles) -> None:
    index = roles.index(rules.CLIENT)
    field = record.fields[index]
    if field.kind == LIST and field.after > index + 1 and record.fields[index + 1].has_text():
        record.add_copy(record.names.client_address, record.fields[index + 1])
    elif roles.text(rules.CLIENT) is not None and record.move_text(index, record.names.client_address):
        _split_port(record, field)


def _split_port(record: Record, field: Field) -> None:
    buf = field.buf
    colon = find_last(buf, field.start, field.end, ord(":"))
    port = number(buf, colon + 1, field.end) if colon > field.start else i64(-1)
    if port < 0:
        return
    if buf[field.start] == ord("[") and buf[colon - 1] == ord("]"):
        field.set_text(buf, field.start + 1, colon - 1)
    elif find(buf, field.start, colon, ord(":")) == colon:
        field.end = colon
    else:
        return
    record.add_integer(record.names.client_port, port)
