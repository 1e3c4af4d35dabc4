"""Holds the rules of the YAML mappings, which say what a log's keys mean, in the form that the per-entry code reads.

Everything here is immutable, so threads and converters share one set of rules. Names end in padding, so that
they can be read eight bytes at a time (see scan.py).
"""

from collections.abc import Mapping
from re import Pattern
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from otelconv.core.conditions import Condition
from otelconv.core.envelopes.rules import EnvelopeRule
from otelconv.core.redaction.rules import SecretRule

# The roles that a mapping can give a key. Each is one bit, so that a set of roles is one number.
TIME: Final = 1 << 0
LEVEL: Final = 1 << 1
MESSAGE: Final = 1 << 2
LOGGER: Final = 1 << 3
CALLER: Final = 1 << 4
VERBOSITY: Final = 1 << 5
ERROR: Final = 1 << 6
STACK: Final = 1 << 7
CONTROLLER: Final = 1 << 8
CONTROLLER_KIND: Final = 1 << 9
RECONCILE_ID: Final = 1 << 10
RECONCILE_REQUEST: Final = 1 << 11
NAME: Final = 1 << 12
NAMESPACE: Final = 1 << 13
OBJECT: Final = 1 << 14
OBJECT_REFERENCE: Final = 1 << 15
NODE: Final = 1 << 16
VERB: Final = 1 << 17
URL: Final = 1 << 18
CLIENT: Final = 1 << 19
DURATION: Final = 1 << 20
REQUEST_START: Final = 1 << 21
AUDIT_ID: Final = 1 << 22
TRACE_ID: Final = 1 << 23
SPAN_ID: Final = 1 << 24
TRACEPARENT: Final = 1 << 25
SPAN_NAME: Final = 1 << 26
SPAN_START: Final = 1 << 27
SPAN_END: Final = 1 << 28
ADMISSION_ID: Final = 1 << 29
STORAGE_TIME: Final = 1 << 30
RESERVED: Final = 1 << 31  # Only otelconv sets such a key, and no mapping can give this role.

HEADER_ROLES: Final = TIME | LEVEL | MESSAGE
RECONCILE_ROLES: Final = CONTROLLER | CONTROLLER_KIND | RECONCILE_ID
OBJECT_ROLES: Final = RECONCILE_ROLES | RECONCILE_REQUEST | NAME | NAMESPACE | OBJECT | OBJECT_REFERENCE | NODE
REQUEST_ROLES: Final = URL | CLIENT | DURATION | REQUEST_START | STORAGE_TIME
TRACE_CONTEXT_ROLES: Final = TRACE_ID | SPAN_ID | TRACEPARENT
TRACE_ROLES: Final = ADMISSION_ID | RECONCILE_ID | AUDIT_ID | TRACE_CONTEXT_ROLES | SPAN_NAME | SPAN_START | SPAN_END

# The roles as a mapping spells them, in the order of their bits.
_ROLE_NAMES: Final = (
    "time level message logger caller verbosity error stack controller controller-kind reconcile-id reconcile-request "
    "name namespace object object-reference node verb url client duration request-start audit-id trace-id span-id "
    "traceparent span-name span-start span-end admission-id storage-time"
)
ROLES: Final = {name: 1 << bit for bit, name in enumerate(_ROLE_NAMES.split())}

# The attributes that only otelconv sets. A log's own field of such a name is given a numbered one.
RESERVED_NAMES: Final = (
    b"log.file.name log.file.path log.file.record_offset log.iostream log.record.original otelconv.flag "
    b"cicd.pipeline.task.name docker.attrs"
).split()

# A condition is a mapping's `when`. Each has a bit of its own, and this one is met by every entry in JSON.
IN_JSON: Final = 1
MAX_CONDITIONS: Final = 60
# An entry meets this one by having a key whose text a subject form applies to.
HAS_FORM_KEY: Final = 1 << 61

# The powers of two below 2**36 all differ in their remainders by this, so a role's remainder serves as its index.
ROLE_SLOTS: Final = 37

# These are the values of a mapping's `action`.
DROP: Final = "drop"
UNPARSED_LINES: Final = "unparsed"


class When(NamedTuple):
    """The conditions of one mapping, all of which must hold."""

    mapping: str
    bit: int
    action: str  # Without an action, the conditions limit the mapping's other rules.
    of_writer: list[Condition]  # These have one outcome for all lines of a stream in one file.
    of_record: list[Condition]


@final
class Derivation:
    """Makes the attribute `target` from a member of a map, or from what a pattern's group matches."""

    def __init__(self, target: bytes, member: bytes, pattern: Pattern[str] | None, requires: i64) -> None:
        self.requires: Final = requires  # It applies only to an entry that meets these conditions.
        self.target: Final = target
        self.member: Final = member
        self.pattern: Final = pattern


@final
class Rule:
    """What one mapping says of one key."""

    def __init__(
        self,
        role: i64 = 0,
        rank: i64 = 0,
        requires: i64 = 0,
        otherwise: "Rule | None" = None,
        rename: bytes = b"",
        drop: bool = False,
        derivations: tuple[Derivation, ...] = (),
        kind: bytes = b"",
        bare: bool = False,
        unit: bytes = b"",
        takes_numbers: bool = False,
        shows_kubernetes: bool = False,
        namespace_shows_kubernetes: bool = False,
    ) -> None:
        self.role: Final = role
        self.slot: Final = role % ROLE_SLOTS
        self.rank: Final = rank  # Among the keys of an entry that have one role, the lowest rank gets it.
        self.requires: Final = requires  # The rule applies only to an entry that meets these conditions.
        self.otherwise: Final = otherwise  # An entry that does not meet `requires` gets this rule instead.
        self.rename: Final = rename
        self.drop: Final = drop
        self.derivations: Final = derivations
        self.kind: Final = kind  # The key names an object of this kind.
        self.bare: Final = bare  # The object's name may come without a namespace.
        self.unit: Final = unit  # A duration that is a plain number has this unit.
        self.takes_numbers: Final = takes_numbers  # A number fits the role as well as text does.
        self.shows_kubernetes: Final = shows_kubernetes  # An entry with this key is about Kubernetes.
        # An entry is about Kubernetes if this key's value has a namespace.
        self.namespace_shows_kubernetes: Final = namespace_shows_kubernetes
        self.changes_field: Final = drop or bool(rename) or bool(derivations) or role == RESERVED


@final
class WordMeaning:
    """All that the mappings say of one word, whether it stands as a key, a level, an API resource or a source file."""

    def __init__(
        self,
        rule: Rule | None = None,
        provides: i64 = 0,
        severity: i64 = 0,
        resource_kind: bytes = b"",
        program: str = "",
        identifies_alone: bool = False,
    ) -> None:
        self.rule: Final = rule
        self.provides: Final = provides  # An entry meets these conditions by having this key.
        self.severity: Final = severity
        self.resource_kind: Final = resource_kind  # An API resource has a kind, such as `Pod` for `pods`.
        self.program: Final = program  # Only this program logs from a source file or folder of this name.
        self.identifies_alone: Final = identifies_alone  # That program is known by no other file.
        while rule is not None and rule.requires:
            rule = rule.otherwise
        # The key has this role in an entry that meets no condition.
        self.role: Final[i64] = 0 if rule is None else rule.role


class LineFormat(NamedTuple):
    """A format that a mapping declares. Its pattern's named groups are the entry's fields."""

    name: str
    pattern: Pattern[str]
    time_format: str
    continues: Pattern[str] | None
    stack: Pattern[str] | None
    requires: int = 0  # It applies only to a stream that meets these conditions.


class SubjectForm(NamedTuple):
    """A fixed form in which a text names an object. Its pattern's named groups are the parts of that name."""

    pattern: Pattern[str]
    key: bytes  # The key is empty for a form that applies to the body.
    word_with: str  # Only words with this character are tried. If it is empty, the form starts the text.
    kind: str
    is_ambiguous: bool  # Applications outside Kubernetes print this form too.


class Rules(NamedTuple):
    """The contents of all mappings of a run."""

    words: Mapping[bytes, WordMeaning]
    trace_block_provides: int  # An entry meets these conditions by being a Trace block.
    from_message: tuple[Derivation, ...]
    from_logger: tuple[Derivation, ...]
    formats: tuple[LineFormat, ...]
    secrets: tuple[SecretRule, ...]
    subjects: tuple[SubjectForm, ...]
    envelopes: tuple[EnvelopeRule, ...]
    whens: tuple[When, ...]
