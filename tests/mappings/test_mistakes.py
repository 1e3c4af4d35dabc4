"""Each file in broken/ makes one mistake, and marks the line with the reason that must be given."""

from pathlib import Path

import pytest

from otelconv.errors import UsageError
from otelconv.mapping.examples import run_examples
from otelconv.options import ParseOptions

BROKEN = sorted((Path(__file__).parent / "broken").glob("*.yaml"))
MARK = "# error: "


def refusal(path):
    with pytest.raises(UsageError) as caught:
        reading = ParseOptions(mappings=[str(path)])
        list(run_examples(reading.own_mappings[0], reading.settings()))
    return str(caught.value)


def test_there_are_broken_files():
    assert BROKEN


@pytest.mark.parametrize("path", BROKEN, ids=lambda path: path.stem)
def test_a_mistake_is_reported_with_file_line_and_reason(path):
    ((number, line),) = [item for item in enumerate(path.read_text().splitlines(), 1) if MARK in item[1]]
    assert refusal(path).startswith(f"{path}:{number}: {line.partition(MARK)[2]}")


def test_a_file_that_is_no_text(tmp_path):
    (path := tmp_path / "binary.yaml").write_bytes(b"keys: \xff\0")
    assert refusal(path).startswith(f"{path}:1: not valid YAML")


def test_a_missing_file_and_an_empty_folder(tmp_path):
    assert str(tmp_path / "gone.yaml") in refusal(tmp_path / "gone.yaml")
    assert refusal(tmp_path) == f"{tmp_path} holds no .yaml file"


def test_too_many_conditions(tmp_path):
    for number in range(61):
        (tmp_path / f"{number}.yaml").write_text("when: {keys: [a]}")
    assert "mappings have a `when`" in refusal(tmp_path)
