import gzip
import pickle
import subprocess
import sys

import pytest

from otelconv.batch import Batch
from otelconv.formats.encodings import RequestEncoding, halve
from tests.formats.samples import bodies_of, log_batch, numbered, span_batch
from tests.receiver import REQUESTS, items_of, parse_otlp_json


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("json", [False, True])
def test_a_large_request_is_cut_below_a_million_bytes(json, compression):
    bodies = numbered(0, 2500, padding=1000)
    encoding = pickle.loads(pickle.dumps(RequestEncoding(json, compression)))
    batches = encoding.encode(log_batch(bodies))
    sizes = [len(gzip.decompress(batch.body) if compression else batch.body) for batch in batches]
    assert max(sizes) < 1_000_000
    assert sizes == [encoding.size(batch) for batch in batches]
    assert sum(batch.count for batch in batches) == len(bodies)
    assert bodies_of(map(encoding.decode, batches)) == bodies


def test_a_request_that_grows_too_large_as_json_is_cut():
    request = log_batch(["\x01" * 1000] * 300)
    assert len(request.body) < RequestEncoding(json=True).request_bytes
    lines = [batch.body for batch in RequestEncoding(json=True, framed=True).encode(request)]
    assert len(lines) == 2
    assert all(len(line) < 1_000_000 and line.count(b"\n") == 1 and line.endswith(b"\n") for line in lines)
    assert sum(len(items_of(parse_otlp_json(line, "logs"))) for line in lines) == 300


def test_one_oversized_foreign_record_is_not_lost():
    batches = RequestEncoding().encode(log_batch(["before", "x" * 1_500_000, "after"]))
    assert [len(body) for body in bodies_of(batches)] == [6, 1_500_000, 5]


def test_halves_keep_each_record_with_its_resource_and_scope():
    request = REQUESTS["logs"]()
    for resource, sizes in (("a", [1, 0, 3]), ("b", []), ("c", [2, 1])):
        group = request.resource_logs.add(schema_url=resource)
        for index, size in enumerate(sizes):
            scope = group.scope_logs.add(scope={"name": str(index)})
            for number in range(size):
                scope.log_records.add(flags=number)

    def outline(batch):
        groups = REQUESTS["logs"].FromString(batch.body).resource_logs
        return [
            (group.schema_url, scope.scope.name, [record.flags for record in scope.log_records])
            for group in groups
            for scope in group.scope_logs
        ]

    first, second = halve(Batch("logs", request.SerializeToString(), 7))
    assert (first.count, outline(first)) == (3, [("a", "0", [0]), ("a", "2", [0, 1])])
    assert (second.count, outline(second)) == (4, [("a", "2", [2]), ("c", "0", [0, 1]), ("c", "1", [0])])


def test_spans_are_halved_too():
    assert halve(span_batch("abc")) == [span_batch("a"), span_batch("bc")]


def test_a_request_that_a_strict_parser_refuses_is_halved_too():
    sound = log_batch(["a?b", "c"])
    halves = halve(Batch("logs", sound.body.replace(b"a?b", b"a\xffb"), 2))
    assert [half.body.replace(b"a\xffb", b"a?b") for half in halves] == [half.body for half in halve(sound)]
    assert b"a\xffb" in halves[0].body


@pytest.mark.parametrize("module", ["otelconv.export.file", "otelconv.formats.files", "otelconv.export.otlp"])
def test_heavy_libraries_are_not_imported_up_front(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert module in loaded
    assert not {"google.protobuf", "urllib3", "grpc", "h2"} & set(loaded)
