"""Finds where the secrets in a text are. `secrets.py` masks them."""
