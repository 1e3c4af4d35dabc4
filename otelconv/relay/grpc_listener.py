"""Receives OTLP over gRPC. Messages stay bytes, because the core reads the wire format itself."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from google.rpc.error_details_pb2 import RetryInfo  # type: ignore[import-untyped]
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

from otelconv.errors import OtelconvError
from otelconv.relay.admission import Rejection
from otelconv.relay.forwarder import Forwarder
from otelconv.relay.settings import RelaySettings
from otelconv.telemetry.address import listen
from otelconv.transport.target import Address

# gRPC reads this on import. It would otherwise log each failed handshake, bypassing otelconv's own rate-limited log.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

import grpc

SERVICE = "opentelemetry.proto.collector.logs.v1.LogsService"
STATUS_CODES = {code.value[0]: code for code in grpc.StatusCode}
STOP_GRACE_SECONDS = 2.0
SPARE_THREADS = 8


def _export(forwarder: Forwarder, messages: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
    try:
        with forwarder.admission.admit(forwarder.limits.request_bytes, context.cancel) as reservation:
            body = next(messages, None)
            if body is None:  # This also happens for a message over the limit, which gRPC has already refused.
                raise Rejection(f"a gRPC call held no message of at most {forwarder.limits.request_bytes:,} bytes")
            return forwarder.forward(reservation, body).SerializeToString()
    except Rejection as rejection:
        forwarder.report(rejection)
        if rejection.retry_after:
            status, pause = Status(code=rejection.grpc_code, message=str(rejection)), RetryInfo()
            pause.retry_delay.FromMilliseconds(int(rejection.retry_after * 1000))
            status.details.add().Pack(pause)
            context.set_trailing_metadata((("grpc-status-details-bin", status.SerializeToString()),))
        context.set_code(STATUS_CODES[rejection.grpc_code])
        context.set_details(str(rejection))
        return b""


@contextmanager
def serve_grpc(address: Address, forwarder: Forwarder, settings: RelaySettings) -> Iterator[Address]:
    """Serve in the background and yield the address bound."""
    # A trial socket is bound first, because gRPC does not say why it cannot bind, and takes any address of a name.
    with listen(address) as trial:
        address = Address(trial.getsockname()[0], address.port)
    options = {
        "grpc.so_reuseport": 0,  # A second relay on the port would otherwise silently get half of the connections.
        "grpc.max_receive_message_length": forwarder.limits.request_bytes,
        "grpc.max_connection_idle_ms": 120_000,
        "grpc.server_handshake_timeout_ms": 10_000,
        # Clients look the name up again when they reconnect, and so find new replicas.
        "grpc.max_connection_age_ms": 300_000,
        # A fixed flow-control window limits what a call can send before it is admitted.
        "grpc.http2.bdp_probe": 0,
    }
    # On the wire a stream of one message is a unary call, but its handler runs before the message is read.
    method: grpc.RpcMethodHandler[bytes, bytes] = grpc.stream_unary_rpc_method_handler(partial(_export, forwarder))
    # gRPC's own limit on calls answers RESOURCE_EXHAUSTED, on which clients drop the data, so admission control refuses
    # instead. That takes a thread for each pending request, as many for waiting ones, and some to refuse the rest.
    with ThreadPoolExecutor(2 * forwarder.limits.pending_requests + SPARE_THREADS, "grpc") as threads:
        service = grpc.method_handlers_generic_handler(SERVICE, {"Export": method})
        server = grpc.server(threads, [service], options=list(options.items()))
        try:
            if settings.tls_cert and settings.tls_key:
                authority = settings.tls_client_ca.read_bytes() if settings.tls_client_ca else None
                pair = settings.tls_key.read_bytes(), settings.tls_cert.read_bytes()
                credentials = grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))
                port = server.add_secure_port(str(address), credentials)
            else:
                port = server.add_insecure_port(str(address))
        except RuntimeError:
            advice = "; it takes RSA keys and P-256, P-384 or P-521 keys" if settings.tls_cert else ""
            raise OtelconvError(f"gRPC cannot listen on {address}{advice}") from None
        server.start()
        try:
            yield Address(address.host, port)
        finally:
            server.stop(STOP_GRACE_SECONDS).wait()
