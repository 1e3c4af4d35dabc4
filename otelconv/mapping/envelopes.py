"""Reads the `envelopes` section of a mapping."""

import re
from collections.abc import Callable

from otelconv.core.envelopes.rules import EACH, EnvelopeRule, Path, ValueSource
from otelconv.core.limits import MAX_DEPTH
from otelconv.core.rules import RESERVED_NAMES
from otelconv.mapping.document import Node

Compile = Callable[[Node, bytes], re.Pattern[bytes]]

_PATH_LISTS = "has lacks line message entry fields time level iostream separate keep drop".split()
SETTINGS = [*_PATH_LISTS, *"like syntax matches only skip levels partial resource attributes".split()]
_STEP = re.compile(r"((?:\\\.|[^.\[\]\"\\])+)(\[\])?(?:\.(?!$)|$)")


class EnvelopeLoader:
    """Collects the envelopes of one file after another."""

    def __init__(self, compile_pattern: Compile) -> None:
        self._compile = compile_pattern
        self._settings: dict[str, dict[str, Node]] = {}
        self._rules: dict[str, EnvelopeRule] = {}

    def rules(self) -> tuple[EnvelopeRule, ...]:
        """A user's envelopes are tried first, and replace the built-in ones of their names."""
        return tuple(sorted(self._rules.values(), key=lambda rule: rule.is_built_in))

    def add(self, name: Node, node: Node, is_built_in: bool) -> None:
        settings = node.fields(SETTINGS)
        resource = self._named_values(settings.get("resource"))
        if "like" in settings:
            model = settings.pop("like").choice(self._settings, "envelope")
            settings, resource = self._settings[model] | settings, {**self._rules[model].resource, **resource}
        self._settings[name.text()] = settings
        paths = {key: [_path(item) for item in _one_or_more(settings.get(key))] for key in _PATH_LISTS}
        if not paths["has"]:
            node.fail("`has` is missing; list the members by which the envelope is recognised")
        only, skip = (key in settings and settings[key].flag() for key in ("only", "skip"))
        if not (skip or any(paths[key] for key in ("line", "message", "entry", "fields"))):
            node.fail("give `line`, `message`, `entry` or `fields`, to say where the entry is")
        syntax = settings["syntax"].choice(("json", "logfmt"), "syntax") if "syntax" in settings else "json"
        self._rules[name.text()] = EnvelopeRule(
            name=name.text(),
            is_built_in=is_built_in,
            is_logfmt=syntax == "logfmt",
            only=only,
            skip=skip,
            matches=self._tests(settings.get("matches")),
            partial=[self._tests(tests) for tests in _one_or_more(settings.get("partial"))],
            levels={word.text().encode(): _severity(number) for word, number in _entries(settings.get("levels"))},
            resource=resource,
            attributes=self._named_values(settings.get("attributes")),
            **paths,
        )

    def _pattern(self, node: Node) -> re.Pattern[bytes]:
        return self._compile(node, node.text().encode())

    def _tests(self, node: Node | None) -> list[ValueSource]:
        return [ValueSource(_path(path), self._pattern(pattern)) for path, pattern in _entries(node)]

    def _named_values(self, node: Node | None) -> dict[bytes, list[ValueSource]]:
        for name, _ in _entries(node):
            if name.text().encode() in RESERVED_NAMES or re.search(r'["\\\0]', name.text()):
                name.fail(f"an envelope cannot set `{name.text()}`; choose another name")
        return {name.text().encode(): [*map(self._value, _one_or_more(each))] for name, each in _entries(node)}

    def _value(self, node: Node) -> ValueSource:
        if node.form != "mapping":
            return ValueSource(_path(node))
        fields = node.fields(["from", "pattern", "as", "number"], ["from"])
        is_number = "number" in fields and fields["number"].flag()
        if "pattern" not in fields and "as" not in fields:
            return ValueSource(_path(fields["from"]), is_number=is_number)
        pattern = self._pattern(fields["pattern"]) if "pattern" in fields else re.compile(b"")
        template = fields["as"].text().encode() if "as" in fields else rb"\1"
        try:
            pattern.sub(template, b"")
        except (re.error, IndexError):
            node.fail("the value names a group that the pattern lacks; put the value in parentheses, or give `as`")
        return ValueSource(_path(fields["from"]), pattern, template, is_number)


def _one_or_more(node: Node | None) -> list[Node]:
    return [] if node is None else node.one_or_more()


def _entries(node: Node | None) -> list[tuple[Node, Node]]:
    return [] if node is None else node.entries()


def _severity(node: Node) -> int:
    return int(node.choice([str(number) for number in range(1, 25)], "severity number"))


def _path(node: Node) -> Path:
    text = node.text()
    if text == ".":
        return ()
    path: list[bytes] = []
    at = 0
    while at < len(text):
        step = _STEP.match(text, at)
        if step is None or len(path) >= MAX_DEPTH:
            node.fail(f"expected a path of up to {MAX_DEPTH} keys, such as `record.text` or `events[].message`")
        path += [step[1].replace("\\.", ".").encode(), *([EACH] if step[2] else [])]
        at = step.end()
    return tuple(path)
