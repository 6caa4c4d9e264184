"""Small calls of real libraries' kernels, at sizes that fill no block."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch


@dataclasses.dataclass(frozen=True)
class Workload:
    """`call` gets the module, which has the kernels."""

    module: str
    call: Callable[[Any], Any]


WORKLOADS: dict[str, Workload] = {}


def _workload(module: str) -> Callable[[Callable[[Any], Any]], None]:
    return lambda call: WORKLOADS.update({call.__name__: Workload(module, call)})


def _random(*shape: int) -> torch.Tensor:
    return torch.randn(shape).cuda()


def _leaf(*shape: int) -> torch.Tensor:
    return _random(*shape).requires_grad_()


def _integers(*values: int) -> torch.Tensor:
    return torch.tensor(values).cuda()


def _backward(result: torch.Tensor) -> None:
    result.backward(_random(*result.shape))


@_workload("liger_kernel.ops.softmax")
def softmax(module: Any) -> None:
    _backward(module.LigerSoftmaxFunction.apply(_leaf(6, 101) * 40))


@_workload("liger_kernel.ops.swiglu")
def swiglu(module: Any) -> None:
    module.swiglu_forward(_random(6, 100), _random(6, 100))


@_workload("liger_kernel.ops.experimental.embedding")
def embedding(module: Any) -> None:
    rows = (torch.arange(300) * 7 % 50).cuda()
    _backward(module.LigerEmbeddingFunction.apply(_leaf(50, 100), rows))


@_workload("liger_kernel.ops.group_norm")
def group_norm(module: Any) -> None:
    _backward(module.LigerGroupNormFunction.apply(_leaf(3, 4, 100), _leaf(4), _leaf(4), 4, 2, 1e-6))


@_workload("liger_kernel.ops.cross_entropy")
def cross_entropy(module: Any) -> None:
    module.LigerCrossEntropyFunction.apply(_leaf(4, 3000), _integers(-100, 2900, 1500, 700), None)


@_workload("flash_attn.ops.triton.cross_entropy")
def flash_loss(module: Any) -> None:
    module.cross_entropy_loss(_random(4, 1000), _integers(3, 999, 500, 70))


@_workload("mamba_ssm.ops.triton.selective_state_update")
def state_update(module: Any) -> None:
    state = _random(2, 40, 16)[..., :12]
    shapes = (2, 40), (2, 40), (40, 12), (2, 12), (2, 12), (40,)
    module.selective_state_update(state, *(_random(*each) for each in shapes), dt_bias=_random(40))


@_workload("mamba_ssm.ops.triton.ssd_bmm")
def chunk_product(module: Any) -> None:
    sequences = (torch.arange(100)[None] // 30).int().cuda()
    module._bmm_chunk_fwd(_random(1, 100, 72).half(), _random(1, 100, 72).half(), 64, sequences)


@_workload("mamba_ssm.ops.triton.ssd_chunk_state")
def chunk_sums(module: Any) -> None:
    gradients = _random(2, 3, 2, 64), _random(2, 3, 2, 64)
    module._chunk_cumsum_bwd(*gradients, _random(2, 100, 3), _random(3))


@_workload("conch.kernels.vllm.reshape_and_cache")
def cache(module: Any) -> None:
    given = _random(4, 2, 48), _random(4, 2, 48), _random(3, 16, 2, 48), _random(3, 16, 2, 48)
    module.reshape_and_cache_launcher(*given, _integers(5, -1, 40, 17))


@_workload("conch.kernels.vision.voxelization")
def voxels(module: Any) -> None:
    from conch.ops.vision.voxelization import VoxelizationParameter, generate_voxels

    grid = VoxelizationParameter((-2, -2, -2), (2, 2, 2), (0.8, 0.8, 0.8), 3)
    generate_voxels(_random(700, 4), grid)


@_workload("conch.kernels.vision.nms")
def suppression(module: Any) -> None:
    from conch.ops.vision.nms import nms

    corners = _random(200, 2)
    nms(torch.cat([corners, corners + 1], 1), _random(200), 0.3)


@_workload("fla.ops.attnres.fused")
def residuals(module: Any) -> None:
    module.fused_attnres(_random(96), [_random(5, 96) for _ in range(3)], _random(96))


@_workload("fla.ops.delta_rule.fused_recurrent")
def delta_rule(module: Any) -> None:
    inputs = (_leaf(1, 5, 2, 100) / 10 for _ in range(3))
    _backward(module.fused_recurrent_delta_rule(*inputs, _leaf(1, 5, 2).sigmoid())[0])
