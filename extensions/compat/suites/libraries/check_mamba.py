"""The Triton ops of mamba-ssm against its own reference code. It has tests for only one."""

import importlib

import pytest
import torch
from gradients import assert_near, compare
from torch import randn

TOLERANCE = 1e-4
BATCH, CHUNKS, CHUNK, HEADS, WIDTH, STATE = 2, 3, 32, 2, 32, 16
TIME = CHUNKS * CHUNK


def ops(name):
    return importlib.import_module(f"mamba_ssm.ops.triton.{name}")


def steps():
    """Step sizes, and the running sums of their decays."""
    dt = torch.rand(BATCH, HEADS, CHUNKS, CHUNK) / 10
    return dt, -dt.cumsum(-1)


@pytest.mark.parametrize("softplus", [False, True])
@pytest.mark.parametrize("name", ["mamba_chunk_scan_combined", "mamba_chunk_scan"])
def test_scan(name, softplus):
    module = ops("ssd_combined")

    def scan(function):
        return lambda x, dt, a, b, c, d, z, bias: function(
            x, dt, a, b, c, CHUNK, D=d, z=z, dt_bias=bias, dt_softplus=softplus
        )

    x, z = randn(2, BATCH, TIME, HEADS, WIDTH)
    b, c = randn(2, BATCH, TIME, 1, STATE)
    dt, bias = torch.rand(BATCH, TIME, HEADS) / 10, torch.rand(HEADS) / 10 - 3 * softplus
    inputs = [x, dt, -torch.rand(HEADS), b, c, randn(HEADS), z, bias]
    compare(scan(getattr(module, name)), scan(module.ssd_chunk_scan_combined_ref), inputs, 1e-3)


def test_chunk_state():
    module = ops("ssd_chunk_state")
    inputs = [randn(BATCH, TIME, 1, STATE), randn(BATCH, TIME, HEADS, WIDTH), *steps()]
    compare(module.chunk_state, module.chunk_state_ref, inputs, TOLERANCE)


def test_state_passing():
    module = ops("ssd_state_passing")
    inputs = [randn(BATCH, CHUNKS, HEADS, WIDTH), -torch.rand(BATCH, HEADS, CHUNKS)]
    compare(
        lambda *given: module.state_passing(*given)[0],
        lambda *given: module.state_passing_ref(*given)[0],
        inputs,
        TOLERANCE,
    )


@pytest.mark.parametrize("kind", ["layer_norm", "rms_norm"])
def test_norm(kind):
    def norm(function):
        return lambda x, weight, bias, residual: function(x, weight, bias, residual=residual)

    module = ops("layer_norm")
    inputs = [randn(7, 100), randn(100), randn(100), randn(7, 100)]
    op, reference = getattr(module, f"{kind}_fn"), getattr(module, f"{kind}_ref")
    compare(norm(op), norm(reference), inputs, TOLERANCE)


def test_gated_norm():
    module = ops("layernorm_gated")
    inputs = [randn(7, 96), randn(96), randn(96), randn(7, 96)]
    compare(module.rmsnorm_fn, module.rms_norm_ref, inputs, TOLERANCE)


def test_swiglu():
    module, both, upstream = ops("k_activations"), randn(7, 200), randn(7, 100)
    gate, value = both.clone().requires_grad_().chunk(2, -1)
    expected = torch.nn.functional.silu(gate) * value
    assert_near(module._swiglu_fwd(both), expected.detach(), TOLERANCE)
    gradient = torch.cat(torch.autograd.grad(expected, (gate, value), upstream), -1)
    assert_near(module._swiglu_bwd(both, upstream), gradient, TOLERANCE)
