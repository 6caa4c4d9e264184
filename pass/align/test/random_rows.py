"""Random kernels over rows, which must give the same bits with align as without.

Sums are of small whole numbers, so their order does not matter.
"""

import numpy as np

import triton_graft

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


def make_source(rng, block):
    is_flat = rng.random() < 0.6
    wide = rng.choice(["", ".to(tl.int64)"])
    strides = rng.choice([("sa", "sb", "so"), ("sa", "sa", "sa"), ("sa", "sb", "sa")])
    out = rng.choice(["Out", "Out", "A"])
    mask = rng.choice(
        ["at < n", "at < n", "j < n - start", "n > at", "at <= n - 1", "at + shift < n + shift"]
        + [f"(at < n) & (at <= row + {block})", "at.to(tl.uint32) < n.to(tl.uint32)"]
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
        other=rng.choice([0, 3, -3]),
        b=rng.choice([f"row * {strides[1]} + at"] * 3 + [f"row * {strides[1]} + at // 3"]),
        b_mask=rng.choice(["keep", "keep", "keep & (at % 5 != 1)", "keep & (row % 2 == 0)"]),
        between=rng.choice(["pass", "pass", "tl.store(Totals + row, total, on)"]),
        value=rng.choice(
            [
                "a + b",
                "a * w",
                "a + b * w",
                "a * w - b * 3",
                "a / 2 - b * w",
                "tl.where(keep, a, 7) + at % 4",
                "a",
            ]
        ),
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


def make_case(rng, block):
    n = rng.choice([1, 7, 9, 23, block - 9, block - 1, block, block + 1, 3 * block + 8])
    strides = [n + rng.choice([0, 0, 0, 3, 8]) for _ in range(3)]
    # The last shift is as near to wrapping as it can be without letting more lanes through.
    return n, rng.choice([1, 4, 9]), *strides, rng.choice([0, 5, -(2**31), 2**31 - 4 * block - 1])


def make_buffers(types, offsets, case):
    """Each ends where the last row of its array does."""
    n, rows, *strides, _ = case
    sizes = [(rows - 1) * max(strides) + n] * 5 + [rows]
    sizes[2] = n
    data = np.random.default_rng(n)
    return [
        data.integers(0, 5, offset + size).astype(dtype)
        for size, offset, dtype in zip(sizes, offsets, [*types, np.float32])
    ]


def compare(rng, block, load_kernel, launch):
    """Runs one kernel on a dozen cases. It gives the last that was compiled."""
    source = make_source(rng, block)
    kernel, first = load_kernel(source), rng.choice(TYPES)
    types = [first if rng.random() < 0.8 else rng.choice(TYPES) for _ in range(5)]
    is_offset = [rng.random() < 0.2 for _ in range(6)]
    for _ in range(12):
        case, offsets = make_case(rng, block), [rng.choice([1, 3, 5, 7]) * it for it in is_offset]
        expected, actual = (make_buffers(types, offsets, case) for _ in range(2))
        with triton_graft.disabled("align"):
            launch(kernel, case[1], expected, *case, offsets=offsets)
        compiled = launch(kernel, case[1], actual, *case, offsets=offsets)
        np.testing.assert_equal(actual, expected, err_msg=f"{case} {types} {offsets}{source}")
    return compiled
