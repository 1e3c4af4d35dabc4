"""Tunes the relay's process, starts its parts, and stops them in an order that lets pending requests finish."""

import ctypes
import gc
import platform
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from otelconv.core.counts import Counts
from otelconv.core.relay.bodies import Relay
from otelconv.export.retry import RetryingSender
from otelconv.export.stats import DeliveryStats
from otelconv.options import ParseOptions
from otelconv.relay.forwarder import Forwarder, identity_from_path
from otelconv.relay.grpc_listener import serve_grpc
from otelconv.relay.http_listener import handle
from otelconv.relay.settings import MIB, RelaySettings, refuse_loop
from otelconv.telemetry.http_server import serve_http
from otelconv.telemetry.monitor import monitor
from otelconv.transport.destination import Destination

# These are mallopt's parameter numbers in glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8


def serve(
    settings: RelaySettings,
    parse_options: ParseOptions,
    destination: Destination,
    *,
    stop: threading.Event,
    notify: Callable[[str], None],
) -> tuple[Counts, DeliveryStats]:
    """Relay until `stop` is set. Then answer the pending requests, and return what was converted and delivered."""
    targets = [destination.logs, destination.traces] if settings.traces else [destination.logs]
    for listener in filter(None, (settings.http, settings.grpc)):
        for target in targets:
            refuse_loop(listener, target)
    tls = settings.load_tls()

    with ExitStack() as stack:
        sender = RetryingSender(destination, traces=settings.traces, long_running=True, relaying=True, notify=notify)
        stack.callback(sender.close)
        request_bytes = min(each.request_bytes for target in targets if (each := sender.encoding(target.signal)))
        core = Relay(parse_options.settings(request_bytes=request_bytes, traces=settings.traces), identity_from_path)
        forwarder = Forwarder(core, sender, settings.limits)

        listening = []
        if settings.grpc:
            # The listeners cannot share a TLS context, because only this one offers HTTP/2.
            server = serve_grpc(settings.grpc, forwarder, settings.load_tls())
            listening.append(f"gRPC on {stack.enter_context(server)}")
        if settings.http:
            server = serve_http(settings.http, partial(handle, forwarder), tls, report=forwarder.report_connection)
            listening.append(f"HTTP on {stack.enter_context(server)}")
        # The probes answer only once the listeners do, and go on answering through the drain.
        stack.enter_context(monitor(settings.health, forwarder.get_status, notify))
        stack.callback(forwarder.drain)
        notify(f"relaying {' and '.join(listening)}{' with TLS' if tls else ''} to {destination.identity}")
        while not stop.is_set():
            time.sleep(0.1)  # `stop.wait` can deadlock with a signal handler that sets it.
            forwarder.send_joined()
    return core.counts, sender.stats


def tune_process() -> None:
    """Tune the garbage collector and the allocator. Each saves 6 to 8% of CPU time on 8,192-record HTTP requests."""
    # A request makes several objects per record and none in a cycle, so frequent collections would find nothing.
    gc.set_threshold(100_000)
    if platform.libc_ver()[0] == "glibc":
        # By default, every request's buffers go back to the kernel, and come back one page fault at a time.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 8 * MIB)
        mallopt(M_TRIM_THRESHOLD, 64 * MIB)
        mallopt(M_ARENA_MAX, 1)  # With one arena, the freed memory is kept once and not once per thread.
