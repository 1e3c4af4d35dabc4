"""Sends single requests to one target. It opens and pools the connections, and explains why one has failed."""

import re
import socket
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from otelconv.errors import UsageError
from otelconv.terminal import printable
from otelconv.transport import hints
from otelconv.transport.connection import Connection, Deadline, UnusableResponseError
from otelconv.transport.http import HttpConnection
from otelconv.transport.result import ExportResult, misconfigured, retryable
from otelconv.transport.target import Target, Tls

NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNKNOWN_PROTOCOL", "PACKET_LENGTH_TOO_LONG")
# http.client gives the status of a failed CONNECT only in the text of an OSError.
TUNNEL_DENIED = re.compile(r"Tunnel connection failed: 40[137]\b")


class Transport:
    """A pool of connections to one target, for any number of threads. Each request in flight has its own connection."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._connection_type: type[Connection] = HttpConnection
        if target.protocol == "grpc":
            from otelconv.transport.grpc import GrpcConnection  # Only gRPC should pay for importing h2.

            self._connection_type = GrpcConnection
        self._context = _tls_context(target.tls, self._connection_type.alpn) if target.tls else None
        self._idle: deque[Connection] = deque()  # A deque's `append` and `pop` need no lock.
        self._closed = False
        self._has_answered = False

    def send(self, body: bytes, timeout: float | None, written: Callable[[], None]) -> ExportResult:
        """Make one attempt. `written` is called if and when the whole request has been handed to the network."""
        deadline = Deadline(timeout)
        connection = None
        try:
            connection = self._take_idle() or self._connect(deadline)
            result = connection.exchange(body, deadline, written)
        except (OSError, HTTPException) as error:
            if connection:
                connection.close()
            self._close_idle()  # Whatever broke this connection has probably broken the idle ones too.
            self._reload_tls_files()
            return self._explain(error, timeout, connected=connection is not None)
        self._has_answered = True
        self._idle.append(connection)
        if self._closed:
            self._close_idle()
        return result

    def close(self) -> None:
        self._closed = True
        self._close_idle()

    def _take_idle(self) -> Connection | None:
        with suppress(IndexError):
            while not (connection := self._idle.pop()).is_reusable():
                connection.close()
            return connection
        return None

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _connect(self, deadline: Deadline) -> Connection:
        target = self._target
        peer = target.proxy.address if target.proxy else target.address
        # http.client connects, opens the proxy's tunnel and shakes hands. The requests then use its socket directly.
        opener_type = partial(HTTPSConnection, context=self._context) if self._context else HTTPConnection
        opener: HTTPConnection = opener_type(peer.host, peer.port, timeout=deadline.left())
        if target.proxy and target.needs_tunnel:
            opener.set_tunnel(target.address.host, target.address.port, dict(target.proxy.headers))
        try:
            opener.connect()
        except BaseException:
            opener.close()
            raise
        return self._connection_type(target, opener.sock)

    def _reload_tls_files(self) -> None:
        """Read the TLS files again, because certificates are renewed while a sidecar runs."""
        if self._target.tls and self._target.tls != Tls():
            with suppress(UsageError):  # The files may be half replaced, and the next failure reads them again.
                self._context = _tls_context(self._target.tls, self._connection_type.alpn)

    def _explain(self, error: Exception, timeout: float | None, connected: bool) -> ExportResult:
        target = self._target
        via = f" (through the proxy {target.proxy.address})" if target.proxy else ""
        if isinstance(error, UnusableResponseError):
            return error.result
        if isinstance(error, ssl.SSLError) and (result := _explain_tls(error, target)):
            return result
        if isinstance(error, TimeoutError):
            hint = f"{hints.UNREACHABLE}; OTEL_EXPORTER_OTLP_TIMEOUT sets the limit, in milliseconds"
            return retryable(f"no answer within {timeout or 0:.3g} s{via}", hint=hint)
        if isinstance(error, ConnectionRefusedError):
            return retryable(f"connection refused{via}", hint=hints.UNREACHABLE)
        if isinstance(error, socket.gaierror):
            return retryable(f"cannot resolve the host name{via}", error.strerror or "", hints.UNREACHABLE)
        if isinstance(error, ConnectionError | ssl.SSLError):
            hint = "" if self._has_answered else _mismatch_hint(target, connected)
            return retryable(f"the connection was closed without an answer{via}", hint=hint)
        if isinstance(error, HTTPException):
            hint = _mismatch_hint(target, connected)
            return misconfigured(f"an answer that is not HTTP{via}", str(error), hint)
        if TUNNEL_DENIED.match(str(error)):
            return misconfigured(f"access was denied{via}", str(error), hints.PROXY)
        return retryable(f"the connection failed{via}", str(error), hints.UNREACHABLE)


def _tls_context(tls: Tls, alpn: str) -> ssl.SSLContext:
    files = tls.ca_file
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        if tls.cert_file:
            files = f"{tls.cert_file} and {tls.key_file}" if tls.key_file else tls.cert_file
            context.load_cert_chain(tls.cert_file, tls.key_file, password="")  # With None, OpenSSL would prompt.
    except ssl.SSLError:
        reason = "certificates must be PEM, and a client's key unencrypted and the certificate's own"
        raise UsageError(f"cannot use {printable(str(files))} for TLS: {reason}") from None
    except OSError as error:
        raise UsageError(f"cannot read {printable(str(files))} for TLS: {error.strerror}") from None
    # Strict checking, the default since Python 3.13, refuses many clusters' authorities that Go's clients accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols([alpn])
    return context


def _explain_tls(error: ssl.SSLError, target: Target) -> ExportResult | None:
    reason = getattr(error, "reason", None) or ""
    if isinstance(error, ssl.SSLCertVerificationError):
        return misconfigured("its TLS certificate is not trusted", error.verify_message, hints.TRUST)
    if reason in NOT_TLS:
        return misconfigured("the port does not speak TLS", hint=hints.USE_PLAIN_TEXT)
    words = reason.lower().replace("_", " ")
    if "application protocol" in str(error):
        return misconfigured("the port speaks another protocol", hint=_other_protocol(target))
    if "certificate" in words or "unknown ca" in words:
        return misconfigured("TLS failed", words, hints.CLIENT_CERTIFICATE)
    if "alert" in words:
        return retryable("TLS failed", words, _mismatch_hint(target, connected=True))
    return None


def _other_protocol(target: Target) -> str:
    return hints.USE_HTTP if target.protocol == "grpc" else hints.USE_GRPC


def _mismatch_hint(target: Target, connected: bool) -> str:
    """Suggest the likely mistakes, since many servers just disconnect a client that uses the wrong protocol."""
    if target.tls and not connected:
        return hints.USE_PLAIN_TEXT
    security = (
        "if the receiver wants a client certificate, add --cert-file and --key-file"
        if target.tls
        else f"if the receiver uses TLS, {hints.USE_TLS}"
    )
    other = "HTTP" if target.protocol == "grpc" else "gRPC"
    return f"{security}; if the port speaks {other}, {_other_protocol(target)}"
