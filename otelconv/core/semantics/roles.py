"""Finds the rule of each field: renames, drops, derives, and notes which field has which role."""

from typing import Final, final
from zlib import crc32

from librt.vecs import vec
from mypy_extensions import i64

from otelconv.core.dialects.outcome import JSON
from otelconv.core.dialects.values import add_bare
from otelconv.core.keys import Derivation, Key, Rule
from otelconv.core.record import LIST, MAP, Field, Record
from otelconv.core.rules import CONTROLLER, IN_JSON, NODE, RESERVED, ROLE_COUNT, Rules, role_of
from otelconv.core.scan import padded, text_end


@final
class Roles:
    def __init__(self, rules: Rules, record: Record) -> None:
        self._record: Final = record
        self._from_message: Final = rules.from_message
        self._from_logger: Final = rules.from_logger
        self.shows_kubernetes = False
        self._present: i64 = 0
        self._conditions: i64 = 0
        self._seen: i64 = 0
        self._indexes: Final = vec[i64]([0] * ROLE_COUNT)
        self._rules: Final = vec[Rule]([Rule(0, 0, None)] * ROLE_COUNT)

    def assign(self) -> None:
        record = self._record
        record.make_top_level_unique(0)
        self._present = 0
        self.shows_kubernetes = False
        self._conditions = record.conditions | (IN_JSON if record.dialect == JSON else 0)
        self._seen = 0
        self._apply()

    def assign_added(self, conditions: i64) -> None:
        """The same for the fields added since, which meet further conditions."""
        record = self._record
        record.admit(self._seen, record.count)
        self._conditions |= conditions | record.conditions
        self._apply()

    def derive_from_header(self) -> None:
        """Call once the message and the logger are known."""
        record = self._record
        logger = record.logger
        if logger is not record.keys.unnamed:
            derived = logger.from_logger
            if derived is None:
                derived = logger.from_logger = _matches(self._from_logger, logger.name)
            for key, text in derived:
                if not record.holds(key):
                    record.add_padded(key, text)
        if self._from_message:
            self._add_matches(self._from_message, record.body)
        if record.count > self._seen:
            self.assign_added(0)

    def has(self, role: i64) -> bool:
        return self._present >> role & 1 != 0

    def has_any(self, first: i64, last: i64) -> bool:
        """Whether any role from `first` to `last` is there."""
        return self._present >> first & ((2 << (last - first)) - 1) != 0

    def index(self, role: i64) -> i64:
        return self._indexes[role]

    def rule(self, role: i64) -> Rule:
        return self._rules[role]

    def field(self, role: i64) -> Field:
        return self._record.fields[self._indexes[role]]

    def text(self, role: i64) -> Field | None:
        """The field with that role, if it holds some text, or a number that its rule takes for text."""
        if self.has(role):
            field = self.field(role)
            if field.has_text() or (self._rules[role].takes_numbers and field.is_printed_number()):
                return field
        return None

    def _apply(self) -> None:
        record = self._record
        index = self._seen
        # Derived fields are added at the end and get their rules in turn, but derive nothing further.
        parsed = record.count
        while index < record.count and not record.overflowed:
            field = record.fields[index]
            rule = field.key.rule
            while rule is not None and rule.needs & ~self._conditions:
                rule = rule.otherwise
            if rule is not None and not field.dropped:
                role = rule.role
                if role and (not self.has(role) or rule.rank < self._rules[role].rank):
                    self._present |= 1 << role
                    self._indexes[role] = index
                    self._rules[role] = rule
                if rule.shows_kubernetes:
                    self.shows_kubernetes = True
                if rule.changes:
                    self._change(field, index, rule, index < parsed)
            if not field.key.has_alphanumeric and not field.dropped:
                self._rename_for_loki(field, index)
            index = field.after
        self._seen = record.count

    def _rename_for_loki(self, field: Field, index: i64) -> None:
        """Loki turns all but ASCII letters and digits into `_`, and refuses a request if that leaves nothing of a
        key. The checksum keeps two such keys apart there. A map's members need none, since Loki prefixes its key."""
        record = self._record
        key = field.key
        name = b"key" if key is record.keys.unnamed else b"key_%s_%08x" % (key.name, crc32(key.name))
        if not record.move(index, record.keys.named(name)):
            record.rename_with_suffix(index)

    def _change(self, field: Field, index: i64, rule: Rule, may_derive: bool) -> None:
        record = self._record
        if rule.derivations and may_derive:
            count = record.count
            self._derive(field, index, rule.derivations)
            record.admit(count, record.count)
        if rule.drop:
            record.drop_with_repeats(index)
        elif rule.rename is not None:
            record.move(index, rule.rename)
        elif rule.role == RESERVED:
            record.rename_with_suffix(index)

    def _derive(self, field: Field, index: i64, derivations: list[Derivation]) -> None:
        record = self._record
        has_patterns = False
        for derivation in derivations:
            if derivation.member is None:
                has_patterns = True
                continue
            member = record.member(index, derivation.member)
            if (
                member is not None
                and member.kind != MAP
                and member.kind != LIST
                and not record.holds(derivation.target)
            ):
                record.add_copy(derivation.target, member)
                self._note_derived(derivation.target)
        if has_patterns:
            self._add_matches(derivations, field)

    def _add_matches(self, derivations: list[Derivation], field: Field) -> None:
        for key, text in _matches(derivations, field.text()):
            add_bare(self._record, key, text, 0, text_end(text))
            self._note_derived(key)

    def _note_derived(self, key: Key) -> None:
        """A mapping that derives a key such as `namespace` means Kubernetes' own, however ambiguous the word is."""
        if CONTROLLER <= role_of(key) <= NODE:
            self.shows_kubernetes = True


def _matches(derivations: list[Derivation], text: bytes) -> list[tuple[Key, bytes]]:
    decoded = text.decode("utf-8", "replace")
    found: list[tuple[Key, bytes]] = []
    for derivation in derivations:
        match = derivation.pattern.search(decoded) if derivation.pattern else None
        if match and match[1]:
            found.append((derivation.target, padded(match[1].encode())))
    return found
