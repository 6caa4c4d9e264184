import numpy as np
import triton
import triton.language as tl
from cases import BF16, E4M3, Case, integers


@triton.jit
def kernel(out, lhs, rhs, exponents, SCALE: tl.constexpr):
    i = tl.arange(0, 64)
    cell = i[:, None] * 64 + i[None, :]
    if SCALE == "constant":
        scale = tl.zeros([64, 2], tl.uint8)
    else:
        scale = tl.load(exponents + i[:, None] * 2 + tl.arange(0, 2)[None, :])
    result = tl.dot_scaled(tl.load(lhs + cell), scale, "e4m3", tl.load(rhs + cell), None, "bf16")
    if SCALE == "also shifted":
        # The kernel's own decoding, which gives zero, is not Triton's.
        own = (scale.to(tl.uint16) << 7).to(tl.bfloat16, bitcast=True)
        result += tl.sum(own.to(tl.float32) * 2.0**110, 1)[:, None]
    tl.store(out + cell, result)


def cases():
    lhs, rhs = integers(2, 64, 64, high=4, dtype=np.float64) * [[[16]], [[2.0**100]]]
    for name in "loaded", "constant", "also shifted":
        exponents = integers(64, 2, low=0, high=3, dtype=np.uint8) * np.uint8(name == "loaded")
        want = (lhs * np.repeat(2.0 ** (exponents - 127.0), 32, 1)) @ rhs
        inputs = lhs.astype(E4M3), rhs.astype(BF16), exponents
        yield Case(name.replace(" ", "-"), kernel, want.astype(np.float32), inputs, {"SCALE": name})
