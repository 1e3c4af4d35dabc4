"""Logs of any size that do not repeat. The same name and size always give the same bytes.

    python -m benchmarks.inputs NAME... [--mb N]

prints the paths of the inputs, which are kept in otelconv's cache folder.
"""

import os
import shutil
import tarfile
import zlib
from functools import partial
from pathlib import Path

from benchmarks.inputs import control_plane, daemons, envelopes, languages, operators, wrappers
from benchmarks.inputs.scene import Scene

SMALL_FILES = 5000


def _klog_in(wrapper):
    return lambda scene: wrapper(scene, control_plane.klog(scene))


STYLES = {
    "klog": control_plane.klog,
    "klogr": control_plane.klogr,
    "zap-json": operators.zap_json,
    "zap-console": operators.zap_console,
    "kubernetes-json": control_plane.kubernetes_json,
    "logfmt": control_plane.logfmt,
    "audit": control_plane.audit,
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
NAMES = [*STYLES, "many-files", "tar-gz"]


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


def prepared(name, size):
    """The path of an input that holds about `size` bytes of text."""
    # A change to the generator makes a new folder.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "otelconv" / "inputs" / f"{zlib.crc32(sources):08x}" / str(size)
    path = folder / {"many-files": "pods", "tar-gz": "pods.tar.gz"}.get(name, f"{name}.log")
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = folder / f"unfinished-{os.getpid()}"
        _write(name, size, unfinished)
        unfinished.rename(path)
    return path


def _write(name, size, path):
    if name == "many-files":
        _write_pods(path, size, min(SMALL_FILES, size // 2000))
    elif name == "tar-gz":
        _write_pods(pods := path.with_suffix(".pods"), size, min(100, size // 2000))
        with tarfile.open(path, "w:gz", compresslevel=6) as archive:
            archive.add(pods, "pods")
        shutil.rmtree(pods)
    else:
        with path.open("wb") as file:
            file.writelines(entries(STYLES[name], size, Scene()))


def _write_pods(folder, size, files):
    """As under /var/log/pods."""
    scene = Scene()
    for _ in range(files):
        style = STYLES[scene.pick(["klog", "klog", "zap-json", "zap-console", "logfmt"])]
        container = folder / "_".join([*scene.pod(), scene.uuid()]) / "manager"
        container.mkdir(parents=True)
        with (container / "0.log").open("wb") as file:
            file.writelines(entries(lambda scene, style=style: wrappers.cri(scene, style(scene)), size // files, scene))
