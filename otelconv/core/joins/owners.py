"""Finds a pod's owner from the pod's name."""

import re
from collections import defaultdict
from typing import Final, final

from otelconv.core.joins.observations import ObjectName
from otelconv.core.joins.pods import GENERATED_NAME

# A generated name keeps this much of its prefix.
MAX_PREFIX: Final = 58
_NUMBERED: Final = re.compile(r"(.+-)\d+-?")


@final
class Owners:
    """Some replica sets, StatefulSets, DaemonSets and Jobs."""

    def __init__(self, names: list[ObjectName]) -> None:
        self._by_prefix: Final[defaultdict[tuple[str, str], set[ObjectName]]] = defaultdict(set)
        for owner in names:
            self._by_prefix[owner.namespace, f"{owner.name}-"[:MAX_PREFIX]].add(owner)

    def of(self, pod: ObjectName) -> ObjectName | None:
        """Return the owner that the name fits, or None if none or several do."""
        if not self._by_prefix:
            return None
        generated = GENERATED_NAME.fullmatch(pod.name)
        prefix = generated[1] if generated else pod.name
        fitting = [each for each in self._by_prefix[pod.namespace, prefix] if each.kind != "StatefulSet"]
        if numbered := _NUMBERED.fullmatch(prefix):
            kind = "Job" if generated else "StatefulSet"
            fitting += [each for each in self._by_prefix[pod.namespace, numbered[1]] if each.kind == kind]
        return fitting[0] if len(fitting) == 1 else None
