"""The quick reader of kubectl's YAML gives what a whole parser gives, or declines."""

import json
import random
import re
from pathlib import Path

import pytest
import yaml

import otelconv.core.objects
from otelconv.core.objects import fields
from otelconv.core.objects.block_yaml import SKIPPED, read_map
from otelconv.core.scan import padded
from otelconv.core.skim import WordSearch, unindented_lines
from otelconv.sources.objects.documents import _json_line

WANTED = {key.encode(): key for key in ("a", "b", "c")}
PIECES = [*"pulled image é 17 0 1e5 null true {} [] a:b /x".split(), *"  \n\n\t\"'\\#:-|&", ": ", " #", "- ", "\r"]


def read(text):
    return read_map(padded(text), 0, len(text), WANTED)


def wanted_part(value):
    if isinstance(value, dict) and value:
        return {key: wanted_part(each) for key, each in value.items() if key in "a b c".split()} or {SKIPPED: None}
    return list(map(wanted_part, value)) if isinstance(value, list) else value


def random_map(choices, depth=0):
    def value():
        if (kind := choices.randrange(8 if depth < 3 else 6)) < 5:
            words = choices.choices(PIECES if kind < 2 else PIECES[:3], k=choices.choice([1, 3, 30]))
            return choices.choice(["", " ", " ", "\n"]).join(words)
        if kind == 5:
            return choices.choice([None, True, 0, 41, -3, 1.5, {}, []])
        return random_map(choices, depth + 1) if kind == 6 else [random_map(choices, depth + 1) for _ in range(2)]

    return {key: value() for key in choices.sample(["a", "b", "c", "other", "more"], choices.randint(1, 3))}


class Dumper(yaml.SafeDumper):
    """Prints text of several lines as a literal block at times, as kubectl does."""

    def represent_scalar(self, tag, value, style=None):
        return super().represent_scalar(tag, value, "|" if "\n" in value and len(value) % 3 else style)


def test_it_agrees_with_whole_parsers():
    choices, accepted = random.Random(3), 0
    for _ in range(1500):
        value = random_map(choices)
        text = yaml.dump(value, Dumper=Dumper, width=choices.choice([30, 80]), allow_unicode=True).encode()
        if (quick := read(text)) is not None:
            accepted += 1
            assert quick == wanted_part(value), text
        place = choices.randrange(len(text))
        text = text[:place] + choices.choice(PIECES).encode() + text[place + choices.randrange(2) :]
        if (quick := read(text)) is not None and (line := _json_line(text)):
            assert quick == wanted_part(json.loads(line.decode(errors="replace"))), text
    assert accepted > 750


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("- a: 'it''s: one\n\n    line'\n  other:\n  - b: 1\n  c: 12\n", {"a": "it's: one\nline", "c": 12}),
        ('a: "tab\\tand \\"quote\\"\n  more"\n', {"a": 'tab\tand "quote" more'}),
        ("a: |+\n  one\n   two\n\nb:\n  other: 1\n", {"a": "one\n two\n\n", "b": {SKIPPED: None}}),
        ("a: &anchor 1\n", None),
        ("a: text # comment\n", None),
        ("other: 'cut sho", None),
        ("".join(f"{' ' * depth}a:\n" for depth in range(1000)), None),
    ],
)
def test_forms(text, value):
    assert read(text.encode()) == value


def test_every_key_that_is_looked_up_is_listed():
    source = Path(otelconv.core.objects.__file__).with_name("fields.py").read_text()
    calls = re.findall(r"\b_(?:get|text|number|items|time)\(\w+, ([^()]*)\)", source)
    looked_up = set(re.findall(r'"(.+?)"', " ".join(calls)))
    assert len(looked_up) > 45
    assert looked_up <= set(fields.KEYS)


def test_skimming_agrees_with_plain_searches():
    choices, words = random.Random(5), [b"auths", b"Secret", b"users:", b"kind: Node"]
    search = WordSearch(words)
    for _ in range(300):
        text = b"".join(choices.choices([*words, b"AUTHS", b"secret", b"x", b" ", b"\t", b"\n"], k=6))
        assert search.found_in(text) == {word for word in words if word in text}
        assert unindented_lines(text) == b"\n".join(line for line in text.split(b"\n") if line[:1].strip())
