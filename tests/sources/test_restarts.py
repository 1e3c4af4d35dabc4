"""A container's logs go oldest first, and a bundle's streams stay within Loki's hour."""

import os
import random

import pytest

import otelconv
from tests.loki import Loki
from tests.sources.support import UID, klog, lay_out, tar_of, zip_of

POD = f"pods/store_till-0_{UID}/cashier"
GATHERED = "namespaces/store/pods/till-0/cashier/cashier/logs"
OLDEST_FIRST = {
    "node": [
        f"{POD}/{name}" for name in ("2.log", "9.log.20260517-083000", "9.log", "10.log.20260517-093000", "10.log")
    ],
    "must-gather": [
        f"{GATHERED}/{name}"
        for name in ("rotated/9.log.20260517-083000", "previous.log", "rotated/10.log.20260517-093000", "current.log")
    ],
    "support bundle": [f"pods/logs/store/till-0/cashier{end}.log" for end in ("-previous", "")],
    "prow": [f"artifacts/pods/store_till-0_cashier{end}.log" for end in ("_previous", "")],
    "sysdump": [f"logs-cilium-x7k2p-agent-20260517-083000{end}.log" for end in ("-prev", "")],
}


def cri(hour, text):
    return f"2026-05-17T{hour:02}:00:00.5Z stdout F {text}\n".encode()


def journal(host, *tags):
    lines = [f"2026-05-17T{hour:02}:00:00+0000 {host} {tag}[1]: at {hour}\n" for hour in (3, 6) for tag in tags]
    return "".join(lines).encode()


@pytest.mark.parametrize("names", OLDEST_FIRST.values(), ids=OLDEST_FIRST)
@pytest.mark.parametrize("dated", [False, True])
def test_a_containers_files_go_oldest_first_however_they_are_stored(tmp_path, names, dated):
    files = [(name, cri(age, age) if dated else klog(age)) for age, name in enumerate(names)]
    for seed in range(3):
        shuffled = dict(random.Random(seed).sample(files, len(files)))
        lay_out(tmp_path, {f"{seed}.tar.gz": tar_of(shuffled, "gz"), f"{seed}.zip": zip_of(shuffled)})
        lay_out(tmp_path / str(seed), shuffled)
    for path in tmp_path.iterdir():
        assert [record.body for record in otelconv.records(path)] == [str(age) for age in range(len(names))]


@pytest.mark.parametrize("dated", [False, True])
def test_a_pod_that_was_made_again_comes_after_its_namesake(tmp_path, dated):
    names = f"{POD}/4.log", f"{POD.replace('_7d0f', '_0d0f')}/0.log"
    lay_out(tmp_path, {name: cri(age, age) if dated else klog(age) for age, name in enumerate(names)})
    # Where the logs print their dates, a file's time that contradicts them does not count.
    os.utime(tmp_path / names[1 if dated else 0], (1_780_000_000, 1_780_000_000))
    assert [record.body for record in otelconv.records(tmp_path)] == ["0", "1"]


def test_loki_refuses_nothing_of_a_bundle(tmp_path):
    files = {f"{GATHERED}/previous.log": cri(1, "before"), f"{GATHERED}/current.log": cri(5, "after")}
    files["host_service_logs/masters/crio_service.log"] = journal("n-1", "systemd", "crio")
    for node in "n-1", "n-2":
        files[f"nodes/{node}/{node}_logs_kubelet"] = journal(node, "systemd", "kubenswrapper")
        for log in "audit", "termination":
            files[f"audit_logs/kube-apiserver/{node}-{log}.log"] = cri(3, log) + cri(6, log)
    with Loki() as loki:
        otelconv.send(lay_out(tmp_path, files), endpoint=loki.url, traces=False)
    assert (loki.stored, loki.refused) == (22, {})


def test_the_receiver_refuses_what_is_over_an_hour_behind(tmp_path):
    lay_out(tmp_path, {"app.log": cri(5, "newest") + cri(4, "an hour behind") + cri(3, "too far behind")})
    with Loki() as loki, pytest.raises(otelconv.OtelconvError, match="too far behind"):
        otelconv.send(tmp_path, endpoint=loki.url, traces=False)
    assert (loki.stored, loki.refused.total()) == (2, 1)
