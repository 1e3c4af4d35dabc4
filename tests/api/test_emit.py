import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor, InMemoryLogRecordExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

import otelconv
from tests.api.test_calls import numbered_lines
from tests.support import EXAMPLE_LOGS


class SlowExporter(InMemoryLogRecordExporter):
    def export(self, batch):
        time.sleep(0.002)
        return super().export(batch)


def pipeline(**queue):
    exporter = SlowExporter()
    provider = LoggerProvider(Resource({"service.name": "caller", "service.version": "1", "team": "a"}))
    provider.add_log_record_processor(BatchLogRecordProcessor(exporter, **queue))
    return provider, exporter


def test_each_record_keeps_its_own_writer_scope_and_trace():
    provider, exporter = pipeline()
    with TracerProvider().get_tracer("caller").start_as_current_span("import"):
        otelconv.emit(EXAMPLE_LOGS, provider=provider)
    for got, record in zip(exporter.get_finished_logs(), otelconv.records(EXAMPLE_LOGS), strict=True):
        log = got.log_record
        assert dict(got.resource.attributes) == {"team": "a", **record.resource}
        assert got.instrumentation_scope.name == record.scope
        assert (log.timestamp, log.severity_number.value, log.body) == (record.time_ns, record.severity, record.body)
        assert (log.trace_id, log.span_id) == (int(record.trace_id or "0", 16), int(record.span_id or "0", 16))
        assert json.loads(json.dumps(dict(log.attributes))) == record.attributes
    provider.shutdown()


@pytest.mark.parametrize(("lines", "queue"), [(2500, {}), (200, {"max_queue_size": 8, "max_export_batch_size": 4})])
def test_no_record_is_dropped_by_a_full_queue(tmp_path, lines, queue):
    (tmp_path / "a.log").write_bytes(numbered_lines(lines))
    provider, exporter = pipeline(**queue)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: otelconv.emit(tmp_path / "a.log", provider=provider), range(3)))
    numbers = [got.log_record.attributes["number"] for got in exporter.get_finished_logs()]
    assert sorted(numbers) == sorted(list(range(lines)) * 3)
    provider.shutdown()


def test_no_attribute_is_dropped(tmp_path):
    fields = {f"key{number}": number for number in range(300)}
    (tmp_path / "a.log").write_text(json.dumps({"level": "info", "msg": "wide", **fields}))
    provider, exporter = pipeline()
    otelconv.emit(tmp_path / "a.log", provider=provider)
    (got,) = exporter.get_finished_logs()
    assert fields.items() <= dict(got.log_record.attributes).items()
    provider.shutdown()


def test_a_provider_that_is_shut_down_is_an_error():
    provider, _ = pipeline()
    provider.shutdown()
    with pytest.raises(otelconv.OtelconvError, match="shut down"):
        otelconv.emit(EXAMPLE_LOGS / "operator.log", provider=provider)
