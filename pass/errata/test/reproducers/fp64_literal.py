import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, src, HOW: tl.constexpr):
    i = tl.arange(0, 2)
    x = tl.load(src + i)
    if HOW == "compare":
        tl.store(out + i, x >= 0.1)
    elif HOW == "extreme":
        tl.store(out + i, tl.maximum(x, 0.1))
    elif HOW == "store":
        tl.store(out + i, 0.1)
    elif HOW == "other":
        tl.store(out + i, tl.load(src + i, i < 0, 0.1))
    elif HOW == "variable":
        single = 0.1
        tl.store(out + i, single)
    else:
        tl.store(out + i, tl.cast(0.1, tl.float32))


@triton.jit
def clamped(out):
    cells = out + tl.arange(0, 2)
    tl.store(cells, tl.clamp(tl.load(cells), 0.1, 0.7))


def cases():
    x, single = np.array([0.1, 0.0]), float(np.float32(0.1))
    for how, want in {"compare": [1, 0], "extreme": 0.1, "store": 0.1, "other": 0.1}.items():
        hit = RELEASE < (3, 9) or how in ("store", "other")
        yield Case(how, kernel, np.full(2, want, np.float64), (x,), {"HOW": how}, hit=hit)
    for how in "variable", "cast":
        yield Case(how, kernel, np.full(2, single), (x,), {"HOW": how}, hit=False)
    if RELEASE < (3, 9):
        yield Case("clamped", clamped, np.array([0.1, 0.7]), initial=np.array([0.0, 1.0]))
