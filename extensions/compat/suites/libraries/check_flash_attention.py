"""The Triton attention and linear layers of flash-attn against PyTorch. It has no tests of them."""

import functools

import pytest
import torch
from gradients import assert_near, compare
from torch.nn import functional

TOLERANCE = 5e-3  # They compute in fp16.
ACTIVATIONS = {
    "id": lambda x: x,
    "gelu": functional.gelu,
    "gelu_approx": functools.partial(functional.gelu, approximate="tanh"),
    "squared_relu": lambda x: x.relu().square(),
}


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("length", [128, 200])
def test_attention(length, causal):
    from flash_attn.flash_attn_triton import flash_attn_func

    def reference(*inputs):
        heads_first = (it.transpose(1, 2) for it in inputs)
        output = functional.scaled_dot_product_attention(*heads_first, is_causal=causal)
        return output.transpose(1, 2)

    inputs = list(torch.randn(3, 1, length, 2, 32).half())
    compare(lambda *given: flash_attn_func(*given, None, causal), reference, inputs, TOLERANCE)


def test_original_attention():
    from flash_attn.flash_attn_triton_og import attention

    reference = functools.partial(
        functional.scaled_dot_product_attention, is_causal=True, scale=0.2
    )
    inputs = list(torch.randn(3, 1, 2, 256, 32).half())
    compare(lambda *given: attention(*given, 0.2), reference, inputs, TOLERANCE)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_linear(activation):
    from flash_attn.ops.triton.linear import triton_linear_act

    # The kernel does not mask its store, so the sizes are whole blocks.
    x, weight, bias = torch.randn(256, 64), torch.randn(256, 64) / 8, torch.randn(256)
    actual = triton_linear_act(x.half(), weight.half(), bias.half(), activation)
    assert_near(actual, ACTIVATIONS[activation](functional.linear(x, weight, bias)), TOLERANCE)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_linear_backward(activation):
    from flash_attn.ops.triton.linear import triton_dgrad_act

    upstream, weight, x = torch.randn(256, 64), torch.randn(64, 256), torch.randn(256, 256)
    actual = triton_dgrad_act(upstream.half(), weight.half(), activation, x.half())
    output = functional.linear(ACTIVATIONS[activation](x.requires_grad_()), weight)
    assert_near(actual, torch.autograd.grad(output, x, upstream)[0], TOLERANCE)
