"""What `make wheels` left in dist/, and the SDK as a stranger uses it."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from checkout import ENVIRONMENTS, ROOT, WHEELS

GLIBC = {"libc", "libdl", "libm", "libpthread", "librt"}


def test_wheels_are_small_and_need_only_glibc(tmp_path):
    assert len(WHEELS) == 15
    assert sum(wheel.stat().st_size for wheel in WHEELS) < 50e6
    for wheel in WHEELS:
        assert re.search(r"-(py3-none|cp310-abi3)-", wheel.name)
        zipfile.ZipFile(wheel).extractall(tmp_path)
    binaries = [
        path
        for path in tmp_path.rglob("*")
        if path.is_file() and path.read_bytes()[:4] == b"\x7fELF"
    ]
    assert len(binaries) >= 7
    for binary in binaries:
        headers = subprocess.check_output(["objdump", "-p", binary], text=True)
        needed = set(re.findall(r"NEEDED +(\S+?)\.so", headers))
        assert {name for name in needed if not name.startswith("ld-linux")} <= GLIBC
        assert not re.search(r"\bR(UN)?PATH\b", headers), binary


@pytest.mark.parametrize("wheel", WHEELS, ids=lambda wheel: wheel.name.partition("-")[0])
def test_a_wheel_can_be_published_and_leaves_triton_alone(wheel):
    archive = zipfile.ZipFile(wheel)
    texts = {
        Path(name).name: archive.read(name).decode()
        for name in archive.namelist()
        if ".dist-info/" in name and not name.endswith("/")
    }
    is_native = any(archive.open(name).read(4) == b"\x7fELF" for name in archive.namelist())
    platforms = re.findall(r"^Tag: .*-(.*)$", texts["WHEEL"], re.MULTILINE)
    assert platforms and all(
        re.match(r"manylinux" if is_native else "any", platform) for platform in platforms
    )
    assert texts["LICENSE"] == (ROOT / "LICENSE").read_text()
    has_llvm = is_native and not wheel.name.startswith("triton_graft_launch")
    assert ("LLVM Exceptions" in texts.get("LLVM.txt", "")) == has_llvm
    assert not re.search(r"^Requires-Dist: triton *([<>=~!][^;]*)?$", texts["METADATA"], re.M)


def test_the_meta_wheel_refers_to_no_folder():
    (meta,) = ROOT.glob("dist/triton_graft-*.whl")
    text = zipfile.ZipFile(meta).read("triton_graft-0.1.0.dist-info/METADATA").decode()
    assert len(re.findall(r"^Requires-Dist: triton-graft-\w+==", text, re.MULTILINE)) == 14


def test_the_quickstart_runs_outside_the_checkout(tmp_path):
    script = ROOT / "examples/quickstart.py"
    output = subprocess.check_output([ENVIRONMENTS[-1] / "bin/python", script], cwd=tmp_path)
    assert b"match" in output


def build_and_test(folder, site):
    """One build, with the system's compiler, must pass its tests on every release."""
    install = [
        "pip",
        "install",
        "-q",
        "--no-build-isolation",
        "--no-deps",
        "--target",
        site,
        folder,
    ]
    subprocess.run([sys.executable, "-m", *install], check=True)
    for environment in ENVIRONMENTS:
        command = [
            environment / "bin/python",
            "-m",
            "pytest",
            "-qp",
            "no:cacheprovider",
            folder,
        ]
        subprocess.run(command, check=True, env={**os.environ, "PYTHONPATH": str(site)})


@pytest.mark.parametrize("kind", ["pass", "dialect", "backend", "language"])
def test_each_template(tmp_path, kind):
    command = [sys.executable, "-m", "triton_graft", "new", kind, "my_first"]
    subprocess.run(command, cwd=tmp_path, check=True)
    build_and_test(tmp_path / "my_first", tmp_path / "site")
    assert subprocess.run(command, cwd=tmp_path).returncode == 2


def test_the_layout_example(tmp_path):
    build_and_test(ROOT / "examples/conversions", tmp_path / "site")
