"""Applies each field's rule: renames, drops and derives fields, and notes which field has which role."""

from typing import Final, final
from zlib import crc32

from librt.vecs import vec
from mypy_extensions import i64

from otelconv.core.dialects.values import add_bare
from otelconv.core.keys import Key, KeyTable
from otelconv.core.record import LIST, MAP, Field, Record
from otelconv.core.rules import IN_JSON, OBJECT_ROLES, RESERVED, ROLE_SLOTS, Derivation, Rule, Rules
from otelconv.core.scan import padded, text_end


@final
class Roles:
    """The roles of the fields in the current record."""

    def __init__(self, rules: Rules, record: Record) -> None:
        self.shows_kubernetes = False  # The entry has a key that only Kubernetes software uses.
        self.selected: i64 = 0  # The entry meets the conditions that these mappings list.
        self._record: Final = record
        self._from_message: Final = rules.from_message
        self._from_logger: Final = rules.from_logger
        self._limited_from_logger: Final[i64] = sum({each.requires for each in rules.from_logger})
        self._present: i64 = 0
        self._conditions: i64 = 0
        self._applied: i64 = 0  # The fields before this index have had their rules applied.
        self._indexes: Final = vec[i64]([0] * ROLE_SLOTS)
        self._rules: Final = vec[Rule]([Rule()] * ROLE_SLOTS)

    def assign(self) -> None:
        record = self._record
        record.make_top_level_unique(0)
        self._present = 0
        self.shows_kubernetes = False
        self._conditions = record.conditions | self.selected | (IN_JSON if record.dialect.is_json else 0)
        self._applied = 0
        self._apply()

    def assign_added(self, conditions: i64) -> None:
        """Apply the rules to the fields that were added since `assign`, with further conditions met."""
        record = self._record
        record.dedupe_keys(self._applied, record.count)
        self._conditions |= conditions | record.conditions
        self._apply()

    def derive_from_header(self) -> None:
        """Add the fields that mappings derive from the message and the logger, once those are known."""
        record = self._record
        logger = record.logger
        if logger is not record.keys.unnamed:
            derived = logger.derived_from_logger
            if self.selected & self._limited_from_logger:
                derived = _matches(record.keys, self._from_logger, self.selected, logger.name)
            elif derived is None:
                derived = logger.derived_from_logger = _matches(record.keys, self._from_logger, 0, logger.name)
            for key, text in derived:
                if not record.holds(key):
                    record.add_padded(key, text)
        if len(self._from_message):
            self._add_matches(self._from_message, record.body)
        if record.count > self._applied:
            self.assign_added(0)

    def has(self, roles: i64) -> bool:
        """Tell whether the record has a field in any of these roles."""
        return self._present & roles != 0

    def index(self, role: i64) -> i64:
        return self._indexes[role % ROLE_SLOTS]

    def rule(self, role: i64) -> Rule:
        return self._rules[role % ROLE_SLOTS]

    def field(self, role: i64) -> Field:
        return self._record.fields[self._indexes[role % ROLE_SLOTS]]

    def text(self, role: i64) -> Field | None:
        """Return the field with that role, if it holds some text, or a number that its rule takes for text."""
        if self.has(role):
            field = self.field(role)
            if field.has_text() or (self._rules[role % ROLE_SLOTS].takes_numbers and field.is_printed_number()):
                return field
        return None

    def _apply(self) -> None:
        record = self._record
        index = self._applied
        # Derived fields are added at the end and get their rules in turn, but derive nothing further.
        parsed = record.count
        while index < record.count and not record.overflowed:
            field = record.fields[index]
            rule = field.key.meaning.rule
            while rule is not None and rule.requires & ~self._conditions:
                rule = rule.otherwise
            if rule is not None and not field.dropped:
                if rule.role and (not self.has(rule.role) or rule.rank < self._rules[rule.slot].rank):
                    self._present |= rule.role
                    self._indexes[rule.slot] = index
                    if self._rules[rule.slot] is not rule:  # Skipping the assignment spares counting references.
                        self._rules[rule.slot] = rule
                if rule.shows_kubernetes:
                    self.shows_kubernetes = True
                if rule.changes_field:
                    self._change(field, index, rule, index < parsed)
            if not field.key.has_alphanumeric and not field.dropped:
                self._rename_for_loki(field, index)
            index = field.after
        self._applied = record.count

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
        if len(rule.derivations) and may_derive:
            count = record.count
            self._derive(field, index, rule.derivations)
            record.dedupe_keys(count, record.count)
        if rule.drop:
            record.drop_with_repeats(index)
        elif len(rule.rename):
            record.move(index, record.keys.intern_padded(rule.rename))
        elif rule.role == RESERVED:
            record.rename_with_suffix(index)

    def _derive(self, field: Field, index: i64, derivations: tuple[Derivation, ...]) -> None:
        record = self._record
        has_patterns = False
        for derivation in derivations:
            if derivation.pattern is not None:
                has_patterns = True
                continue
            member = record.member(index, record.keys.intern_padded(derivation.member))
            target = record.keys.intern_padded(derivation.target)
            if member is not None and member.kind != MAP and member.kind != LIST and not record.holds(target):
                record.add_copy(target, member)
                self._note_derived(target)
        if has_patterns:
            self._add_matches(derivations, field)

    def _add_matches(self, derivations: tuple[Derivation, ...], field: Field) -> None:
        for key, text in _matches(self._record.keys, derivations, self.selected, field.text()):
            add_bare(self._record, key, text, 0, text_end(text))
            self._note_derived(key)

    def _note_derived(self, key: Key) -> None:
        """A mapping that derives a key such as `namespace` means Kubernetes' own, however ambiguous the word is."""
        if key.meaning.role & OBJECT_ROLES:
            self.shows_kubernetes = True


def _matches(
    keys: KeyTable, derivations: tuple[Derivation, ...], selected: i64, text: bytes
) -> list[tuple[Key, bytes]]:
    decoded = text.decode("utf-8", "replace")
    found: list[tuple[Key, bytes]] = []
    for derivation in derivations:
        match = (
            derivation.pattern.search(decoded) if derivation.pattern and not derivation.requires & ~selected else None
        )
        if match and match[1]:
            found.append((keys.intern_padded(derivation.target), padded(match[1].encode())))
    return found
