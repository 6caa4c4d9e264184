import linecache
import warnings

import pytest
import triton
import triton.language as tl
import triton_conversions  # noqa: F401
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def copy(X, Y, TRANSPOSE: tl.constexpr):
    at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    x = tl.load(X + at)
    if TRANSPOSE:
        x = tl.trans(x)
    tl.store(Y + at, x)


@pytest.mark.parametrize("target", [GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64)])
@pytest.mark.parametrize("transpose", [False, True])
def test_it_warns_just_when_triton_allocates(target, transpose):
    signature = {"X": "*fp32", "Y": "*fp32", "TRANSPOSE": "constexpr"}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kernel = triton.compile(ASTSource(copy, signature, {"TRANSPOSE": transpose}), target)
    ours = [each for each in caught if "goes through shared memory" in str(each.message)]
    assert len(ours) == (kernel.metadata.shared > 0) == transpose
    for each in ours:
        line = linecache.getline(each.filename, each.lineno)
        assert "tl.store" in line or "tl.trans" in line
