"""The CPU stands in for a GPU: its layout, its clusters, and operations that finish late."""

import importlib.metadata
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from cpu_testing import both_modes, descriptor, numbers, on_cpu  # noqa: F401
from triton.tools.tensor_descriptor import TensorDescriptor

import triton_graft_cpu as cpu
import triton_graft_tlx as tlx

pytestmark = pytest.mark.usefixtures("on_cpu")


@triton.jit
def square(M: tl.constexpr, N: tl.constexpr):
    return tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]


@pytest.mark.parametrize(("rows", "columns"), [(4, 64), (8, 8), (8, 16), (16, 32), (16, 256)])
def test_tiles_are_swizzled_as_the_ptx_isa_says(rows, columns):
    @triton.jit
    def kernel(out, M: tl.constexpr, N: tl.constexpr):
        tlx.local_alloc((16,), tl.int8, 3)
        tile = tlx.local_alloc((M, N), tl.int16, 2)[1]
        tlx.local_store(tile, square(M, N).to(tl.int16))
        flat = tlx.local_reinterpret(tile, tl.int16, (M * N,))
        tl.store(out + tl.arange(0, M * N), tlx.local_load(flat))

    out = np.zeros(rows * columns, np.int16)
    kernel[(1,)](out, rows, columns, cpu_check=True)
    expected = np.arange(rows * columns).reshape(rows, columns)
    if rows >= 8 and columns >= 16:
        width = min(columns, 64)
        strips = expected.reshape(rows, -1, width).transpose(1, 0, 2)
        # Line `i` of 128 bytes has its 16-byte cells in the order of `cell ^ i`.
        lines = strips.reshape(-1, 8, 8)
        expected = [line[np.arange(8) ^ i % (width // 8)] for i, line in enumerate(lines)]
    np.testing.assert_array_equal(out, np.ravel(expected))


def test_a_buffer_holds_poison_until_its_copy_is_awaited():
    @triton.jit
    def kernel(x, out):
        i = tl.arange(0, 16)
        tiles, barrier = tlx.local_alloc((16,), tl.float32, 3), tlx.alloc_barriers(1)
        tl.store(out + i, tlx.local_load(tiles[0]))
        for n in tl.static_range(3):
            tlx.local_store(tiles[n], tl.zeros((16,), tl.float32))
        for n in tl.static_range(2):
            tlx.async_load(x + i, tiles[n])
            tlx.async_load_commit_group()
        tlx.barrier_expect_bytes(barrier, 64)
        tlx.async_load(x, tiles[2], bulk=True, barrier=barrier)
        tlx.async_load_wait_group(1)
        for n in tl.static_range(3):
            tl.store(out + 16 * (1 + n) + i, tlx.local_load(tiles[n]))
        tlx.async_load_wait_group(0)
        tlx.barrier_wait(barrier, 0)
        for n in tl.static_range(3):
            tl.store(out + 16 * (4 + n) + i, tlx.local_load(tiles[n]))

    x, out = numbers(16, np.float32), np.zeros((7, 16), np.float32)
    kernel[(1,)](x, out, cpu_check=False)
    poison = x * np.nan
    np.testing.assert_array_equal(out, [poison, x, poison, poison, x, x, x])


@both_modes
def test_a_store_writes_only_when_it_is_awaited(checked):
    @triton.jit
    def kernel(out, seen):
        tile = tlx.local_alloc((4,), tl.int32, 1)
        tlx.local_store(tile, tl.full((4,), 7, tl.int32))
        for n in tl.static_range(3):
            tlx.async_store(out + 4 * n, tile, 16)
        tlx.async_descriptor_store_wait(0, read_only=True)
        tlx.local_store(tile, tl.full((4,), 9, tl.int32))
        i = tl.arange(0, 2)
        tl.store(seen + i, tl.load(out + 4 * i))
        tlx.async_descriptor_store_wait(2)
        tl.store(seen + 2 + i, tl.load(out + 4 * i))

    out, seen = np.zeros(12, np.int32), np.ones(4, np.int32)
    kernel[(1,)](out, seen, cpu_check=checked)
    assert list(seen) == [0, 0, 7, 0]
    assert (out == 7).all()


@triton.jit
def through(source, target, starts, REDUCE: tl.constexpr = ""):
    tile = tlx.local_alloc(source.block_shape, tlx.dtype_of(source), 1)
    barrier = tlx.alloc_barriers(1)
    at = [tl.load(starts), tl.load(starts + 1), tl.load(starts + 2)]
    tlx.barrier_expect_bytes(barrier, 2 * 8 * 32 * tlx.size_of(tlx.dtype_of(source)))
    tlx.async_descriptor_load(source, tile, at, barrier)
    tlx.barrier_wait(barrier, 0)
    at = [tl.load(starts + 3), tl.load(starts + 4), tl.load(starts + 5)]
    tlx.async_descriptor_store(target, tile, at, store_reduce=REDUCE)


@both_modes
def test_descriptors_pad_and_clip(checked):
    random, block = np.random.default_rng(1), np.array([2, 8, 32])
    for _ in range(60):
        whole = random.normal(size=(2, 4, 20, 64)).astype(np.float32)
        source, target = (each[tuple(map(slice, random.integers(1, each.shape)))] for each in whole)
        read = random.integers(-block, source.shape) & [-1, -1, -4]
        written = random.integers(0, target.shape) & [-1, -1, -4]
        before = whole.copy()
        padded = np.pad(source, [(n, n) for n in block])
        tile = padded[tuple(map(slice, read + block, read + 2 * block))]
        part = tuple(map(slice, written, np.minimum(written + block, target.shape)))
        before[1][part] = tile[tuple(map(slice, before[1][part].shape))]
        descriptors = descriptor(source, block.tolist()), descriptor(target, block.tolist())
        through[(1,)](*descriptors, np.int32([*read, *written]), cpu_check=checked)
        np.testing.assert_array_equal(whole, before)


@pytest.mark.parametrize(
    ("dtype", "reduce"),
    [
        (np.float32, "add"),
        (np.float16, "add"),
        (ml_dtypes.bfloat16, "add"),
        (np.float16, "min"),
        (ml_dtypes.bfloat16, "max"),
        (np.uint64, "add"),
        (np.int32, "min"),
        (np.uint32, "min"),
        (np.int64, "max"),
        (np.int32, "and"),
        (np.int32, "or"),
        (np.uint64, "xor"),
    ],
)
def test_reductions_of_many_programs(dtype, reduce):
    random, shape = np.random.default_rng(2), (2, 8, 32)
    x, out = (random.normal(size=(2, *shape)) * 1000).astype(np.int64).astype(dtype)
    names = {"add": "add", "min": "minimum", "max": "maximum"}
    combine = getattr(np, names.get(reduce, f"bitwise_{reduce}"))
    expected = out.copy()
    for _ in range(9):
        expected = combine(expected, x)
    arguments = descriptor(x, shape), descriptor(out, shape), np.zeros(6, np.int32), reduce
    through[(9,)](*arguments, cpu_check=True)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(
    "dtype",
    [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, np.float32, np.int8],
)
def test_dots(dtype):
    @triton.jit
    def kernel(a, b, out, keep):
        lhs = tlx.local_alloc((64, 32), tlx.dtype_of(a), 1)
        rhs = tlx.local_alloc((16, 32), tlx.dtype_of(b), 1)
        block = tl.load(a + square(64, 32))
        tlx.local_store(lhs, block)
        tlx.local_store(rhs, tl.load(b + square(16, 32)))
        total = tl.load(out + square(64, 16))
        total = tlx.async_dot(lhs, tlx.local_trans(rhs), total, use_acc=keep)
        total = tlx.async_dot(block, tlx.local_trans(rhs), total)
        tl.store(out + square(64, 16), tlx.async_dot_wait(0, total))

    a, b = numbers((64, 32), np.float32), numbers((16, 32), np.float32, seed=1)
    # The tensor cores drop these bits of an fp32.
    given = a * np.float32(1 + 2**-12) if dtype is np.float32 else a.astype(dtype)
    for keep in 0, 2:
        out = np.full((64, 16), 5, np.int32 if dtype is np.int8 else np.float32)
        kernel[(1,)](given, b.astype(dtype), out, keep, cpu_check=True)
        np.testing.assert_array_equal(out, 2 * a @ b.T + (5 if keep else 0))


@triton.jit
def pass_round(out):
    """Each program tells the next of its cluster when its number is in `out`."""
    number = tl.program_id(2).to(tl.int64) * tl.num_programs(1) + tl.program_id(1)
    number = number * tl.num_programs(0) + tl.program_id(0)
    rank, barrier = tlx.cluster_cta_rank(), tlx.alloc_barriers(1)
    with tlx.async_tasks():
        with tlx.async_task("default"):
            tlx.barrier_wait(barrier, 0)
            tl.store(out + 2 * number, rank)
        with tlx.async_task(num_warps=1):
            tlx.barrier_arrive(barrier, remote_cta_rank=(rank + 1) % tlx.cluster_size_1d())
            tl.store(out + 2 * number + 1, number)


@both_modes
@pytest.mark.parametrize("cluster", [(1, 1, 1), (2, 3, 1), (2, 1, 4)])
def test_each_program_of_each_cluster_runs_once(cluster, checked):
    out = np.full((4, 6, 4, 2), -1, np.int32)
    pass_round[(4, 6, 4)](out, ctas_per_cga=cluster, cpu_check=checked)
    z, y, x = np.indices(out.shape[:3]) % np.reshape(cluster[::-1], (3, 1, 1, 1))
    np.testing.assert_array_equal(out[..., 0], (z * cluster[1] + y) * cluster[0] + x)
    np.testing.assert_array_equal(out[..., 1].ravel(), np.arange(96))


def test_a_grid_must_be_whole_clusters():
    out = np.full(64, -1, np.int32)
    with pytest.raises(cpu.KernelError, match=r"4 programs along axis 1.*multiple of the 3"):
        pass_round[(2, 4)](out, ctas_per_cga=(2, 3, 1))
    assert (out == -1).all()


def test_a_cluster_barrier_orders_global_memory():
    @triton.jit
    def kernel(out):
        total = out + tl.program_id(0) // 4
        for turn in range(4):
            if tlx.cluster_cta_rank() == 3 - turn:
                tl.store(total, tl.load(total) * 10 + tl.program_id(0))
            tlx.cluster_barrier()

    out = np.zeros(2, np.int32)
    kernel[(8,)](out, ctas_per_cga=(4, 1, 1), cpu_check=True)
    assert list(out) == [3210, 7654]


def test_a_program_that_has_ended_holds_up_no_other():
    @triton.jit
    def kernel(out):
        if tl.program_id(0) % 3 == 0:
            return
        tlx.cluster_barrier()
        tlx.cluster_barrier()
        tl.store(out + tl.program_id(0), 1)

    out = np.zeros(8, np.int32)
    kernel[(8,)](out, ctas_per_cga=(4, 1, 1), cpu_check=True)
    assert list(out) == [0, 1, 1, 0, 1, 1, 0, 1]


@both_modes
def test_tasks_in_a_loop_take_turns_at_named_barriers(checked):
    @triton.jit
    def kernel(out, rounds):
        i = tl.arange(0, 8)
        tile = tlx.local_alloc((8,), tl.int32, 1)
        tlx.local_store(tile, i)
        kept = tl.load(out + i)
        for step in range(rounds):
            with tlx.async_tasks():
                with tlx.async_task("default"):
                    tlx.named_barrier_wait(9, 160)
                    tlx.local_store(tile, tlx.local_load(tile) * 2)
                    tlx.named_barrier_arrive(10, 192)
                with tlx.async_task(num_warps=1):
                    tlx.local_store(tile, tlx.local_load(tile) + step)
                    tlx.named_barrier_arrive(9, 160)
                with tlx.async_task(num_warps=2):
                    tlx.named_barrier_wait(10, 192)
                    tlx.local_store(tile, tlx.local_load(tile) - i)
            kept += tlx.local_load(tile)
        tl.store(out + i, kept)

    out = np.full(8, 100, np.int32)
    kernel[(1,)](out, 5, cpu_check=checked)
    tile, expected = np.arange(8), 100
    for step in range(5):
        tile = (tile + step) * 2 - np.arange(8)
        expected += tile
    np.testing.assert_array_equal(out, expected)


def test_a_task_that_polls_lets_the_others_run():
    @triton.jit
    def kernel(flags):
        flag = tlx.local_alloc((1,), tl.int32, 1)
        tlx.local_store(flag, tl.zeros((1,), tl.int32))
        own = flags + tl.program_id(0)
        with tlx.async_tasks():
            with tlx.async_task("default"):
                while tl.sum(tlx.local_load(flag)) == 0:
                    pass
                tl.atomic_add(own, 10)
            with tlx.async_task(num_warps=1):
                while tl.atomic_add(own, 0) == 0:
                    pass
                tlx.local_store(flag, tl.full((1,), 1, tl.int32))
            with tlx.async_task(num_warps=1):
                tl.atomic_add(flags + (tl.program_id(0) ^ 1), 1)

    flags = np.zeros(4, np.int32)
    kernel[(4,)](flags, ctas_per_cga=(2, 1, 1), cpu_check=False)
    assert list(flags) == [11] * 4


def test_a_kernel_without_tlx_ops_needs_whole_clusters_too():
    @triton.jit
    def kernel(out):
        tl.store(out + tl.program_id(0), tl.program_id(0))

    out = np.zeros(6, np.int32)
    kernel[(6,)](out, ctas_per_cga=(3, 1, 1))
    assert list(out) == list(range(6))
    with pytest.raises(cpu.KernelError, match="not a multiple of the 3"):
        kernel[(5,)](out, ctas_per_cga=(3, 1, 1))


@both_modes
def test_a_loop_allocates_its_barrier_afresh_and_copies_ragged_rows(checked):
    @triton.jit
    def kernel(x, out, rows):
        i = tl.arange(0, 64)
        for row in range(rows):
            vector, barrier = tlx.local_alloc((64,), tl.int32, 1), tlx.alloc_barriers(1)
            tlx.barrier_expect_bytes(barrier, 16 * row)
            tlx.async_load(x + 64 * row, vector, bulk=True, bulk_size=16 * row, barrier=barrier)
            tlx.barrier_wait(barrier, 0)
            tl.store(out + 64 * row + i, tlx.local_load(vector), i < 4 * row)

    x, out = numbers((17, 64), np.int32), np.zeros((17, 64), np.int32)
    kernel[(1,)](x, out, 17, cpu_check=checked)
    np.testing.assert_array_equal(out, x * (np.arange(64) < 4 * np.arange(17)[:, None]))


@pytest.mark.only_if(hasattr(TensorDescriptor, "padding"), reason="this Triton pads only with 0")
def test_a_descriptor_pads_with_nan():
    x, out = numbers((1, 5, 8), np.float16), np.zeros((2, 8, 32), np.float16)
    source = descriptor(x, out.shape, padding="nan")
    through[(1,)](source, descriptor(out, out.shape), np.zeros(6, np.int32), cpu_check=True)
    expected = np.pad(x, [(0, 1), (0, 3), (0, 24)], constant_values=np.nan)
    np.testing.assert_array_equal(out, expected)


def test_tasks_keep_the_pointers_and_descriptors_that_branches_chose():
    @triton.jit
    def kernel(x, y, out):
        source = tl.make_tensor_descriptor(x, [3, 8], [8, 1], [4, 8])
        if tl.program_id(0) == 1:
            source = tl.make_tensor_descriptor(y, [2, 4], [8, 1], [4, 8])
            out += 32
        tile, barrier = tlx.local_alloc((4, 8), tl.float32, 1), tlx.alloc_barriers(1)
        with tlx.async_tasks():
            with tlx.async_task(num_warps=1):
                tlx.barrier_expect_bytes(barrier, 128)
                tlx.async_descriptor_load(source, tile, [0, 0], barrier)
            with tlx.async_task(num_warps=2):
                tlx.barrier_wait(barrier, 0)
                tl.store(out + square(4, 8), tlx.local_load(tile))

    x, y = numbers((2, 4, 8), np.float32)
    out = np.ones((2, 4, 8), np.float32)
    kernel[(2,)](x, y, out, cpu_check=True)
    x[3:] = y[2:] = y[:, 4:] = 0
    np.testing.assert_array_equal(out, [x, y])


def test_a_task_is_its_first_thread_and_the_clock_rises():
    @triton.jit
    def kernel(out):
        start = tlx.clock64()
        with tlx.async_tasks():
            with tlx.async_task(num_warps=1):
                tl.store(out, tlx.thread_id(0))
            with tlx.async_task(num_warps=4, replicate=2):
                tl.store(out + 1 + tlx.async_task_replica_id(), tlx.thread_id(0))
        tl.store(out + 3, tlx.thread_id(0))
        tl.store(out + 4, tlx.clock64() > start)

    out = np.full(5, -1, np.int32)
    kernel[(1,)](out)
    assert list(out) == [384, 128, 256, 0, 1]


def test_tlx_does_not_need_the_cpu_back_end():
    code = "import sys; sys.modules['triton_graft_cpu'] = None; import triton_graft_tlx"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not [each for each in importlib.metadata.requires("triton-graft-tlx") if "cpu" in each]
