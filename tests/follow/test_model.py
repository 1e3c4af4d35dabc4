"""Random writes, rotations, outages and kills, in any interleaving. Each entry must arrive whole and exactly once.

The one exception is a round that was in flight at a kill, which the rig sets aside. Every file of a run opens with the
same banner. Set OTELCONV_MODEL_SEEDS for a longer search.
"""

import gzip
import os
import random
from collections import Counter
from itertools import count

import pytest

from tests.follow.rig import Rig, append, entries, entry


class Log:
    """A writer and its rotator. Its methods yield wherever the follower could get a look in."""

    def __init__(self, folder, name, chance, banner):
        self.folder, self.name, self.chance, self.banner = folder, name, chance, banner
        self.path = folder / name
        self.written = []
        self.dated = chance.random() < 0.5
        self._numbers = count()
        self._rest = b""  # of a line that is half written
        self._has_entry = False
        self._create()

    def _create(self):
        append(self.path, entries(self.banner))
        self.written += self.banner
        self._has_entry = False

    def _message(self):
        return f"{self.name} {next(self._numbers)} " + "x" * self.chance.choice([0, 20, 900])

    def end_line(self):
        append(self.path, self._rest)
        self._rest = b""

    def write(self):
        self.end_line()
        messages = [
            self._message() + "." + "\n\tmore" * self.chance.choice([0, 0, 3])
            for _ in range(self.chance.randrange(1, 12))
        ]
        data = entries(messages)
        if self.chance.random() < 0.3:
            messages.append(self._message() + ".")
            last = entry(messages[-1])
            cut = self.chance.randrange(1, len(last))
            data, self._rest = data + last[:cut], last[cut:]
        append(self.path, data)
        self.written += messages
        self._has_entry = True

    def _make_room(self):
        """Return the name for the next rotated file."""
        if not self._has_entry:
            self.write()
        if self.dated:
            return self.folder / f"{self.name}.20260304-{next(self._numbers):06}"
        rotated = {int(path.name.removesuffix(".gz").rpartition(".")[2]): path for path in self._rotated()}
        for number, path in sorted(rotated.items(), reverse=True):
            path.rename(self.folder / f"{self.name}.{number + 1}{'.gz' * (path.suffix == '.gz')}")
            if self.chance.random() < 0.3:
                yield
        return self.folder / f"{self.name}.1"

    def _rotated(self):
        return sorted(self.folder.glob(f"{self.name}.*"))

    def rename(self):
        rotated = yield from self._make_room()
        self.path, live = self.path.rename(rotated), self.path
        yield
        if self.chance.random() < 0.5:
            live.touch()
            yield
            self.write()  # The writer has not reopened its log yet.
        self.end_line()
        self.path = live
        self._create()

    def copytruncate(self):
        rotated = yield from self._make_room()
        data = self.path.read_bytes()
        cut = self.chance.randrange(len(data))
        rotated.write_bytes(data[:cut])
        yield
        append(rotated, data[cut:])
        yield
        os.truncate(self.path, 0)
        yield
        self._has_entry = False
        if not self._rest:
            self._create()

    def compress(self):
        if plain := [path for path in self._rotated() if path.suffix != ".gz"]:
            path = self.chance.choice(plain)
            packed, data = path.with_name(f"{path.name}.gz"), gzip.compress(path.read_bytes())
            unfinished = path.with_name(f"{path.name}.tmp") if self.dated else packed
            cut = self.chance.randrange(len(data))
            unfinished.write_bytes(data[:cut])
            yield
            append(unfinished, data[cut:])
            unfinished.rename(packed)
            yield
            path.unlink()

    def recreate(self):
        if not self._has_entry:
            self.write()
        self.end_line()
        self.path.unlink()
        self._create()


class World:
    def __init__(self, folder, seed):
        self.chance = chance = random.Random(seed)
        (logs := folder / "logs").mkdir()
        (links := folder / "links").mkdir()
        banner = [f"starting {number}" for number in range(chance.choice([0, 2, 120]))]
        self.logs = [Log(logs, f"app{number}.log", chance, banner) for number in range(chance.randrange(1, 4))]
        for log in self.logs:
            (links / log.name).symlink_to(log.path)
            log.write()
        paths = chance.choice([[logs], [logs / "*.log"], [log.path for log in self.logs], [links], [links, logs]])
        self.few_descriptors = chance.random() < 0.25
        self.rig = Rig(
            folder / "state",
            *paths,
            round_bytes=chance.choice([700, 5000, 1 << 20]),
            max_open=1 if self.few_descriptors else 100,
        )
        self.deleted_unread = False  # Only the running follower can still reach some text.

    def meddle(self):
        """Let the follower run, die or come back, or the backend."""
        rig, roll = self.rig, self.chance.random()
        if roll < 0.1:
            rig.backend.up = not rig.backend.up
        elif rig.follower is None:
            if roll < 0.4:
                rig.start()
        elif roll < 0.25 and not self.deleted_unread:
            self.chance.choice([rig.kill, rig.kill_with_a_round_in_flight])()
        elif roll < 0.8:
            for _ in range(self.chance.randrange(1, 3)):
                rig.step(self.chance.choice([0, 0.2, 0.4]))
        elif roll < 0.85 and rig.backend.up:
            rig.settle()
            self.deleted_unread = False

    def act(self):
        log, roll = self.chance.choice(self.logs), self.chance.random()
        if roll < 0.5:
            log.write()
        elif roll < 0.92:
            for _ in self.chance.choice([log.rename, log.copytruncate, log.compress])():
                self.meddle()
        elif self.rig.follower is not None and not self.few_descriptors:
            log.write()
            self.rig.step(0.4)  # It cannot read a file that it never had the chance to open.
            log.recreate()
            self.deleted_unread = True


@pytest.mark.parametrize("seed", range(int(os.environ.get("OTELCONV_MODEL_SEEDS", "60"))))
def test_every_entry_arrives_once(tmp_path, seed):
    world = World(tmp_path, seed)
    with world.rig as rig:
        rig.step()
        for _ in range(35):
            world.act()
            world.meddle()
        for log in world.logs:
            log.end_line()
        rig.backend.up = True
        if rig.follower is None:
            rig.start()
        written = Counter(message for log in world.logs for message in log.written)
        arrived = Counter(rig.settle())
        assert (written - arrived, arrived - written) == ({}, {})

        # Nothing is left over, to come out after a long wait or a restart.
        rig.step(100)
        rig.step(1000)
        rig.kill()
        assert Counter(rig.start().settle()) == written
        assert [notice for notice in rig.notices if "waiting for it" not in notice] == []
