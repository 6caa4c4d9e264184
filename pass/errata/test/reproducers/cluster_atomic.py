import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, cell, FORM: tl.constexpr):
    lanes = tl.arange(0, 2048)
    if FORM == "block":
        old = tl.atomic_add(cell + tl.arange(0, 1), 1, sem="relaxed")
    elif FORM == "scalar":
        old = tl.atomic_add(cell, 1, sem="relaxed")
    elif FORM == "swap":
        old = tl.atomic_cas(cell, 0, 1, sem="relaxed")
    else:
        old = 12345
        tl.atomic_add(cell, 1, sem="relaxed")
    tl.store(out + lanes, lanes * 0 + old)


@triton.jit
def beside_a_wider_block(out, wide):
    tl.store(wide + tl.arange(0, 4096)[None, :], 0.0)
    tl.atomic_add(out + tl.arange(0, 256)[:, None] * 4 + tl.arange(0, 4)[None, :], 1.0)


def cases():
    ones = np.ones(4096, np.float32)
    yield Case("repeated", beside_a_wider_block, ones[:1024], (ones,), options={"num_ctas": 2})
    want = np.full(2048, 12345, np.int32)
    for form in "block", "scalar", "swap", "unused":
        yield Case(
            form, kernel, want, (want[:1],), {"FORM": form}, {"num_ctas": 4}, hit=form != "unused"
        )
