"""Tells what went wrong: restarts, crashes, pods that never started, unhealthy conditions and shared failures.

Each incident has a weight, by which a short report chooses among them. A process that ended outweighs any error that
components survived, and an error that many share counts for less each time that it comes back.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

from otelconv.core.dialects.levels import ERROR, FATAL
from otelconv.core.digests.fingerprint import hash_wording
from otelconv.core.digests.notable import LOST_LEADERSHIP, Notable
from otelconv.core.scan import padded
from otelconv.core.time.timestamps import SECOND
from otelconv.formats.plain import LogRecord, Span, read_records

MAX_KEPT = 50_000  # This limits each kind of evidence.
_MANY = 3  # A failure is shared if this many components have it at one moment.
_MOMENT = 20 * SECOND  # Failures belong to one moment while each follows another within this time.
_LAST_WORDS = 3 * SECOND  # An error this close to a container's last line is shown in its place.
_SHUTDOWN = 90 * SECOND  # A container's last line comes at most this long before its end.
_CRASH_LOOP = re.compile(r"CrashLoopBackOff|Back-off restarting failed container")
_BAD_EVENTS = frozenset({"Evicted", "OOMKilling", "SystemOOM", "FailedCreate", "BackoffLimitExceeded", "Rebooted"})

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Incident:
    """Something that went wrong. `show` holds the options with which `otelconv show` prints its records."""

    kind: str
    first: int
    last: int
    title: str
    detail: str
    weight: float
    show: list[str]
    objects: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)  # An incident of many restarts describes each of them here.


class _Line(NamedTuple):
    time: int
    text: str


@dataclass(slots=True)
class _Run:
    """The end of one run of a container, as its log shows it."""

    last: _Line
    error: _Line | None = None


class _ContainerName(NamedTuple):
    namespace: str
    pod: str
    name: str


class _Restart(NamedTuple):
    time: int
    container: _ContainerName
    reason: str
    last_line: str
    restarts: int


@dataclass(slots=True)
class _Repeated:
    """Like records about one subject."""

    first: int
    last: int
    text: str
    count: int = 0


class IncidentFinder:
    """Takes the notable records and spans of a run, in any order."""

    def __init__(self, has_until: bool) -> None:
        self.is_exact = True
        # The records after --until are unseen, and the pod may have started in them.
        self._not_started = "Not started by the end of the period" if has_until else "Never started"
        self._errors: dict[tuple[int, int, str], tuple[int, str]] = {}
        self._runs: defaultdict[_ContainerName, dict[object, _Run]] = defaultdict(dict)
        self._terminations: list[_Restart] = []
        # A key is the incident's kind, its title, its subject as `--object` takes it, and whatever else sets it apart.
        self._repeated: dict[tuple[str, str, str, object], _Repeated] = {}

    def add(self, notable: Notable) -> None:
        for key, first in notable.errors.items():
            self._errors[key] = min(first, self._errors.get(key, first))
        if len(self._errors) > 4 * MAX_KEPT:
            self._forget_unshared_errors()
        for record in read_records(notable.records):
            self._add_record(record)

    def add_failed_start(self, span: Span) -> None:
        pod = _object_of(span)
        self._count(
            ("start", f"{self._not_started}: {pod}", pod, None), span.start_ns, span.error or ""
        ).last = span.end_ns

    def incidents(self) -> list[Incident]:
        """Return them in time order."""
        restarts = sorted(self._restarts())
        found = [*self._shared_failures(), *_restart_incidents(restarts), *self._repeated_incidents(restarts)]
        # A pod's status gives whole seconds, which would put a restart before the failure that caused it.
        return sorted(found, key=lambda each: (each.first // SECOND, each.kind == "restart", each.first, each.title))

    def _add_record(self, record: LogRecord) -> None:
        get, text, subject = record.attributes.get, _text_of(record), _object_of(record)
        if get("process.exit.code") is not None and get("k8s.container.name"):
            container = _ContainerName(
                *(str(get(f"k8s.{key}.name", "")) for key in ("namespace", "object", "container"))
            )
            reason = (
                f"{get('k8s.container.status.last_terminated_reason', 'Ended')!s}, exit {get('process.exit.code')!s}"
            )
            restarts = get("k8s.container.restart_count")
            if len(self._terminations) < MAX_KEPT:
                count = restarts if isinstance(restarts, int) else 0
                self._terminations.append(_Restart(record.time_ns, container, reason, "", count))
            return
        if get("k8s.condition.type"):
            title = f"{get('k8s.condition.type')!s}={get('k8s.condition.status')!s}: {subject}"
            self._count(("condition", title, subject, None), record.time_ns, text.partition("=")[2].partition(" ")[2])
        elif subject and _CRASH_LOOP.search(text):
            loop = self._count(("crash loop", f"Crash loop: {subject}", subject, None), record.time_ns, text)
            if began := get("k8s.event.start_time"):  # A repeated Event has the time of its last occurrence.
                with suppress(ValueError):
                    loop.first = min(loop.first, int(datetime.fromisoformat(str(began)).timestamp()) * SECOND)
        elif subject and get("k8s.event.reason") in _BAD_EVENTS:
            self._count(("event", f"{get('k8s.event.reason')!s}: {subject}", subject, None), record.time_ns, text)
        container = _ContainerName(
            *(str(record.resource.get(f"k8s.{key}.name", "")) for key in ("namespace", "pod", "container"))
        )
        if record.severity >= FATAL:
            writer = f"pod/{container.namespace}/{container.pod}" if container.namespace and container.pod else ""
            data = text.encode()
            wording = hash_wording(0, padded(data), 0, len(data))
            title = f"Fatal error: {record.resource.get('service.name', 'unknown writer')!s}"
            self._count(("fatal", title, writer, wording), record.time_ns, text)
        if container.pod:
            self._extend_run(container, record, _Line(record.time_ns, text))

    def _extend_run(self, container: _ContainerName, record: LogRecord, line: _Line) -> None:
        is_previous = "previous" in str(record.attributes.get("log.file.name"))
        key = record.resource.get("k8s.pod.uid"), record.resource.get("k8s.container.restart_count"), is_previous
        run = self._runs[container].setdefault(key, _Run(line))
        run.last = line if line.time >= run.last.time else run.last
        if record.severity >= ERROR and (run.error is None or line.time >= run.error.time):
            run.error = line

    def _count(self, key: tuple[str, str, str, object], time: int, text: str) -> _Repeated:
        repeated = self._repeated.get(key, _Repeated(time, time, text))
        if len(self._repeated) < MAX_KEPT:
            self._repeated[key] = repeated
        self.is_exact &= key in self._repeated
        repeated.first, repeated.last = min(repeated.first, time), max(repeated.last, time)
        repeated.count += 1
        return repeated

    def _forget_unshared_errors(self) -> None:
        writers = Counter(key[:2] for key in self._errors)
        kept = sorted(self._errors, key=lambda key: (key[0] != LOST_LEADERSHIP, -writers[key[:2]]))[: 2 * MAX_KEPT]
        self._errors = {key: self._errors[key] for key in kept}
        self.is_exact = False

    def _restarts(self) -> Iterator[_Restart]:
        """A pod's status gives a restart's reason, and the run's log gives its last line. Either may be missing."""
        explained = set()
        for ended in self._terminations:
            runs = self._runs.get(ended.container, {}).values()
            before = [run for run in runs if -_LAST_WORDS <= ended.time - run.last.time <= _SHUTDOWN]
            run = min(before, key=lambda run: abs(ended.time - run.last.time), default=None)
            explained.add(id(run))
            yield ended._replace(last_line=_last_words(run) if run else "")
        stated = {ended.container for ended in self._terminations}
        for container, by_key in self._runs.items():
            by_pod: defaultdict[object, list[_Run]] = defaultdict(list)
            for key, run in by_key.items():
                by_pod[key[0] if isinstance(key, tuple) else None].append(run)
            for pod_runs in by_pod.values():
                ended_runs = sorted(pod_runs, key=lambda run: run.last.time)[:-1]
                # A quiet container's last line can be hours before the end that its status states.
                for run in ended_runs[: -1 if container in stated else None]:
                    if id(run) not in explained:
                        yield _Restart(run.last.time, container, "", _last_words(run), len(ended_runs))

    def _repeated_incidents(self, restarts: list[_Restart]) -> Iterator[Incident]:
        restarted: defaultdict[str, list[int]] = defaultdict(list)
        for restart in restarts:
            restarted[_pod_of(restart.container)].append(restart.time)
        for (kind, title, subject, _), seen in self._repeated.items():
            # A restart's own incident shows the fatal line that came just before it.
            if kind == "fatal" and any(-_LAST_WORDS <= time - seen.last <= _SHUTDOWN for time in restarted[subject]):
                continue
            if kind == "crash loop" and restarted[subject]:
                continue
            options = [f"--object={subject}"] if subject else []
            if kind == "fatal":
                options += _period(seen.last - 10 * SECOND, seen.last) if subject else ["--where=severity=FATAL"]
            elif kind != "start":
                options += _period(seen.first - _SHUTDOWN, seen.last)
            times = f" ({seen.count:,} times)" if seen.count > 1 and kind in ("fatal", "event") else ""
            weight: float = (
                45 if subject.startswith("node/") else {"fatal": 30, "start": 28, "crash loop": 29}.get(kind, 25)
            )
            weight += min((seen.last - seen.first) / (300 * SECOND), 2)  # Among its kind, what lasts comes first.
            yield Incident(
                kind, seen.first, seen.last, title + times, seen.text, weight, options, [subject] * bool(subject)
            )

    def _shared_failures(self) -> Iterator[Incident]:
        by_wording: defaultdict[int, list[tuple[int, str, str]]] = defaultdict(list)
        for (wording, _, writer), (time, text) in self._errors.items():
            by_wording[wording].append((time, writer, text))
        shared = []
        for wording, errors in by_wording.items():
            moments = list(_moments(sorted(errors), lambda error: error[0]))
            for moment in moments:
                writers = {writer: time for time, writer, _ in reversed(moment)}
                if len(writers) >= _MANY or wording == LOST_LEADERSHIP:
                    shared.append(_shared_failure(wording, moment[0][2], writers, len(moments)))
        # One outage gives many kinds of error at once, and the most widely shared stands for them all.
        chosen: list[Incident] = []
        for incident in sorted(shared, key=lambda incident: -incident.weight)[:1000]:
            overlapping = (other for other in chosen if other.kind == incident.kind == "shared failure")
            if all(
                other.last + _MOMENT < incident.first or incident.last + _MOMENT < other.first for other in overlapping
            ):
                chosen.append(incident)
        yield from chosen


def _shared_failure(wording: int, text: str, writers: dict[str, int], recurrences: int) -> Incident:
    """`writers` has the time at which each first failed."""
    first, last, count = min(writers.values()), max(writers.values()), len(writers)
    within = f" within {max(round((last - first) / SECOND), 1):,} s" if count > 1 else ""
    names = sorted(writer.lstrip("/") for writer in writers)
    if wording == LOST_LEADERSHIP:
        title = (
            f"{count} components lost their leader election" if count > 1 else f"Lost its leader election: {names[0]}"
        )
        options = [*_period(first, last + SECOND), "--where=body~(?i)renew lease|election lost"]
        return Incident("lost leadership", first, last, title + within, text, 24 + 2 * count, options, names)
    title = f"{count} components logged the same error{within}"
    options = [*_period(first, min(last, first + 60 * SECOND)), "--where=severity~ERROR|FATAL"]
    return Incident("shared failure", first, last, title, text, 10 + count / recurrences**0.5, options, names)


def _restart_incidents(restarts: list[_Restart]) -> Iterator[Incident]:
    by_container: defaultdict[_ContainerName, list[_Restart]] = defaultdict(list)
    for moment in _moments(restarts, lambda restart: restart.time):
        pods = sorted({_pod_of(restart.container) for restart in moment})
        if len(pods) < _MANY:
            for restart in moment:
                by_container[restart.container].append(restart)
            continue
        first, last = moment[0].time, moment[-1].time
        reasons = Counter(each.reason.removeprefix("Error, ") for each in moment if each.reason).most_common(2)
        title = f"{len(moment)} containers restarted"
        counted = (reason if count == len(moment) else f"{count}x {reason}" for reason, count in reasons)
        title += f" ({'; '.join(counted)})" if reasons else ""
        example = _most_typical(moment)
        detail = f"{example.container.name}: {example.last_line}" if example.last_line else ""
        parts = [f"{'/'.join(each.container)} ({each.reason or 'no status'}): {each.last_line}" for each in moment]
        # Without a log to read, the statuses of all the containers say more than one pod's records.
        options = _around(example) if detail else [*_period(first, last), "--where=process.exit.code!="]
        yield Incident("restart", first, last, title, detail, 30 + len(pods), options, pods, parts)
    for container, own in by_container.items():
        latest, pod = own[-1], _pod_of(container)
        count = max(len(own) * bool(latest.restarts), *(restart.restarts for restart in own))
        title = "Ended" if not count else "Restarted" if count == 1 else f"Restarted {count:,} times"
        title += f"{f' ({latest.reason})' if latest.reason else ''}: {'/'.join(filter(None, container))}"
        weight = 26 + min(count, 10) + 4 * bool(latest.reason) + 10 * latest.reason.startswith("OOMKilled")
        yield Incident("restart", own[0].time, latest.time, title, latest.last_line, weight, _around(latest), [pod])


def _around(restart: _Restart) -> list[str]:
    return [f"--object={_pod_of(restart.container)}", *_period(restart.time - _SHUTDOWN, restart.time + _LAST_WORDS)]


def _most_typical(restarts: Sequence[_Restart]) -> _Restart:
    lines = Counter(re.sub(r"\d+", "", restart.last_line[:40]) for restart in restarts if restart.last_line)
    return max(restarts, key=lambda restart: lines[re.sub(r"\d+", "", restart.last_line[:40])])


def _moments(items: Iterable[_T], time_of: Callable[[_T], int]) -> Iterator[list[_T]]:
    """Split items, which are in time order, wherever there is a pause."""
    moment: list[_T] = []
    for item in items:
        if moment and time_of(item) - time_of(moment[-1]) > _MOMENT:
            yield moment
            moment = []
        moment.append(item)
    if moment:
        yield moment


def _last_words(run: _Run) -> str:
    return (run.error if run.error and run.last.time - run.error.time <= _LAST_WORDS else run.last).text


def _text_of(record: LogRecord) -> str:
    message, error = str(record.body).partition("\n")[0], str(record.attributes.get("exception.message", ""))
    return (message if error in message else f"{message}: {error}")[:1024]


def _object_of(item: LogRecord | Span) -> str:
    kind, namespace, name = (
        item.attributes.get(f"k8s.{key}") for key in ("object.kind", "namespace.name", "object.name")
    )
    return "/".join(str(part) for part in (kind and str(kind).lower(), namespace, name) if part) if name else ""


def _pod_of(container: _ContainerName) -> str:
    return "/".join(filter(None, ("pod", container.namespace, container.pod)))


def _period(first: int, last: int) -> list[str]:
    since, until = (datetime.fromtimestamp(max(time // SECOND, 0), UTC) for time in (first, last + SECOND))
    return [f"--since={since:%Y-%m-%dT%H:%M:%SZ}", f"--until={until:%Y-%m-%dT%H:%M:%SZ}"]
