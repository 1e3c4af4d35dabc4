"""OTLP/gRPC in. Messages stay bytes, because the core reads the wire format itself."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Final

from google.rpc.error_details_pb2 import RetryInfo  # type: ignore[import-untyped]
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

from otelconv.errors import OtelconvError
from otelconv.relay.forwarder import Forwarder
from otelconv.relay.rejections import Rejection, TryLater
from otelconv.relay.tls import ServerTls
from otelconv.telemetry.address import address_of, listen
from otelconv.transport.target import Address

# Read on import. gRPC would log every failed handshake, without the mark and without a limit.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

import grpc

SERVICE: Final = "opentelemetry.proto.collector.logs.v1.LogsService"
STATUS_CODES: Final = {code.value[0]: code for code in grpc.StatusCode}
LAST_ANSWER_SECONDS: Final = 2.0


def _export(forwarder: Forwarder, messages: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
    try:
        with forwarder.room.admit(forwarder.limits.request_bytes, context.cancel) as place:
            body = next(messages, None)
            if body is None:  # Also how a message over the limit looks, which gRPC has answered already.
                raise Rejection(f"a gRPC call held no message of at most {forwarder.limits.request_bytes:,} bytes")
            return forwarder.forward(place, body).SerializeToString()
    except Rejection as rejection:
        forwarder.report(rejection)
        if isinstance(rejection, TryLater) and rejection.seconds:
            status, pause = Status(code=rejection.grpc_code, message=str(rejection)), RetryInfo()
            pause.retry_delay.FromMilliseconds(int(rejection.seconds * 1000))
            status.details.add().Pack(pause)
            context.set_trailing_metadata((("grpc-status-details-bin", status.SerializeToString()),))
        context.set_code(STATUS_CODES[rejection.grpc_code])
        context.set_details(str(rejection))
        return b""


@contextmanager
def serve_grpc(address: Address, forwarder: Forwarder, tls: ServerTls | None) -> Iterator[Address]:
    """Serve in the background and yield the address bound."""
    # gRPC does not say why it cannot bind, and is content with any one of a name's addresses.
    with listen(address) as trial:
        address = Address(address_of(trial).host, address.port)
    options = {
        "grpc.so_reuseport": 0,  # Or a second relay would silently get half of the connections.
        "grpc.max_receive_message_length": forwarder.limits.request_bytes,
        "grpc.max_connection_idle_ms": 120_000,
        "grpc.server_handshake_timeout_ms": 10_000,
        # Senders look the name up again when they reconnect, and so find new replicas.
        "grpc.max_connection_age_ms": 300_000,
        # Keeps small what a call may send before it has a place.
        "grpc.http2.bdp_probe": 0,
    }
    # On the wire a stream of one message is a unary call, but its handler runs before the message is read.
    method: grpc.RpcMethodHandler[bytes, bytes] = grpc.stream_unary_rpc_method_handler(partial(_export, forwarder))
    # gRPC's own bound on calls answers RESOURCE_EXHAUSTED, on which senders drop the data. So the room refuses
    # instead, and the spare threads are there to say so.
    with ThreadPoolExecutor(forwarder.room.most_callers + 8, "grpc") as threads:
        service = grpc.method_handlers_generic_handler(SERVICE, {"Export": method})
        server = grpc.server(threads, [service], options=list(options.items()))
        try:
            if tls:
                authority = tls.client_ca.read_bytes() if tls.client_ca else None
                pair = tls.key.read_bytes(), tls.cert.read_bytes()
                credentials = grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))
                port = server.add_secure_port(str(address), credentials)
            else:
                port = server.add_insecure_port(str(address))
        except RuntimeError:
            advice = "; it takes RSA keys and P-256, P-384 or P-521 keys" if tls else ""
            raise OtelconvError(f"gRPC cannot listen on {address}{advice}") from None
        server.start()
        try:
            yield Address(address.host, port)
        finally:
            server.stop(LAST_ANSWER_SECONDS).wait()
