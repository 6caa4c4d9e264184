import pytest
import triton
import triton.language as tl
from devices import HOPPER
from triton.backends.compiler import GPUTarget

import triton_graft_tlx as tlx
from triton_graft import features

IS_SUPPORTED = features.has("host_descriptors")


@triton.jit
def kernel(X):
    buffer = tlx.local_alloc((64,), tl.float32, 1)
    tl.store(X + tl.arange(0, 64), tlx.local_load(buffer))


def refusal(target, **options):
    with pytest.raises(triton.CompilationError) as raised:
        triton.compile(triton.compiler.ASTSource(kernel, {"X": "*fp32"}), target, options)
    assert "tlx.local_alloc" in str(raised.value)
    return f"{raised.value}\n{raised.value.__cause__}"


@pytest.mark.only_if(not IS_SUPPORTED, reason="tlx runs on this Triton")
def test_an_old_triton_is_refused():
    assert "tlx needs Triton 3.4 or later, and this is 3.3" in refusal(HOPPER)


@pytest.mark.only_if(IS_SUPPORTED, reason="tlx needs Triton 3.4")
@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (GPUTarget("hip", "gfx942", 64), {}, "not built for AMD"),
        (GPUTarget("cuda", 80, 32), {}, "not built for sm80"),
        (GPUTarget("cuda", 100, 32), {}, "not built for sm100"),
        (HOPPER, {"num_ctas": 2}, "pass ctas_per_cga=(2, 1, 1)"),
    ],
)
def test_what_is_not_built_says_so(target, options, message):
    assert message in refusal(target, **options)
