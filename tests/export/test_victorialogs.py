import pickle

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from otelconv.batch import Batch
from otelconv.export.victorialogs import VictoriaLogsEncoding
from otelconv.formats.plain import read_records
from tests.formats.test_plain import as_pairs

KEY = "k8s.namespace.name"


def request_of(resource, namespaces):
    request = ExportLogsServiceRequest()
    group = request.resource_logs.add(resource={"attributes": as_pairs(resource)}, schema_url="schema")
    scope = group.scope_logs.add(scope={"name": "logger"})
    for namespace in namespaces:
        scope.log_records.add(attributes=as_pairs({KEY: namespace} if namespace else {}))
    return Batch("logs", request.SerializeToString(), len(namespaces))


def test_only_records_about_another_namespace_get_another_resource():
    writer = {"service.name": "operator", KEY: "system"}
    encoding = pickle.loads(pickle.dumps(VictoriaLogsEncoding()))
    (batch,) = encoding.encode(request_of(writer, ["shop", None, "system", "mall"]))
    renamed = {"service.name": "operator", f"resource.{KEY}": "system"}
    assert [(record.attributes.get(KEY), record.resource, record.scope) for record in read_records(batch.body)] == [
        (None, writer, "logger"),
        ("system", writer, "logger"),
        ("shop", renamed, "logger"),
        ("mall", renamed, "logger"),
    ]
    assert {group.schema_url for group in ExportLogsServiceRequest.FromString(batch.body).resource_logs} == {"schema"}
    assert encoding.encode(batch) == [batch]


def test_a_writer_without_a_namespace_is_left_alone():
    request = request_of({"service.name": "kubelet"}, ["shop", None])
    assert VictoriaLogsEncoding().encode(request) == [request]
