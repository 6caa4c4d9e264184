"""The Triton ops of bitsandbytes against PyTorch. Its one test of them needs its CUDA library."""

import pytest
import torch
from gradients import assert_near, compare

TOLERANCE = 3e-2  # Of rounding both factors to eight bits.


def assert_quantized(actual, x, largest):
    assert (actual - 127 * x.float() / largest.float()).abs().max() < 0.6


def test_rows():
    from bitsandbytes.triton.dequantize_rowwise import dequantize_rowwise
    from bitsandbytes.triton.quantize_rowwise import quantize_rowwise

    x = torch.randn(13, 83).half()
    quantized, largest = quantize_rowwise(x)
    assert torch.equal(largest, x.abs().amax(1))
    assert_quantized(quantized, x, largest[:, None])
    assert_near(dequantize_rowwise(quantized, largest), x, TOLERANCE)


def test_columns():
    from bitsandbytes.triton import quantize_columnwise_and_transpose as module

    x = torch.randn(13, 83).half()
    assert_quantized(module.quantize_columnwise_and_transpose(x)[0].T, x, x.abs().amax(0))


def test_whole():
    from bitsandbytes.triton.quantize_global import quantize_global, quantize_global_transpose

    x = torch.randn(13, 83).half()
    assert_quantized(quantize_global(x)[0], x, x.abs().max())
    assert_quantized(quantize_global_transpose(x)[0].T, x, x.abs().max())


@pytest.mark.parametrize("kind", ["global", "vectorrize", "global_mem_efficient"])
def test_switchback(kind):
    from bitsandbytes.nn import triton_based_modules

    layer = getattr(triton_based_modules, f"_switchback_{kind}")
    # The kernels read the bias and the scales of whole blocks.
    inputs = [torch.randn(*shape).half() for shape in ((2, 64, 256), (256, 256), (256,))]
    compare(layer.apply, torch.nn.functional.linear, inputs, TOLERANCE)
