"""Options, the environment, exit codes and the summary."""

import re
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from otelconv.cli.group import COMMANDS, otelconv
from otelconv.mapping.document import built_in_files, built_in_roots
from tests.cli.support import line
from tests.receiver import Receiver
from tests.support import EXAMPLE_LOGS, ROOT, decode_logs, run_cli

LOG = EXAMPLE_LOGS / "operator.log"


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_and_the_manual_has_every_option(name):
    assert f"Examples:\n    otelconv {name} " in CliRunner().invoke(otelconv, [name, "--help"]).output
    manual = (ROOT / "docs" / "commands.md").read_text()
    options = [one for one in otelconv.get_command(None, name).params if isinstance(one, click.Option)]
    assert not [flag for one in options for flag in one.opts if not re.search(f"`{flag}[` ]", manual)]


@pytest.mark.parametrize(
    ("words", "offered"),
    [("con", "convert"), ("send --pro", "--protocol"), ("send --protocol g", "grpc"), ("mappings show et", "etcd")],
)
def test_completion(words, offered):
    asked = {"COMP_WORDS": f"otelconv {words}", "COMP_CWORD": str(len(words.split()))}
    assert run_cli(env={"_OTELCONV_COMPLETE": "bash_complete", **asked}).stdout == f"plain,{offered}\n".encode()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["convert", "missing.log"], "missing.log"),
        (["convert", LOG, "--year", "26"], "four digits"),
        (["convert", LOG, "--timezone", "Mars/Base"], "unknown time zone"),
        (["convert", LOG, "--since", "yesterday"], "neither a time"),
        (["convert", LOG, "--resource", "bare"], "KEY=VALUE"),
        (["convert", LOG, "--workers", "2", "--dask", "{receiver}"], "does not go with --workers"),
        (["send", LOG, "--retry-for", "soon"], "not a duration"),
        (["send", LOG, "--rate", "nan"], "rate"),
        (["send", LOG, "--no-logs", "--no-traces"], "nothing to send"),
        (["send", LOG, "--shift-time", "--follow"], "--shift-time"),
        (["send", "-", "--follow", "--health", "127.0.0.1:0"], "--health"),
    ],
)
def test_bad_usage_exits_with_2(receiver, arguments, cause):
    arguments = [receiver.address if argument == "{receiver}" else argument for argument in arguments]
    done = run_cli(*arguments, env={"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url})
    assert (done.returncode, done.stdout, receiver.requests) == (2, b"", [])
    assert cause in done.stderr


def test_the_environment_sets_the_resource_and_options_win():
    environment = {"OTEL_SERVICE_NAME": "named", "OTEL_RESOURCE_ATTRIBUTES": "service.name=other,team=a%2Cb,zone=x"}
    (record,) = decode_logs(run_cli("convert", "-", "--resource", "zone=y", input=line("hi"), env=environment).stdout)
    assert record.resource == {"service.name": "named", "team": "a,b", "zone": "y"}


@pytest.mark.parametrize(
    "dated",
    [b'{"level":"info","ts":"2021-03-09T07:00:00Z","msg":"hi"}\n', b"Log file created at: 2021/03/09 07:00:00\n"],
)
def test_the_summary_names_the_year_that_the_records_got(tmp_path, dated):
    (tmp_path / "app.log").write_bytes(dated + line("hi"))
    said = run_cli("convert", tmp_path).stderr
    assert "to 2021-03-09 07:41:00Z." in said
    assert "Year: 2021 assumed for 1 source, from a full date in the log." in said


def test_the_summary_accounts_for_every_line(tmp_path):
    error = b'E0309 07:41:02.000000       1 main.go:7] "Failed" err=<\n\tcause\n >\n'
    (tmp_path / "app.log").write_bytes(b"a title\n" + line('"Dropped"') + b"\n" + error)
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    said = run_cli("convert", tmp_path, "--year", 2026, "--min-severity", "error").stderr
    assert said.splitlines() == [
        "Read 6 lines from 1 file: 2 records.",
        "  Lines: 3 starting an entry, 2 continuing one, 1 blank.",
        "  Records: 1 unparsed, 1 more left out by the filters.",
        "  Time: 2026-03-09 07:41:00Z to 2026-03-09 07:41:02Z.",
        "  Year: 2026 assumed for 1 source, as --year says.",
        "  1 file skipped: binary (1); -v lists them.",
        "  No spans were written; --traces FILE writes them.",
    ]


def test_a_folder_without_logs(tmp_path):
    done = run_cli("convert", tmp_path)
    assert (done.returncode, done.stderr) == (0, "Found no logs.\n")
    (tmp_path / "picture.png").write_bytes(bytes(range(256)))
    done = run_cli("convert", tmp_path)
    assert done.returncode == 1
    assert "--include" in done.stderr


HEAVY_MODULES = set(
    "grpc h2 urllib3 google rich opentelemetry fsspec distributed multiprocessing asyncio tarfile zipfile ryml "
    "zoneinfo difflib tempfile otelconv.follow otelconv.relay otelconv.inspection otelconv.sources.remote".split()
)


def imported_by(*args):
    command = [sys.executable, "-P", "-X", "importtime", "-m", "otelconv", *args]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.M))
    assert "click" in imported
    return imported


def test_a_small_conversion_imports_nothing_heavy():
    assert not imported_by("convert", LOG) & (HEAVY_MODULES | {"ssl", "sqlite3", "otelconv.transport"})


def test_mappings_that_the_build_has_parsed_need_no_yaml_and_read_the_same():
    def plain(node):
        if node.form == "mapping":
            return [(key.text(), plain(value)) for key, value in node.entries()]
        return list(map(plain, node.items())) if node.form == "sequence" else node.text(may_be_empty=True)

    files = built_in_files()
    roots = built_in_roots(files)
    assert list(map(plain, roots)) == [plain(file.root()) for file in files]
    # A mapping that was edited after the build is parsed at each start, and then has line numbers.
    is_current = all(root.place == root.path for root in roots)
    assert ("yaml" not in imported_by("convert", LOG)) == is_current


def test_a_small_send_imports_nothing_heavy():
    with Receiver() as receiver:
        assert not imported_by("send", LOG, "--endpoint", receiver.url) & HEAVY_MODULES
