import pytest
import torch
from torch._inductor import config

import triton_graft
import triton_graft_cpu
import triton_graft_intensity as intensity


def check_compiled(device):
    x = torch.ones(10007, device=device)
    compiled = torch.compile(lambda x: x * x + 1)
    compiled(x)
    with intensity.measure() as launches:
        compiled(x)
    (launch,) = launches
    assert (launch.bytes_loaded, launch.bytes_stored, launch.exact) == (40028, 40028, True)
    assert launch.seconds > 0


def test_torch_compile_on_the_cpu():
    with triton_graft_cpu.active(), config.patch(cpu_backend="triton", compile_threads=1):
        check_compiled("cpu")


@pytest.mark.gpu
def test_torch_compile_on_a_gpu():
    with triton_graft.disabled("cpu"):
        check_compiled("cuda")
