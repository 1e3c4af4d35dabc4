"""Converts the bodies of the OTLP records that the relay receives."""
