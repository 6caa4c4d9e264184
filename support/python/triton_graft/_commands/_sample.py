"""A small kernel for self-tests."""

from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from .._errors import GraftError


@triton.jit
def sample(x, n):  # type: ignore[no-untyped-def]
    for start in range(0, n, 128):
        at = start + tl.arange(0, 128)
        tl.store(x + at, tl.load(x + at, at < n) + 1, at < n)


def parse_target(text: str) -> GPUTarget:
    backend, _, arch = text.partition(":")
    if backend == "cuda" and arch.isdigit():
        return GPUTarget(backend, int(arch), 32)
    if backend == "hip" and arch.startswith("gfx"):
        return GPUTarget(backend, arch, 64 if arch.startswith("gfx9") else 32)
    if backend in ("cuda", "hip"):
        raise GraftError(f"{text!r} is no target; write cuda:90, hip:gfx942 or cpu")
    return GPUTarget(backend, arch, 32)


def compile_sample(target: GPUTarget) -> Any:
    return triton.compile(ASTSource(sample, {"x": "*fp32", "n": "i32"}), target)
