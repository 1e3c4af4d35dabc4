"""Masks blocks, which are base64 that spans lines, as a private key does. Each line may have a log header before it."""

from typing import Final

from otelconv.core.redaction.rules import LazyPattern
from otelconv.core.redaction.text import MASK

BLOCK_TEXT: Final = LazyPattern(
    rb"(?:[A-Za-z0-9+/=\s]|\[REDACTED\]|\\+(?:[nrt/]|u00[0-9a-fA-F]{2})|(?<=[a-zK])-(?=[A-Z])|[:,-](?!--))*"
)
BASE64_RUN: Final = LazyPattern(rb"[A-Za-z0-9+/]{20}")
_BASE64_LINE: Final = LazyPattern(rb'[A-Za-z0-9+/]{40,}={0,2}|(?<=[ "])[A-Za-z0-9+/]{2,39}={1,2}(?=$|")')
# A block's line is bare base64. Behind a log header, it must also be padded or as wide as PEM, OpenSSH or MIME make it.
# Hex digits alone do not count, because a SHA-256 has PEM's width too.
_LINE_OF_A_BLOCK: Final = LazyPattern(
    rb"^\s*(?![0-9a-f]+$)[A-Za-z0-9+/]{20,76}={0,2}\s*$|(?<=[ \t])[A-Za-z0-9+/]{20,75}={1,2}$"
    rb'|(?<![^ \t"])(?![0-9a-f]{64})(?:[A-Za-z0-9+/]{6}){0,2}[A-Za-z0-9+/]{64}(?=$|")'
)
_LINE_OF_PEM: Final = LazyPattern(rb"(?:^|\.go:\d+\])\s*+(?=.*[a-z])(?=.*[A-Z])(?:[A-Za-z0-9+/]{6})?[A-Za-z0-9+/]{64}$")
# An encrypted key has headers and an empty line before its base64. klog prints its own header on the empty line.
_LEAD_IN: Final = LazyPattern(rb"(?:Proc-Type|DEK-Info): |(?:^|\.go:\d+\])\s*$")
_TOKEN_TAIL: Final = LazyPattern(rb"(?:\[REDACTED\])?[\w.~+/=-]*")


def may_be_inside_a_block(text: bytes) -> bool:
    return _LINE_OF_A_BLOCK.get().search(text) is not None


def is_line_of_pem(text: bytes) -> bool:
    """Whether the line is base64 of just the width of PEM or OpenSSH, alone or behind klog's header."""
    return _LINE_OF_PEM.get().search(text) is not None


def may_lead_into_a_block(text: bytes) -> bool:
    """Whether the line can stand between a block's opening and its base64."""
    return _LEAD_IN.get().search(text) is not None


def mask_block_line(text: bytes, until: LazyPattern | None) -> tuple[bytes, bool]:
    """Mask a line that follows the opening of a block, whatever header it has; say whether the block goes on."""
    closing = until.get().search(text) if until else None
    end = closing.start() if closing else len(text)
    inside = text[:end]
    bare = BLOCK_TEXT.end_of(inside, 0, end) == end and b" " not in inside.strip().replace(b": ", b"")
    if bare and inside.strip():
        masked = inside[: len(inside) - len(inside.lstrip())] + MASK
    else:
        masked = _BASE64_LINE.get().sub(MASK, inside)
    return masked + text[end:], closing is None and (bare or masked != inside or may_lead_into_a_block(inside))


def joined_across_wrap(before: bytes, after: bytes) -> bytes:
    """Join the halves of a wrapped line. If the first ends in a mask, the rest of that secret is dropped."""
    return before + (after[_TOKEN_TAIL.end_of(after, 0, len(after)) :] if before.endswith(MASK) else after)
