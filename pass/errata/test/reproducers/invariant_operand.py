import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def attend(out, queries, keys, n, FORM: tl.constexpr):
    cells = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    query = tl.load(queries + cells)
    if FORM != "loaded":
        query = tl.dot(query, query).to(tl.float16)
    total = tl.zeros([64, 64], tl.float32)
    for _ in range(n if FORM == "nested" else 1):
        for block in range(n):
            key = tl.load(keys + block * 4096 + cells)
            scores = tl.div_rn(tl.dot(query, key.T), n - 2.0)
            total = tl.dot(scores.to(tl.float16), key, total)
    tl.store(out + cells, total)


def cases():
    query, keys = integers(64, 64, low=-1, high=2), integers(3, 64, 64, low=0, high=2)
    inputs = query.astype(np.float16), keys.astype(np.float16), 3
    for form, used in {
        "projected": query @ query,
        "nested": query @ query,
        "loaded": query,
    }.items():
        want = sum(used @ key.T @ key for key in keys) * (3 if form == "nested" else 1)
        yield Case(form, attend, want, inputs, {"FORM": form}, hit=form != "loaded")
