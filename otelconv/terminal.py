"""Helpers for terminal output, which make untrusted text safe to show and put nouns to counts."""

import os


def printable(text: str) -> str:
    """Spell out control and formatting characters, so that none acts on the terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def quantity(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def point_at_null(descriptor: int, access: int = os.O_WRONLY) -> None:
    null = os.open(os.devnull, access)
    if null != descriptor:
        os.dup2(null, descriptor)
        os.close(null)
