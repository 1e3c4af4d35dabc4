"""Mappings: YAML files that say which keys mean what."""
