"""Pipes, signals and terminals."""

import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.cli.support import ending, line, numbered, started
from tests.peers import wait_until
from tests.receiver import Receiver
from tests.support import clean_environment


def write(process, text):
    process.stdin.write(text)
    process.stdin.flush()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_pipe_streams_and_is_drained_on_sigterm(workers):
    with Receiver() as receiver, started("send", "-", "--endpoint", receiver.url, "--workers", workers) as process:
        write(process, line("first") + b"\tand more\n")
        receiver.wait_until(lambda: receiver.bodies() == ["first\n\tand more"])
        write(process, line("second") + line("last")[:-1])
        process.terminate()
        status, said = ending(process)
    assert (status, receiver.bodies()[1:]) == (0, ["second", "last"])
    assert "acknowledged 3 records" in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_conversion_says_how_far_it_got_and_leaves_no_file(tmp_path, number):
    with started("convert", "-", "-o", tmp_path / "logs.jsonl") as process:
        write(process, numbered(0, 3))
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.iterdir()), "some output")
        process.send_signal(number)
        status, said = ending(process)
    assert status == 128 + number
    assert "Read 3 lines" in said
    assert "interrupted" in said
    assert not any(tmp_path.iterdir())


def test_a_conversion_under_nohup_outlives_its_terminal(tmp_path):
    def as_nohup_does():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with started("convert", "-", "-o", tmp_path / "logs.jsonl", preexec_fn=as_nohup_does) as process:
        write(process, numbered(0, 3))
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.iterdir()), "some output")
        process.send_signal(signal.SIGHUP)
        process.stdin.close()
        assert ending(process)[0] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["logs.jsonl"]


@pytest.mark.parametrize("module", ["click", "isal"])
def test_ctrl_c_while_the_command_is_being_loaded(tmp_path, module):
    (tmp_path / f"{module}.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\n")
    with started("convert", "-", env=clean_environment({"PYTHONPATH": str(tmp_path)})) as process:
        process.stdin.close()
        assert ending(process) == (130, "otelconv: interrupted\n")


def test_ctrl_c_before_the_first_line(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with started("convert", fifo) as process, fifo.open("wb"):
        process.send_signal(signal.SIGINT)
        assert ending(process) == (130, "otelconv: interrupted\n")


def test_an_interrupted_send_goes_on_without_a_gap_or_a_repeat(tmp_path):
    (log := tmp_path / "app.log").write_bytes(numbered(0, 9000, padding=1000))
    with Receiver(delay=0.1) as receiver:
        command = "send", log, "--endpoint", receiver.url, "--state", tmp_path / "state", "--in-flight", 1
        with started(*command) as process:
            receiver.wait_until(lambda: receiver.requests)
            process.send_signal(signal.SIGINT)
            status, said = ending(process)
        assert status == 130
        assert "% of the bytes; the same command goes on from there" in said
        receiver.delay = 0
        with started(*command) as process:
            assert ending(process)[0] == 0
    assert [int(body.split()[0]) for body in receiver.bodies()] == list(range(9000))


@pytest.mark.parametrize("workers", [1, 2])
def test_head_is_quiet(tmp_path, workers):
    (log := tmp_path / "app.log").write_bytes(numbered(0, 20_000))
    with started("convert", log, "--workers", workers, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(10)
        process.stdout.close()
        assert ending(process) == (0, "")


def slow_send(tmp_path, receiver, **options):
    (log := tmp_path / "app.log").write_bytes(numbered(0, 4000, padding=1000))
    return started("send", log, "--endpoint", receiver.url, "--in-flight", 1, **options)


def test_a_terminal_shows_a_bar_and_gets_its_cursor_back(tmp_path):
    screen, terminal = pty.openpty()
    shown = b""
    environment = clean_environment({"TERM": "xterm", "COLUMNS": "100"})
    with Receiver(delay=0.2) as receiver, slow_send(tmp_path, receiver, stderr=terminal, env=environment):
        os.close(terminal)
        with suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    bar, _, summary = shown.decode().rpartition("\x1b[?25h")
    assert "/4.2 MB" in bar
    assert "Read 4,000 lines" in summary


def test_a_pipe_gets_no_bar(tmp_path):
    with Receiver(delay=0.2) as receiver, slow_send(tmp_path, receiver) as process:
        status, said = ending(process)
    assert (status, said[:16]) == (0, "Read 4,000 lines")
    assert "\x1b" not in said
