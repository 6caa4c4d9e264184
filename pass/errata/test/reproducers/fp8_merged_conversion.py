import numpy as np
import triton
import triton.language as tl
from cases import E4M3, E5M2, Case, integers


@triton.jit
def kernel(out, src, BOTH: tl.constexpr):
    x = tl.program_id(0) * 32 + tl.arange(0, 32)[:, None]
    y = tl.arange(0, 16)[None, :]
    value = tl.load(src + (x + 256 * y)).to(tl.float32)
    narrow = (value * 4 - tl.max(value, 1)[:, None]).to(out.dtype.element_ty)
    tl.store(out + (x + 256 * y), narrow)
    if BOTH:
        tl.store(out + 4096 + (y + 16 * x), narrow)


@triton.jit
def filled(out, src):
    i = tl.arange(0, 1024)
    tl.store(out + i, tl.load(src + i, (i ^ -5) >= 0, 1.0).to(tl.float32).to(tl.float8e5))


@triton.jit
def repeated(out, src):
    tl.store(out + tl.arange(0, 512), tl.load(src + tl.full([512], 1, tl.int32)).to(tl.float8e5))


@triton.jit
def carried(out, src):
    i = tl.arange(0, 2048)
    least, trip = tl.full([2048], 3, tl.uint16), 0
    while trip < 3:
        tl.store(out + trip * 2048 + i, least.to(tl.float32).to(tl.float8e4nv))
        least = tl.minimum(least, tl.load(src + i))
        trip += 1


def cases():
    x = integers(2048, low=0, high=4, dtype=np.uint16)
    want = np.concatenate([np.full(2048, 3), *[np.minimum(x, 3)] * 2])
    yield Case("carried", carried, want.astype(E4M3), (x,))
    yield Case("filled", filled, np.ones(1024, E5M2), (np.zeros(1024, E5M2),))
    x = integers(16, 256, low=-40, high=40)
    values = 4 * x - x.max(0)
    for name, dtype, both in ("e5m2", E5M2, True), ("e4m3", E4M3, True), ("one-copy", E4M3, False):
        want = np.r_[values.ravel(), values.T.ravel()][: 4096 + 4096 * both].astype(dtype)
        inputs = (x.astype(np.float16),)
        yield Case(name, kernel, want, inputs, {"BOTH": both}, {"num_warps": 1}, both, programs=8)
    yield Case("repeated", repeated, np.full(512, 2, E5M2), (np.float32([1, 2]),))
