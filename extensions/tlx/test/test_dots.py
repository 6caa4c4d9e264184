import random as choices

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from devices import random
from kernels import load, store

import triton_graft_tlx as tlx

E4M3, E5M2 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2


@triton.jit
def held(X, ROWS: tl.constexpr, COLUMNS: tl.constexpr, HOW: tl.constexpr):
    """An operand in a buffer, perhaps transposed, or as the last quarter of a larger one."""
    block = load(X, (ROWS, COLUMNS))
    if HOW == "plain":
        view = tlx.local_alloc((ROWS, COLUMNS), block.dtype, 1)[0]
    elif HOW == "transposed":
        view = tlx.local_trans(tlx.local_alloc((COLUMNS, ROWS), block.dtype, 2)[1])
    elif HOW == "slice":
        whole = tlx.local_alloc((2 * ROWS, 2 * COLUMNS), block.dtype, 1)
        view = tlx.local_slice(whole, [ROWS, COLUMNS], [ROWS, COLUMNS])
    else:
        whole = tlx.local_trans(tlx.local_alloc((2 * COLUMNS, 2 * ROWS), block.dtype, 1))
        view = tlx.local_slice(whole, [ROWS, COLUMNS], [ROWS, COLUMNS])
    tlx.local_store(view, block)
    return view


@triton.jit
def product(
    A,
    B,
    C,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    LEFT: tl.constexpr,
    RIGHT: tl.constexpr,
):
    if LEFT == "block":
        a = load(A, (M, K))
    elif LEFT == "loaded":
        a = tlx.local_load(held(A, M, K, "plain"))
    else:
        a = held(A, M, K, LEFT)
    total = tlx.async_dot(a, held(B, K, N, RIGHT), load(C, (M, N)))
    store(C, tlx.async_dot_wait(0, total))


def check_product(device, shape, types, how, warps=4, seed=0):
    (m, n, k), (a_type, b_type, c_type) = shape, types
    a, b = random(m, k, dtype=a_type, seed=seed), random(k, n, dtype=b_type, seed=seed + 1)
    c = random(m, n, dtype=c_type, seed=seed + 2)
    expected = a.astype(np.float32) @ b.astype(np.float32) + c
    device.run(lambda *x: product[(1,)](*x, m, n, k, *how, num_warps=warps), a, b, c)
    np.testing.assert_array_equal(c, expected)


@pytest.mark.parametrize("a_form", ["plain", "block"])
@pytest.mark.parametrize(
    "types",
    [
        (np.float16, np.float16, np.float32),
        (np.float16, np.float16, np.float16),
        (ml_dtypes.bfloat16, ml_dtypes.bfloat16, np.float32),
        (E4M3, E4M3, np.float32),
        (E5M2, E4M3, np.float32),
        (np.float32, np.float32, np.float32),
        (np.int8, np.int8, np.int32),
    ],
    ids=lambda types: "-".join(np.dtype(each).name for each in types),
)
def test_types(device, types, a_form):
    check_product(device, (64, 32, 64), types, (a_form, "transposed"))


@pytest.mark.parametrize("seed", range(12))
def test_any_shape_and_view(device, seed):
    pick = choices.Random(seed).choice
    forms = ["plain", "transposed", "slice", "transposed slice"]
    how = pick([*forms, "block", "loaded"]), forms[seed % 4]
    # A slice is at least a strip wide.
    small = [] if "slice" in "".join(how) else [16, 32]
    shape = pick([64, 128]), pick([*small, 64, 128]), pick([*small, 64, 128])
    if min(shape) == 128:
        shape = (64, *shape[1:])  # Two larger buffers would not fit.
    check_product(device, shape, (np.float16, np.float16, np.float32), how, pick([4, 8]), seed)


@pytest.mark.parametrize(
    ("shape", "how", "warps"),
    [
        ((64, 64, 128), ("slice", "plain"), 4),
        ((64, 64, 32), ("slice", "plain"), 4),
        ((64, 128, 128), ("block", "transposed slice"), 4),
        ((64, 128, 64), ("plain", "slice"), 8),
        ((128, 128, 64), ("transposed slice", "slice"), 8),
    ],
)
def test_slices_with_gaps(device, shape, how, warps):
    check_product(device, shape, (np.float16, np.float16, np.float32), how, warps)


@triton.jit
def overlapping(A, B, Y, Z, trips):
    a, b = held(A, 64, 64, "plain"), held(B, 64, 64, "plain")
    first, second = tl.full((64, 64), 5, tl.float32), tl.zeros((64, 64), tl.float32)
    for trip in range(trips):
        first = tlx.async_dot(a, b, first, use_acc=trip > 0)
        other = tlx.async_dot(b, a)
        first = tlx.async_dot_wait(1, first) + 1
        # This wait covers `other`, though it takes another block.
        first = tlx.async_dot_wait(0, first)
        second += other
    store(Y, first)
    store(Z, second)


def test_several_dots_run_at_once(device):
    a, b = random(2, 64, 64)
    y, z = np.zeros((2, 64, 64), np.float32)
    device.run(lambda *x: overlapping[(1,)](*x, 3), a, b, y, z)
    np.testing.assert_array_equal(y, 3 * (a @ b + 1))
    np.testing.assert_array_equal(z, 3 * (b @ a))


@triton.jit
def beside_tritons(A, B, Y, Z, trips):
    a, b = held(A, 64, 64, "plain"), held(B, 64, 64, "plain")
    ours, theirs = tl.zeros((64, 64), tl.float32), tl.zeros((64, 64), tl.float32)
    for trip in range(trips):
        theirs = tl.dot(load(B, (64, 64)), load(A + trip // 8, (64, 64)), theirs)
        if trip % 2 == 0:
            ours = tlx.async_dot(a, b, ours)
        else:
            ours = tlx.async_dot(tlx.local_trans(a), b, ours)
        ours = tlx.async_dot(b, b, ours)
    store(Y, tlx.async_dot_wait(0, ours))
    store(Z, theirs)


def test_dots_in_branches_and_beside_tritons_own(device):
    a, b = random(2, 64, 64)
    y, z = np.zeros((2, 64, 64), np.float32)
    device.run(lambda *x: beside_tritons[(1,)](*x, 3), a, b, y, z)
    np.testing.assert_array_equal(y, (2 * a + a.T + 3 * b) @ b.astype(np.float32))
    np.testing.assert_array_equal(z, 3 * (b @ a))


@triton.jit
def refilling(A, B, C, steps):
    """Each step writes the buffers that the one before has multiplied."""
    a, b = tlx.local_alloc((128, 64), tl.float16, 1), tlx.local_alloc((64, 64), tl.float16, 1)
    total, step = tl.zeros((128, 64), tl.float32), 0
    while step < steps:
        tlx.local_store(a, load(A + step * 128 * 64, (128, 64)))
        tlx.local_store(b, load(B + step * 64 * 64, (64, 64)))
        total = tlx.async_dot_wait(0, tlx.async_dot(a, b, total))
        step += 1
    store(C + tl.program_id(0) * 128 * 64, total)


def test_stores_and_dots_are_ordered(device):
    programs = 528 if device.is_gpu else 1
    a, b = random(6, 128, 64), random(6, 64, 64)
    c = np.zeros((programs, 128, 64), np.float32)
    device.run(lambda *x: refilling[(programs,)](*x, 6, num_warps=8), a, b, c)
    assert (c == (a.astype(np.float32) @ b).sum(0)).all()
