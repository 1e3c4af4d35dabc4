"""Runs a command and prints its CPU seconds, wall seconds and peak memory in KiB. SIGTERM is passed on.

A child's peak memory starts at its parent's, so the parent must be as small as this one.
"""

import os
import signal
import sys
import time

began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
_, status, usage = os.wait4(child, 0)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
