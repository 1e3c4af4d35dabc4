"""Finds the manifests of the pod whose log a file is, and builds the table of pods that the core looks UIDs up in."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from sys import intern
from typing import NamedTuple

from otelconv.core.catalogue import DateRange
from otelconv.core.pods import Pod, Pods, with_manifests
from otelconv.packed import PackedList
from otelconv.sources.found import Log
from otelconv.sources.model import ResourceHint
from otelconv.sources.restarts import is_previous_run


class _Manifest(NamedTuple):
    pod: Pod
    folders: list[str]
    own_logs: set[Log]  # These are the pods' logs under the same PATH.


class PodManifests:
    """The pods of one run, each with the place of the file that describes it."""

    def __init__(self) -> None:
        self.names_by_uid: dict[str, tuple[str, str]] = {}
        self._by_name: dict[tuple[str, str], list[_Manifest]] = defaultdict(list)
        self._own_logs: set[Log] = set()
        # These wait packed, because objects that are made while the logs are freed would keep that memory in use.
        self._names_in_paths = PackedList[tuple[str, tuple[str, str]]]()

    def add(self, location: str, pods: Iterable[Pod]) -> None:
        folders = location.split("/")
        for pod in pods:
            self._by_name[pod.namespace, pod.name].append(_Manifest(pod, folders, self._own_logs))
            self.names_by_uid |= {uid: (pod.namespace, pod.name) for uid in (pod.uid, pod.static_uid) if uid}

    def end_path(self, logs: Iterable[Log]) -> None:
        """A PATH with pods' logs keeps its manifests to itself, because another PATH may be of another cluster."""
        if self._by_name:
            self._own_logs.update(log for log in logs if "k8s.pod.name" in log.writer.resource)
        self._own_logs = set()

    def writer_of(self, files: Sequence[Log]) -> ResourceHint:
        """Return the writer of a log's rotated files. Of several manifests, those nearest to the log count."""
        log = files[-1]
        resource, folders = dict(log.writer.resource), log.found.location.split("/")
        name = intern(str(resource.get("k8s.namespace.name", ""))), str(resource.get("k8s.pod.name", ""))
        if all(name) and "k8s.pod.uid" in resource:
            self._names_in_paths.append((str(resource["k8s.pod.uid"]), name))
        manifests = [
            (sum(takewhile(bool, map(str.__eq__, folders, manifest.folders))), manifest.pod)
            for manifest in self._by_name.get(name, ())
            if log in manifest.own_logs or not manifest.own_logs
        ]
        if not manifests:
            return log.writer
        nearest = max(shared for shared, _ in manifests)
        dates = log.dates and DateRange((files[0].dates or log.dates).first, *log.dates[1:])
        pods = [pod for shared, pod in manifests if shared == nearest]
        return ResourceHint(log.writer.stem, with_manifests(resource, pods, is_previous_run(log.rotation), dates))

    def table(self) -> Pods:
        self.names_by_uid.update(self._names_in_paths)
        return Pods({name: [each.pod for each in found] for name, found in self._by_name.items()}, self.names_by_uid)
