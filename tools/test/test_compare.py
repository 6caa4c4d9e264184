"""The new environment is this one, with an older API taken away or an operation changed."""

import json
import subprocess
import sys

import pytest

from triton_graft._cli import main

SUITE = """
import os, pytest
IS_NEW = "BUMPED" in os.environ

@pytest.mark.parametrize("size", [3, 40])
def test_shapes(size):
    if IS_NEW:
        raise ValueError(f"cannot broadcast 'x{size}' of shape [{size}, 2] at {id(size):#x}")

def test_abort():
    if IS_NEW:
        os.abort()

def test_after_the_abort():
    pass

def test_broken_all_along():
    assert False
"""
UNIMPORTABLE = """
import os
if "BUMPED" in os.environ:
    import triton_gone

def test_one(): pass
def test_two(): pass
def test_three(): pass
"""
CHANGED_LANGUAGE = """
import triton.language as tl
stock = tl.arange
def arange(start, end, **hidden):
    if end == 64:
        raise NotImplementedError("ranges this long have been removed")
    return stock(start + (end == 16), end + (end == 16), **hidden)
import functools
tl.arange = functools.wraps(stock)(arange)
"""


def python_with(folder, prelude="", variable="BUMPED"):
    folder.mkdir()
    (folder / "prelude.py").write_text(prelude)
    # A worker starts with -c.
    (folder / "python").write_text(
        f'#!/bin/sh\nexport {variable}=1 PYTHONPATH="$PYTHONPATH:{folder}"\n'
        f'if [ "$1" = -c ]; then code=$2; shift 2; set -- -c "import prelude\n$code" "$@"; fi\n'
        f'exec {sys.executable} "$@"\n'
    )
    (folder / "python").chmod(0o755)
    return folder / "python"


@pytest.fixture
def sides(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setattr("triton_graft_tools._compare.tests.CURES", ())
    (tmp_path / "test_a.py").write_text(SUITE)
    (tmp_path / "test_b.py").write_text(UNIMPORTABLE)
    return "--old", sys.executable, "--new", python_with(tmp_path / "new")


def test_a_suite_is_grouped_by_cause_and_can_be_bisected(sides, graft, tmp_path):
    status, report = graft("compare", *sides, "--markdown", "tracker.md", "--", "pytest")
    assert (status, report["compared"], report["failing_before"]) == (1, 7, 1)
    gone, shapes, abort = report["causes"]
    assert (gone["at_fault"], gone["count"], report["not_run"]) == ("triton_gone", 3, [])
    assert shapes["tests"] == ["test_a.py::test_shapes[3]", "test_a.py::test_shapes[40]"]
    assert (abort["kind"], abort["tests"]) == ("crash", ["test_a.py::test_abort"])
    assert (tmp_path / "tracker.md").read_text().count("- [ ] ") == 3
    assert "2 failed" in subprocess.getoutput(shapes["rerun"])

    (tmp_path / "before.json").write_text(json.dumps(report))
    only = "--baseline", "before.json", "--only", shapes["id"], "--", "pytest"
    assert graft("compare", *sides, *only)[0] == 1
    assert graft("compare", *sides[:3], sys.executable, *only)[0] == 0
    broken = python_with(tmp_path / "broken", "raise ImportError('half built')")
    assert graft("compare", *sides[:3], broken, *only)[0] == 125


def test_junit_files_and_a_baseline(sides, graft, tmp_path, capsys):
    for name, python in (("old.xml", sides[1]), ("new.xml", sides[3])):
        options = ["-k", "not test_abort", "--continue-on-collection-errors", f"--junitxml={name}"]
        subprocess.run([python, "-m", "pytest", *options], capture_output=True)
    status, report = graft("compare", "--old", "old.xml", "--new", "new.xml")
    assert (status, [each["count"] for each in report["causes"]]) == (1, [3, 2])
    report["causes"][0]["id"] = "0ld0ld00"
    (tmp_path / "before.json").write_text(json.dumps(report))
    main(["compare", "--old", "old.xml", "--new", "new.xml", "--baseline", "before.json"])
    output = capsys.readouterr().out
    assert "3 tests, new" in output and "2 tests, known" in output and "0] fixed" in output


def test_a_trace_shows_new_errors_and_changed_results(assorted, graft, tmp_path, monkeypatch):
    monkeypatch.setattr("triton_graft_tools._compare.kernels.CURES", ())
    new = python_with(tmp_path / "new", CHANGED_LANGUAGE)
    options = "--old", sys.executable, "--new", new, "--target", "cuda:90", "-j1"
    status, report = graft("compare", assorted, *options, "--reproducers", tmp_path)
    causes = {each["kind"]: each for each in report["causes"]}
    assert (status, sorted(causes)) == (1, ["error", "result"])
    assert "have been removed" in causes["error"]["message"]
    assert causes["error"]["kernels"][0]["configuration"]["B"] == "64"
    assert causes["result"]["kernels"][0]["kernel"] == "strided"
    script = tmp_path / f"{causes['error']['id']}.py"
    assert subprocess.check_output([sys.executable, script], text=True) == "compiled\n"
