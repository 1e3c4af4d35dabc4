"""Tells which requests were slow or failed and what took their time, and which pod starts and rollouts were slowest."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from heapq import nlargest
from typing import NamedTuple, TypeVar

from otelconv.core.scan import padded
from otelconv.core.time.timestamps import MILLISECOND, read_duration
from otelconv.core.traces.names import POD_START, POD_START_STEPS, is_pod_start_or_rollout
from otelconv.core.traces.spans import SERVER
from otelconv.formats.plain import Span

SLOW = 500 * MILLISECOND  # The apiserver itself calls a request slow from this length on.
MAX_KEPT = 20_000  # Beyond this many requests or starts, the faster half is forgotten.
_LATENCY = "apiserver.latency.k8s.io/"
_STEP_NAMES = frozenset({POD_START, *POD_START_STEPS})

_T = TypeVar("_T")


@dataclass(slots=True)
class RequestGroup:
    """The slow and the failed requests of one user, verb and resource. The times are those of the slowest."""

    user: str
    verb: str
    resource: str
    slow: int = 0
    failed: int = 0
    start: int = 0
    duration_ms: float = 0
    etcd_ms: float = 0
    webhook_ms: float = 0
    trace_id: str = ""


@dataclass(slots=True)
class Start:
    """A pod's start or a rollout, with the longest of its steps."""

    name: str
    object: str
    start: int
    duration_ms: float
    error: str | None
    trace_id: str
    step: str = ""
    step_ms: float = 0


class _Step(NamedTuple):
    start: int
    end: int
    name: str


@dataclass(slots=True)
class _Request:
    """A request's spans come in any order, so its outermost may still be missing."""

    span: Span | None = None
    etcd: int = 0
    webhooks: dict[str, int] = field(default_factory=dict)


class Latencies:
    """Takes the slow and the failed spans of a run. The steps of a start come after the start itself."""

    def __init__(self) -> None:
        self.is_exact = True
        self._requests: dict[str, _Request] = {}
        self._starts: dict[str, tuple[Start, list[_Step]]] = {}

    def add(self, span: Span) -> None:
        millis = span.duration_ns / 1e6
        parent = self._starts.get(span.parent_id)
        if parent and span.name in _STEP_NAMES:
            name = f"{span.name} {span.attributes.get('k8s.object.name')!s}" if span.name == POD_START else span.name
            parent[1].append(_Step(span.start_ns, span.end_ns, name))
        if is_pod_start_or_rollout(span.name):
            subject = f"{span.attributes.get('k8s.namespace.name')!s}/{span.attributes.get('k8s.object.name')!s}"
            self._starts[span.span_id] = Start(span.name, subject, span.start_ns, millis, span.error, span.trace_id), []
            self._starts = self._bounded(self._starts, lambda each: each[0].duration_ms)
        elif span.kind == SERVER and not span.parent_id and (span.duration_ns >= SLOW or span.error is not None):
            span.attributes = {
                key: value for key, value in span.attributes.items() if key.startswith(("user", _LATENCY))
            }
            self._request(span).span = span
        elif span.name.startswith(("etcd ", "Txn call ")):
            request = self._request(span)
            request.etcd = max(request.etcd, span.duration_ns)
        elif span.name.startswith("Call ") and span.name.endswith(" webhook"):
            self._request(span).webhooks[span.span_id] = span.duration_ns

    def request_groups(self) -> list[RequestGroup]:
        groups: dict[tuple[str, str], RequestGroup] = {}
        total: defaultdict[tuple[str, str], int] = defaultdict(int)
        for request in self._requests.values():
            if (span := request.span) is None:
                continue
            # A Trace block names no user, so its client's program stands in.
            user = str(span.attributes.get("user.name") or span.attributes.get("user_agent.original", "")).split("/v")[
                0
            ]
            verb, _, resource = span.name.partition(" ")
            group = groups.setdefault((user, span.name), RequestGroup(user, verb.lower(), resource))
            group.slow += span.duration_ns >= SLOW
            group.failed += span.error is not None
            total[user, span.name] += max(span.duration_ns, SLOW)
            if span.duration_ns / 1e6 >= group.duration_ms:
                group.start, group.duration_ms, group.trace_id = span.start_ns, span.duration_ns / 1e6, span.trace_id
                webhooks = _stated(span, "mutating-webhook") + _stated(span, "validating-webhook")
                group.etcd_ms = (_stated(span, "etcd") or request.etcd) / 1e6
                group.webhook_ms = min(webhooks or sum(request.webhooks.values()), span.duration_ns) / 1e6
        return [groups[key] for key in sorted(groups, key=lambda key: (-total[key], key))]

    def slowest_starts(self, name: str) -> list[Start]:
        starts = (
            _with_longest_step(start, steps) for start, steps in self._starts.values() if start.name.startswith(name)
        )
        return sorted(starts, key=lambda start: (-start.duration_ms, start.object))

    def _request(self, span: Span) -> _Request:
        self._requests = self._bounded(self._requests, lambda each: each.span.duration_ns if each.span else each.etcd)
        return self._requests.setdefault(span.trace_id, _Request())

    def _bounded(self, items: dict[str, _T], length: Callable[[_T], float]) -> dict[str, _T]:
        if len(items) < MAX_KEPT:
            return items
        self.is_exact = False
        return dict(nlargest(MAX_KEPT // 2, items.items(), key=lambda item: length(item[1])))


def _with_longest_step(start: Start, steps: list[_Step]) -> Start:
    """The time between two steps counts as a step, since a start can spend most of its time where nothing is logged."""
    if not steps:
        return start
    waits = []
    reached, latest = start.start, ""
    for step in sorted(steps):
        waits.append(_Step(reached, step.start, f"before {step.name}"))
        if step.end >= reached:
            reached, latest = step.end, step.name
    waits.append(_Step(reached, start.start + int(start.duration_ms * MILLISECOND), f"after {latest}"))
    longest = max(steps + waits, key=lambda step: step.end - step.start)
    return replace(start, step=longest.name, step_ms=(longest.end - longest.start) / 1e6)


def _stated(span: Span, part: str) -> int:
    text = str(span.attributes.get(_LATENCY + part, "")).encode()
    return max(int(read_duration(padded(text), 0, len(text))), 0)
