"""Bytes in, encoded batches out. No I/O and no clock; mypyc compiles everything here."""
