import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, Descriptor, integers


@triton.jit
def kernel(out, a, b, k, M: tl.constexpr, N: tl.constexpr):
    total = tl.zeros([M, N], tl.float32)
    for first in tl.range(0, k, 64, warp_specialize=True):
        total = tl.dot(a.load([0, first]), b.load([first, 0]), total)
    tl.store(out + tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :], total)


def cases():
    for m, n, hit in [(128, 32, True), (64, 256, True), (64, 64, False)] * (RELEASE >= (3, 4)):
        a, b = integers(m, 256), integers(256, n)
        inputs = (
            Descriptor(a.astype(np.float16), [m, 64]),
            Descriptor(b.astype(np.float16), [64, n]),
            256,
        )
        yield Case(
            f"{m}x{n}",
            kernel,
            a @ b,
            inputs,
            {"M": m, "N": n},
            {"num_stages": 2},
            hit,
            on_cpu=False,
        )
