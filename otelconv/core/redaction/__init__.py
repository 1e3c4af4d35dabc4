"""Finds and masks secrets. `redactor.Redactor` is the entry point, and each other module handles one kind of place."""
