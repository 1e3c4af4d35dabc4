"""What an output's name says about its format and compression."""

import shlex
from pathlib import Path
from typing import Literal

from otelconv.errors import UsageError
from otelconv.formats.encodings import Compression
from otelconv.terminal import printable

Format = Literal["json", "proto", "flat"]

_COMPRESSIONS: dict[str, Compression] = {".gz": "gzip", ".zst": "zstd"}
_PROTOBUF = (".binpb", ".pb")
# DuckDB's COPY chooses these formats by the file's name.
_TABLES = (".csv", ".tsv", ".parquet")
_OTHERS = (".arrow", ".avro", ".db", ".duckdb", ".feather", ".orc", ".sqlite", ".sqlite3", ".xls", ".xlsx")


def compression_of(path: Path | None) -> Compression | None:
    return _COMPRESSIONS.get(path.suffix.lower()) if path else None


def format_of(path: Path | None, chosen: Format | None) -> Format:
    """Return the format that was chosen, or else the name's. Refuse a name that promises one that is not written."""
    suffix = Path(path.stem if compression_of(path) else path).suffix.lower() if path else ""
    if path and suffix in _TABLES + _OTHERS:
        table = str(path) if suffix in _TABLES else str(path.with_suffix(".parquet"))
        raise UsageError(
            f"{printable(str(path))} promises a format that otelconv does not write. Write flat rows with "
            f"--format flat -o rows.jsonl, and make a table of them with DuckDB:\n  {_duckdb_line(table)}"
        )
    return chosen or ("proto" if suffix in _PROTOBUF else "json")


def _duckdb_line(table: str) -> str:
    # By default DuckDB finds the columns in the first rows alone, and makes one map of them if they are many.
    rows = "read_json('rows.jsonl', sample_size=-1, map_inference_threshold=-1, field_appearance_threshold=0)"
    name = table.replace("'", "''")
    delimiter = " (DELIMITER '\\t')" if ".tsv" in Path(table.lower()).suffixes else ""
    query = f"COPY (FROM {rows}) TO '{name}'{delimiter}"
    return "duckdb -c " + (shlex.quote(query) if set(table) & set('"$`\\!') else f'"{query}"')
