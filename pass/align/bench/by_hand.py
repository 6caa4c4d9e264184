"""Times plainly written kernels on a GPU: as written, with the extensions, and rewritten by hand.

Each form runs its fastest configuration.
"""

import functools
import multiprocessing
import sys

import kernels
import triton
from timing import device_times, switched_to

HAND_MADE = {"gate", "softmax_in_place", "channel_scale", "matmul"}
#: A kernel, a size, and pairs of a block and its warps.
CASES = [
    *[("gate", n, [(triton.next_power_of_2(n), w) for w in (8, 16)]) for n in (11000, 11001, 3001)],
    *[("softmax_in_place", n, [(4096, 8), (8192, 16), (32768, 32)]) for n in (50257, 30522)],
    *[("channel_scale", n, [(1024, 4), (512, 8)]) for n in (56 * 56, 55 * 55)],
    ("channel_scale_far", 55 * 55, [(1024, 4), (512, 8)]),
    ("matmul", 4104, [(128, 8)]),
    *[
        (name, n, [(triton.next_power_of_2(n), warps)])
        for name in ("gate", "softmax", "add_bias", "unpad")
        for n, warps in ((509, 4), (771, 4), (5003, 8))
    ],
]


def launcher(name, n, config, form, tensors):
    kernel, (block, warps) = getattr(kernels, name), config
    grid, sizes = (2**27 // n,), [n]
    if name == "matmul":
        grid = (triton.cdiv(n, block),) * 2
    elif name.startswith("channel_scale"):
        count, magic = 256 * 96 * n, [2**40 // n + 1, 2**40 // 96 + 1]
        grid, sizes = (triton.cdiv(count, block),), [count, n, 96, *magic * (name in HAND_MADE)]

    def launch(warmup=False):
        with switched_to("stock" if form == "by hand" else form):
            arguments = *tensors, *sizes, block, form == "by hand"
            kernel.run(*arguments, grid=grid, warmup=warmup, num_warps=warps)

    return launch


def get_forms(name):
    return ["stock", *(sys.argv[1:] or ["both", "reorder"]), *["by hand"] * (name in HAND_MADE)]


def compile_one(job):
    import torch

    launcher(*job, [torch.empty(8, device="cuda", dtype=torch.float16)] * 3)(warmup=True)


def main():
    jobs = [(it, n, c, form) for it, n, configs in CASES for c in configs for form in get_forms(it)]
    with multiprocessing.get_context("fork").Pool() as pool:
        pool.map(compile_one, jobs, 1)
    import torch

    data = torch.randn(3, 2**27 + 2**21, device="cuda", dtype=torch.float16)
    for name, n, configs in CASES:
        tensors, results, forms = [*data.clone()], {}, get_forms(name)
        for form in forms:
            tensors[0].copy_(data[0]), tensors[2].zero_()
            launcher(name, n, configs[0], form, tensors)()
            results[form] = torch.stack(tensors[::2])
        make = functools.partial(launcher, name, n, tensors=tensors)
        times = device_times([{(form, c): make(c, form) for form in forms for c in configs}])
        best = {form: min(times[form, c][name] for c in configs) for form in forms}
        notes = {
            form: "" if torch.equal(each, results["stock"])
            else " (close)" if torch.allclose(each, results["stock"], 1e-2, 1e-5)
            else " (DIFFERENT)"
            for form, each in results.items()
        }  # fmt: skip
        gains = [f"{form} {best['stock'] / best[form]:.2f}x{notes[form]}" for form in forms[1:]]
        print(f"{name:17}{n:6}  stock {best['stock']:4.0f} µs  ", ", ".join(gains), flush=True)


if __name__ == "__main__":
    main()
