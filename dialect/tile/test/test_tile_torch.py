import torch
import triton
import triton.language as tl
from torch._inductor import config

import triton_graft_cpu  # noqa: F401
import triton_graft_tile as tile


@triton.jit
def swap_halves(X, Out):
    lanes = tl.arange(0, 16)
    x = tl.load(X + lanes)
    tl.store(Out + lanes, tile.concat([x[8:], x[:8]]))


def test_slices_under_torch_compile():
    def function(x):
        out = torch.zeros_like(x)
        swap_halves[(1,)](x, out)
        return out + x

    x = torch.arange(16.0)
    with config.patch(cpu_backend="triton", compile_threads=1):
        assert torch.equal(torch.compile(function, fullgraph=True)(x), x.roll(8) + x)
