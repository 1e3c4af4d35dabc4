"""The relay's way through the core."""
