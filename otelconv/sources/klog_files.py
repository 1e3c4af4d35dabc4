"""Describes the files that klog and glog write with -log_dir, one for each severity.

Each entry goes to the file of its severity and to every less severe one, unless the program runs with -one_output.
So a file's name never proves that it is a duplicate: overlaps.py and follow/deduplicator.py compare the entries.
"""

import re

KLOG_LEVELS = ("INFO", "WARNING", "ERROR", "FATAL")
KLOG_DATE = rb"(?:\d{4}){1,2} "  # The date follows an entry's severity letter. C++ glog prints the year too.
# Each file opens with these lines. The pattern leaves out the last newline.
KLOG_PREAMBLE = (
    rb"Log file created at: .*(?:\n(?:Running on machine|Running duration \(h:mm:ss\)|Application fingerprint|Binary"
    rb"|Previous log|Log line format): .*)*"
)
_KLOG_NAME = re.compile(rf"([^.]+)(?:\..+\.log)?\.({'|'.join(KLOG_LEVELS)})")


def klog_file_of(live_name: str) -> tuple[str, int] | None:
    """The program and the index in KLOG_LEVELS, for one of klog's own files or the link to it."""
    match = _KLOG_NAME.fullmatch(live_name) if live_name.endswith(KLOG_LEVELS) else None
    return (match[1], KLOG_LEVELS.index(match[2])) if match else None
