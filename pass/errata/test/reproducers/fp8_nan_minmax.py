import numpy as np
import triton
import triton.language as tl
from cases import BF16, E4M3, E5M2, RELEASE, Case, integers

ALL = tl.constexpr(tl.PropagateNan.ALL)


@triton.jit
def greater(a, b):
    return tl.maximum(a, b, propagate_nan=ALL)


@triton.jit
def quantize(out, src, X: tl.constexpr, FORM: tl.constexpr):
    """Indexed as torch.compile would, with a plain and a transposed copy."""
    x = tl.program_id(0) * X + tl.arange(0, X)[:, None]
    y = tl.arange(0, 16)[None, :]
    value = tl.load(src + (x + 256 * y), x < 256, eviction_policy="evict_last").to(tl.float32) * 4
    if FORM == "helpers":
        value = tl.minimum(greater(value, -96.0), 96.0, ALL)
    elif FORM == "clamp":
        value = tl.clamp(value, -96.0, 96.0, propagate_nan=ALL)
    elif FORM == "reduce":
        value = value - tl.reduce(value, 1, greater)[:, None]
    else:
        value = tl.clamp(value, -96.0, 96.0)
    narrow = value.to(out.dtype.element_ty)
    tl.store(out + (x + 256 * y), narrow, x < 256)
    tl.store(out + 4096 + (y + 16 * x), narrow, x < 256)


def both_ways(values, dtype):
    return np.concatenate([values.ravel(), values.T.ravel()]).astype(dtype)


def gluon_cases(src, clamped):
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl

    @gluon.jit
    def turn(out, src):
        down: gl.constexpr = gl.BlockedLayout([8, 1], [4, 8], [1, 1], [0, 1])
        across: gl.constexpr = gl.BlockedLayout([1, 16], [32, 1], [1, 1], [1, 0])
        first = gl.program_id(0) * 32
        x = first + gl.arange(0, 32, gl.SliceLayout(1, down))[:, None]
        y = gl.arange(0, 16, gl.SliceLayout(0, down))[None, :]
        value = gl.load(src + (x + 256 * y), x < 256, other=0.0).to(gl.float32) * 4
        value = gl.maximum(value, -96.0, tl.PropagateNan.ALL)
        narrow = gl.minimum(value, 96.0, tl.PropagateNan.ALL).to(out.dtype.element_ty)
        tx = first + gl.arange(0, 32, gl.SliceLayout(1, across))[:, None]
        ty = gl.arange(0, 16, gl.SliceLayout(0, across))[None, :]
        gl.store(out + 4096 + (ty + 16 * tx), gl.convert_layout(narrow, across), tx < 256)
        gl.store(out + (x + 256 * y), narrow, x < 256)

    for dtype in E5M2, E4M3:
        yield Case(
            f"gluon-{dtype.__name__}",
            turn,
            both_ways(clamped, dtype),
            (src,),
            {},
            {"num_warps": 1},
            on_cpu=False,
            programs=8,
        )


def cases():
    values = integers(16, 256, low=-40, high=40)
    src, clamped = values.astype(BF16), np.clip(4 * values, -96, 96)
    for form, dtype, want, hit in [
        ("helpers", E5M2, clamped, True),
        ("clamp", E4M3, clamped, True),
        ("reduce", E5M2, 4 * (values - values.max(0)), True),
        ("ignoring-nan", E5M2, clamped, False),
        ("helpers", np.float16, clamped, False),
    ]:
        yield Case(
            f"{form}-{dtype.__name__}",
            quantize,
            both_ways(want, dtype),
            (src,),
            {"X": 32, "FORM": form},
            {"num_warps": 1},
            hit,
            programs=8,
        )
    if RELEASE >= (3, 6):
        yield from gluon_cases(src, clamped)
