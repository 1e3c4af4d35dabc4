"""Turns mapping files into the core's rules. docs/mappings.md describes the vocabulary."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, AnyStr

from otelconv.core import rules
from otelconv.core.redaction.rules import LazyPattern, SecretRule
from otelconv.core.rules import IN_JSON, MAX_CONDITIONS, ROLES, Derivation, LineFormat, Rule, Rules, WordMeaning
from otelconv.core.scan import padded
from otelconv.mapping.document import MappingFile, Node, built_in_roots
from otelconv.mapping.envelopes import EnvelopeLoader
from otelconv.mapping.when import lists_keys, read_when

VERSION = "1"
SECTIONS = (
    "version description when action keys message logger levels kinds subjects writers formats envelopes secrets "
    "examples"
).split()
_SUBJECT_GROUPS = "name namespace kind resource uid fieldpath reason type".split()
_RANKS_PER_FILE = 100_000
_UNITS = ("ns", "us", "ms", "s", "m", "h")
# Built-in keys such as `N`, `error` and `node` also name counts and codes, so a number there fits only these roles.
_NUMERIC_ROLES = sum(ROLES[role] for role in "level reconcile-id audit-id trace-id span-id name namespace".split())
_SEVERITIES = [str(number) for number in range(1, 25)]


def load(built_in: Sequence[MappingFile], own: Sequence[MappingFile]) -> Rules:
    """A later file's rule for a key replaces an earlier one's, wherever the later file's `when` holds."""
    loader = _Loader()
    for sections in sorted(
        (root.fields(SECTIONS) for root in built_in_roots(built_in)), key=lambda each: "when" in each
    ):
        loader.add("", sections, is_built_in=True)
    for file in own:
        loader.add(file.name, file.root().fields(SECTIONS), is_built_in=False)
    return loader.rules()


class _Loader:
    """Collects what the files say, one file after another."""

    def __init__(self) -> None:
        # Each value holds the arguments of one WordMeaning.
        self._words: defaultdict[bytes, dict[str, Any]] = defaultdict(dict)
        self._derivations: dict[str, tuple[Derivation, ...]] = {"message": (), "logger": ()}
        self._formats: list[LineFormat] = []
        self._envelopes = EnvelopeLoader(_compile)
        self._secrets: list[SecretRule] = []
        self._subjects: list[tuple[int, rules.SubjectForm]] = []  # Each has its rank.
        self._whens: list[rules.When] = []
        self._trace_block_provides = 0
        self._files = count()
        self._conditions = count(1)
        # These belong to the file that is being read.
        self._is_built_in = False
        self._ranks = count()
        self._requires = 0
        self._selected_by = 0  # Only conditions limit formats and derivations; a `when` with keys does not.

    def rules(self) -> Rules:
        words = {name: WordMeaning(**meaning) for name, meaning in self._words.items()}
        words |= dict.fromkeys(rules.RESERVED_NAMES, WordMeaning(Rule(rules.RESERVED)))
        message, logger = self._derivations.values()
        subjects = tuple(form for _, form in sorted(self._subjects))
        formats, secrets = tuple(self._formats), tuple(self._secrets)
        envelopes, whens = self._envelopes.rules(), tuple(self._whens)
        return Rules(words, self._trace_block_provides, message, logger, formats, secrets, subjects, envelopes, whens)

    def add(self, mapping: str, sections: dict[str, Node], is_built_in: bool) -> None:
        if "version" in sections and sections["version"].text() != VERSION:
            sections["version"].fail(f"this otelconv reads mappings of version {VERSION}; upgrade it")
        self._is_built_in = is_built_in
        self._ranks = count(-next(self._files) * _RANKS_PER_FILE)
        self._requires = self._selected_by = 0
        if lists_keys(sections):
            self._requires = self._condition(sections["when"])
        elif "when" in sections:
            self._requires = self._selected_by = self._next_bit(sections["when"])
            self._whens.append(read_when(mapping, self._requires, sections))
        elif "action" in sections:
            sections["action"].fail("`when` is missing; give the conditions under which the action applies")
        readers: dict[str, Callable[[Node, Node], None]] = {
            "keys": self._key,
            "levels": self._level,
            "kinds": self._kind,
            "subjects": self._subject,
            "writers": self._writer,
            "formats": self._format,
            "envelopes": lambda name, node: self._envelopes.add(name, node, is_built_in),
            "secrets": self._secret,
        }
        for section, read in readers.items():
            for name, value in sections[section].entries() if section in sections else ():
                read(name, value)
        for section in self._derivations.keys() & sections.keys():
            derive = sections[section].fields(["derive"], ["derive"])["derive"]
            self._derivations[section] += _derivations(derive, ["pattern"], self._selected_by)

    def _word(self, name: Node) -> dict[str, Any]:
        return self._words[name.text().encode()]

    def _next_bit(self, node: Node) -> int:
        if (number := next(self._conditions)) > MAX_CONDITIONS:
            node.fail(f"more than {MAX_CONDITIONS} mappings have a `when`")
        return 1 << number

    def _condition(self, node: Node) -> int:
        fields = node.fields(["keys", "trace_block", "json"], ["keys"])
        bit = self._next_bit(node)
        if _is_set(fields, "trace_block"):
            self._trace_block_provides |= bit
        for word in map(self._word, fields["keys"].items()):
            word["provides"] = word.get("provides", 0) | bit
        return bit | (IN_JSON if _is_set(fields, "json") else 0)

    def _key(self, name: Node, node: Node) -> None:
        fields = node.fields(["role", "rename", "drop", "derive", "kind", "bare", "ambiguous", "unit"])
        _settable_name(name)
        role = ROLES[fields["role"].choice(ROLES, "role")] if "role" in fields else 0
        if "unit" in fields and role != rules.DURATION:
            node.fail("`unit` goes with the role `duration`")
        if _is_set(fields, "drop") and ("rename" in fields or "role" in fields):
            node.fail("a key that is dropped can have no role and no new name")
        if ("kind" in fields or "bare" in fields) and role not in (rules.OBJECT, rules.NODE):
            node.fail("`kind` and `bare` go with the role `object` or `node`")
        ambiguous = fields["ambiguous"].choice(("true", "false", "bare"), "value") if "ambiguous" in fields else "false"
        self._word(name)["rule"] = Rule(
            role,
            rank=next(self._ranks),
            requires=self._requires,
            otherwise=self._word(name).get("rule") if self._requires else None,
            rename=_settable_name(fields["rename"]) if "rename" in fields else b"",
            drop=_is_set(fields, "drop"),
            derivations=_derivations(fields["derive"], ["member", "pattern"]) if "derive" in fields else (),
            kind=padded(fields["kind"].text().encode()) if "kind" in fields else b"",
            bare=_is_set(fields, "bare"),
            unit=fields["unit"].choice(_UNITS, "unit").encode() if "unit" in fields else b"",
            takes_numbers=not self._is_built_in or bool(role & _NUMERIC_ROLES),
            shows_kubernetes=ambiguous == "false" and bool(role & (rules.OBJECT_ROLES | rules.AUDIT_ID)),
            namespace_shows_kubernetes=ambiguous == "bare",
        )

    def _level(self, number: Node, words: Node) -> None:
        severity = int(number.choice(_SEVERITIES, "severity number"))
        for word in (item.text() for item in words.items()):
            for spelling in word, word.upper(), word.capitalize():
                self._words[spelling.encode()]["severity"] = severity

    def _kind(self, resource: Node, kind: Node) -> None:
        self._word(resource)["resource_kind"] = padded(kind.text().encode())

    def _subject(self, _name: Node, node: Node) -> None:
        fields = node.fields(["pattern", "in", "word_with", "kind", "ambiguous"], ["pattern"])
        pattern = _compile(fields["pattern"], fields["pattern"].text())
        if "name" not in pattern.groupindex or pattern.groupindex.keys() - _SUBJECT_GROUPS:
            fields["pattern"].fail(f"the pattern needs the group `name`, and may have {', '.join(_SUBJECT_GROUPS[1:])}")
        word_with, kind = (fields[setting].text() if setting in fields else "" for setting in ("word_with", "kind"))
        if not re.fullmatch("[!-~]?", word_with):
            fields["word_with"].fail("expected one ASCII character")
        for key in [item.text().encode() for item in fields["in"].items()] if "in" in fields else [b"body"]:
            if key != b"body":
                self._words[key]["provides"] = self._words[key].get("provides", 0) | rules.HAS_FORM_KEY
            form = rules.SubjectForm(
                pattern, b"" if key == b"body" else key, word_with, kind, _is_set(fields, "ambiguous")
            )
            self._subjects.append((next(self._ranks), form))

    def _writer(self, service: Node, files: Node) -> None:
        for file in files.items():
            self._word(file).update(program=service.text(), identifies_alone=len(files.items()) == 1)

    def _format(self, name: Node, node: Node) -> None:
        fields = node.fields(["pattern", "time_format", "continues", "stack"], ["pattern"])
        pattern = _compile(fields["pattern"], fields["pattern"].text())
        if not pattern.groupindex:
            fields["pattern"].fail("the pattern needs named groups, such as (?P<time>...) and (?P<message>.*)")
        time_format = fields["time_format"].text() if "time_format" in fields else ""
        if time_format and "time" not in pattern.groupindex:
            fields["time_format"].fail("the pattern has no group named `time`")
        if unknown := re.search(r"%([^aAbBdfHIjmMpSyYzZ%]|$)", time_format.replace("%%", "")):
            fields["time_format"].fail(f"`{unknown[0]}` is not a directive that otelconv reads")
        directives = re.findall("%.", time_format.replace("%%", ""))
        if repeated := [directive for directive in directives if directives.count(directive) > 1]:
            fields["time_format"].fail(f"`{repeated[0]}` is given twice")
        continues, stack = (
            _compile(fields[key], fields[key].text()) if key in fields else None for key in ("continues", "stack")
        )
        self._formats.append(LineFormat(name.text(), pattern, time_format, continues, stack, self._selected_by))

    def _secret(self, _name: Node, node: Node) -> None:
        fields = node.fields(["clue", "pattern", "until", "name", "unless", "only", "after"], ["clue"])
        clue = fields.pop("clue")
        if "pattern" not in fields and "name" not in fields:
            node.fail("`pattern` is missing")
        if not (fields.keys() <= {"pattern", "until"} or fields.keys() <= {"name", "unless", "only", "after"}):
            node.fail("give either `pattern`, which `until` goes with, or `name`, which the other settings go with")
        # The built-in patterns are known to be valid, and compiling them all would delay every start.
        if not self._is_built_in:
            for field in fields.values():
                _compile(field, field.text().encode())
        clues = [item.text().encode() for item in clue.one_or_more()]
        patterns = {setting: LazyPattern(field.text().encode()) for setting, field in fields.items()}
        self._secrets.append(SecretRule(clues, patterns))


def _is_set(fields: dict[str, Node], name: str) -> bool:
    return name in fields and fields[name].flag()


def _settable_name(node: Node) -> bytes:
    """Return the name, padded, after checking that a mapping may set the attribute."""
    if node.text().encode() in rules.RESERVED_NAMES:
        node.fail(f"otelconv sets `{node.text()}` itself; choose another name")
    return padded(node.text().encode())


def _derivations(node: Node, sources: list[str], requires: int = 0) -> tuple[Derivation, ...]:
    derivations = []
    for target, source in node.entries():
        fields = source.fields(sources)
        if len(fields) != 1:
            source.fail(f"give exactly one of: {', '.join(sources)}")
        member = padded(fields["member"].text().encode()) if "member" in fields else b""
        pattern = _compile(fields["pattern"], fields["pattern"].text()) if "pattern" in fields else None
        if pattern and pattern.groups != 1:
            source.fail("the pattern needs exactly one group, in parentheses, around the value")
        derivations.append(Derivation(_settable_name(target), member, pattern, requires))
    return tuple(derivations)


def _compile(node: Node, pattern: AnyStr) -> re.Pattern[AnyStr]:
    # Go's patterns have POSIX classes. Python would take one for a list of letters, and a secret would go unmasked.
    if posix_class := re.search(r"\[:\^?[a-z]{4,6}:\]", node.text()):
        node.fail(
            f"`{posix_class[0]}` is not part of Python's regular expressions; list the characters, as in [A-Za-z]"
        )
    try:
        return re.compile(pattern)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        node.fail(f"not a valid regular expression: {error}")
