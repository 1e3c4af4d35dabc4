"""Numbered klog lines. Each carries check digits, so a line that was cut and glued does not pass for another."""

import re

LINE_BYTES = 120
LINES_PER_STACK = 4
_HEADER = b"I0304 09:00:00.000000       1 worker.go:42] Synced "
_NUMBER = re.compile(rb"#(\d{8}):(\d{4})#")
_STACK_LINE_ON_ITS_OWN = re.compile(rb"(?<!\n\t)frame #")


def _check(number):
    return number * 7919 % 9973


def _line(opening, number):
    return (b"%s#%08d:%04d# " % (opening, number, _check(number))).ljust(LINE_BYTES - 1, b".") + b"\n"


def text_of(first, last):
    """Of every 50 lines, the last few continue the entry before them. Cut at multiples of 50 to keep entries whole."""
    return b"".join(
        _line(b"\tframe " if number % 50 >= 50 - LINES_PER_STACK else _HEADER, number) for number in range(first, last)
    )


def numbers_in(request):
    """The line numbers in an encoded request, with -1 for one that fails its check."""
    return [int(number) if _check(int(number)) == int(check) else -1 for number, check in _NUMBER.findall(request)]


def cut_entries_in(request):
    return len(_STACK_LINE_ON_ITS_OWN.findall(request))
