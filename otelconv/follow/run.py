"""Runs a Follower in real time until it is told to stop, and then sends what has been written so far."""

import ctypes
import math
import resource
import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Final

from otelconv.core.counts import Counts
from otelconv.errors import OtelconvError
from otelconv.export.otlp import OtlpExporter
from otelconv.follow.batches import CheckpointedBatches
from otelconv.follow.follower import TICK_SECONDS, Follower
from otelconv.follow.rotation_group import IDLE_SECONDS
from otelconv.options import ParseOptions
from otelconv.state.folder import StateFolder
from otelconv.telemetry.monitor import monitor
from otelconv.telemetry.status import StatusSnapshot

DRAIN_SECONDS: Final = 25.0  # Kubernetes allows a pod 30 seconds to stop by default.
STALL_SECONDS: Final = 120.0  # The liveness probe fails after this long without a step.
UNANSWERED_SECONDS: Final = 5.0  # The readiness probe fails once a round has made no progress for this long.
REFUSED_SECONDS: Final = 60.0  # It fails for at most this long after a refusal, if no record is accepted.
_MAX_DESCRIPTORS: Final = 1 << 16
_SPARE_DESCRIPTORS: Final = 128
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # These are the numbers of glibc's malloc.h.


def follow(
    paths: Sequence[str],
    parse_options: ParseOptions,
    exporter: OtlpExporter,
    *,
    state: StateFolder | None,
    include: Collection[str] = (),
    exclude: Collection[str] = (),
    health: str | None = None,
    stop: threading.Event,
    notify: Callable[[str], None],
    drain_seconds: float = DRAIN_SECONDS,
) -> Counts:
    """Send what is and will be written to `paths`. Once `stop` is set, send what has been written, and return."""
    _keep_heap_small()
    executor = ThreadPoolExecutor(1, "otelconv-rounds")
    rounds = CheckpointedBatches(exporter, executor)
    follower = Follower(
        paths, parse_options, rounds, state=state, include=include, exclude=exclude, notify=notify, max_open=_max_open()
    )
    driver = _Driver(follower, rounds, exporter, stop)
    try:
        with closing(follower), monitor(health, driver.status, notify):
            while not stop.is_set():
                driver.advance()
            unread = driver.flush(drain_seconds, for_good=state is None)
    except BaseException:
        exporter.abort()
        raise
    finally:
        executor.shutdown()
    if unread and state is None:
        raise OtelconvError(f"stopped with {unread} bytes unread; with --state the next run would go on from there")
    if unread:
        notify(f"stopped with {unread} bytes unread, which the next run will send")
    return follower.pipeline.counts


def _keep_heap_small() -> None:
    """Have glibc give large blocks back at once, and share one heap among threads. Otherwise it keeps some 10 MiB."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 128 << 10)
        mallopt(_M_ARENA_MAX, 1)


def _max_open() -> int:
    """Raise the descriptor limit and return how many logs may be open, since an open file survives its deletion."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = _MAX_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _MAX_DESCRIPTORS)
    with suppress(ValueError, OSError):
        if soft != resource.RLIM_INFINITY and soft < allowed:
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        soft = allowed
    return max(soft - _SPARE_DESCRIPTORS, soft // 4)


@dataclass(eq=False)
class _Driver:
    """Does the waiting between a follower's steps, and reports its lag to the health endpoint."""

    _follower: Follower
    _rounds: CheckpointedBatches
    _exporter: OtlpExporter
    _stop: threading.Event

    def __post_init__(self) -> None:
        self._ticked_at = time.monotonic()
        # Other threads read this pair of unsent bytes and their start time.
        self._lag: tuple[int, float | None] = 0, None
        self._delivered = self._refused = self._answered = 0
        self._progressed_at = self._ticked_at
        self._refused_at = -math.inf

    def advance(self) -> None:
        """Wait until there is something to do, and do it."""
        follower, rounds = self._follower, self._rounds
        pause = max(follower.next_tick - time.monotonic(), 0)
        if not follower.behind:
            time.sleep(pause)  # `stop.wait` would deadlock with a signal handler that sets it.
        elif not rounds.has_capacity:
            rounds.wait_for_capacity(pause)
        follower.step()
        if (now := time.monotonic()) >= self._ticked_at + TICK_SECONDS:
            since = [each for each in (follower.behind_since, rounds.pending_since) if each is not None]
            self._ticked_at = now
            self._lag = follower.unread_bytes + rounds.pending_bytes, min(since, default=None)
            self._note_progress(now)

    def _note_progress(self, now: float) -> None:
        stats = self._exporter.stats
        delivered, refused = stats.delivered["logs"], stats.refused["logs"]
        answered = delivered + refused + stats.delivered["traces"] + stats.refused["traces"]
        since = self._rounds.pending_since
        self._progressed_at = now if answered > self._answered or since is None else max(self._progressed_at, since)
        if delivered > self._delivered:
            self._refused_at = -math.inf
        elif refused > self._refused:
            self._refused_at = now
        self._delivered, self._refused, self._answered = delivered, refused, answered

    def _why_not_ready(self, now: float) -> str:
        follower, exporter = self._follower, self._exporter
        causes = {
            "stopping": self._stop.is_set(),
            "requests to the backend are failing": exporter.stats.failing_since is not None,
            "refused batches cannot be kept": exporter.is_waiting_for_disk,
            "the backend refuses all records": now - self._refused_at < REFUSED_SECONDS,
            "the state cannot be saved": follower.cannot_save,
            "a log cannot be read": follower.cannot_read,
            # This also covers a disk or a log that hangs, since the time is noted between steps.
            "delivery makes no progress": now - self._progressed_at >= UNANSWERED_SECONDS,
        }
        return next((cause for cause, applies in causes.items() if applies), "")

    def flush(self, seconds: float, *, for_good: bool) -> int:
        """Read and send for at most `seconds`. Return the number of bytes that there was no time to read."""
        began = time.monotonic()
        follower = self._follower
        follower.force_scan()
        caught_up_at = None
        # Going on a little after catching up lets the last entries count as idle, and so as complete.
        while caught_up_at is None or time.monotonic() < caught_up_at + IDLE_SECONDS:
            self.advance()
            now = time.monotonic()
            if caught_up_at is None and not follower.behind and not follower.unread_bytes:
                caught_up_at = now
            if now >= began + seconds * 0.8:
                break
        follower.finish(for_good=for_good)
        self._rounds.flush(began + seconds - time.monotonic())
        if self._rounds.pending_since is not None:
            rest = "are not sent, as there is no --state" if for_good else "will be sent by the next run"
            raise OtelconvError(
                f"stopped after waiting {seconds:g} s for the backend to acknowledge; the remaining entries {rest}"
            )
        return 0 if caught_up_at is not None else follower.unread_bytes

    def status(self) -> StatusSnapshot:
        now = time.monotonic()
        counts, stats = self._follower.pipeline.counts, self._exporter.stats
        lag_bytes, since = self._lag
        why_not_ready = self._why_not_ready(now)
        return StatusSnapshot(
            lag_bytes=lag_bytes,
            lag_seconds=0.0 if since is None else now - since,
            alive=now - self._ticked_at < STALL_SECONDS,
            ready=not why_not_ready,
            why_not_ready=why_not_ready,
        ).with_totals(counts, stats)
