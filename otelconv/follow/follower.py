"""One step of following: look for changes, give each busy log a turn, and send what that gave as a round."""

import math
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import partial
from typing import Final

from otelconv.core.probe import count_entries
from otelconv.follow.batches import CheckpointedBatches
from otelconv.follow.directory import Directory
from otelconv.follow.file_filter import FileFilter, MatchedPath
from otelconv.follow.finder import PathWatcher
from otelconv.follow.repeats import Repeats
from otelconv.follow.rotation_group import RotationGroup
from otelconv.follow.rotation_matcher import RotationMatcher
from otelconv.follow.tracked_file import FileRegistry
from otelconv.options import ParseOptions
from otelconv.pipeline import RECONCILE_IDLE_SECONDS, Pipeline
from otelconv.sources.policy import LogPolicy
from otelconv.sources.restarts import oldest_first
from otelconv.state import StateFolder

TICK_SECONDS: Final = 0.19  # between visits to a log that is being written
POLL_SECONDS: Final = 2 * TICK_SECONDS  # between looks at a quiet one
SCAN_SECONDS_PER_FOLDER: Final = 0.001
MAX_SCAN_SECONDS: Final = 5.0
PRUNE_SECONDS: Final = 60.0
SAVED_RECONCILES: Final = 2000  # Each checkpoint holds all that are open, so past this many they close sooner.
ROUND_BYTES: Final = 512 << 10
MIN_TURN_BYTES: Final = 16 << 10


class Follower:
    """Never waits. Its driver calls `step` at `next_tick`, and before that whenever it is `behind` and has room."""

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
        positions = state.positions if state else {}
        self.pipeline = Pipeline(parse_options, rounds, state.reconciles if state else None)
        self.next_tick = self._next_poll = self._next_scan = self._next_prune = -math.inf
        self._rounds = rounds
        self._state = state
        self._notify = notify
        self._round_bytes = round_bytes
        self._reconcile_idle = RECONCILE_IDLE_SECONDS
        self._clock = clock
        self._register = FileRegistry(positions, max_open)
        since_ns = state.created_ns if state else time.time_ns()
        policy = LogPolicy(partial(count_entries, rules=parse_options.rules), include, exclude)
        self._admission = FileFilter(policy, since_ns)
        state_path = str(state.path) if state else None
        self._finder = PathWatcher(paths, self._new_family, policy.is_excluded, state_path, notify)
        self._new_groups: set[RotationGroup] = set()
        self._finder.restore(list(positions.values()))
        self._watchful: dict[RotationGroup, None] = {}
        self._turns: dict[RotationGroup, None] = {}  # in the order in which they are due
        self._failing: set[RotationGroup] = set()

    @property
    def behind(self) -> bool:
        return bool(self._turns)

    @property
    def unread_bytes(self) -> int:
        return sum(family.unread_bytes for family in self._watchful)

    @property
    def behind_since(self) -> float | None:
        return min((family.behind_since for family in self._watchful if family.behind_since is not None), default=None)

    def look_everywhere(self) -> None:
        """Have the next step miss nothing that has been written."""
        self.next_tick = self._next_poll = self._next_scan = -math.inf

    def step(self) -> None:
        now = self._clock()
        self._rounds.wait_for_room(0)
        waiting = []
        if now >= self.next_tick:
            self.next_tick = now + TICK_SECONDS
            self._wake(now)
            self._turns.update(self._watchful)
            waiting = list(self._turns)
        if self._rounds.has_room:
            self._close_round(self._take_turns(), self._reconcile_idle)
        # One that gets no turn must still open its new files, before they can be deleted.
        for family in waiting:
            if family in self._turns:
                self._visit(family, 0, 0)

    def finish(self, *, for_good: bool) -> None:
        """Send the last round. Unless `for_good`, a line without its end stays in the state for the next run."""
        if for_good:
            for family in self._finder.families:
                family.finish()
        self._close_round(0, reconcile_idle=0)

    def close(self) -> None:
        self._register.close_all()

    def _new_family(self, directory: Directory, live_name: str, route: MatchedPath) -> RotationGroup:
        placement = RotationMatcher(directory, live_name, route, self._register, self._admission, self._notify)
        repeats = Repeats(live_name, partial(self._finder.tracks_of, directory))
        group = RotationGroup(placement, repeats, self._register, self.pipeline, self._notify)
        self._new_groups.add(group)
        return group

    def _order_runs(self) -> None:
        """Make each newly found log of a container wait until the container's earlier runs have been read."""
        new, self._new_groups = self._new_groups, set()
        containers: dict[Hashable, list[RotationGroup]] = {group.container: [] for group in new if group.container}
        for group in self._finder.families if containers else ():
            if group.container in containers:
                containers[group.container].append(group)
        for groups in containers.values():
            runs = oldest_first({group: group.container_run() for group in groups})
            for index, run in enumerate(runs):
                if run in new:
                    run.wait_for(runs[:index])
                    self._watch(runs[:index])

    def _wake(self, now: float) -> None:
        if now >= self._next_scan:
            self._watch(self._finder.scan())
            self._order_runs()
            pause = self._finder.scan_cost * SCAN_SECONDS_PER_FOLDER
            self._next_scan = now + min(max(pause, POLL_SECONDS), MAX_SCAN_SECONDS)
            if now >= self._next_prune:
                for family in self._finder.prune():
                    self._watchful.pop(family, None)
                    self._turns.pop(family, None)
                    self._failing.discard(family)
                    family.awaited = False
                self._next_prune = now + PRUNE_SECONDS
        if now >= self._next_poll:
            watchful = self._watchful
            self._watch([each for each in self._finder.families if each not in watchful and each.needs_visit(now)])
            self._next_poll = now + POLL_SECONDS

    def _watch(self, families: Iterable[RotationGroup]) -> None:
        self._watchful.update(dict.fromkeys(families))

    def _take_turns(self) -> int:
        left = self._round_bytes
        while self._turns and left > 0:
            share = max(self._round_bytes // len(self._turns), MIN_TURN_BYTES)
            family = next(iter(self._turns))
            del self._turns[family]
            taken = self._visit(family, min(share, left), left)
            left -= taken
            if taken and family.unread_bytes:
                self._turns[family] = None
            elif not family.watchful:
                del self._watchful[family]
        return self._round_bytes - left

    def _visit(self, family: RotationGroup, share: int, most: int) -> int:
        try:
            taken = family.visit(share, most, self._clock())
        except OSError as error:
            if family not in self._failing:
                self._notify(f"cannot read {family.placement.route.path}: {error.strerror}; trying on")
            self._failing.add(family)
            family.awaited = False  # An unreadable run must not hold back the later ones.
            return 0
        self._failing.discard(family)
        return taken

    def _close_round(self, text_bytes: int, reconcile_idle: float) -> None:
        self.pipeline.ship(reconcile_idle)
        changed = self._register.take_changes()
        if not changed and not self._rounds.has_batches:
            return
        if self._state is None:
            self._rounds.mark(lambda: None, text_bytes)
        else:
            positions = {key: None if track is None else track.checkpoint() for key, track in changed.items()}
            reconciles = self.pipeline.snapshot()
            self._rounds.mark(partial(self._state.save, positions, reconciles), text_bytes)
            factor = 0.5 if len(reconciles["open"]) > SAVED_RECONCILES else 1.1
            self._reconcile_idle = min(max(self._reconcile_idle * factor, 1.0), RECONCILE_IDLE_SECONDS)
