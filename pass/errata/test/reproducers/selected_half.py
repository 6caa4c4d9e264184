import numpy as np
import triton
import triton.language as tl
from cases import BF16, Case, integers


@triton.jit
def kernel(out, halves, words, FORM: tl.constexpr):
    i = tl.arange(0, 128)
    x, a, b = tl.load(halves + i), tl.load(halves + 128 + i), tl.load(halves + 256 + i)
    other = tl.load(words + i).to(x.dtype)
    first = x * a if FORM == "product" else x + a
    y = tl.where(i < 40, other, a + b if FORM == "apart" else x)
    second = y * b if FORM == "product" else y + b
    tl.store(out + i, first)
    if FORM == "atomic":
        tl.atomic_add(out + 128 + i, y, sem="relaxed")
        tl.atomic_add(out + 256 + i, x, sem="relaxed")
    tl.store(out + (384 if FORM == "atomic" else 128) + i, second)


def cases():
    halves, words = integers(3, 128), integers(128, low=9, high=20, dtype=np.int32)
    (x, a, b), is_first = halves, np.arange(128) < 40
    y = np.where(is_first, words, x)
    for name, form, dtype, want in [
        ("sum", "sum", np.float16, [x + a, y + b]),
        ("bfloat16", "sum", BF16, [x + a, y + b]),
        ("product", "product", np.float16, [x * a, y * b]),
        ("atomic", "atomic", np.float16, [x + a, y, x, y + b]),
        ("apart", "apart", np.float16, [x + a, np.where(is_first, words, a + b) + b]),
    ]:
        inputs, constants = (halves.astype(dtype), words), {"FORM": form}
        yield Case(name, kernel, np.array(want, dtype), inputs, constants, hit=form != "apart")
