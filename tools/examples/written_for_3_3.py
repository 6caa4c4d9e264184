"""A small suite that passes on Triton 3.3, for trying `graft compare`. It needs no GPU."""

import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel


@triton.jit
def read_tile(descriptor, plain, N: tl.constexpr):
    tile = tl._experimental_descriptor_load(descriptor, [0], [N], tl.float32)
    tl.store(plain + tl.arange(0, N), tile)


@triton.jit
def write_tile(descriptor, plain, N: tl.constexpr):
    tl._experimental_descriptor_store(descriptor, tl.load(plain + tl.arange(0, N)), [0])


@triton.jit
def clear(descriptor, plain, N: tl.constexpr):
    tl.store(plain + tl.arange(0, N), 0.0)


@pytest.mark.parametrize("size", [32, 64, 128])
@pytest.mark.parametrize("name", ["read_tile", "write_tile", "clear"])
def test_compiles(name: str, size: int) -> None:
    signature = {"descriptor": "*i8", "plain": "*fp32", "N": "constexpr"}
    source = ASTSource(globals()[name], signature, {"N": size})
    assert triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]


@pytest.mark.parametrize("hook", ["launch_enter_hook", "launch_exit_hook"])
def test_no_profiler_is_attached(hook: str) -> None:
    assert getattr(CompiledKernel, hook) is None
