import socket
from contextlib import ExitStack, closing
from dataclasses import astuple
from http.client import HTTPConnection

import pytest

from otelconv.errors import OtelconvError, UsageError
from otelconv.telemetry.address import parse_address
from otelconv.telemetry.monitor import monitor, serve_health
from otelconv.telemetry.status import StatusSnapshot
from otelconv.transport.target import Address

ANY_PORT = Address("127.0.0.1", 0)


def status(connection, path, method="GET"):
    connection.request(method, path)
    response = connection.getresponse()
    response.read()
    return response.status


def test_probes_follow_the_status_on_one_connection():
    now = StatusSnapshot()
    with serve_health(ANY_PORT, lambda: now) as address, closing(HTTPConnection(str(address), timeout=10)) as client:
        assert [status(client, path) for path in ("/healthz", "/readyz?verbose", "/")] == [200, 200, 404]
        assert status(client, "/healthz", "HEAD") == 200
        now = StatusSnapshot(ready=False)
        assert [status(client, path) for path in ("/healthz", "/readyz")] == [200, 503]
        now = StatusSnapshot(alive=False)
        assert [status(client, path) for path in ("/healthz", "/readyz")] == [503, 503]


def test_silent_connections_keep_out_neither_a_probe_nor_the_shutdown():
    with ExitStack() as clients, serve_health(ANY_PORT, StatusSnapshot) as address:
        for _ in range(50):
            clients.enter_context(socket.create_connection(astuple(address))).sendall(b"GET /hea")
        assert status(clients.enter_context(closing(HTTPConnection(str(address), timeout=10))), "/healthz") == 200


def test_what_is_not_http_gets_400():
    with (
        serve_health(ANY_PORT, StatusSnapshot) as address,
        socket.create_connection(astuple(address), timeout=10) as client,
    ):
        client.sendall(b"\x00\x01 nonsense\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 400")


def test_a_port_in_use_is_named():
    with socket.create_server(astuple(ANY_PORT)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with (
            pytest.raises(OtelconvError, match=f"{address}: the port is in use"),
            monitor(address, StatusSnapshot, print),
        ):
            pass


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("8080", "127.0.0.1:8080"),
        (":8080", "127.0.0.1:8080"),
        ("0.0.0.0:8080", "0.0.0.0:8080"),
        ("[::1]:8080", "[::1]:8080"),
    ],
)
def test_an_address_is_loopback_unless_it_names_a_host(text, address):
    assert str(parse_address(text)) == address


@pytest.mark.parametrize("text", ["", "localhost", "host:99999", "host:x", "http://host:80", "host:80/x", "::1:80"])
def test_a_bad_address_is_a_usage_error(text):
    with pytest.raises(UsageError, match="HOST:PORT"):
        parse_address(text)


def test_a_response_says_when_the_connection_will_close():
    with serve_health(ANY_PORT, StatusSnapshot) as address, closing(HTTPConnection(str(address), timeout=10)) as client:
        client.request("POST", "/healthz", b"a body that the probe does not read")
        assert client.getresponse().getheader("Connection") == "close"
