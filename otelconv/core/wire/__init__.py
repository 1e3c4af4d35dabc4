"""OTLP on the wire: writing it, reading it, and rewriting it as JSON."""
