"""The run that a profile-guided build learns from: `python -m benchmarks.training FOLDER_OF_THE_BUILT_PACKAGE`.

The seed is not that of the benchmarks, so they never measure the bytes that were trained on.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.inputs.scene import Scene

SEED = 1
COMMON = ["klog", "klog-text", "zap-json", "zap-console", "kubernetes-json", "logfmt", "audit-stages", "cri", "bundle"]
COMMON_BYTES, OTHER_BYTES = 4_000_000, 400_000


def main():
    def otelconv(command, path, *options):
        # A worker ends without writing its profile, so everything runs in one process.
        arguments = [sys.executable, "-B", "-m", "otelconv", command, path, "--workers=1", *options]
        subprocess.run(arguments, cwd=sys.argv[1], stdout=subprocess.DEVNULL, check=True)

    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as output:
        for name in [*inputs.STYLES, "bundle"]:
            size = COMMON_BYTES if name in COMMON else OTHER_BYTES
            inputs.write(name, size, Path(folder, inputs.FILE_NAMES.get(name, f"{name}.log")), Scene(SEED))
        otelconv("convert", folder, "--format=proto", f"--traces={output}/traces")
        for name in "klog.log", "zap-json.log":
            otelconv("convert", Path(folder, name), "--format=json")
            otelconv("convert", Path(folder, name), "--format=flat")
            otelconv("show", Path(folder, name))


if __name__ == "__main__":
    main()
