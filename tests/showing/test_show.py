"""`otelconv show`: order, rendering, and the terminal."""

import json
import os
import pty
import random
import re
import subprocess
import tty

import pytest

from tests.cli.support import ending, line, numbered, started
from tests.support import EXAMPLE_LOGS, run_cli

HOSTILE = "a\x1b]0;title\x07b\x9b2Jc\rd\x08e\u202ef\x7f"


def shown(*args, **options):
    done = run_cli("show", *args, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def on_terminal(*args, **variables):
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "PAGER": "", **variables}
    with started("show", *args, stdout=theirs, env=environment) as process:
        status, said = ending(process)
    os.write(theirs, b"\0")
    text = b""
    while not text.endswith(b"\0"):
        text += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return status, text[:-1].decode(), said


def entry(**fields):
    return json.dumps({"level": "error", "ts": "2026-03-09T07:41:05.25Z", "msg": "Failed", **fields}) + "\n"


@pytest.mark.parametrize("workers", [1, 2])
def test_sources_are_merged_by_time_and_ties_keep_their_order(tmp_path, workers):
    chance = random.Random(2)
    written = [(chance.randrange(20), f"{name} {number}") for name in "abc" for number in range(250)]
    for name in "abc":
        (tmp_path / f"{name}.log").write_bytes(b"".join(line(text, at) for at, text in written if text[0] == name))
    rows = map(json.loads, shown(tmp_path, "--json", "--workers", workers).splitlines())
    assert [row["body"] for row in rows] == [text for _, text in sorted(written, key=lambda pair: pair[0])]


def test_json_has_the_rows_of_convert():
    flat = run_cli("convert", EXAMPLE_LOGS, "--format", "flat").stdout.decode().splitlines()
    assert shown(EXAMPLE_LOGS, "--json").splitlines() == sorted(flat, key=lambda row: json.loads(row)["time"])


def test_a_line_has_time_severity_writer_object_message_attributes_and_caller(tmp_path):
    log = tmp_path / "pods" / "shop_web-0_0123abcd-0000-0000-0000-0123456789ab" / "app" / "0.log"
    log.parent.mkdir(parents=True)
    fields = {
        "pod": {"name": "cart-1", "namespace": "shop"},
        "tries": 2,
        "why": "no room",
        "stacktrace": "f()\n\tf.go:1",
    }
    log.write_text(entry(msg="Failed\nbadly", logger="gc", caller="pkg/gc.go:12", **fields))
    assert shown(tmp_path) == (
        "2026-03-09T07:41:05.250Z ERROR web-0/app  gc: [Pod shop/cart-1] Failed  "
        'pod={"name":"cart-1","namespace":"shop"} tries=2 why="no room"  @ gc.go:12\n'
        "    badly\n    f()\n    \tf.go:1\n"
    )


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_log_text_does_not_act_on_the_terminal(tmp_path, options):
    places = dict.fromkeys(["msg", "logger", "stacktrace", "k8s.object.name", "code.file.path", HOSTILE], HOSTILE)
    (log := tmp_path / "a\x1b[2J.log").write_text(entry(**places, nested={HOSTILE: [HOSTILE]}, more="x\nforged"))
    status, text, _ = on_terminal(log, *options, NO_COLOR="1")
    assert status == 0 and text.replace("\n", "").isprintable() and "\nforged" not in text
    assert json.loads(text)["body"] == HOSTILE if options else r"a\x1b]0;title\x07b\x9b2Jc\rd\x08e\u202ef\x7f" in text


def test_colour_is_for_terminals_and_adds_nothing_else(tmp_path):
    (log := tmp_path / "a.log").write_text(entry(n=1))
    plain, coloured = shown(log), on_terminal(log)[1]
    assert "\x1b[1;31mERROR" in coloured and re.sub(r"\x1b\[[\d;]+m", "", coloured) == plain
    assert on_terminal(log, NO_COLOR="1")[1] == on_terminal(log, "--color", "never")[1] == plain
    assert shown(log, "--color", "always") == coloured


def test_only_a_terminal_gets_the_pager(tmp_path):
    (log := tmp_path / "a.log").write_text(entry())
    assert on_terminal(log, PAGER="sed s/^/paged:/")[1].startswith("paged:")
    assert "paged:" not in on_terminal(log, "--no-pager", PAGER="sed s/^/paged:/")[1]
    assert "paged:" not in shown(log, env={"PAGER": "sed s/^/paged:/"})
    status, _, said = on_terminal(log, PAGER=str(tmp_path / "absent"))
    assert status == 1 and "cannot run the pager" in said


def test_a_reader_may_stop_early(tmp_path):
    (log := tmp_path / "a.log").write_bytes(numbered(0, 500, padding=2000))
    with started("show", log, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert ending(process) == (0, "")
    assert on_terminal(log, PAGER="true")[0] == 0


def test_what_could_be_read_is_shown_before_the_failure(tmp_path):
    (tmp_path / "a.log").write_text(entry())
    (tmp_path / "b.log.gz").write_bytes(b"\x1f\x8b\x08\0\0\0\0\0\0\0broken")
    done = run_cli("show", tmp_path / "a.log", tmp_path / "b.log.gz")
    assert done.returncode == 1 and b"Failed" in done.stdout and "b.log.gz" in done.stderr
