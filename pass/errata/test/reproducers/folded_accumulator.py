import numpy as np
import triton
import triton.language as tl
from cases import Case, integers

CHOOSE = "{{ .reg .pred keep; .reg .b32 own; setp.ne.b32 keep, $2, 0; {} }}"
MOVE = tl.constexpr(CHOOSE.format("mov.b32 $0, 0x40400000; @keep mov.b32 $0, $1;"))
RENAME = tl.constexpr(CHOOSE.format("mov.b32 own, $1; selp.b32 $0, own, 0x40400000, keep;"))


@triton.jit
def kernel(out, src, n, FORM: tl.constexpr):
    cells = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    x = tl.load(src + cells)
    if FORM == "in-a-loop":
        total = tl.zeros([64, 64], tl.float32)
        for _ in range(n):
            total = tl.dot(x, x, total) * -1
    else:
        total = tl.dot(x, x) + 3
    if FORM == "absolute":
        total = tl.abs(total)
    elif FORM == "selected":
        total = tl.where(cells < n * 500, total, 3)
    elif FORM == "shifted":
        total = (total.to(tl.int32, bitcast=True) >> 23).to(tl.float32)
    elif FORM == "moved" or FORM == "renamed":
        keep = (cells < n * 500).to(tl.int32)
        total = tl.inline_asm_elementwise(
            MOVE if FORM == "moved" else RENAME, "=r,r,r", [total, keep], tl.float32, True, 1
        )
    tl.store(out + cells, total)


def cases():
    x = integers(64, 64)
    inputs = x.astype(np.float16), 3
    yield Case("absolute", kernel, x @ x + 3, inputs, {"FORM": "absolute"})
    want = np.where(np.arange(4096).reshape(64, 64) < 1500, x @ x + 3, 3).astype(np.float32)
    yield Case("selected", kernel, want, inputs, {"FORM": "selected"})
    for form in "moved", "renamed":
        yield Case(form, kernel, want, inputs, {"FORM": form}, on_cpu=False)
    want = ((x @ x + 3).view(np.int32) >> 23).astype(np.float32)
    yield Case("shifted", kernel, want, inputs, {"FORM": "shifted"})
    yield Case("in-a-loop", kernel, -x @ x, inputs, {"FORM": "in-a-loop"})
    yield Case("plain", kernel, x @ x + 3, inputs, {"FORM": "plain"}, hit=False)
