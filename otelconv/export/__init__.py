"""Exporters take encoded batches and write them to files, or send them until a backend has acknowledged them."""
