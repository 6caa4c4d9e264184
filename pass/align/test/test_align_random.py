"""Runs random kernels over rows on the CPU, with and without the pass, and compares the bits.

Every array is a view into a buffer that ends where the kernel's last row does. Checked mode stops
an access outside it, and the pass asserts its own hints. Sums are of small whole numbers, so their
order does not matter.
"""

import os
import random

import numpy as np
import pytest

import triton_graft
import triton_graft_cpu  # noqa: F401

SEEDS = range(int(os.environ.get("GRAFT_TEST_SEEDS", "14")))
TYPES = [np.float16, np.float16, np.int16, np.float32, np.int8, np.int64]

TEMPLATE = """
import triton
import triton.language as tl

@triton.jit(do_not_specialize=["n", "rows", "sa", "sb", "so", "shift"])
def kernel(A, B, W, Out, Second, Totals, n, rows, sa, sb, so, shift):
    row = {row}
    j = tl.arange(0, {block}){columns}
    on = row < rows
    total = {zero}
    carried = A + row * {sa} + j
    for start in range(0, {stop}, {block}):
        at = start + j
        keep = ({mask}) & on
        a = tl.load({a}, keep, other={other}).to(tl.float32)
        b = tl.load(B + {b}, {b_mask}, other=1).to(tl.float32)
        w = tl.load(W + at, {mask}, other=2).to(tl.float32)
        {between}
        x = {value}
        {reduction}
        tl.store({out} + row * {so} + at, x, keep)
        {second}
        carried += {block}
    tl.store(Totals + row, total, on)
"""


def make_source(rng):
    is_flat, block = rng.random() < 0.6, rng.choice([64, 64, 128])
    wide = rng.choice(["", ".to(tl.int64)"])
    strides = rng.choice([("sa", "sb", "so"), ("sa", "sa", "sa"), ("sa", "sb", "sa")])
    out = rng.choice(["Out", "Out", "A"])
    mask = rng.choice(
        ["at < n", "at < n", "j < n - start", "n > at", "at <= n - 1", "at + shift < n + shift"]
        + ["(at < n) & (at <= row + 70)", "at.to(tl.uint32) < n.to(tl.uint32)"]
    )
    reduce = rng.choice(["tl.sum", "tl.max", "tl.min"])
    axis = "0" if is_flat else "1, keep_dims=True"
    return TEMPLATE.format(
        row=f"tl.program_id(0){wide}" + ("" if is_flat else " * 2 + tl.arange(0, 2)[:, None]"),
        block=block,
        columns="" if is_flat else "[None, :]",
        zero="0.0" if is_flat else "tl.zeros([2, 1], tl.float32)",
        stop=rng.choice(["n", "n", "1"]),
        mask=mask,
        a=rng.choice(["carried", f"A + row * {strides[0]} + at", f"A + (row * {strides[0]} + at)"]),
        other=rng.choice([0, 3]),
        b=rng.choice([f"row * {strides[1]} + at"] * 3 + [f"row * {strides[1]} + at // 3"]),
        b_mask=rng.choice(["keep", "keep", "keep & (at % 5 != 1)", "keep & (row % 2 == 0)"]),
        between=rng.choice(["pass", "pass", "tl.store(Totals + row, total, on)"]),
        value=rng.choice(["a + b", "a * w", "a + b * w", "tl.where(keep, a, 7) + at % 4", "a"]),
        reduction=rng.choice(
            ["pass", f"total += {reduce}(x, {axis})", f"x -= tl.max(x, {axis})"]
            + [f"total += tl.sum(x - tl.max(a, {axis}), {axis})"]
        ),
        out=out,
        sa=strides[0],
        so=strides[0 if out == "A" else 2],
        second=rng.choice(
            ["pass", "pass", f"tl.store(Second + row * {rng.choice(strides)} + at, a - b, keep)"]
        ),
    )


def make_case(rng):
    n, rows = rng.choice([1, 7, 9, 23, 63, 64, 65, 100, 129, 200]), rng.choice([1, 4, 9])
    strides = [n + rng.choice([0, 0, 0, 3, 8]) for _ in range(3)]
    shift = rng.choice([0, 5, 2**31 - 30, -(2**31)])
    # With that shift, lanes past the row can pass the mask.
    if shift == 2**31 - 30:
        shift -= 300
    return n, rows, *strides, shift


def run(kernel, types, offsets, case):
    n, rows, *strides, _ = case
    sizes = [(rows - 1) * max(strides) + n] * 5 + [rows]
    sizes[2] = n
    data, buffers = np.random.default_rng(n), []
    for size, offset, dtype in zip(sizes, offsets, [*types, np.float32]):
        buffers.append(data.integers(0, 5, offset + size).astype(dtype))
    views = [buffer[offset:] for buffer, offset in zip(buffers, offsets)]
    return kernel[(rows,)](*views, *case, cpu_check=True), buffers


@pytest.mark.filterwarnings("ignore::triton_graft_cpu.OffsetWrapWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_random_rows(seed, configure, load_kernel, remarks):
    rng = random.Random(seed)
    configure(always=True, check=True, reorder=rng.random() < 0.6)
    for _ in range(20):
        source = make_source(rng)
        kernel, first = load_kernel(source), rng.choice(TYPES)
        types = [first if rng.random() < 0.8 else rng.choice(TYPES) for _ in range(5)]
        is_offset = [rng.random() < 0.2 for _ in range(6)]
        is_peeled = False
        for _ in range(12):
            case, offsets = make_case(rng), [rng.choice([1, 3, 5, 7]) * it for it in is_offset]
            with triton_graft.disabled("align"):
                _, expected = run(kernel, types, offsets, case)
            compiled, actual = run(kernel, types, offsets, case)
            np.testing.assert_equal(actual, expected, err_msg=f"{case} {types} {offsets}{source}")
            is_peeled |= any(each.startswith("peeled") for each in remarks(compiled))
        if is_peeled:
            return
    pytest.fail("no kernel was peeled")
