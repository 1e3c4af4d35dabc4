"""Reads Kubernetes API objects, as kubectl and bundles store them, and turns a few of their fields into records.

    text -> documents.py -> JsonSplitter -> reader.py -> fields.py -> one line for each record -> the core

No text of an object goes further than fields.py, so the core, state folders and messages never see the rest of it.
"""
