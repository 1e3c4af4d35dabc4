"""Compressed requests, and what the relay logs when it refuses a request."""

import gzip
import socket
import ssl
import zlib
from contextlib import suppress

import cramjam
import grpc
import pytest

from otelconv.relay import http2_server
from tests.peers import wait_until
from tests.receiver import Certificates
from tests.relay.harness import EXPORT, LINE, PROTOBUF, Answer, relay_to, request_of

COMPRESSORS = [
    ("gzip", gzip.compress),
    ("zstd", cramjam.zstd.compress),
    ("snappy", cramjam.snappy.compress_raw),
    ("snappy", cramjam.snappy.compress),
    ("x-snappy-framed", cramjam.snappy.compress),
    ("deflate", zlib.compress),
    ("zlib", zlib.compress),
    ("lz4", cramjam.lz4.compress),
]


def refusals(relay):
    return [notice for notice in relay.notices if notice.startswith("turned")]


def test_each_compression_is_taken_up_to_the_size_limit(backend):
    fitting, large = (request_of("x" * size).SerializeToString() for size in (90_000, 90_001))
    with relay_to(backend, limits={"request_bytes": len(fitting)}) as relay:
        for name, compress in COMPRESSORS:
            bodies = [bytes(compress(fitting)), bytes(compress(large)), bytes(compress(fitting))[:-9]]
            answers = [relay.post(body, {**PROTOBUF, "Content-Encoding": name}).meaning for body in bodies]
            assert answers == ["ok", "too large", "refused"], name
    assert backend.bodies() == ["x" * 90_000] * len(COMPRESSORS)


def test_deflate_over_grpc(relay, backend):
    with relay.channel() as channel:
        body = request_of("x" * 9000).SerializeToString()
        channel.unary_unary(EXPORT)(body, timeout=30, compression=grpc.Compression.Deflate)
    assert backend.bodies() == ["x" * 9000]


def test_each_kind_of_refusal_is_logged_once_with_its_reason(relay):
    for _ in range(2):
        relay.post(b"", path="/v1/traces")
        relay.post(None, method="GET")
        relay.post(b"", {"Content-Type": "text/\x1b[31m"})
        relay.post(b"", {**PROTOBUF, "Content-Encoding": "br"})
        relay.post(b"plain", {**PROTOBUF, "Content-Encoding": "zstd"})
        relay.post(b"plain")
    reasons = ["'/v1/traces'", "'GET'", r"'text/\x1b[31m'", "'br'", "not valid zstd", "not valid protobuf"]
    for notice, reason in zip(refusals(relay), reasons, strict=True):
        assert "from 127.0.0.1" in notice and reason in notice


def test_another_grpc_service_is_refused_and_logged(relay):
    with relay.channel() as channel, pytest.raises(grpc.RpcError) as raised:
        channel.unary_unary(EXPORT.replace("Logs", "Trace"))(b"x" * 200_000, timeout=30)
    assert raised.value.code() == grpc.StatusCode.UNIMPLEMENTED
    assert "TraceService" in refusals(relay)[0]


@pytest.mark.parametrize("name", ["gRPC", "HTTP"])
def test_a_sender_that_is_wrong_about_tls_is_logged(backend, tmp_path, name):
    pair = Certificates.create(tmp_path, "server")
    with relay_to(backend) as relay, socket.create_connection(relay.address(name).split(":")) as client:
        with suppress(OSError):
            ssl.create_default_context().wrap_socket(client, server_hostname="localhost")
        wait_until(lambda: refusals(relay), "the notice")
        assert "does not speak" in refusals(relay)[0]
    with relay_to(backend, tls_cert=pair.cert, tls_key=pair.key) as relay:
        with suppress(OSError):
            relay.send(name.lower(), request_of(LINE))
        wait_until(lambda: refusals(relay), "the notice")
        assert "TLS failed" in refusals(relay)[0]


def test_a_grpc_client_reconnects_when_asked_and_loses_no_call(backend, monkeypatch):
    monkeypatch.setattr(http2_server, "MAX_AGE_SECONDS", 0.1)
    backend.delay = 0.06
    with relay_to(backend) as relay, relay.channel() as channel:
        for _ in range(6):
            channel.unary_unary(EXPORT)(request_of(LINE).SerializeToString(), timeout=30)
        assert relay.send("grpc", request_of(LINE)) == Answer("ok")
    assert len(backend.records()) == 7
