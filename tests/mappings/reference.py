"""Writes docs/attributes.md from mappings/. Run it as `python -m tests.mappings.reference`."""

import yaml

from tests.support import ROOT

PAGE = ROOT / "docs" / "attributes.md"
INTRODUCTION = """\
# Attribute reference

What each built-in mapping does. A key that is not listed keeps its name, type and nesting.
[Mappings](mappings.md#roles) says what each role does, and [Records](records.md#attributes) lists the attributes that
otelconv adds itself. An ambiguous key names an object only in an entry that is
[about Kubernetes](mappings.md#which-entries-name-an-object).

This page is generated from `mappings/` by `python -m tests.mappings.reference`.
"""


def page():
    sections = [
        _section(path.stem, yaml.safe_load(path.read_bytes())) for path in sorted((ROOT / "mappings").glob("*.yaml"))
    ]
    return "\n".join([INTRODUCTION, *sections])


def _section(name, mapping):
    parts = [f"## {name}", mapping["description"]]
    if "when" in mapping:
        parts.append(_condition(mapping["when"]))
    effects = {}
    for key, rule in mapping.get("keys", {}).items():
        effects.setdefault((_role(rule), _attributes(rule)), []).append(key)
    rows = [(_names(keys), *effect) for effect, keys in effects.items()]
    rows += [(f"The {part}", "", _attributes(mapping[part])) for part in ("message", "logger") if part in mapping]
    parts += [
        _table(("Key", "Role", "Gives"), rows),
        _table(
            ("Severity", "Level words"),
            [(number, _names(words)) for number, words in mapping.get("levels", {}).items()],
        ),
        _table(
            ("Resource in a URL", "`k8s.object.kind`"),
            [(_names([key]), kind) for key, kind in mapping.get("kinds", {}).items()],
        ),
        _table(
            ("Form that names an object", "In"),
            [(key, _names(form.get("in", ["body"]))) for key, form in mapping.get("subjects", {}).items()],
        ),
        _table(
            ("`service.name`", "Source files or folders"),
            [(key, _names(files)) for key, files in mapping.get("writers", {}).items()],
        ),
        _table(
            ("Secret", "Clues"), [(key, _clues(secret["clue"])) for key, secret in mapping.get("secrets", {}).items()]
        ),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _condition(when):
    entries = "JSON entries" if when.get("json") else "entries"
    blocks = "Trace blocks and to " if when.get("trace_block") else ""
    return f"Applies to {blocks}{entries} with {'one of ' * (len(when['keys']) > 1)}{_names(when['keys'])}."


def _role(rule):
    details = [
        rule.get("role"),
        "kind" in rule and f"of kind {rule['kind']}",
        rule.get("bare") and "(a bare name counts)",
        {True: "(ambiguous)", "bare": "(ambiguous without a namespace)"}.get(rule.get("ambiguous")),
    ]
    return " ".join(filter(None, details))


def _attributes(rule):
    given = [f"renamed to `{rule['rename']}`"] if "rename" in rule else ["dropped"] if rule.get("drop") else []
    for target, source in rule.get("derive", {}).items():
        given.append(f"`{target}` from " + (f"its `{source['member']}`" if "member" in source else "its text"))
    return "; ".join(given)


def _clues(clue):
    clues = [clue] if isinstance(clue, str) else clue
    return _names(each if each.isprintable() else each.encode("unicode_escape").decode() for each in clues)


def _names(names):
    return ", ".join(f"`{name}`" for name in names)


def _table(heads, rows):
    """Without its empty columns; nothing if it has no rows."""
    columns = [column for column in zip(heads, ["---"] * len(heads), *rows, strict=True) if any(column[2:])]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in zip(*columns, strict=True))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
