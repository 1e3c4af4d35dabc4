"""`otelconv mappings`, and the worked example of docs/mappings.md."""

import re

import pytest

from tests.support import ROOT, decode_logs, run_cli


@pytest.fixture
def folder(tmp_path):
    """Holds the docs' example as till.yaml."""
    page = (ROOT / "docs" / "mappings.md").read_text(encoding="utf-8")
    (tmp_path / "till.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    return tmp_path


def test_list_names_built_in_and_own_mappings(folder):
    rows = run_cli("mappings", "list", "--mapping", "till.yaml", cwd=folder).stdout.decode().splitlines()
    built_in = sorted(path.stem for path in (ROOT / "mappings").glob("*.yaml"))
    assert [row.split()[0] for row in rows] == [*built_in, "till"]
    assert all(len(row.split()) > 1 for row in rows)


def test_show_prints_the_file():
    assert run_cli("mappings", "show", "etcd").stdout == (ROOT / "mappings" / "etcd.yaml").read_bytes()


def test_show_lists_the_names_when_given_another():
    done = run_cli("mappings", "show", "nothing")
    assert (done.returncode, "controller-runtime" in done.stderr) == (2, True)


def test_the_built_in_examples_pass():
    done = run_cli("mappings", "test")
    assert (done.returncode, done.stdout.endswith(b" examples passed\n")) == (0, True)


def test_the_worked_example_passes_and_converts(folder):
    assert run_cli("mappings", "test", "till.yaml", cwd=folder).stdout == b"2 examples passed\n"
    done = run_cli(
        "convert", "-", "--mapping", "till.yaml", input=b"09.03.2031 07:41:02 <oops> Jam | who=ann\n", cwd=folder
    )
    (record,) = decode_logs(done.stdout)
    assert (record.body, record.severity, record.attributes["user.name"]) == ("Jam", 17, "ann")


def test_a_failing_example_says_where_and_what(tmp_path):
    example = "  - {line: 'level=info msg=up n=1', body: down, attributes: {n: '1', m: 2}, absent: [n]}"
    (tmp_path / "mine.yaml").write_text(f"examples:\n  - {{line: up, body: up}}\n{example}\n")
    done = run_cli("mappings", "test", "mine.yaml", cwd=tmp_path)
    assert (done.returncode, "1 of 2 examples failed" in done.stderr) == (1, True)
    assert done.stdout.decode().splitlines() == [
        "mine.yaml:3: body: expected 'down', got 'up'",
        "mine.yaml:3: attributes.n: expected '1', got 1",
        "mine.yaml:3: attributes.m: expected 2, got none",
        "mine.yaml:3: n: expected none, got 1",
    ]


def test_a_broken_mapping_stops_a_conversion_before_any_output():
    path = ROOT / "tests" / "mappings" / "broken" / "unknown-role.yaml"
    done = run_cli("convert", "-", "--mapping", path, input=b"text\n")
    assert (done.returncode, done.stdout, f"{path}:3: " in done.stderr) == (2, b"", True)
