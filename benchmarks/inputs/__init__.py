"""Logs of any size that do not repeat. The same name and size always give the same bytes.

    python -m benchmarks.inputs NAME... [--mb N] [--cache FOLDER]

prints the paths of the inputs, which are kept for the next run.
"""

import os
import shutil
import tarfile
import zlib
from functools import partial
from pathlib import Path

from benchmarks.inputs import bundle, control_plane, daemons, envelopes, languages, objects, operators, wrappers
from benchmarks.inputs.scene import Scene

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "otelconv", "inputs")
SMALL_FILES = 5000
TINY_FILE_BYTES = 1000


def _klog_in(wrapper):
    return lambda scene: wrapper(scene, control_plane.klog(scene))


STYLES = {
    "klog": control_plane.klog,
    "klog-text": control_plane.klog_text,
    "klogr": control_plane.klogr,
    "zap-json": operators.zap_json,
    "zap-console": operators.zap_console,
    "kubernetes-json": control_plane.kubernetes_json,
    "logfmt": control_plane.logfmt,
    "audit": control_plane.audit,
    "audit-stages": control_plane.audit_stages,
    "etcd": control_plane.etcd,
    "go-log": control_plane.go_log,
    "istio": control_plane.istio,
    "envoy": control_plane.envoy,
    "coredns": control_plane.coredns,
    **languages.STYLES,
    "cri": _klog_in(wrappers.cri),
    "docker": _klog_in(wrappers.docker),
    "kubectl": _klog_in(wrappers.kubectl),
    "journald": _klog_in(wrappers.journald),
    "journald-json": _klog_in(wrappers.journald_json),
    "syslog": _klog_in(wrappers.syslog),
    "github-actions": _klog_in(wrappers.github_actions),
    "dump": _klog_in(wrappers.dump),
    **{envelope.__name__.replace("_", "-"): _klog_in(envelope) for envelope in envelopes.ALL},
    **{name: _klog_in(wrapper) for name, wrapper in wrappers.VIEWERS.items()},
    **daemons.STYLES,
    "error-heavy": partial(operators.zap_console, errors=0.5),
    "trace-heavy": partial(control_plane.klog, traces=0.5),
    "new-keys": control_plane.klog_with_new_keys,
    "new-reconciles": partial(operators.zap_json, lines_each=1),
}
FILE_NAMES = {
    "bundle": "bundle",
    "bundle-tar-gz": "bundle.tar.gz",
    "events": "events.yaml",
    "events-json": "events.json",
    "many-files": "pods",
    "tiny-files": "tiny-pods",
    "tar-gz": "pods.tar.gz",
}
NAMES = [*STYLES, *FILE_NAMES]


def entries(style, size, scene):
    """Yield whole entries as bytes, until they reach `size`."""
    for entry in style(scene):
        scene.tick()
        yield (encoded := f"{entry}\n".encode())
        size -= len(encoded)
        if size <= 0:
            return


def text(name, size, scene=None):
    return b"".join(entries(STYLES[name], size, scene or Scene()))


def prepared(name, size, cache=CACHE):
    """The path of an input that holds about `size` bytes of text. Of a bundle, only the logs count."""
    # A change to the generator makes a new folder.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    folder = Path(cache).resolve() / f"{zlib.crc32(sources):08x}" / str(size)
    path = folder / FILE_NAMES.get(name, f"{name}.log")
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = folder / f"unfinished-{os.getpid()}"
        if name == "bundle-tar-gz":
            _archive(prepared("bundle", size, cache), unfinished)
        else:
            write(name, size, unfinished, Scene())
        unfinished.rename(path)
    return path


def write(name, size, path, scene):
    if name == "bundle":
        bundle.write(path, size, scene)
    elif name in ("events", "events-json"):
        path.write_text(objects.event_list(scene, size, as_json=name == "events-json"))
    elif name == "many-files":
        _write_pods(path, size, min(SMALL_FILES, size // 2000), scene)
    elif name == "tiny-files":
        _write_pods(path, size, size // TINY_FILE_BYTES, scene)
    elif name == "tar-gz":
        _write_pods(pods := path.with_suffix(".pods"), size, min(100, size // 2000), scene)
        _archive(pods, path, "pods")
        shutil.rmtree(pods)
    else:
        with path.open("wb") as file:
            file.writelines(entries(STYLES[name], size, scene))


def _archive(folder, path, name=None):
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(folder, name or folder.name)


def _write_pods(folder, size, files, scene):
    """As under /var/log/pods."""
    for _ in range(files):
        style = STYLES[scene.pick(["klog", "klog", "zap-json", "zap-console", "logfmt"])]
        container = folder / "_".join([*scene.pod(), scene.uuid()]) / "manager"
        container.mkdir(parents=True)
        with (container / "0.log").open("wb") as file:
            file.writelines(entries(lambda scene, style=style: wrappers.cri(scene, style(scene)), size // files, scene))
