"""A line that is cut inside a secret leaves that secret in no state file, and its rest in no output."""

import json
import random

import pytest

from otelconv.core.redaction.checkpoints import REREAD_FROM
from otelconv.pipeline import Pipeline
from otelconv.sources.model import ResourceHint
from tests.core.rig import FILE_TIME, Collected, convert, reading
from tests.core.samples import CRI, wrapped
from tests.follow.rig import Rig
from tests.planted import planted
from tests.receiver import Receiver
from tests.support import run_cli

ENTRIES = planted(seed=2)
SAMPLE = random.Random(2).sample(ENTRIES, 6)


def halves(entry, wrapper):
    """The log up to the middle of the secret, and the rest of it."""
    if wrapper == "pieces":
        start, rest = halves(entry, "cri")
        before, _, line = start.rpartition(b"\n")
        return before + b"\n" * bool(before) + line.replace(b" F ", b" P ", 1) + b"\n", CRI.encode() + rest
    log = ((wrapped(wrapper, entry.text) if wrapper else entry.text) + "\n").encode()
    cut = log.index(entry.secret.encode()) + 12
    return log[:cut], log[cut:]


def shows_rest(entry, output):
    """Where a line has to go out without its end, the start of a secret may be too short to be known as one."""
    return entry.secret[12:].encode() in output


def shows(entry, output):
    return entry.secret[:12].encode() in output or shows_rest(entry, output)


@pytest.mark.parametrize("wrapper", ["", "cri", "pieces", "docker", "journal", "journal json"])
def test_a_checkpoint_holds_no_secret_and_loses_nothing(wrapper):
    for entry in ENTRIES:
        start, rest = halves(entry, wrapper)
        for file_is_there in True, False:
            pipeline = Pipeline(reading(), result := Collected())
            converter = pipeline.start(ResourceHint("app"), "logs/app.log", start + rest, b"", FILE_TIME)
            pipeline.feed(converter, start)
            checkpoint = converter.checkpoint()
            assert not shows(entry, json.dumps(checkpoint).encode()), entry.place
            if file_is_there:
                checkpoint = pipeline.reread(checkpoint, start[checkpoint[REREAD_FROM] :])
            pipeline.feed(converter := pipeline.resume(checkpoint), rest)
            converter.finish()
            pipeline.ship(0)
            assert not shows(entry, b"".join(result.bodies("logs"))), entry.place
            assert not file_is_there or result.content() == convert(start + rest).content(), entry.place


def stored_in(state):
    return b"".join(file.read_bytes() for file in state.iterdir() if file.is_file())


@pytest.mark.parametrize("wrapper", ["", "pieces"])
@pytest.mark.parametrize("waits", [False, True], ids=["restarted", "abandoned"])
def test_a_follower(tmp_path, wrapper, waits):
    for number, entry in enumerate(SAMPLE):
        state, log = tmp_path / f"state{number}", tmp_path / f"{number}.log"
        start, rest = halves(entry, wrapper)
        log.write_bytes(start)
        with Rig(state, log) as rig:
            rig.settle()
            rig.step(100 if waits else 0)
            rig.settle()
            rig.kill()
            assert not shows(entry, stored_in(state)), entry.place
            log.write_bytes(start + rest)
            bodies = rig.start().settle()
            assert not shows_rest(entry, b"".join(request.SerializeToString() for request in rig.backend.requests))
            assert waits or "\n".join(bodies) == "\n".join(convert(start + rest).messages), entry.place


@pytest.mark.parametrize("wrapper", ["", "pieces"])
def test_a_batch_run(tmp_path, wrapper):
    (logs := tmp_path / "logs").mkdir()
    with Receiver() as receiver:
        for written in 1, 2:
            for number, entry in enumerate(ENTRIES):
                (logs / f"{number}.log").write_bytes(b"".join(halves(entry, wrapper)[:written]))
            run_cli("send", *logs.iterdir(), "--endpoint", receiver.url, "--state", tmp_path / "state")
            stored = stored_in(tmp_path / "state")
            sent = b"".join(record.SerializeToString() for record in receiver.records())
            assert [entry.place for entry in ENTRIES if shows(entry, stored) or shows_rest(entry, sent)] == []
        assert len(receiver.records()) >= 2 * len(ENTRIES) - 10
