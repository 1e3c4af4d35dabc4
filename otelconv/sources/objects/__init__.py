"""Reads Kubernetes API objects, as kubectl and bundles store them, and turns a few of their fields into records.

    text -> documents.py -> JsonSplitter -> reader.py -> core/objects -> one line for each record -> the converter

No text of an object goes further than core/objects/fields.py, so converters, state folders and messages never see the
rest of it.
"""
