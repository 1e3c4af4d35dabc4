"""Applies `--where` to pod starts and rollouts. They are made from all their facts, so that none looks unfinished."""

from collections import defaultdict
from typing import Any

from otelconv.core.joins.lifecycle import LifecycleTrace
from otelconv.core.joins.model import Fact
from otelconv.core.time.timestamps import SECOND
from otelconv.core.traces.facts import LEFT_OUT


def selected_traces(traces: list[LifecycleTrace], facts: list[Fact]) -> list[LifecycleTrace]:
    """Keep each trace during which a record that meets the conditions is about one of its objects."""
    selected = [fact for fact in facts if LEFT_OUT not in fact.attributes]
    if len(selected) == len(facts):
        return traces
    times = defaultdict(list)
    for fact in selected:
        times[_name(fact.attributes)].append(fact.time)

    def is_selected(trace: LifecycleTrace) -> bool:
        root = trace.spans[0]
        names = {_name(span.attributes) for span in trace.spans} | {root.attributes.get("k8s.replicaset.name")}
        # An Event's time is in whole seconds, so it can lie just outside the trace.
        return any(root.start - SECOND <= time <= root.end + SECOND for name in names for time in times[name])

    return list(filter(is_selected, traces))


def _name(attributes: dict[str, Any]) -> Any:
    return attributes.get("k8s.object.name")
