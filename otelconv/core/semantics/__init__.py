"""Applies the mappings to a parsed record."""
