import json
import shlex

from tests.correlation.cluster import printed
from tests.correlation.requests import audited, etcd_call, trace_id
from tests.inspection.test_command import findings, screen
from tests.support import run_cli

WHOLE_SECONDS = "%Y-%m-%dT%H:%M:%SZ"


def write_log(folder, pod, run, *lines):
    """Each line is a time in seconds, klog's letter and a message."""
    path = folder / "pods" / f"garden_{pod}_00000000-0000-4000-8000-000000000000" / "pump" / f"{run}.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    entries = (
        f"{printed(time)} stderr F {letter}{printed(time, '%m%d %H:%M:%S.%f')}       1 main.go:9] {message}\n"
        for time, letter, message in lines
    )
    path.write_text("".join(entries))


def write_restarted_pod(folder, name, time, code, reason):
    ended = {"terminated": {"exitCode": code, "reason": reason, "finishedAt": printed(time, WHOLE_SECONDS)}}
    status = {"containerStatuses": [{"name": "pump", "restartCount": 1, "lastState": ended}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "garden"}, "status": status}
    (folder / f"{name}.json").write_text(json.dumps(pod, indent=2))


def write_event(folder, reason, message, first, last):
    is_scheduler = "Schedul" in reason
    container = {} if is_scheduler else {"fieldPath": "spec.containers{pump}"}
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"fern.{first}", "namespace": "garden"},
        "involvedObject": {"kind": "Pod", "name": "fern", "namespace": "garden", **container},
        "reason": reason,
        "message": message,
        "type": "Warning" if first < last else "Normal",
        "count": 4 if first < last else 1,
        "source": {"component": "default-scheduler" if is_scheduler else "kubelet"},
        "firstTimestamp": printed(first, WHOLE_SECONDS),
        "lastTimestamp": printed(last, WHOLE_SECONDS),
    }
    (folder / f"event-{first}.json").write_text(json.dumps(event, indent=2))


def first_section(folder):
    return screen(folder).partition("\n\n")[0].splitlines()


def followed(command):
    return run_cli(*shlex.split(command)[1:]).stdout.decode().splitlines()


def titles(*args):
    return [incident["title"] for incident in findings(*args)["incidents"]]


def test_a_restart_has_its_reason_and_last_line_and_its_command_leads_there(tmp_path):
    write_log(tmp_path, "well-0", 0, (1, "I", "Starting"), (50, "E", "The \x1b[2Jpipe burst"), (51, "I", "Stopping"))
    write_log(tmp_path, "well-0", 1, (60, "I", "Starting"))
    write_restarted_pod(tmp_path, "well-0", 52, 137, "OOMKilled")
    heading, title, detail, command, *_ = screen(tmp_path).splitlines()
    assert heading.startswith("What went wrong")
    assert title.endswith(" Restarted (OOMKilled, exit 137): garden/well-0/pump")
    assert detail.strip() == r"The \x1b[2Jpipe burst"
    *_, error, _, end = followed(command)
    assert "pipe burst" in error
    assert "exit code 137" in end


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
    write_event(tmp_path, "FailedScheduling", "0/3 nodes are available", 10, 70)
    found = findings(tmp_path)
    assert [(each["title"], each["detail"]) for each in found["incidents"]] == [
        ("Never started: pod/garden/fern", "0/3 nodes are available")
    ]
    assert [(each["step"], each["step_ms"]) for each in found["slowest_pod_starts"]] == [("Schedule", 60_000)]


def test_a_pod_that_started_after_until_is_not_said_to_have_never_started(tmp_path):
    write_event(tmp_path, "FailedScheduling", "0/3 nodes are available", 10, 70)
    write_event(tmp_path, "Scheduled", "Successfully assigned garden/fern to shed", 90, 90)
    write_event(tmp_path, "Started", "Started container pump", 93, 93)
    assert titles(tmp_path) == []
    assert titles(tmp_path, "--until", printed(80)) == ["Not started by the end of the period: pod/garden/fern"]


def test_a_start_that_is_slow_between_its_steps_does_not_blame_a_step(tmp_path):
    write_event(tmp_path, "Scheduled", "Successfully assigned garden/fern to shed", 10, 10)
    write_event(tmp_path, "Pulling", 'Pulling image "fern:1"', 50, 50)
    write_event(tmp_path, "Pulled", 'Successfully pulled image "fern:1" in 2s', 52, 52)
    write_event(tmp_path, "Started", "Started container pump", 53, 53)
    (start,) = findings(tmp_path)["slowest_pod_starts"]
    assert (start["step"], start["step_ms"]) == ("before Pull image", 40_000)


def test_a_restart_after_exit_code_0_is_reported_once_with_or_without_its_log(tmp_path):
    write_restarted_pod(tmp_path, "well", 52, 0, "Completed")
    assert titles(tmp_path) == ["Restarted (Completed, exit 0): garden/well/pump"]
    write_log(tmp_path, "well", 0, (51, "I", "Shutting down"))
    write_log(tmp_path, "well", 1, (55, "I", "Starting"))
    (incident,) = findings(tmp_path)["incidents"]
    assert (incident["title"], incident["detail"]) == (
        "Restarted (Completed, exit 0): garden/well/pump",
        "Shutting down",
    )


def test_a_long_name_gets_a_line_of_its_own(tmp_path):
    name = "well-behind-the-greenhouse-and-beside-the-compost-0"
    write_restarted_pod(tmp_path, name, 52, 1, "Error")
    assert first_section(tmp_path)[2].strip() == f"garden/{name}/pump"


def test_a_crash_loop_lasts_from_the_first_occurrence_of_its_event(tmp_path):
    write_event(tmp_path, "BackOff", "Back-off restarting failed container", 10, 700)
    (loop,) = (each for each in findings(tmp_path)["incidents"] if each["kind"] == "crash loop")
    assert [loop["first"][:19], loop["last"][:19]] == [printed(time)[:19] for time in (10, 700)]
    assert b"Back-off" in run_cli("show", tmp_path, *loop["show"]).stdout


def test_restarts_without_logs_name_their_workloads_and_lead_to_every_status(tmp_path):
    for name in "well-5d8f7c9b4d-x2x4z", "well-5d8f7c9b4d-q7q9z", "tap-0":
        write_restarted_pod(tmp_path, name, 52, 255, "Unknown")
    _, title, names, command = first_section(tmp_path)
    assert title.endswith(" 3 containers restarted (Unknown, exit 255)")
    assert names.strip() == "tap-0, well (2)"
    assert ["exit code 255" in row for row in followed(command)] == [True] * 3


def test_a_lost_lease_comes_before_the_restart_of_the_same_second(tmp_path):
    write_log(tmp_path, "well-0", 0, (52.5, "W", "leader election lost"))
    write_restarted_pod(tmp_path, "well-0", 52, 1, "Error")
    assert [each["kind"] for each in findings(tmp_path)["incidents"]] == ["lost leadership", "restart"]


def test_the_findings_fill_one_screen_with_their_wrapped_commands(tmp_path):
    for number in range(20):
        write_restarted_pod(tmp_path, f"well-{number}", 100 * number, 1, "Error")
    assert 35 <= sum(-(-len(row) // 80) for row in first_section(tmp_path)) <= 40


def test_the_command_of_a_shared_failure_leaves_out_records_without_a_severity(tmp_path):
    for number in range(3):
        write_log(tmp_path, f"well-{number}", 0, (10, "E", "No water"))
    (tmp_path / "other.log").write_text(f"{printed(10)} Watering\n")
    assert ["No water" in row for row in followed(first_section(tmp_path)[-1])] == [True] * 3


def test_quiet_logs_say_that_nothing_was_found(tmp_path):
    write_log(tmp_path, "well-0", 0, (1, "I", "Starting"))
    assert first_section(tmp_path) == ["What went wrong  no restart, crash or shared failure was found"]


def test_the_preambles_of_client_go_give_way_to_the_message(tmp_path):
    event = (
        'Event(v1.ObjectReference{Kind:"ReplicaSet", Namespace:"garden", Name:"fern", UID:"", APIVersion:"apps/v1", '
        """ResourceVersion:"7", FieldPath:""}): type: 'Warning' reason: 'FailedCreate' Error creating: no soil left"""
    )
    watch = "k8s.io/client-go/informers/factory.go:160: Failed to list *v1.Bed: beds is forbidden for the gardener"
    write_log(tmp_path, "well-0", 0, (1, "I", event), (2, "E", watch))
    rows = [row.strip() for row in screen(tmp_path).splitlines()]
    assert "Error creating: no soil left" in rows
    assert any(row.endswith("well  " + watch.partition(": ")[2]) for row in rows)
