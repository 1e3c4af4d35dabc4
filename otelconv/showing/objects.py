"""Selects the records for `show --object`: those about an object or what it owns, written by them, or naming them.

Ownership comes from the pods' manifests where the input has them, and otherwise from the names that controllers give.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from otelconv.core.pods import Pod, Pods, workloads_of
from otelconv.core.resource import RANDOM_CHARACTER
from otelconv.core.rules import Rules
from otelconv.core.scan import text_end
from otelconv.errors import UsageError
from otelconv.formats.plain import LogRecord, Value

_RANDOM = f"-{RANDOM_CHARACTER}{{5}}"
_HASH = f"-{RANDOM_CHARACTER}{{6,10}}"
_SCHEDULE = r"-\d{8,10}"
# For each kind, the kinds that it owns, and what their controller appends to the owner's name.
_OWNED = {
    "deployment": {"replicaset": _HASH, "pod": _HASH + _RANDOM},
    "replicaset": {"pod": _RANDOM},
    "daemonset": {"pod": _RANDOM, "controllerrevision": _HASH},
    "statefulset": {"pod": r"-(?:0|[1-9]\d{0,3})", "controllerrevision": _HASH},
    "job": {"pod": _RANDOM},
    "cronjob": {"job": _SCHEDULE, "pod": _SCHEDULE + _RANDOM},
    "service": {"endpoints": "", "endpointslice": _RANDOM},
    "node": {"lease": "", "csinode": ""},
}
_SHORT_KINDS = dict(
    pair.split("=")
    for pair in "cj=cronjob cm=configmap co=clusteroperator clusteroperator=clusteroperator deploy=deployment "
    "ds=daemonset no=node ns=namespace po=pod pv=persistentvolume pvc=persistentvolumeclaim rs=replicaset "
    "sts=statefulset svc=service".split()
)

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SPELLING = re.compile(r"(?:(?:([A-Za-z0-9.]+)/)?([A-Za-z0-9][-A-Za-z0-9.]*)?/)?([A-Za-z0-9][-\w.:@]*)", re.ASCII)
# A name does not start in the middle of another, but it may follow an escape such as \n or %2F.
_INSIDE_A_NAME = re.compile(r"(?:[A-Za-z0-9][-.]?|-)(?<!\\[nrt])(?<!%[0-9A-F]{2})(?<!\\u00[0-9a-f]{2})\Z")
# These are the ways in which components put a namespace or a kind before a name, or a namespace after it.
_BEFORE = re.compile(
    rf"(?:namespaces/(?P<url_namespace>{_LABEL})/(?P<resource>[a-z]+)/"
    rf"|/pods/(?P<folder_namespace>{_LABEL})_"
    rf"|(?<![-\w./])(?P<word>[-\w]+)/)\Z"
)
# The folder of a pod's logs is NAMESPACE_NAME_UID, so a UID after a name is not its namespace.
_AFTER = re.compile(rf"_(?![-0-9a-f]{{32}})({_LABEL})[(_]")
_CONTEXT_CHARACTERS = 160  # The search for a namespace or a kind before a name looks back this far.
# A name in these attributes is no mention of the object: they only tell a file, source code or a namespace.
_UNSEARCHED_KEYS = ("log.file.", "code.", "k8s.namespace.name")


class ObjectQuery(NamedTuple):
    """One reading of the text of `--object`. An empty kind or namespace stands for any."""

    kind: str
    namespace: str
    name: str


def known_kinds(rules: Rules) -> dict[str, str]:
    """Map each way to write a kind (singular, plural or short) to the kind, all in lower case."""
    kinds = dict(_SHORT_KINDS)
    for word, meaning in rules.words.items():
        if meaning.resource_kind:
            kind = meaning.resource_kind[: text_end(meaning.resource_kind)].decode().lower()
            kinds[kind] = kinds[word.decode()] = kind
    return kinds


def parse_object(text: str, kinds: Mapping[str, str]) -> list[ObjectQuery]:
    """Return each reading of the text. There are two of `ingress/web`, since a namespace can be named like a kind."""
    parts = _SPELLING.fullmatch(text)
    if parts is None:
        raise UsageError(f"--object takes [KIND/]NAMESPACE/NAME, KIND/NAME or NAME, not {text!r}")
    kind, middle, name = (parts[1] or "").lower().partition(".")[0], parts[2] or "", parts[3]
    if kind or not middle:
        return [ObjectQuery(kinds.get(kind, kind), middle, name)]
    as_kind = middle.lower().partition(".")[0]
    readings = [ObjectQuery("", middle, name)] if re.fullmatch(_LABEL, middle) else []
    return readings + [ObjectQuery(kinds.get(as_kind, as_kind), "", name)] * (as_kind in kinds or not readings)


class ObjectSelector:
    """Selects records, and can be pickled for workers. Only a record that holds one of `words` can be selected."""

    def __init__(self, readings: Iterable[ObjectQuery], kinds: Mapping[str, str], pods: Pods) -> None:
        manifests = [pod for same_name in pods.by_name.values() for pod in same_name]
        self._trees = [_OwnerTree(reading, kinds, manifests) for reading in readings]
        self.words = sorted({word for tree in self._trees for word in tree.words})

    def selects(self, record: LogRecord) -> bool:
        return any(tree.wrote(record.resource) or tree.is_in(record) for tree in self._trees)


class _OwnerTree:
    """An object and those that it owns."""

    def __init__(self, root: ObjectQuery, kinds: Mapping[str, str], pods: list[Pod]) -> None:
        self._root = root
        self._kinds = kinds
        # The key is a pattern of names, and the value has the kinds of those objects, where "" stands for any.
        members = {re.escape(root.name): {root.kind}}
        for owned in [_OWNED.get(root.kind, {})] if root.kind else _OWNED.values():
            for kind, suffix in owned.items():
                members.setdefault(re.escape(root.name) + suffix, set()).add(kind)
        self._uids: list[str] = []
        self._unrelated_pods: set[str] = set()  # These pods' manifests show other owners, whatever their names suggest.
        listed: dict[str, str] = {}
        for pod in pods:
            if self._may_be_in(pod.namespace):
                owners = reversed(workloads_of(pod) or [(pod.owner_kind, pod.owner_name)])
                chain = [("pod", pod.name), *((kind.lower(), name) for kind, name in owners)]
                depths = [n for n, (kind, name) in enumerate(chain) if name == root.name and root.kind in ("", kind)]
                if depths:
                    listed |= {name: kind for kind, name in chain[: depths[0]]}
                    self._uids += filter(None, (pod.uid, pod.static_uid))
                elif pod.owner_name and pod.name != root.name:
                    self._unrelated_pods.add(pod.name)
        self._unrelated_pods -= listed.keys()
        unmatched = [name for name in listed if not any(re.fullmatch(pattern, name) for pattern in members)]
        members |= {re.escape(name): {listed[name]} for name in unmatched}
        self._members = [(re.compile(pattern), kinds) for pattern, kinds in members.items()]
        self._mention = re.compile(f"(?:{'|'.join(members)})(?!-*[A-Za-z0-9])")
        self.words = [root.name, *(name for name in unmatched if root.name not in name), *self._uids]

    def wrote(self, resource: Mapping[str, Value]) -> bool:
        root = self._root
        if root.kind == "namespace":
            return resource.get("k8s.namespace.name") == root.name
        pod = resource.get("k8s.pod.name")
        if not pod:
            # Selecting a node takes the logs of its kubelet and runtime, but not those of all pods that run on it.
            is_host = root.name in (resource.get("k8s.node.name"), resource.get("host.name"))
            return is_host and root.kind in ("", "node") and not root.namespace
        return self._may_be_in(resource.get("k8s.namespace.name")) and (
            self._is_member(str(pod), "pod") or resource.get(f"k8s.{root.kind}.name") == root.name
        )

    def is_in(self, record: LogRecord) -> bool:
        attributes = record.attributes
        namespace, subject = attributes.get("k8s.namespace.name"), attributes.get("k8s.object.name")
        kind = str(attributes.get("k8s.object.kind") or "").lower()
        if self._root.kind == "namespace" and namespace == self._root.name:
            return True
        if isinstance(subject, str) and self._is_member(subject, kind) and self._may_be_in(namespace):
            return True
        searched = [value for key, value in attributes.items() if not key.startswith(_UNSEARCHED_KEYS)]
        text = "\n".join(_texts([record.body, *searched]))
        if any(uid in text for uid in self._uids):
            return True
        for mention in self._mention.finditer(text):
            start, name = mention.start(), mention[0]
            if _INSIDE_A_NAME.search(text, max(start - 2, 0), start) or self._is_the_namespace(text, mention):
                continue
            stated_kind, stated_namespace = self._qualifiers(text, mention)
            if name == subject:
                stated_kind, stated_namespace = stated_kind or kind, stated_namespace or str(namespace or "")
            if self._is_member(name, stated_kind) and self._may_be_in(stated_namespace):
                return True
        return False

    def _is_member(self, name: str, kind: str) -> bool:
        """Tell whether a name is that of the object or of one that it owns. An empty kind is unknown."""
        return name not in self._unrelated_pods and any(
            names.fullmatch(name) and (not kind or kind in kinds or "" in kinds) for names, kinds in self._members
        )

    def _may_be_in(self, namespace: Value) -> bool:
        return not namespace or self._root.namespace in ("", namespace)

    def _is_the_namespace(self, text: str, mention: re.Match[str]) -> bool:
        """Many operators are named like their namespace, which stands before the name of every object in it."""
        if mention[0] != self._root.namespace:
            return False
        start, end = mention.span()
        if text.endswith(("namespaces/", "namespace/", "ns/", "_"), 0, start):
            return True
        return text.startswith(("/", "_"), end) and not text.endswith("/", 0, start)

    def _qualifiers(self, text: str, mention: re.Match[str]) -> tuple[str, str]:
        """Return the kind and the namespace that the text puts beside a name. Either may be empty."""
        start = mention.start()
        if after := _AFTER.match(text, mention.end()):
            return "", after[1]
        before = text[start - 1 : start] in ("/", "_") and _BEFORE.search(
            text, max(start - _CONTEXT_CHARACTERS, 0), start
        )
        if not before:
            return "", ""
        if word := before["word"]:
            if word == self._root.namespace:
                return "", word
            is_namespace = re.fullmatch(_LABEL, word) and word not in self._kinds and word != self._root.kind
            return ("", word) if is_namespace else (self._kinds.get(word.lower(), ""), "")
        return self._kinds.get(before["resource"], ""), before["url_namespace"] or before["folder_namespace"]


def _texts(values: Iterable[Value]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            yield from value
            yield from _texts(value.values())
        elif isinstance(value, list):
            yield from _texts(value)
