import gzip
import json
import re
import shlex

import pytest
from rich.cells import cell_len

from tests.support import EXAMPLE_LOGS, run_cli

PLAIN = {"FORCE_COLOR": "", "TTY_COMPATIBLE": "0", "PYTHONIOENCODING": "utf-8"}
COLOURED = {"TTY_COMPATIBLE": "1", "TERM": "xterm", "NO_COLOR": "", "PYTHONIOENCODING": "utf-8"}


def screen(*args, columns=80, env=PLAIN):
    result = run_cli("inspect", *args, env=env | {"COLUMNS": str(columns)})
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()


def findings(*args):
    return json.loads(screen(*args, "--json"))


def entry(message, level="error", **fields):
    return json.dumps({"level": level, "ts": "2031-03-09T07:41:02.000000001Z", "msg": message, **fields}) + "\n"


@pytest.mark.parametrize("columns", [80, 120])
def test_the_screen_fits_and_leads_to_the_failed_reconcile(columns):
    text = screen(EXAMPLE_LOGS, columns=columns)
    assert max(cell_len(row) for row in text.splitlines() if "otelconv show" not in row) <= columns
    assert "\x1b" not in text
    titles = "Timeline", "Top errors", "Failed reconciles", "Slowest traces", "Busiest controllers", "Sources"
    assert re.findall(f"^({'|'.join(titles)})", text, re.MULTILINE) == list(titles)
    assert re.search(r"staging/catalog\n +persistentvolumeclaims.*\n.*trace d77f48abeff84340aa526e7a64f031e1\n", text)
    assert re.search(
        r"\n  Patch pods +1.30 s  ━+\n    Patch pods .*\n      GuaranteedUpdate etcd3 .*\n        Txn call", text
    )


def test_a_waterfall_places_each_step(tmp_path):
    (tmp_path / "a.log").write_text(
        'I0309 07:41:02.000000 1 trace.go:1] Trace[1]: "Sync" (09-Mar-2031 07:41:01.000) (total time: 1000ms):\n'
        'Trace[1]: ---"Read" 200ms (07:41:01.200)\n'
        'Trace[1]: ---"Write" err:disk full 800ms (07:41:02.000)\n'
        "Trace[1]: [1s] [1s] END\n"
    )
    assert screen(tmp_path / "a.log").partition("Sources")[0].rstrip().splitlines()[-4:] == [
        "  Sync                               1.00 s  ━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━",
        "    Read                             200 ms  ━━━━━━━",
        "    Write                            800 ms         ━━━━━━━━━━━━━━━━━━━━━━━━━━━━",
        "      ✗ disk full",
    ]


def test_errors_are_grouped_and_get_a_trace_id_where_any_has_one(tmp_path):
    trace = "0af7651916cd43dd8448eb211c80319c"
    lines = [entry("Sync failed", error=f'pods "web-{number}" timed out after {number}s') for number in range(50)]
    lines += [entry("Sync failed", error='pods "db" timed out after 1m', trace_id=trace), entry("Other")]
    (tmp_path / "a.log").write_text("".join(lines))
    first, second = findings(tmp_path)["errors"]
    assert (first["count"], first["trace_id"], first["first"]) == (51, trace, "2031-03-09T07:41:02.000000001Z")
    assert (second["count"], second["message"], second["trace_id"]) == (1, "Other", "")


def test_a_source_has_the_samples_of_its_rotated_files(tmp_path):
    (tmp_path / "app.log.1.gz").write_bytes(gzip.compress((entry("old", "info") + "what is this\n").encode()))
    (tmp_path / "app.log").write_text(entry("new", "info") * 2)
    (tmp_path / "node.log").write_text('I0309 07:41:02.000000 1 a.go:1] "Up"\n')
    app, node = findings(tmp_path, "--year", 2030)["sources"]
    assert (app["files"], app["dialects"], app["year"]) == (2, {"json": 3, "plain": 1}, None)
    assert (app["unparsed_share"], app["unparsed_samples"]) == (0.25, ["what is this"])
    assert (node["year"], node["year_basis"], node["unparsed_samples"]) == (2030, "option", [])


def test_of_many_sources_the_notable_are_shown(tmp_path):
    for number in range(40):
        (tmp_path / f"s{number:02}.log").write_text(entry(f"from {number}", "info") * (number + 1))
    (tmp_path / "s00.log").write_text(entry("a", "info") + "what is this\n")
    assert re.findall(r"s(\d\d)\.log", screen(tmp_path)) == ["00", *map(str, range(35, 40))]
    assert len(re.findall(r"s\d\d\.log", screen(tmp_path, "-v"))) == len(findings(tmp_path)["sources"]) == 40


def test_log_text_stays_text(tmp_path):
    text = "[link=a]\x1b]0;b\x07\x9b2J\u202e:smile:[/]"
    fields = {"controller": text, "name": text, "reconcileID": "a6c10c11-69a5-4e00-8000-000000000001"}
    lines = entry(text, error=text, **fields) + entry("long " + "界" * 200, ts="2031-03-09T07:41:03Z", **fields)
    (tmp_path / "[red]\x1b[2J.log").write_text(lines + text + "\n")
    output = re.sub(r"\x1b\[[\d;]+m", "", coloured := screen(tmp_path, columns=120, env=COLOURED))
    assert output != coloured
    assert output.replace("\n", "").isprintable()
    assert r"[link=a]\x1b]0;b\x07\x9b2J\u202e:smile:[/]" in output
    assert max(map(cell_len, output.splitlines())) <= 120
    assert screen(tmp_path, "--json").replace("\n", "").isprintable()


def test_secrets_are_masked(tmp_path):
    (tmp_path / "a.log").write_text(entry("Denied", error="Authorization: Bearer abcdefghij0123456789abcdefghij"))
    (error,) = findings(tmp_path)["errors"]
    assert "Bearer" in error["error"]
    assert "abcdefghij" not in error["error"]


def test_workers_and_converted_files_give_the_same_findings(tmp_path):
    expected = findings(EXAMPLE_LOGS)
    assert findings(EXAMPLE_LOGS, "--workers", 2) == expected
    run_cli("convert", EXAMPLE_LOGS, "-o", tmp_path / "logs.jsonl", "--traces", tmp_path / "traces.jsonl")
    replayed = findings(tmp_path)
    for key in "timeline", "errors", "failed_reconciles", "controllers", "slowest_traces":
        assert replayed[key] == expected[key]
    assert "Slowest traces" in screen(tmp_path)


def test_a_cut_file_is_shown_as_far_as_it_goes(tmp_path):
    packed = gzip.compress("".join(entry(f"line {number}") for number in range(2000)).encode())
    (tmp_path / "a.log.gz").write_bytes(packed[: len(packed) // 2])
    result = run_cli("inspect", tmp_path / "a.log.gz", "--json")
    assert result.returncode == 1
    assert "a.log.gz" in result.stderr
    assert json.loads(result.stdout)["complete"] is False
    assert json.loads(result.stdout)["errors"][0]["count"] > 500


def test_empty_input():
    result = run_cli("inspect", "-")
    assert result.returncode == 0
    assert "0 records" in result.stderr


def test_the_show_command_reads_the_logs_as_inspect_did(tmp_path):
    log = tmp_path / "app.log"
    log.write_text("F0309 07:41:02.000000 1 main.go:9] out of disk\n")
    text = screen(log, "--year=2031", "--timezone=Asia/Tokyo", "--resource=service.name=cart")
    [command] = re.findall("otelconv (show .*)", text)
    assert "2031-03-08T22:41:02.000Z FATAL cart" in run_cli(*shlex.split(command)).stdout.decode()
