"""Single attempts against real sockets."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse

from otelconv.errors import UsageError
from otelconv.transport.client import Transport
from otelconv.transport.destination import resolve
from otelconv.transport.result import ExportStatus
from otelconv.transport.target import Address, Proxy
from tests.formats.samples import log_batch, numbered
from tests.receiver import Certificates, Receiver, Reply

PROTOCOLS = {"http": "http/protobuf", "grpc": "grpc"}
SMALL = log_batch(["a"]).body
LARGE = log_batch(numbered(0, 900, padding=1000)).body

both = pytest.mark.parametrize("kind", PROTOCOLS)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return Certificates.create(tmp_path_factory.mktemp("tls"))


def target(url, kind, **options):
    return resolve(url, PROTOCOLS[kind], environ={}, **options).logs


def send(target, *bodies, timeout=10):
    transport = Transport(target)
    answers = [transport.send(body, timeout, lambda: None) for body in bodies or [SMALL]]
    transport.close()
    return answers if len(answers) > 1 else answers[0]


@contextmanager
def raw_server(serve):
    def handle(connection, *_):
        with suppress(OSError):
            serve(connection)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield Address(*server.server_address)
        finally:
            server.shutdown()


@both
def test_headers_arrive(kind):
    with Receiver(kind) as receiver:
        send(target(f"http://me:pw@{receiver.address}", kind, headers=["X-Tenant=blue"]))
    headers = receiver.requests[0].headers
    assert (headers["x-tenant"], headers["authorization"]) == ("blue", "Basic bWU6cHc=")
    assert headers["user-agent"].startswith("otelconv/")


@both
def test_mutual_tls(kind, tls):
    with Receiver(kind, tls=tls, mutual=True) as receiver:
        known = send(target(receiver.url, kind, ca_file=tls.cert, cert_file=tls.cert, key_file=tls.key), LARGE, LARGE)
        unknown = send(target(receiver.url, kind, ca_file=tls.cert))
    assert [answer.status for answer in known] == [ExportStatus.ACCEPTED] * 2
    assert "--cert-file" in unknown.hint
    assert len(receiver.requests) == 2


@both
def test_an_unknown_authority_gets_no_data(kind, tls):
    with Receiver(kind, tls=tls) as receiver:
        answer = send(target(receiver.url, kind))
    assert (answer.status, receiver.requests) == (ExportStatus.MISCONFIGURED, [])
    assert "--ca-file" in answer.hint


def test_renewed_tls_files_are_picked_up(tmp_path, tls):
    other = Certificates.create(tmp_path, "other")
    with Receiver(tls=tls) as receiver:
        transport = Transport(target(receiver.url, "http", ca_file=other.cert))
        other.cert.write_bytes(tls.cert.read_bytes())
        verdicts = [transport.send(SMALL, 10, lambda: None).status for _ in range(2)]
        transport.close()
    assert verdicts == [ExportStatus.MISCONFIGURED, ExportStatus.ACCEPTED]


def test_unusable_tls_files_are_usage_errors(tmp_path, tls):
    with pytest.raises(UsageError, match=r"missing\.pem.*No such file"):
        Transport(target("https://127.0.0.1:1", "http", ca_file=tmp_path / "missing.pem"))
    with pytest.raises(UsageError, match="PEM"):
        Transport(target("https://127.0.0.1:1", "http", cert_file=tls.cert, key_file=tls.cert))


@pytest.mark.parametrize("body", [SMALL, LARGE], ids=["small", "large"])
@both
def test_the_usual_mistakes_get_their_hint(kind, body, tls):
    other = "grpc" if kind == "http" else "http"
    with Receiver(kind) as plain, Receiver(kind, tls=tls) as secure:
        assert f"--protocol {PROTOCOLS[kind]}" in send(target(plain.url, other), body).hint
        assert f"--protocol {PROTOCOLS[kind]}" in send(target(secure.url, other, ca_file=tls.cert), body).hint
        assert "with http://" in send(target(f"https://{plain.address}", kind), body, timeout=1).hint
        assert "with https://" in send(target(f"http://{secure.address}", kind), body).hint


@both
def test_a_connection_closed_while_idle_costs_no_attempt(kind):
    with Receiver(kind) as receiver:
        transport = Transport(target(receiver.url, kind))
        transport.send(SMALL, 10, lambda: None)
        receiver.stop()
        receiver.start()
        assert transport.send(SMALL, 10, lambda: None).status is ExportStatus.ACCEPTED
        transport.close()


@both
def test_a_silent_server_times_out(kind):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        answer = send(target(f"127.0.0.1:{silent.getsockname()[1]}", kind), timeout=0.05)
    assert (answer.status, answer.summary) == (ExportStatus.RETRY, "no answer within 0.05 s")


def test_an_answer_before_the_end_of_the_request_is_heard():
    def refuse_early(connection):
        connection.recv(100)
        connection.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")

    with raw_server(refuse_early) as address:
        assert send(target(str(address), "http"), LARGE * 20).status is ExportStatus.TOO_LARGE


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply(body=b"\0" * (5 << 20)), ExportStatus.MISCONFIGURED),
        (Reply(body=b"", headers={"Content-Length": 9, "Connection": "close"}), ExportStatus.RETRY),
    ],
    ids=["endless", "cut"],
)
def test_a_broken_200_is_no_acknowledgement(reply, expected):
    with Receiver(default=reply) as receiver:
        assert send(target(receiver.url, "http")).status is expected


def answering(*pieces):
    def serve(connection):
        request = b""
        while not request.endswith(SMALL):
            request += connection.recv(1 << 16)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in pieces:
            connection.sendall(piece)

    return raw_server(serve)


PARTIAL = ExportLogsServiceResponse(partial_success={"rejected_log_records": 1}).SerializeToString()
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/x-protobuf\r\n"
FRAMINGS = {
    "length": b"%sContent-Length: %d\r\n\r\n%s" % (HEAD, len(PARTIAL), PARTIAL),
    "chunks": b"%sTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (HEAD, len(PARTIAL), PARTIAL),
    "until the end": HEAD + b"\r\n" + PARTIAL,
}


@pytest.mark.parametrize("interim", [b"", b"HTTP/1.1 100 Continue\r\n\r\n"], ids=["at once", "after 100"])
@pytest.mark.parametrize("framing", FRAMINGS)
def test_an_answer_is_read_whole_however_it_is_framed(framing, interim):
    answer = interim + FRAMINGS[framing]
    for pieces in [answer], [bytes([byte]) for byte in answer]:
        with answering(*pieces) as address:
            assert send(target(str(address), "http")).rejected == 1


@pytest.mark.parametrize("framing", ["length", "chunks"])
def test_an_answer_that_is_cut_anywhere_is_asked_for_again(framing):
    for size in range(0, len(FRAMINGS[framing]), 7):
        with answering(FRAMINGS[framing][:size]) as address:
            assert send(target(str(address), "http")).status is ExportStatus.RETRY


def empty_answer(status):
    return b"HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n" % status


@pytest.mark.parametrize(
    ("first", "expected"), [(200, ExportStatus.ACCEPTED), (413, ExportStatus.TOO_LARGE), (503, ExportStatus.RETRY)]
)
@pytest.mark.parametrize("rest", [empty_answer(400), FRAMINGS["length"], HEAD, b"junk"])
def test_what_follows_an_answer_does_not_change_it(first, expected, rest):
    with answering(empty_answer(first) + rest) as address:
        assert send(target(str(address), "http")).status is expected


def test_the_rest_of_a_stray_answer_does_not_acknowledge_the_next_request():
    def serve(connection):
        for answer in empty_answer(503) + b"HTTP/1.1 408 ", empty_answer(200):
            request = b""
            while not request.endswith(SMALL) and (data := connection.recv(1 << 16)):
                request += data
            connection.sendall(answer)

    with raw_server(serve) as address:
        answers = send(target(str(address), "http"), SMALL, SMALL)
    assert [answer.status for answer in answers] == [ExportStatus.RETRY] * 2


def test_a_refusal_stands_though_its_text_is_malformed():
    with answering(b"HTTP/1.1 503 X\r\nTransfer-Encoding: chunked\r\n\r\nno chunk\r\n") as address:
        assert send(target(str(address), "http")).status is ExportStatus.RETRY


def test_a_grpc_call_is_answered_after_a_graceful_goaway():
    def serve_one_call(connection):
        h2 = H2Connection(H2Configuration(client_side=False))
        h2.initiate_connection()
        while data := connection.recv(65536):
            ended = any(isinstance(event, events.StreamEnded) for event in h2.receive_data(data))
            connection.sendall(h2.data_to_send())
            if ended:
                connection.sendall(bytes.fromhex("000008 07 00 00000000 00000001 00000000"))  # last stream: 1
                h2.send_headers(1, [(":status", "200"), ("grpc-status", "0")], end_stream=True)
                connection.sendall(h2.data_to_send())

    with raw_server(serve_one_call) as address:
        answers = send(target(str(address), "grpc"), SMALL, SMALL)
    assert [answer.status for answer in answers] == [ExportStatus.ACCEPTED] * 2


@pytest.mark.parametrize("secure", [False, True])
@both
def test_through_a_proxy(kind, secure, tls):
    openings = []

    def forward(client):
        openings.append(client.recv(65536))
        with socket.create_connection(("127.0.0.1", receiver.port)) as server:
            if openings[0].startswith(b"CONNECT"):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                server.sendall(openings[0])
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                (server if source is client else client).sendall(data)

    with Receiver(kind, tls=tls if secure else None) as receiver, raw_server(forward) as address:
        direct = target(receiver.url, kind, ca_file=tls.cert if secure else None)
        answer = send(replace(direct, proxy=Proxy(address, {"proxy-authorization": "Basic cDpx"})))
    tunnelled = secure or kind == "grpc"
    assert answer.status is ExportStatus.ACCEPTED
    assert openings[0].startswith((f"CONNECT {receiver.address} " if tunnelled else f"POST {direct.url} ").encode())
    assert b"Basic cDpx" in openings[0]
    assert not (tunnelled and "proxy-authorization" in receiver.requests[0].headers)


@pytest.mark.parametrize(("status", "expected"), [(407, ExportStatus.MISCONFIGURED), (502, ExportStatus.RETRY)])
@both
def test_a_proxy_that_wants_credentials_is_not_retried(kind, status, expected):
    def deny(client):
        client.recv(65536)
        client.sendall(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n" % status)

    with Receiver(kind) as receiver, raw_server(deny) as address:
        answer = send(replace(target(receiver.url, kind), proxy=Proxy(address, {})))
    assert (answer.status, "HTTPS_PROXY" in answer.hint) == (expected, status == 407)


def test_a_binary_header_arrives_over_grpc_as_it_was_given():
    environ = {"OTEL_EXPORTER_OTLP_HEADERS": "raw-bin=%00%FF%0A%20"}
    with Receiver("grpc") as receiver:
        send(resolve(receiver.url, "grpc", ["key-bin=not base64!"], environ=environ).logs)
    headers = receiver.requests[0].headers
    assert (headers["raw-bin"], headers["key-bin"]) == (b"\0\xff\n ", b"not base64!")
    with pytest.raises(UsageError, match="only gRPC"):
        resolve(receiver.url, "http/protobuf", environ=environ)
