"""Makes a batch of one request from a file, and works out whether it holds logs or traces."""

from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError, EncodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from otelconv.batch import Batch, Signal
from otelconv.core.resource import resource_of
from otelconv.formats.from_json import ID_BYTES, from_document, parse_json
from otelconv.formats.messages import REQUEST_TYPES, Request, record_lists


def parse_stored(payload: bytes) -> Batch:
    """Take protobuf or OTLP/JSON. Raise ValueError if it is neither logs nor traces."""
    if not payload.startswith(b"\x0a"):
        return _parse_json(payload)
    for signal, request_type in REQUEST_TYPES.items():
        with suppress(DecodeError):
            request = request_type.FromString(payload)
            first = next((records[0] for records in record_lists(request, signal) if records), None)
            if first is None or _belongs_to(signal, first):
                return batch_of(request, signal, payload)
    raise ValueError("it does not parse as either")


def batch_of(request: Request, signal: Signal, body: bytes) -> Batch:
    count = sum(map(len, record_lists(request, signal)))
    return Batch(signal, body, count, _streams(request) if signal == "logs" else {})


def _parse_json(text: bytes) -> Batch:
    document = parse_json(text)
    if not isinstance(document, dict) or (document and ("resourceLogs" in document) == ("resourceSpans" in document)):
        raise ValueError("it must have either resourceLogs or resourceSpans")
    signal: Signal = "logs" if "resourceLogs" in document else "traces"
    try:
        body = from_document(document, signal).SerializeToString()
        # Parsed again, since protobuf writes deeper nesting than it reads.
        return batch_of(REQUEST_TYPES[signal].FromString(body), signal, body)
    except (EncodeError, DecodeError) as error:
        raise ValueError(str(error)) from None


def _belongs_to(signal: Signal, record: Any) -> bool:
    # Field 1 is a log record's time and a span's trace id. Their wire types differ, so neither parses as the other.
    if signal == "logs":
        unknown: Any = UnknownFieldSet(record)
        return all(field.field_number != 1 for field in unknown)
    # A metric also parses as a span, with its name and description as ids, so their lengths are checked.
    return len(record.trace_id) == ID_BYTES["trace_id"] and len(record.span_id) == ID_BYTES["span_id"]


def _streams(request: Any) -> dict[int, tuple[int, int]]:
    """Return the oldest and newest record time of each stream."""
    streams: dict[int, tuple[int, int]] = {}
    for group in request.resource_logs:
        # The core's own checksum is used, so that a stream has one key whether it is converted or replayed.
        pairs = {pair.key: pair.value for pair in group.resource.attributes}
        key = resource_of({name: value.string_value or str(value) for name, value in pairs.items()}).checksum
        times = [time for scope in group.scope_logs for record in scope.log_records if (time := record.time_unix_nano)]
        if times:
            times += streams.get(key, ())
            streams[key] = min(times), max(times)
    return streams
