"""Single attempts at one target: TLS, proxies, a pool of connections, and the meaning of a broken one."""

import http.client
import re
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress

from otelconv.batch import Body
from otelconv.errors import UsageError
from otelconv.terminal import printable
from otelconv.transport import hints
from otelconv.transport.connection import Connection, Timer, is_tunnelled
from otelconv.transport.http import HttpConnection
from otelconv.transport.result import ExportResult, ExportStatus
from otelconv.transport.target import Target, Tls

NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNKNOWN_PROTOCOL", "PACKET_LENGTH_TOO_LONG")
# http.client gives the status of a failed CONNECT only in the text of an OSError.
TUNNEL_DENIED = re.compile(r"Tunnel connection failed: 40[137]\b")


class Transport:
    """Thread-safe. Each request in flight has a connection of its own."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._connection_type = _connection_type(target)
        self._context = _tls_context(target.tls, self._connection_type.alpn) if target.tls else None
        self._lock = threading.Lock()
        self._idle: list[Connection] = []
        self._closed = False
        self._has_answered = False

    def send(self, body: Body, timeout: float | None, written: Callable[[], None]) -> ExportResult:
        """Call `written` once the whole request has been handed to the network, if it comes to that."""
        timer = Timer.after(timeout)
        connection = None
        try:
            connection = self._take_idle() or self._connect(timer)
            answer = connection.exchange(body, timer, written)
        except (OSError, http.client.HTTPException) as error:
            if connection:
                connection.close()
            self._close_idle()  # whatever broke this connection has probably broken those
            self._reload_tls_files()
            return self._explain(error, timeout, connected=connection is not None)
        self._has_answered = True
        with self._lock:
            self._idle.append(connection)
        if self._closed:
            self._close_idle()
        return answer

    def close(self) -> None:
        self._closed = True
        self._close_idle()

    def _take_idle(self) -> Connection | None:
        while True:
            with self._lock:
                if not self._idle:
                    return None
                connection = self._idle.pop()
            if connection.is_reusable():
                return connection
            connection.close()

    def _close_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _connect(self, timer: Timer) -> Connection:
        target = self._target
        peer = target.proxy.address if target.proxy else target.address
        link = (
            http.client.HTTPSConnection(peer.host, peer.port, timeout=timer.left(), context=self._context)
            if self._context
            else http.client.HTTPConnection(peer.host, peer.port, timeout=timer.left())
        )
        if target.proxy and is_tunnelled(target):
            link.set_tunnel(target.address.host, target.address.port, dict(target.proxy.headers))
        try:
            link.connect()
        except BaseException:
            link.close()
            raise
        return self._connection_type(target, link)

    def _reload_tls_files(self) -> None:
        """A sidecar outlives its certificates."""
        if self._target.tls and self._target.tls != Tls():
            with suppress(UsageError):  # they are being replaced; the next failure tries again
                self._context = _tls_context(self._target.tls, self._connection_type.alpn)

    def _explain(self, error: Exception, timeout: float | None, connected: bool) -> ExportResult:
        target = self._target
        via = f" (through the proxy {target.proxy.address})" if target.proxy else ""
        if isinstance(error, ssl.SSLError) and (answer := _explain_tls(error, target)):
            return answer
        if isinstance(error, TimeoutError):
            hint = f"{hints.UNREACHABLE}; OTEL_EXPORTER_OTLP_TIMEOUT sets the limit, in milliseconds"
            return ExportResult(ExportStatus.RETRY, f"no answer within {timeout or 0:.3g} s{via}", hint=hint)
        if isinstance(error, ConnectionRefusedError):
            return ExportResult(ExportStatus.RETRY, f"connection refused{via}", hint=hints.UNREACHABLE)
        if isinstance(error, socket.gaierror):
            return ExportResult(
                ExportStatus.RETRY, f"cannot resolve the host name{via}", error.strerror or "", hints.UNREACHABLE
            )
        if isinstance(error, ConnectionError | ssl.SSLError):
            hint = "" if self._has_answered else _mismatch_hint(target, connected)
            return ExportResult(ExportStatus.RETRY, f"the connection was closed without an answer{via}", hint=hint)
        if isinstance(error, http.client.HTTPException):
            hint = _mismatch_hint(target, connected)
            return ExportResult(ExportStatus.MISCONFIGURED, f"an answer that is not HTTP{via}", str(error), hint)
        if TUNNEL_DENIED.match(str(error)):
            return ExportResult(ExportStatus.MISCONFIGURED, f"access was denied{via}", str(error), hints.PROXY)
        return ExportResult(ExportStatus.RETRY, f"the connection failed{via}", str(error), hints.UNREACHABLE)


def _connection_type(target: Target) -> type[Connection]:
    if target.protocol != "grpc":
        return HttpConnection
    from otelconv.transport.grpc import GrpcConnection

    return GrpcConnection


def _tls_context(tls: Tls, alpn: str) -> ssl.SSLContext:
    files = tls.ca_file
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        if tls.cert_file:
            files = f"{tls.cert_file} and {tls.key_file}" if tls.key_file else tls.cert_file
            context.load_cert_chain(tls.cert_file, tls.key_file, password="")  # never prompt
    except ssl.SSLError:
        reason = "certificates must be PEM, and a client's key unencrypted and the certificate's own"
        raise UsageError(f"cannot use {printable(str(files))} for TLS: {reason}") from None
    except OSError as error:
        raise UsageError(f"cannot read {printable(str(files))} for TLS: {error.strerror}") from None
    # Python 3.13 turned this on, and it refuses the authorities of many clusters, which Go's clients accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols([alpn])
    return context


def _explain_tls(error: ssl.SSLError, target: Target) -> ExportResult | None:
    reason = getattr(error, "reason", None) or ""
    if isinstance(error, ssl.SSLCertVerificationError):
        return ExportResult(
            ExportStatus.MISCONFIGURED, "its TLS certificate is not trusted", error.verify_message, hints.TRUST
        )
    if reason in NOT_TLS:
        return ExportResult(ExportStatus.MISCONFIGURED, "the port does not speak TLS", hint=hints.USE_PLAIN_TEXT)
    words = reason.lower().replace("_", " ")
    if "application protocol" in str(error):
        return ExportResult(
            ExportStatus.MISCONFIGURED, "the port speaks another protocol", hint=_other_protocol(target)
        )
    if "certificate" in words or "unknown ca" in words:
        return ExportResult(ExportStatus.MISCONFIGURED, "TLS failed", words, hints.CLIENT_CERTIFICATE)
    if "alert" in words:
        return ExportResult(ExportStatus.RETRY, "TLS failed", words, _mismatch_hint(target, connected=True))
    return None


def _other_protocol(target: Target) -> str:
    return hints.USE_HTTP if target.protocol == "grpc" else hints.USE_GRPC


def _mismatch_hint(target: Target, connected: bool) -> str:
    """Many servers hang up without a word on a client that opens in the wrong way."""
    if target.tls and not connected:
        return hints.USE_PLAIN_TEXT
    security = (
        "if the receiver wants a client certificate, add --cert-file and --key-file"
        if target.tls
        else f"if the receiver uses TLS, {hints.USE_TLS}"
    )
    other = "HTTP" if target.protocol == "grpc" else "gRPC"
    return f"{security}; if the port speaks {other}, {_other_protocol(target)}"
