"""Autotunes a matrix product on a GPU with and without the pruner, from cold caches."""

import itertools
import os
import tempfile
import time

import torch
import triton
import triton.language as tl

import triton_graft_intensity as intensity

caches = tempfile.TemporaryDirectory()


def matmul(A, B, C, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    inner = tl.arange(0, BK)
    total = tl.zeros([BM, BN], tl.float32)
    for done in range(0, k, BK):
        a = tl.load(A + rows * k + done + inner[None, :], rows < m)
        total = tl.dot(a, tl.load(B + (done + inner[:, None]) * n + columns), total)
    tl.store(C + rows * n + columns, total, rows < m)


def tune(m, n, k, pruned):
    os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp(dir=caches.name)
    configs = [
        triton.Config({"BM": bm, "BN": bn, "BK": 64}, num_warps=8 if bm * bn > 128**2 else 4)
        for bm, bn in itertools.product([16, 32, 64, 128], [32, 64, 128, 256])
    ]
    kernel = triton.autotune(configs, key=[])(triton.jit(matmul))
    kernel = intensity.prune()(kernel) if pruned else kernel
    a, b, c = (torch.randn(s, device="cuda", dtype=torch.half) for s in ((m, k), (k, n), (m, n)))

    def launch():
        kernel[lambda meta: (triton.cdiv(m, meta["BM"]), n // meta["BN"])](a, b, c, m, n, k)

    start = time.perf_counter()
    launch()
    return time.perf_counter() - start, triton.testing.do_bench(launch, return_mode="median")


if __name__ == "__main__":
    tune(256, 256, 256, True)  # Pays for what happens once in a process.
    for shape in (4096, 4096, 4096), (512, 1024, 4096), (48, 4096, 4096):
        (full, best), (pruned, chosen) = tune(*shape, False), tune(*shape, True)
        print(
            f"{shape}: tuning takes {pruned / full:.2f}x the time, the kernel {chosen / best:.3f}x"
        )
