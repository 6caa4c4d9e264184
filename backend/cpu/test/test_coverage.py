"""Kernels in coverage.py's reports, held against the same text run as plain Python."""

import json
import shutil
import subprocess
import sys

import coverage
import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401

KERNELS = '''
import os
if os.environ["PLAIN"]: from plain import triton, tl
else: import triton, triton.language as tl


@triton.jit
def helper(n, FLAG: tl.constexpr):
    """A docstring is no statement."""
    if FLAG:
        return n + 100
    if n > 5:
        return n - 1
    return n


@triton.jit
def unused(n):
    return n


@triton.heuristics(
    {"UNROLLED": lambda arguments: 2},
)
@triton.jit(do_not_specialize=["n"])
def kernel(out, n, FLAG: tl.constexpr, UNROLLED: tl.constexpr):
    total = (
        n * 0
    )
    if n < 0:
        return
    for i in range(n):
        if i == 50:
            total += unused(i)
        elif i % 2:
            total += helper(i, FLAG)
        else:
            for _ in range(n - 3):
                total += 1
    for i in range(n - 100):
        total += 1
    while total > 1000:
        total -= 1
    while total < 3:
        total += 1
        if n > 2:
            pass
    for j in tl.static_range(UNROLLED):
        if j == 1: total += j
    for j in tl.static_range(0):
        total += j
    if FLAG:
        total += 1
    if n == 3:
        tl.store(out, total)
        return
    if n >= 0:
        tl.store(out, total)
'''
PLAIN = """
from types import SimpleNamespace as Names

class Kernel:
    def __init__(self, function, extra): self.function, self.extra = function, extra
    def __getitem__(self, grid): return lambda *args: self.function(*args, **self.extra)

triton = Names(
    jit=lambda function=None, **options: function or (lambda function: function),
    heuristics=lambda rules: lambda f: Kernel(f, {name: rule({}) for name, rule in rules.items()}),
)
tl = Names(constexpr=int, static_range=range, store=lambda out, value: out.fill(value))
"""
TESTS = """
import numpy as np, pytest
from library.kernels import kernel

@pytest.mark.parametrize("n, flag, expected", [(0, False, 4), (3, False, 4), (2, True, 103)])
def test_kernel(n, flag, expected):
    kernel[(3,)](out := np.zeros(1, np.int32), n, flag)
    assert out[0] == expected
"""


def measure(folder, command, monkeypatch, is_plain=False):
    (folder / "library").mkdir(parents=True)
    (folder / "library/kernels.py").write_text(KERNELS)
    (folder / "plain.py").write_text(PLAIN)
    (folder / "test_it.py").write_text(TESTS)
    monkeypatch.setenv("PLAIN", "1" * is_plain)
    plugin = [] if is_plain else ["-p", "triton_graft_cpu.pytest_plugin"]
    subprocess.run([sys.executable, "-m", *command.split(), *plugin], cwd=folder, check=True)
    measuring = coverage.Coverage(folder / ".coverage")
    measuring.load()
    measuring.json_report([str(folder / "library/kernels.py")], outfile=str(folder / "report"))
    (report,) = json.loads((folder / "report").read_text())["files"].values()
    shutil.rmtree(folder)
    kinds = "executed_lines", "missing_lines", "executed_branches", "missing_branches"
    # The imports differ.
    return {kind: [each for each in report[kind] if np.max(each) > 7] for kind in kinds}


def test_reports_equal_those_of_plain_python(tmp_path, monkeypatch):
    command = "coverage run --branch -m pytest"
    expected = measure(tmp_path / "plain", command, monkeypatch, is_plain=True)
    assert len(expected["missing_lines"]) > 5 and len(expected["missing_branches"]) > 5
    assert measure(tmp_path / "cold", command, monkeypatch) == expected
    # The cache now has these kernels, from a file that is gone.
    command = "pytest -n2 --cov=library --cov-branch --no-graft-check"
    assert measure(tmp_path / "warm", command, monkeypatch) == expected


@triton.jit
def add(x, y):
    return x + y


@triton.jit
def total(x, out, n):
    if tl.program_id(0) == n:
        tl.store(out, tl.reduce(tl.load(x + tl.arange(0, 4096)), 0, add))


@pytest.mark.parametrize("relative", [False, True])
def test_a_kernel_that_is_already_loaded_and_contexts(relative):
    x, out = np.ones(4096, np.float16), np.zeros(1, np.float16)
    total[(4,)](x, out, 2)
    measuring = coverage.Coverage(None, include=[__file__], config_file=False)
    measuring.set_option("run:relative_files", relative)
    measuring.start()
    try:
        for context, n in ("hit", 2), ("miss", 9), ("again", 2):
            measuring.switch_context(context)
            (lambda: None)()  # This stands in for the import, by which a file becomes measured.
            total[(4,)](x, out, n)
    finally:
        measuring.stop()
    assert out[0] == 4096  # The combiner is still recognised, and so adds in fp32.
    data = measuring.get_data()
    contexts = data.contexts_by_lineno(*data.measured_files())
    first, combiner = (each.fn.__code__.co_firstlineno + 2 for each in (total, add))
    assert sorted(contexts[first]) == ["again", "hit", "miss"]
    assert sorted(contexts[first + 1]) == sorted(contexts[combiner]) == ["again", "hit"]


@pytest.mark.filterwarnings("ignore:No data was collected")
def test_an_omitted_file_stays_out():
    measuring = coverage.Coverage(None, omit=[__file__], config_file=False)
    measuring.start()
    try:
        total[(1,)](np.ones(4096, np.float16), np.zeros(1, np.float16), 0)
    finally:
        measuring.stop()
    assert __file__ not in measuring.get_data().measured_files()
