import subprocess
import sys

import pytest

from tests.sources.support import klog, tar_of, zip_of
from tests.support import COMMAND, clean_environment, decode_logs

ARCHIVES = 1100
# A process inherits its parent's peak memory, so a small one starts the command and reports the peak in KiB.
LIMITED = """
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // (1024 if sys.platform == "darwin" else 1))
"""


@pytest.mark.parametrize("pack", [tar_of, lambda files: tar_of(files, "gz"), zip_of], ids=["tar", "tgz", "zip"])
def test_many_archives_take_few_descriptors_and_little_memory(tmp_path, pack):
    (tmp_path / "in").mkdir()
    for number in range(ARCHIVES):
        (tmp_path / f"in/{number:04}").write_bytes(pack({"app.log": klog(number), "sa.key": b"filler\n" * 15_000}))
    command = [sys.executable, "-c", LIMITED, *COMMAND, "convert", tmp_path / "in", "-o", tmp_path / "out.jsonl"]
    done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    records = decode_logs((tmp_path / "out.jsonl").read_bytes())
    assert [record.body for record in records] == list(map(str, range(ARCHIVES)))
    assert int(done.stdout) < 150 << 10
