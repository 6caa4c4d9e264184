import triton
import triton.language as tl
import triton_example
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft


@triton.jit
def divide(X, BY: tl.constexpr):
    at = X + tl.arange(0, 128)
    tl.store(at, tl.load(at) / BY)


def build(divisor):
    """Compiling for a GPU needs no GPU."""
    source = ASTSource(divide, {"X": "*fp32", "BY": "constexpr"}, {"BY": divisor})
    return triton.compile(source, GPUTarget("cuda", 90, 32))


def test_a_power_of_two_becomes_a_product():
    kernel = build(8.0)
    assert "arith.divf" not in kernel.asm["ttir"]
    assert "1.250000e-01" in kernel.asm["ttir"]
    assert triton_graft.kernel_data(kernel, "example") == {"rewritten": 1}


def test_other_divisors_stay():
    assert "arith.divf" in build(3.0).asm["ttir"]


def test_it_can_be_switched_off():
    with triton_graft.disabled(triton_example.extension.name):
        assert "arith.divf" in build(8.0).asm["ttir"]
