"""The relay receives OTLP logs, parses their bodies, and forwards the parsed records and their spans to a backend."""
