"""A long-running otelconv reports on itself through health probes, metrics and its own log."""
