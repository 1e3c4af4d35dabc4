"""Trace ids and spans, all of them functions of the input."""
