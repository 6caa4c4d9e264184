import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, OUTER: tl.constexpr, PERMUTES: tl.constexpr, AXIS: tl.constexpr):
    x = tl.load(src + tl.arange(0, OUTER * 64)).reshape(OUTER, 4, 16)
    if PERMUTES:
        x = tl.permute(x, (1, 0, 2))
    sums = tl.sum(x.reshape(4, OUTER * 16), AXIS)
    tl.store(out + tl.arange(0, sums.shape[0]), sums)


def cases():
    for name, outer, warps, permutes, axis in [
        ("across-warps", 8, 4, True, 1),
        ("in-one-warp", 8, 1, True, 1),
        ("other-axis", 8, 4, True, 0),
        ("in-order", 8, 4, False, 1),
    ]:
        x = integers(outer, 4, 16, high=1000)
        want = (x.transpose(1, 0, 2) if permutes else x).reshape(4, -1).sum(axis)
        constants = {"OUTER": outer, "PERMUTES": permutes, "AXIS": axis}
        options = {"num_warps": warps}
        yield Case(name, kernel, want, (x,), constants, options, hit=permutes and axis == 1)
