import math

import numpy as np
import pytest
import triton
import triton.language as tl
from devices import random
from kernels import describe, load, offsets, store

import triton_graft_tlx as tlx


@triton.jit
def in_groups(X, Y, width, limit, tiles, OTHER: tl.constexpr):
    buffers = tlx.local_alloc((16, 64), tlx.dtype_of(X), 2)
    rows, columns = tl.arange(0, 16)[:, None], tl.arange(0, 64)[None, :]
    pointers = X + rows * width + columns
    token = tlx.async_load(pointers, buffers[0], mask=columns < limit, other=OTHER)
    token = tlx.async_load_commit_group([token])
    for tile in range(tiles):
        pointers += 16 * width
        mask = (columns < limit) & (tile + 1 < tiles)
        tlx.async_load(pointers, buffers[(tile + 1) % 2], mask=mask, other=OTHER)
        tlx.async_load_commit_group()
        token = tlx.async_load_wait_group(1, [token])
        store(Y + tile * 16 * 64, tlx.local_load(buffers[tile % 2], token))


@pytest.mark.parametrize(
    ("dtype", "width", "limit", "other"),
    [
        (np.float16, 80, 48, None),
        (np.int8, 80, 48, 0),
        (np.float32, 67, 41, None),
        (np.int64, 80, 41, None),
        (np.float16, 67, 48, None),
        (np.float16, 80, 41, None),
        (np.float16, 80, 48, 7.0),
    ],
)
def test_async_load(device, dtype, width, limit, other):
    x, y = random(48, width, dtype=dtype, most=100), np.ones((48, 64), dtype)
    device.run(lambda x, y: in_groups[(1,)](x, y, width, limit, 3, other), x, y)
    expected = np.full_like(y, 0 if other is None else other)
    expected[:, :limit] = x[:, :limit]
    assert y.tobytes() == expected.tobytes()


@triton.jit
def into_views(X, Y, Z):
    whole = tlx.local_alloc((32, 128), tl.float16, 1)[0]
    tlx.async_load(X + offsets((32, 64)), tlx.local_slice(whole, [0, 64], [32, 64]))
    left = tlx.local_trans(tlx.local_slice(whole, [0, 0], [32, 64]))
    tlx.async_load(X + tl.arange(0, 64)[:, None] + 64 * tl.arange(0, 32)[None, :], left)
    cube = tlx.local_alloc((2, 16, 64), tl.float16, 1)[0]
    tlx.async_load(X + offsets((2, 16, 64)), cube)
    tlx.async_load_commit_group()
    tlx.async_load_wait_group(0)
    store(Y, tlx.local_load(whole))
    store(Z, tlx.local_load(cube))


def test_async_load_into_slices_transposes_and_cubes(device):
    x = random(32, 64, most=1000)
    y, z = np.zeros((32, 128), x.dtype), np.zeros_like(x)
    device.run(into_views[(1,)], x, y, z)
    np.testing.assert_array_equal(y, np.hstack([x, x]))
    np.testing.assert_array_equal(z, x)


@triton.jit
def by_descriptor(Source, Target, Y, AT: tl.constexpr, BYTES: tl.constexpr, EVICT: tl.constexpr):
    buffer = tlx.local_alloc(Source.block_shape, tlx.dtype_of(Source), 2)[1]
    arrived = tlx.alloc_barriers(1)[0]
    tlx.async_descriptor_prefetch_tensor(Source, AT, eviction_policy=EVICT)
    tlx.barrier_expect_bytes(arrived, BYTES)
    tlx.async_descriptor_load(Source, buffer, AT, arrived, eviction_policy=EVICT)
    tlx.barrier_wait(arrived, 0)
    block = tlx.local_load(buffer)
    store(Y, block)
    tlx.local_store(buffer, -block)
    tlx.async_descriptor_store(Target, buffer, AT, eviction_policy=EVICT)


@pytest.mark.parametrize(
    ("block", "dtype", "evict"),
    [
        ((64, 64), np.float16, ""),
        ((16, 256), np.float16, "evict_first"),
        ((512, 32), np.int8, "evict_last"),
        ((8, 16), np.float32, ""),
        ((32, 8), np.float16, ""),
        ((4, 128), np.float32, ""),
        ((1, 512), np.float16, ""),
        ((1024,), np.int32, ""),
        ((2, 4, 128), np.float16, ""),
        ((1, 2, 8, 16), np.int64, ""),
    ],
)
def test_descriptors_pad_and_clip(device, block, dtype, evict):
    # The block goes beyond the array along every axis that is long enough.
    grain = 16 // np.dtype(dtype).itemsize
    at = (*[1] * (len(block) - 1), grain)
    shape = [*(max(each, 2) for each in block[:-1]), max(block[-1], 2 * grain)]
    x = random(*shape, dtype=dtype, most=100)
    z, y = np.zeros_like(x), np.ones(block, dtype)

    def launch(x, z, y):
        size = math.prod(block) * np.dtype(dtype).itemsize
        return by_descriptor[(1,)](describe(x, block), describe(z, block), y, at, size, evict)

    device.run(launch, x, z, y)
    where = tuple(slice(start, start + size) for start, size in zip(at, block))
    np.testing.assert_array_equal(y, np.pad(x, (0, grain))[where])
    expected = np.zeros_like(x)
    expected[where] = -x[where]
    np.testing.assert_array_equal(z, expected)


@triton.jit
def in_quarters(X, Y, Z, skipped):
    source = tlx.make_tensor_descriptor(None, X, [64, 256], [256, 1], [32, 128])
    room = tlx.allocate_tensor_descriptor(2)
    target = tlx.make_tensor_descriptor(room[1], Z, [64, 256], [256, 1], [32, 128])
    whole = tlx.local_alloc((64, 256), tl.float16, 1)[0]
    arrived = tlx.alloc_barriers(1, arrive_count=4)
    tlx.local_store(whole, tl.zeros((64, 256), tl.float16))
    for i in tl.static_range(4):
        part = tlx.local_slice(whole, [i // 2 * 32, i % 2 * 128], [32, 128])
        tlx.barrier_expect_bytes(arrived, tl.where(i != skipped, 32 * 128 * 2, 0))
        tlx.async_descriptor_load(source, part, [i // 2 * 32, i % 2 * 128], arrived, i != skipped)
    tlx.barrier_wait(arrived, 0)
    store(Y, tlx.local_load(whole))
    tlx.async_descriptor_store(target, tlx.local_slice(whole, [32, 128], [32, 128]), [0, 0])
    tlx.async_descriptor_store_wait(0)


def test_descriptors_made_in_the_kernel_fill_slices(device):
    x = random(64, 256, most=1000)
    y, z = np.zeros_like(x), np.zeros_like(x)
    device.run(lambda *arrays: in_quarters[(1,)](*arrays, 2), x, y, z)
    np.testing.assert_array_equal(z[:32, :128], x[32:, 128:])
    x[32:, :128] = 0
    np.testing.assert_array_equal(y, x)


@triton.jit
def reducing(X, Target, HOW: tl.constexpr):
    buffer = tlx.local_alloc((8, 32), tlx.dtype_of(X), 1)[0]
    tlx.local_store(buffer, load(X + tl.program_id(0) * 256, (8, 32)))
    tlx.async_descriptor_store(Target, buffer, [0, 0], store_reduce=HOW)


@pytest.mark.parametrize(
    ("how", "combine", "dtype"),
    [
        ("add", np.add, np.float32),
        ("add", np.add, np.float16),
        ("min", np.minimum, np.int32),
        ("max", np.maximum, np.uint32),
        ("xor", np.bitwise_xor, np.uint64),
    ],
)
def test_a_store_may_reduce(device, how, combine, dtype):
    x = random(4, 8, 32, dtype=dtype, most=100)
    y = x[3].copy()
    device.run(lambda x, y: reducing[(3,)](x, describe(y, (8, 32)), how), x, y)
    np.testing.assert_array_equal(y, combine.reduce(x))


@triton.jit
def in_bulk(X, Y, size):
    buffers = tlx.local_alloc((256,), tl.float32, 2)
    arrived = tlx.alloc_barriers(1)[0]
    tlx.barrier_expect_bytes(arrived, 1024 + size)
    tlx.async_load(X, buffers[0], bulk=True, barrier=arrived)
    tlx.async_load(X + 256, buffers[1], bulk=True, bulk_size=size, barrier=arrived)
    tlx.barrier_wait(arrived, 0)
    tlx.local_store(buffers[0], 2 * tlx.local_load(buffers[0]))
    tlx.async_store(Y, buffers[0], 1024)
    tlx.async_store(Y + 256, buffers[1], size)


def test_bulk_copies(device):
    x = random(512, dtype=np.float32, most=1000)
    y = np.zeros_like(x)
    device.run(lambda x, y: in_bulk[(1,)](x, y, 48), x, y)
    np.testing.assert_array_equal(y, np.concatenate([2 * x[:256], x[256:268], np.zeros(244)]))


@triton.jit
def streaming(Source, Target, tiles):
    """With one buffer of each kind, every access follows another that it must wait for."""
    inward = tlx.local_alloc((64, 64), tl.float32, 1)[0]
    outward = tlx.local_alloc((64, 64), tl.float32, 1)[0]
    arrived = tlx.alloc_barriers(1)[0]
    for tile in range(tiles):
        row = (tl.program_id(0) * tiles + tile) * 64
        tlx.barrier_expect_bytes(arrived, 64 * 64 * 4)
        tlx.async_descriptor_load(Source, inward, [row, 0], arrived)
        tlx.barrier_wait(arrived, tile)
        block = tlx.local_load(tlx.local_trans(inward))
        tlx.async_descriptor_store_wait(0, read_only=True)
        tlx.local_store(outward, block)
        tlx.async_descriptor_store(Target, outward, [row, 0])


def test_a_task_sees_its_own_accesses_in_order(device):
    programs, tiles = (528, 8) if device.is_gpu else (2, 3)
    x = random(programs * tiles * 64, 64, dtype=np.float32, most=1000)
    y = np.zeros_like(x)

    def launch(x, y):
        blocks = describe(x, (64, 64)), describe(y, (64, 64))
        return streaming[(programs,)](*blocks, tiles, num_warps=16)

    device.run(launch, x, y)
    np.testing.assert_array_equal(y.reshape(-1, 64, 64), x.reshape(-1, 64, 64).transpose(0, 2, 1))


@triton.jit
def ragged(X, Y, LENGTHS, stride, length, HOW: tl.constexpr, WARPS: tl.constexpr):
    tile, full = tlx.local_alloc((32, 64), tlx.dtype_of(X), 1), tlx.alloc_barriers(1)
    rows, columns = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    if HOW == "loaded length":
        length = tl.load(LENGTHS)
    elif HOW == "least length":
        length = tl.minimum(length, tl.load(LENGTHS) * 16)
    elif HOW == "hinted length":
        length = tl.multiple_of(tl.load(LENGTHS + 1), 16)
    elif HOW == "hinted start":
        X += tl.multiple_of(tl.load(LENGTHS + 2), 16)
    with tlx.async_tasks():
        with tlx.async_task("default"):
            tlx.barrier_wait(full[0], 0)
            store(Y, tlx.local_load(tile[0]))
        with tlx.async_task(num_warps=WARPS):
            mask = columns < length
            if HOW == "triangle":
                mask = columns <= rows
            elif HOW == "loaded mask":
                mask = tl.load(LENGTHS + 3 + columns) > 0
            elif HOW == "not equal":
                mask = columns != length
            elif HOW == "at most":
                mask = columns <= length
            if HOW == "wrapped":
                columns = columns % stride
            tlx.async_load(X + rows * stride + columns, tile[0], mask)
            tlx.async_load_commit_group()
            tlx.async_load_wait_group(0)
            tlx.barrier_arrive(full[0])


RAGGED = [
    "plain",
    "loaded length",
    "least length",
    "hinted length",
    "hinted start",
    "triangle",
    "loaded mask",
    "not equal",
    "at most",
    "wrapped",
]


@pytest.mark.parametrize("how", RAGGED)
@pytest.mark.parametrize(("dtype", "warps"), [(np.float16, 4), (np.int8, 2)])
def test_masked_copies_in_a_worker(device, how, dtype, warps):
    x, y = random(32, 64, dtype=dtype), np.ones((32, 64), dtype)
    lengths = np.array([37, 32, 0, *np.arange(64) % 3], np.int32)
    device.run(lambda *x: ragged[(1,)](*x, 64, 48, how, warps), x, y, lengths)
    rows, columns = np.indices(x.shape)
    mask = {
        "loaded length": columns < 37,
        "hinted length": columns < 32,
        "triangle": columns <= rows,
        "loaded mask": columns % 3 > 0,
        "not equal": columns != 48,
        "at most": columns <= 48,
    }.get(how, columns < 48)
    np.testing.assert_array_equal(y, x * mask)


@triton.jit
def either(X, Z, Y, flag):
    tile = tlx.local_alloc((128,), tl.float32, 1)
    if flag > 2:
        token = tlx.async_load(X + tl.arange(0, 128), tile[0])
    else:
        token = tlx.async_load(Z + tl.arange(0, 128), tile[0])
    tlx.async_load_wait_group(0, [tlx.async_load_commit_group([token])])
    store(Y, tlx.local_load(tile[0]))


def test_tokens_from_branches(device):
    x, z, y = random(3, 128, dtype=np.float32)
    device.run(lambda *x: either[(1,)](*x, 2), x, z, y)
    np.testing.assert_array_equal(y, z)


@triton.jit
def boxes(X, Y, Z, SHAPE: tl.constexpr, BYTES: tl.constexpr):
    tile, full = tlx.local_alloc(SHAPE, X.dtype, 2), tlx.alloc_barriers(1)
    tlx.barrier_expect_bytes(full[0], BYTES)
    tlx.async_descriptor_load(
        X, tile[1], [SHAPE[0] // 2, SHAPE[1] // 2, 16 * (SHAPE[2] > 16)], full[0]
    )
    tlx.barrier_wait(full[0], 0)
    block = tlx.local_load(tile[1])
    store(Y, block)
    tlx.local_store(tile[0], block + 1)
    tlx.async_descriptor_store(Z, tile[0], [0, 0, 0])


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((2, 4, 64), np.int16),
        ((8, 1, 128), np.float32),
        ((4, 2, 16), np.int8),
        ((1, 512, 32), np.int16),
        ((2, 2, 256), np.int16),
        ((1, 1, 1024), np.float32),
        ((2, 16, 32), np.float64),
    ],
)
def test_blocks_of_three_axes(device, shape, dtype):
    x = random(*shape, dtype=dtype, most=100)
    y, z = np.zeros((2, *shape), dtype)
    size = x.nbytes
    device.run(
        lambda x, y, z: boxes[(1,)](describe(x, shape), y, describe(z, shape), shape, size), x, y, z
    )
    i, j, k = shape[0] // 2, shape[1] // 2, 16 * (shape[2] > 16)
    wanted = np.pad(x, [(0, i), (0, j), (0, k)])[i:, j:, k:]
    np.testing.assert_array_equal(y, wanted)
    np.testing.assert_array_equal(z, wanted + 1)
