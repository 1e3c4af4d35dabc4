"""The advice that error messages give for the usual mistakes in setting up a backend."""

USE_GRPC = "add --protocol grpc, or use the OTLP/HTTP port (usually 4318)"
USE_HTTP = "add --protocol http/protobuf, or use the gRPC port (usually 4317)"
USE_TLS = "write the endpoint with https://"
USE_PLAIN_TEXT = "if the receiver has no TLS, write the endpoint with http://"
CREDENTIALS = "check the credentials in --header or OTEL_EXPORTER_OTLP_HEADERS"
PROXY = "check the user and password in HTTPS_PROXY or HTTP_PROXY, or list the host in NO_PROXY"
TRUST = "check the host name, or name the authority's PEM file with --ca-file"
CLIENT_CERTIFICATE = "the receiver wants a client certificate that it trusts; give one with --cert-file and --key-file"
PATH = (
    "check the endpoint's path (Loki: /otlp, VictoriaLogs: /insert/opentelemetry);"
    " for a backend that takes only traces, add --no-logs"
)
NOT_A_RECEIVER = "check the endpoint; a login page or another service may be answering"
REDIRECT = "a redirect is no acknowledgement; give the final address as the endpoint, or check the credentials"
UNREACHABLE = "check that the receiver is running and that the endpoint is right"

# The keys are phrases of servers' error messages, in lower case. The first one that matches gives the hint.
BY_QUOTE = {
    "timestamp too old": "Loki refuses old entries; add --shift-time, or raise its reject_old_samples_max_age",
    "timestamp too new": "Loki refuses entries from the future; check --year and --timezone",
    "too far behind": (
        "Loki already holds newer entries of this stream;"
        " start a new one with --resource service.instance.id=NAME, or add --shift-time"
    ),
    "max entry size": "raise Loki's max_line_size, or set its max_line_size_truncate",
    "structured metadata too large": "raise Loki's max_structured_metadata_size",
    "too many structured metadata": "raise Loki's max_structured_metadata_entries_count",
    "allow_structured_metadata": "OTLP needs allow_structured_metadata: true in Loki's limits",
    "ingestion rate limit": "slow down with --rate, or raise the backend's limit",
    "stream rate limit": "slow down with --rate, or raise Loki's per_stream_rate_limit",
    "no org id": "name the tenant with --header X-Scope-OrgID=NAME",
    "json encoding isn't supported": "use --protocol http/protobuf",
    "decompressor is not installed": "add --compression none",
}


def for_quote(quote: str) -> str:
    lowered = quote.lower()
    return next((hint for words, hint in BY_QUOTE.items() if words in lowered), "")
