"""The connection to a Dask cluster, from the command or from a task, with Dask's failures put into plain words."""

import logging
import os
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pkgutil import resolve_name
from typing import Any

from otelconv import __version__
from otelconv.errors import OtelconvError, UsageError
from otelconv.export.rate_limited_log import RateLimitedLog

try:
    import dask
    import distributed
except ImportError:
    raise UsageError("--dask needs an extra; in otelconv's source, run pip install '.[dask]'") from None

_POLL_SECONDS = 0.25
# Dask refreshes this every two seconds for notebooks to display, which would be most of a waiting client's traffic.
_NO_REFRESH = {"distributed.client.scheduler-info-interval": "1d"}
_distributed: Any = distributed  # Much of it has no annotations.


class Cluster:
    """A client, and a place on the scheduler for the values of one run, which outlive any worker."""

    def __init__(self, client: Any, run: str) -> None:
        self.client = client
        self.run = run
        self.threads = 0
        self._address = client.scheduler.address
        self._patience: float = dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        self._next_check = 0.0

    def submit(self, function: Callable[..., object], *arguments: object, priority: int = 0) -> Any:
        """Start a task, which is given this otelconv's version before `arguments`."""
        with _explained(self._address):
            return self.client.submit(function, __version__, *arguments, pure=False, priority=priority)

    def waiting_for(self, future: Any) -> Iterator[None]:
        """Yield a few times a second until a task has ended."""
        while not future.done():
            with _explained(self._address), suppress(TimeoutError):
                future.exception(_POLL_SECONDS)
                return
            if time.monotonic() >= self._next_check:
                self.await_workers()
            yield

    def result_of(self, future: Any) -> Any:
        for _ in self.waiting_for(future):
            pass
        with _explained(self._address):
            result = future.result()
            future.release()
            return result

    def await_workers(self) -> None:
        deadline = time.monotonic() + self._patience
        with _explained(self._address):
            while not (threads := sum(self.client.nthreads().values())):
                if time.monotonic() > deadline:
                    raise OtelconvError(
                        f"{_name(self._address)} has had no workers for {self._patience:g} s; start some"
                    )
                time.sleep(_POLL_SECONDS)
        self.threads, self._next_check = threads, time.monotonic() + self._patience / 3

    def ask_workers(self, question: Callable[..., object], *arguments: object) -> dict[str, object]:
        """Return each worker's answer, or its exception, by its address."""
        with _explained(self._address):
            return dict(self.client.run(question, *arguments, on_error="return"))

    def store(self, key: str, value: object) -> None:
        with _explained(self._address):
            self.client.set_metadata([self.run, key], pickle.dumps(value))

    def load(self, key: str) -> Any:
        with _explained(self._address):
            stored = self.client.get_metadata([self.run, key], None)
        return stored and pickle.loads(stored)


@contextmanager
def connect(address: str, notify: Callable[[str], None] = lambda _: None) -> Iterator[Cluster]:
    """Connect to a cluster that has workers with this otelconv. `notify` is given the notices of the run's tasks."""
    with ExitStack() as cleanup:
        # Dask's log is silenced, because every failure that matters also arrives as an exception.
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        with _explained(address), dask.config.set(_NO_REFRESH):
            client = _distributed.Client(address, set_as_default=False, name="otelconv")
            cluster = Cluster(client, f"otelconv-{os.urandom(6).hex()}")
            cleanup.callback(_disconnect, cluster)
            notices = RateLimitedLog(notify)
            client.subscribe_topic(cluster.run, lambda event: notices(event[1]))
            cluster.await_workers()
            _check_versions(cluster, address)
        yield cluster


class RunningTask:
    """What a task on a worker knows of its cluster. Make it in the task's own thread."""

    def __init__(self, version: str, run: str) -> None:
        check_own_version(version)
        self._worker = _distributed.get_worker()
        self._key = self._worker.get_current_task()
        self._run = run

    @contextmanager
    def connected(self, *, waits_for_tasks: bool = False) -> Iterator[Cluster]:
        """A task that waits for others gives up its place in the worker's thread pool."""
        try:
            with _distributed.worker_client(separate_thread=waits_for_tasks) as client:
                yield Cluster(client, self._run)
        except Exception:
            # A worker that shuts down closes its client under the task, which is no failure of the run.
            if self.is_shutting_down():
                raise self.abandoned() from None
            raise

    def is_shutting_down(self) -> bool:
        return self._worker.status.name in ("closing", "closed", "failed")

    def is_cancelled(self) -> bool:
        """Dask cannot stop a thread, so a long task has to notice by itself that nobody wants its result."""
        task = self._worker.state.tasks.get(self._key)
        return task is None or task.state == "cancelled"

    def abandoned(self) -> Exception:
        """Return what to raise so that the task ends without a result or an error, and runs elsewhere if wanted."""
        error: Exception = _distributed.Reschedule()
        return error

    def notify(self, text: str) -> None:
        _publish(self._worker, self._run, text)


def check_own_version(wanted: str) -> None:
    _check_version(__version__, wanted, f"a Dask worker on {os.uname().nodename}")


@lru_cache
def _publish(worker: Any, run: str, text: str) -> None:
    """The cache keeps a worker from repeating a notice in each of its tasks."""
    worker.log_event(run, text)


def _check_versions(cluster: Cluster, address: str) -> None:
    # The question is a function of the standard library, since the other side may lack otelconv.
    question = resolve_name, "otelconv:__version__"
    for worker, version in cluster.ask_workers(*question).items():
        _check_version(version, __version__, f"the Dask worker at {worker}")
    try:
        version = cluster.client.run_on_scheduler(*question)
    except ImportError as error:
        version = error
    _check_version(version, __version__, _name(address))


def _check_version(theirs: object, ours: str, who: str) -> None:
    if theirs != ours:
        has = "lacks otelconv" if isinstance(theirs, Exception) else f"has otelconv {theirs}"
        raise OtelconvError(f"{who} {has}; install otelconv {ours} on the scheduler and every worker")


def _disconnect(cluster: Cluster) -> None:
    client = cluster.client
    with suppress(OSError):
        if client.status == "running":
            client.set_metadata([cluster.run], {})
    with suppress(OSError):
        client.close(timeout=2)


def _name(address: str) -> str:
    return f"the Dask scheduler at {address}"


@contextmanager
def _explained(address: str) -> Iterator[None]:
    try:
        yield
    except OtelconvError:
        raise
    except (OSError, CancelledError) as error:
        raise OtelconvError(f"cannot reach {_name(address)}; is it running? ({error})") from None
    except Exception as error:  # Dask raises many types, and passes on whatever a worker raised.
        raise OtelconvError(f"{_name(address)} could not do the work: {type(error).__name__}: {error}") from None
