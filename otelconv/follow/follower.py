"""Schedules the reading of all followed logs.

Each step looks for changes, gives every log that has new text a turn, and sends the result as one round with its
checkpoint. A log is active, and visited at every tick, while it is being written; otherwise it is only polled.
"""

import math
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import partial
from typing import Final

from otelconv.core.probe import count_entries, is_envelope
from otelconv.correlation.correlator import FactStoreError
from otelconv.correlation.store import TEMPORARY
from otelconv.follow.batches import CheckpointedBatches
from otelconv.follow.deduplicator import KlogDeduplicator
from otelconv.follow.directory import Directory
from otelconv.follow.fact_store import FollowerFactStore
from otelconv.follow.file_filter import FileFilter, MatchedPath
from otelconv.follow.rotation_group import RotationGroup
from otelconv.follow.rotation_matcher import RotationMatcher
from otelconv.follow.tracked_file import FileRegistry
from otelconv.follow.watcher import PathWatcher
from otelconv.options import ParseOptions
from otelconv.pipeline import RECONCILE_IDLE_SECONDS, Pipeline
from otelconv.sources.policy import LogPolicy
from otelconv.sources.restarts import oldest_first
from otelconv.state.folder import StateFolder
from otelconv.state.position import Position

TICK_SECONDS: Final = 0.19  # A log that is being written is visited this often.
POLL_SECONDS: Final = 2 * TICK_SECONDS  # A quiet log is checked for changes this often.
SCAN_SECONDS_PER_FOLDER: Final = 0.001
MAX_SCAN_SECONDS: Final = 5.0
PRUNE_SECONDS: Final = 60.0
SAVED_RECONCILES: Final = 2000  # Each checkpoint holds all that are open, so past this many they close sooner.
REMEMBERED_RECONCILES: Final = 1 << 15  # These take 1 MiB, where a batch run spends up to 16.
ROUND_BYTES: Final = 384 << 10
MIN_TURN_BYTES: Final = 16 << 10


class Follower:
    """The scheduler. It never waits: call `step` at `next_tick`, and sooner while it is `behind` and can send."""

    def __init__(
        self,
        paths: Sequence[str],
        parse_options: ParseOptions,
        rounds: CheckpointedBatches,
        *,
        state: StateFolder | None,
        include: Collection[str] = (),
        exclude: Collection[str] = (),
        notify: Callable[[str], None],
        max_open: int,
        round_bytes: int = ROUND_BYTES,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        positions = dict(state.positions) if state else {}
        self._facts = FollowerFactStore(state.facts_path if state else TEMPORARY, notify, clock)
        reconciles = state.reconciles if state else None
        self.pipeline = Pipeline(parse_options, rounds, reconciles, self._facts, clock, REMEMBERED_RECONCILES)
        self._unsaved: dict[int, Position | None] = {}  # These positions wait until their facts are written.
        self.next_tick = self._next_poll = self._next_scan = self._next_prune = -math.inf
        self._rounds = rounds
        self._state = state
        self._notify = notify
        self._round_bytes = round_bytes
        self._reconcile_idle = RECONCILE_IDLE_SECONDS
        self._clock = clock
        since_ns = state.created_ns if state else time.time_ns()
        rules = parse_options.rules
        policy = LogPolicy(partial(count_entries, rules=rules), include, exclude, partial(is_envelope, rules=rules))
        self._registry = FileRegistry(positions, max_open, policy.exports)
        self._filter = FileFilter(policy, since_ns)
        state_path = str(state.path) if state else None
        self._watcher = PathWatcher(paths, self._new_group, policy.is_excluded, state_path, notify)
        self._new_groups: set[RotationGroup] = set()
        self._watcher.restore(list(positions.values()))
        self._active: dict[RotationGroup, None] = {}
        self._turns: dict[RotationGroup, None] = {}  # The groups are in the order of their turns.
        self._failing: set[RotationGroup] = set()

    @property
    def behind(self) -> bool:
        return bool(self._turns)

    @property
    def unread_bytes(self) -> int:
        return sum(group.unread_bytes for group in self._active)

    @property
    def behind_since(self) -> float | None:
        return min((group.behind_since for group in self._active if group.behind_since is not None), default=None)

    @property
    def cannot_save(self) -> bool:
        return bool(self._unsaved) or (self._state is not None and self._state.is_failing)

    @property
    def cannot_read(self) -> bool:
        return bool(self._failing)

    def force_scan(self) -> None:
        """Have the next step miss nothing that has been written."""
        self.next_tick = self._next_poll = self._next_scan = -math.inf

    def step(self) -> None:
        now = self._clock()
        self._rounds.wait_for_capacity(0)
        waiting = []
        if now >= self.next_tick:
            self.next_tick = now + TICK_SECONDS
            self._wake(now)
            self._turns.update(self._active)
            waiting = list(self._turns)
        if self._rounds.has_capacity:
            self._close_round(self._take_turns(), self._reconcile_idle)
        # A log that gets no turn must still open its new files, before they can be deleted.
        for group in waiting:
            if group in self._turns:
                self._visit(group, 0, 0)

    def finish(self, *, for_good: bool) -> None:
        """Send the last round. Unless `for_good`, a line without its end stays in the state for the next run."""
        if for_good:
            for group in self._watcher.groups:
                group.finish()
        self._close_round(0, reconcile_idle=0)

    def close(self) -> None:
        self._registry.close_all()
        self.pipeline.correlator.close()

    def _new_group(self, directory: Directory, live_name: str, matched: MatchedPath) -> RotationGroup:
        matcher = RotationMatcher(directory, live_name, matched, self._registry, self._filter, self._notify)
        deduplicator = KlogDeduplicator(live_name, partial(self._watcher.files_of, directory))
        group = RotationGroup(matcher, deduplicator, self._registry, self.pipeline, self._notify)
        self._new_groups.add(group)
        return group

    def _order_runs(self) -> None:
        """Make each newly found log of a container wait until the container's earlier runs have been read."""
        new, self._new_groups = self._new_groups, set()
        containers: dict[Hashable, list[RotationGroup]] = {group.container: [] for group in new if group.container}
        for group in self._watcher.groups if containers else ():
            if group.container in containers:
                containers[group.container].append(group)
        for groups in containers.values():
            runs = oldest_first({group: group.container_log() for group in groups})
            for index, run in enumerate(runs):
                if run in new:
                    run.wait_for(runs[:index])
                    self._watch(runs[:index])

    def _wake(self, now: float) -> None:
        if now >= self._next_scan:
            self._watch(self._watcher.scan())
            self._order_runs()
            pause = self._watcher.scan_cost * SCAN_SECONDS_PER_FOLDER
            self._next_scan = now + min(max(pause, POLL_SECONDS), MAX_SCAN_SECONDS)
            if now >= self._next_prune:
                for group in self._watcher.prune():
                    self._active.pop(group, None)
                    self._turns.pop(group, None)
                    self._failing.discard(group)
                    group.awaited = False
                self._next_prune = now + PRUNE_SECONDS
        elif self._watcher.scan_cost * SCAN_SECONDS_PER_FOLDER > POLL_SECONDS:
            self._watch(self._watcher.scan_likely_folders())
            self._order_runs()
        if now >= self._next_poll:
            active = self._active
            self._watch([each for each in self._watcher.groups if each not in active and each.needs_visit(now)])
            self._next_poll = now + POLL_SECONDS

    def _watch(self, groups: Iterable[RotationGroup]) -> None:
        self._active.update(dict.fromkeys(groups))

    def _take_turns(self) -> int:
        """Share one round's bytes among the logs that are due, round-robin. Return the number of bytes read."""
        left = self._round_bytes
        while self._turns and left > 0:
            share = max(self._round_bytes // len(self._turns), MIN_TURN_BYTES)
            group = next(iter(self._turns))
            del self._turns[group]
            taken = self._visit(group, min(share, left), left)
            left -= taken
            if taken and group.unread_bytes:
                self._turns[group] = None
            elif not group.active:
                del self._active[group]
        return self._round_bytes - left

    def _visit(self, group: RotationGroup, share: int, most: int) -> int:
        try:
            taken = group.visit(share, most, self._clock())
        except OSError as error:
            if group not in self._failing:
                self._notify(f"cannot read {group.matcher.matched.path}: {error.strerror}; trying on")
            self._failing.add(group)
            group.awaited = False  # An unreadable run must not hold back the later ones.
            return 0
        self._failing.discard(group)
        return taken

    def _close_round(self, text_bytes: int, reconcile_idle: float) -> None:
        self._ship(reconcile_idle)
        changed = self._registry.take_changes()
        # An empty round tries again to save, so that a quiet follower notices when the disk has room.
        retries = self.cannot_save and (self._rounds.pending_since is None or not reconcile_idle)
        if not changed and not self._rounds.batches and not retries:
            return
        if self._state is None:
            self._rounds.on_acknowledged(self._facts.commit(), text_bytes)
            return
        positions = self._unsaved | {key: each.checkpoint() if each else None for key, each in changed.items()}
        commit = self.pipeline.correlator.checkpoint(partial(self._state.save, positions))
        if self._facts.is_written:
            self._unsaved = {}
        else:  # After a kill, only reading the text again can bring back the facts that are not on disk.
            self._unsaved, commit = positions, self._facts.commit()
        self._rounds.on_acknowledged(commit, text_bytes)
        factor = 0.5 if self.pipeline.correlator.saved_reconciles > SAVED_RECONCILES else 1.1
        self._reconcile_idle = min(max(self._reconcile_idle * factor, 1.0), RECONCILE_IDLE_SECONDS)

    def _ship(self, reconcile_idle: float) -> None:
        try:
            self.pipeline.ship(reconcile_idle)
        except FactStoreError as error:
            self._facts.move_index_to_memory(error.__cause__)
            self.pipeline.correlator.restart_joins()
            self.pipeline.ship(reconcile_idle)
