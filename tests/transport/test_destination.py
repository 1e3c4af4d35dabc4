"""Resolution only: nothing here opens a connection."""

import pytest

from otelconv.errors import UsageError
from otelconv.transport.destination import resolve
from otelconv.transport.target import Tls


def with_variables(endpoint=None, /, *, options=None, **variables):
    environ = {f"OTEL_EXPORTER_OTLP_{name}": value for name, value in variables.items()}
    return resolve(endpoint, environ=environ, **(options or {}))


@pytest.mark.parametrize(
    ("endpoint", "protocol", "url", "gzip"),
    [
        (None, "http/protobuf", "http://localhost:4318/v1/logs", False),
        ("localhost", "http/protobuf", "http://localhost:4318/v1/logs", False),
        ("localhost:4317", "grpc", "http://localhost:4317", False),
        ("[::1]:4318", "http/protobuf", "http://[::1]:4318/v1/logs", False),
        ("0.0.0.0:4317", "grpc", "http://0.0.0.0:4317", False),
        ("c.example:4317", "grpc", "https://c.example:4317", True),
        ("http://c.example:4317/", "grpc", "http://c.example:4317", True),
        ("c.example", "http/protobuf", "https://c.example:443/v1/logs", True),
        ("localhost.example:4318", "http/protobuf", "https://localhost.example:4318/v1/logs", True),
        ("HTTP://C.example", "http/protobuf", "http://c.example:80/v1/logs", True),
        ("http://c.example:3100/otlp/", "http/protobuf", "http://c.example:3100/otlp/v1/logs", True),
        ("https://c.example/otlp/v1/logs", "http/protobuf", "https://c.example:443/otlp/v1/logs", True),
        ("https://c.example/v1/traces/", "http/protobuf", "https://c.example:443/v1/logs", True),
    ],
)
def test_the_endpoint_option_takes_what_people_type(endpoint, protocol, url, gzip):
    destination = with_variables(endpoint)
    assert (destination.logs.protocol, destination.logs.url, destination.logs.gzip) == (protocol, url, gzip)
    assert destination.traces.url == url.replace("/v1/logs", "/v1/traces")
    assert destination.identity == url.removesuffix("/v1/logs")


def test_the_general_variable_is_always_extended_and_a_signals_own_never():
    destination = with_variables(ENDPOINT="http://a.example:1/v1/logs", TRACES_ENDPOINT="http://b.example:2")
    assert destination.identity == "http://a.example:1/v1/logs/v1/logs and http://b.example:2/"


def test_a_signals_variables_beat_the_general_ones_unless_empty():
    destination = with_variables(
        PROTOCOL="GRPC",
        LOGS_PROTOCOL="http/json",
        TRACES_PROTOCOL="",
        HEADERS="A=1, b = two%20words%2C=,",
        LOGS_HEADERS="c=3",
        COMPRESSION="gzip",
        LOGS_COMPRESSION="none",
        TIMEOUT="2500",
        LOGS_TIMEOUT="0",
    )
    logs, traces = destination.logs, destination.traces
    assert (logs.protocol, logs.headers, logs.gzip, logs.timeout) == ("http/json", {"c": "3"}, False, None)
    assert (traces.url, traces.gzip, traces.timeout) == ("http://localhost:4317", True, 2.5)
    assert traces.headers == {"a": "1", "b": "two words,="}


def test_options_beat_variables():
    options = {"protocol": "http/json", "headers": ["A=50%25"], "compression": "none", "ca_file": "mine.pem"}
    logs = with_variables(
        "a.example:4317",
        options=options,
        LOGS_ENDPOINT="http://b.example",
        LOGS_PROTOCOL="grpc",
        LOGS_HEADERS="a=1,b=2",
        LOGS_COMPRESSION="gzip",
        CERTIFICATE="theirs.pem",
        CLIENT_CERTIFICATE="client.pem",
        CLIENT_KEY="client.key",
    ).logs
    assert (logs.url, logs.protocol, logs.gzip) == ("https://a.example:4317/v1/logs", "http/json", False)
    assert logs.headers == {"a": "50%25", "b": "2"}
    assert logs.tls == Tls("mine.pem", "client.pem", "client.key")


@pytest.mark.parametrize(
    ("endpoint", "insecure", "scheme"),
    [
        ("c.example:4317", "TRUE", "http"),
        ("c.example:4317", "yes", "https"),
        ("https://c.example:4317", "true", "https"),
        ("c.example:4318", "true", "https"),
        ("localhost:4317", "false", "https"),
    ],
)
def test_insecure_is_for_grpc_without_a_scheme(endpoint, insecure, scheme):
    assert with_variables(ENDPOINT=endpoint, INSECURE=insecure).logs.scheme == scheme


def test_unknown_values_of_variables_are_ignored_with_a_warning():
    destination = with_variables(PROTOCOL="smtp", COMPRESSION="lz4", TIMEOUT="-1")
    assert (destination.logs.protocol, destination.logs.timeout) == ("http/protobuf", 10)
    assert [warning.split()[0].rpartition("_")[2] for warning in destination.warnings] == [
        "PROTOCOL",
        "COMPRESSION",
        "TIMEOUT",
    ]


def test_credentials_are_used_but_never_shown():
    destination = with_variables("https://me:canary%21@c.example/otlp?key=canary", HEADERS="api-key=canary")
    assert destination.logs.headers["authorization"] == "Basic bWU6Y2FuYXJ5IQ=="
    assert destination.identity == "https://c.example:443/otlp"
    assert "canary" not in repr(destination) and "bWU6" not in repr(destination)


@pytest.mark.parametrize(
    "mistake",
    [
        {"endpoint": ""},
        {"endpoint": "ftp://canary@c.example"},
        {"endpoint": "c.example:canary"},
        {"endpoint": "c.example:99999"},
        {"endpoint": "https://me:12/canary@c.example"},
        {"endpoint": "https://canary#1@c.example"},
        {"endpoint": "http://two canary.example"},
        {"endpoint": "http://c.example", "ca_file": "ca.pem"},
        {"endpoint": "c.example", "key_file": "client.key"},
        {"protocol": "smtp"},
        {"headers": ["canary"]},
        {"headers": ["Authorization: Basic canary=="]},
        {"headers": ["a=canary\r\nb: c"]},
        {"headers": {"a": "canary\n"}},
        {"headers": ["Content-Length=canary"]},
        {"environ": {"OTEL_EXPORTER_OTLP_HEADERS": "a=canary%0D%0Ab: c"}},
        {"environ": {"OTEL_EXPORTER_OTLP_HEADERS": "a=b,canary"}},
        {"endpoint": "c.example", "environ": {"HTTPS_PROXY": "socks5://me:canary@p.example"}},
    ],
    ids=str,
)
def test_mistakes_are_usage_errors_that_quote_no_value(mistake):
    with pytest.raises(UsageError) as caught:
        resolve(**{"environ": {}, **mistake})
    assert "canary" not in str(caught.value)


@pytest.mark.parametrize(
    ("endpoint", "no_proxy", "proxy"),
    [
        ("https://c.example", "", "secure.example:3128"),
        ("http://c.example", "", "plain.example:80"),
        ("http://c.example:4317", "", "secure.example:3128"),
        ("http://127.0.0.1:4318", "", None),
        ("https://c.example", "*", None),
        ("https://c.example", "other, .example", None),
        ("https://c.example", "C.example:443", None),
        ("https://c.example", "c.example:444,ample", "secure.example:3128"),
        ("https://192.0.2.7", "192.0.2.0/24", None),
    ],
)
def test_proxy_variables(endpoint, no_proxy, proxy):
    environ = {"HTTPS_PROXY": "secure.example:3128", "http_proxy": "http://plain.example", "NO_PROXY": no_proxy}
    found = resolve(endpoint, environ=environ).logs.proxy
    assert (found and str(found.address)) == proxy


@pytest.mark.parametrize("secure", ["LOGS", "TRACES"])
def test_tls_files_serve_the_one_signal_that_has_tls(secure):
    destination = with_variables(options={"ca_file": "ca.pem"}, **{f"{secure}_ENDPOINT": "https://c.example/in"})
    expected = [Tls("ca.pem"), None] if secure == "LOGS" else [None, Tls("ca.pem")]
    assert [destination.logs.tls, destination.traces.tls] == expected
