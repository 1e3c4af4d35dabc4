"""Coverage-guided fuzzing of the core. Needs `pip install atheris`.

    python -m tests.fuzz run FOLDER [FAMILY...] [--seconds 600]
    python -m tests.fuzz replay FOLDER [FAMILY...]

`run` fuzzes an uncompiled copy of the source, one family after another. It keeps each corpus in FOLDER/FAMILY/corpus,
and goes on after a failure: the shortest input for each kind is left in FOLDER/FAMILY/findings, beside its traceback.
`replay` checks the corpus and the findings on the installed build and the uncompiled copy, and compares their output.
Both exit with 1 if they find anything.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.core.rig import COMPILED
from tests.fuzz.targets import CHECKS
from tests.support import ROOT


def copy_uncompiled(target):
    ignore = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__", "peers", "writers")
    for source, name in ("otelconv", "otelconv"), ("mappings", "otelconv/mappings"), ("tests", "tests"):
        shutil.copytree(ROOT / source, target / name, ignore=ignore, dirs_exist_ok=True)


def worker(source, *args, **options):
    """Run tests.fuzz.worker on the source in that folder; on the installed build for None."""
    command = [sys.executable, "-P", str((source or ROOT) / "tests" / "fuzz" / "worker.py"), *map(str, args)]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": str(source or "")}, text=True, **options)


def run(source, folder, seconds):
    shutil.rmtree(folder / "findings", ignore_errors=True)
    (folder / "findings").mkdir(parents=True)
    with open(folder / "log", "w") as log:
        status = worker(source, "fuzz", folder, seconds, stderr=log).returncode
    progress = [line for line in (folder / "log").read_text(errors="replace").splitlines() if " cov: " in line]
    print(f"{folder.name}: {progress[-1] if progress else 'did not start'}", flush=True)
    faults = [str(path) for path in sorted((folder / "findings").iterdir()) if path.suffix != ".txt"]
    return [*faults, f"the fuzzer stopped early; see {folder / 'log'}"] if status else faults


def replay(source, folder):
    runs = [worker(build, "replay", folder, stdout=subprocess.PIPE) for build in (None, source)]
    installed, uncompiled = (done.stdout.splitlines() for done in runs)
    print(f"{folder.name}: {len(uncompiled)} inputs", flush=True)
    faults = [f"a build died after: {done.stdout.splitlines()[-1:]}" for done in runs if done.returncode]
    for ours, theirs in zip(installed, uncompiled, strict=False):
        if ours != theirs or " fails " in ours:
            faults.append(f"{ours}; uncompiled: {theirs.partition(' ')[2]}")
    return faults if uncompiled else [f"{folder} holds no corpus"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["run", "replay"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("families", nargs="*", metavar="family", help=", ".join(CHECKS))
    parser.add_argument("--seconds", type=int, default=600, help="for each family")
    options = parser.parse_args()
    if unknown := set(options.families) - set(CHECKS):
        parser.error(f"no such family: {', '.join(unknown)}")
    if options.mode == "replay" and not COMPILED:
        parser.error("the installed core is not compiled, so there is nothing to compare")
    failed = False
    with tempfile.TemporaryDirectory() as copy:
        source = Path(copy)
        copy_uncompiled(source)
        for family in options.families or CHECKS:
            folder = options.folder.resolve() / family
            for fault in run(source, folder, options.seconds) if options.mode == "run" else replay(source, folder):
                print(f"  {fault}", flush=True)
                failed = True
    return failed


sys.exit(main())
