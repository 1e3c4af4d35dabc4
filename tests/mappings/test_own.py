"""What a user's own mapping can do."""

import pytest

from tests.core.invariants import check_output
from tests.core.rig import ERROR, FATAL, KLOG, KLOG_HEADER, WARN, at, convert, flag, lines, said, typed, zap


@pytest.fixture
def mapped(tmp_path):
    def run(mapping, text, **options):
        (path := tmp_path / "mine.yaml").write_text(mapping, encoding="utf-8")
        result = convert(text, mappings=[str(path)], **options)
        check_output(result)
        return result

    return run


@pytest.mark.parametrize(
    ("keys", "fields", "expected"),
    [
        ("a: {rename: b}", {"a": {"a": 1}}, {"b": {"a": 1}}),
        ("a: {rename: b}", {"a": 1, "b": 2}, {"a": 1, "b": 2}),
        ("a: {rename: c}, b: {rename: c}", {"a": 1, "b": 2}, {"c": 1, "b": 2}),
        ("no: {rename: '404'}", {"no": 1}, {"404": 1}),
        ("a: {drop: true}", {"a": [1, {"b": 2}], "b": 3}, {"b": 3}),
        ("a: {derive: {b: {member: c}}}", {"a": {"c": 1.5}}, {"a": {"c": 1.5}, "b": 1.5}),
        ("a: {derive: {b: {member: c}}}", {"a": "text"}, {"a": "text"}),
        (r"a: {derive: {b: {pattern: 'v(\d+)'}}}", {"a": "is v12"}, {"a": "is v12", "b": 12}),
        (r"a: {derive: {b: {pattern: 'v(\d+)'}}}", {"a": "none"}, {"a": "none"}),
        ("a: {drop: true, derive: {b: {pattern: '@(.*)'}}}", {"a": "x@größe"}, {"b": "größe"}),
        ("a: {derive: {a: {pattern: '.(.*)'}}}", {"a": "xyz"}, {"a": "xyz", "a_2": "yz"}),
        ("a: {derive: {namespace: {pattern: '(.*)/'}}}", {"a": "s/"}, {"a": "s/", "k8s.namespace.name": "s"}),
        ("cause: {role: error}", {"cause": "x"}, {"exception.message": "x"}),
        ("error: {}", {"error": "x"}, {"error": "x"}),
        (
            "cart: {role: object, kind: Cart, bare: true}",
            {"cart": "main"},
            {"cart": "main", "k8s.object.name": "main", "k8s.object.kind": "Cart"},
        ),
        ("took: {role: duration}", {"took": "1.5s"}, {"duration_ms": 1500.0}),
        ("peer: {role: client}", {"peer": "192.0.2.4:80"}, {"client.address": "192.0.2.4", "client.port": 80}),
        ("path: {role: url}", {"path": "/a?b"}, {"url.path": "/a", "url.query": "b"}),
    ],
)
def test_rules_for_keys(mapped, keys, fields, expected):
    (record,) = mapped(f"keys: {{{keys}}}", zap(**fields)).records
    assert typed(said(record)) == typed(expected)


def test_a_dropped_key_is_dropped_each_time_it_occurs(mapped):
    (record,) = mapped("keys: {password: {drop: true}}", KLOG + '"m" password="one" password="two"').records
    assert said(record) == KLOG_HEADER


def test_roles_make_a_header(mapped):
    mapping = """
        keys: {when: {role: time}, sev: {role: level}, event: {role: message}, part: {role: logger}}
        levels: {21: [doom]}
    """
    text = lines(
        '{"sev":"DOOM","when":1930808462,"event":"down","part":"db"}', "sev=doom when=1930808462 event=down part=db"
    )
    found = [
        (record.body, record.severity, record.time_ns, record.scope, said(record))
        for record in mapped(mapping, text).records
    ]
    assert found == [("down", FATAL, at("07:41:02"), "db", {})] * 2


def test_an_own_key_outranks_a_built_in_one(mapped):
    (record,) = mapped("keys: {text: {role: message}}", zap(text="mine")).records
    assert (record.body, said(record)) == ("mine", {"msg": "m"})


def test_a_role_makes_a_trace(mapped):
    text = lines(zap(run="r1", worker="cart"), zap(run="r1", ts=1930808465))
    (span,) = mapped("keys: {run: {role: reconcile-id}, worker: {role: controller}}", text).spans
    assert (span.name, span.start_ns, span.end_ns) == ("Reconcile cart", at("07:41:02"), at("07:41:05"))


def test_a_condition_limits_the_rules(mapped):
    result = mapped(
        "{when: {keys: [tenant]}, keys: {error: {rename: fault}}}", lines(zap(error="x", tenant=1), zap(error="x"))
    )
    assert [said(record) for record in result.records] == [{"fault": "x", "tenant": 1}, {"exception.message": "x"}]


def test_deriving_from_the_message_and_the_logger(mapped):
    mapping = r"""
        message: {derive: {pod: {pattern: 'Evicting (\S+)'}}}
        logger: {derive: {shard: {pattern: 'shard-(\w+)'}}}
    """
    (record,) = mapped(mapping, zap(msg="Evicting shop/cart-0 now", logger="shard-a")).records
    assert {"pod": "shop/cart-0", "k8s.namespace.name": "shop", "shard": "a"}.items() <= record.attributes.items()


def test_kinds_and_writers(mapped):
    line = KLOG + '"HTTP" URI="/apis/shop.test/v1/carts/main"'
    (record,) = mapped("{kinds: {carts: Cart}, writers: {till: [sync.go]}}", line).records
    assert (record.attributes["k8s.object.kind"], record.resource["service.name"]) == ("Cart", "till")


FORMAT = r"""
    formats:
      till:
        pattern: '<<(?P<time>[^|]+)\|(?P<level>\w+)\|(?P<lane>\d+)>> (?P<message>[^|]*)(?:\| (?P<fields>.*))?'
        time_format: '{}'
"""


@pytest.mark.parametrize(
    ("time_format", "printed", "clock"),
    [
        ("%d.%m.%Y %H:%M:%S", "09.03.2031 08:41:02", "07:41:02"),
        ("%d %b %H:%M:%S.%f", "09 Mar 08:41:02.25", "07:41:02.25"),
        ("%y%m%d %H%M%S %z", "310309 094102 +0200", "07:41:02"),
    ],
)
def test_a_new_line_format(mapped, time_format, printed, clock):
    text = lines(
        f"<<{printed}|warn|3>> Drawer open", "since noon", f"<<{printed}|ERROR|4>> Jam| n=1 err=stuck", "stray"
    )
    first, second, stray = mapped(FORMAT.format(time_format), text, timezone="+01:00").records
    assert (first.body, first.severity, first.time_ns, said(first)) == (
        "Drawer open\nsince noon",
        WARN,
        at(clock),
        {"lane": 3},
    )
    assert (second.body, second.severity, said(second)) == (
        "Jam",
        ERROR,
        {"lane": 4, "n": 1, "exception.message": "stuck"},
    )
    assert flag(stray) == "unparsed"


def test_a_time_that_does_not_fit_its_format_stays_a_field(mapped):
    assert mapped(FORMAT.format("%Y"), "<<noon|warn|3>> m").records[0].attributes["time"] == "noon"


def test_a_time_format_without_a_date_gives_no_made_up_date(mapped):
    _, record = mapped(FORMAT.format("%H:%M:%S"), lines(zap(), "<<07:41:02|warn|3>> m")).records
    assert record.time_ns == at("07:41:02")


def test_text_that_a_format_does_not_match_is_kept(mapped):
    (record,) = mapped("formats: {f: {pattern: '>>(?P<level>[a-z]+) '}}", ">>warn the rest").records
    assert (record.body, record.severity) == ("the rest", WARN)


@pytest.mark.parametrize("clue", ["k-", "tillkey-"])
def test_own_secrets_are_masked_beside_the_built_in_ones(mapped, clue):
    mapping = rf"secrets: {{till key: {{clue: {clue}, pattern: '{clue}(?P<secret>\d+)'}}}}"
    text = lines(*(f"{'.' * offset} {clue}123" for offset in range(17)), "Authorization: Bearer abcdef")
    result = mapped(mapping, text)
    assert [body.split()[-1] for body in result.messages] == [f"{clue}[REDACTED]"] * 17 + ["[REDACTED]"]
    assert result.counts.masked == 18


def test_a_secret_pattern_cannot_cut_a_character_in_half(mapped):
    (record,) = mapped("secrets: {pin: {clue: 'pin=', pattern: 'pin=(?P<secret>.{3})'}}", "pin=12é4").records
    assert record.body.startswith("pin=[REDACTED]")


def test_a_later_file_of_a_folder_replaces_an_earlier_rule(tmp_path):
    (tmp_path / "1.yaml").write_text("keys: {a: {rename: b}, x: {drop: true}}")
    (tmp_path / "2.yml").write_text("keys: {a: {rename: c}}")
    assert said(convert(zap(a=1, x=1), mappings=[str(tmp_path)]).records[0]) == {"c": 1}
