"""Which lines make an entry, and how broken ones are repaired."""

import pytest

from otelconv.pipeline import Pipeline
from otelconv.sources.model import ResourceHint
from tests.core.rig import (
    CONSOLE,
    FILE_TIME,
    KLOG,
    KLOG_HEADER,
    Collected,
    convert,
    flag,
    lines,
    one,
    reading,
    said,
    zap,
)
from tests.core.samples import ALL_ENTRIES, CRI, ZAP_STACK

STRUCTURED = [KLOG + '"m" n=1', zap(), CONSOLE + 'm\t{"n": 1}', "level=info msg=m"]
QUOTING = [
    KLOG + '"m" note="left and right" n=1',
    zap(note="left and right", n=1),
    CONSOLE + 'm\t{"note": "left and right", "n": 1}',
    'level=info msg=m note="left and right" n=1',
]


@pytest.mark.parametrize("header", [KLOG, CONSOLE, "2031/03/09 07:41:02 "])
def test_headerless_lines_continue_free_text(header):
    text = 'Config is:\n  retries: 3\n\n{"a":1}\nlast'
    assert convert(lines(header + text, "", header + "next")).messages == [text, "next"]


@pytest.mark.parametrize("line", STRUCTURED)
def test_headerless_lines_do_not_continue_a_structured_entry(line):
    records = convert(lines(line, "stray", "another")).records
    assert [(record.body, flag(record)) for record in records] == [
        ("m", None),
        ("stray", "unparsed"),
        ("another", "unparsed"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        *STRUCTURED,
        "panic: no cart",
        "2031/03/09 07:41:02 text",
        "Mar  9 07:41:02 text",
        "07:41:02.250 text",
        "[09/Mar/2031:07:41:02 +0000] text",
        "Sun Mar  9 07:41:02 UTC 2031 text",
        "09-03-2031 07:41:02 text",
    ],
)
def test_a_timestamp_of_any_kind_starts_an_entry(line):
    first, _ = convert(lines(KLOG + "free text", line)).records
    assert first.body == "free text"


def test_each_record_has_the_offset_of_its_entry():
    entries = [KLOG + "größe\nmore\r\n", "\n" + zap() + "\n", "stray"]
    offsets = [record.attributes["log.file.record_offset"] for record in convert("".join(entries)).records]
    assert offsets == [0, len(entries[0].encode()) + 1, len("".join(entries[:2]).encode())]


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(lambda text: text.removesuffix("\n"), id="no final newline"),
        pytest.param(lambda text: "\n \n" + text + "\n\n", id="blank lines around"),
        pytest.param(lambda text: "\0" * 500 + text + "\0" * 500, id="NUL padding"),
        pytest.param(lambda text: "\ufeff" + text, id="byte-order mark"),
    ],
)
def test_files_as_people_save_them(save):
    def essence(text):
        return [(record.body, record.time_ns, said(record)) for record in convert(text).records]

    for entry in ALL_ENTRIES:
        assert essence(save(lines(entry))) == essence(lines(entry))


@pytest.mark.parametrize("line", QUOTING)
def test_a_line_wrapped_inside_a_string_is_rejoined(line):
    record = one(line.replace("left a", "le\nft a\n"))
    assert (record.body, said(record)) == ("m", said(one(line)))


def test_a_wrapped_line_keeps_its_stack():
    record = one(lines(CONSOLE + 'm\t{"error": "no ro', 'ute"}', ZAP_STACK))
    assert said(record) == {"exception.message": "no route", "exception.stacktrace": ZAP_STACK}


@pytest.mark.parametrize("line", QUOTING)
def test_a_line_cut_short_is_parsed_as_far_as_it_goes(line):
    cut = line[: line.index(" and")]
    record, stray, following = convert(lines(cut, "stray", line)).records
    assert (record.body, record.attributes["note"], flag(record)) == ("m", "left", "damaged")
    assert record.attributes["log.record.original"] == cut
    assert (stray.body, flag(following)) == ("stray", None)


@pytest.mark.parametrize("line", [*QUOTING[:3], 'level=info msg="m"', KLOG + "m", KLOG + '"m"'])
def test_two_entries_on_one_line_are_separated(line):
    result = convert(line * 3)
    assert [(record.body, said(record)) for record in result.records] == [("m", said(one(line)))] * 3
    assert [record.attributes["log.file.record_offset"] for record in result.records] == [0, len(line), 2 * len(line)]
    assert (result.counts.lines, result.counts.glued) == (1, 2)


@pytest.mark.parametrize("line", QUOTING[:3])
def test_an_entry_glued_to_one_that_was_cut_short(line):
    cut, whole = convert(line[: line.index(" and")] + line).records
    assert (flag(cut), said(whole)) == ("damaged", said(one(line)))


def test_a_log_line_quoted_in_a_value_is_not_an_entry():
    assert said(one(f'{KLOG}"m" line="{KLOG}inner"')) == KLOG_HEADER | {"line": KLOG + "inner"}


EARLIER_FATAL = "F0309 07:39:00.000000       7 helper.go:9] gave up"


@pytest.mark.parametrize(
    "message",
    [
        "the helper said " + EARLIER_FATAL,
        "the helper said:\\n" + "F" + KLOG[1:] + "gave up",
        'the helper said "F' + KLOG[1:] + 'gave up"',
    ],
    ids=["out of sequence", "behind an escape", "behind a quote"],
)
def test_a_header_quoted_in_a_message_starts_no_entry(message):
    assert one(KLOG + message).body == message


def test_a_header_quoted_in_a_damaged_entry_starts_none_either():
    assert flag(one('{"level":"info","msg":"it said\\n' + EARLIER_FATAL)) == "damaged"


def seen(clock, text):
    return f"2031-03-09T{clock}Z stderr F {text}"


@pytest.mark.parametrize("header", [KLOG, CONSOLE])
def test_older_lines_in_the_same_write_are_quoted(header):
    quoted = ["W" + EARLIER_FATAL[1:], "no header", EARLIER_FATAL]
    text = lines(*(seen("07:41:02.3", line) for line in [header + "its output was", *quoted, header + "next"]))
    for cuts in [], range(1, len(text), 40):
        assert convert(text, cuts=cuts, resume=True).messages == ["\n".join(["its output was", *quoted]), "next"]


def test_older_lines_that_a_message_announces_are_quoted():
    assert convert(lines(KLOG + "it said:", EARLIER_FATAL, KLOG + "m")).messages == ["it said:\n" + EARLIER_FATAL, "m"]


@pytest.mark.parametrize(
    "before",
    [
        seen("07:41:02.1", KLOG + "m"),
        seen("07:41:02.3", KLOG + '"m" n=1'),
        seen("07:41:02.3", KLOG.replace("41:02", "40:00") + "m"),
    ],
    ids=["another write", "a structured entry", "a backlog"],
)
def test_older_lines_are_entries_where_nothing_quotes_them(before):
    assert convert(lines(before, *[seen("07:41:02.3", EARLIER_FATAL)] * 2)).messages == ["m", "gave up", "gave up"]


def test_a_line_that_comes_more_than_a_second_later_continues_nothing():
    text = lines(seen("07:41:02.1", KLOG + "m"), seen("07:41:02.9", "more"), seen("09:00:00.5", "later"))
    records = convert(text).records
    assert [(record.body, record.time.hour) for record in records] == [("m\nmore", 7), ("later", 9)]


def test_invalid_utf8_becomes_the_replacement_character():
    record = one(KLOG.encode() + b'"a\xffb" k\xc3="\xed\xa0\x80"')
    assert (record.body, set(record.attributes["k\ufffd"])) == ("a\ufffdb", {"\ufffd"})


def test_the_original_is_on_every_record_on_request():
    entries = [CONSOLE + "m\n" + ZAP_STACK, zap(), "stray"]
    records = convert(lines(*entries), original=True).records
    assert [record.attributes["log.record.original"] for record in records] == entries


class Live:
    """A source that is still being written."""

    def __init__(self):
        self._exporter = Collected()
        self._pipeline = Pipeline(reading(), self._exporter)
        self.converter = self._pipeline.start(ResourceHint("app"), "0.log.1", b"", b"", FILE_TIME)

    def write(self, text):
        self._pipeline.feed(self.converter, text.encode())

    def shipped(self):
        self._pipeline.ship()
        taken = Collected()
        taken.batches, self._exporter.batches = self._exporter.batches, []
        return taken


def test_an_idle_flush_puts_out_whole_lines_only():
    live = Live()
    live.write(lines(KLOG + "one", "more") + KLOG + "tw")
    assert live.shipped().messages == []
    live.converter.flush(live.converter.offset)
    assert (live.shipped().messages, live.converter.unfinished) == (["one\nmore"], True)
    live.write("o\n")
    live.converter.flush(live.converter.offset)
    assert (live.shipped().messages, live.converter.unfinished) == (["two"], False)


def test_a_flush_leaves_an_entry_that_has_grown_since():
    live = Live()
    live.write(lines(KLOG + "one"))
    idle_at = live.converter.offset
    live.write("more\n")
    live.converter.flush(idle_at)
    assert live.shipped().messages == []


@pytest.mark.parametrize(
    ("old", "new", "messages"),
    [
        (KLOG + "one\n", "more\n", ["one\nmore"]),
        (KLOG + "one", KLOG + "two\n", ["one", "two"]),
        (KLOG + "o", "ne\n", ["one"]),
        (CRI.replace(" F ", " P ") + KLOG + "o\n", CRI + "ne\n", ["one"]),
    ],
)
def test_an_entry_goes_on_in_the_next_file(old, new, messages):
    live = Live()
    live.write(old)
    live.converter.open_file("0.log")
    live.write(new)
    live.converter.finish()
    result = live.shipped()
    assert (result.messages, result.records[0].attributes["log.file.name"]) == (messages, "0.log.1")


def test_a_copy_from_a_web_page_or_terminal_keeps_its_structure():
    block = [KLOG + '"Hook failed" err=<', "\texit status 2", ' > pod="shop/cart-0"']
    (padded,) = convert(lines(*(line + "  " for line in block))).records
    (no_break,) = convert(lines(*(line.replace(" ", "\xa0") for line in block[:1]), *block[1:])).records
    for record in padded, no_break:
        assert (record.body, record.attributes["k8s.object.name"]) == ("Hook failed", "cart-0")
        assert record.attributes["exception.message"].strip() == "exit status 2"
