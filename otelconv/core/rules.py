"""What the mappings say, resolved into the form that the per-entry code reads."""

from re import Pattern
from typing import Final, final

from mypy_extensions import i64

from otelconv.core.dialects.templates import Templates
from otelconv.core.keys import Derivation, Key, KeyTable, Rule
from otelconv.core.redaction.rules import SecretRule

# The roles that a mapping can give a key. The first three make a line's header.
TIME: Final = 1
LEVEL: Final = 2
MESSAGE: Final = 3
LOGGER: Final = 4
CALLER: Final = 5
VERBOSITY: Final = 6
ERROR: Final = 7
STACK: Final = 8
CONTROLLER: Final = 9
CONTROLLER_KIND: Final = 10
RECONCILE_ID: Final = 11
RECONCILE_REQUEST: Final = 12
NAME: Final = 13
NAMESPACE: Final = 14
OBJECT: Final = 15
OBJECT_REFERENCE: Final = 16
NODE: Final = 17
VERB: Final = 18
URL: Final = 19
CLIENT: Final = 20
DURATION: Final = 21
REQUEST_START: Final = 22
AUDIT_ID: Final = 23
TRACE_ID: Final = 24
SPAN_ID: Final = 25
TRACEPARENT: Final = 26
SPAN_NAME: Final = 27
SPAN_START: Final = 28
SPAN_END: Final = 29
RESERVED: Final = 30  # only otelconv sets the key; no mapping can give this role
ROLE_COUNT: Final = 31

ROLES: Final = {
    "time": TIME,
    "level": LEVEL,
    "message": MESSAGE,
    "logger": LOGGER,
    "caller": CALLER,
    "verbosity": VERBOSITY,
    "error": ERROR,
    "stack": STACK,
    "controller": CONTROLLER,
    "controller-kind": CONTROLLER_KIND,
    "reconcile-id": RECONCILE_ID,
    "reconcile-request": RECONCILE_REQUEST,
    "name": NAME,
    "namespace": NAMESPACE,
    "object": OBJECT,
    "object-reference": OBJECT_REFERENCE,
    "node": NODE,
    "verb": VERB,
    "url": URL,
    "client": CLIENT,
    "duration": DURATION,
    "request-start": REQUEST_START,
    "audit-id": AUDIT_ID,
    "trace-id": TRACE_ID,
    "span-id": SPAN_ID,
    "traceparent": TRACEPARENT,
    "span-name": SPAN_NAME,
    "span-start": SPAN_START,
    "span-end": SPAN_END,
}

# Each mapping with a `when` has a bit of its own. This one is for those that also ask for JSON.
IN_JSON: Final = 1
MAX_CONDITIONS: Final = 60


@final
class LineFormat:
    """A format that a mapping declares. Its pattern's named groups are the entry's fields."""

    def __init__(self, name: str, pattern: Pattern[str], time_format: str) -> None:
        self.name: Final = name
        self.pattern: Final = pattern
        self.time_format: Final = time_format


@final
class KnownKeys:
    """The keys that the core itself reads or writes."""

    def __init__(self, keys: KeyTable) -> None:
        self.file_path: Final = keys.declare(b"code.file.path")
        self.line_number: Final = keys.declare(b"code.line.number")
        self.function: Final = keys.declare(b"code.function.name")
        self.pid: Final = keys.declare(b"process.pid")
        self.thread: Final = keys.declare(b"thread.id")
        self.error: Final = keys.declare(b"exception.message")
        self.stack: Final = keys.declare(b"exception.stacktrace")
        self.namespace: Final = keys.declare(b"k8s.namespace.name")
        self.object_name: Final = keys.declare(b"k8s.object.name")
        self.object_kind: Final = keys.declare(b"k8s.object.kind")
        self.controller: Final = keys.declare(b"controller")
        self.reconcile_id: Final = keys.declare(b"reconcileID")
        self.url_path: Final = keys.declare(b"url.path")
        self.url_query: Final = keys.declare(b"url.query")
        self.client_address: Final = keys.declare(b"client.address")
        self.client_port: Final = keys.declare(b"client.port")
        self.duration: Final = keys.declare(b"duration_ms")
        self.name_member: Final = keys.declare(b"name")
        self.namespace_member: Final = keys.declare(b"namespace")
        self.kind_member: Final = keys.declare(b"kind")
        self.resource_member: Final = keys.declare(b"resource")
        self.templates: Final = Templates(keys)
        self.record_offset: Final = _reserved(keys, b"log.file.record_offset")
        self.flag: Final = _reserved(keys, b"otelconv.flag")
        self.original: Final = _reserved(keys, b"log.record.original")
        for name in (b"log.file.name", b"log.file.path", b"log.iostream", b"cicd.pipeline.task.name", b"docker.attrs"):
            _reserved(keys, name)


def _reserved(keys: KeyTable, name: bytes) -> Key:
    key = keys.declare(name)
    key.rule = Rule(0, 0, None)
    key.rule.role = RESERVED
    key.rule.changes = True
    return key


@final
class Rules:
    """Its keys carry scratch state, so a set of rules serves one thread."""

    def __init__(self) -> None:
        self.keys: Final = KeyTable()
        self.names: Final = KnownKeys(self.keys)
        self.trace_block_provides: i64 = 0
        self.from_message: Final[list[Derivation]] = []
        self.from_logger: Final[list[Derivation]] = []
        self.formats: Final[list[LineFormat]] = []
        self.secrets: Final[list[SecretRule]] = []


def role_of(key: Key) -> i64:
    """The role that a key has in any entry."""
    rule = key.rule
    while rule is not None and rule.needs:
        rule = rule.otherwise
    return i64(0) if rule is None else rule.role
