import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from otelconv.errors import UsageError
from otelconv.telemetry.http_server import HttpResponse, serve_http
from otelconv.telemetry.monitor import monitor, wants_metrics
from otelconv.telemetry.status import StatusSnapshot
from otelconv.transport.target import Address

STATUS = StatusSnapshot(
    read=9,
    delivered=7,
    refused=2,
    unparsed=3,
    retries=4,
    refused_spans=5,
    lag_bytes=500,
    lag_seconds=1.5,
    dropped={"noise": 6},
)
METRICS = {
    "otelconv.records.read": 9,
    "otelconv.records.delivered": 7,
    "otelconv.records.refused": 2,
    "otelconv.spans.refused": 5,
    "otelconv.records.unparsed": 3,
    "otelconv.records.dropped": 6,
    "otelconv.requests.retried": 4,
    "otelconv.lag.size": 500,
    "otelconv.lag.duration": 1.5,
}


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def decode(body):
    (group,) = ExportMetricsServiceRequest.FromString(body).resource_metrics
    resource = {pair.key: pair.value.string_value for pair in group.resource.attributes}
    points = {m.name: getattr(m, m.WhichOneof("data")).data_points[0] for m in group.scope_metrics[0].metrics}
    return resource["service.name"], {name: point.as_int or point.as_double for name, point in points.items()}


def export_over_http(monkeypatch, status):
    bodies, notices = [], []

    def receive(request):
        bodies.append(request.read(1_000_000))
        return HttpResponse(status)

    with serve_http(Address("127.0.0.1", 0), receive) as address:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", f"http://{address}/v1/metrics")
        with monitor(None, lambda: STATUS, notices.append):
            pass
    return bodies, notices


def test_metrics_go_out_over_http_under_otelconvs_own_name(monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "kube-apiserver")
    bodies, notices = export_over_http(monkeypatch, 200)
    assert decode(bodies[-1]) == ("otelconv", METRICS)
    assert b"otelconv.mapping" in bodies[-1] and b"noise" in bodies[-1]
    assert notices == []


def test_metrics_go_out_over_grpc(monkeypatch):
    bodies = []
    export = grpc.unary_unary_rpc_method_handler(lambda body, _: bodies.append(body) or b"")
    service = "opentelemetry.proto.collector.metrics.v1.MetricsService"
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(service, {"Export": export})])
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    monkeypatch.setenv("OTEL_METRICS_EXPORTER", "otlp")
    server.start()
    try:
        with monitor(None, lambda: STATUS, print):
            pass
    finally:
        server.stop(None).wait()
    assert decode(bodies[-1]) == ("otelconv", METRICS)


def test_a_failed_export_is_a_notice_without_header_values(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Bearer hunter2")
    _, notices = export_over_http(monkeypatch, 404)
    assert any("404" in notice for notice in notices)
    assert "hunter2" not in "".join(notices)


def test_a_bad_setting_is_a_usage_error(monkeypatch):
    monkeypatch.setenv("OTEL_METRIC_EXPORT_INTERVAL", "-5")
    with pytest.raises(UsageError, match="interval"):
        export_over_http(monkeypatch, 200)


@pytest.mark.parametrize(
    ("environ", "wanted"),
    [
        ({}, False),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "http://loki:3100/otlp"}, False),
        ({"OTEL_METRICS_EXPORTER": "console, OTLP"}, True),
        ({"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": "http://collector:4318/v1/metrics"}, True),
        ({"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": "http://collector:4318", "OTEL_METRICS_EXPORTER": "none"}, False),
        ({"OTEL_METRICS_EXPORTER": "otlp", "OTEL_SDK_DISABLED": "True"}, False),
    ],
)
def test_metrics_are_off_until_asked_for(environ, wanted):
    assert wants_metrics(environ) is wanted


def test_probes_alone_do_not_load_the_sdk():
    program = """
import sys
from otelconv.telemetry.monitor import StatusSnapshot, monitor
with monitor("0", StatusSnapshot, lambda text: None):
    print([name for name in sys.modules if name.startswith(("opentelemetry", "grpc"))])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
