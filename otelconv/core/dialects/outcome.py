"""What a parser reports: which dialect it read, and how the line ended."""

from typing import Final

NO_MATCH: Final = 0
COMPLETE: Final = 1  # structured and whole: only a stack may follow
FREE_TEXT: Final = 2  # its message may go on
IN_BLOCK: Final = 3  # inside a klog `key=<` value
CUT_SHORT: Final = 4  # it ends in the middle of a value, perhaps because a terminal wrapped it
BROKEN: Final = 5

# What scanners return in place of a position.
RAN_OUT: Final = -2
MALFORMED: Final = -1

PLAIN: Final = 0
KLOG: Final = 1
KLOGR: Final = 2
JSON: Final = 3
CONSOLE: Final = 4
LOGFMT: Final = 5
TEXT_LOG: Final = 6
PANIC: Final = 7
DECLARED: Final = 8
DIALECT_NAMES: Final = ("plain", "klog", "klogr", "json", "zap console", "logfmt", "text", "panic", "mapping")
