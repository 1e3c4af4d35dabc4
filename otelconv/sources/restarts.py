"""Puts the logs of each container in order, oldest first. Each run of a container has a log of its own."""

import re
from collections import defaultdict
from collections.abc import Hashable

from otelconv.sources.found import Log

_PREVIOUS = re.compile(r"(?:^|[-_])(?:previous|prev)(?:\.insecure)?\.(?:log|txt)$")
_RESTARTS = "k8s.container.restart_count"


def oldest_run_first(logs: list[list[Log]]) -> list[list[Log]]:
    """Each item is one log's files, oldest first. A container's logs move to the place of the last of them."""
    containers: dict[Hashable, list[list[Log]]] = defaultdict(list)
    for files in reversed(logs):
        containers[_container_of(files[-1])].append(files)
    return [files for runs in reversed(containers.values()) for files in _sorted(runs[::-1])]


def _container_of(log: Log) -> Hashable:
    resource = log.writer.resource
    pod = resource.get("k8s.pod.name") or resource.get("k8s.pod.uid")
    if log.converted or not pod:
        return log
    return resource.get("k8s.namespace.name"), pod, resource.get("k8s.container.name")


def _sorted(runs: list[list[Log]]) -> list[list[Log]]:
    """The printed times decide. Without them the names do, and between two pods of one name the files' times."""
    if len(runs) == 1:
        return runs
    modified: dict[str, int] = defaultdict(int)
    for files in runs:
        folder = _folder_of(files[-1])
        modified[folder] = max(modified[folder], files[-1].found.modified_ns or 0)
    last_run = max(int(files[-1].writer.resource.get(_RESTARTS, 0)) for files in runs)
    all_dated = all(any(log.dates for log in files) for files in runs)

    def age(files: list[Log]) -> tuple[float | str, ...]:
        live = files[-1]
        start = min(log.dates.first for log in files if log.dates) if all_dated else 0
        # In a must-gather the numbered logs are rotated files, and the last of them lead up to current.log.
        unnumbered = last_run + (-0.5 if _PREVIOUS.search(live.rotation.live_name) else 0.5)
        run = float(live.writer.resource.get(_RESTARTS, unnumbered))
        return start, modified[_folder_of(live)], _folder_of(live), run, live.found.modified_ns or 0

    return sorted(runs, key=age)


def _folder_of(log: Log) -> str:
    return log.folder.removesuffix("/rotated")
