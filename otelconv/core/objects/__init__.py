"""Turns Kubernetes API objects into records. sources/objects finds the objects in a text."""
