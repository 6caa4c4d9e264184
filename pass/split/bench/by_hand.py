"""Times kernels on a GPU as written, with `split`, and split by hand."""

import statistics
import time

import kernels
import torch
import triton
from triton.testing import do_bench

import triton_graft
import triton_graft_split  # noqa: F401


def random(*shape):
    return torch.randn(shape, device="cuda", dtype=torch.float16)


def measure(launch, out, configs, manual):
    times = []
    for config in configs:
        time.sleep(0.1)  # A card that is kept busy lowers its clock.
        times.append(do_bench(lambda c=config: launch(manual, *c), 2, 8, return_mode="median"))
    out.zero_()
    launch(manual, *configs[0])
    return min(times), out.clone()


def report(name, launch, out, configs):
    rounds = []
    for _ in range(3):
        with triton_graft.disabled("split"):
            written, expected = measure(launch, out, configs, False)
            by_hand, _ = measure(launch, out, configs, True)
        split, result = measure(launch, out, configs, False)
        rounds.append((written, by_hand, split))
    written, by_hand, split = map(statistics.median, zip(*rounds))
    print(
        f"{name:28} speed-up {written / split:5.2f}x   time over hand-split {split / by_hand:5.2f}"
        f"   same bits: {torch.equal(result, expected)}"
    )


def attention(d, n):
    q, k, v, out = (random(64, n, d) for _ in range(4))

    def launch(manual, bm, bn, warps):
        grid = triton.cdiv(n, bm), 64
        kernels.attention[grid](q, k, v, out, n, d, bm, bn, manual, num_warps=warps)

    report(f"attention d={d} n={n}", launch, out, [(128, 64, 4), (128, 64, 8), (64, 64, 4)])


def matmul(k, n=4096, pitch=4112):
    a, b, out = random(n, pitch), random(k, n), random(n, n)

    def launch(manual, bm, bn, warps):
        kernels.matmul[n // bm, n // bn](
            a, b, out, n, k, pitch, bm, bn, 64, manual, num_warps=warps
        )

    report(f"matmul k={k}", launch, out, [(128, 128, 4), (128, 256, 8)])


def rms_norm(n, pitch=50272):
    x, out = random(4096, pitch), random(4096, pitch)

    def launch(manual, block, warps):
        kernels.rms_norm[(4096,)](x, out, n, pitch, block, manual, num_warps=warps)

    report(f"rms norm n={n}", launch, out, [(1024, 4), (4096, 8), (8192, 16)])


def add(n):
    x, y, out = random(n), random(n), random(n)

    def launch(manual, block):
        kernels.add[(triton.cdiv(n, block),)](x, y, out, n, block, manual)

    report(f"add n={n}", launch, out, [(1024,), (2048,)])


if __name__ == "__main__":
    for d, n in (64, 4096), (128, 4096), (64, 4099):
        attention(d, n)
    for run, sizes in (matmul, (4096, 4097)), (rms_norm, (32768, 50257)), (add, (2**27, 2**27 + 3)):
        for size in sizes:
            run(size)
