"""The listeners' certificate, checked once for both protocols."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from otelconv.errors import UsageError
from otelconv.relay.settings import RelaySettings


@dataclass(frozen=True, slots=True)
class ServerTls:
    cert: Path
    key: Path
    client_ca: Path | None
    context: ssl.SSLContext


def load_tls(settings: RelaySettings) -> ServerTls | None:
    cert, key, client_ca = settings.tls_cert, settings.tls_key, settings.tls_client_ca
    if not (cert and key):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(cert, key, password="")  # Without a password, OpenSSL would prompt for one.
    except OSError as error:
        raise UsageError(
            f"cannot use --tls-cert {cert} with --tls-key {key}: {error.strerror}. "
            "They must be a PEM certificate and its unencrypted key"
        ) from None
    if client_ca:
        try:
            context.load_verify_locations(client_ca)
        except OSError as error:
            raise UsageError(f"cannot read PEM certificates in --tls-client-ca {client_ca}: {error.strerror}") from None
        context.verify_mode = ssl.CERT_REQUIRED
    return ServerTls(cert, key, client_ca, context)
