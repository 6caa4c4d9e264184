import pytest
import triton
import triton.language as tl
import triton_example
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft


@triton.jit
def sort_pairs(A, B):
    lanes = tl.arange(0, 128)
    high, low = triton_example.order(tl.load(A + lanes), tl.load(B + lanes), descending=True)
    tl.store(A + lanes, high)
    tl.store(B + lanes, low)


def build(pointer):
    """Compiling for a GPU needs no GPU."""
    source = ASTSource(sort_pairs, {"A": pointer, "B": pointer})
    return triton.compile(source, GPUTarget("cuda", 90, 32))


def test_the_op_is_lowered():
    ptx = build("*fp32").asm["ptx"]
    assert "min.f32" in ptx
    assert "max.f32" in ptx


def test_the_verifier_names_the_line():
    with pytest.raises(triton_graft.CompileError, match="needs floats") as caught:
        build("*i32")
    assert "high, low =" in str(caught.value)
