"""`send`, `send --follow` and the relay give the same records and spans for the same pod logs."""

import random

import pytest

from tests.core.senders import request_of, sent
from tests.relay.differential import (
    OWN_LOGS,
    as_read,
    by_follow,
    by_send,
    delivered,
    differences,
    lay_out,
    without_cut_starts,
)
from tests.relay.harness import Answer


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("node")


@pytest.fixture(scope="module")
def files(folder):
    return lay_out(OWN_LOGS, folder)


@pytest.fixture(scope="module")
def expected(folder, files):
    records, spans = by_send(folder)
    assert len(records) > 400
    assert {"Reconcile", "Start", "Patch"} <= {span["name"].split()[0] for span in spans}
    return records, spans


def test_a_follower_gives_what_send_gives(folder, expected):
    records, spans = by_follow(folder, len(expected[0]))
    assert differences(expected[0], records) == differences(expected[1], spans) == [[], []]


def as_text(time, text, attributes):
    return sent(text.decode(), attributes, time_unix_nano=time)


def as_bytes(time, text, attributes):
    return sent(text, attributes, time_unix_nano=time)


def as_map(time, text, attributes):
    members = {"stream": attributes.pop("log.iostream"), "_p": "F", "log": text.decode(), **attributes}
    return sent(members, time_unix_nano=time)


@pytest.mark.parametrize(("form", "most_lines"), [(as_text, None), (as_text, 1), (as_bytes, 7), (as_map, 7)])
def test_the_relay_gives_what_send_gives(files, expected, relay, backend, form, most_lines):
    """Each request has some lines of every file, up to `most_lines`."""
    sizes = random.Random(1)
    unsent = [[form(*line) for line in as_read(path, lines)] for path, lines in files.items()]
    while any(unsent):
        request = []
        for lines in unsent:
            size = sizes.randint(1, most_lines) if most_lines else len(lines)
            request += lines[:size]
            del lines[:size]
        assert relay.send("http", request_of(*request)) == Answer("ok")
    relay.end()
    records, spans = delivered(backend)
    records, repeats = without_cut_starts(records, expected[0])
    assert differences(expected[0], records) == differences(expected[1], spans) == [[], []]
    assert bool(repeats) == bool(most_lines)
