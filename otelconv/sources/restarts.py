"""Orders the runs of each container, oldest first. A container gets a new log each time that it restarts."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeVar

from otelconv.sources.rotation import Rotation

_PREVIOUS = re.compile(r"(?:^|[-_])(?:previous|prev)(?:\.insecure)?\.(?:log|txt)$")
_RESTARTS = "k8s.container.restart_count"
_Log = TypeVar("_Log", bound=Hashable)


class ContainerLog(NamedTuple):
    """What is known about a log that tells its container and its age."""

    resource: Mapping[str, str | int]
    folder: str
    live_name: str
    modified_ns: int
    first_time: int | None = None  # This is the earliest time that is printed in the log.


def container_of(resource: Mapping[str, str | int]) -> Hashable:
    """Return a key that the runs of one container share, or None for a log that belongs to no pod."""
    pod = resource.get("k8s.pod.name") or resource.get("k8s.pod.uid")
    return (resource.get("k8s.namespace.name"), pod, resource.get("k8s.container.name")) if pod else None


def is_previous_run(rotation: Rotation) -> bool | None:
    """Tell a container's previous run from its current one. A log that is named by a container's id may be of any."""
    if re.search(r"-[0-9a-f]{12,}\.log$", rotation.live_name):
        return None
    return _PREVIOUS.search(rotation.live_name) is not None


def oldest_first(runs: Mapping[_Log, ContainerLog]) -> list[_Log]:
    """Sort one container's logs by printed time, else by name. Between two pods of one name, file times decide."""
    folders = {log: run.folder.removesuffix("/rotated") for log, run in runs.items()}
    modified: dict[str, int] = defaultdict(int)
    for log, run in runs.items():
        modified[folders[log]] = max(modified[folders[log]], run.modified_ns)
    last_number = max(int(run.resource.get(_RESTARTS, 0)) for run in runs.values())
    all_dated = all(run.first_time is not None for run in runs.values())

    def age(log: _Log) -> tuple[float | str | None, ...]:
        run = runs[log]
        # In a must-gather the numbered logs are rotated files, and the last of them lead up to current.log.
        unnumbered = last_number + (-0.5 if _PREVIOUS.search(run.live_name) else 0.5)
        number = float(run.resource.get(_RESTARTS, unnumbered))
        return run.first_time if all_dated else 0, modified[folders[log]], folders[log], number, run.modified_ns

    return sorted(runs, key=age)
