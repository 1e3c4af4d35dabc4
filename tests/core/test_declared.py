"""Formats that a mapping declares: the lines that continue an entry, and the prefilter in front of the patterns."""

import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otelconv.core.dialects.prefilter import Prefilter
from otelconv.core.scan import padded
from tests.core.rig import KLOG, convert, lines
from tests.core.strategies import seeded

STACK = "exception.stacktrace"
CONTINUES = r"continues: '\.\.\. |I\d{4} '"
FRAMES = "stack: ' +from '"


@pytest.fixture
def read(tmp_path):
    def read(settings, *texts):
        path = tmp_path / "till.yaml"
        pattern = r"pattern: '<<(?P<level>\w+)>> (?P<message>[^|]*)(?:\|(?P<fields>.*))?'"
        path.write_text("formats:\n  till:\n" + "".join(f"    {setting}\n" for setting in [pattern, *settings]))
        text = lines(*texts)
        result = convert(text, mappings=[path])
        cuts = [match.end() for match in re.finditer("\n", text)]
        assert convert(text, mappings=[path], cuts=cuts, resume=True).content() == result.content()
        return [(record.body, record.attributes.get(STACK)) for record in result.records]

    return read


def test_continues_takes_the_lines_that_it_matches_and_no_others(read):
    found = read([CONTINUES], "<<info>> one", "... two", "", "... three", "other")
    assert found == [("one\n... two\n\n... three", None), ("other", None)]


def test_continues_takes_a_line_that_has_a_header(read):
    assert read([CONTINUES], "<<info>> one", KLOG + "two") == [(f"one\n{KLOG}two", None)]
    assert read([], "<<info>> one", KLOG + "two") == [("one", None), ("two", None)]


def test_continues_also_follows_an_entry_with_fields(read):
    assert read([CONTINUES], "<<info>> one|n=1", "... two") == [("one\n... two", None)]
    assert read([], "<<info>> one|n=1", "... two") == [("one", None), ("... two", None)]


def test_stack_starts_at_its_first_match_and_free_text_before_it_is_the_message(read):
    found = read([FRAMES], "<<error>> one", "two", "  from a.rb:1", "  from b.rb:2", "other")
    assert found == [("one\ntwo", "from a.rb:1\nfrom b.rb:2"), ("other", None)]


def test_a_continuing_line_inside_a_stack_belongs_to_the_stack(read):
    found = read([CONTINUES, FRAMES], "<<error>> one", "... two", " from a.rb:1", "... 3 more", "<<info>> next")
    assert found == [("one\n... two", "from a.rb:1\n... 3 more"), ("next", None)]


def test_they_take_nothing_after_another_formats_entry(read):
    assert read([CONTINUES, FRAMES], KLOG + '"one"', " from a.rb:1") == [("one", None), (" from a.rb:1", None)]


_ATOMS = [*"abA1 é.^$", *r"\d \w \s \S \W \b \B [ab] [^a] [é-ü] \Z K (?=a) (?!b) (?<=a) (?<!a) \1 (?(1)a|b)".split()]
_REPEATS = ["*", "+", "?", "*?", "++", "?+", "{0}", "{2}", "{1,3}", "{9}", "{9,}", "{0,2}?"]
_patterns = st.recursive(
    st.sampled_from(_ATOMS),
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("(?:{}|{})".format, inner, inner),
        st.builds("(?:{}){}".format, inner, st.sampled_from(_REPEATS)),
        st.builds("({}{})".format, st.sampled_from(["", "?i:", "?-i:", "?a:", "?s:", "?>"]), inner),
    ),
    max_leaves=6,
)
_whole_patterns = st.builds("{}(a?){}".format, st.sampled_from(["", "(?i)", "(?x)"]), _patterns)


@seeded
@given(st.lists(_whole_patterns, min_size=1, max_size=3), st.integers())
def test_the_prefilter_never_rejects_a_line_that_a_pattern_matches(sources, seed):
    patterns = [re.compile(source) for source in sources]
    prefilter = Prefilter(patterns)
    random = Random(seed)
    for _ in range(200):
        text = "".join(
            random.choice("aaabAB1 \tk-é\u212a") * random.choice([1, 1, 1, 9]) for _ in range(random.randrange(6))
        )
        if any(pattern.match(text) for pattern in patterns):
            assert prefilter.may_match(padded(text.encode()), 0, len(text.encode())), text


def test_the_prefilter_rejects_what_no_pattern_can_match():
    prefilter = Prefilter([re.compile(r"\d+ <"), re.compile(r"(?i)warn ")])
    verdicts = [prefilter.may_match(padded(text), 0, len(text)) for text in (b"12 <", b"WARN ", b"12 >", KLOG.encode())]
    assert verdicts == [True, True, False, False]
