"""OTLP requests as bytes: encoding, decoding, halving and reading them back from files."""
