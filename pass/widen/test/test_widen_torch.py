"""Kernels under torch.compile, on the CPU back end."""

import pytest
import torch
import triton
import triton.language as tl
from offsets import LARGE

import triton_graft
import triton_graft_cpu
import triton_graft_widen  # noqa: F401
from triton_graft import compilations


@triton.jit
def first_column(X, Out, stride):
    row = tl.arange(0, 4)
    tl.store(Out + row, tl.load(X + row * stride))


@pytest.mark.filterwarnings("error::triton_graft.GraftWarning")
def test_a_graph_of_small_tensors_widens_only_the_handwritten_kernel():
    @torch.compile(dynamic=True, fullgraph=True, options={"cpu_backend": "triton"})
    def compiled(x):
        out = x.new_empty(4)
        first_column[(1,)](x, out, x.stride(0))
        return out + 1

    kernels = []
    with triton_graft_cpu.active(), compilations.watch(kernels.append):
        for stride in 64, 2**30, 64:
            x = torch.from_numpy(LARGE[: 4 * stride]).view(4, stride)
            x[:, 0] = torch.arange(4)
            assert compiled(x).tolist() == [1, 2, 3, 4]
            x[:, 0] = 0
    widened = [each.name for each in kernels if triton_graft.kernel_data(each, "widen")]
    assert widened == ["first_column"]
    # They read no fact, so their launches are not tested.
    generated = [each for each in kernels if each.name != "first_column"]
    assert generated
    assert not any("facts" in getattr(each.metadata, "graft", {}) for each in generated)
