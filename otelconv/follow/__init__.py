"""Implements `otelconv send --follow`, which reads logs as they are written, through rotations and restarts.

run.py is the entry point, and docs/architecture.md explains how the modules work together.
"""
