import numpy as np
import pytest
import triton
import triton.language as tl
from devices import random
from kernels import load, offsets, store

import triton_graft_tlx as tlx


@triton.jit
def reverse(X, Y, count, SHAPE: tl.constexpr, SIZE: tl.constexpr):
    buffers = tlx.local_alloc(SHAPE, tlx.dtype_of(X), 3)
    for i in range(count):
        tlx.local_store(buffers[i], load(X + i * SIZE, SHAPE))
    for i in range(count):
        store(Y + i * SIZE, tlx.local_load(tlx.local_view(buffers, count - 1 - i)))


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((1,), np.int32),
        ((512,), np.float32),
        ((4, 64), np.float16),
        ((16, 8), np.int8),
        ((8, 16), np.float16),
        ((64, 256), np.float16),
        ((32, 8), np.int64),
        ((2, 16, 64), np.float32),
    ],
)
def test_a_buffer_holds_what_was_stored(device, shape, dtype):
    x = random(3, *shape, dtype=dtype, most=100)
    y = np.zeros_like(x)
    device.run(lambda x, y: reverse[(1,)](x, y, 3, shape, int(np.prod(shape))), x, y)
    np.testing.assert_array_equal(y, x[::-1])


@triton.jit
def through_slices(X, Y, Z, TILE: tl.constexpr, AT: tl.constexpr, PART: tl.constexpr):
    whole = tlx.local_alloc(TILE, tlx.dtype_of(X), 2)[1]
    tlx.local_store(whole, load(X, TILE))
    part = tlx.local_slice(whole, AT, PART)
    block = tlx.local_load(part)
    store(Y, block)
    tlx.local_store(part, -block)
    store(Z, tlx.local_load(whole))


@pytest.mark.parametrize(
    ("tile", "at", "part"),
    [
        ((64, 256), (0, 128), (64, 128)),
        ((64, 256), (32, 192), (16, 64)),
        ((64, 256), (48, 0), (16, 256)),
        ((32, 16), (24, 0), (8, 16)),
        ((64, 64), (0, 32), (64, 32)),
        ((16, 256), (10, 0), (2, 256)),
        ((32, 32), (13, 6), (1, 2)),
        ((4, 32), (2, 8), (2, 8)),
        ((256,), (192,), (64,)),
    ],
)
def test_slices(device, tile, at, part):
    x = random(*tile, most=1000)
    y, z = np.zeros(part, x.dtype), np.zeros_like(x)
    device.run(lambda *arrays: through_slices[(1,)](*arrays, tile, at, part), x, y, z)
    where = tuple(slice(start, start + size) for start, size in zip(at, part))
    np.testing.assert_array_equal(y, x[where])
    x[where] *= -1
    np.testing.assert_array_equal(z, x)


@triton.jit
def narrow_slices(X, Y):
    whole = tlx.local_alloc((16, 32), tlx.dtype_of(X), 3)[1]
    for i in tl.static_range(4):
        part = tlx.local_slice(tlx.local_trans(whole), [8 * i, 0], [8, 16])
        tlx.async_load(X + i * 128 + offsets((8, 16)), part)
    tlx.async_load_wait_group(0, [tlx.async_load_commit_group()])
    store(Y + tl.program_id(0) * 512, tlx.local_load(whole))


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.float64])
def test_slices_that_cut_the_swizzle(device, dtype):
    x, y = random(32, 16, dtype=dtype, most=100), np.zeros((device.crowd, 16, 32), dtype)
    device.run(narrow_slices[(device.crowd,)], x, y)
    assert (y == x.T).all()


@triton.jit
def views_of_views(X, Flipped, Part, Written):
    whole = tlx.local_alloc((32, 256), tl.float16, 1)
    tlx.local_store(whole, load(X, (32, 256)))
    flipped = tlx.local_trans(whole[0])
    store(Flipped, tlx.local_load(flipped))
    half = tlx.local_slice(flipped, [128, 0], [128, 32])
    part = tlx.local_slice(half, [64, 16], [64, 16])
    store(Part, tlx.local_load(part))
    tlx.local_store(flipped, load(X, (256, 32)))
    store(Written, tlx.local_load(tlx.local_trans(flipped)))


def test_transposes_and_slices_compose(device):
    x = random(32, 256, most=1000)
    flipped, part, written = (np.zeros(it, x.dtype) for it in [(256, 32), (64, 16), (32, 256)])
    device.run(views_of_views[(1,)], x, flipped, part, written)
    np.testing.assert_array_equal(flipped, x.T)
    np.testing.assert_array_equal(part, x.T[192:, 16:])
    np.testing.assert_array_equal(written, x.reshape(256, 32).T)


@triton.jit
def reinterpreted(X, Words, Raw):
    matrix = tlx.local_alloc((16, 128), tl.float16, 2)[1]
    tlx.local_store(matrix, load(X, (16, 128)))
    store(Words, tlx.local_load(tlx.local_reinterpret(matrix, tl.int32, (16, 64))))
    store(Raw, tlx.local_load(tlx.local_reinterpret(matrix, tl.int16, (2048,))))


def test_reinterpretation_shows_the_layout_that_tma_uses(device):
    x = random(16, 128, most=1000)
    words, raw = np.zeros((16, 64), np.int32), np.zeros(2048, np.int16)
    device.run(reinterpreted[(1,)], x, words, raw)
    np.testing.assert_array_equal(words, x.view(np.int32))
    strip, row, run = np.ogrid[:2, :16, :8]
    swizzled = x.view(np.int16).reshape(16, 2, 8, 8)[row, strip, run ^ row % 8]
    np.testing.assert_array_equal(raw, swizzled.ravel())


@triton.jit
def reusing(X, Y, WITH_SPEC: tl.constexpr):
    if WITH_SPEC:
        shared = tlx.storage_alias_spec()
        small = tlx.local_alloc((64,), tl.int32, 1, reuse=shared)
    else:
        small = tlx.local_alloc((64,), tl.int32, 1)
        shared = small
    other = tlx.local_alloc((256,), tl.int32, 1)
    large = tlx.local_alloc((256,), tl.int32, 3, reuse=shared)
    tlx.local_store(other[0], load(X, (256,)))
    for i in range(3):
        tlx.local_store(large[i], load(X, (256,)) + i + 1)
    store(Y, tlx.local_load(other[0]) + tlx.local_load(large[2]))
    store(Y + 256, tlx.local_load(small[0]))


@pytest.mark.parametrize("with_spec", [False, True])
def test_reused_memory_grows_to_the_largest_buffer(device, with_spec):
    x, y = random(256, dtype=np.int32, most=1000), np.zeros(320, np.int32)
    device.run(lambda x, y: reusing[(1,)](x, y, with_spec), x, y)
    np.testing.assert_array_equal(y, np.concatenate([2 * x + 3, x[:64] + 1]))


@triton.jit
def parts_of_a_tile(X, Y, Z, index):
    cube = tlx.local_alloc((4, 8, 32), tl.float32, 1)[0]
    tlx.local_store(cube, load(X, (4, 8, 32)))
    store(Y, tlx.local_load(cube[index]))
    vector = tlx.local_alloc((32,), tl.float32, 1)[0]
    tlx.local_store(vector, load(X, (32,)))
    store(Z, tlx.local_load(vector[index]))


def test_a_view_is_indexed_along_its_first_axis(device):
    x = random(4, 8, 32, dtype=np.float32, most=1000)
    y, z = np.zeros_like(x[0]), np.zeros(1, np.float32)
    device.run(lambda *arrays: parts_of_a_tile[(1,)](*arrays, 3), x, y, z)
    np.testing.assert_array_equal(y, x[3])
    assert z[0] == x.flat[3]


@triton.jit
def trading(X, Y, trips):
    first = tlx.local_alloc((16, 128), tl.float16, 1)[0]
    second = tlx.local_alloc((16, 128), tl.float16, 2)[1]
    tlx.local_store(first, load(X, (16, 128)))
    for _ in range(trips):
        tlx.local_store(second, tlx.local_load(first) + 1)
        first, second = second, first
    half = tlx.local_slice(first, [0, 0], [16, 64])
    if trips > 2:
        half = tlx.local_slice(first, [0, 64], [16, 64])
    store(Y, tlx.local_load(half))


@pytest.mark.parametrize("trips", [2, 3])
def test_a_buffer_may_be_chosen_at_run_time(device, trips):
    x = random(16, 128, most=1000)
    y = np.zeros((16, 64), x.dtype)
    device.run(lambda x, y: trading[(1,)](x, y, trips), x, y)
    np.testing.assert_array_equal(y, np.hsplit(x, 2)[trips > 2] + trips)


@triton.jit
def one_after_another(X, Y):
    first = tlx.local_alloc((64, 64), tl.float32, 12)
    tlx.async_load(X + offsets((64, 64)), first[11])
    tlx.async_load_commit_group()
    tlx.async_load_wait_group(0)
    block = tlx.local_load(first[11])
    second = tlx.local_alloc((64, 64), tl.float32, 12)
    tlx.local_store(tlx.local_trans(second[11]), block)
    store(Y, tlx.local_load(second[11]))


def test_memory_is_free_after_its_last_use(device):
    x = random(64, 64, dtype=np.float32, most=1000)
    y = np.zeros_like(x)
    device.run(one_after_another[(1,)], x, y)
    np.testing.assert_array_equal(y, x.T)


@triton.jit
def leaving_early(X, Y):
    if tl.program_id(0) == 1:
        return
    for i in range(2):
        buffer = tlx.local_alloc((64,), tl.int32, 1)[0]
        at = (tl.program_id(0) * 2 + i) * 64
        tlx.local_store(buffer, load(X + at, (64,)))
        store(Y + at, tlx.local_load(buffer))


def test_allocation_in_a_loop_after_an_early_return(device):
    x = random(3, 128, dtype=np.int32, most=1000)
    y = np.zeros_like(x)
    device.run(leaving_early[(3,)], x, y)
    np.testing.assert_array_equal(y, x * [[1], [0], [1]])


@triton.jit
def reshaping(X, Y, Z):
    rows = tlx.local_alloc((1, 32), tl.int32, 4)
    for i in range(4):
        tlx.prefetch(X + i * 32 + tl.arange(0, 32), mask=i < 3)
        tlx.local_store(rows[i], load(X + i * 32, (1, 32)) + tl.zeros(rows.shape, rows.dtype))
    whole = tlx.local_reinterpret(rows, tl.int32, [1, 4 * rows.type.numel])
    store(Y, tlx.local_load(tlx.local_reshape(whole, [32, 4])))
    store(Z, tlx.local_load(tlx.local_reinterpret(rows, tl.int32, [4, 2, 4, 4])[3]))


def test_several_buffers_seen_as_one(device):
    x = random(128, dtype=np.int32, most=1000)
    y, z = np.zeros_like(x), np.zeros(32, np.int32)
    device.run(reshaping[(1,)], x, y, z)
    np.testing.assert_array_equal(y, x)
    np.testing.assert_array_equal(z, x[96:])
