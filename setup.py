"""Compile the core with mypyc, or install the same source uncompiled where no C compiler works."""

import os
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.errors import CCompilerError, ExecError, PlatformError

# mypyc's error paths make even the smallest scanner look too large to inline.
INLINING = ["-fno-semantic-interposition", "--param=max-inline-insns-auto=150", "--param=inline-unit-growth=100"]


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


setup(
    packages=[*find_packages(include=["otelconv*"]), "otelconv.mappings"],
    package_dir={"otelconv": "otelconv", "otelconv.mappings": "mappings"},
    package_data={"otelconv": ["py.typed"], "otelconv.mappings": ["*.yaml"]},
    ext_modules=compiled_core() if can_compile() else [],
)
