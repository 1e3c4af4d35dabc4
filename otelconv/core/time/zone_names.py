"""The abbreviations that programs print in place of an offset, as the IANA time zone database has them."""

import re
from typing import Final

_NAMES_BY_MINUTES: Final = {
    -600: b"HST",
    -540: b"AKST HDT",
    -480: b"PST AKDT",
    -420: b"MST PDT",
    -360: b"MDT",
    -300: b"EST CDT",
    -240: b"AST EDT",
    -210: b"NST",
    -180: b"ADT",
    -150: b"NDT",
    0: b"UTC GMT WET",
    60: b"CET BST WEST WAT",
    120: b"CEST EET SAST CAT",
    180: b"EEST MSK EAT IDT",
    300: b"PKT",
    420: b"WIB",
    480: b"AWST HKT SGT WITA",
    540: b"JST KST WIT",
    570: b"ACST",
    600: b"AEST",
    630: b"ACDT",
    660: b"AEDT",
    720: b"NZST",
    780: b"NZDT",
}
# CST (America, China) and IST (India, Ireland, Israel) are left out, because each stands for several offsets.
ZONE_MINUTES: Final = {name: minutes for minutes, names in _NAMES_BY_MINUTES.items() for name in names.split()}

_LIKE_A_ZONE: Final = re.compile(rb"[A-Z]{1,2}[SD]T")
_WORDS: Final = frozenset(
    b"POST LIST TEST HOST REST LAST MUST FAST LOST COST JUST BEST DEST RUST DIST HIST DST EAST PAST".split()
)


def is_unknown_zone(word: bytes) -> bool:
    """Tell whether a word that follows a timestamp, and is not in ZONE_MINUTES, names a zone all the same."""
    return word not in _WORDS and _LIKE_A_ZONE.fullmatch(word) is not None
