"""Encodes and decodes OTLP requests outside the compiled core, and reads them back from files."""
