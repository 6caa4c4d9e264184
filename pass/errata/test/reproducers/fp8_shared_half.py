import numpy as np
import triton
import triton.language as tl
from cases import E4M3, RELEASE, Case, integers


@triton.jit
def kernel(out, src, COLUMNS: tl.constexpr):
    rows, columns, depth = tl.arange(0, 64)[:, None], tl.arange(0, 32)[None, :], tl.arange(0, 64)
    left = tl.load(src + rows * 64 + depth[None, :])
    product = tl.dot(left, tl.load(src + depth[:, None] * 64 + columns))
    product = tl.where(columns * 4 < COLUMNS * 4 - 1, product, 0)
    tl.store(out + rows * 32 + columns, product.to(tl.float8e4nv))


@triton.jit
def by_assembly(out, src, upper):
    i = tl.arange(0, 512)
    x = tl.load(src + i)
    convert: tl.constexpr = "cvt.rn.satfinite.e4m3x2.f32 $0, $1, $1;"
    pair = tl.inline_asm_elementwise(convert, "=h,r", [x], tl.int16, True, 1)
    halves = pair, (i // 4 ^ upper).to(tl.int16)
    word = tl.inline_asm_elementwise("mov.b32 $0, {$1, $2};", "=r,h,h", halves, tl.int32, True, 1)
    tl.store(out + i, word)


def cases():
    x = integers(512)
    want = x.astype(E4M3).view(np.uint8).astype(np.int32) * 0x101 + (
        (np.arange(512, dtype=np.int32) // 4 ^ 77) << 16
    )
    yield Case("assembly", by_assembly, want, (x, 77), on_cpu=False)

    # This one is wrong where `fp8-merged-conversion` has been cured.
    x = integers(64, 64, low=0, high=2)
    for name, columns in {"masked": 3, "whole": 32}.items():
        want = ((x @ x[:, :32]) * (np.arange(32) < columns)).astype(E4M3)
        inputs = (x.astype(np.float16),)
        yield Case(
            name,
            kernel,
            want,
            inputs,
            {"COLUMNS": columns},
            hit=name == "masked" and RELEASE > (3, 4),
        )
