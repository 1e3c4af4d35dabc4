"""`otelconv send --follow` as a process."""

import gzip
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.correlation.requests import reconciled, trace_id
from tests.follow.rig import append, entries, entry, numbered
from tests.receiver import Receiver


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def sending(logs, receiver):
    """Runs the command with its standard error and its state inside the folder that it reads."""

    @contextmanager
    def sending(*options, path=logs):
        command = [sys.executable, "-m", "otelconv", "send", path, "--endpoint", receiver.url, *options]
        with (logs / "own.log").open("wb") as stderr, subprocess.Popen(command, stderr=stderr, env={}) as process:
            try:
                yield process
            except BaseException:
                process.kill()
                raise
        assert process.returncode in (0, -signal.SIGKILL), (logs / "own.log").read_text()

    return sending


def test_a_backfill_a_follower_and_a_last_batch_run_continue_each_other(logs, receiver, sending):
    state = f"--state={logs}/state"
    append(logs / "app.log.1.gz", gzip.compress(entries(numbered(0, 100))))
    append(logs / "app.log", entries(numbered(100, 200)))
    with sending(state):
        pass
    append(logs / "app.log", entries(numbered(200, 300)))
    (logs / "app.log.1.gz").rename(logs / "app.log.2.gz")
    (logs / "app.log").rename(logs / "app.log.1")
    append(logs / "app.log", entries(numbered(300, 400)) + entry("half")[:-1])

    with sending(state, "--follow") as process:
        receiver.wait_until(lambda: "line 399" in receiver.bodies())
        process.terminate()
    append(logs / "app.log", b" and half\n")
    with sending(state):
        pass
    assert receiver.bodies() == [*numbered(0, 400), "half and half"]


def test_a_refused_batch_is_replayed_and_the_complaint_is_not_read_as_a_log(logs, receiver, sending):
    receiver.script.append(400)
    append(logs / "app.log", entry("refused at first"))
    with sending(f"--state={logs}/state", "--follow") as process:
        receiver.wait_until(lambda: receiver.requests)
        process.terminate()
    assert "400" in (logs / "own.log").read_text()
    assert receiver.bodies() == []
    append(logs / "app.log", entry("accepted"))
    with sending(f"--state={logs}/state", "--follow") as process:
        receiver.wait_until(receiver.bodies)
        process.terminate()
    assert f"otelconv send {logs}/state/refused" in (logs / "own.log").read_text()
    with sending(path=logs / "state" / "refused"):
        pass
    assert receiver.bodies() == ["accepted", "refused at first"]


def test_what_was_not_acknowledged_at_a_kill_is_sent_by_the_next_run(logs, receiver, sending):
    append(logs / "app.log", entry("acknowledged"))
    with sending(f"--state={logs}/state", "--follow") as process:
        receiver.wait_until(receiver.bodies)
        receiver.default = 503
        append(logs / "app.log", entry("in flight"))
        receiver.wait_until(lambda: len(receiver.requests) > 1)
        process.kill()
    receiver.default = 200
    with sending(f"--state={logs}/state", "--follow") as process:
        receiver.wait_until(lambda: len(receiver.bodies()) > 1)
        process.terminate()
    assert receiver.bodies() == ["acknowledged", "in flight"]


def test_a_new_endpoint_gets_the_rest_and_the_spans_that_waited(logs, receiver, sending):
    state = f"--state={logs}/state"
    append(logs / "app.log", f"{reconciled(1, 1, 2)}\n".encode() + entry("before"))
    with Receiver() as old, sending(state, "--follow", f"--endpoint={old.url}", "--where=body!=x") as process:
        old.wait_until(lambda: "before" in old.bodies())
        # A round is sent only once the one before it is saved.
        old.default = 503
        append(logs / "app.log", entry("unacknowledged"))
        old.wait_until(lambda: any(b"unacknowledged" in request.body for request in old.requests))
        process.kill()
    notices = []
    for message in "after", "after a restart":
        append(logs / "app.log", entry(message))
        with sending(state, "--follow") as process:
            receiver.wait_until(lambda message=message: message in receiver.bodies())
            process.terminate()
        notices.append((logs / "own.log").read_text().count("going on from its positions"))
    assert receiver.bodies() == ["unacknowledged", "after", "after a restart"]
    assert [span.trace_id.hex() for span in receiver.spans()] == [trace_id(1)]
    assert notices == [1, 0]
