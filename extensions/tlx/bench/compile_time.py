"""Times the compilation of each step of the matmul example for Hopper. It needs no GPU."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))

import matmul

ROUNDS = 11


def source(kernel, b_block, c_block, **constants):
    blocks = {"A": "128, 64", "B": b_block, "C": c_block}
    signature = {name: f"tensordesc<fp16[{block}]>" for name, block in blocks.items()}
    signature |= dict.fromkeys("MNK", "i32") | dict.fromkeys(constants, "constexpr")
    return triton.compiler.ASTSource(kernel, signature, constants)


WIDE = {"num_warps": 8, "num_stages": 4}
STEPS = {
    "plain": (source(matmul.plain, "64, 256", "128, 256"), WIDE),
    "pipelined": (source(matmul.pipelined, "64, 256", "128, 256"), WIDE),
    "specialized": (
        source(matmul.specialized, "64, 256", "128, 128", DEFER=False, CLUSTER=1),
        WIDE,
    ),
    "deferred": (source(matmul.specialized, "64, 256", "128, 128", DEFER=True, CLUSTER=1), WIDE),
    "clustered": (
        source(matmul.specialized, "64, 128", "128, 128", DEFER=True, CLUSTER=2),
        WIDE | {"ctas_per_cga": (2, 1, 1)},
    ),
}


def seconds(step):
    """From the source to the binary, with an empty cache."""
    kernel, options = STEPS[step]
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        start = time.perf_counter()
        triton.compile(kernel, GPUTarget("cuda", 90, 32), options)
        return time.perf_counter() - start


def main():
    # The first round also loads the compiler.
    rounds = [{step: seconds(step) for step in STEPS} for _ in range(ROUNDS + 1)][1:]
    medians = {step: statistics.median(each[step] for each in rounds) for step in STEPS}
    cells = (
        f"{step} {s * 1e3:.0f} ms ({s / medians['plain']:.2f}x)" for step, s in medians.items()
    )
    print(f"Triton {triton.__version__}:", ", ".join(cells))


if __name__ == "__main__":
    main()
