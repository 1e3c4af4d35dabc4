"""Receives OTLP over gRPC. Messages stay bytes, because the core reads the wire format itself."""

import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from urllib.parse import quote

from google.rpc.error_details_pb2 import RetryInfo  # type: ignore[import-untyped]
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

from otelconv.relay.admission import Rejection, TooLarge, TryLater, WrongPath
from otelconv.relay.compression import COMPRESSIONS, IDENTITY, check_compression, decompress
from otelconv.relay.forwarder import Forwarder
from otelconv.relay.http2_server import Http2Request, Http2Response, serve_http2
from otelconv.transport.grpc import MESSAGE_PREFIX, METHODS
from otelconv.transport.target import Address

SPARE_THREADS = 8
_HEADERS = {":status": "200", "content-type": "application/grpc", "grpc-accept-encoding": ",".join(COMPRESSIONS)}


@contextmanager
def serve_grpc(address: Address, forwarder: Forwarder, tls: ssl.SSLContext | None) -> Iterator[Address]:
    """Serve in the background and yield the address bound.

    grpcio's server is not used, because it answers zstd and snappy with a status on which clients drop their data.
    """
    # Admission control needs a thread for each pending request, as many for waiting ones, and some to refuse the rest.
    threads = 2 * forwarder.limits.pending_requests + SPARE_THREADS
    with serve_http2(address, partial(_handle, forwarder), forwarder.report_connection, tls, threads) as bound:
        yield bound


def _handle(forwarder: Forwarder, request: Http2Request) -> Http2Response:
    try:
        message = _export(forwarder, request)
    except Rejection as rejection:
        forwarder.report(rejection, request.peer)
        return Http2Response({**_HEADERS, **_status_of(rejection)})
    return Http2Response(_HEADERS, MESSAGE_PREFIX.pack(False, len(message)) + message, {"grpc-status": "0"})


def _export(forwarder: Forwarder, request: Http2Request) -> bytes:
    if (path := request.headers.get(":path", "")) != METHODS["logs"]:
        raise WrongPath(f"the relay takes only logs on its gRPC port, and nothing at {path[:100]!r}")
    compression = request.headers.get("grpc-encoding", IDENTITY)
    check_compression(compression)
    limit = forwarder.limits.request_bytes
    with forwarder.admission.admit(limit, request.disconnect) as reservation:
        try:
            body = request.read(MESSAGE_PREFIX.size + limit)
        except TimeoutError:
            raise TryLater("the request was cut off before all of it had come") from None
        if body is None:
            raise TooLarge(limit)
        is_compressed, size = MESSAGE_PREFIX.unpack(body[: MESSAGE_PREFIX.size].ljust(MESSAGE_PREFIX.size))
        if len(body) != MESSAGE_PREFIX.size + size:
            raise Rejection("a gRPC call must hold one whole message")
        body = body[MESSAGE_PREFIX.size :]
        unpack = partial(decompress, compression=compression if is_compressed else IDENTITY, limit=limit)
        return forwarder.forward(reservation, request.peer, body, unpack).SerializeToString()


def _status_of(rejection: Rejection) -> dict[str, str]:
    headers = {"grpc-status": str(rejection.grpc_code), "grpc-message": quote(str(rejection), errors="replace")}
    if rejection.retry_after:
        status, pause = Status(code=rejection.grpc_code, message=str(rejection)), RetryInfo()
        pause.retry_delay.FromMilliseconds(int(rejection.retry_after * 1000))
        status.details.add().Pack(pause)
        headers["grpc-status-details-bin"] = b64encode(status.SerializeToString()).decode().rstrip("=")
    return headers
