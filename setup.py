"""Compile the core with mypyc, or install the same source uncompiled where no C compiler works.

With OTELCONV_PGO=1 the core is compiled twice, the second time guided by a profile of the first. That needs gcc.
"""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

import yaml
from setuptools import find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

# mypyc's error paths make even the smallest scanner look too large to inline.
INLINING = ["-fno-semantic-interposition", "--param=max-inline-insns-auto=150", "--param=inline-unit-growth=100"]
# gcc optimises for size what the training ran rarely or never. These keep such code, as of a rare dialect, fast.
USE_PROFILE = ["-fprofile-use", "-fprofile-correction", "-fprofile-partial-training"]
USE_PROFILE += ["--param=hot-bb-count-fraction=100000"]


def can_compile() -> bool:
    # These are setuptools' own copies, which exist only once it is imported.
    from distutils.ccompiler import new_compiler
    from distutils.sysconfig import customize_compiler

    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe.c")
        probe.write_text("#include <Python.h>\n")
        try:
            compiler = new_compiler()
            customize_compiler(compiler)
            compiler.compile([str(probe)], output_dir=folder, include_dirs=[sysconfig.get_path("include")])
        except (CCompilerError, ExecError, PlatformError):
            print("otelconv: no working C compiler or no Python headers; installing uncompiled", file=sys.stderr)
            return False
    return True


def compiled_core() -> list:
    from mypyc.build import mypycify

    modules = sorted(str(path) for path in Path("otelconv/core").rglob("*.py") if path.name != "__init__.py")
    # The core imports nothing else of the package, so the rest need not be importable at build time.
    flags = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports"]
    extensions = mypycify([*flags, *modules], group_name="otelconv.core.native", debug_level="0")
    if os.name == "posix":
        for extension in extensions:
            # A newer compiler's warning must not fail the install, and CFLAGS replaces Python's own flags.
            kept = [flag for flag in extension.extra_compile_args if flag != "-Werror"]
            extension.extra_compile_args = [*kept, "-DNDEBUG", "-fwrapv", "-fno-plt", *INLINING]
    return extensions


class ProfileGuidedBuild(build_ext):
    def build_extensions(self) -> None:
        if self.editable_mode:
            raise SystemExit("otelconv: OTELCONV_PGO=1 does not work with an editable install")
        # mypyc puts all code into its first extension, and the others only import that.
        core = self.extensions[0]
        flags, self.force = core.extra_compile_args, True
        for stale in Path(self.build_temp).rglob("*.gcda"):
            stale.unlink()
        core.extra_compile_args, core.extra_link_args = [*flags, "-fprofile-generate"], ["-fprofile-generate"]
        super().build_extensions()
        self.run_command("build_py")
        subprocess.run([sys.executable, "-B", "-m", "benchmarks.training", self.build_lib], check=True)
        if not any(Path(self.build_temp).rglob("*.gcda")):
            raise SystemExit("otelconv: the training wrote no profile; OTELCONV_PGO=1 needs gcc")
        core.extra_compile_args, core.extra_link_args = [*flags, *USE_PROFILE], []
        self.build_extension(core)


def profile_guided() -> dict:
    # The training runs otelconv, so the build needs its dependencies too.
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    return {"cmdclass": {"build_ext": ProfileGuidedBuild}, "setup_requires": project["dependencies"]}


def parse_mappings() -> None:
    """Store the built-in mappings as JSON, which otelconv loads much faster. Every scalar stays text."""
    texts = [path.read_bytes().decode() for path in sorted(Path("mappings").glob("*.yaml"))]
    Path("mappings/parsed.json").write_text(json.dumps({text: yaml.load(text, yaml.BaseLoader) for text in texts}))


parse_mappings()
setup(
    packages=[*find_packages(include=["otelconv*"]), "otelconv.mappings"],
    package_dir={"otelconv": "otelconv", "otelconv.mappings": "mappings"},
    package_data={"otelconv": ["py.typed"], "otelconv.mappings": ["*.yaml", "parsed.json"]},
    ext_modules=compiled_core() if can_compile() else [],
    **(profile_guided() if os.environ.get("OTELCONV_PGO") == "1" else {}),
)
