"""With autograd, views of other types, and graphs."""

import os
import subprocess
import sys

import pytest
import torch
import triton
import triton.language as tl
from kernels import by_table, increment, launched, over, tuned

import triton_graft
from triton_graft.language import builtin


def test_autograd_sees_no_change():
    x = torch.zeros(40, requires_grad=True)
    saved = x.exp()
    tuned(increment)[over(40)](saved, 40)
    saved.sum().backward()
    assert saved._version == 0 and (x.grad == 2).all()


def test_inference_mode_and_reinterpreted_tensors():
    with torch.inference_mode():
        x = torch.zeros(40)
    tuned(increment)[over(30)](triton.reinterpret(x[10:11], tl.int32), 30)
    assert x.view(torch.int32).tolist() == [0] * 10 + [1] * 30


def test_an_array_over_a_tensor():
    x = torch.zeros(40, dtype=torch.int32)
    tuned(increment)[over(40)](x[:5].numpy(), 40)
    assert (x == 1).all()


def test_ranks_call_their_own_do_bench_alike(tmp_path):
    calls = []
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", world_size=1, rank=0)
    try:
        for _ in range(2):
            kernel = tuned(increment, do_bench=lambda f, quantiles: calls.append(1) or 1.0)
            kernel[over(40)](torch.zeros(40), 40)
    finally:
        torch.distributed.destroy_process_group()
    assert len(calls) == 4


@pytest.mark.gpu
def test_a_first_launch_in_a_graph_is_tuned_later():
    with triton_graft.disabled("cpu"):
        x, kernel, graph = torch.zeros(40, device="cuda"), tuned(increment), torch.cuda.CUDAGraph()
        with pytest.warns(triton_graft.GraftWarning, match="captured"), torch.cuda.graph(graph):
            kernel[over(40)](x, 40)
        graph.replay()
        with launched() as seen:
            kernel[over(40)](x, 40)
    assert set(seen) == {16, 32} and (x == 2).all()


@pytest.mark.gpu
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_timing_by_graphs():
    with triton_graft.disabled("cpu"):
        x = torch.zeros(40, device="cuda")
        tuned(increment, use_cuda_graph=True, rep=1)[over(40)](x, 40)
    assert (x == 1).all()


@pytest.mark.gpu
def test_pinned_host_memory_and_a_side_stream():
    with triton_graft.disabled("cpu"), torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(4000).pin_memory()
        tuned(increment)[over(4000)](x, 4000)
        torch.cuda.synchronize()
    assert (x == 1).all()


@pytest.mark.gpu
def test_a_kernel_that_asks_the_gpu_as_it_compiles():
    @builtin
    def processors(builder):
        try:
            return torch.cuda.get_device_properties(0).multi_processor_count
        except RuntimeError:
            return -1

    @triton.jit
    def ask(x, n, BLOCK: tl.constexpr):
        tl.store(x, processors())
        tl.store(x + 1, tl.target_info.is_cuda())

    with triton_graft.disabled("cpu"):
        x = torch.zeros(2, dtype=torch.int32, device="cuda")
        tuned(ask)[(1,)](x, 2)
    assert x.tolist() == [torch.cuda.get_device_properties(0).multi_processor_count, 1]


def test_a_table_that_leads_past_a_view_while_a_lazy_parameter_lives():
    lazy, view = torch.nn.LazyLinear(1), torch.zeros(12, dtype=torch.int32).data[:1].detach()
    tuned(by_table)[(1,)](torch.tensor([view.data_ptr()]), 10)
    assert view.as_strided((12,), (1,)).tolist() == [1] * 10 + [0] * 2
    assert lazy.has_uninitialized_params()


def test_a_dispatch_mode_sees_no_tuning():
    from torch.utils._python_dispatch import TorchDispatchMode

    class Noting(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **kwargs or {})

    seen, x = [], torch.zeros(40)
    with Noting():
        tuned(increment)[over(40)](x, 40)
    assert not seen and (x == 1).all()


def test_another_default_device():
    x = torch.zeros(40)
    with torch.device("meta"):
        tuned(increment)[over(40)](x[:1], 40)
    assert (x == 1).all()


def test_the_interpreter_needs_no_driver_for_a_kernel_with_its_own_timing():
    program = """
import kernels, torch, triton_graft_tune
kernel = kernels.tuned(kernels.increment, do_bench=lambda call, quantiles: call() or 1.0)
kernel[kernels.over(40)](x := torch.zeros(40), 40)
assert (x == 1).all()
"""
    variables = {**os.environ, "TRITON_INTERPRET": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", program]
    subprocess.run(command, env=variables, cwd=os.path.dirname(__file__), check=True)
