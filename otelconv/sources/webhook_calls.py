"""Finds out beforehand which API request each call of an admission webhook belongs to.

A webhook's records have only the call's UID. To give them the request's trace id as they are converted, the apiservers'
Trace blocks, which print both, are searched first. Only local files that can be read twice are searched.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from otelconv.errors import OtelconvError
from otelconv.sources.found import Log, text_of

MAX_CALLS = 100_000
_CHUNK_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 16  # A block's first line is at most this far before the call.
_CALL = re.compile(rb'ting webhook\\?" [^\n]{0,1000}?UID:([0-9a-f-]{36})')
_AUDIT_ID = re.compile(rb"[^\n]{0,4000}?audit-id:([\w-]+)")


def find_webhook_calls(logs: Sequence[Log]) -> dict[bytes, bytes]:
    """Return the audit id for each call's UID."""
    calls: dict[bytes, bytes] = {}
    for log in logs if len(logs) > 1 else ():
        path, stored = log.found.path, log.found.stored
        writer = f"{log.writer.stem} {log.writer.resource.get('service.name')}"
        if "apiserver" in writer and "audit" not in writer and stored.independent and "://" not in path:
            # The conversion reads the file again, and reports any failure.
            with suppress(OtelconvError, OSError), closing(text_of(stored, path, stored.open(path))) as stream:
                text = b""
                while len(calls) < MAX_CALLS and (chunk := stream.read(_CHUNK_BYTES)):
                    text = text[-_BLOCK_BYTES:] + chunk
                    calls.update(_calls_in(text))
    return calls


def _calls_in(text: bytes) -> Iterator[tuple[bytes, bytes]]:
    for call in _CALL.finditer(text):
        floor = max(call.start() - _BLOCK_BYTES, 0)
        line = text.rfind(b"Trace[", floor, call.start())
        # Each line of a block starts with the block's number, and the first line has the audit id.
        first = text.find(text[line : text.find(b"]", line) + 1], floor) if line >= 0 else -1
        if first >= 0 and (request := _AUDIT_ID.match(text, first)):
            yield call[1], request[1]
