"""Envelopes: the JSON or logfmt that a cloud or a log shipper puts around a program's line."""
