"""OTLP logs in; the same logs parsed, and their spans, out."""

from otelconv.relay.server import serve
from otelconv.relay.settings import Limits, RelaySettings

__all__ = ["Limits", "RelaySettings", "serve"]
