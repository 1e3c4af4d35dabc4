"""Finds the logs behind the paths that a user gives, and opens each as text. discover.py is the entry point."""
