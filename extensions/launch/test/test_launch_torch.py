"""PyTorch's tensors, torch.compile, and a real GPU."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
from stub_gpu import DEVICE
from torch.utils._python_dispatch import TorchDispatchMode

import triton_graft
from triton_graft import dispatch
from triton_graft_launch import count


def double(x, y, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(y + i, 2 * tl.load(x + i, i < n), i < n)


class Marked(torch.Tensor):
    pass


def test_tensors_of_every_kind(compare):
    def program():
        kernel, log = triton.jit(double), []
        for dtype in [torch.float32, torch.int32, torch.bfloat16] * 2:
            x = torch.arange(20).to(dtype)
            views = [x, x[1:], torch.nn.Parameter(x, False), x.as_subclass(Marked), x.to("meta")]
            views += [triton.reinterpret(x, tl.int16), x.to_sparse()]
            for view in views * 2:
                y = torch.zeros(9)
                try:
                    log.append((kernel[(1,)](view, y, 9, 16).src.attrs, y.tolist()))
                except Exception as error:
                    log.append((type(error), str(error)))
        return log

    assert compare(program) > 40


def test_the_size_and_overlap_of_storages(compare):
    assert dispatch.tensor_access()
    extension = triton_graft.register("sizing", __name__, launch_facts=["large", "overlap"])

    @extension.hook("source")
    def note(compilation):
        compilation.depend_on_overlap([(0, 1)])
        compilation.set_options(enable_fp_fusion=compilation.may_be_large("x"))
        facts = compilation.may_be_large("x"), compilation.arguments_may_overlap
        compilation.data["facts"] = facts

    def program():
        # Pages that are not touched take no memory.
        large, near = (torch.empty(size, dtype=torch.int8) for size in (2**31, 2**31 - 1))
        kernel, y, log = triton.jit(double), torch.zeros(9, dtype=torch.int8), []
        for x in [large[:9], near[:9], y, large.numpy()[:9], y.numpy()] * 3:
            log.append(triton_graft.kernel_data(kernel[(1,)](x, y, 9, 16), "sizing"))
        return log

    try:
        assert compare(program) >= 10
    finally:
        extension.disable()


@pytest.mark.parametrize("form", ["plain", "held", "autotuned", "heuristics", "both"])
def test_torch_compile_traces_what_it_did(form):
    kernel, settings = triton.jit(double), {"BLOCK": 16}
    if form in ("autotuned", "both"):
        configs = [triton.Config({"BLOCK": size}) for size in (16, 32)]
        kernel, settings = triton.autotune(configs, [])(kernel), {}
    if form in ("heuristics", "both"):
        kernel = triton.heuristics({"n": lambda named: 9})(kernel)
    else:
        settings["n"] = 9
    held = kernel[(1,)]

    def function(x):
        y = torch.zeros(9)
        (held if form == "held" else kernel[(triton.cdiv(9, 16),)])(x, y, **settings)
        return y + 1

    x = torch.arange(9.0)
    for _ in range(2):
        assert function(x).equal(2 * x + 1)
    before, graphs = count(), []
    backend = lambda graph, inputs: graphs.append(str(graph.graph)) or graph  # noqa: E731
    torch.compiler.reset()
    assert torch.compile(function, backend=backend, fullgraph=True)(x).equal(2 * x + 1)
    assert "triton_kernel_wrapper" in graphs[0] and count() <= before + 1


@pytest.mark.parametrize("form", ["loop", "undecorated"])
def test_a_launch_from_a_frame_that_torch_compile_skips(form):
    kernel, graphs = triton.jit(double), []

    def launch(x, y):
        for _ in range(2):
            if form == "loop":
                torch._dynamo.graph_break()
            kernel[(1,)](x, y, 9, 16)

    if form == "undecorated":
        launch = torch.compiler.disable(launch, recursive=False)

    def function(x):
        y = torch.zeros(9)
        launch(x, y)
        return y + 1

    x = torch.arange(9.0)
    backend = lambda graph, inputs: graphs.append(str(graph.graph)) or graph  # noqa: E731
    torch.compiler.reset()
    assert torch.compile(function, backend=backend)(x).equal(2 * x + 1)
    assert any("triton_kernel_wrapper" in each for each in graphs)


def test_a_custom_op_in_a_compiled_graph_is_dispatched_in_cpp():
    kernel = triton.jit(double)

    @torch.library.custom_op("graft_test::double", mutates_args=["y"])
    def op(x: torch.Tensor, y: torch.Tensor) -> None:
        kernel[(1,)](x, y, 9, 16)

    x, y = torch.arange(9.0), torch.zeros(9)
    compiled, before = torch.compile(lambda: op(x, y), backend="eager"), count()
    for _ in range(3):
        compiled()
    assert y.equal(2 * x) and count() == before + 2


def test_a_mode_sees_no_op_of_ours():
    class Noting(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            seen.append(op)
            return op(*args, **kwargs or {})

    seen, expected = [], dispatch.tensor_access()
    with Noting():
        assert dispatch.tensor_access.__wrapped__() == expected and not seen


def cuda_tensor(address, offset):
    """It needs no GPU, since nothing reads it."""
    device = torch.device("cuda", 0)
    storage = torch._C._construct_storage_from_data_pointer(address, device, 4096)
    layout = {"size": (9,), "stride": (1,), "storage_offset": offset, "nbytes": 4096}
    metadata = {**layout, "data_ptr": address, "device": device, "dtype": torch.float32}
    return torch._C._construct_CUDA_Tensor_From_Storage_And_Metadata(metadata, storage)


@pytest.mark.only_if(torch.version.cuda, reason="this PyTorch has no CUDA tensors")
def test_a_view_of_a_freed_storage_is_refused(gpu):
    kernel, y = triton.jit(double), cuda_tensor(DEVICE, 0)
    for _ in range(2):
        kernel[(1,)](cuda_tensor(DEVICE, 4), y, 9, 16)
    assert gpu.launches[0] == gpu.launches[1]
    with pytest.raises(ValueError, match="cannot be accessed"):
        kernel[(1,)](cuda_tensor(0, 4), y, 9, 16)


@pytest.mark.gpu
def test_on_a_gpu():
    subprocess.run([sys.executable, Path(__file__).with_name("on_gpu.py")], check=True)
