import pytest

from otelconv.sources.model import ResourceHint
from tests.core.invariants import check_counts
from tests.core.rig import CONSOLE, ERROR, KLOG, WARN, at, convert, flag, lines, one, said, zap
from tests.core.samples import (
    ACTIONS_TIME,
    AUDIT_EVENT,
    CRI,
    JOURNAL,
    KLOG_ENTRIES,
    STRUCTURED_ENTRIES,
    TEXT_ENTRIES,
    WRAPPERS,
    docker,
    dump_section,
    journal_json,
    wrapped,
)

PIECE = CRI.replace(" F ", " P ")
OTHER_STREAM = CRI.replace("stderr", "stdout")

KUBELET_LINES = [KLOG.replace("sync", file) + "m" for file in ("kubelet", "prober")]


def essence(text):
    result = convert(text)
    unwrapped = [(record.body, record.scope, record.trace_id, said(record)) for record in result.records]
    for *_, fields in unwrapped:
        fields.pop("log.iostream", None)
        fields.pop("cicd.pipeline.task.name", None)
    return unwrapped, [(span.name, span.start_ns, span.end_ns) for span in result.spans]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_changes_no_entry(wrapper):
    for entry in KLOG_ENTRIES + STRUCTURED_ENTRIES + TEXT_ENTRIES:
        assert essence(wrapped(wrapper, entry)) == essence(entry)


@pytest.mark.parametrize(
    "layers",
    [
        ["cri", "actions"],
        ["kubectl prefix", "gh run view"],
        ["journal", "actions"],
        ["docker", "actions"],
        ["cri pieces", "journal"],
        ["kubectl", "syslog"],
    ],
    ids=" in ".join,
)
def test_wrappers_stack(layers):
    for entry in KLOG_ENTRIES:
        assert essence(wrapped(layers[1], wrapped(layers[0], entry))) == essence(entry)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    ("line", "clock"),
    [
        ("no time here", "07:41:02.5"),
        (KLOG + "its own", "07:41:02.0001"),
        (zap(ts="2031-03-09T07:41:02Z"), "07:41:02.5"),
        (zap(ts="2031-03-09T07:41:01Z"), "07:41:01"),
    ],
    ids=["none", "own", "same second", "earlier second"],
)
def test_whose_time_counts(wrapper, line, clock):
    assert one(wrapped(wrapper, line)).time_ns == at(clock)


@pytest.mark.parametrize("wrap", [lambda text: CRI + text, lambda text: docker(text + "\n")], ids=["cri", "docker"])
def test_a_program_that_prints_a_wrapper_is_not_unwrapped_again(wrap):
    record = one(wrap(journal_json("inner")))
    assert (record.attributes["MESSAGE"], record.attributes["log.iostream"]) == ("inner", "stderr")


def test_pieces_join_within_their_stream():
    text = lines(PIECE + KLOG + "first half,", OTHER_STREAM + "unrelated", CRI + " second half")
    found = {record.body: record.attributes["log.iostream"] for record in convert(text).records}
    assert found == {"first half, second half": "stderr", "unrelated": "stdout"}


def test_an_entry_goes_on_past_lines_of_the_other_stream():
    text = lines(CRI + KLOG + "one", OTHER_STREAM + zap(), CRI + "two", CRI, CRI + "three")
    assert convert(text).messages == ["one\ntwo\n\nthree", "m"]


def test_pieces_are_joined_before_they_are_decoded():
    assert one(PIECE.encode() + b"gr\xc3\n" + CRI.encode() + b"\xb6\xc3\x9fe\n").body == "größe"


def test_a_piece_that_nothing_completes_is_kept():
    assert convert(lines(PIECE + KLOG + "last words")).messages == ["last words"]


def test_only_the_first_item_of_a_tag_counts():
    assert one(lines(CRI.replace(" F ", " P:x ") + "a", CRI.replace(" F ", " F:y ") + "b")).body == "ab"


def test_docker_attrs_are_kept():
    record = one(docker(KLOG + '"m" docker.attrs=1\n')[:-1] + ',"attrs":{"tag":"a"}}')
    assert (record.body, record.attributes["docker.attrs"], record.attributes["docker.attrs_2"]) == (
        "m",
        '{"tag":"a"}',
        1,
    )


def test_a_programs_own_json_with_a_log_key_keeps_its_fields():
    assert said(one('{"log":"x","level":"info","msg":"m"}')) == {"log": "x"}


def test_kubectl_prefixes_set_containers_apart():
    text = lines(f"[pod/cart-0/web] {KLOG}one", f"[pod/cart-1/web] {KLOG}other", "[pod/cart-0/web] two")
    found = [
        (record.body, record.resource["k8s.pod.name"], record.resource["k8s.container.name"])
        for record in convert(text).records
    ]
    assert found == [("one\ntwo", "cart-0", "web"), ("other", "cart-1", "web")]


@pytest.mark.parametrize(
    "line",
    [
        "Mar 09 07:41:02 n1 kubelet[812]: text",
        "Mar  9 07:41:02 n1 kubelet: text",
        "2031-03-09T07:41:02+0000 n1 kubelet[812]: text",
        "<30>Mar  9 07:41:02 n1 kubelet[812]: text",
        "<30>1 2031-03-09T07:41:02Z n1 kubelet 812 - - text",
        journal_json("text", __REALTIME_TIMESTAMP="1930808462000000"),
        journal_json(list(b"text"), __REALTIME_TIMESTAMP="1930808462000000"),
    ],
)
def test_the_journal_and_syslog_name_host_and_service(line):
    record = one(line)
    assert (record.body, record.time_ns) == ("text", at("07:41:02"))
    assert record.resource == {"service.name": "kubelet"} | dict.fromkeys(
        ["host.name", "service.instance.id", "k8s.node.name"], "n1"
    )
    assert set(said(record)) <= {"otelconv.flag"}


def test_the_syslog_priority_counts_where_the_line_states_no_severity():
    prefix = "<11>Mar  9 07:41:02 n1 app[1]: "
    assert [record.severity for record in convert(lines(prefix + "text", prefix + zap(level="warn"))).records] == [
        ERROR,
        WARN,
    ]


def test_the_indented_lines_of_a_journal_message():
    assert one(lines(JOURNAL + KLOG + "one", " " * len(JOURNAL) + "  two")).body == "one\n  two"


def test_units_do_not_continue_each_other():
    assert convert(lines(JOURNAL + KLOG + "one", JOURNAL.replace("kubelet", "systemd") + "two")).messages == [
        "one",
        "two",
    ]


def test_a_journal_marker_continues_nothing():
    assert convert(lines(KLOG + "one", "-- Boot 0123 --")).messages == ["one", "-- Boot 0123 --"]


def test_a_message_that_the_journal_left_out_says_so():
    assert "--all" in one(journal_json(None)).body


def test_a_journal_message_of_several_lines():
    assert essence(journal_json(KLOG_ENTRIES[5])) == essence(KLOG_ENTRIES[5])


def test_github_actions():
    record = one(f"e2e\tRun tests\t\ufeff{ACTIONS_TIME}##[error]Process completed with exit code 1.")
    assert (record.body, record.severity) == ("Process completed with exit code 1.", ERROR)
    assert record.attributes["cicd.pipeline.task.name"] == "e2e / Run tests"


def test_a_cluster_info_dump_gives_its_logs_and_not_its_objects():
    objects = '{\n    "kind": "PodList",\n    "items": [{"env": "private"}]\n}'
    result = convert(
        lines(objects, dump_section(lines(KLOG + "one")), objects, dump_section(CONSOLE + "two", "db", "data/db-0"))
    )
    assert [(record.body, flag(record)) for record in result.records] == [("one", None), ("two", None)]
    assert result.records[1].resource == {
        "service.name": "db",
        "service.namespace": "data",
        "service.instance.id": "data.db-0.db",
        "k8s.namespace.name": "data",
        "k8s.pod.name": "db-0",
        "k8s.container.name": "db",
    }
    assert result.counts.not_log == 11


@pytest.mark.parametrize(
    "objects",
    ['{\n    "kind": "NodeList",\n    "items": ["private"]\n}', "apiVersion: v1\nitems:\n- private\nkind: NodeList"],
    ids=["json", "yaml"],
)
def test_the_logs_beside_a_dump_are_kept_and_its_objects_are_not(objects):
    beside = [zap(msg="json"), '{\n  "level": "info",\n  "msg": "indented"\n}', "--- FAIL: TestCart", "    - the cause"]
    text = lines(*beside, objects, dump_section(lines(KLOG + "inside")), *beside, objects, "{")
    expected = ["json", "indented", *beside[2:]]
    for cuts in [], range(len(text)):
        result = convert(text, cuts=cuts, resume=True)
        assert result.messages == [*expected, "inside", *expected, "{"]
        check_counts(result, text.encode())


@pytest.mark.parametrize(
    ("text", "writer", "options", "service"),
    [
        (KLOG + "m", ResourceHint("stem"), {}, "stem"),
        (AUDIT_EVENT, ResourceHint("stem"), {}, "kube-apiserver"),
        (KUBELET_LINES[0], ResourceHint("stem"), {}, "stem"),
        (lines(*KUBELET_LINES), ResourceHint("stem"), {}, "kubelet"),
        (lines(*KUBELET_LINES), ResourceHint("stem", {"service.name": "path"}), {}, "path"),
        (JOURNAL + "m", ResourceHint("stem", {"service.name": "path"}), {"resource": {"service.name": "mine"}}, "mine"),
    ],
)
def test_who_names_the_service(text, writer, options, service):
    assert convert(text, writer=writer, **options).records[0].resource["service.name"] == service


@pytest.mark.parametrize("job", ["lint", "k8s", "1.30 e2e", "[e2e] kind"])
def test_github_actions_jobs_of_any_name(job):
    assert one(f"{job}\tRun\t{ACTIONS_TIME}{KLOG}m").body == "m"


@pytest.mark.parametrize(
    ("printed", "text"),
    [("one#011two", "one\ttwo"), ("one#012two", "one\ntwo"), ("order #01123 shipped", "order #01123 shipped")],
)
def test_rsyslogs_escapes(printed, text):
    assert one("Mar  9 07:41:02 n1 app[1]: " + printed).body == text


def test_a_prefix_without_names_is_none():
    assert one("[pod//] text").resource == {"service.name": "app"}
