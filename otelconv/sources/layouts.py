"""Derives a log's resource (pod, container, node or unit) from its path in a node's log folder or a bundle.

Each tool that collects logs has its own folder layout. The first layout that matches a path is used.
"""

import os
import re
from functools import cache

from otelconv.core.resource import (
    RANDOM_CHARACTER,
    UNIT_ATTRIBUTE,
    Attributes,
    container_identity,
    is_static_uid,
    unit_identity,
)
from otelconv.sources.klog_files import klog_file_of
from otelconv.sources.model import ResourceHint
from otelconv.sources.rotation import rotation_of
from otelconv.sources.text import shown

DUMP_MARKER = b"==== START logs for container "

_FIELDS = {
    "namespace": r"[a-z0-9][-a-z0-9]{0,62}",
    "pod": r"[a-z0-9][-.a-z0-9]{0,252}",
    "container": r"[a-z0-9][-a-z0-9]{0,62}?",
    "uid": r"[0-9a-f][-0-9a-f]{31,35}",
    "restarts": r"\d{1,9}",
    "node": r"[^/]+?",
    "unit": r"[^/]+?",
    "service": r"[^/]+?",
    "stem": r"[^/]+?",
}


# Each layout is a pattern for the last few names of a path, in which `<field>` stands for one of _FIELDS.
# The last name has to hold one of the words of _PART_OF_LOG_NAME in triage.py.
_MUST_GATHER_POD = "<namespace>/pods/<pod>/<container>/(?P=container)/logs"
_LAYOUTS = (
    # These are the kubelet's folders, also in kind's export. A name in containers/ is cut at 255 bytes.
    r"<namespace>_<pod>_<uid>/<container>/<restarts>\.log",
    r"pods/<namespace>_<pod>_(?P<uid>[^/]+)/<container>/<restarts>\.log",
    r"pods/<uid>/<container>/<restarts>\.log",
    r"pods/<uid>/<container>_<restarts>\.log",
    r"<pod>_<namespace>_<container>-[0-9a-f]{64}\.log",
    r"containers/(?=.{255})<pod>_<namespace>_<container>(?:-[0-9a-f]*)?\.log",
    r"containers/<pod>_<namespace>_<container>-[0-9a-f]{6,}\.log",
    r"(?P<stem>[0-9a-f]{12})[0-9a-f]{52}-json\.log",
    # OpenShift's must-gather writes these.
    _MUST_GATHER_POD + r"/(?:current|previous)(?:\.insecure)?\.log",
    _MUST_GATHER_POD + r"/rotated/<restarts>\.log",
    r"host_service_logs/[^/]+/<unit>_service\.log",
    r"audit_logs/<service>/<node>-(?P<log>audit|termination)\.log",
    r"audit_logs/<service>/[^/]+\.log",
    r"static-pods/<service>/<node>-(?P<log>termination|startup)\.log",
    r"<node>/(?P=node)_logs_<unit>",
    r"nodes/<node>/sysinfo\.log",
    r"nodes/<node>/(?P<kernel>dmesg)",
    # OpenShift's Insights operator writes these.
    r"pod/<namespace>/logs/<pod>/<container>_(?:current|previous)\.log",
    r"namespaces/<namespace>/pods/<pod>/containers/<container>/logs(?:-previous)?/last-\d+-lines\.log",
    r"namespaces/<namespace>/pods/<pod>/containers/<container>/(?:current|previous)\.log",
    r"config/node/logs/<node>\.log",
    r"config/pod/<namespace>/logs/<pod>/(?:errors|messages)\.log",
    # The kubelet names Docker's containers like this, and tools name a container's log after it.
    r"k8s_<container>_<pod>_<namespace>_<uid>_<restarts>(?:[-_.].*)?",
    # Support bundles, Sonobuoy and Cilium's sysdump write these.
    r"pods/logs/<namespace>/<pod>/<container>(?:-previous)?\.log",
    r"podlogs/<namespace>/<pod>/logs/<container>(?:-previous)?\.txt",
    r"results/<node>/(?P<stem>systemd)_logs",
    rf"logs-(?P<pod>[-.a-z0-9]+?-{RANDOM_CHARACTER}{{5}})-<container>-\d{{8}}-\d{{6}}(?:-prev)?\.log",
    r"logs-<stem>-\d{8}-\d{6}(?:-prev)?\.log",
    # sosreport names each file after the command that printed it.
    r"journalctl_.*--unit_(?:snap\.)?<unit>(?:\.daemon|\.service)?(?:_--.*)?",
    r".*--namespace[_=]<namespace>_logs_<pod>(?:_-c_<container>)?",
    # Prow stores these with a job.
    r"artifacts/pods/<namespace>_<pod>_<container>(?:_previous)?\.log",
    r"artifacts/nodes/<node>/(?P<stem>journal)",
    # kind's export and Kubernetes' own end-to-end jobs have a folder for each node.
    r"(?P<node>[-a-z0-9]+-(?:(?:control-plane|worker)\d*|master|minion-group-[-a-z0-9]+))"
    r"/(?:kubelet|containerd|crio|docker|etcd(?:-events)?|kube-[-a-z]+)\.log",
    r"<stem>/\d{6,}/build-log\.txt",
    r"(?P<kernel>dmesg)(?:\.log|\.txt)?",
)
_CLUSTER_DUMP = r"<namespace>/<pod>/logs\.txt"
_INSIGHTS_FOLDER = re.compile(
    r"/(?:config/node/logs|pod/[^/]+/logs/[^/]+|namespaces/[^/]+/pods/[^/]+/containers/[^/]+(?:/logs(?:-previous)?)?)$"
)

_ATTRIBUTES = {
    "namespace": "k8s.namespace.name",
    "pod": "k8s.pod.name",
    "uid": "k8s.pod.uid",
    "container": "k8s.container.name",
}


def _longest_word(layout: str) -> str:
    """Return the longest text that every path of a layout has. Only the parts outside all brackets count."""
    depth, outside = 0, ""
    for character in layout:
        depth += character in "([{<"
        outside += "*" if depth else character
        depth -= character in ")]}>"
    return max(re.split(r"\\\w|(?<!\\)\.|.?[?*+]", outside), key=len).replace("\\", "")


# Looking for a word first spares compiling and trying most of the patterns.
_LAYOUTS_BY_WORD = [(_longest_word(layout), layout) for layout in _LAYOUTS]


def writer_of(path: str, head: bytes = b"") -> ResourceHint:
    """Return who wrote the log at `path`. The file's first bytes decide where the path is ambiguous."""
    if not path.startswith("/") and "://" not in path:
        path = os.path.abspath(path)
    folder, _, name = shown(path).rpartition("/")
    live_name = rotation_of(name).live_name
    names = [*folder.split("/"), live_name]
    tidy_path = "/".join(names)
    for word, layout in _LAYOUTS_BY_WORD:
        if word in tidy_path and (fields := _match(layout, names)):
            return _writer(fields, live_name)
    if live_name == "logs.txt" and (fields := _match(_CLUSTER_DUMP, names)) and _is_dump(fields, names, head):
        return _writer(fields, live_name)
    return ResourceHint(_stem(live_name))


def is_insights_excerpt(folder: str) -> bool:
    return _INSIGHTS_FOLDER.search(folder) is not None


def _match(layout: str, names: list[str]) -> dict[str, str] | None:
    """Return the fields of a path that has this layout. A field that the path leaves out is empty."""
    pattern, depth = _compile(layout)
    match = pattern.fullmatch("/".join(names[-depth:]))
    return match.groupdict("") if match else None


@cache
def _compile(layout: str) -> tuple[re.Pattern[str], int]:
    """Return a layout's regular expression, and the number of names that it covers."""
    pattern = re.sub(r"(?<!\?P)<(\w+)>", lambda field: f"(?P{field[0]}{_FIELDS[field[1]]})", layout)
    return re.compile(pattern), layout.replace("[^/]", "").count("/") + 1


def _is_dump(fields: dict[str, str], names: list[str], head: bytes) -> bool:
    """Return whether this is from `kubectl cluster-info dump`. Any two folders fit its layout, so more is needed."""
    if head.startswith(DUMP_MARKER):
        return " of pod {namespace}/{pod} ".format_map(fields).encode() in head
    return bool(
        fields["namespace"].endswith("-system")
        or re.search(rf"-{RANDOM_CHARACTER}{{5}}$", fields["pod"])
        or re.search("dump|cluster-(?:info|state)", "".join(names[-4:-3]))
    )


def _stem(live_name: str) -> str:
    if klog_file := klog_file_of(live_name):
        return klog_file[0]
    return live_name.rpartition(".")[0] or live_name


def _writer(fields: dict[str, str], live_name: str) -> ResourceHint:
    resource: Attributes = {key: fields[field] for field, key in _ATTRIBUTES.items() if fields.get(field)}
    if "restarts" in fields:
        resource["k8s.container.restart_count"] = int(fields["restarts"])
    container = fields.get("container", "")
    if pod := fields.get("pod"):
        is_static = is_static_uid(fields.get("uid", ""))
        resource |= container_identity(fields.get("namespace", ""), pod, container, is_static)
        if not container and resource["service.name"] == pod:
            del resource["service.name"]  # The log's content may still tell the service.
    elif container:
        resource["service.name"] = container
    else:
        resource |= _host_identity(fields)
    return ResourceHint(str(resource.get("service.name") or pod or fields.get("stem") or _stem(live_name)), resource)


def _host_identity(fields: dict[str, str]) -> Attributes:
    node = fields.get("node", "")
    identity = unit_identity(node, fields.get("unit") or fields.get("service", ""))
    if "kernel" in fields:
        identity["service.name"] = "kernel"
    if "unit" in fields:
        identity[UNIT_ATTRIBUTE] = identity.get("service.name", fields["unit"])
    if node:
        identity["k8s.node.name"] = node
    if "log" in fields:
        # A server writes these logs side by side, so each is a stream of its own.
        identity["service.instance.id"] = f"{node}.{fields['log']}"
    return identity
