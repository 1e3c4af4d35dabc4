"""Behind the real Collector and the shipped configuration, the relay gives what `send` gives."""

from contextlib import suppress

from tests.peers import collector, wait_until
from tests.receiver import Receiver
from tests.relay.differential import OWN_LOGS, by_send, delivered, differences, lay_out, without_cut_starts
from tests.relay.harness import relay_to
from tests.support import ROOT


def test_the_relay_behind_a_collector_gives_what_send_gives(tmp_path):
    # A Collector reads 100 lines at a time, so with small requests it cuts the entries of a longer log.
    (long_log := tmp_path / "stacks.log").write_text((ROOT / "tests/writers/output/panic.log").read_text() * 30)
    lay_out([*OWN_LOGS, long_log], tmp_path)
    expected_records, expected_spans = by_send(tmp_path / "pods", "--resource=k8s.node.name=node-1")
    config = (ROOT / "collector-config/to-relay.yaml").read_text().replace("min_size: 2097152", "min_size: 1")

    def compare():
        records, repeats = without_cut_starts(delivered(backend)[0], expected_records)
        return differences(expected_records, records), repeats > 0

    with Receiver() as backend, relay_to(backend) as relay:
        env = {"POD_LOGS": f"{tmp_path}/pods/*/*/*.log", "STATE_DIRECTORY": "state", "NODE_NAME": "node-1"}
        with collector(config, {**env, "RELAY_ADDRESS": relay.address("gRPC")}):
            backend.wait_until(lambda: len(backend.records()) >= len(expected_records), timeout=120)
            with suppress(TimeoutError):
                wait_until(lambda: compare()[0] == [[], []], "the last records")
    assert compare() == ([[], []], True)
    assert differences(expected_spans, delivered(backend)[1]) == [[], []]
