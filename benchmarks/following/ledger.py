"""Account for every line that reaches the backend."""

import re
import threading
from array import array
from collections import Counter
from typing import NamedTuple

from benchmarks.following.lines import cut_entries_in, numbers_in
from tests.receiver import OK, Receiver


class Result(NamedTuple):
    lost: int
    invented: int
    cut_entries: int
    repeated: int
    repeated_by_retry: int  # in a request that came again, byte for byte
    repeated_after_kill: int
    furthest_from_kill: int  # of those, the most lines that were delivered from a line's arrival to the kill
    repeated_otherwise: int


class Ledger(Receiver):
    def __init__(self, lines):
        super().__init__(default=self._record)
        self.distinct = 0
        self.delivered_by_life = Counter()  # lines, not counting requests that came again
        self._life_of = array("H", bytes(2 * lines))  # of each line's latest arrival; 0 for none
        self._rank_of = array("I", bytes(4 * lines))  # how many lines that life had delivered before
        self._earliest_repeat = {}  # by life: the lowest rank that a later life sent again
        self._bodies = set()
        self._counts = Counter()
        self._lock = threading.Lock()

    def _record(self, request):
        self.requests.clear()
        life = int(re.search(rb"life-(\d+)", request.body)[1])
        numbers = numbers_in(request.body)
        with self._lock:
            if hash(request.body) in self._bodies:
                self._counts["retry"] += len(numbers)
                return OK
            self._bodies.add(hash(request.body))
            self._counts["cut"] += cut_entries_in(request.body)
            for rank, number in enumerate(numbers, self.delivered_by_life[life]):
                self._arrive(number, life, rank)
            self.delivered_by_life[life] += len(numbers)
        return OK

    def _arrive(self, number, life, rank):
        if not 0 <= number < len(self._life_of):
            self._counts["invented"] += 1
            return
        before = self._life_of[number]
        if not before:
            self.distinct += 1
        elif before == life:
            self._counts["otherwise"] += 1
        else:
            self._counts["kill"] += 1
            # A killed process's last request can arrive after the next one's first.
            killed, killed_rank = min((before, self._rank_of[number]), (life, rank))
            self._earliest_repeat[killed] = min(self._earliest_repeat.get(killed, killed_rank), killed_rank)
        if life >= before:
            self._life_of[number], self._rank_of[number] = life, rank

    def result(self):
        counts = self._counts
        reaches = (self.delivered_by_life[life] - rank for life, rank in self._earliest_repeat.items())
        return Result(
            lost=len(self._life_of) - self.distinct,
            invented=counts["invented"],
            cut_entries=counts["cut"],
            repeated=counts["retry"] + counts["kill"] + counts["otherwise"],
            repeated_by_retry=counts["retry"],
            repeated_after_kill=counts["kill"],
            furthest_from_kill=max(reaches, default=0),
            repeated_otherwise=counts["otherwise"],
        )
