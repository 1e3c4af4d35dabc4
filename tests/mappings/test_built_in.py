import re

import pytest

from otelconv.core import limits
from otelconv.core.rules import ROLES
from otelconv.mapping.document import built_in_files
from otelconv.mapping.examples import run_examples
from otelconv.mapping.loader import SECTIONS
from tests.core.rig import reading
from tests.mappings import reference
from tests.support import ROOT

EXAMPLES = [
    pytest.param(file, number, id=f"{file.name}-{number + 1}")
    for file in built_in_files()
    for number, _ in enumerate(file.root().value().get("examples", ()))
]


@pytest.mark.parametrize(("file", "number"), EXAMPLES)
def test_example(file, number):
    verdict = list(run_examples(file, reading().settings()))[number]
    assert verdict.faults == [], verdict.place


def test_every_mapping_has_a_description_and_examples():
    assert EXAMPLES
    assert [file.name for file in built_in_files() if not {"description", "examples"} <= set(file.root().value())] == []


def test_the_attribute_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run python -m tests.mappings.reference"


@pytest.mark.parametrize(
    ("page", "names"),
    [("mappings.md", [*SECTIONS, *ROLES]), ("records.md", [name for name in dir(limits) if name.isupper()])],
)
def test_the_docs_name_every_section_role_and_limit(page, names):
    named = re.findall(r"`([^`\s]+)`", (ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert set(names) - set(named) == set()
