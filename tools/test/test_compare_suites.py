"""Suites that launch kernels, in a Python that has Triton and no Graft."""

import os
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from triton_graft._cli import main
from triton_graft_tools._check import variants

#: The bump swaps `minimum` for `maximum`, and makes `ravel` fail.
CONFTEST = """
import os

def pytest_addoption(parser):
    parser.addoption("--flavour")

if "BUMPED" in os.environ:
    import functools, triton.language as tl
    tl.minimum = functools.wraps(tl.minimum)(lambda x, y, **hidden: tl.maximum(x, y, **hidden))
    tl.ravel = tl.cdiv
"""
KERNELS = """
import os, re, numpy as np, pytest, triton, triton.language as tl
IS_NEW = "BUMPED" in os.environ

@triton.jit
def copy(x, y, OFF_BY: tl.constexpr = 0):
    at = tl.arange(0, 8)
    tl.store(y + at, tl.load(x + at) + OFF_BY)

@triton.jit
def cap(x, y):
    at = tl.arange(0, 8)
    tl.store(y + at, tl.minimum(tl.load(x + at), 0.5))

@triton.jit
def cap_twice(x, y):
    at = tl.arange(0, 8)
    tl.store(y + at, 2 * tl.minimum(tl.load(x + at), 0.5))

@triton.jit
def flatten(x, y):
    at = tl.arange(0, 8)
    tl.store(y + at, tl.ravel(tl.load(x + at)))

def through(*kernels, **options):
    x = y = np.random.default_rng().random(8, np.float32)
    for kernel in kernels:
        kernel[(1,)](y, y := np.empty_like(y), **options)
    return x, y

def check(actual, expected):
    np.testing.assert_allclose(actual, expected)
"""
SUITE = """
from kernels import *

@pytest.fixture(scope="module")
def capped():
    return through(cap)

@pytest.mark.parametrize("name", ["it's  $HOME", "a::b[`c`]"])
def test_cap(name, capped, request):
    assert request.config.option.flavour == "test_a.py"
    x, y = capped
    check(y, np.minimum(x, 0.5))

def test_cap_between_copies():
    x, y = through(copy, cap_twice, copy)
    check(y, 2 * np.minimum(x, 0.5))

def test_copy():
    check(*through(copy, OFF_BY=int(IS_NEW)))

def test_copy_and_something_else():
    through(copy)
    assert not IS_NEW

def test_flatten():
    through(flatten)

def test_flatten_and_swallow_the_error():
    try:
        y = through(flatten)
    except Exception:
        y = None
    assert y

def test_fall_back():
    if not IS_NEW:
        through(copy)
"""


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def pythons(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with a space")
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if not each.name.startswith(("triton_graft", "torch")) and each.suffix != ".pth":
            (packages / each.name).symlink_to(each)
    old = folder / "bin/python"
    assert subprocess.run([old, "-c", "import triton_graft"], capture_output=True).returncode
    return "--old", old, "--new", script(folder / "bin/new", f'BUMPED=1 exec "{old}" "$@"')


@pytest.fixture
def compare(pythons, graft, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setattr("triton_graft_tools._compare.tests.CURES", ())
    Path("kernels.py").write_text(KERNELS)

    def run(suite, *command, options=()):
        Path("test_a.py").write_text(suite)
        return graft("compare", *pythons, *options, "--", *(command or ["pytest"]))

    return run


def by_fault(report):
    return {
        x["at_fault"]: [t.partition("::test_")[2] for t in x["tests"]] for x in report["causes"]
    }


def test_wrong_values_are_traced_to_their_function_or_their_kernel(compare, tmp_path):
    Path("conftest.py").write_text(CONFTEST)
    command = "pytest", "--flavour", "test_a.py", "test_a.py"
    status, report = compare(SUITE, *command, options=["--markdown", "tracker.md"])
    assert (status, report["lent"]) == (1, ["cpu"])
    found = by_fault(report)
    assert found.pop("tl.minimum") == ["cap[a::b[`c`]]", "cap[it's  $HOME]", "cap_between_copies"]
    assert found.pop("the kernel copy") == ["copy"]
    assert found.pop("test_a.py:test_copy_and_something_else") == ["copy_and_something_else"]
    assert list(found.values()) == [["flatten", "flatten_and_swallow_the_error"]]
    assert report["causes"][0]["wrong_kernels"] == ["cap", "cap_twice"]
    assert [each["id"] for each in report["unjudged"]] == ["test_a.py::test_fall_back"]

    # As the tracker prints it, with a cache that the old side has not filled.
    rerun = report["causes"][0]["rerun"]
    assert rerun in Path("tracker.md").read_text()
    variables = {**os.environ, "TRITON_CACHE_DIR": str(tmp_path / "cache")}
    output = subprocess.run(rerun, shell=True, env=variables, capture_output=True, text=True).stdout
    assert "collected 3 items" in output and output.count("Not equal to tolerance") >= 3


MISCOMPILED = """
from kernels import *
from triton.backends.compiler import GPUTarget

@triton.jit
def spread(x):
    tl.store(x + tl.arange(0, 8), tl.exp(tl.full([8], tl.load(x), tl.float32)))

def test_copy():
    source = triton.compiler.ASTSource(spread, {"x": "*fp32"})
    text = triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ttir"]
    check(*through(copy, OFF_BY=int(IS_NEW and bool(re.search(r"math.exp \\S+ : f32", text)))))
"""


def test_wrong_values_are_traced_to_a_pass(compare, monkeypatch):
    """The result is wrong whenever Triton has moved the `exp` ahead of the broadcast."""
    every = variants.suspects
    few = "ttir.combine", "ttir.reorder_broadcast"
    monkeypatch.setattr(variants, "suspects", lambda names: [x for x in every(names) if x in few])
    assert by_fault(compare(MISCOMPILED)[1]) == {"ttir.reorder_broadcast": ["copy"]}


DEATHS = """
import os, pytest
IS_NEW = "BUMPED" in os.environ
has_faulted = []

def test_fault():
    if IS_NEW:
        has_faulted.append(True)
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

def test_after_the_fault():
    assert not has_faulted

def test_flaky():
    assert not IS_NEW or os.path.exists("ran") or not open("ran", "w")
"""


SILENT = """
import os, warnings
class CompatWarning(UserWarning): pass

def count_compilations():
    if "compat" in os.environ["GRAFT_EXTENSIONS"]:
        warnings.warn("JITFunction.cache_hook is not supported by Triton 9", CompatWarning)
        return 1
    return int("BUMPED" not in os.environ)

def test_reuse(): assert count_compilations() == 1
def test_specialize(): assert count_compilations() > 0
"""


def test_dead_processes_flaky_tests_and_changes_that_raise_no_error(compare, monkeypatch):
    monkeypatch.setattr("triton_graft_tools._compare.tests.CURES", ["compat"])
    Path("test_0.py").write_text(
        "import os\nif 'BUMPED' in os.environ: os.abort()\ndef test_x(): 0"
    )
    silent, *others = compare(DEATHS + SILENT)[1]["causes"]
    assert (silent["at_fault"], silent["count"]) == ("the hooks of JITFunction", 2)
    assert silent["cures"] == {"compat": {"cured": 2, "tried": 2}}
    causes = {each["tests"][0]: each for each in others}
    assert sorted(causes) == ["test_0.py::test_x", "test_a.py::test_fault", "test_a.py::test_flaky"]
    assert causes["test_0.py::test_x"]["kind"] == "crash"
    flaky = causes["test_a.py::test_flaky"]
    assert not flaky["cured_by"] and "flaky" in flaky["notes"][0]


LITTLE = """
import pytest
def test_on_the_host(): pass
def test_broken(): raise RuntimeError("Found no NVIDIA driver on your system")
@pytest.mark.skip("needs a GPU")
def test_skipped(): pass
"""


def test_it_is_no_all_clear_when_no_kernel_was_compared(compare, pythons, capsys):
    Path("test_a.py").write_text(LITTLE)
    assert main(["compare", *map(str, pythons), "--", "pytest"]) == 3
    output = capsys.readouterr().out
    assert "failed before: test_a.py::test_broken: RuntimeError: Found no NVIDIA" in output
    assert "skipped before: test_a.py::test_skipped: needs a GPU" in output
    assert "1 launched nothing; 1 failed before; 1 skipped before" in output
    assert "--graft-redirect-cuda" in output


def test_a_command_that_launches_a_kernel_can_be_all_clear(compare):
    status, report = compare("from kernels import *\nthrough(copy)", "python", "test_a.py")
    assert (status, report["launched_nothing"]) == (0, [])


def test_it_shows_why_pytest_did_not_start(compare, capsys):
    assert compare("", "pytest", "--mistyped")[0] == 2
    assert "unrecognized arguments: --mistyped" in capsys.readouterr().err


@pytest.mark.parametrize("others, expected", [(1, 0), (2, 3)])
def test_it_is_no_all_clear_when_most_tests_never_worked(graft, tmp_path, others, expected):
    skips = (f'<testcase classname="t" name="s{x}"><skipped/></testcase>' for x in range(others))
    path = tmp_path / "results.xml"
    path.write_text(f'<testsuite><testcase classname="t" name="a"/>{"".join(skips)}</testsuite>')
    assert graft("compare", "--old", path, "--new", path)[0] == expected
    assert graft("compare", "--old", path, "--new", path, "--allow-unjudged")[0] == 0
