"""`send --state` without --follow."""

import gzip
import json
import shlex
import threading
from pathlib import Path

import pytest

import otelconv
from otelconv.errors import UsageError
from tests.cli.support import ending, line, numbered, numbers, started
from tests.correlation.requests import block, reconciled, trace_id
from tests.receiver import OK, Receiver
from tests.support import run_cli


class Rig(Receiver):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.log = folder, folder / "app.log"

    @property
    def command(self):
        return "send", self.folder, "--endpoint", self.url, "--state", self.folder / "state"

    def send(self, *options, status=0):
        """Only this run's requests are kept."""
        self.requests.clear()
        done = run_cli(*self.command, *options)
        assert done.returncode == status, done.stderr
        return done.stderr

    def append(self, text):
        with self.log.open("ab") as file:
            file.write(text)


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def test_a_finished_run_sends_nothing_again_and_a_grown_file_the_rest(rig):
    rig.append(numbered(0, 5))
    (rig.folder / "old.log.gz").write_bytes(gzip.compress(numbered(100, 102)))
    rig.send()
    assert numbers(rig) == [0, 1, 2, 3, 4, 100, 101]
    assert "Nothing new: as the state folder says, earlier runs have sent all of 2 files" in rig.send()
    assert not rig.requests
    rig.append(numbered(5, 7))
    assert "Read 2 lines from 1 file" in rig.send()
    assert numbers(rig) == [5, 6]
    rig.append(numbered(7, 8))
    rig.log.rename(rig.folder / "app.log.1")
    rig.append(numbered(8, 9))
    rig.send()
    assert numbers(rig) == [7, 8]


def test_a_line_that_was_sent_half_written_is_sent_again_whole(rig):
    rig.append(line("first") + line("second hal")[:-1])
    rig.send()
    assert rig.bodies() == ["first", "second hal"]
    rig.send()
    assert rig.bodies() == []
    rig.append(b"f\n" + line("third")[:-1])
    rig.send()
    assert rig.bodies() == ["second half", "third"]
    rig.append(b"\n" + line("fourth"))
    rig.send()
    assert rig.bodies() == ["fourth"]


def test_after_an_outage_of_the_last_spans_only_they_are_sent_again(rig):
    rig.append(f"{reconciled(1, 1, 2)}\n".encode())
    rig.send()
    rig.append(f"{reconciled(2, 3, 4)}\n".encode())
    (rig.folder / "other.log").write_text(f"{block(3, 5, 6)}\n")
    rig.default = lambda request: 503 if request.signal == "traces" else OK
    rig.send("--retry-for", "1s", status=1)
    assert len(rig.bodies()) == 3
    rig.default = OK
    rig.send()
    assert (rig.bodies(), sorted(span.trace_id.hex() for span in rig.spans())) == ([], [trace_id(2), trace_id(3)])
    rig.send()
    assert not rig.requests


def test_a_reconcile_that_goes_on_in_the_next_run_gets_a_span_with_another_id(rig):
    spans = []
    for second in 1, 2:
        fields = {"controller": "cache", "reconcileID": "67d215d3-641d-444f-a045-e4c1d5e0e373"}
        rig.append(json.dumps({"level": "info", "ts": 1773049230 + second, "msg": "Step", **fields}).encode() + b"\n")
        rig.send()
        spans += rig.spans()
    first, second = spans
    assert first.trace_id == second.trace_id
    assert first.span_id != second.span_id


def test_a_part_that_could_not_be_read_is_not_skipped_later(rig):
    whole = gzip.compress(numbered(0, 3000))
    (rig.folder / "app.log.1.gz").write_bytes(whole[: len(whole) // 2])
    rig.append(numbered(3000, 3002))
    for _ in range(2):
        assert "app.log.1.gz" in rig.send(status=1)
    (rig.folder / "app.log.1.gz").write_bytes(whole)
    rig.send()
    assert numbers(rig)[-1000:] == list(range(2002, 3002))


def test_a_state_of_one_signal_does_not_serve_both(rig):
    rig.append(numbered(0, 2))
    rig.send("--no-logs")
    assert "--no-logs" in rig.send(status=2)


@pytest.mark.parametrize(
    ("first", "wider", "named"),
    [
        ("--since 2001-03-09T07:00:00.5Z", "--since 2001-03-09T07:00Z", "--since 2001-03-09T07:00:01Z"),
        ("--until 2090-01-01 --since 2001-01-01", "--since 2001-01-01", "--until 2090-01-01T00:00:00Z"),
        ("--min-severity error", "--min-severity warn", "--min-severity error"),
        ("--where body~0 --where body!=x", "--where body!=x --where body~1", "--where 'body~0'"),
    ],
)
def test_a_run_that_would_skip_what_a_filter_left_out_is_refused(rig, first, wider, named):
    rig.append(numbered(0, 2))
    rig.send(*first.split())
    assert f"was used with {named}, and" in rig.send(*wider.split(), status=2)
    assert "Nothing new" in rig.send(*first.split(), *shlex.split(named))


def test_a_batch_run_names_the_option_with_which_it_goes_on_to_another_endpoint(rig):
    rig.append(numbered(0, 2))
    rig.send("--min-severity", "info")
    rig.append(numbered(2, 4))
    with Receiver() as other:
        assert "add --resume-anyway" in rig.send("--endpoint", other.url, status=2)
        notice = rig.send("--endpoint", other.url, "--resume-anyway")
        assert f"not to {other.url} and was used with --min-severity info; going on" in notice
        assert "going on" not in rig.send("--endpoint", other.url)
    assert numbers(other) == [2, 3]


def test_the_api_resumes_as_the_command_does(rig):
    def send(**options):
        return otelconv.send(rig.log, endpoint=rig.url, state=rig.folder / "state", **options).records

    rig.append(numbered(0, 2))
    rig.send("--no-traces")
    rig.append(numbered(2, 5))
    with pytest.raises(UsageError, match="--no-traces"):
        send()
    assert (send(resume_anyway=True), send()) == (3, 0)
    assert numbers(rig) == [0, 1, 2, 3, 4]


def test_filters_may_tighten_as_an_age_does(rig):
    rig.append(numbered(0, 2))
    rig.send("--min-severity", "trace")
    for number in 2, 3:
        rig.append(numbered(number, number + 1))
        assert ("going on" in rig.send("--since", "9000d")) == (number == 2)
        assert numbers(rig) == [number]


def test_a_filter_does_not_bind_the_folder_if_its_run_got_nowhere(rig):
    rig.append(numbered(0, 2))
    rig.default = 401
    rig.send("--min-severity", "info", status=1)
    rig.default = OK
    rig.send()
    assert numbers(rig) == [0, 1]


def test_converted_files_are_sent_once(rig):
    run_cli("convert", "-", "-o", rig.folder / "logs.jsonl", input=numbered(0, 3))
    rig.send()
    assert numbers(rig) == [0, 1, 2]
    assert "Nothing new" in rig.send()


@pytest.mark.parametrize(("name", "workers"), [("app.log", 2), ("app.log.gz", 1)])
def test_a_killed_run_goes_on_and_leaves_no_worker(rig, name, workers):
    text = numbered(0, 12_000, padding=1000)
    (rig.folder / name).write_bytes(gzip.compress(text, 1) if name.endswith(".gz") else text)
    stalled, killed = threading.Event(), threading.Event()

    def stall_in_the_second_task(request):
        if int(request.items[0].body.string_value.split()[0]) > 6000:
            stalled.set()
            killed.wait(30)
            return 503
        return OK

    rig.default = stall_in_the_second_task
    with started(*rig.command, "--workers", workers, "--in-flight", 1) as process:
        assert stalled.wait(30)
        pids = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        process.kill()
        killed.set()
        # Standard error ends only when every worker has.
        assert ending(process) == (-9, "")
    assert len(pids) == (workers if workers > 1 else 0)
    before, rig.default = numbers(rig), OK
    rig.send()
    after = sorted(numbers(rig))
    assert after == list(range(after[0], 12_000))
    assert 3000 < after[0] <= max(before) + 1
