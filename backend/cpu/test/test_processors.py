"""Code for processors other than this one. aarch64/emulate.py runs that for AArch64."""

import platform

import numpy as np
import pytest
import test_dot
import triton
from random_kernels import Case
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft


@pytest.mark.only_if(platform.machine() == "x86_64", reason="needs an x86-64 processor")
@pytest.mark.parametrize(
    "processor, first", [("AVX-512's loops", 40), ("AVX2", 50), ("SSE4.2", 60), ("SSE2", 70)]
)
def test_random_kernels_at_other_vector_widths(processor, first):
    for seed in range(first, first + 6):
        Case(seed, mode="optimised", processor=processor).check()


@pytest.mark.only_if(platform.machine() == "x86_64", reason="needs an x86-64 processor")
@pytest.mark.parametrize(
    "switch, depth",
    [("--as-avx512", 8), ("--features=-avx,-f16c", 16), ("--features=-avx512f", 32)],
)
def test_dots_at_other_vector_widths(switch, depth, monkeypatch):
    def run_with_switch(command, *arguments, run=triton_graft.run_tool, **keywords):
        command = [word for word in command if not word.startswith(switch.partition("=")[0])]
        return run([*command, switch], *arguments, **keywords)

    monkeypatch.setattr(triton_graft, "run_tool", run_with_switch)
    # Block sizes that no other test uses, since the switch is not in the cache key.
    test_dot.test_ragged_matmul(np.float16, np.float32, "CF", (64, 128, depth))
    test_dot.test_ragged_matmul(np.int8, np.int32, "CF", (64, 128, depth))


@pytest.mark.parametrize(
    "processor, factors, unit",
    [
        ("x86_64-unknown-linux-gnu:haswell", "*bf16", "fp32 by AVX2"),
        ("x86_64-unknown-linux-gnu:alderlake", "*i8", "int8 by AVX2"),
        ("x86_64-unknown-linux-gnu:cascadelake", "*bf16", "fp32 by AVX-512"),
        ("x86_64-unknown-linux-gnu:znver4", "*bf16", "bf16 by AVX-512"),
        ("x86_64-unknown-linux-gnu:sapphirerapids", "*fp8e5", "bf16 by AMX"),
        ("aarch64-unknown-linux-gnu:neoverse-n1", "*bf16", "fp32 by NEON"),
        ("aarch64-unknown-linux-gnu:neoverse-v1", "*bf16", "bf16 by NEON"),
    ],
)
def test_dots_use_the_best_unit(processor, factors, unit):
    sums = "*i32" if factors == "*i8" else "*fp32"
    constants = {"ak": 1, "bn": 1, "BM": 64, "BN": 64, "BK": 32}
    types = {"a": factors, "b": factors, "c": sums} | dict.fromkeys(constants, "constexpr")
    signature = {name: types.get(name, "i32") for name in test_dot.matmul.arg_names}
    source = ASTSource(test_dot.matmul, signature, constants)
    kernel = triton.compile(source, target=GPUTarget("cpu", processor, 32))
    assert f"in {unit}, over the loop" in kernel.asm["loops"]
