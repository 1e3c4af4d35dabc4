import pytest

from otelconv.export.otlp import OtlpExporter
from otelconv.export.retry import Timing
from otelconv.transport.destination import resolve
from tests.receiver import Receiver

QUICK = Timing(first_pause=0.002, longest_pause=0.02, shortest_attempt=10)

every_protocol = pytest.mark.parametrize("protocol", ["http/protobuf", "http/json", "grpc"])


def receiver_for(protocol, *script, **options):
    return Receiver("grpc" if protocol == "grpc" else "http", script, **options)


def exporter_to(receiver, protocol=None, *, notices=None, headers=(), compression=None, **options):
    destination = resolve(receiver.url, protocol, headers, compression, environ={})
    notify = (notices if notices is not None else []).append
    return OtlpExporter(destination, notify=notify, **{"retry_for": 20, "timing": QUICK, **options})
