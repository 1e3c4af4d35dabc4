"""Runs that end: a plan cuts the sources into tasks, an executor converts them, and one loop delivers the results."""
