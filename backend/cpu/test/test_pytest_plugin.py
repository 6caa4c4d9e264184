"""The plugin's defaults, and its file of exclusions."""

import os
import subprocess
import sys
import types

import pytest

from triton_graft_cpu.pytest_plugin._exclusions import read_exclusions, require_tests

PLUGIN = "triton_graft_cpu.pytest_plugin"
STRAY = """
import numpy as np, triton, triton.language as tl

@triton.jit
def fill(x):
    tl.store(x + tl.arange(0, 64), 1.0)

def test_fill():
    fill[(1,)](np.zeros((2, 40), np.float32)[0])
"""


def run(folder, *options, **variables):
    inherited = {k: v for k, v in os.environ.items() if k != "GRAFT_CPU_CHECK"}
    command = [sys.executable, "-m", "pytest", *options]
    result = subprocess.run(
        command, cwd=folder, env={**inherited, **variables}, capture_output=True, text=True
    )
    return result.returncode, result.stdout + result.stderr


@pytest.mark.parametrize(
    "options, variables, is_checked",
    [
        (["-n1"], {}, True),
        (["-n1", "--no-graft-check"], {"GRAFT_CPU_CHECK": "1"}, False),
        ([], {"GRAFT_CPU_CHECK": "no"}, False),
    ],
)
def test_kernels_are_checked_unless_told_otherwise(tmp_path, options, variables, is_checked):
    (tmp_path / "test_stray.py").write_text(STRAY)
    status, output = run(tmp_path, "-p", PLUGIN, *options, **variables)
    assert (status, "OutOfBoundsError" in output) == (is_checked, is_checked)


def test_a_conftest_may_load_the_plugin(tmp_path):
    (tmp_path / "test_stray.py").write_text(STRAY)
    (tmp_path / "conftest.py").write_text(f"pytest_plugins = [{PLUGIN!r}]")
    assert "OutOfBoundsError" in run(tmp_path)[1]


@pytest.mark.parametrize("options", [[], ["-n1"]])
def test_a_stale_exclusion_is_an_error(tmp_path, options):
    (tmp_path / "test_stray.py").write_text(STRAY)
    (tmp_path / "ex.txt").write_text("\ntest_stray.py::test_gone  # reads PTX")
    status, output = run(tmp_path, "-p", PLUGIN, "--graft-exclude=ex.txt", *options)
    assert status and "ex.txt:2: test_stray.py::test_gone matches no test" in output
    assert "INTERNALERROR" not in output


NAMES = ["test_one[a#b]", "test_one[2]", "test_one_more", "TestIt::test_one"]


def excluded(folder, content):
    (folder / "tests").mkdir()
    (folder / "tests/test_a.py").touch()
    (folder / "tests/test_uncollected.py").touch()
    (folder / "ex.txt").write_bytes(content)
    config = types.SimpleNamespace(
        option=types.SimpleNamespace(graft_exclude="ex.txt"),
        invocation_params=types.SimpleNamespace(dir=folder),
        rootpath=folder,
        args=[],
        getini=lambda name: [],
        getoption=lambda name, default: default,
    )
    path = folder / "tests/test_a.py"
    items = [types.SimpleNamespace(path=path, nodeid=f"tests/test_a.py::{x}") for x in NAMES]
    lines = list(read_exclusions(config))
    require_tests(config, items, [each for each in lines if not any(map(each.matches, items))])
    return [i for i, item in enumerate(items) if any(each.matches(item) for each in lines)]


@pytest.mark.parametrize(
    "content, indices",
    [
        (b"\xef\xbb\xbftest_a.py::test_one  # r\r\n", [0, 1]),
        (b"# old\r\rtest_a.py::test_one\t#caf\xe9 [1] # \x0c\xe2\x80\xa8more\r\r", [0, 1]),
        (b"  tests/test_a.py :: test_one[2]\xc2\xa0# r", [1]),
        (b".\\tests\\test_a.py::test_one[a#b] # r", [0]),
        (b"test_*.py::test_one[a* # see [2] # r", [0]),
        (b"*::test_one*# r", [0, 1, 2]),
        (b"test_a.py::TestIt # r", [3]),
        (b"test_uncollected.py::test_one # r", []),
    ],
)
def test_exclusions_as_people_write_them(tmp_path, content, indices):
    assert excluded(tmp_path, content) == indices


@pytest.mark.parametrize(
    "content, message",
    [
        (b"tset_a.py::test_one # r", "matches no test"),
        (b"other/test_a.py::test_one # r", "matches no test"),
        (b"test_a.py::test_one", "expected"),
        ("test_a.py::test_one # r".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_line_that_cannot_be_followed_is_named(tmp_path, content, message):
    with pytest.raises(pytest.UsageError, match=f"ex.txt:1: .*{message}"):
        excluded(tmp_path, content)
