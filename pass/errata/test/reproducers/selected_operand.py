import numpy as np
import triton
import triton.language as tl
from cases import BF16, RELEASE, Case, integers

CHOOSE = tl.constexpr(
    "{ .reg .pred p; setp.lt.s32 p, $3, 40; @!p mov.b16 $0, $1; @p mov.b16 $0, $2; }"
)


@triton.jit
def kernel(out, halves, words, FORM: tl.constexpr):
    i = tl.arange(0, 128)
    x, a, b = tl.load(halves + i), tl.load(halves + 128 + i), tl.load(halves + 256 + i)
    other = tl.load(words + i).to(x.dtype)
    first = x * a if FORM == "product" else x + a
    y = tl.where(i < 40, 3 if FORM == "constant" else other, x)
    if FORM == "assembly":
        y = tl.inline_asm_elementwise(CHOOSE, "=h,h,h,r", [x, other, i], x.dtype, True, 1)
    second = y * b if FORM == "product" else y + b
    tl.store(out + i, first)
    tl.store(out + 128 + i, second)


@triton.jit
def on_bytes(out, halves, small, trips, n):
    i = tl.arange(0, 256)
    wide, kept = tl.load(halves + 5 + i), tl.load(small + i)
    x, later = kept % 4, tl.full([256], 1.0, tl.float16)
    for _ in range(trips):
        later, kept = wide, x
    same = tl.where(wide.to(tl.int8) != x, -3.0, wide)
    if n > 2:
        x = later.to(tl.int8)
    tl.store(out + i, x)
    tl.store(halves + 512 + i, kept.to(tl.float16))
    tl.store(halves + 768 + i, later)
    tl.store(out + 256 + i, same.to(tl.int8))


@triton.jit
def on_shorts(out, shorts, signs):
    i = tl.arange(0, 512)
    x = tl.load(shorts + i)
    more = x + 1
    least = tl.where(tl.load(signs + 512 + i) > 0, tl.minimum(more, x), 1)
    tl.store(out + i, least + tl.where(tl.load(signs + i) > 0, x, more % 4))


def cases():
    x, signs = integers(512, dtype=np.uint16), integers(3, 512, low=-4, dtype=np.int32)[1:]
    want = np.where(signs[1] > 0, x, 1) + np.where(signs[0] > 0, x, (x + 1) % 4)
    yield Case("shorts", on_shorts, want.astype(np.uint16), (x, signs))

    wide, small = integers(1024, high=4), integers(256, dtype=np.int8)
    want = np.int8([wide[5:261], np.where(wide[5:261] != small % 4, -3, wide[5:261])])
    inputs = wide.astype(np.float16), small, 2, 3
    yield Case("bytes", on_bytes, want, inputs, options={"num_warps": 1}, hit=RELEASE >= (3, 5))

    halves, words = integers(3, 128), integers(128, low=9, high=20, dtype=np.int32)
    (x, a, b), is_first = halves, np.arange(128) < 40
    y = np.where(is_first, words, x)
    for name, form, dtype, want in [
        ("sum", "sum", np.float16, [x + a, y + b]),
        ("bfloat16", "sum", BF16, [x + a, y + b]),
        ("assembly", "assembly", np.float16, [x + a, y + b]),
        ("product", "product", np.float16, [x * a, y * b]),
        ("constant", "constant", np.float16, [x + a, np.where(is_first, 3, x) + b]),
    ]:
        inputs, constants = (halves.astype(dtype), words), {"FORM": form}
        yield Case(
            name,
            kernel,
            np.array(want, dtype),
            inputs,
            constants,
            hit=form != "constant",
            on_cpu=form != "assembly",
        )
