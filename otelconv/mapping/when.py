"""Reads a mapping's `action`, and its `when` if that lists conditions."""

import re

from otelconv.core.conditions import RESOURCE_PREFIX, Condition
from otelconv.core.rules import DROP, UNPARSED_LINES, When
from otelconv.mapping.document import Node

_COMMON_SECTIONS = ("version", "description", "when", "action", "examples")
_LIMITED_SECTIONS = ("keys", "message", "logger", "formats")
_ORIGIN_ATTRIBUTES = ("log.file.name", "log.file.path", "log.iostream")
# The semantic conventions put these names on a resource.
_RESOURCE_NAME = re.compile(r"(?:service|host|container|systemd|cloud|deployment)\.|k8s\.(?!object\.|event\.)")


def lists_keys(sections: dict[str, Node]) -> bool:
    """Tell whether `when` has its other form, a map that selects entries by their keys."""
    when = sections.get("when")
    if when is None or when.form != "mapping":
        return False
    if "action" in sections:
        when.fail("an `action` needs conditions in `when`, such as [stage=RequestReceived]")
    for name, value in when.entries():
        if "." in name.text() and value.form == "scalar":
            name.fail(f"write a condition as text in a list: [{name.text()}={value.text(True)}]")
    return True


def read_when(name: str, bit: int, sections: dict[str, Node]) -> When:
    action = sections["action"].choice((DROP, UNPARSED_LINES), "action") if "action" in sections else ""
    for section in [each for each in sections if each not in _COMMON_SECTIONS]:
        if action or section not in _LIMITED_SECTIONS:
            reason = "cannot stand beside an `action`" if action else "cannot be limited by conditions"
            sections[section].fail(f"`{section}` {reason}; move it to a mapping of its own")
    nodes = sections["when"].one_or_more()
    if not nodes:
        sections["when"].fail("give at least one condition")
    of_writer, of_record = [], []
    for node in nodes:
        condition = _condition(node)
        key = condition.key
        # A dropped record is judged as --where judges it, where an attribute comes before the resource.
        means_resource = key.startswith(RESOURCE_PREFIX) or (action != DROP and _RESOURCE_NAME.match(key))
        if means_resource or condition.attribute in _ORIGIN_ATTRIBUTES:
            of_writer.append(condition)
        elif action == UNPARSED_LINES or "formats" in sections:
            what = "`action: unparsed`" if action else "`formats`"
            node.fail(f"{what} must be decided before a line is parsed, so test the writer: resource.NAME, not `{key}`")
        elif not action and key in ("trace_id", "span_id"):
            node.fail(f"`{key}` is set after the rules for keys have applied; test the key that holds the id")
        else:
            of_record.append(condition)
    return When(name, bit, action, of_writer, of_record)


def _condition(node: Node) -> Condition:
    if node.form == "mapping":
        node.fail("expected a condition such as stage=RequestReceived; put one with `: ` in quotes")
    try:
        return Condition(node.text())
    except ValueError as error:
        node.fail(str(error))
