"""Reads what the pass does to the PTX, which needs no GPU."""

import collections
import importlib.util
import re
from pathlib import Path

import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft

spec = importlib.util.spec_from_file_location(
    "align_kernels", Path(__file__).parents[1] / "bench/kernels.py"
)
kernels = importlib.util.module_from_spec(spec)
spec.loader.exec_module(kernels)

HOPPER = GPUTarget("cuda", 90, 32)


def build(kernel, block, aligned=(), target=HOPPER, **options):
    """Names in capitals are constants, and others that begin with one are pointers."""
    constants = {"BLOCK": block, "BY_HAND": False}
    types = {
        name: "constexpr" if name in constants else "*fp16" if name[0].isupper() else "i32"
        for name in kernel.arg_names
    }
    types.update({name: "i64" for name in ("area", "channels") if name in types})
    hints = {
        (place,): [["tt.divisibility", 16]]
        for place, name in enumerate(types)
        if types[name] == "*fp16" or name in aligned
    }
    constants = {name: value for name, value in constants.items() if name in types}
    source = ASTSource(kernel, types, constants, hints)
    return triton.compile(source, target, {"num_warps": 4, **options})


def count_accesses(compiled):
    return collections.Counter(re.findall(r"(ld|st)\.global\.(\S+)", compiled.asm["ptx"]))


def test_a_row_is_wide_but_for_its_ends():
    compiled = build(kernels.gate, 2048)
    wide, narrow = {("ld", "v4.b32"): 4, ("st", "v4.b32"): 2}, {("ld", "b16"): 2, ("st", "b16"): 1}
    assert count_accesses(compiled) == wide | narrow
    assert compiled.metadata.shared == 0 and "bar.sync" not in compiled.asm["ptx"]


@pytest.mark.parametrize("kernel", [kernels.add_bias, kernels.unpad], ids=["bias", "unpad"])
def test_an_array_that_is_misaligned_differently_is_realigned(kernel):
    compiled = build(kernel, 2048)
    assert count_accesses(compiled)["ld", "b16"] <= 2
    assert compiled.metadata.shared == 0


def test_a_sum_keeps_its_narrow_loads_unless_it_may_be_reordered(configure, remarks):
    compiled = build(kernels.softmax_in_place, 4096)
    assert count_accesses(compiled)["ld", "b16"] == 32 + 1
    assert any("`reorder` allows" in each for each in remarks(compiled))
    configure(reorder=True)
    assert count_accesses(build(kernels.softmax_in_place, 4096))["ld", "b16"] == 2


@pytest.mark.parametrize("name", ["gate", "softmax_in_place", "matmul"])
def test_a_kernel_that_is_wide_already_is_left_alone(name):
    arguments = getattr(kernels, name), 64 if name == "matmul" else 2048, ["n"]
    with triton_graft.disabled("align"):
        stock = build(*arguments).asm["ttir"]
    assert build(*arguments).asm["ttir"] == stock


def test_other_targets_and_clusters_are_not_peeled():
    assert "1x" not in build(kernels.gate, 2048, target=GPUTarget("hip", "gfx942", 64)).asm["ttir"]
    assert "1x" not in build(kernels.gate, 2048, num_ctas=2).asm["ttir"]


def test_divisions_become_multiplications():
    division = re.compile(r"\b(div|rem)\.[su]")
    with triton_graft.disabled("align"):
        assert division.search(build(kernels.channel_scale, 1024).asm["ptx"])
    compiled = build(kernels.channel_scale, 1024)
    assert not division.search(compiled.asm["ptx"]) and compiled.metadata.shared == 0


@triton.jit
def add_row(X, Row, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(X + at, tl.load(X + at) + tl.load(Row + at % n))


@triton.jit
def add_row_far(X, Row, n, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(X + at, tl.load(X + at) + tl.load(Row + at % n))


@pytest.mark.parametrize("kernel", [add_row, add_row_far], ids=["32 bits", "64 bits"])
def test_a_remainder_still_gives_wide_accesses(kernel, configure, remarks):
    configure(always=True)
    compiled = build(kernel, 1024, ["n"])
    assert "this division is now a multiplication" in remarks(compiled)
    assert count_accesses(compiled) == {("ld", "v4.b32"): 2, ("st", "v4.b32"): 1}


@triton.jit
def dot_with_weights(X, W, Out, n, BLOCK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    x = tl.load(X + tl.program_id(0) * n + lane, lane < n, other=0)
    tl.store(Out + tl.program_id(0), tl.sum(x * tl.load(W + lane, lane < n, other=0), 0))


def test_narrow_accesses_are_laid_out_across_the_threads():
    with triton_graft.disabled("align"):
        assert "sizePerThread = [8]" in build(dot_with_weights, 2048).asm["ttgir"]
    assert "sizePerThread = [8]" not in build(dot_with_weights, 2048).asm["ttgir"]


@triton.jit
def transpose(X, Out, n, BLOCK: tl.constexpr):
    rows, columns = tl.arange(0, BLOCK)[:, None], tl.arange(0, BLOCK)[None, :]
    tl.store(Out + rows * n + columns, tl.load(X + rows + columns * BLOCK))


def test_a_load_that_is_wide_along_another_axis_stays_so():
    assert count_accesses(build(transpose, 128))["ld", "b16"] == 0


@triton.jit
def move_up(X, n, BLOCK: tl.constexpr):
    at, lane = tl.program_id(0) * n + tl.arange(0, BLOCK), tl.arange(0, BLOCK)
    tl.store(X + at, tl.load(X + at + 128, lane < n), lane < n)


def test_a_barrier_parts_a_store_from_loads_of_other_lanes():
    assert re.search(
        r"ld\.global.*bar\.sync.*st\.global", build(move_up, 2048).asm["ptx"], re.DOTALL
    )
