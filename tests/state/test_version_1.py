"""version-1/ was written by the first release, less its padding. It must never be regenerated."""

import shutil
from pathlib import Path

from otelconv.state.folder import StateFolder
from tests.core.rig import open_reconciles
from tests.follow.rig import Rig, entries, entry

FIXTURE = Path(__file__).with_name("version-1")
RECONCILE = (
    b'{"level":"info","ts":1772614800.5,"msg":"Reconciling","controller":"web",'
    b'"reconcileID":"0a1b2c3d-0000-4000-8000-0123456789ab"}\n'
)
READ_SO_FAR = RECONCILE + entries(["acknowledged", "unfinished"]) + b"\thalf of"


def test_a_follower_goes_on_from_it(tmp_path):
    state, log = shutil.copytree(FIXTURE, tmp_path / "state"), tmp_path / "app.log"
    notices = []
    with StateFolder(state, "backend", notices.append) as folder:
        [(key, position)] = folder.positions.items()
        assert (position.family, position.offset) == ("/var/log/app.log", len(READ_SO_FAR))
        folder.save({key: position._replace(family=str(log.resolve()))}, folder.reconciles)
    assert notices == []

    log.with_name("app.log.1").write_bytes(READ_SO_FAR + b" a line\n")
    log.write_bytes(entry("new"))
    with Rig(state, log) as rig:
        assert rig.settle() == ["unfinished\n\thalf of a line", "new"]
        [reconcile] = open_reconciles(rig.follower.pipeline)["open"]
        assert "0a1b2c3d0000400080000123456789ab" in reconcile
