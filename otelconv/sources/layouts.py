"""Who wrote a log, from where it lies in a node's log folder or a bundle."""

import os
import re

from otelconv.core.resource import RANDOM_CHARACTER, container_identity
from otelconv.sources.model import Writer
from otelconv.sources.rotation import klog_file_of, rotation_of
from otelconv.sources.text import shown

DUMP_MARKER = b"==== START logs for container "

_FIELDS = {
    "namespace": r"[a-z0-9][-a-z0-9]{0,62}",
    "pod": r"[a-z0-9][-.a-z0-9]{0,252}",
    "container": r"[a-z0-9][-a-z0-9]{0,62}?",
    "uid": r"[0-9a-f][-0-9a-f]{31,35}",
    "restarts": r"\d{1,9}",
    "host": r"[^/]+?",
    "service": r"[^/]+?",
    "stem": r"[^/]+?",
}


class _Layout:
    """A pattern for the last few names of a path, in which `<field>` stands for one of _FIELDS."""

    def __init__(self, hint: str, pattern: str) -> None:
        self.hint = hint  # text that every such path has; spares most paths the pattern, and start-up its compiling
        self._pattern = pattern
        self._names = pattern.replace("[^/]", "").count("/") + 1
        self._compiled: re.Pattern[str] | None = None

    def match(self, names: list[str]) -> dict[str, str] | None:
        """A field that the path leaves out is empty."""
        if self._compiled is None:
            self._compiled = re.compile(
                re.sub(r"(?<!\?P)<(\w+)>", lambda field: f"(?P{field[0]}{_FIELDS[field[1]]})", self._pattern)
            )
        match = self._compiled.fullmatch("/".join(names[-self._names :]))
        return match.groupdict("") if match else None


_MUST_GATHER_POD = "<namespace>/pods/<pod>/<container>/(?P=container)/logs"
_LAYOUTS = (
    # The kubelet's folders, also inside kind's export. A name in containers/ is cut at 255 bytes.
    _Layout("_", r"<namespace>_<pod>_<uid>/<container>/<restarts>\.log"),
    _Layout("pods/", r"pods/<namespace>_<pod>_(?P<uid>[^/]+)/<container>/<restarts>\.log"),
    _Layout("pods/", r"pods/<uid>/<container>/<restarts>\.log"),
    _Layout("pods/", r"pods/<uid>/<container>_<restarts>\.log"),
    _Layout("_", r"<pod>_<namespace>_<container>-[0-9a-f]{64}\.log"),
    _Layout("containers/", r"containers/(?=.{255})<pod>_<namespace>_<container>(?:-[0-9a-f]*)?\.log"),
    _Layout("containers/", r"containers/<pod>_<namespace>_<container>-[0-9a-f]{6,}\.log"),
    _Layout("-json.log", r"(?P<stem>[0-9a-f]{12})[0-9a-f]{52}-json\.log"),
    # must-gather
    _Layout("/logs/", _MUST_GATHER_POD + r"/(?:current|previous)(?:\.insecure)?\.log"),
    _Layout("/rotated/", _MUST_GATHER_POD + r"/rotated/<restarts>\.log"),
    _Layout("host_service_logs/", r"host_service_logs/[^/]+/<service>_service\.log"),
    _Layout("audit_logs/", r"audit_logs/<service>/<host>-(?:audit|termination)\.log"),
    _Layout("audit_logs/", r"audit_logs/<service>/[^/]+\.log"),
    _Layout("static-pods/", r"static-pods/<service>/<host>-(?:termination|startup)\.log"),
    _Layout("_logs_", r"<host>/(?P=host)_logs_<service>"),
    # Support bundles, Sonobuoy and Cilium's sysdump
    _Layout("pods/logs/", r"pods/logs/<namespace>/<pod>/<container>(?:-previous)?\.log"),
    _Layout("podlogs/", r"podlogs/<namespace>/<pod>/logs/<container>(?:-previous)?\.txt"),
    _Layout("/systemd_logs", r"results/<host>/(?P<stem>systemd)_logs"),
    _Layout(
        "/logs-", rf"logs-(?P<pod>[-.a-z0-9]+?-{RANDOM_CHARACTER}{{5}})-<container>-\d{{8}}-\d{{6}}(?:-prev)?\.log"
    ),
    _Layout("/logs-", r"logs-<stem>-\d{8}-\d{6}(?:-prev)?\.log"),
    # sosreport
    _Layout("journalctl_", r"journalctl_.*--unit_(?:snap\.)?<service>(?:\.daemon|\.service)?(?:_--.*)?"),
    _Layout("_logs_", r".*--namespace[_=]<namespace>_logs_<pod>(?:_-c_<container>)?"),
    # Prow
    _Layout("artifacts/pods/", r"artifacts/pods/<namespace>_<pod>_<container>(?:_previous)?\.log"),
    _Layout("artifacts/nodes/", r"artifacts/nodes/<host>/(?P<stem>journal)"),
    _Layout("/build-log.txt", r"<stem>/\d{6,}/build-log\.txt"),
)
_CLUSTER_DUMP = _Layout("/logs.txt", r"<namespace>/<pod>/logs\.txt")

_ATTRIBUTES = {
    "service": "service.name",
    "namespace": "k8s.namespace.name",
    "pod": "k8s.pod.name",
    "uid": "k8s.pod.uid",
    "container": "k8s.container.name",
    "host": "host.name",
}


def writer_of(path: str, head: bytes = b"") -> Writer:
    """Read a path, relative ones from the working folder. The file's first bytes settle what the path leaves open."""
    if not path.startswith("/") and "://" not in path:
        path = os.path.abspath(path)
    folder, _, name = shown(path).rpartition("/")
    live_name = rotation_of(name).live_name
    path = f"{folder}/{live_name}"
    names = path.split("/")
    for layout in _LAYOUTS:
        if layout.hint in path and (fields := layout.match(names)):
            return _writer(fields, live_name)
    if _CLUSTER_DUMP.hint in path and (fields := _CLUSTER_DUMP.match(names)) and _is_dump(fields, names, head):
        return _writer(fields, live_name)
    return Writer(_stem(live_name))


def _is_dump(fields: dict[str, str], names: list[str], head: bytes) -> bool:
    """Any two folders fit `<namespace>/<pod>/logs.txt`, so it takes a second sign."""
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


def _writer(fields: dict[str, str], live_name: str) -> Writer:
    resource: dict[str, str | int] = {key: fields[field] for field, key in _ATTRIBUTES.items() if fields.get(field)}
    namespace, pod, container = fields.get("namespace"), fields.get("pod"), fields.get("container")
    if "restarts" in fields:
        resource["k8s.container.restart_count"] = int(fields["restarts"])
    if not pod:
        if container:
            resource["service.name"] = container
        return Writer(container or fields.get("service") or fields.get("stem") or _stem(live_name), resource)
    resource |= container_identity(namespace or "", pod, container or "")
    # Without a container in the path, the log's content may still tell the service.
    return Writer(str(resource["service.name"] if container else resource.pop("service.name")), resource)
