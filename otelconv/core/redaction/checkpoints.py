"""Keeps secrets out of checkpoints.

Whole lines are masked before anything holds them. An unfinished line is not, because a secret that is cut off may not
be recognised. So of an unfinished line that may hold a secret, a checkpoint stores only what comes before the first
possible secret, and where the file has the whole text. A resumed run reads that text again. Only if the file is gone
does it go on from the stored start, and then the rest of that line is masked.
"""

from typing import Any, Final

from otelconv.core.limits import MAX_JSON_LINE_BYTES
from otelconv.core.redaction.redactor import Redactor
from otelconv.core.redaction.text import MASK

# Under this key, a checkpoint stores the offset from which a resumed run reads again.
REREAD_FROM: Final = "reread_from"
# This replaces the part of a line that is not stored. The control character tells it from a mask that a log printed.
CUT_MASK: Final = MASK + b"\x01"

_MAX_REREAD_BYTES: Final = 2 * MAX_JSON_LINE_BYTES


def without_secrets(snapshot: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    """Cut the unfinished lines of a converter's snapshot short, in place."""
    offset: int = snapshot["offset"]
    starts: list[int] = []
    is_inside_secret = any(stream["open_secret"] >= 0 for stream in snapshot["streams"])
    for holder, key, start in _unfinished_lines(snapshot):
        text: bytes = holder[key].encode("latin-1")
        length = 0 if is_inside_secret else redactor.harmless_length(text)
        if length < len(text) and not text.endswith(CUT_MASK):
            holder[key] = (text[:length] + CUT_MASK).decode("latin-1")
            if 0 <= start <= offset <= start + _MAX_REREAD_BYTES:
                starts.append(start)
    if starts:
        snapshot[REREAD_FROM] = min(starts)
    return snapshot


def restore_text(checkpoint: dict[str, Any], reread: dict[str, Any]) -> None:
    """Put back, in place, each unfinished line that the snapshot `reread` has at the same offset."""
    texts = {start: holder[key] for holder, key, start in _unfinished_lines(reread)}
    for holder, key, start in _unfinished_lines(checkpoint):
        start = checkpoint["offset"] - len(reread["carry"]) if key == "carry" else start
        if start in texts and texts[start].startswith(holder[key].removesuffix(CUT_MASK.decode())):
            holder[key] = texts[start]
    del checkpoint[REREAD_FROM]


def ended_at_cut(text: bytes) -> bytes:
    """Turn a CUT_MASK at the end of the text into an ordinary mask."""
    return text[:-1] if text.endswith(CUT_MASK) else text


def _unfinished_lines(snapshot: dict[str, Any]) -> list[tuple[dict[str, Any], str, int]]:
    """Return, for each unfinished line, the map that holds it, its key there, and its offset in the file."""
    lines = [(snapshot, "carry", snapshot["offset"] - len(snapshot["carry"]))]
    for stream in snapshot["streams"]:
        lines.append((stream, "sent_start", stream["sent_offset"]))
        if stream["begun"]:
            lines.append((stream["begun"], "text", stream["begun"]["offset"]))
    return [line for line in lines if line[0][line[1]]]
