"""A suite that must pass both on a GPU and under --graft-redirect-cuda."""

import copy

import numpy as np
import pytest
import torch
import triton

TO_GPU = [
    "x.cuda()",
    "x.cuda(0, True)",
    "x.cuda(device='cuda:0')",
    "x.to('cuda')",
    "x.to(0)",
    "x.to(device='cuda:0', dtype=x.dtype)",
    "x.to('cuda', x.dtype, True, False)",
    "x.to(torch.device('cuda'))",
    "x.to(torch.device('cuda', 0))",
    "x.to(torch.device(type='cuda'))",
    "x.to(torch.device(gpu.device))",
    "x.to(triton.runtime.driver.active.get_active_torch_device())",
    "x.to(gpu.device)",
    "x.to(gpu)",
    "x.type_as(gpu)",
    "x.type(torch.cuda.FloatTensor)",
    "x.type('torch.cuda.FloatTensor')",
    "torch.as_tensor(x, device='cuda')",
    "torch.asarray(x, device=gpu.device, requires_grad=x.requires_grad)",
]
TO_HOST = [
    "x.cpu()",
    "x.to('cpu')",
    "x.to(host.device)",
    "x.to(host)",
    "x.type_as(host)",
    "x.type(torch.FloatTensor)",
    "torch.as_tensor(x, device='cpu')",
    "torch.asarray(x, device='cpu', requires_grad=x.requires_grad)",
]
STAYS = ["x.to(x.dtype)", "x.float()", "x.type(x.dtype)", "torch.as_tensor(x)", "x.to(x.device)"]
ON_GPU = [
    "torch.ones(4, device='cuda')",
    "torch.tensor([1.0], device=0)",
    "torch.empty(4, device=gpu.device)",
    "torch.zeros_like(gpu)",
    "torch.zeros_like(host, device='cuda')",
    "gpu.new_ones(3)",
    "(torch.tensor(2.0) * gpu).T[1:]",
    "torch.cat([gpu, gpu]).sort().indices",
    "torch.nn.functional.softmax(input=gpu, dim=0)",
    "torch.nn.Parameter(gpu).data",
    "copy.deepcopy(gpu)",
    "gpu.to_sparse().to_dense()",
    "gpu.clone().copy_(host)",
    "torch.nn.Linear(2, 2, device='cuda').weight",
    "torch.nn.Linear(2, 2).cuda().weight",
    "torch.nn.Linear(2, 2).to(gpu).weight",
    "torch.nn.Linear(2, 2, device='meta').to_empty(device='cuda').weight",
    "torch.nn.BatchNorm1d(2).to('cuda').half().running_mean",
    "torch.nn.LazyLinear(2).cuda()(gpu)",
    "torch.vmap(torch.sin)(gpu)",
]
ON_HOST = [
    "torch.from_numpy(np.ones(4))",
    "torch.zeros_like(gpu, device='cpu')",
    "host.copy_(gpu)",
    "host.view_as(gpu)",
    "gpu.cpu() + 1",
    "torch.tensor([gpu.sum(), gpu.sum()])",
    "torch.nn.Linear(2, 2).cuda().cpu().weight",
]


def evaluate(text, x=None):
    names = {"x": x, "gpu": torch.ones(2, 2, device="cuda"), "host": torch.ones(2, 2)}
    return eval(text, {"torch": torch, "triton": triton, "np": np, "copy": copy, **names})


def shares(one, other):
    return one.data_ptr() == other.data_ptr()


def is_on_gpu(x):
    assert shares(x.cuda(), x) == x.is_cuda == (x.device.type == "cuda") != shares(x.cpu(), x)
    return x.is_cuda


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("move", TO_GPU + TO_HOST + STAYS)
def test_a_move_copies_only_between_devices(move, device):
    x = torch.arange(4.0, device=device, requires_grad=True)
    y = evaluate(move, x)
    arrives_on_gpu = device == "cuda" if move in STAYS else move in TO_GPU
    assert (is_on_gpu(y), y.tolist()) == (arrives_on_gpu, [0, 1, 2, 3])
    assert shares(x, y) == y.is_leaf == (arrives_on_gpu == (device == "cuda"))
    (y * 3).sum().backward()
    assert (is_on_gpu(x), is_on_gpu(x.grad)) == (device == "cuda",) * 2
    assert x.grad.tolist() == [3] * 4


@pytest.mark.parametrize("text", ON_GPU + ON_HOST)
def test_results_are_on_the_device_of_their_operands(text):
    assert is_on_gpu(evaluate(text)) == (text in ON_GPU)


@pytest.mark.parametrize("convert", [torch.as_tensor, torch.asarray])
def test_an_array_is_shared_only_on_the_host(convert):
    array = np.zeros(2)
    convert(array, device="cuda").add_(1)
    convert(array, device="cpu").add_(2)
    assert array.tolist() == [2, 2]


def test_a_copy_has_cudas_strides():
    x = torch.ones(2, 3, 4, 5)
    assert x[0, 0].T.cuda().stride() == (1, 5) and x[0, 0, :, ::2].cuda().stride() == (3, 1)
    assert x.cuda(memory_format=torch.channels_last).stride() == (60, 1, 15, 3)
    assert x[0, 0].T.to("cuda", memory_format=torch.contiguous_format).stride() == (4, 1)


def test_the_default_device():
    host = torch.ones(2)
    with torch.device("cuda"):
        assert is_on_gpu(torch.ones(2)) and not shares(torch.as_tensor(host), host)
        assert not is_on_gpu(torch.ones(2, device="cpu")) and not is_on_gpu(host + 1)
    torch.set_default_device("cuda")
    try:
        assert is_on_gpu(torch.nn.Linear(2, 2).weight)
    finally:
        torch.set_default_device(None)
    assert not is_on_gpu(torch.ones(2))


def test_a_module_keeps_its_parameters_and_moves_their_memory():
    layer = torch.nn.Linear(2, 2)
    weight, before = layer.weight, layer.weight.detach()
    layer(torch.ones(2)).sum().backward()
    moved = layer.to("cuda").weight.detach()
    assert layer.weight is weight and weight.is_leaf and is_on_gpu(weight.grad)
    assert not shares(moved, before) and shares(layer.cuda().to(moved.device).weight, moved)


def test_a_parameter_may_be_changed_through_a_view():
    weight = torch.zeros(2, 2, device="cuda", requires_grad=True)
    with torch.no_grad():
        assert is_on_gpu(weight.view(-1).add_(1) * 2)


def test_gradients_are_on_the_device_of_their_tensors():
    seen = []

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, device):
            ctx.device = device
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            seen.append(is_on_gpu(grad))
            return grad.mul_(torch.tensor(2.0, device=ctx.device)), None

    x = torch.ones(2, requires_grad=True)
    y = Scale.apply(x, "cpu").cuda()
    given = torch.ones(2, device="cuda")
    (grad,) = torch.autograd.grad(y, x, given, retain_graph=True)
    assert (given.tolist(), grad.tolist(), is_on_gpu(grad)) == ([1, 1], [2, 2], False)
    y.register_hook(lambda grad: seen.append(is_on_gpu(grad)))
    (Scale.apply(y, "cuda") * 1).sum().backward()
    assert (seen, x.grad.tolist()) == ([False, True, True, False], [4, 4])


def test_a_compiled_function_moves_by_copying():
    @torch.compile(backend="aot_eager", fullgraph=True)
    def bump(x):
        return x.cuda().add_(1) + x.to("cuda").add_(torch.ones(2, device="cuda"))

    x = torch.zeros(2)
    assert (bump(x).tolist(), x.tolist()) == ([2, 2], [0, 0])
