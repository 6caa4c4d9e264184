"""Runs the wheels under the loader and the libraries of glibc 2.28, from conda-forge's sysroot."""

import os
import re
import shlex
import subprocess
import zipfile
from pathlib import Path

import pytest
from checkout import ENVIRONMENTS, ROOT, WHEELS

CONDA = Path(os.environ["GRAFT_MLIR_ROOT"]).resolve()
GLIBC = CONDA / "x86_64-conda-linux-gnu/sysroot/lib64"
LOADER = GLIBC / "ld-2.28.so"
PYTHON = ENVIRONMENTS[-1] / "bin/python"

pytestmark = pytest.mark.only_if(
    LOADER.exists(), reason="only conda-forge's toolchain builds for glibc 2.28"
)
with_condas_python = pytest.mark.only_if(
    PYTHON.resolve().is_relative_to(CONDA), reason="this Python may itself need a newer glibc"
)


def under_old_loader(*folders):
    path = os.pathsep.join(map(str, [GLIBC, *folders]))
    return [str(LOADER), "--inhibit-cache", "--library-path", path]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The unpacked wheels. Each of their programs is behind a script that uses the old loader."""
    site = tmp_path_factory.mktemp("site")
    for wheel in WHEELS:
        zipfile.ZipFile(wheel).extractall(site)
    for program in list(site.glob("*/bin/*")):
        binary = program.rename(program.with_suffix(".elf"))
        command = shlex.join([*under_old_loader(), str(binary)])
        program.write_text(f'#!/bin/sh\nLD_BIND_NOW=1 exec {command} "$@"\n')
        program.chmod(0o755)
    return site


@pytest.fixture
def python(site, tmp_path):
    """Runs Python on the old glibc. Triton and NumPy take their C++ library from conda."""

    def run(*arguments):
        return subprocess.check_output(
            [*under_old_loader(CONDA / "lib"), PYTHON, *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(site), "TRITON_CACHE_DIR": str(tmp_path)},
            text=True,
        )

    return run


def test_the_native_wheels_are_tagged_for_it():
    native = [wheel.name for wheel in WHEELS if not wheel.name.endswith("-any.whl")]
    assert native and all(name.endswith("-manylinux_2_28_x86_64.whl") for name in native)


def test_the_programs_load_no_other_library(site):
    programs = list(site.glob("*/bin/*.elf"))
    assert {program.stem for program in programs} == {"graft-opt", "graft-cpu"}
    for program in programs:
        listing = subprocess.check_output([*under_old_loader(), "--list", program], text=True)
        assert {Path(path).parent for path in re.findall(r"=> (\S+)", listing)} == {GLIBC}


def test_the_host_loads_each_plugin(site):
    # tlx also has a library that kernels call on the CPU.
    plugins = [path for path in site.glob("*/lib*.so") if path.name != "libtlx_cpu.so"]
    assert len(plugins) >= 6

    def passes(*options):
        command = [site / "triton_graft/bin/graft-opt", *options, "--list-passes"]
        return set(subprocess.check_output(command, text=True).splitlines())

    for plugin in plugins:
        assert passes(f"--load={plugin}") > passes(), plugin


@with_condas_python
def test_the_launchers_load(python, site):
    script = """
import os, triton_graft_cpu, triton_graft_launch
print(os.confstr("CS_GNU_LIBC_VERSION"), triton_graft_cpu._launcher.__file__)
"""
    assert python("-c", script).startswith(f"glibc 2.28 {site}/")


@with_condas_python
def test_each_extension_compiles_a_kernel(python):
    report = python("-m", "triton_graft", "doctor")
    for name in "align", "cpu", "errata", "intensity", "split", "tile", "tlx", "widen":
        assert re.search(rf"^ok +{name} +compiles", report, re.MULTILINE), report


@with_condas_python
def test_the_quickstart_runs(python):
    assert "match" in python(ROOT / "examples/quickstart.py")


@with_condas_python
def test_kernels_find_their_functions_in_its_libm(python):
    tests = ROOT / "backend/cpu/test/test_libdevice.py"
    assert " passed" in python("-m", "pytest", "-qp", "no:cacheprovider", tests)
