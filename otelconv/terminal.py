"""Text from a log, a path or a server, made safe to show."""


def printable(text: str) -> str:
    """Spell out control and formatting characters, so that none acts on the terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
