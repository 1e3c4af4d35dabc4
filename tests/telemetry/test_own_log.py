from otelconv.export.rate_limited_log import NOTICES_PER_WINDOW, WINDOW_SECONDS, RateLimitedLog
from otelconv.telemetry.own_log import OWN_LOG_MARK, announce


def test_every_line_carries_the_mark_and_stays_text(capsys):
    announce("first\nsecond \x1b[2J\rthird\n" + "x" * 100_000)
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 3
    assert all(OWN_LOG_MARK.decode() in line and line.isprintable() and len(line) < 4096 for line in lines)


def test_a_notice_that_causes_itself_dies_out():
    written = []
    notify = RateLimitedLog(written.append, clock=lambda: 0.0)
    notify("the backend refused 1 record")
    for _line in written:  # Each line comes back as a record, which is refused in turn.
        notify("the backend refused 1 record")
    assert written == ["the backend refused 1 record"]


def test_a_flood_is_bounded_and_the_next_notice_counts_it():
    written, now = [], 0.0
    notify = RateLimitedLog(written.append, clock=lambda: now)
    for number in range(NOTICES_PER_WINDOW + 70):
        notify(f"notice {number}")
    assert len(written) == NOTICES_PER_WINDOW
    now += WINDOW_SECONDS
    notify("later")
    assert written[-1] == "later (notices held back before this one: 70)"


def test_a_state_that_returns_is_reported_again():
    written = []
    notify = RateLimitedLog(written.append, clock=lambda: 0.0)
    for text in "down", "up", "down":
        notify(text)
    assert written == ["down", "up", "down"]
