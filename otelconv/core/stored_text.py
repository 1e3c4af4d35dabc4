"""Keeps secrets out of checkpoints.

Whole lines are masked before anything holds them. An unfinished line is not, because a secret that is cut off may not
be recognised. So a checkpoint stores an unfinished line that may hold a secret in masked form, without its last word,
and says where the file has the real text. A resumed run reads that text again. Only if the file is gone does it go on
from the masked form, and then the rest of the last word is left out too.
"""

import re
from typing import Any, Final

from otelconv.core.limits import MAX_JSON_LINE_BYTES
from otelconv.core.secrets import MASK, Screen

# The key of the offset from which a resumed run reads again.
REREAD_FROM: Final = "reread_from"
# It ends a stored text in place of the word that was cut off. The control character keeps any log from printing it.
CUT_MASK: Final = MASK + b"\x01"

_WORD: Final = re.compile(rb'[^\s"\\]*')


def without_secrets(snapshot: dict[str, Any], screen: Screen) -> dict[str, Any]:
    """Mask the unfinished lines of a converter's snapshot, in place."""
    offset: int = snapshot["offset"]
    starts: list[int] = []
    carry: str = snapshot["carry"]
    if _mask(snapshot, "carry", screen):
        starts.append(offset - len(carry))
    for stream in snapshot["streams"]:
        _mask(stream, "sent_start", screen)
        if stream["begun"] and _mask(stream["begun"], "text", screen):
            starts.append(stream["begun"]["offset"])
    starts = [start for start in starts if 0 <= offset - start <= 2 * MAX_JSON_LINE_BYTES and start >= 0]
    if starts:
        snapshot[REREAD_FROM] = min(starts)
    return snapshot


def with_real_text(stored: dict[str, Any], reread: dict[str, Any], screen: Screen) -> dict[str, Any]:
    """Put back each unfinished line that the snapshot `reread` has too."""
    real = [reread["carry"], *[stream["begun"]["text"] for stream in reread["streams"] if stream["begun"]]]
    by_masked = {_masked(text, screen): text for text in real}
    streams = [dict(stream) for stream in stored["streams"]]
    for stream in streams:
        if stream["begun"]:
            text = stream["begun"]["text"]
            stream["begun"] = stream["begun"] | {"text": by_masked.get(text, text)}
    restored = stored | {"carry": by_masked.get(stored["carry"], stored["carry"]), "streams": streams}
    del restored[REREAD_FROM]
    return restored


def joined_after_cut(start: bytes, rest: bytes) -> bytes:
    """Join the halves of a line. If the first lacks its last word, the second loses the end of that word."""
    if not start.endswith(CUT_MASK):
        return start + rest
    word = _WORD.match(rest)
    end = word.end() if word else 0
    return start[:-1] + rest[end:] if end < len(rest) else start


def ended_at_cut(text: bytes) -> bytes:
    return text[:-1] if text.endswith(CUT_MASK) else text


def _mask(holder: dict[str, Any], key: str, screen: Screen) -> bool:
    text: str = holder[key]
    holder[key] = _masked(text, screen)
    return bool(holder[key] != text)


def _masked(saved: str, screen: Screen) -> str:
    text = saved.encode("latin-1")
    if not screen.suspects(text):
        return saved
    cleaned = screen.cleaned(ended_at_cut(text))
    word = _WORD.match(cleaned[::-1])
    return (cleaned[: len(cleaned) - (word.end() if word else 0)] + CUT_MASK).decode("latin-1")
