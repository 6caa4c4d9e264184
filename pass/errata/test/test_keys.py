"""Kernels that Triton's caches take for one another."""

import types

import numpy as np
import pytest
import triton
import triton.language as tl
from cases import same
from reproducers import namesakes

from triton_graft import features

GAIN = tl.constexpr(1)
NARROW = tl.int8
settings = types.ModuleType("settings")


def stored(kernel, *args):
    out = np.zeros(1)
    kernel[(1,)](out, *args)
    return out[0]


@pytest.mark.only_if(features.has("knobs"), reason="this Triton has no closures")
def test_a_closure_that_hides_a_global():
    def make(value):
        GAIN = tl.constexpr(value)

        @triton.jit
        def kernel(out):
            tl.store(out, GAIN)

        return kernel

    assert [stored(make(each)) for each in (3, 5, 3)] == [3, 5, 3]


def by_module(out):
    tl.store(out, settings.GAIN)


def by_dtype(out):
    tl.store(out, tl.full([], 300, tl.int32).to(NARROW))


def by_global(out):
    tl.store(out, GAIN)


def by_helper(out):
    settings.helper(out)


@pytest.mark.parametrize(
    "function, scope, name, values, want",
    [
        (by_module, vars(settings), "GAIN", [tl.constexpr(3), tl.constexpr(5)], [3, 5]),
        (by_helper, vars(settings), "GAIN", [tl.constexpr(3), tl.constexpr(5)], [3, 5]),
        (by_global, globals(), "GAIN", [tl.constexpr(3), tl.constexpr(5)], [3, 5]),
        (by_dtype, globals(), "NARROW", [tl.int8, tl.int16], [44, 300]),
    ],
    ids=["module", "helper", "global", "dtype"],
)
def test_a_constant_that_changes_between_runs(monkeypatch, function, scope, name, values, want):
    def run(value):
        monkeypatch.setitem(scope, name, value)
        settings.helper = triton.jit(by_module)
        return stored(triton.jit(function))

    assert list(map(run, values)) == want


def test_an_unchanged_kernel_keeps_its_key():
    settings.GAIN = tl.constexpr(3)
    kernels = [triton.jit(by_module)[(1,)](np.zeros(1)) for _ in range(2)]
    assert kernels[0].hash == kernels[1].hash


@triton.jit
def times(out, FACTOR: tl.constexpr):
    tl.store(out, tl.full([], 100, tl.int8) * FACTOR)


@triton.jit
def times_first(out, FACTORS: tl.constexpr):
    times(out, FACTORS[0])


def test_constants_that_python_calls_equal():
    factors, want = [2, 2.0, 0.0, -0.0, 0, 2], np.array([-56, 200, 0.0, -0.0, 0, -56])
    assert same(np.array([stored(times, each) for each in factors]), want)
    if features.has("constexpr_functions"):  # Earlier releases cannot index a constant tuple.
        assert same(np.array([stored(times_first, (each,)) for each in factors]), want)


def test_functions_that_have_one_name():
    functions = namesakes.increment, namesakes.step
    assert [stored(namesakes.passed, each, each) for each in functions] == [2, 0]


def test_a_string_that_prints_as_another_constant():
    assert stored(namesakes.alike_in_print, "None") == 1


def test_named_tuples_whose_fields_are_in_other_orders():
    places = namesakes.RowFirst(row=3, column=7), namesakes.ColumnFirst(row=4, column=8)
    assert stored(namesakes.rows, *places) == 34
    assert stored(namesakes.rows, *places[::-1]) == 43


@triton.jit
def from_nothing(out):
    tl.store(out, tl.zeros((), tl.int32) + 7)


def test_an_empty_tuple_is_an_argument_too():
    assert stored(from_nothing) == 7
