"""Reads timestamps, and gives them the year and zone that they do not print."""
