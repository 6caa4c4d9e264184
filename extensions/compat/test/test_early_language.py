"""Kernels for Triton 2.0 to 3.2."""

import numpy as np
import pytest
import triton
import triton.language as tl

from triton_graft_compat import CompatWarning
from triton_graft_compat._frontend import interpreting

COMPILED = pytest.mark.only_if(not interpreting(), reason="the interpreter runs a kernel only once")


def test_old_orders_of_arguments(device):
    @triton.jit
    def kernel(x, out, bits):
        at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
        a = tl.load(x + at)
        tl.store(out + at, tl.dot(a, a, tl.dot(a, a, False, tl.float32), False))
        tl.store(bits + at, a.to(tl.int32, True))

    x = np.random.default_rng(0).random((16, 16), np.float32)
    out, bits = device.put(x * 0), device.put(np.zeros((16, 16), np.int32))
    compiled = kernel[(1,)](device.put(x), out, bits)
    device.expect(out, 2 * x @ x, 1e-5)
    device.expect(bits, x.view(np.int32))
    assert interpreting() or "tf32" not in compiled.asm["ttir"]


def test_a_list_of_names(device):
    @triton.jit
    def kernel(out):
        [a, b] = tl.load(out), tl.load(out + 1)
        tl.store(out, a - b)

    out = device.put(np.int32([5, 2]))
    kernel[(1,)](out)
    device.expect(out, [3, 2])


def test_names_that_moved(device):
    @triton.jit
    def kernel(out):
        x = tl.arange(0, 4) + tl.core.zeros([4], tl.int32)
        tl.store(out, tl.core.sum(tl.standard.maximum(x, 2), 0))

    out = device.put(np.zeros(1, np.int32))
    kernel[(1,)](out)
    device.expect(out, [9])


def test_a_float_seed_is_cut_to_an_integer(device):
    @triton.jit
    def kernel(seed, out):
        at = tl.arange(0, 4)
        whole = tl.rand(7, at)
        tl.store(out + at, (tl.rand(tl.load(seed), at) == whole) & (tl.rand(7.5, at) == whole))

    out = device.put(np.zeros(4, np.int32))
    kernel[(1,)](device.put(np.float32([7.9])), out)
    device.expect(out, [1] * 4)


@triton.jit
def sum_of_bfloat16(x, out):
    total = tl.sum(tl.load(x + tl.arange(0, 2)).to(tl.bfloat16), 0)
    tl.store(out + tl.arange(0, 2), tl.floor(total))


@triton.jit
def halves(x, out):
    value = tl.load(x + tl.arange(0, 2))
    tl.store(out + tl.arange(0, 2), tl.sqrt(value * 1000.0))


@triton.jit
def narrow_integers(x, out):
    value = tl.load(x + tl.arange(0, 2))
    tl.store(out + tl.arange(0, 2), (value << 4) + (value & 0xFF))


@COMPILED
@pytest.mark.parametrize(
    "kernel, x, expected",
    [
        (halves, np.float16([1000, 10]), [1000, 100]),  # The product does not fit fp16.
        (sum_of_bfloat16, np.float32([256, 1]), [257, 257]),
        (narrow_integers, np.int8([100, -1]), [1700, 239]),
    ],
)
def test_a_kernel_that_needs_the_old_types_gets_them_throughout(device, kernel, x, expected):
    out = device.put(np.zeros(2, np.float32))
    kernel[(1,)](device.put(x), out)
    device.expect(out, expected, 1e-6)


@COMPILED
def test_a_kernel_that_compiles_keeps_todays_rule(device):
    @triton.jit
    def kernel(x, out):
        tl.store(out, tl.load(x) * 2)

    out = device.put(np.zeros(1, np.int32))
    kernel[(1,)](device.put(np.int8([100])), out)
    device.expect(out, [-56])


def test_widening_warns_and_hides_no_error(hopper, monkeypatch, tmp_path):
    @triton.jit
    def wrong(x):
        tl.store(x, tl.sqrt(tl.load(x)) + tl.load(x) * 2.0)

    @triton.jit
    def asserts(x):
        tl.static_assert((tl.load(x) * 2.0).dtype == tl.float32, "not wide")

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    x = hopper.put(np.float16([1, 2]))
    with pytest.warns(CompatWarning, match="no longer widens") as caught:
        triton.jit(halves.fn)[(1,)](x, x)
    assert (caught[0].filename, caught[0].lineno) == (
        __file__,
        halves.fn.__code__.co_firstlineno + 3,
    )
    with pytest.raises(triton.CompilationError):
        wrong[(1,)](x)
    with pytest.raises(triton.CompilationError, match="not wide"):
        asserts[(1,)](x)
