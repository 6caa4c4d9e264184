"""Launches that overflow in stock Triton. Each gives a result, and what that should be."""

import contextlib
import sys
import types
from pathlib import Path

import torch
import triton
import triton.language as tl


def use_libraries(folder, device):
    """Imports kernels from `folder` without their packages' start-up, and without tuning."""
    sys.path.insert(0, str(folder))
    for name in "fla", "fla.ops", "liger_kernel", "liger_kernel.ops", "mamba_ssm":
        sys.modules[name] = package = types.ModuleType(name)
        package.__path__ = [str(Path(folder, *name.split(".")))]
    autotune = triton.autotune
    triton.autotune = lambda configs, *rest, **more: autotune(configs[-1:], *rest, **more)
    if device == "cpu":
        torch.cuda.device = torch.cpu.device = lambda index: contextlib.nullcontext()


@triton.jit
def row_sums(X, Out, rows, stride):
    row = tl.program_id(0) * 4 + tl.arange(0, 4)
    x = tl.load(X + row[:, None] * stride + tl.arange(0, 16)[None, :], (row < rows)[:, None], 0)
    tl.store(Out + row, tl.sum(x.to(tl.int32), 1), row < rows)


def _sums(x):
    out = torch.empty(len(x), dtype=torch.int32, device=x.device)
    row_sums[(triton.cdiv(len(x), 4),)](x, out, len(x), x.stride(0))
    return out + 1


def _rows(function, device, *strides):
    for stride in strides:
        x = torch.zeros(12, stride, dtype=torch.int8, device=device)
        x[:, :16] = torch.arange(12, device=device)[:, None]
        found = function(x)
    return found, 16 * torch.arange(12, dtype=torch.int32, device=device) + 1


def rows(device):
    return _rows(_sums, device, 2**28)


def rows_under_torch_compile(device):
    """The graph is compiled for a small tensor."""
    return _rows(torch.compile(_sums, dynamic=True, fullgraph=True), device, 64, 2**28)


def liger_rms_norm(device):
    """https://github.com/linkedin/Liger-Kernel/issues/1483, in liger-kernel 0.8.0"""
    from liger_kernel.ops.rms_norm import rms_norm_forward

    x = torch.zeros(2**23 + 2**15, 256, dtype=torch.bfloat16, device=device)
    weight, last = x.new_ones(256), x[-(2**15) :].normal_()
    whole, part = (
        rms_norm_forward(it, weight, 1e-6, 0.0, "llama", False) for it in (x, last.clone())
    )
    return whole[0][-(2**15) :], part[0]


def fla_scaled_dot(device):
    """https://github.com/fla-org/flash-linear-attention/issues/1080, in fla-core 0.4.1"""
    from fla.ops.common.chunk_scaled_dot_kkt import chunk_scaled_dot_kkt_fwd

    k = torch.zeros(65, 4096, 32, 256, dtype=torch.bfloat16, device=device)
    k[-1].normal_()
    beta = k.new_ones(k.shape[:3])
    whole = chunk_scaled_dot_kkt_fwd(k, beta=beta)
    return whole[-1:], chunk_scaled_dot_kkt_fwd(k[-1:].clone(), beta=beta[-1:])


def mamba_scan(device):
    """https://github.com/state-spaces/mamba/issues/1015: views of one wide projection."""
    from mamba_ssm.ops.triton.ssd_combined import mamba_chunk_scan_combined

    projected = torch.zeros(1, 65536, 35072, dtype=torch.bfloat16, device=device)
    used = projected[..., :272].normal_()

    def scan(inputs):
        x, b, c, dt = inputs[..., :258].split([128, 64, 64, 2], -1)
        x, b, c = (each.unflatten(-1, (-1, 64)) for each in (x, b, c))
        decay = -torch.ones(2, device=device)
        return mamba_chunk_scan_combined(x, dt, decay, b, c, 128, dt_softplus=True)

    return scan(used), scan(used.contiguous())
