import pytest
import triton
import triton.language as tl
import triton_example
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def cubic(X):
    at = X + tl.arange(0, 128)
    tl.store(at, triton_example.polynomial(tl.load(at), (1.0, 2.0, 3.0, 4.0)))


@triton.jit
def constant(X):
    tl.store(X, triton_example.polynomial(tl.load(X), (1.0,)))


def build(kernel):
    """Compiling for a GPU needs no GPU."""
    return triton.compile(ASTSource(kernel, {"X": "*fp32"}), GPUTarget("cuda", 90, 32))


def test_a_cubic_takes_three_steps():
    assert build(cubic).asm["ttir"].count("math.fma") == 3


def test_a_mistake_names_the_call():
    with pytest.raises(triton.CompilationError, match="polynomial"):
        build(constant)
