"""Real programs for tests and benchmarks to talk to, each a context manager that listens on loopback only.

`make peers` builds them; see peers.mk.
"""

from .collector import Collector, RecordingCollector, collector, recording_collector
from .control_plane import ControlPlane, control_plane
from .jaeger import Jaeger, jaeger
from .process import PeerError, find_binary, free_addresses, wait_until
from .prometheus import Prometheus, prometheus
from .victorialogs import VictoriaLogs, victorialogs

__all__ = [
    "Collector",
    "ControlPlane",
    "Jaeger",
    "PeerError",
    "Prometheus",
    "RecordingCollector",
    "VictoriaLogs",
    "collector",
    "control_plane",
    "find_binary",
    "free_addresses",
    "jaeger",
    "prometheus",
    "recording_collector",
    "victorialogs",
    "wait_until",
]
