"""Measures what recording adds to a loop, and what `graft compile` adds to plain compiling."""

import argparse
import concurrent.futures
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from triton_graft_tools._portable.trace import Trace, digest

KERNEL = """
import sys, time, numpy as np, triton, triton.language as tl

@triton.jit
def softmax(x, y, n, SHIFT: tl.constexpr):
    i = tl.arange(0, 1024)
    at = tl.program_id(0) * n + i
    e = tl.exp(tl.load(x + at, mask=i < n, other=-float("inf")) - SHIFT)
    tl.store(y + at, e / tl.sum(e, 0), mask=i < n)
"""
LOOP = """
import triton_graft_cpu
x = np.ones((int(sys.argv[1]), 1000), np.float32)
y, best = np.empty_like(x), 1.0
for _ in range(400):
    start = time.perf_counter()
    for _ in range(50):
        softmax[(len(x),)](x, y, 1000, 0)
    best = min(best, (time.perf_counter() - start) / 50)
print(best)
"""
PLAIN = """
from triton.backends.compiler import GPUTarget
signature = {"x": "*fp32", "y": "*fp32", "n": "i32", "SHIFT": "constexpr"}
aligned = {(index,): [["tt.divisibility", 16]] for index in (0, 1)}
for shift in range(int(sys.argv[1])):
    source = triton.compiler.ASTSource(softmax, signature, {"SHIFT": shift}, aligned)
    triton.compile(source, target=GPUTarget("cuda", 90, 32))
"""
GRAFT = [sys.executable, "-m", "triton_graft"]


def cost(command: list[str]) -> tuple[float, float]:
    """Its seconds, and the peak megabytes of its largest process."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure(folder: Path, kernels: int) -> None:
    os.environ.update(TRITON_CACHE_DIR=str(folder / "cache"), OMP_NUM_THREADS="1")
    (folder / "loop.py").write_text(KERNEL + LOOP)
    (folder / "plain.py").write_text(KERNEL + PLAIN)
    for rows in ("1", "16"):
        loop = [sys.executable, str(folder / "loop.py"), rows]
        recorded = [*GRAFT, "record", "-o", str(folder / rows), "--", *loop]
        # They take turns, so that noise falls on both.
        times = [
            float(subprocess.check_output(each, stderr=subprocess.DEVNULL))
            for each in [loop, recorded] * 5
        ]
        plain, ours = min(times[::2]), min(times[1::2])
        print(f"record, launches of {1e6 * plain:.1f} us: {ours / plain:.2f}x", flush=True)

    trace = Trace(folder / "1")
    (kernel,) = trace.records("kernels")
    for shift in range(1, kernels):
        text = json.dumps({**kernel, "constants": [[[3], str(shift)]]})
        trace.path("kernels", digest(text)).write_text(text)
    commands = [
        [sys.executable, str(folder / "plain.py"), str(kernels)],
        [*GRAFT, "compile", str(trace.folder), "--target", "cuda:90", "--jobs", "1"],
    ]
    # Side by side, so that both see the same load.
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        (plain, plain_memory), (ours, memory) = pool.map(cost, commands)
    print(f"compile, {kernels} kernels that take {plain:.0f} s plainly: {ours / plain:.2f}x")
    print(f"compile, largest process: {memory:.0f} MB, against {plain_memory:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=1000)
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), parser.parse_args().kernels)
