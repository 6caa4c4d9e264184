import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, packed, rhs, K: tl.constexpr):
    m, k, n = tl.arange(0, 16), tl.arange(0, K), tl.arange(0, 32)
    pairs = tl.load(packed + m[:, None] * (K // 2) + tl.arange(0, K // 2)[None, :])
    left = tl.interleave(pairs & 15, pairs >> 4).to(rhs.dtype.element_ty)
    right = tl.load(rhs + k[:, None] * 32 + n[None, :])
    tl.store(out + m[:, None] * 32 + n[None, :], tl.dot(left, right))


def cases():
    shallow = [(np.float32, 16), *[(np.float16, 16)] * (RELEASE >= (3, 5))]
    for dtype, depth in [*shallow * (RELEASE < (3, 8)), (np.float16, 32)]:
        packed, rhs = integers(16, depth // 2, high=256, dtype=np.uint8), integers(depth, 32)
        want = np.stack([packed & 15, packed >> 4], 2).reshape(16, depth) @ rhs
        name, inputs = f"{dtype.__name__}-{depth}", (packed, rhs.astype(dtype))
        yield Case(name, kernel, want, inputs, {"K": depth}, hit=depth == 16)
