import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def visit(out, start, stop, step):
    count = 0
    for i in range(start, stop, step):
        tl.store(out + count, i)
        count += 1  # noqa: SIM113


@triton.jit
def kernel(out, start, stop, step, FORM: tl.constexpr):
    if FORM == "programs":
        step = tl.num_programs(0) * 3
    elif FORM == "assumed":
        tl.assume(step > 0)
    elif FORM == "variable":
        step = -4
    visit(out, start, stop, step)


@triton.jit
def flattened(out, start, step):
    for i in tl.range(start, 4, step, flatten=True):
        total = 0
        for j in range(7):
            total += tl.load(out + j)
        tl.store(out + 8 - i // 2, total)


def cases():
    yield Case(
        "empty-and-flattened",
        flattened,
        np.ones(16, np.int32),
        (0, -2),
        initial=np.ones(16, np.int32),
    )
    for name, form, bounds in [
        ("down", "argument", (20, -7, -3)),
        ("up", "argument", (-5, 20, 3)),
        ("empty", "argument", (3, 9, -2)),
        ("variable", "variable", (20, 2, -4)),
        ("programs", "programs", (2, 20, 3)),
        ("assumed", "assumed", (2, 20, 3)),
    ]:
        want = np.int32([*range(*bounds), *[0] * 16][:16])
        yield Case(name, kernel, want, bounds, {"FORM": form}, hit=form in ("argument", "variable"))
