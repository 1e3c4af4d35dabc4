"""The relay receives OTLP logs, parses their bodies, and forwards the parsed records and their spans to a backend."""

from otelconv.relay.server import serve
from otelconv.relay.settings import Limits, RelaySettings

__all__ = ["Limits", "RelaySettings", "serve"]
