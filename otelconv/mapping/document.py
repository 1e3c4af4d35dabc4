"""A mapping file as YAML nodes, which remember their line, so that every mistake can be pointed at."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from otelconv.errors import UsageError

# setup.py writes this beside the built-in mappings. Each key is a file's whole text, so an edited file is parsed anew.
_PARSED_AT_BUILD = "parsed.json"


class Node:
    """A YAML node. Each accessor raises UsageError, with the file and the line, if the node has another form."""

    def __init__(self, path: str, node: Any) -> None:
        self.path = path
        self.node = node

    @property
    def form(self) -> str:
        """This is "mapping", "sequence" or "scalar"."""
        return str(self.node.id)

    @property
    def place(self) -> str:
        return f"{self.path}:{self.node.start_mark.line + 1}"

    def fail(self, reason: str) -> NoReturn:
        raise UsageError(f"{self.place}: {reason}")

    def entries(self) -> list[tuple["Node", "Node"]]:
        if self.form != "mapping":
            self.fail("expected a map of `name: value`")
        entries = [(Node(self.path, key), Node(self.path, value)) for key, value in self.node.value]
        seen = set()
        for key, _ in entries:
            if key.text() in seen:
                key.fail(f"`{key.text()}` is given twice")
            seen.add(key.text())
        return entries

    def fields(self, allowed: Collection[str], required: Collection[str] = ()) -> dict[str, "Node"]:
        fields = {key.choice(allowed, "setting"): value for key, value in self.entries()}
        for name in required:
            if name not in fields:
                self.fail(f"`{name}` is missing")
        return fields

    def items(self) -> list["Node"]:
        if self.form != "sequence":
            self.fail("expected a list")
        return [Node(self.path, item) for item in self.node.value]

    def one_or_more(self) -> list["Node"]:
        return self.items() if self.form == "sequence" else [self]

    def text(self, may_be_empty: bool = False) -> str:
        """Return the scalar as it is written, so that `no` and `404` are names, whatever YAML would make of them."""
        if self.form != "scalar" or not (self.node.value or may_be_empty):
            self.fail("expected some text")
        return str(self.node.value)

    def choice(self, allowed: Collection[str], what: str) -> str:
        text = self.text()
        if text not in allowed:
            from difflib import get_close_matches

            close = get_close_matches(text, allowed, 1)
            hint = f"did you mean `{close[0]}`?" if close else f"expected one of {', '.join(allowed)}"
            self.fail(f"`{text}` is not a known {what}; {hint}")
        return text

    def flag(self) -> bool:
        return self.choice(("true", "false"), "truth value") == "true"

    def value(self) -> Any:
        import yaml

        try:
            return yaml.constructor.SafeConstructor().construct_document(self.node)
        except (yaml.YAMLError, ValueError) as error:
            self.fail(str(error))
        except (LookupError, AttributeError):  # PyYAML does not check a value against its tag.
            self.fail("a value does not fit its `!!` tag")


class _ParsedNode(Node):
    """A node of a built-in mapping that was parsed at build time into plain values. Tests have checked its form."""

    @property
    def form(self) -> str:
        return "mapping" if isinstance(self.node, dict) else "sequence" if isinstance(self.node, list) else "scalar"

    @property
    def place(self) -> str:
        return self.path

    def entries(self) -> list[tuple[Node, Node]]:
        return [(_ParsedNode(self.path, key), _ParsedNode(self.path, value)) for key, value in self.node.items()]

    def items(self) -> list[Node]:
        return [_ParsedNode(self.path, item) for item in self.node]

    def text(self, may_be_empty: bool = False) -> str:
        return str(self.node)


def parse(path: str, content: bytes) -> Node:
    import yaml

    try:
        root = yaml.compose(content, yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{path}:{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise UsageError(f"{path}:1: not valid YAML: {str(error).splitlines()[0]}") from None
    if root is None:
        raise UsageError(f"{path}:1: the mapping is empty")
    return Node(path, root)


@dataclass(frozen=True, slots=True)
class MappingFile:
    """A mapping file with its content, so that a worker on another machine needs no copy of the file."""

    path: str
    content: bytes

    @property
    def name(self) -> str:
        return Path(self.path).stem

    def root(self) -> Node:
        return parse(self.path, self.content)


def built_in_files() -> list[MappingFile]:
    return read_files(import_module("otelconv.mappings").__path__)


def built_in_roots(files: Sequence[MappingFile]) -> list[Node]:
    """Take what the build has parsed, because importing PyYAML and parsing would be a sixth of a small run."""
    stored = Path(files[0].path).with_name(_PARSED_AT_BUILD) if files else None
    parsed = json.loads(stored.read_bytes()) if stored and stored.exists() else {}
    return [
        _ParsedNode(file.path, value) if (value := parsed.get(file.content.decode())) else file.root() for file in files
    ]


def read_files(paths: Collection[str]) -> list[MappingFile]:
    """Each path is a mapping, or a folder of them."""
    files = []
    for path in map(Path, paths):
        members = sorted([*path.glob("*.yaml"), *path.glob("*.yml")]) if path.is_dir() else [path]
        if not members:
            raise UsageError(f"{path} holds no .yaml file")
        for member in members:
            try:
                files.append(MappingFile(str(member), member.read_bytes()))
            except OSError as error:
                raise UsageError(f"cannot read the mapping {member}: {error.strerror}") from None
    return files
