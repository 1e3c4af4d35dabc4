"""Gives the same pod logs to `send`, to `send --follow` and to the relay, and compares what each delivers."""

import hashlib
import json
import re
import subprocess
import uuid
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime

import otelconv
from otelconv.formats.plain import read_records, read_spans
from tests.receiver import Receiver
from tests.support import COMMAND, EXAMPLE_LOGS, ROOT, clean_environment, run_cli

OWN_LOGS = [
    *sorted(EXAMPLE_LOGS.glob("*.log")),
    *sorted((ROOT / "examples/rollout").glob("*.log")),
    *sorted((ROOT / "tests/writers").glob("**/output/*.log")),
]
PIECE_BYTES = 16384  # A runtime cuts longer lines into pieces.
HOUR = 3600 * 10**9
REPEATED = "otelconv.repeated"


def lay_out(logs, folder):
    """Write each log as a container runtime would. Return each file's path and its lines, with their times."""
    files = {}
    for number, log in enumerate(logs):
        name = re.sub("[^a-z0-9]+", "-", log.stem.lower())
        digest = hashlib.sha256(str(number).encode()).hexdigest()[:32]
        # Only the form of its UID shows that the first kind is a static pod.
        pod = [f"{name}-node-1_{digest}", f"{name}-6d4b75cb6d-x7k2p_{uuid.UUID(digest)}"][number % 2]
        path = folder / "pods" / f"team-{number}_{pod}" / name / f"{number % 3}.log"
        # Every third program prints the time of a zone two hours east of its runtime's.
        files[path] = [
            # Some samples tell one story in several formats, and two pods must not share a reconcile.
            (time, re.sub(rb"(reconcileID\W+)[0-9a-f]{2}", rb"\g<1>%02x" % number, text))
            for time, text in _timed_lines(log, -2 * HOUR if number % 3 == 2 else 0)
        ]
        path.parent.mkdir(parents=True)
        path.write_bytes(b"".join(_cri(time, text) for time, text in files[path]))
    return files


def _timed_lines(log, shift):
    times = {record.attributes["log.file.record_offset"]: record.time_ns for record in otelconv.records(log)}
    offset = time = 0
    for line in log.read_bytes().removesuffix(b"\n").split(b"\n"):
        time = max(time, times.get(offset, min(times.values()))) + 1000
        yield time + shift, line
        offset += len(line) + 1


def _cri(time, text):
    clock = f"{datetime.fromtimestamp(time // 10**9, UTC):%Y-%m-%dT%H:%M:%S}.{time % 10**9:09}Z stderr".encode()
    *pieces, last = [text[at : at + PIECE_BYTES] for at in range(0, len(text) or 1, PIECE_BYTES)]
    return b"".join(b"%s P %s\n" % (clock, piece) for piece in pieces) + b"%s F %s\n" % (clock, last)


def as_read(path, lines):
    """Yield the time, the text and the attributes that a shipper makes of each line."""
    offset = 0
    for time, text in lines:
        yield time, text, {"log.file.path": str(path), "log.file.record_offset": offset, "log.iostream": "stderr"}
        offset += len(_cri(time, text))


def delivered(backend):
    """Return the records and the spans that a backend has, in a form that can be compared."""
    records, spans = (
        [asdict(item) for request in backend.accepted(signal) for item in read(request.message.SerializeToString())]
        for signal, read in (("logs", read_records), ("traces", read_spans))
    )
    return [record | {"observed_time_ns": 0} for record in records], spans


def by_send(folder, *options):
    with Receiver() as backend:
        assert run_cli("send", folder, f"--endpoint={backend.url}", *options).returncode == 0
    return delivered(backend)


def by_follow(folder, records):
    with Receiver() as backend:
        command = [*COMMAND, "send", "--follow", str(folder), f"--endpoint={backend.url}"]
        with subprocess.Popen(command, env=clean_environment(), stderr=subprocess.DEVNULL) as process:
            try:
                backend.wait_until(lambda: len(backend.records()) >= records, timeout=120)
            finally:
                process.terminate()
    return delivered(backend)


def place_of(record):
    return record["attributes"]["log.file.path"], record["attributes"]["log.file.record_offset"]


def without_cut_starts(records, expected):
    """Take out what a repeated entry has replaced: its start, and lines that only then proved to be part of it.

    Return the other records without their mark, and the number of repeats.
    """
    starts = {place_of(record) for record in expected}
    repeats = {place_of(record): record for record in records if REPEATED in record["attributes"]}
    kept, entry = [], None
    for record in sorted(records, key=place_of):
        place = place_of(record)
        entry = place if place in starts else entry
        if entry not in repeats or (place == entry and record is repeats[entry]):
            attributes = {key: value for key, value in record["attributes"].items() if key != REPEATED}
            kept.append(record | {"attributes": attributes})
    return kept, len(repeats)


def differences(expected, actual):
    """Return the items that `actual` lacks, and those that it has beyond `expected`."""
    one, other = (
        Counter(json.dumps(item, sort_keys=True, default=repr) for item in each) for each in (expected, actual)
    )
    return [[json.loads(text) for text in more.elements()] for more in (one - other, other - one)]
