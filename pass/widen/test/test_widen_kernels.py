"""Whole kernels on arrays of several GiB, on the CPU back end."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import triton
import triton.language as tl
from offsets import LARGE, SMALL

import triton_graft
import triton_graft_cpu
import triton_graft_widen
from triton_graft import features

PLUGIN = Path(triton_graft_widen.__file__).with_name("libwiden.so")
HAS_BLOCK_POINTERS = features.has("block_pointer_ops") or hasattr(tl.core, "_block_ptr")
STRIDE, ROWS = 2**28, 12
ROW_NUMBERS = list(range(1, ROWS + 1))

pytestmark = pytest.mark.filterwarnings("error::triton_graft.GraftWarning")


@pytest.fixture(autouse=True)
def on_the_cpu():
    with triton_graft_cpu.active():
        yield


@pytest.fixture
def rows():
    """Each row starts with 16 times its number, from 1."""
    matrix = LARGE[: ROWS * STRIDE].reshape(ROWS, STRIDE)
    matrix[:, :16] = np.array(ROW_NUMBERS)[:, None]
    yield matrix
    matrix[:, :16] = 0


def is_widened(kernel):
    return bool(triton_graft.kernel_data(kernel, "widen").get("widened"))


@triton.jit
def first_column(X, Out, stride):
    row = tl.program_id(0) * 4 + tl.arange(0, 4)
    tl.store(Out + row, tl.load(X + row * stride))


def test_only_a_large_launch_is_widened(rows):
    out = np.zeros(ROWS, np.int8)
    assert not triton_graft.kernel_data(first_column[(3,)](SMALL, out, 16), "widen")
    assert is_widened(first_column[(3,)](rows, out, STRIDE))
    assert out.tolist() == ROW_NUMBERS


def test_a_small_view_of_a_large_array_is_large(rows):
    out = np.zeros(ROWS, np.int8)
    first_column[(3,)](rows[0, :1], out, STRIDE)
    assert out.tolist() == ROW_NUMBERS


def test_a_kernel_that_is_held_finds_its_wide_version(rows):
    out = np.zeros(ROWS, np.int8)
    held = first_column[(3,)](SMALL, out, 16)
    held[(3, 1, 1)](rows, out, STRIDE)
    assert out.tolist() == ROW_NUMBERS


@triton.jit
def through_a_table(Table, Out, stride):
    first_column(tl.load(Table).to(tl.pointer_type(tl.int8)), Out, stride)


@triton.jit
def through_an_integer(address, Out, stride):
    row = tl.program_id(0) * 4 + tl.arange(0, 4)
    tl.store(Out + row, tl.load((address + row * stride).to(tl.pointer_type(tl.int8))))


def test_a_pointer_of_unknown_extent_is_large(rows):
    address = rows.ctypes.data
    for kernel, source in (through_a_table, np.array([address])), (through_an_integer, address):
        kernel[(3,)](source, out := np.zeros(ROWS, np.int8), STRIDE)
        assert out.tolist() == ROW_NUMBERS


@triton.jit
def masked(X, Out, Counts, n, STRIDE: tl.constexpr):
    start = tl.program_id(0) * STRIDE
    if start >= n:
        return
    tl.assume(start >= 0)
    at = start + tl.arange(0, 16)
    x = tl.load(X + at, at < n, -1)
    tl.store(Out + tl.program_id(0), tl.sum(tl.where(at + 1 < n, x, 0).to(tl.int32)))
    tl.atomic_add(Counts + at // STRIDE, 1, at < n)


def test_masks_bounds_and_small_tables_see_the_whole_position(rows):
    out, counts = np.full(14, -5, np.int32), np.zeros(14, np.int32)
    masked[(14,)](rows, out, counts, 10 * STRIDE + 4, STRIDE)
    assert out.tolist() == [16 * row for row in ROW_NUMBERS[:10]] + [33, -5, -5, -5]
    assert counts.tolist() == [16] * 10 + [4, 0, 0, 0]


@triton.jit
def atomics(X, stride):
    tl.atomic_add(X + tl.program_id(0) * stride, 5)
    tl.atomic_cas(X + tl.program_id(0) * stride + 1, 0, 7)


def test_atomics():
    words = np.zeros(2**31 + 2, np.int32)
    atomics[(3,)](words, 2**30)
    assert words[2**31 :].tolist() == [5, 7]


@triton.jit
def bumped(X, Out, rows, stride):
    for _ in range(0, rows * stride, 8 * stride):
        tl.store(Out + tl.arange(0, 4), tl.load(X + tl.arange(0, 4) * stride))
        X += 8 * stride
        Out += 4


def test_a_loop_that_only_moves_pointers_makes_all_its_trips(rows):
    bumped[(1,)](rows, out := np.zeros(8, np.int8), ROWS, STRIDE)
    assert out.tolist() == [1, 2, 3, 4, 9, 10, 11, 12]


@triton.jit(noinline=True)
def third(x, y):
    return x * y // 3


@triton.jit
def shared(X, Out, stride):
    row = tl.program_id(0)
    at = row * stride
    tl.store(Out + 4 * row, tl.load(X + at) + tl.load(X + third(row * 3, stride)))
    tl.store(Out + 4 * row + 1, at ^ (at >> 16))
    tl.store(Out + 4 * row + 2, tl.randint(7, at))
    tl.store(Out + 4 * row + 3, third(row * 3, stride))


def test_what_reaches_no_address_wraps_as_before(rows):
    out, stock = np.zeros((2, ROWS, 4), np.int32)
    shared[(ROWS,)](rows, out, STRIDE)
    with triton_graft.disabled("widen"):
        shared[(ROWS,)](rows, stock, STRIDE)
    assert out[:, 0].tolist() == [2 * row for row in ROW_NUMBERS] != stock[:, 0].tolist()
    assert out[:, 1:].tolist() == stock[:, 1:].tolist()


@triton.jit
def iota(X, Out, stride):
    at = tl.program_id(0) * stride
    tl.store(Out + tl.program_id(0), tl.load(X + at) + (at + 1).to(tl.int64))


def test_an_offset_that_is_stored_gets_a_warning(rows):
    with pytest.warns(triton_graft.GraftWarning, match="reaches no address") as caught:
        iota[(1,)](rows, np.zeros(1, np.int64), STRIDE)
    assert caught[0].lineno == iota.fn.__code__.co_firstlineno + 3


@triton.jit
def block_pointers(X, Out, n, stride, CAST: tl.constexpr):
    row = tl.program_id(0)
    start = (row.to(tl.int64) * stride).to(tl.int32) if CAST else row * stride
    flat = tl.make_block_ptr(X, (n,), (1,), (start,), (8,), (0,))
    pair = tl.make_block_ptr(X, (4, 16), (3 * stride, 1), (row // 3, 0), (1, 8), (1, 0))
    moved = tl.make_block_ptr(X + row * stride, (16,), (1,), (0,), (8,), (0,))
    tl.store(
        Out + 3 * row,
        tl.sum(tl.load(tl.advance(flat, (4,)), boundary_check=(0,), padding_option="zero")),
    )
    tl.store(Out + 3 * row + 1, tl.max(tl.load(pair)))
    tl.store(Out + 3 * row + 2, tl.max(tl.load(moved)))


@pytest.mark.only_if(HAS_BLOCK_POINTERS, reason="this Triton has no block pointers")
@pytest.mark.parametrize("cast", {False, features.has("block_pointer_ops")})
def test_block_pointers(rows, cast):
    out = np.zeros((ROWS, 3), np.int32)
    block_pointers[(ROWS,)](rows, out, 11 * STRIDE + 6, STRIDE, cast)
    expected = [[8 * row, (row - 1) // 3 * 3 + 1, row] for row in ROW_NUMBERS]
    assert out.tolist() == [*expected[:-1], [24, 10, 12]]


make_descriptor = (
    getattr(tl, "make_tensor_descriptor", None) or tl._experimental_make_tensor_descriptor
)


@triton.jit
def described(X, Out, stride):
    row = tl.program_id(0)
    moved = make_descriptor(X + row * stride, [8, 32], [32, 1], [8, 32])
    strided = make_descriptor(X, [2, 32], [row * stride, 1], [8, 32])
    tl.store(Out + row, tl.max(moved.load([0, 0])) + tl.max(strided.load([0, 0])))


def test_descriptors_made_in_the_kernel(rows):
    described[(ROWS,)](rows, out := np.zeros(ROWS, np.int32), STRIDE)
    assert out.tolist() == [2 * row for row in ROW_NUMBERS]


@triton.jit
def checked(X, Out, stride, factor):
    tl.store(Out, tl.load(X + 11 * stride) * factor)


def test_debug_mode_still_finds_the_overflows_that_remain(rows):
    out = np.zeros(1, np.int32)
    checked[(1,)](rows, out, STRIDE, 2, debug=True)
    assert out[0] == 24
    with pytest.raises(Exception, match="int32 overflow detected"):
        checked[(1,)](rows, out, STRIDE, 2**30 + 2, debug=True)


@triton.jit
def triangle(X, Out, a: tl.constexpr, b):
    rows, columns = tl.program_id(0) * a + tl.arange(0, 4), 8 * b - tl.arange(0, 4)
    x = tl.load(X + rows[:, None] * 0 + columns[None, :] * 0).to(tl.float32)
    x += tl.where(rows[:, None] >= columns[None, :], 1.0, 0.0)
    x += tl.where(rows[:, None] - 1 == columns[None, :], 2.0, 0.0)
    tl.store(Out + tl.program_id(0) * 16 + tl.arange(0, 16), tl.reshape(x, 16))


def test_comparing_lanes_in_32_bits_changes_no_answer():
    extension = triton_graft.register("late", __name__, plugin=PLUGIN)
    extension.add_pass("widen-comparisons", at="ttir")
    extension.hook("ttir")(lambda compilation: compilation.data.update(ir=compilation.ir))
    out = np.zeros((32, 4, 4), np.float32)
    try:
        kernel = triangle[(32,)](LARGE, out, 2**29, 2**30)
    finally:
        extension.disable()
    assert triton_graft.kernel_data(kernel, "late")["ir"].count("arith.minsi") == 2
    rows = np.arange(32)[:, None, None] * 2**29 + np.arange(4)[:, None]
    columns = 2**33 - np.arange(4)
    np.testing.assert_array_equal(out, (rows >= columns) + 2 * (rows - 1 == columns))


def test_with_the_other_extensions():
    """In a process of its own, since importing them switches them on."""
    subprocess.run([sys.executable, Path(__file__).with_name("with_others.py")], check=True)
