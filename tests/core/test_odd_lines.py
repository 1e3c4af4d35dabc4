"""One odd line is read for what it is, and changes no other."""

import pytest

from tests.core.rig import ERROR, convert, lines


def read(text, **options):
    return [(record.time.strftime("%H:%M:%S"), record.body) for record in convert(text, **options).records]


def clocks(text, **options):
    return [clock for clock, _ in read(text, **options)]


def dated(*messages):
    return lines(*(f"2031-03-09 12:00:{second:02} {message}" for second, message in enumerate(messages)))


def seen(wrapper, printed, message="m", level="I"):
    return f"2031-03-09T{wrapper}Z stderr F {level}0309 {printed}.000000       1 a.go:1] {message}\n"


@pytest.mark.parametrize("odd", ["EAT the rest", "WEST is full", "CAT", "EST: 4 min", "AST built", "IST is next"])
@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("head", [None, b""], ids=["file", "live"])
def test_a_word_that_looks_like_a_zone_stays_in_the_message(odd, place, head):
    messages = ["one", "two", "three"]
    messages.insert(place, odd)
    options = {} if head is None else {"head": head}
    assert read(dated(*messages), **options) == [(f"12:00:0{at}", message) for at, message in enumerate(messages)]
    assert not convert(dated(*messages), **options).counts.unknown_zone


@pytest.mark.parametrize(
    "messages",
    [["up", "WEST is full", "WEST is free", "down"], ["CAT ran", "WEST is full", "EST is due"], ["WEST is full"]],
)
def test_words_that_the_log_does_not_agree_on_are_no_zones(messages):
    assert read(dated(*messages)) == [(f"12:00:0{at}", message) for at, message in enumerate(messages)]


@pytest.mark.parametrize("options", [{}, {"head": b""}, {"head": b"", "cuts": [40, 70, 100], "resume": True}])
def test_an_abbreviation_on_every_line_is_a_zone(options):
    expected = [("11:00:00", "a"), ("11:00:01", "b"), ("10:00:02", "c"), ("10:00:03", "d")]
    assert read(dated("CET a", "CET b", "CEST c", "CEST d"), **options) == expected


def test_each_stream_prints_abbreviations_or_does_not():
    named, plain = dated("EAT a", "EAT b").splitlines(), dated("c", "EAT d").splitlines()
    text = lines(*(f"[pod/{pod}/c] {own[at]}" for at in range(2) for pod, own in [("x", named), ("y", plain)]))
    assert read(text) == [("09:00:00", "a"), ("12:00:00", "c"), ("09:00:01", "b"), ("12:00:01", "EAT d")]


@pytest.mark.parametrize(
    "line",
    [
        "2031-03-09 12:00:00 EAT [41] LOG:  m",
        "2031-03-09 12:00:00 EAT INFO m",
        "2031-03-09 12:00:00 EAT\tINFO\tm",
        "[2031-03-09 12:00:00 EAT] m",
        '{"level":"info","time":"2031-03-09 12:00:00 EAT","msg":"m"}',
        'time="2031-03-09 12:00:00 EAT" level=info msg=m',
    ],
)
def test_the_format_shows_an_abbreviation_on_a_single_line(line):
    assert clocks(line) == ["09:00:00"]


def test_one_abbreviation_moves_no_other_line():
    assert clocks(dated("a", "EAT [41] LOG:  b", "c")) == ["12:00:00", "09:00:01", "12:00:02"]


def test_an_abbreviation_that_repeats_gives_its_zone_to_neighbours():
    found = clocks(dated("a", "EAT [41] LOG:  b", "c", "EAT [41] LOG:  d", "e"))
    assert found == [f"09:00:0{second}" for second in range(5)]


@pytest.mark.parametrize("known", ["PST", "-0800"])
def test_an_ambiguous_abbreviation_is_utc_whatever_its_neighbours_state(known):
    text = dated(*(f"{zone} [41] LOG:  m" for zone in [known, known, "IST", known]))
    assert clocks(text) == ["20:00:00", "20:00:01", "12:00:02", "20:00:03"]
    assert convert(text).counts.unknown_zone == b"IST"


@pytest.mark.parametrize("printed", ["11:59:59", "11:59:57", "11:59:35"])
@pytest.mark.parametrize("message", ["m", "sync failed: no route", 'saw "x"'])
def test_a_stalled_line_is_an_entry(printed, message):
    text = seen("12:00:00.1", "12:00:00", message) + seen("12:00:00.1", printed, "lease lost", "F")
    assert read(text) == [("12:00:00", message), (printed, "lease lost")]


@pytest.mark.parametrize(
    "opening",
    [
        seen("12:00:00.1", "12:00:00", "it said:"),
        seen("12:00:00.1", "12:00:00", 'it said "starting'),
        seen("12:00:00.1", "12:00:00", "it said I0309 11:59:50.000000       7 b.go:2] starting"),
        seen("12:00:00.1", "12:00:00") + "2031-03-09T12:00:00.1Z stderr F its output:\n",
        seen("12:00:00.1", "12:00:00") + seen("12:00:00.1", "11:58:00") + "2031-03-09T12:00:00.1Z stderr F more\n",
    ],
)
def test_a_recent_line_is_quoted_once_a_quotation_has_begun(opening):
    assert clocks(opening + seen("12:00:00.1", "11:59:57", "lease lost", "F")) == ["12:00:00"]


def test_another_threads_line_ends_a_quotation():
    quoting = seen("12:00:00.1", "12:00:00", "it said:").replace(".000000", ".000090") + seen("12:00:00.1", "11:58:00")
    assert read(quoting + seen("12:00:00.1", "12:00:00", "next"))[1:] == [("12:00:00", "next")]


PROMPT = seen("12:00:01.1", "12:00:01") + seen("12:00:02.1", "12:00:02")


@pytest.mark.parametrize("late", ["11:00:00", "11:00:02", "10:59:55", "08:30:00", "00:00:00"])
@pytest.mark.parametrize("before", ["", seen("11:00:00.1", "11:00:00")], ids=["first", "later"])
@pytest.mark.parametrize("options", [{}, {"head": b""}], ids=["file", "live"])
def test_a_late_line_shows_no_zone(late, before, options):
    assert clocks(before + seen("12:00:00.1", late) + PROMPT, **options)[-3:] == [late, "12:00:01", "12:00:02"]


def test_several_late_first_lines_show_no_zone():
    late = ["10:59:54", "10:59:55", "10:59:58"]
    assert clocks("".join(seen("12:00:00.1", clock) for clock in late) + PROMPT)[:3] == late


def test_a_late_line_of_json_shows_no_zone():
    line = '2031-03-09T12:00:00.1Z stderr F {"level":"info","time":"2031-03-09 %s","msg":"m"}\n'
    assert clocks(line % "11:00:00" + line % "12:00:00", head=b"") == ["11:00:00", "12:00:00"]


def test_a_western_zone_holds_from_the_first_line_and_when_clocks_go_back():
    pairs = [("05:59:58", "01:59:55"), ("05:59:59", "01:59:59"), ("06:00:00", "01:00:00"), ("06:00:01", "01:00:01")]
    text = "".join(seen(wrapper + ".1", printed) for wrapper, printed in pairs)
    assert clocks(text) == ["05:59:55", "05:59:59", "06:00:00", "06:00:01"]


@pytest.mark.parametrize(
    "start",
    ['msg="' + "z " * 480_000 + '"', 'dump="' + "z " * 600_000 + '" msg=m', "msg=m " + "n=1 " * 70_000],
    ids=["over a record", "over a MiB", "many pairs"],
)
def test_a_huge_logfmt_entry_has_the_time_and_level_at_its_end(start):
    entry = start + " level=error ts=2031-03-09T14:00:00Z"
    records = convert(lines("ts=2031-03-09T12:00:00Z level=info msg=m", entry)).records[1:]
    assert {(record.time.hour, record.severity) for record in records} == {(14, ERROR)}
    assert "".join(record.body for record in records) == entry


def test_a_time_in_whole_seconds_is_in_sequence_throughout_its_second():
    first = seen("12:00:00.9", "12:00:00", "dialling:").replace(".000000", ".890000")
    text = first + "2031-03-09T12:00:00.9Z stderr F 2031/03/09 12:00:00 refused\n"
    assert convert(text).messages == ["dialling:", "refused"]
