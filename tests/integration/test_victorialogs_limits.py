"""Records that VictoriaLogs would drop as they are."""

import json

from tests.peers import victorialogs
from tests.support import run_cli


def test_records_with_long_names_or_many_fields_are_stored_whole(tmp_path):
    fields = {
        "fits": {"a" * 60: {"b" * 67: "v"}},
        "long path": {"a" * 60: {"b" * 68: "v"}},
        "long key": {"k" * 129: "v"},
        "wide map": {"map": {f"k{number}": "v" for number in range(1200)}},
        "wide record": {f"k{number}": "v" for number in range(1200)},
    }
    head = {"level": "info", "ts": 1_780_000_000, "plain": "yes"}
    log = tmp_path / "app.log"
    log.write_text("".join(json.dumps({**head, "msg": name, **extra}) + "\n" for name, extra in fields.items()))
    with victorialogs() as store:
        assert run_cli("send", log, "--endpoint", store.otlp_url).returncode == 0
        rows = {row["_msg"]: row for row in store.query("plain:=yes")}
    assert rows.keys() == fields.keys()
    assert rows["fits"][f"{'a' * 60}.{'b' * 67}"] == "v"
    for name in "long path", "long key", "wide map", "wide record":
        (moved,) = json.loads(rows[name]["otelconv.overflow"])
        assert (rows[name] | moved).items() >= fields[name].items()
