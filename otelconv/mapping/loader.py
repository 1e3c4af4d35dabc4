"""Turns mapping files into the core's rules. docs/mappings.md describes the vocabulary."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from itertools import count
from typing import AnyStr

from otelconv.core.keys import Derivation, Key, Rule
from otelconv.core.redaction.rules import LazyPattern, SecretRule
from otelconv.core.rules import IN_JSON, MAX_CONDITIONS, RESERVED, ROLES, LineFormat, Rules, role_of
from otelconv.core.scan import padded
from otelconv.mapping.document import MappingFile, Node

VERSION = "1"
SECTIONS = ("version description when keys message logger levels kinds writers formats secrets examples").split()
_RANKS_PER_FILE = 100_000
_UNITS = ("ns", "us", "ms", "s", "m", "h")
# Built-in keys such as `N`, `error` and `node` also name counts and codes, so a number there fits only these roles.
_NUMERIC_ROLES = {ROLES[role] for role in "level reconcile-id audit-id trace-id span-id name namespace".split()}
_KUBERNETES_ROLES = {ROLES["audit-id"], *range(ROLES["controller"], ROLES["node"] + 1)}
_SEVERITIES = [str(number) for number in range(1, 25)]


def load(built_in: Sequence[MappingFile], own: Sequence[MappingFile]) -> Rules:
    """A later file's rule for a key replaces an earlier one's, wherever its `when` holds."""
    rules = Rules()
    conditions = count(1)
    files = [file.root().fields(SECTIONS) for file in built_in]
    files.sort(key=lambda sections: "when" in sections)
    files += (file.root().fields(SECTIONS) for file in own)
    for number, sections in enumerate(files):
        _FileLoader(rules, -number * _RANKS_PER_FILE, number < len(built_in)).load(sections, conditions)
    return rules


class _FileLoader:
    def __init__(self, rules: Rules, first_rank: int, is_built_in: bool) -> None:
        self._is_built_in = is_built_in
        self._rules = rules
        self._ranks = count(first_rank)
        self._needs = 0

    def load(self, sections: dict[str, Node], conditions: Iterator[int]) -> None:
        if "version" in sections and sections["version"].text() != VERSION:
            sections["version"].fail(f"this otelconv reads mappings of version {VERSION}; upgrade it")
        if "when" in sections:
            self._condition(sections["when"], next(conditions))
        readers: dict[str, Callable[[Node, Node], None]] = {
            "keys": self._key,
            "levels": self._level,
            "kinds": self._kind,
            "writers": self._writer,
            "formats": self._format,
            "secrets": self._secret,
        }
        for section, read in readers.items():
            for name, value in sections[section].entries() if section in sections else ():
                read(name, value)
        for section, derivations in ("message", self._rules.from_message), ("logger", self._rules.from_logger):
            if section in sections:
                derivations += self._derivations(
                    sections[section].fields(["derive"], ["derive"])["derive"], ["pattern"]
                )

    def _declare(self, name: Node) -> Key:
        return self._rules.keys.declare(name.text().encode())

    def _target(self, name: Node) -> Key:
        key = self._declare(name)
        if role_of(key) == RESERVED:
            name.fail(f"otelconv sets `{name.text()}` itself; choose another name")
        return key

    def _condition(self, node: Node, number: int) -> None:
        fields = node.fields(["keys", "trace_block", "json"], ["keys"])
        if number > MAX_CONDITIONS:
            node.fail(f"more than {MAX_CONDITIONS} mappings have a `when`")
        self._needs = 1 << number
        if "trace_block" in fields and fields["trace_block"].flag():
            self._rules.trace_block_provides |= self._needs
        for name in fields["keys"].items():
            self._declare(name).provides |= self._needs
        if "json" in fields and fields["json"].flag():
            self._needs |= IN_JSON

    def _key(self, name: Node, node: Node) -> None:
        fields = node.fields(["role", "rename", "drop", "derive", "kind", "bare", "ambiguous", "unit"])
        key = self._target(name)
        rule = key.rule = Rule(next(self._ranks), self._needs, key.rule if self._needs else None)
        if "role" in fields:
            rule.role = ROLES[fields["role"].choice(ROLES, "role")]
        if "rename" in fields:
            rule.rename = self._target(fields["rename"])
        if "derive" in fields:
            rule.derivations = self._derivations(fields["derive"], ["member", "pattern"])
        if "kind" in fields:
            rule.kind = padded(fields["kind"].text().encode())
        rule.bare = "bare" in fields and fields["bare"].flag()
        rule.takes_numbers = not self._is_built_in or rule.role in _NUMERIC_ROLES
        is_ambiguous = "ambiguous" in fields and fields["ambiguous"].flag()
        rule.shows_kubernetes = rule.role in _KUBERNETES_ROLES and not is_ambiguous
        if "unit" in fields:
            if rule.role != ROLES["duration"]:
                node.fail("`unit` goes with the role `duration`")
            rule.unit = fields["unit"].choice(_UNITS, "unit").encode()
        rule.drop = "drop" in fields and fields["drop"].flag()
        rule.changes = rule.drop or "rename" in fields or "derive" in fields
        if rule.drop and ("rename" in fields or "role" in fields):
            node.fail("a key that is dropped can have no role and no new name")
        if ("kind" in fields or "bare" in fields) and rule.role not in (ROLES["object"], ROLES["node"]):
            node.fail("`kind` and `bare` go with the role `object` or `node`")

    def _derivations(self, node: Node, sources: list[str]) -> list[Derivation]:
        derivations = []
        for target, source in node.entries():
            fields = source.fields(sources)
            if len(fields) != 1:
                source.fail(f"give exactly one of: {', '.join(sources)}")
            member = self._declare(fields["member"]) if "member" in fields else None
            pattern = _compile(fields["pattern"], fields["pattern"].text()) if "pattern" in fields else None
            if pattern and pattern.groups != 1:
                source.fail("the pattern needs exactly one group, in parentheses, around the value")
            derivations.append(Derivation(self._target(target), member, pattern))
        return derivations

    def _level(self, number: Node, words: Node) -> None:
        severity = int(number.choice(_SEVERITIES, "severity number"))
        for word in (item.text() for item in words.items()):
            for spelling in word, word.upper(), word.capitalize():
                self._rules.keys.declare(spelling.encode()).severity = severity

    def _kind(self, resource: Node, kind: Node) -> None:
        self._declare(resource).kind = padded(kind.text().encode())

    def _writer(self, service: Node, files: Node) -> None:
        for file in files.items():
            key = self._declare(file)
            key.writer, key.is_only_sign = service.text(), len(files.items()) == 1

    def _format(self, name: Node, node: Node) -> None:
        fields = node.fields(["pattern", "time_format"], ["pattern"])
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
        self._rules.formats.append(LineFormat(name.text(), pattern, time_format))

    def _secret(self, _name: Node, node: Node) -> None:
        fields = node.fields(["clue", "pattern", "until", "name", "unless", "after"], ["clue"])
        clue = fields.pop("clue")
        if "pattern" not in fields and "name" not in fields:
            node.fail("`pattern` is missing")
        if not (fields.keys() <= {"pattern", "until"} or fields.keys() <= {"name", "unless", "after"}):
            node.fail("give either `pattern`, which `until` goes with, or `name`, which `unless` and `after` go with")
        # The built-in patterns are known to be valid, and compiling them all would delay every start.
        if os.path.dirname(node.path) not in import_module("otelconv.mappings").__path__:
            for field in fields.values():
                _compile(field, field.text().encode())
        clues = [item.text().encode() for item in (clue.items() if isinstance(clue.node.value, list) else [clue])]
        patterns = {setting: LazyPattern(field.text().encode()) for setting, field in fields.items()}
        self._rules.secrets.append(SecretRule(clues, patterns))


def _compile(node: Node, pattern: AnyStr) -> re.Pattern[AnyStr]:
    # Go's patterns have these. Python would take one for a list of letters, and a secret would go unmasked.
    if posix_class := re.search(r"\[:\^?[a-z]{4,6}:\]", node.text()):
        node.fail(
            f"`{posix_class[0]}` is not part of Python's regular expressions; list the characters, as in [A-Za-z]"
        )
    try:
        return re.compile(pattern)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        node.fail(f"not a valid regular expression: {error}")
