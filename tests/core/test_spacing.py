"""A body is the printed text, whatever had to be done to read the header."""

import random

import pytest

from tests.core.rig import CONSOLE, INFO, KLOG, one, said

TIME = "2031-03-09T07:41:02.250Z"


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (TIME + "  INFO ", "[till] [       main] Till       : Up  in   2 s"),
        (TIME + "  INFO  ", "Up  in   2 s"),
        (TIME + "  info ", "Up  in   2 s"),
        ("2031/03/09 07:41:02 ", "Total\xa0: 5\xa0kg net"),
        ("INFO\t", "Total\xa0:\xa05"),
        (CONSOLE, "Total\xa0:\xa05"),
        (KLOG.replace("      ", "\xa0 " * 3), "Total\xa0: 5\xa0kg net"),
        (TIME + "\xa0 \xa0 INFO\xa0 \xa0 ", "Total\xa0: 5\xa0kg net"),
    ],
)
def test_a_message_keeps_its_spaces(header, message):
    record = one(header + message)
    assert (record.body, record.scope) == (message, "")


@pytest.mark.parametrize("gap", ["  ", " " * 4, " " * 8, "\xa0 \xa0 "])
def test_console_columns_are_found_among_the_spaces_of_a_message(gap):
    chance = random.Random(1)
    for _ in range(50):
        message = "".join("word" + " " * chance.randint(1, 9) for _ in range(chance.randrange(5))) + "end"
        record = one(gap.join([TIME, "INFO", "gc", "a.go:3", message, '{"s": "a  b"}']))
        assert (record.body, record.scope, record.severity) == (message, "gc", INFO)
        assert said(record) == {"code.file.path": "a.go", "code.line.number": 3, "s": "a  b"}
