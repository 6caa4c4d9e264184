"""Legal kernels on which some releases fail, with the search left to find the way round."""

import runpy
import sys
import warnings

import numpy as np
import pytest
import triton
import triton.language as tl
from cases import BF16, E5M2, MI300, RELEASE, Case, integers, same

from triton_graft import GraftWarning, kernel_data
from triton_graft_errata import _rescue
from triton_graft_errata._remedies import REMEDIES


@triton.jit
def gcd(a, b):
    while b != 0:
        a, b = b, a % b
    return a


@triton.jit
def loop_in_combiner(out, src):
    i = tl.arange(0, 256)
    x = tl.load(src + i)
    tl.store(out + i, tl.associative_scan(x, 0, gcd) + tl.reduce(x, 0, gcd))


@triton.jit(noinline=True)
def row(src):
    return tl.load(src + tl.arange(0, 256))


@triton.jit
def block_from_call(out, src):
    tl.store(out + tl.arange(0, 256), row(src))


@triton.jit
def widened_dot(out, lhs, rhs):
    cells = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.store(out + cells, tl.dot(tl.load(lhs + cells), tl.load(rhs + cells).to(tl.float64)))


@triton.jit
def unused_division(out, n):
    if n < 0:
        size = 8
        n = size // 0
    tl.store(out, n)


@triton.jit
def on_fp8(out, src):
    i = tl.arange(0, 256)
    x = tl.load(src + i).to(tl.float8e5, fp_downcast_rounding="rtz")
    least, most = tl.load(src).to(tl.float8e5), tl.load(src + 1).to(tl.float8e5)
    tl.store(out + i, tl.clamp(x, least, most))


@triton.jit
def wide_dot(out, src):
    i, k = tl.arange(0, 256), tl.arange(0, 16)
    left = tl.load(src + i[:, None] * 16 + k[None, :])
    tl.store(out + i[:, None] * 256 + i[None, :], tl.dot(left, left.T))


def cases():
    x = (2 ** (8 - np.arange(256) // 40) * 3 * integers(256, high=4, dtype=int)).astype(np.int32)
    want = np.gcd.accumulate(x) + np.gcd.reduce(x)
    yield "combiners", Case("", loop_in_combiner, want.astype(np.int32), (x,))
    yield "inlined", Case("", block_from_call, x, (x,))
    yield "never runs", Case("", unused_division, np.array([5], np.int32), (5,))
    wide = np.resize(np.float32([2, 12, 1.5, 3.875, 7.5, 30]), 256)
    want = np.resize(np.float32([2, 12, 2, 3.5, 7, 12]), 256)
    yield "plainer types", Case("", on_fp8, want.astype(E5M2), (wide.astype(BF16),))
    x = integers(256, 16)
    inputs = (x.astype(np.float16),)
    yield "num_warps=8", Case("", wide_dot, x @ x.T, inputs, options={"num_warps": 16})
    if RELEASE >= (3, 5):
        x = integers(32, 32, dtype=np.float64)
        yield "float64", Case("", widened_dot, x @ x, (x, x.astype(np.float16)))


CASES = dict(cases())


@pytest.fixture
def only_remedy(monkeypatch):
    """A whole search would take seconds."""

    def choose(words):
        chosen = {name: each for name, each in REMEDIES.items() if words in name}
        monkeypatch.setattr(_rescue, "REMEDIES", chosen)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*unlisted-crash", GraftWarning)
        yield choose


@pytest.mark.parametrize("remedy", CASES)
@pytest.mark.parametrize("runs", [False, pytest.param(True, marks=pytest.mark.gpu)])
def test_it_is_got_round(only_remedy, remedy, runs):
    only_remedy(remedy)
    kernel = CASES[remedy]
    assert same(kernel.run_on_gpu(), kernel.want) if runs else kernel.compile().asm["cubin"]


@triton.jit
def merge_bits(a, b):
    return tl.sum((a | b) & (1 << tl.arange(0, 4)), 0)


@triton.jit
def block_in_combiner(out):
    tl.store(out, tl.reduce(tl.load(out + tl.arange(0, 256)), 0, merge_bits))


def test_a_combiner_with_a_block_is_not_called_as_a_function(only_remedy):
    only_remedy("combiners")
    with pytest.raises(RuntimeError):
        Case("", block_in_combiner, np.zeros(256, np.int32)).compile()


@triton.jit
def exchange(out, src):
    i = tl.arange(0, 512)
    tl.store(src + i, tl.atomic_xchg(out + i, tl.load(src + i)))


def test_an_abort_in_amds_code_generator(only_remedy):
    only_remedy("buffer instructions")
    assert Case("", exchange, np.zeros(512), (np.zeros(512),)).compile(MI300).asm["hsaco"]


def test_hooks_leave_a_kernel_its_depth(tmp_path):
    branches = "".join(f"    elif n == {i}:\n        tl.store(out, {i})\n" for i in range(120))
    path = tmp_path / "deep.py"
    path.write_text(
        "import triton\nimport triton.language as tl\n@triton.jit\ndef kernel(out, n):\n"
        f"    if n < 0:\n        pass\n{branches}"
    )
    limit = sys.getrecursionlimit()
    case = Case("", runpy.run_path(str(path))["kernel"], np.array([119], np.int32), (119,))
    assert same(case.run_on_cpu(), case.want)
    assert sys.getrecursionlimit() == limit


@triton.jit
def mistaken(out, KIND: tl.constexpr):
    i = tl.arange(0, 16)
    if KIND == "one number":
        for _ in range(i):
            tl.store(out, 1)
    else:
        x = tl.load(out + i[:, None] + i[None, :])
        tl.store(out + i[:, None] + i[None, :], tl.dot(x, x, out_dtype=tl.float64))


@pytest.mark.parametrize("kind", ["one number", "out_dtype"])
def test_a_mistake_that_would_abort_the_front_end_is_an_error(kind):
    with pytest.raises(triton.CompilationError) as caught:
        Case("", mistaken, np.zeros(32, np.float16), (), {"KIND": kind}).compile()
    assert kind in f"{caught.value} {caught.value.__cause__}"


if RELEASE >= (3, 6):
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl

    @gluon.jit
    def take_remainder(cell):
        gl.store(cell, gl.load(cell) % 3.0)

    @gluon.jit
    def with_one_worker(out):
        gl.warp_specialize([(take_remainder, (out,)), (take_remainder, (out + 1,))], [4], [64])

    def test_a_kernel_with_one_worker_is_cured_too():
        kernel = Case("", with_one_worker, np.zeros(2, np.float32)).compile()
        assert "float-remainder" in kernel_data(kernel, "errata")


@triton.jit
def pointer_table(out, table):
    tl.store(out, tl.load(tl.load(table.to(tl.pointer_type(tl.pointer_type(tl.float32))))))


@pytest.mark.only_if(RELEASE >= (3, 9), reason="this Triton has such a type")
def test_a_pointer_to_a_pointer_is_an_error():
    with pytest.raises(triton.CompilationError, match="load an int64"):
        Case("", pointer_table, integers(1), (integers(1, dtype=np.int64),)).compile()
