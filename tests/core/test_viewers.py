"""The prefixes of log viewers and CI systems."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.rig import CONSOLE, ERROR, INFO, KLOG, WARN, at, convert, flag, lines, one, said, zap
from tests.core.samples import ALL_ENTRIES, KUBECTL_TIME, TOKEN, TOKEN_SIGNATURE, VIEWERS, ZAP_STACK, journal_json
from tests.core.strategies import seeded
from tests.correlation.requests import block

POD = "cart-6d7f8c9b5-k2j4h"
STREAM = "kube-scheduler-" + "0123456789abcdef" * 2
INNER = [
    KLOG + '"Bound" pod="shop/cart-0"',
    zap(n=1),
    CONSOLE + 'Done\t{"n": 3}',
    'time="2031-03-09T07:41:02.25Z" level=warning msg="low disk"',
    "2031-03-09T07:41:02.250Z [WARN]  core: sealed: shares=3",
    "2031-03-09T07:41:02.250Z\tERROR\tfailed\n" + ZAP_STACK,
    KLOG + "checks failed:\n[+]ping ok\n  indented",
]
OF_WRAPPERS = ("log.iostream", "loki.labels", "aws.log.stream")


def content(record):
    attributes = {key: value for key, value in said(record).items() if key not in OF_WRAPPERS}
    return record.body, record.severity, record.time_ns // 10**9, attributes


@pytest.mark.parametrize("viewer", VIEWERS)
@pytest.mark.parametrize("head", [None, b""], ids=["whole source", "amid other output"])
@seeded
@given(entries=st.lists(st.sampled_from(INNER), min_size=1, max_size=3))
def test_the_inner_lines_are_parsed_as_usual(viewer, head, entries):
    text = "\n".join(entries)
    prefixed = convert(lines(*map(VIEWERS[viewer], text.split("\n"))), head=head)
    assert list(map(content, prefixed.records)) == list(map(content, convert(lines(text)).records))


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        (f"{POD} web ", {"k8s.pod.name": POD, "k8s.container.name": "web", "service.name": "cart"}),
        (f"team-1 {POD} web {KUBECTL_TIME}", {"k8s.namespace.name": "team-1", "k8s.pod.name": POD}),
        ("kube-system etcd-cp etcd 03-09 07:41:02 ", {"k8s.namespace.name": "kube-system", "k8s.pod.name": "etcd-cp"}),
        ("my-pod web ", {"k8s.pod.name": "my-pod", "k8s.container.name": "web"}),
        ("nginx nginx ", {"k8s.pod.name": "nginx"}),
        (f"\x1b[32m{POD}\x1b[0m \x1b[36mweb\x1b[0m ", {"k8s.pod.name": POD}),
        ("cart-1  | ", {"service.name": "cart", "container.name": "cart-1"}),
        (f"cart_2 | {KUBECTL_TIME}", {"service.name": "cart", "container.name": "cart_2"}),
        ("\x1b[36mStore   |\x1b[0m ", {"service.name": "Store"}),
        ("192.0.2.4: ", {"host.name": "192.0.2.4"}),
        ("2001:db8::4: ", {"host.name": "2001:db8::4"}),
        ("cp-1.example.test: ", {"host.name": "cp-1.example.test"}),
        (f"2031-03-09T07:41:02.500000+00:00 {STREAM} ", {"service.name": "kube-scheduler"}),
        (
            f"2031-03-09T07:41:02.500000+00:00 n1-application.var.log.containers.{POD}_shop_web-{'ab' * 32}.log ",
            {"k8s.pod.name": POD, "k8s.namespace.name": "shop", "k8s.container.name": "web"},
        ),
        (
            f'2031-03-09T08:41:02+01:00 {{container="web", note="a \\"}} b", namespace="shop", pod="{POD}"}}   ',
            {"k8s.pod.name": POD, "k8s.namespace.name": "shop", "k8s.container.name": "web"},
        ),
    ],
)
def test_the_writer_is_kept(prefix, expected):
    records = convert(lines(prefix + "starting up now", prefix + zap(), prefix + KLOG + "up")).records
    assert [record.body for record in records] == ["starting up now", "m", "up"]
    assert all(expected.items() <= record.resource.items() for record in records)


@pytest.mark.parametrize(
    "line",
    [
        "got response " + zap(),
        "response: " + zap(),
        "stderr: " + KLOG + "up",
        "my-app: 2031/03/09 07:41:02 started",
        "cart-0 started 2031-03-09T07:41:02Z",
        f"{POD} is ready",
        f"{POD}   1/1   Running",
        "192.0.2.4: connection refused",
        "node-1  | Ready | 3d",
        "web-1 | SUCCESS => {",
        "INFO | " + zap(),
        "12 | " + zap(),
    ],
)
@pytest.mark.parametrize("times", [1, 3])
def test_an_ordinary_line_keeps_its_start(line, times):
    records = convert(lines(*[line] * times)).records
    assert [(record.body, record.resource) for record in records] == [(line, {"service.name": "app"})] * times


@pytest.mark.parametrize(
    "line",
    [
        "2031-03-09 07:41:02.250\tWARN\tlow disk",
        "2031-03-09T07:41:02.250000+00:00 WARN low disk",
        "2031-03-09T07:41:02 WARN low disk",
        "[2031-03-09T07:41:02.250Z] WARN low disk",
        "[2031-03-09T07:41:02.250Z] [WARN] low disk",
    ],
)
def test_a_programs_own_time_is_no_prefix_even_after_one(line):
    for viewer in VIEWERS.values():
        record = convert(lines(viewer(zap()), viewer(zap()), line)).records[-1]
        assert (record.body, record.severity) == ("low disk", WARN)


def test_no_known_entry_is_taken_for_a_viewers():
    known = [entry for entry in ALL_ENTRIES if not any(viewer("") in entry for viewer in VIEWERS.values())]
    for entry in known:
        for record in convert(lines(entry, entry)).records:
            assert "container.name" not in record.resource
            assert record.resource.get("k8s.pod.name", "cart-0") == "cart-0"
            assert record.resource.get("host.name", "n1") == "n1"


def test_interleaved_writers_keep_their_own_entries():
    first, second = "cart-1  | ", "store-1     | "
    text = lines("Attaching to cart-1, store-1", first + KLOG + "one", second + KLOG + "two", first + "more")
    assert convert(text).messages == ["Attaching to cart-1, store-1", "one\nmore", "two"]


def test_a_message_of_several_lines_has_one_prefix_in_aws_tail():
    prefix = f"2031-03-09T07:41:02.500000+00:00 {STREAM} "
    assert convert(lines(prefix + KLOG + "one", "two", prefix + "app[3]: x")).messages == ["one\ntwo\napp[3]: x"]


def test_a_line_of_a_trace_block_does_not_start_with_a_level():
    text = block(1, 1, 2, '---"Object stored in database" 900ms (07:00:01.900)')
    result = convert(lines(*("2031-03-09 07:00:02.000\t" + line for line in text.split("\n"))))
    assert (len(result.records), len(result.spans)) == (1, 2)


def test_grafanas_common_labels_name_the_writer():
    header = lines('Common labels: {"namespace":"shop","pod":"cart-0"}', "Line limit: 1000", "", "")
    record = convert(header + "2031-03-09 07:41:02.500\tplain words\n").records[-1]
    assert (record.body, record.time_ns, record.resource["k8s.pod.name"]) == ("plain words", at("07:41:02.5"), "cart-0")


def test_gitlab_appends_to_a_line_and_keeps_the_order():
    time = "2031-03-09T07:41:02.500000Z "
    pieces = [
        "01O " + zap()[:9],
        "01O+" + zap()[9:],
        "01E second",
        "01O Bearer " + TOKEN[:30],
        "01O+" + TOKEN[30:],
        "00O+end",
    ]
    text = lines(*(time + piece for piece in pieces))
    records = convert(text).records
    assert [record.body[:6] for record in records] == ["m", "second", "Bearer", "end"]
    assert records[1].attributes["log.iostream"] == "stderr"
    assert TOKEN_SIGNATURE not in repr(records)
    cuts = [index + 1 for index, character in enumerate(text) if character == "\n"]
    assert convert(text, cuts=cuts, resume=True).content() == convert(text).content()


def test_the_journals_priority_is_the_severity_where_the_text_has_none():
    assert one(journal_json("link lost", PRIORITY="3")).severity == ERROR
    assert one(journal_json(KLOG + "up", PRIORITY="3")).severity == INFO
    assert one(journal_json("link lost", PRIORITY="12")).severity == 0


def test_a_leading_time_alone_does_not_count_as_parsed():
    result = convert(lines("2031/03/09 07:41:02 <<odd>> words", "2031/03/09 07:41:03 a.go:9: words"))
    assert [(record.time_ns, flag(record)) for record in result.records] == [
        (at("07:41:02"), "unparsed"),
        (at("07:41:03"), None),
    ]
    assert (result.counts.unparsed, result.counts.dialects()) == (1, {"time only": 1, "text": 1})
