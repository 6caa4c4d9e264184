"""A kernel's key follows the builtins that it calls, and all that they refer to."""

import importlib
import sys

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.compiler import ASTSource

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


#: Modules in which `get()` reaches the edited number `@` by an indirect way.
INDIRECT = {
    "attribute of a function": "def f(): pass\nf.n = @\ndef get(): return f.n",
    "slots": "class A: __slots__ = 'n'\na = A(); a.n = @\ndef get(): return a.n",
    "method beside slots": "class A:\n __slots__ = ()\n def n(self): return @\nget = A().n",
    "named tuple": "class A(typing.NamedTuple):\n x: int\n def n(s): return @\nget = A(1).n",
    "subclass of int": "class A(int):\n def n(self): return @\nget = A(1).n",
    "subclass of dict": "class A(dict): pass\na = A(); a.n = @\ndef get(): return a.n",
    "namespace": "a = types.SimpleNamespace(f=lambda: @)\ndef get(): return a.f()",
    "default factory": "a = collections.defaultdict(lambda: @)\ndef get(): return a[0]",
    "constexpr": "a = tl.constexpr(lambda: @)\ndef get(): return a.value()",
    "cached property": "class A:\n n = functools.cached_property(lambda s: @)\nget = lambda: A().n",
    "dispatch": "f = functools.singledispatch(id)\nf.register(int, lambda x: @)\nget=lambda: f(1)",
    "metaclass": "class M(type): n = @\nclass A(metaclass=M): pass\ndef get(): return A.n",
    "getattr": "import key_far as m\ndef get(): return getattr(m, 'FAR')",
    "computed getattr": "import key_far as m\ndef get(): return getattr(m, 'far'.upper())",
    "globals": "N = @\ndef get(): return globals()['N']",
    "module as an argument": "import key_near as m\nf = lambda m: m.FAR\nget = lambda: f(m)",
    "set in a module": "import key_empty as m\nm.N = @\nf = lambda m: m.N\nget = lambda: f(m)",
    "beside the kernel's own name": "a = types.SimpleNamespace(kernel=@)\nget = lambda: a.kernel",
    "import of an import": "def get():\n from key_near import FAR\n return FAR",
    "set in an import": "import key_empty as m\nm.N = @\n"
    "def get():\n import key_empty\n return key_empty.N",
}

AROUND = """
import collections, functools, types, typing
import triton, triton.language as tl
from triton_graft.language import builtin

{}

@builtin
def number(builder):
    return builder.tensor(get())

@triton.jit
def kernel(X, VARIANT: tl.constexpr = 0):
    tl.store(X, number())
"""


@pytest.fixture
def load_around(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))

    def load(way, number):
        sources = {"far": f"FAR = {number}", "near": "from key_far import FAR", "empty": ""}
        sources["around"] = AROUND.format(INDIRECT[way].replace("@", str(number)))
        for name, source in sources.items():
            (tmp_path / f"key_{name}.py").write_text(source)
            sys.modules.pop(f"key_{name}", None)
        importlib.invalidate_caches()
        return importlib.import_module("key_around")

    with triton_graft_cpu.active():
        yield load


@pytest.mark.parametrize("way", INDIRECT)
def test_an_indirect_edit_reaches_the_kernel(load_around, way):
    first, edited, again = (run(load_around(way, number).kernel) for number in (2, 3, 2))
    assert (first[0], edited[0], again) == (2, 3, first)


def test_a_builtin_inside_a_constexpr(load_around):
    @triton.jit
    def first_of(X, FUNCTIONS: tl.constexpr):
        tl.store(X, FUNCTIONS[0]())

    module, keys = load_around("attribute of a function", 2), set()
    for module.f.n in 2, 3:
        constants = {"FUNCTIONS": (tl.constexpr(module.number),)}
        keys.add(ASTSource(first_of, {"X": "*i32", "FUNCTIONS": "constexpr"}, constants).hash())
    assert len(keys) == 2


def test_a_value_that_changes_during_a_run_does_not_reach_later_runs(load_around):
    module, x = load_around("attribute of a function", 2), np.zeros(1, np.int32)
    module.kernel[(1,)](x)
    module.f.n = 3
    module.kernel[(1,)](x, VARIANT=1)
    load_around("attribute of a function", 2).kernel[(1,)](x, VARIANT=1)
    assert x[0] == 2
