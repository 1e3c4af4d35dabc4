"""Joins what separate entries say into traces that cross components. The core makes all that one entry gives."""
