import json
import shlex

from tests.correlation.cluster import printed
from tests.correlation.requests import audited, etcd_call, trace_id
from tests.inspection.test_command import findings, screen
from tests.support import run_cli


def write_log(folder, pod, run, *lines):
    """Each line is a time in seconds, klog's letter and a message."""
    path = folder / "pods" / f"garden_{pod}_00000000-0000-4000-8000-000000000000" / "pump" / f"{run}.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    entries = (
        f"{printed(time)} stderr F {letter}{printed(time, '%m%d %H:%M:%S.%f')}       1 main.go:9] {message}\n"
        for time, letter, message in lines
    )
    path.write_text("".join(entries))


def titles(folder):
    return [incident["title"] for incident in findings(folder)["incidents"]]


def test_a_restart_has_its_reason_and_last_line_and_its_command_leads_there(tmp_path):
    write_log(tmp_path, "well-0", 0, (1, "I", "Starting"), (50, "E", "The \x1b[2Jpipe burst"), (51, "I", "Stopping"))
    write_log(tmp_path, "well-0", 1, (60, "I", "Starting"))
    ended = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": printed(52, "%Y-%m-%dT%H:%M:%SZ")}}
    status = {"containerStatuses": [{"name": "pump", "restartCount": 1, "lastState": ended}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "well-0", "namespace": "garden"}, "status": status}
    (tmp_path / "pod.json").write_text(json.dumps(pod, indent=2))
    heading, _, title, detail, command, *_ = screen(tmp_path).splitlines()
    assert heading.startswith("What went wrong")
    assert title.strip() == "Restarted (OOMKilled, exit 137): garden/well-0/pump"
    assert detail.strip() == r"The \x1b[2Jpipe burst"
    shown = run_cli(*shlex.split(command)[1:]).stdout.decode()
    assert "pipe burst" in shown
    assert "exit code 137" in shown


def test_a_later_run_alone_shows_a_restart(tmp_path):
    write_log(tmp_path, "well-0", 0, (1, "I", "Starting"), (50, "F", "No water"))
    write_log(tmp_path, "well-0", 1, (60, "I", "Starting"))
    (incident,) = findings(tmp_path)["incidents"]
    assert (incident["title"], incident["detail"]) == ("Restarted: garden/well-0/pump", "No water")


def test_components_that_lose_their_leases_together_are_one_finding(tmp_path):
    wordings = ("I", "failed to renew lease garden/a: timed out"), ("W", "leader election lost")
    for number in range(6):
        write_log(tmp_path, f"well-{number}", 0, (100 + number, *wordings[number % 2]), (200, "I", "Leading"))
    write_log(tmp_path, "well-9", 0, (900, "W", "leader election lost"))
    assert titles(tmp_path) == [
        "6 components lost their leader election within 5 s",
        "Lost its leader election: garden/well-9",
    ]


def test_a_lone_fatal_error_is_shown_among_much_shared_noise(tmp_path):
    for number in range(4):
        noise = ((moment * 100 + number, "E", f"Cannot list *v1.Kind{'x' * number}: refused") for moment in range(30))
        write_log(tmp_path, f"well-{number}", 0, *noise)
    write_log(tmp_path, "tap-0", 0, (2950, "F", "The handle broke"))
    assert titles(tmp_path) == ["4 components logged the same error within 3 s"] * 30 + ["Fatal error: tap"]
    assert "The handle broke" in screen(tmp_path).partition("Timeline")[0]
    assert findings(tmp_path)["error_groups"] == 2


def test_slow_requests_are_grouped_and_say_what_took_the_time(tmp_path):
    stated = {"annotations": {"apiserver.latency.k8s.io/validating-webhook": "2.5s"}}
    events = audited(1, 1, 2), audited(2, 3, 3.01, code=503), audited(3, 4, 4.01), audited(4, 5, 8, "patch", **stated)
    (tmp_path / "audit.log").write_text("\n".join(events) + "\n")
    (tmp_path / "etcd.log").write_text(etcd_call(1.1, 1.9) + "\n")
    keys = "verb", "resource", "slow", "failed", "duration_ms", "etcd_ms", "webhook_ms", "trace_id"
    assert [[group[key] for key in keys] for group in findings(tmp_path)["slow_requests"]] == [
        ["patch", "beds", 1, 0, 3000, 0, 2500, trace_id(4)],
        ["update", "beds", 1, 1, 1000, 800, 0, trace_id(1)],
    ]
    assert "webhook 2.50 s" in screen(tmp_path)


def test_a_pod_that_cannot_be_scheduled_never_started_and_spent_its_time_there(tmp_path):
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "fern.1", "namespace": "garden"},
        "involvedObject": {"kind": "Pod", "name": "fern", "namespace": "garden"},
        "reason": "FailedScheduling",
        "message": "0/3 nodes are available",
        "type": "Warning",
        "count": 4,
        "source": {"component": "default-scheduler"},
        "firstTimestamp": printed(10, "%Y-%m-%dT%H:%M:%SZ"),
        "lastTimestamp": printed(70, "%Y-%m-%dT%H:%M:%SZ"),
    }
    (tmp_path / "events.json").write_text(json.dumps(event, indent=2))
    found = findings(tmp_path)
    assert [(each["title"], each["detail"]) for each in found["incidents"]] == [
        ("Never started: pod/garden/fern", "0/3 nodes are available")
    ]
    assert [(each["step"], each["step_ms"]) for each in found["slowest_pod_starts"]] == [("Schedule", 60_000)]
