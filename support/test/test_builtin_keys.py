"""A kernel's key follows the builtins that it calls, and all that they refer to."""

import importlib
import sys

import numpy as np
import pytest

import triton_graft_cpu

HELPERS = """
import triton
SCALE = {scale}

def offset():
    return {offset}

class Settings:
    def get(self):
        return {method}

@triton.jit
def jitted(x):
    return x + {jitted}
"""

BUILTINS = """
import functools
import key_helpers
from key_helpers import Settings, jitted, offset
from triton_graft.language import builtin

TABLE = {{"a": [0, {table}]}}

@functools.cache
def cached():
    return {cached}

def make(captured):
    @builtin
    def number(builder, default={default}):
        from key_late import LATE

        total = {body} + key_helpers.SCALE + offset() + Settings().get() + TABLE["a"][1]
        total += cached() + captured + default + LATE
        return builder.call(jitted, builder.tensor(total))

    return number

number = make({captured})
"""

KERNELS = """
import key_builtins, triton, triton.language as tl
from key_builtins import number

@triton.jit
def by_name(X):
    tl.store(X, number())

@triton.jit
def by_module():
    return key_builtins.number()

@triton.jit
def through_a_call(X):
    tl.store(X, by_module())
"""

PARTS = "body scale offset method jitted table cached default captured late".split()  # noqa: SIM905


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports the kernels anew, as a later run would, with the given numbers edited."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(**numbers):
        sources = {"helpers": HELPERS, "builtins": BUILTINS, "late": "LATE = {late}"}
        for name, source in {**sources, "kernels": KERNELS}.items():
            text = source.format(**{**dict.fromkeys(PARTS, 0), **numbers})
            (tmp_path / f"key_{name}.py").write_text(text)
            sys.modules.pop(f"key_{name}", None)
        importlib.invalidate_caches()
        return importlib.import_module("key_kernels")

    with triton_graft_cpu.active():
        yield load


def run(kernel):
    compiled = kernel[(1,)](x := np.zeros(1, np.int32))
    return int(x[0]), compiled.hash


@pytest.mark.parametrize("part", PARTS)
def test_an_edit_reaches_the_kernel(load, part):
    assert run(load().by_name)[0] == 0
    assert run(load(**{part: 100}).by_name)[0] == 100


def test_through_a_module_and_a_call(load):
    assert [run(load(body=value).through_a_call)[0] for value in (1, 2)] == [1, 2]


def test_the_key_is_the_same_in_a_later_run(load, python, tmp_path):
    load()
    script = "import key_kernels; print(key_kernels.by_name.cache_key)"
    keys = {python(script, PYTHONHASHSEED=seed) for seed in "12"}
    assert keys == {load().by_name.cache_key + "\n"}
