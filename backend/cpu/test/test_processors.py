"""Code for processors other than this one. aarch64/emulate.py runs that for AArch64."""

import platform

import numpy as np
import pytest
import random_kernels
import test_dot
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft


@pytest.mark.only_if(platform.machine() == "x86_64")
@pytest.mark.parametrize(
    "switch, seeds, depth",
    [("--as-avx512", range(20, 24), 8), ("--features=-avx,-f16c", range(24, 28), 16)],
)
def test_other_vector_widths_give_the_same_results(switch, seeds, depth, monkeypatch):
    def run_with_switch(command, *arguments, run=triton_graft.run_tool, **keywords):
        command = [word for word in command if not word.startswith(switch.partition("=")[0])]
        return run([*command, switch], *arguments, **keywords)

    monkeypatch.setattr(triton_graft, "run_tool", run_with_switch)
    for seed in seeds:
        random_kernels.check(seed, ["optimised"])
    # Block sizes that no other test uses, since the switch is not in the cache key.
    test_dot.test_ragged_matmul(np.float16, np.float32, "CF", (64, 128, depth))


@pytest.mark.parametrize(
    "processor, instruction",
    [
        ("x86_64-unknown-linux-gnu:haswell", "vfmadd231ps\t%ymm"),
        ("x86_64-unknown-linux-gnu:skylake-avx512", "vfmadd231ps\t%zmm"),
        ("aarch64-unknown-linux-gnu:neoverse-n1", "fmla\tv"),
    ],
)
def test_dots_use_whole_vectors(processor, instruction):
    constants = {"ak": 1, "bn": 1, "BM": 64, "BN": 64, "BK": 32}
    signature = {
        name: "constexpr" if name in constants else "*fp32" if name in "abc" else "i32"
        for name in test_dot.matmul.arg_names
    }
    source = ASTSource(test_dot.matmul, signature, constants)
    kernel = triton.compile(source, target=GPUTarget("cpu", processor, 32))
    assert kernel.asm["asm"].count(instruction) >= 12
