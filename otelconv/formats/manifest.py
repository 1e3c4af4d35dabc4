"""The names in a folder that `convert` has written, and the manifest that says which parts make up the whole."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from otelconv.batch import Signal
from otelconv.formats.encodings import Compression
from otelconv.formats.names import Format

# Spark and Arrow ignore a name that starts with an underscore when they read a folder as a table.
MANIFEST_NAME = "_otelconv-manifest.json"
MANIFEST_VERSION = 1
PART_NAME = re.compile(r"(?:logs|traces)-\d{6,}-\d{5,}-[0-9a-f]{12}\.(?:jsonl|binpb)(?:\.gz|\.zst)?")

_SUFFIXES = {None: "", "gzip": ".gz", "zstd": ".zst"}


class OutputPart(NamedTuple):
    """One file of an output folder, and the number of its records or spans."""

    name: str
    signal: Signal
    items: int


def part_name(
    signal: Signal, writer: int, number: int, run: str, format: Format, compression: Compression | None
) -> str:
    """Name a writer's part. Sorting a run's names puts the records in input order."""
    return f"{signal}-{writer:06}-{number:05}-{run}.{'binpb' if format == 'proto' else 'jsonl'}{_SUFFIXES[compression]}"


def encode_manifest(parts: Iterable[OutputPart], format: Format, compression: Compression | None) -> bytes:
    listed = [part._asdict() for part in sorted(parts)]
    manifest = {"version": MANIFEST_VERSION, "format": format, "compression": compression, "parts": listed}
    return json.dumps(manifest, indent=1).encode() + b"\n"


def listed_names(manifest: bytes) -> set[str]:
    """Return the names of the parts, or raise ValueError with what is wrong."""
    try:
        fields = json.loads(manifest)
        if fields["version"] == MANIFEST_VERSION:
            return {str(part["name"]) for part in fields["parts"]}
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ValueError("it is damaged") from None
    raise ValueError(f"its format is not version {MANIFEST_VERSION}; read it with the otelconv that wrote it")
