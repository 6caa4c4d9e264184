import numpy as np
import triton
import triton.language as tl
from cases import E4M3, RELEASE, Case, integers


@triton.jit
def kernel(out, src, FORM: tl.constexpr):
    lanes = tl.arange(0, 1024)
    x = tl.load(src + lanes)
    if FORM == "gather":
        x = tl.gather(x, 1023 - lanes, 0)
    elif FORM == "scan":
        x = tl.cumsum(x, 0)
    elif FORM == "barrier":
        # Only the upper half waits for memory.
        zero = lanes * 0
        for _ in range(500):
            zero = tl.load(src + zero, lanes >= 512, 0, cache_modifier=".cg") // 64
        tl.store(src + lanes, zero + 5)
        tl.debug_barrier()
        x = tl.load(src + 1023 - lanes)
    tl.store(out + lanes, x)


@triton.jit
def multiply(out, src):
    tiles = tl.make_tensor_descriptor(src, [128, 64], [64, 1], [64, 64])
    product = tl.dot(tiles.load([0, 0]).T, tiles.load([64, 0]))
    tl.store(out + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :], product)


@triton.jit
def scaled(out, src, scales):
    rows, columns, depth = tl.arange(0, 128), tl.arange(0, 16), tl.arange(0, 64)
    product = tl.dot_scaled(
        tl.load(src + rows[:, None] + depth[None, :]),
        tl.load(scales + tl.zeros([128, 2], tl.int32)),
        "e4m3",
        tl.load(src + depth[:, None] + columns[None, :]),
        tl.load(scales + tl.zeros([16, 2], tl.int32)),
        "e4m3",
    )
    tl.store(out + rows[:, None] * 16 + columns[None, :], product)


@triton.jit
def add_operand(out, lhs, products):
    m, k, n = tl.arange(0, 256), tl.arange(0, 32), tl.arange(0, 64)
    tiles = tl.make_tensor_descriptor(out, [64, 64], [64, 1], [32, 64])
    right = tiles.load([0, 0])
    product = tl.dot(tl.load(lhs + m[:, None] * 32 + k[None, :]), right)
    tl.store(products + m[:, None] * 64 + n[None, :], product)
    tiles.atomic_add([32, 0], right)


@triton.jit
def narrow_store(out, src):
    m, k = tl.arange(0, 16), tl.arange(0, 32)
    lhs, rhs = tl.load(src + m[:, None] + k[None, :]), tl.load(src + k[:, None] + m[None, :])
    tiles = tl.make_tensor_descriptor(out, [16, 16], [16, 1], [16, 16])
    tiles.store([0, 0], tl.dot(lhs, rhs).to(tl.uint8))


def cases():
    x = integers(1024, low=1, high=64, dtype=np.int32)
    for form, want in {
        "gather": x[::-1].copy(),
        "scan": x.cumsum(dtype=np.int32),
        "barrier": x * 0 + 5,
        "copy": x,
    }.items():
        yield Case(form, kernel, want, (x,), {"FORM": form}, {"num_ctas": 4}, hit=form != "copy")

    if RELEASE >= (3, 4):
        x, y = pair = integers(2, 64, 64)
        inputs = (pair.astype(np.float16),)
        yield Case("transposed", multiply, x.T @ y, inputs, options={"num_ctas": 2})

        x = integers(191)
        windows = np.lib.stride_tricks.sliding_window_view(x, 64)
        inputs = x.astype(E4M3), np.full(1, 128, np.uint8)
        yield Case("scaled", scaled, 4 * windows @ windows[:16].T, inputs, options={"num_ctas": 2})

        ones = np.ones((256, 64), np.float16)
        want, inputs = ones[:64] + (np.arange(64) >= 32)[:, None], (ones, ones.astype(np.float32))
        yield Case("added", add_operand, want, inputs, options={"num_ctas": 2}, initial=ones[:64])

        want = np.full((16, 16), 32, np.uint8)
        yield Case("narrow-store", narrow_store, want, (ones,), options={"num_ctas": 2})
