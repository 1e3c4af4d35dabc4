"""Turn Kubernetes control-plane and operator logs into OpenTelemetry logs and traces."""

__version__ = "0.1.0"
