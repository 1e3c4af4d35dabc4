"""A number fits the role that a mapping gives its key."""

import json

import pytest

from tests.core.rig import ERROR, MS, at, convert, lines, one, said, typed, zap
from tests.support import run_cli


@pytest.fixture
def mapping(tmp_path):
    def written(text):
        (tmp_path / "own.yaml").write_text(text)
        return [str(tmp_path / "own.yaml")]

    return written


@pytest.mark.parametrize(
    ("rule", "attributes"),
    [
        ("{role: error}", {"exception.message": "42"}),
        ("{role: stack}", {"exception.stacktrace": "42"}),
        ("{role: namespace}", {"k8s.namespace.name": "42"}),
        ("{role: object, bare: true}", {"x": 42, "k8s.object.name": "42"}),
        ("{role: node, bare: true}", {"x": 42, "k8s.object.name": "42"}),
        ("{role: controller}", {"x": 42, "controller": "42"}),
        ("{role: client}", {"client.address": "42"}),
        ("{role: duration, unit: s}", {"duration_ms": 42000.0}),
        ("{role: duration}", {"x": 42}),
    ],
)
def test_a_number_gives_the_attributes_of_its_role(mapping, rule, attributes):
    assert typed(said(one(zap(x=42), mappings=mapping(f"keys: {{x: {rule}}}")))) == typed(attributes)


def test_numbers_in_the_header_and_in_a_span(mapping):
    roles = {"a": "message", "b": "logger", "c": "span-start", "d": "span-end", "e": "span-name"}
    text = json.dumps({"keys": {key: {"role": role} for key, role in roles.items()}, "levels": {17: [50]}})
    result = convert(zap(level=50, a=1, b=2, c=1930808462, d=1930808462.5, e=3), mappings=mapping(text))
    (record,), (span,) = result.records, result.spans
    assert (record.body, record.scope, record.severity) == ("1", "2", ERROR)
    assert (span.name, span.start_ns, span.duration_ns) == ("3", at("07:41:02"), 500 * MS)


def test_an_id_is_the_same_as_a_number_and_as_text():
    assert one(zap(reconcileID=17)).trace_id == one(zap(reconcileID="17")).trace_id != ""
    assert one(f"level=info msg=m trace_id={'a' * 32} span_id={'1' * 16}").span_id == "1" * 16


def test_a_count_under_a_built_in_key_stays_a_count():
    fields = {"N": 3, "S": 4, "error": 0}
    assert said(one(zap(**fields))) == fields


def test_inspect_follows_mapped_roles(mapping, tmp_path):
    (own,) = mapping("keys: {loop: {role: controller}, run: {role: reconcile-id}, why: {role: error}}")
    log = tmp_path / "app.log"
    log.write_text(lines(zap(loop="cart", run=1), zap(loop="cart", run=2, level="error", why=503, name="main")))
    found = json.loads(run_cli("inspect", log, "--mapping", own, "--json").stdout)
    (failed,) = found["failed_reconciles"]
    assert (found["reconciles"], failed["controller"], failed["object"], failed["error"]) == (2, "cart", "main", "503")
    assert found["controllers"] == [{"name": "cart", "records": 2, "errors": 1}]
