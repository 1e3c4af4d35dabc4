"""Ports, loops and TLS."""

import socket
import ssl
from types import SimpleNamespace

import grpc
import pytest

from otelconv.errors import OtelconvError, UsageError
from otelconv.relay.settings import RelaySettings, refuse_loop
from otelconv.telemetry.address import parse_address
from otelconv.transport.destination import resolve
from tests.receiver import Certificates
from tests.relay.harness import LINE, Answer, relay_to, request_of


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    return SimpleNamespace(**{name: Certificates.create(folder, name) for name in ("server", "client", "stranger")})


def gets_through(relay, protocol, server=None, client=None):
    tls = None
    if server and protocol == "grpc":
        identity = (client.key.read_bytes(), client.cert.read_bytes()) if client else ()
        tls = grpc.ssl_channel_credentials(server.cert.read_bytes(), *identity)
    elif server:
        tls = ssl.create_default_context(cafile=server.cert)
        if client:
            tls.load_cert_chain(client.cert, client.key)
    try:
        return relay.send(protocol, request_of(LINE), tls=tls) == Answer("ok")
    except OSError:
        return False


def test_tls(backend, pairs, protocol):
    with relay_to(backend, tls_cert=pairs.server.cert, tls_key=pairs.server.key) as relay:
        with socket.create_connection(relay.address("HTTP").split(":")):  # Never begins its handshake.
            assert gets_through(relay, protocol, pairs.server)
        assert not gets_through(relay, protocol)
    assert len(backend.records()) == 1


def test_mutual_tls(backend, pairs, protocol):
    files = {"tls_cert": pairs.server.cert, "tls_key": pairs.server.key, "tls_client_ca": pairs.client.cert}
    with relay_to(backend, **files) as relay:
        results = [gets_through(relay, protocol, pairs.server, pair) for pair in (None, pairs.stranger, pairs.client)]
    assert results == [False, False, True]
    assert len(backend.records()) == 1


def test_unusable_tls_files_are_named(backend, pairs, tmp_path):
    cert, key = pairs.server.cert, pairs.server.key
    for files, complaint in [
        ({"tls_cert": cert}, "go together"),
        ({"tls_client_ca": cert}, "needs TLS"),
        ({"tls_cert": cert, "tls_key": pairs.client.key}, "client.key"),
        ({"tls_cert": tmp_path / "absent", "tls_key": key}, "No such file"),
        ({"tls_cert": cert, "tls_key": key, "tls_client_ca": key}, "--tls-client-ca"),
    ]:
        with pytest.raises(UsageError, match=complaint), relay_to(backend, **files):
            pass


@pytest.mark.parametrize("name", ["gRPC", "HTTP"])
def test_a_second_relay_cannot_share_a_port(relay, backend, name):
    taken = {name.lower(): parse_address(relay.address(name))}
    with pytest.raises(OtelconvError, match="the port is in use"), relay_to(backend, **taken):
        pass


def test_it_listens_on_loopback_by_default():
    assert (str(RelaySettings().grpc), str(RelaySettings().http)) == ("127.0.0.1:4317", "127.0.0.1:4318")


@pytest.mark.parametrize(
    ("listener", "endpoint", "loops"),
    [
        ("127.0.0.1:4318", None, True),
        ("localhost:4317", "127.0.0.1:4317", True),
        ("0.0.0.0:9000", "http://127.0.0.2:9000/otlp", True),
        ("127.0.0.1:9000", "http://0.0.0.0:9000", True),
        ("127.0.0.1:4318", "http://127.0.0.2:4318", False),
        ("127.0.0.1:4318", "http://127.0.0.1:3100", False),
        ("0.0.0.0:4318", "http://192.0.2.7:4318", False),
    ],
)
def test_it_refuses_to_forward_to_itself(listener, endpoint, loops):
    try:
        refuse_loop(parse_address(listener), resolve(endpoint, environ={}).logs)
    except UsageError as error:
        assert loops and "--endpoint" in str(error)
    else:
        assert not loops
