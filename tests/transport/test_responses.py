import time
from email.utils import formatdate

import pytest

from otelconv.transport.responses import classify_grpc, classify_http
from otelconv.transport.result import ExportStatus

TEXT, JSON, PROTOBUF = "text/plain", "application/json", "application/x-protobuf"


@pytest.mark.parametrize(
    ("status", "content_type", "body", "expected"),
    [
        (204, "", b"", ExportStatus.ACCEPTED),
        (202, JSON, b"{}", ExportStatus.ACCEPTED),
        (200, JSON, b'{"partialSuccess":{},"future":1}', ExportStatus.ACCEPTED),
        (200, PROTOBUF, b"\x0a\x00", ExportStatus.ACCEPTED),
        (200, JSON, b'{"partialSuccess":{"rejectedSpans":2}}', ExportStatus.PARTIAL),
        (200, "", b"\x0a\x02\x08\x01", ExportStatus.PARTIAL),
        (200, "text/html", b"\n<html>", ExportStatus.MISCONFIGURED),
        (200, TEXT, b"Welcome", ExportStatus.MISCONFIGURED),
        (200, JSON, b'{"error":"sign in"}', ExportStatus.MISCONFIGURED),
        (200, JSON, b"[1]", ExportStatus.MISCONFIGURED),
        (200, PROTOBUF, b"\x0a\x7f", ExportStatus.MISCONFIGURED),
        (400, JSON, b'{"code":3,"message":"http: request body too large"}', ExportStatus.TOO_LARGE),
        (400, TEXT, b"stream has structured metadata too large", ExportStatus.REFUSED),
        (400, TEXT, b"unsupported path requested", ExportStatus.UNSUPPORTED),
        (400, TEXT, b"Client sent an HTTP request to an HTTPS server.", ExportStatus.MISCONFIGURED),
        (403, TEXT, b"", ExportStatus.MISCONFIGURED),
        (408, TEXT, b"", ExportStatus.REFUSED),
        (500, PROTOBUF, b"\xff", ExportStatus.REFUSED),
        (429, TEXT, b"grpc: received message after decompression larger than max 4194304", ExportStatus.TOO_LARGE),
        (504, TEXT, b"", ExportStatus.RETRY),
    ],
)
def test_http(status, content_type, body, expected):
    assert classify_http(status, {"content-type": content_type}, body).status is expected


def test_grpc_retries_the_codes_that_otlp_lists_and_resource_exhausted():
    assert [code for code in range(1, 20) if classify_grpc(code, "", b"").status is ExportStatus.RETRY] == [
        1,
        4,
        8,
        10,
        11,
        14,
        15,
    ]


def test_grpc_codes_that_mean_two_things():
    assert classify_grpc(8, "received message larger than max", b"damaged").status is ExportStatus.TOO_LARGE
    assert classify_grpc(8, "RATE_LIMITED: slow down", b"").status is ExportStatus.RETRY
    assert classify_grpc(8, "responded with HTTP Status Code 429", b"").status is ExportStatus.RETRY
    assert classify_grpc(8, "gRPC message exceeds maximum size 4194304", b"").status is ExportStatus.TOO_LARGE
    assert classify_grpc(12, "unknown service", b"").status is ExportStatus.UNSUPPORTED
    assert classify_grpc(12, 'grpc: Decompressor is not installed for "gzip"', b"").status is ExportStatus.REFUSED


def test_retry_after_is_seconds_or_a_date():
    def delay(value):
        return classify_http(429, {"retry-after": value}, b"").retry_after

    assert [delay(value) for value in ("7", "0", "-1", "nan", "soon", formatdate(0))] == [7, 0, None, None, None, 0]
    assert 3000 < delay(formatdate(time.time() + 3600, usegmt=True)) <= 3600
