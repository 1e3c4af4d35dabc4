"""The year and zone rules, entries without a time, and the filters."""

import time

import pytest

from tests.core.rig import ERROR, FILE_TIME, KLOG, SECOND, WARN, Collected, at, convert, lines, ns, one, zap
from tests.core.samples import RECONCILE_ID, TRACE_BLOCK, dump_section, wrapped


def on(*dates, clock="12:00:00"):
    return lines(*(f"I{date} {clock}.000000       1 a.go:1] m" for date in dates))


def days(text, **options):
    return [str(record.time.date()) for record in convert(text, **options).records]


@pytest.mark.parametrize(
    ("dates", "modified", "expected"),
    [
        (["0309"], "2031-06-01 00:00:00", ["2031-03-09"]),
        (["0909"], "2031-06-01 00:00:00", ["2030-09-09"]),
        (["0602"], "2031-06-01 00:00:00", ["2031-06-02"]),
        (["0604"], "2031-06-01 00:00:00", ["2030-06-04"]),
        (["0101"], "2030-12-31 23:00:00", ["2031-01-01"]),
        (["1231", "0101"], "2031-01-05 00:00:00", ["2030-12-31", "2031-01-01"]),
        (["1231", "0101", "1231"], "2031-01-05 00:00:00", ["2030-12-31", "2031-01-01", "2030-12-31"]),
        (["0530", "0610"], "2031-06-01 00:00:00", ["2030-05-30", "2030-06-10"]),
        (["0309", "0201"], "2031-06-01 00:00:00", ["2031-03-09", "2031-02-01"]),
        (["0301", "0901", "0501"], "2031-06-01 00:00:00", ["2030-03-01", "2030-09-01", "2031-05-01"]),
        (["0228", "0229", "0301"], "2031-06-01 00:00:00", ["2028-02-28", "2028-02-29", "2028-03-01"]),
    ],
)
def test_the_year_from_the_files_time(dates, modified, expected):
    assert days(on(*dates), modified=ns(modified)) == expected


def test_the_option_gives_the_first_entrys_year():
    assert days(on("1231", "0101"), year=2019) == ["2019-12-31", "2020-01-01"]


def test_the_option_beats_a_full_date_in_the_log():
    assert days(lines(zap()) + on("0309"), year=2019) == ["2031-03-09", "2019-03-09"]


def test_the_option_beats_the_wrappers_year():
    assert days(wrapped("cri", KLOG + "m"), year=2019) == ["2019-03-09"]


@pytest.mark.parametrize(
    "clue",
    [
        zap(ts="2024-03-09T07:00:00Z"),
        "2024/03/09 07:00:00 text",
        "Log file created at: 2024/03/09 07:00:00",
        "-- Logs begin at Sat 2024-03-09 07:00:00 UTC, end at Sat 2024-03-09 08:00:00 UTC. --",
        KLOG + TRACE_BLOCK.replace("2031", "2024"),
    ],
    ids=["json", "go log", "preamble", "journal", "trace"],
)
def test_a_full_date_anywhere_gives_the_year(clue):
    assert days(lines(clue) + on("0309"))[-1] == "2024-03-09"
    assert days(on("1231", "0308") + lines(clue))[:2] == ["2023-12-31", "2024-03-08"]
    assert days(on("0308"), tail=lines("cut line", clue).encode()) == ["2024-03-08"]


def test_the_wrapper_gives_the_year_across_midnight():
    assert days("2024-01-01T00:00:00.1Z stderr F " + on("1231", clock="23:59:59")) == ["2023-12-31"]


def test_a_live_stream_is_from_now():
    now = time.time()
    line = on(time.strftime("%m%d", time.gmtime(now)), clock=time.strftime("%H:%M:%S", time.gmtime(now)))
    record = one(line, modified=None, head=b"")
    assert record.time_ns == int(now) * SECOND
    assert int(now) * SECOND <= record.observed_time_ns <= time.time_ns()


def test_only_guessed_years_are_counted():
    assert convert(lines(KLOG + "m", zap(), wrapped("cri", KLOG + "m"))).counts.year_assumed == 1


@pytest.mark.parametrize(
    ("line", "zone", "expected"),
    [
        (on("0309"), "Europe/Berlin", "2031-03-09 11:00:00"),
        (on("0509"), "Europe/Berlin", "2031-05-09 10:00:00"),
        (on("0309"), "-03:30", "2031-03-09 15:30:00"),
        ("2031/03/09 12:00:00 m", "Asia/Kolkata", "2031-03-09 06:30:00"),
        (zap(ts="2031-03-09T12:00:00Z"), "Asia/Kolkata", "2031-03-09 12:00:00"),
        ("2031-03-09T10:00:00.1Z stderr F " + on("0309"), "+01:00", "2031-03-09 11:00:00"),
    ],
)
def test_the_zone_option(line, zone, expected):
    assert one(line, timezone=zone).time_ns == ns(expected)


def test_the_hour_that_repeats_stays_in_sequence():
    text = "".join(on("1026", clock=clock) for clock in ["02:30:00", "02:59:00", "02:01:00", "02:59:30", "03:00:00"])
    times = [record.time.strftime("%H:%M") for record in convert(text, timezone="Europe/Berlin", year=2031).records]
    assert times == ["00:30", "00:59", "01:01", "01:59", "02:00"]


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("2031-03-09T10:00:00.2Z stderr F ", "2031-03-09 10:00:00"),
        ("2031-03-09T06:15:01.2Z stderr F ", "2031-03-09 06:15:00"),
        ("2031-03-09T20:00:00.200000000Z ", "2031-03-09 20:00:00"),
        ("2031-03-08T23:00:00.2Z stderr F ", "2031-03-08 23:00:00"),
        ("2031-03-09T12:07:00.2Z stderr F ", "2031-03-09 12:00:00"),
        ("2031-03-09T13:00:00.2000000Z ", "2031-03-09 12:00:00"),
    ],
    ids=["two hours", "quarter", "kubectl", "day before", "no whole step", "a CI runner prints later"],
)
def test_the_zone_from_the_wrapper(prefix, expected):
    assert one(prefix + on("0309")).time_ns == ns(expected)


def seen_at(wrapper, printed):
    return f"2031-03-09T{wrapper}Z stderr F " + on("0309", clock=printed)


def clocks(text, **options):
    return [record.time.strftime("%H:%M:%S") for record in convert(text, **options).records]


def test_a_backlog_that_passes_whole_hours_shows_no_zone():
    printed = [f"{hour:02}:{minute:02}:00" for hour in range(4, 12) for minute in range(60)][7:]
    assert clocks("".join(seen_at("12:00:00.1", clock) for clock in printed)) == printed


def test_a_late_line_keeps_the_zone_that_has_held():
    text = seen_at("12:00:00.1", "07:00:00") + seen_at("12:01:00.1", "07:01:00") + seen_at("12:09:00.1", "07:02:00")
    assert clocks(text, cuts=[90, 170], resume=True) == ["12:00:00", "12:01:00", "12:02:00"]


def test_a_zone_that_only_the_first_line_of_a_backlog_fits_is_given_up():
    text = seen_at("12:00:00.1", "07:00:00") + seen_at("12:00:00.2", "07:04:10") + seen_at("12:00:00.3", "08:00:00")
    assert clocks(text)[1:] == ["07:04:10", "08:00:00"]


def test_each_stream_has_its_own_zone():
    text = "[pod/a/c] " + seen_at("12:00:00.1", "14:00:00") + "[pod/b/c] " + seen_at("12:03:20.1", "12:00:01")
    assert clocks(text) == ["12:00:00", "12:00:01"]


STATED = 'time="2031-03-09T12:00:01+02:00" level=info msg=m\n'


def test_entries_take_the_zone_that_their_neighbours_state():
    assert clocks(on("0309") + STATED + on("0309", clock="12:00:02")) == ["10:00:00", "10:00:01", "10:00:02"]
    assert clocks("2031/03/09 12:00:00 m\n" + STATED) == ["10:00:00", "10:00:01"]


def test_a_neighbour_in_another_zone_moves_nothing():
    assert clocks(STATED + on("0309", clock="10:00:02")) == ["10:00:01", "10:00:02"]


def test_neighbours_in_utc_show_a_zone_by_a_steady_gap():
    pair = lines(zap(ts="2031-03-09T17:00:00Z")) + on("0309")
    assert set(clocks(pair * 3)) == {"17:00:00"}


def test_a_journal_takes_the_zone_that_its_units_state_also_when_clocks_change():
    def journal(clock, zone):
        stated = f'time="2031-03-09T{clock}{zone}" level=info msg=m'
        return f"Mar 09 {clock} n1 containerd[1]: {stated}\nMar 09 {clock} n1 kubelet[2]: " + on("0309", clock=clock)

    text = journal("01:58:00", "-05:00") * 3 + journal("03:01:00", "-04:00") * 2
    assert (clocks(text)[:6], clocks(text)[-2:]) == (["06:58:00"] * 6, ["07:01:00"] * 2)


@pytest.mark.parametrize(
    ("zone", "expected"),
    [("CET", "11:00:00"), ("CEST", "10:00:00"), ("PDT", "19:00:00"), ("GMT", "12:00:00"), ("-03", "15:00:00")],
)
def test_a_printed_zone_name_counts(zone, expected):
    result = convert(f"2031-03-09 12:00:00.250 {zone} [77] it began")
    assert (result.records[0].time_ns, result.counts.unknown_zone) == (at(expected + ".25"), b"")


def test_an_ambiguous_zone_name_is_reported_unless_the_option_settles_it():
    line = "2031-03-09 12:00:00 IST [77] it began"
    assert (clocks(line), convert(line).counts.unknown_zone) == (["12:00:00"], b"IST")
    assert clocks(line, timezone="Asia/Kolkata") == ["06:30:00"]
    assert not convert(line, timezone="Asia/Kolkata").counts.unknown_zone
    assert one("2031-03-09 12:00:00 POST /cart").body == "POST /cart"


def test_each_pod_of_a_dump_has_its_own_years():
    pods = [["0110", "0310", "0510"], ["0110", "0510"], ["1220", "0510"], ["0509"]]
    text = lines(*(dump_section(on(*dates), "c", f"shop/p{number}") for number, dates in enumerate(pods)))
    expected = [f"{2030 if date == '1220' else 2031}-{date[:2]}-{date[2:]}" for dates in pods for date in dates]
    assert days(text) == expected


@pytest.mark.parametrize("stray", ["2019/09/01 10:00:00 built\n", lines(zap(ts="2001-01-01T00:00:00Z")), on("0901")])
@pytest.mark.parametrize("place", range(5))
def test_one_stray_date_moves_no_other(stray, place):
    entries = [on("0309"), on("0309"), on("0310"), on("0310")]
    found = days("".join([*entries[:place], stray, *entries[place:]]))
    del found[place]
    assert found == ["2031-03-09"] * 2 + ["2031-03-10"] * 2


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("-- Logs begin at Fri 2024-01-05 10:00:00 UTC, end at Fri 2024-09-20 13:00:00 UTC. --", "2024-09-20"),
        ("-- Journal begins at Sun 2020-01-05 10:00:00 UTC, ends at Fri 2024-09-20 13:00:00 UTC. --", "2024-09-20"),
        ("-- Journal begins at Fri 2024-01-05 10:00:00 UTC. --", "2024-09-20"),
    ],
)
def test_a_journal_lies_within_the_range_of_its_header(header, expected):
    assert days(lines(header) + "Sep 20 12:00:00 n1 kubelet[1]: " + on("0920")) == [expected] * 2


def test_the_machines_zone_never_matters(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        record = one(on("0309"))
    time.tzset()
    assert record.time_ns == at("12:00:00")


def test_a_line_without_a_time_takes_the_previous_else_the_next_else_the_files():
    records = convert(lines("title", zap(ts=1930808462), "between", zap(ts=1930808463), "after")).records
    assert [record.time_ns for record in records] == [at("07:41:02")] * 3 + [at("07:41:03")] * 2
    assert one("alone").time_ns == FILE_TIME


def test_since_and_until_are_inclusive():
    text = lines(*(zap(ts=1930808460 + second, msg=str(second)) for second in range(5)))
    result = convert(text, since=at("07:41:01"), until=at("07:41:03"))
    assert (result.messages, result.counts.filtered) == (["1", "2", "3"], 2)
    assert (result.counts.oldest, result.counts.newest) == (at("07:41:01"), at("07:41:03"))


def test_an_entry_outside_the_range_gives_no_span():
    assert convert(lines(KLOG + TRACE_BLOCK, zap(reconcileID=RECONCILE_ID)), since=at("08:00:00")).batches == []


def test_the_least_severity_keeps_entries_that_state_none_and_all_spans():
    result = convert(lines(KLOG + TRACE_BLOCK, zap(level="warn"), zap(level="error"), "plain"), min_severity=WARN)
    assert ([record.severity for record in result.records], result.counts.filtered) == ([WARN, ERROR, 0], 1)
    assert len(result.spans) == 5


@pytest.mark.parametrize("shift", [86_400 * SECOND + 1, -SECOND])
def test_a_shift_moves_records_and_spans_together_and_is_recorded(shift):
    text = lines(KLOG + TRACE_BLOCK, zap(reconcileID=RECONCILE_ID))
    plain, shifted = convert(text), convert(text, shift_ns=shift, until=at("07:41:03"))
    assert [record.time_ns - shift for record in shifted.records] == [record.time_ns for record in plain.records]
    moved = [(span.span_id, span.start_ns - shift, span.end_ns - shift) for span in shifted.spans]
    assert moved == [(span.span_id, span.start_ns, span.end_ns) for span in plain.spans]
    assert {item.resource["otelconv.time_shift_ns"] for item in shifted.records + shifted.spans} == {shift}


def test_either_signal_alone_is_unchanged():
    text = lines(KLOG + TRACE_BLOCK, zap(reconcileID=RECONCILE_ID))
    records, spans = convert(text).content()
    assert convert(text, into=Collected(signals=["logs"])).content() == (records, [])
    assert convert(text, into=Collected(signals=["traces"])).content() == ([], spans)


def test_a_shift_to_before_the_epoch_stops_there():
    assert 0 < one(zap(), shift_ns=-at("08:00:00")).time_ns < SECOND


@pytest.mark.parametrize(("arrived", "expected"), [("02.5", "02.5"), ("03.0002", "02.999999999"), ("03.5", "02")])
def test_a_wrapper_refines_a_whole_second_without_leaving_it(arrived, expected):
    line = f'2031-03-09T07:41:{arrived}Z stderr F {{"level":"info","ts":"2031-03-09T07:41:02Z","msg":"m"}}\n'
    assert convert(line).records[0].time_ns == ns(f"2031-03-09 07:41:{expected}")
