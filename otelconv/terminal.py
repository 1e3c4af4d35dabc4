"""Text for people: counts with their nouns, and what a log, a path or a server says, made safe to show."""


def printable(text: str) -> str:
    """Spell out control and formatting characters, so that none acts on the terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def quantity(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
