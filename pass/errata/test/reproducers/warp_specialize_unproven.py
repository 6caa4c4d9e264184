import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, a, b, n, FORM: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [128, 256], [256, 1], [128, 64])
    right = tl.make_tensor_descriptor(b, [256, 128], [128, 1], [64, 128])
    i = tl.arange(0, 128)
    total = tl.zeros([128, 128], tl.float32)
    for k in tl.range(0, n, 64, warp_specialize=True):
        if FORM == "pointers":
            x = tl.load(a + k + i[:, None] * 256 + tl.arange(0, 64)[None, :])
        else:
            x = left.load([0, k])
        total = tl.dot(x, right.load([k, 0]), total)
    if FORM == "column-sums":
        tl.store(out + i, tl.sum(total, 0))
    elif FORM == "corner":
        tl.make_tensor_descriptor(out, [128, 128], [128, 1], [128, 128]).store([0, 0], total)
    elif FORM == "atomic":
        tl.atomic_add(out + i[:, None] * 128 + i[None, :], total)
    else:
        tl.store(out + i[:, None] * 128 + i[None, :], total)
    if FORM == "counted":
        tl.atomic_add(out + 128 * 128, 1.0)


def cases():
    a, b = integers(128, 256, dtype=np.float16), integers(256, 128, dtype=np.float16)
    product = a.astype(np.float32) @ b.astype(np.float32)
    forms = {"pointers": product, "column-sums": product.sum(0), "atomic": product}
    forms |= {"counted": np.append(product, np.float32(1)), "corner": product, "plain": product}
    for form, want in forms.items() if RELEASE >= (3, 4) else ():
        yield Case(
            form,
            kernel,
            want.ravel(),
            (a, b, 256),
            {"FORM": form},
            hit=form != "plain",
            on_cpu=False,
        )
