"""The relay's conversion, without its servers."""

import json

import pytest

from otelconv.batch import Batch
from otelconv.core.driver import Driver
from otelconv.core.relay.bodies import Relay
from otelconv.core.resource import container_identity
from otelconv.correlation.correlator import Correlator
from otelconv.relay.forwarder import identity_from_path
from tests.core.invariants import MESSAGES, check_output
from tests.core.rig import FILE_TIME, KLOG, KLOG_HEADER, WARN, Collected, at, convert, ns, reading, said, zap
from tests.core.samples import CRI, KLOG_ENTRIES, RECONCILE_ID, STRUCTURED_ENTRIES, TOKEN, TRACE_BLOCK
from tests.core.senders import pairs, request_of, sent


def relayed(request, relay=None, **options):
    """`request` may be a list of requests, which come one after the other."""
    result = Collected()
    relay = relay or Relay(reading(**options).settings(), identity_from_path)
    conversions = []
    for each in request if isinstance(request, list) else [request]:
        conversions.append(relay.convert(each, FILE_TIME))
        relay.conclude(conversions[-1], is_delivered=True)
    conversions.append(relay.expire(FILE_TIME, is_end=True))
    converted = [out for conversion in conversions for out in conversion.requests]
    correlator = Correlator(Driver(relay.settings))
    correlator.add([facts for conversion in conversions for facts in conversion.facts])
    correlator.close_reconciles(0)
    for out in [*converted, *correlator.join(is_end=True)]:
        result.submit(Batch("traces" if out.traces else "logs", out.body, out.count))
    return result


def raw_records(result):
    groups = [group for body in result.bodies("logs") for group in MESSAGES["logs"].FromString(body).resource_logs]
    return [record for group in groups for scope in group.scope_logs for record in scope.log_records]


@pytest.mark.parametrize("split", [lambda entry: [entry], lambda entry: entry.split("\n")], ids=["whole", "by line"])
def test_the_relay_gives_what_a_file_gives(split):
    def essence(result):
        records = [
            (record.body, record.severity, record.scope, record.trace_id, said(record)) for record in result.records
        ]
        return records, [(span.span_id, span.name, span.duration_ns) for span in result.spans]

    for entry in KLOG_ENTRIES + [entry for entry in STRUCTURED_ENTRIES if not entry.startswith("{\n")]:
        result = relayed(request_of(*map(sent, split(entry))))
        check_output(result)
        assert essence(result) == essence(convert(entry))


def test_what_the_sender_set_is_kept():
    fields = {"observed_time_unix_nano": 6, "severity_number": WARN, "severity_text": "mine"}
    fields |= {"trace_id": b"t" * 16, "span_id": b"s" * 8, "flags": 1, "event_name": "e", "dropped_attributes_count": 2}
    line = zap(logger="gc", n=2, same="x", reconcileID=RECONCILE_ID)
    result = relayed(
        request_of(sent(line, {"n": 1, "same": "x"}, **fields), resource={"service.name": "s"}, scope="in")
    )
    (record,), (raw,) = result.records, raw_records(result)
    assert {name: getattr(raw, name) for name in fields} == fields
    assert (record.body, record.resource, record.scope, result.spans) == ("m", {"service.name": "s"}, "in", [])
    assert record.attributes == {"n": 1, "n_2": 2, "same": "x", "logger": "gc", "reconcileID": RECONCILE_ID}


@pytest.mark.parametrize("body", ["just words", "two\nlines\n", "", '{"event":"up"}', {"a": "map"}, 7, b"\xff", None])
def test_what_is_not_recognised_passes_unchanged(body):
    record = sent(body, {"a": [1, {"b": 0.5}]}, time_unix_nano=5)
    result = relayed(request_of(record, resource={"host.name": "n1"}))
    assert raw_records(result) == [record]
    assert result.records[0].resource == {"host.name": "n1", "service.name": "unknown_service"}


POD = "cart-6d4b75cb6d-x7k2p"
POD_UID = "0f8fad5b-d9cb-469f-a165-70867728950e"
POD_PATH = f"/var/log/pods/shop_{POD}_{POD_UID}/nginx/2.log"
POD_RESOURCE = {"k8s.namespace.name": "shop", "k8s.pod.name": POD, "k8s.container.name": "nginx"}
every_kind_of_body = pytest.mark.parametrize(
    "body", [KLOG + "m", "words", {"a": 1}, "." * 600_000], ids=["parsed", "unparsed", "map", "large"]
)


@every_kind_of_body
def test_a_pod_in_the_resource_gives_its_identity_and_the_option_fills_gaps(body):
    request = request_of(sent(body), resource=POD_RESOURCE)
    (record,) = relayed(request, resource={"k8s.cluster.name": "blue", "k8s.pod.name": "other"}).records
    assert record.resource == container_identity("shop", POD, "nginx") | {"k8s.cluster.name": "blue"}


@every_kind_of_body
def test_each_path_gives_its_own_identity(body):
    paths = [POD_PATH, "/var/log/billing.log", POD_PATH]
    records = relayed(request_of(*(sent(body, {"log.file.path": path}) for path in paths))).records
    pod = container_identity("shop", POD, "nginx") | {"k8s.pod.uid": POD_UID, "k8s.container.restart_count": 2}
    assert [record.resource for record in records] == [pod, pod, {"service.name": "billing"}]


@pytest.mark.parametrize("place", ["path", "resource", "mirror"])
def test_the_uid_of_a_static_pod_shows_that_it_has_no_workload(place):
    path = {"log.file.path": f"/var/log/pods/infra_balancer-node-1_{'5e' * 16}/haproxy/0.log"}
    pod = {"k8s.namespace.name": "infra", "k8s.pod.name": "balancer-node-1", "k8s.container.name": "haproxy"}
    resource = {"path": {}, "resource": pod | {"k8s.pod.uid": "5e" * 16}, "mirror": pod | {"k8s.pod.uid": POD_UID}}
    request = request_of(sent(KLOG + "m", {} if place == "resource" else path), resource=resource[place])
    assert relayed(request).records[0].resource["service.name"] == "haproxy"


def test_a_shippers_map_gives_its_line_its_time_and_its_pod():
    pod = {"pod_name": POD, "namespace_name": "shop", "container_name": "nginx", "host": "n1"}
    shipped = {"log": "words\n", "stream": "stdout", "time": "2031-03-09T07:41:02.5Z", "kubernetes": pod, "team": "a"}
    (record,) = relayed(request_of(sent(shipped, time_unix_nano=5))).records
    assert (record.body, record.time_ns) == ("words", ns("2031-03-09 07:41:02.5"))
    assert record.resource == container_identity("shop", POD, "nginx") | {"k8s.node.name": "n1"}
    assert record.attributes == {"log.iostream": "stdout", "kubernetes": pod, "team": "a", "otelconv.flag": "unparsed"}


@pytest.mark.parametrize("form", [json.loads, str.encode, lambda line: {"log": line}], ids=["map", "bytes", "log"])
def test_a_body_that_is_no_string_is_parsed_as_its_text_is(form):
    line = zap(level="error", logger="gc", n=[1, {"a": 0.5}], reconcileID=RECONCILE_ID)
    result, expected = relayed(request_of(sent(form(line)))), relayed(request_of(sent(line)))
    assert (result.records, result.spans) == (expected.records, expected.spans)
    assert (result.messages, len(result.spans)) == (["m"], 1)


def test_a_programs_own_member_called_log_is_no_line():
    (record,) = relayed(request_of(sent({"level": "info", "msg": "rotated", "log": "audit"}))).records
    assert (record.body, record.attributes) == ("rotated", {"log": "audit"})


def test_a_path_is_not_mixed_with_another_pod_that_the_sender_names():
    stated = {"k8s.pod.name": "db-0", "service.name": "mine"}
    (record,) = relayed(request_of(sent(KLOG + "m", {"log.file.path": POD_PATH}), resource=stated)).records
    assert record.resource == container_identity("", "db-0", "") | stated


def test_a_restart_count_names_no_service():
    (record,) = relayed(request_of(sent(KLOG + "m", {"log.file.name": "0.log"}))).records
    assert record.resource == {"service.name": "unknown_service"}


@pytest.mark.parametrize("line", [KLOG + "m", zap(), CRI + "words", CRI + KLOG + "m"])
def test_the_printed_time_beats_the_time_of_reading(line):
    (record,) = relayed(request_of(sent(line, time_unix_nano=FILE_TIME + 1234 * 10**9))).records
    assert record.time_ns == convert(line).records[0].time_ns


def test_a_line_that_prints_no_time_keeps_the_senders():
    assert relayed(request_of(sent('{"level":"info","msg":"m"}', time_unix_nano=5))).records[0].time_ns == 5


@pytest.mark.parametrize("hours", [-5, 0, 2])
@pytest.mark.parametrize(("attributes", "delay"), [({"log.iostream": "stderr"}, 2 * 10**9), ({}, 10**6)])
def test_a_runtimes_time_shows_the_zone_of_a_single_line(hours, attributes, delay):
    written = at("07:41:02.0001") - hours * 3600 * 10**9
    (record,) = relayed(request_of(sent(KLOG + "m", attributes, time_unix_nano=written + delay))).records
    assert record.time_ns == written


def test_a_backlog_shows_no_zone():
    clocks = [f"07:{minute:02}:00.000000" for minute in range(1, 60)]
    records = [sent(KLOG.replace("07:41:02.000100", clock) + "m", time_unix_nano=at("09:00:00")) for clock in clocks]
    assert [record.time_ns for record in relayed(request_of(*records)).records] == [at(clock) for clock in clocks]


def test_invalid_utf8_in_a_body_is_repaired():
    request = request_of(sent("a?b"), sent(zap()), sent(KLOG + "a?b")).replace(b"a?b", b"a\xffb")
    assert relayed(request).messages == ["a\ufffdb", "m", "a\ufffdb"]


def test_lines_join_only_within_their_file():
    one, other = {"log.file.path": "one.log"}, {"log.file.path": "other.log"}
    request = request_of(sent(KLOG + "a", one), sent(KLOG + "b", other), sent("c", one), sent("d", other))
    assert relayed(request).messages == ["a\nc", "b\nd"]


@pytest.mark.parametrize("key", ["log.iostream", "stream"])
def test_standard_output_does_not_continue_standard_error(key):
    request = request_of(sent(KLOG + "a", {key: "stderr"}), sent("b", {key: "stdout"}), sent("c", {key: "stderr"}))
    assert relayed(request).messages == ["a\nc", "b"]


def test_a_record_of_another_trace_continues_no_entry():
    one, other = {"trace_id": b"1" * 16}, {"trace_id": b"2" * 16}
    apart = sent("c", {"n": 1}, **other)
    result = relayed(request_of(sent(KLOG + "a", **one), sent("b", **one), apart))
    assert (result.messages, raw_records(result)[1]) == (["a\nb", "c"], apart)


def test_an_id_of_zeros_is_no_id():
    line = zap(reconcileID=RECONCILE_ID)
    result = relayed(request_of(sent(line, trace_id=bytes(16), span_id=bytes(8))))
    assert (result.records[0].trace_id, len(result.spans)) == (convert(line).records[0].trace_id, 1)


def test_no_text_is_held_back_from_a_request():
    relay = Relay(reading().settings())
    first = relayed(request_of(sent(zap(reconcileID="a")), sent(CRI.replace(" F ", " P ") + KLOG + "a")), relay)
    assert (first.messages, len(first.spans)) == (["m", "a"], 1)
    assert relayed(request_of(sent("b")), relay).messages == ["b"]


def test_a_wrapper_in_the_body_is_taken_off():
    (record,) = relayed(request_of(sent(CRI + KLOG + "m"))).records
    assert (record.body, record.attributes) == ("m", KLOG_HEADER | {"log.iostream": "stderr"})


def test_the_year_comes_from_when_the_sender_read_the_line():
    request = request_of(sent(KLOG + "m", observed_time_unix_nano=ns("2024-03-09 08:00:00")), sent(KLOG + "m"))
    assert [record.time_ns for record in relayed(request).records] == [
        ns("2024-03-09 07:41:02.0001"),
        at("07:41:02.0001"),
    ]


@pytest.mark.parametrize(
    "record",
    [
        sent(f"got {TOKEN}"),
        sent(KLOG + TRACE_BLOCK.replace("Unavailable", TOKEN)),
        sent({"a": [TOKEN]}),
        sent("words", {"log.record.original": TOKEN}),
        sent(KLOG + "m", {"a": {"b": TOKEN}}),
        sent("." * 600_000 + f" {TOKEN}"),
        sent(f"got {TOKEN}".encode()),
    ],
    ids=["plain", "span", "map", "attribute", "nested", "large", "bytes"],
)
def test_secrets_are_masked_anywhere_in_a_record(record):
    for redact in True, False:
        result = relayed(request_of(record), redact=redact)
        assert len(result.records) == 1
        assert any(TOKEN.encode() in batch.body for batch in result.batches) != redact


def test_secrets_are_masked_in_the_resource_and_the_scope():
    request = MESSAGES["logs"].FromString(request_of(sent("words"), sent(zap()), resource={"args": ["-t", TOKEN]}))
    request.resource_logs[0].scope_logs[0].scope.attributes.extend(pairs({"token": TOKEN}))
    result = relayed(request.SerializeToString())
    assert [record.resource["args"] for record in result.records] == [["-t", "[REDACTED]"]] * 2
    assert not any(TOKEN.encode() in batch.body for batch in result.batches)


def test_bytes_beside_a_secret_are_not_taken_for_text():
    (record,) = relayed(request_of(sent(b"\xff", {"token": TOKEN}))).records
    assert (record.body, record.attributes) == (b"\xff", {"token": "[REDACTED]"})


@pytest.mark.parametrize(
    "line",
    [
        (KLOG + "Authorization: Bearer abcDEF123456789").replace(" ", "\xa0"),
        f"\x1b[31m{KLOG}Authorization: Bea\x1b[0mrer abcDEF123456789",
    ],
    ids=["no-break spaces", "colours"],
)
def test_a_secret_that_shows_once_a_line_is_tidied_is_masked(line):
    assert relayed(request_of(sent(line))).messages == ["Authorization: Bearer [REDACTED]"]


def test_a_very_large_record_passes_on_in_its_place():
    large = KLOG + "." * 2_000_000
    assert relayed(request_of(sent(KLOG + "a"), sent(large), sent(KLOG + "b"))).messages == ["a", large, "b"]


def test_a_malformed_request_is_refused_and_leaves_nothing_behind():
    relay = Relay(reading().settings())
    good = request_of(sent(KLOG + "m"))
    for bad in good + good[:-1], b"\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", b"not protobuf":
        with pytest.raises(ValueError):
            relay.convert(bad, FILE_TIME)
    assert relayed(good, relay).messages == ["m"]


def test_a_request_that_fails_half_way_changes_neither_the_next_one_nor_the_counts():
    good = request_of(sent(zap(reconcileID="b")), sent(KLOG + TRACE_BLOCK), sent("words"))
    expected = [batch.body for batch in relayed(good).batches]
    whole = request_of(sent(zap(reconcileID="a")), sent(KLOG + TRACE_BLOCK), sent(KLOG + "." * 80_000, {"a": ["zz"]}))
    relay = Relay(reading().settings())
    with pytest.raises(ValueError):
        relay.convert(whole.replace(b"\x0a\x02zz", b"\x0a\x7fzz"), FILE_TIME)
    assert (relay.counts.records, relay.counts.spans) == (0, 0)
    assert [batch.body for batch in relayed(good, relay).batches] == expected


KEY_LINES = [f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cK{n}" for n in range(3)]
KEY = ["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "Qm90dG9tIGxpbmUgb2YgaXQ=", "-----END PRIVATE KEY-----"]


@pytest.mark.parametrize("header", ["", KLOG, CRI])
@pytest.mark.parametrize("order", [(0, 1), (1, 0), (0, 1, 1)], ids=["in order", "reversed", "repeated"])
@pytest.mark.parametrize("cut", range(1, 4))
def test_a_key_that_is_cut_across_requests_is_masked(header, order, cut):
    relay = Relay(reading().settings())
    halves = [request_of(*(sent(header + line) for line in lines)) for lines in (KEY[:cut], KEY[cut:])]
    text = "".join(message for half in order for message in relayed(halves[half], relay).messages)
    assert "MIIEv" not in text
    assert "Qm90" not in text
    assert "-----END" in text


def test_base64_is_left_alone_unless_a_key_was_named_shortly_before():
    relay = Relay(reading().settings())

    def passes(*lines, minutes):
        (request,) = relay.convert(
            request_of(*map(sent, lines)), FILE_TIME + minutes * 60 * 10**9, f"{lines} {minutes}"
        ).requests
        return lines[-1].encode() in request.body

    assert passes(KEY_LINES[0][:40], minutes=0)
    assert passes(KEY[0], minutes=0)
    assert not passes(KEY_LINES[0][:40], minutes=9)
    assert passes("5e" * 32, minutes=9)
    assert passes("-----BEGIN CERTIFICATE-----", KEY_LINES[0], minutes=9)
    assert passes(KEY_LINES[0][:40], minutes=11)


def leaks(*halves):
    relay = Relay(reading().settings())
    requests = [request_of(*map(sent, lines)) for lines in halves]
    return [message for request in requests for message in relayed(request, relay).messages if "MIIEv" in message]


@pytest.mark.parametrize("header", ["", KLOG, CRI])
@pytest.mark.parametrize("rest", [KEY_LINES[0] + "A" * 6, KEY_LINES[0] + "A" * 12, KEY_LINES[0][:30] + "=="])
def test_the_rest_of_a_key_is_masked_at_other_widths(header, rest):
    assert leaks([header + KEY[0]], [header + rest, header + KEY[-1]]) == []


@pytest.mark.parametrize("header", ["", KLOG, CRI])
@pytest.mark.parametrize("cut", range(1, 6))
def test_a_key_with_headers_is_masked_wherever_it_is_cut(header, cut):
    lines = [header + line for line in (KEY[0], "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", "", *KEY[1:])]
    assert leaks(lines[:cut], lines[cut:]) == []


def test_a_secret_in_bytes_is_masked_right_after_another():
    result = relayed(request_of(sent(f"one {TOKEN}"), sent(b"none"), sent(f"two {TOKEN}".encode())))
    assert [record.body for record in result.records] == ["one [REDACTED]", b"none", b"two [REDACTED]"]


def test_an_attribute_that_its_name_shows_to_be_secret_is_masked():
    (record,) = relayed(request_of(sent("words", {"Authorization": ["Basic bm90OnJlYWw="]}))).records
    assert record.attributes == {"Authorization": ["Basic [REDACTED]"]}


@pytest.mark.parametrize("header", ["", KLOG])
@pytest.mark.parametrize("cut", [0, 1, 3])
def test_a_key_in_the_senders_originals_is_masked(header, cut):
    relay = Relay(reading().settings())
    records = [sent(header + line, {"log.record.original": header + line}) for line in (*KEY, "Starting")]
    results = [relayed(request_of(*half), relay) for half in (records[:cut], records[cut:])]
    originals = [record.attributes["log.record.original"] for result in results for record in result.records]
    assert originals == [header + line for line in (KEY[0], *["[REDACTED]"] * 4, KEY[-1], "Starting")]
