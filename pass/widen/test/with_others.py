"""Launches one tuned kernel on small and large rows in turn, with the other extensions on."""

import numpy as np
import triton
import triton.language as tl
from offsets import LARGE

import triton_graft
import triton_graft_launch
import triton_graft_split

triton_graft.enable("cpu", "errata", "tune", "widen")
triton_graft_split.extension.configure(always=True)


@triton.autotune([triton.Config({"BLOCK": size}) for size in (8, 16)], ["n"])
@triton.jit
def row_sums(X, Out, n, stride, BLOCK: tl.constexpr):
    total = tl.zeros([BLOCK], tl.int32)
    for done in range(0, n, BLOCK):
        at = done + tl.arange(0, BLOCK)
        total += tl.load(X + tl.program_id(0) * stride + at, at < n, 0)
    tl.store(Out + tl.program_id(0), tl.sum(total))


for x in [np.zeros((4, 64), np.int8), LARGE[: 2**32].reshape(4, -1)] * 3:
    x[:, :64] = np.arange(4)[:, None]
    kernel = row_sums[(4,)](x, out := np.zeros(4, np.int32), 61, x.strides[0])
    assert out.tolist() == [0, 61, 122, 183], out
assert any("split this loop" in each["message"] for each in kernel.metadata.graft["diagnostics"])
assert triton_graft.kernel_data(kernel, "widen")["widened"]
assert triton_graft_launch.count() >= 4
