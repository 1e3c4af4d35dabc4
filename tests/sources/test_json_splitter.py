import json
import random
import re

import pytest

from otelconv.sources import json_splitter
from otelconv.sources.json_splitter import JsonSplitter
from otelconv.sources.streams import ByteStream

EVENTS = [{"id": n, "message": f'é "line" {n} }}{{ ],', "more": {"list": [1.5, None, {"a": True}]}} for n in range(40)]
STYLES = [{"indent": 2}, {"separators": (",", ":"), "ensure_ascii": False}, {}]


class Trickle(ByteStream):
    def __init__(self, data, seed):
        super().__init__("export.json")
        self.data, self.random = data, random.Random(seed)

    def _produce(self, wanted):
        size = self.random.choice([1, 7, 300, 100_000])
        piece, self.data = self.data[:size], self.data[size:]
        return piece or None


def split(text, seed=0, **options):
    splitter = JsonSplitter(Trickle(text if isinstance(text, bytes) else text.encode(), seed), **options)
    return splitter.peek(1 << 30).splitlines(), splitter.failure


def documents(lines):
    found = []
    for line in lines:
        try:
            found.append(json.loads(line))
        except ValueError:
            continue
    return found


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(json_splitter, "MAX_DOCUMENT_BYTES", 600)
    monkeypatch.setattr(json_splitter, "_LINE_BYTES", 300)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("seed", range(4))
def test_arrays_and_documents_that_run_together_give_a_line_each(style, seed):
    for text in json.dumps(EVENTS, **style) + "[]", "".join(json.dumps(event, **style) for event in EVENTS):
        lines, failure = split(text, seed)
        assert ([json.loads(line) for line in lines], failure) == (EVENTS, None)


@pytest.mark.parametrize("style", STYLES)
def test_a_large_document_repeats_what_stood_before_its_array(style, small_limits):
    streams = [{"stream": name, "values": EVENTS} for name in "ab"]
    text = json.dumps({"status": "ok", "data": {"result": streams, "stats": 1}}, **style)
    lines, failure = split(text)
    parts = [json.loads(line) for line in lines]
    found = [(each["stream"], value) for part in parts for each in part["data"]["result"] for value in each["values"]]
    assert found == [(name, event) for name in "ab" for event in EVENTS]
    assert {part["status"] for part in parts} == {"ok"} and parts[-1]["data"]["stats"] == 1
    assert failure is None and max(map(len, lines)) < 600
    assert all(split(text, seed)[0] == lines for seed in range(1, 5))


def test_a_named_array_gives_a_line_for_each_item():
    lines, _ = split(json.dumps({"kind": "PodList", "items": EVENTS}, indent=4) + '{"items": []}', arrays=[("items",)])
    assert documents(lines) == [*({"kind": "PodList", "items": [event]} for event in EVENTS), {"items": []}]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("wrap", [lambda events: events, lambda events: {"group": "g", "events": events}])
def test_a_text_that_is_cut_anywhere_keeps_all_that_it_has(style, wrap):
    whole = json.dumps(wrap(EVENTS[:3]), **style).encode()
    for cut in range(1, len(whole)):
        lines, failure = split(whole[:cut], cut)
        assert failure.startswith("it is cut short"), cut
        assert re.findall(rb"\w+", b"\n".join(lines)) == re.findall(rb"\w+", whole[:cut]), cut
    assert documents(lines) in (EVENTS[:3], [wrap(EVENTS[:3])])


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("key", [None, "events"])
def test_the_items_after_a_damaged_one_are_read(style, key):
    text = json.dumps({key: EVENTS} if key else EVENTS, **style).replace('line\\" 7 ', 'line" 7 ')
    lines, failure = split(text)
    events = [event for each in documents(lines) for event in (each[key] if key else [each])]
    assert events == EVENTS[:7] + EVENTS[8:]
    assert "damaged near byte" in failure and sum(b'line" 7 ' in line for line in lines) == 1


def test_items_never_move_to_the_document_before_them():
    first, second = (json.dumps({"group": name, "events": EVENTS[:3]}) for name in "ab")
    lines, failure = split(first[:-40] + second)
    assert documents(lines) == [{"group": "a", "events": EVENTS[:2]}, {"group": "b", "events": EVENTS[:3]}]
    assert "damaged" in failure


def test_text_between_documents_is_passed_on():
    assert split('{\n "a": 1\n}\n[INFO] done\nbye') == ([b'{"a": 1}', b"[INFO] done", b"bye"], None)


def test_a_growing_file_only_ever_adds_lines():
    whole = json.dumps(EVENTS[:3], indent=2).encode()
    final = split(whole)[0]
    for cut in range(len(whole) + 1):
        lines, failure = split(whole[:cut], cut, is_growing=True)
        assert failure is None and lines == final[: len(lines)]
    assert lines == final
