"""Times Liger's kernels at ragged widths on a GPU. It needs liger-kernel.

Each figure is the time for each byte, over that of stock Triton at the next multiple of 16.
"""

import multiprocessing
import sys

from timing import device_times, switched_to

CASES = [
    *[("cross entropy", n) for n in (50257, 30522)],
    *[(name, n) for name in ("swiglu", "rms norm", "layer norm") for n in (3001, 5003, 3000)],
    ("swiglu", 11001),
]
MODES = ["stock", *(sys.argv[1:] or ["both", "reorder"])]


def make_step(name, n, mode, rows):
    """A forward and a backward pass."""
    import torch
    from liger_kernel import ops

    torch.manual_seed(0)
    x, y, gradient = torch.randn(3, rows + 16 - rows % 16, n, device="cuda", dtype=torch.bfloat16)
    weight, labels = x[0].clone(), torch.randint(n, (len(x),), device="cuda")

    def step():
        # Some of these write over their inputs.
        a, b, w = (each.clone().requires_grad_() for each in (x, y, weight))
        with switched_to(mode):
            if name == "cross entropy":
                return ops.LigerCrossEntropyFunction.apply(a, labels, None)[0], a
            if name == "swiglu":
                out = ops.LigerSiLUMulFunction.apply(a, b)
            elif name == "rms norm":
                out = ops.LigerRMSNormFunction.apply(a, w, 1e-6)
            else:
                out = ops.LigerLayerNormFunction.apply(a, w, w, 1e-6)
            return out, *torch.autograd.grad(out, a, gradient.clone())

    return step


def get_steps(name, n):
    rows, padded = 2**26 // n, n + -n % 16
    return {"padded": (name, padded, "stock", rows), **{it: (name, n, it, rows) for it in MODES}}


def run_once(job):
    make_step(*job)()


def main():
    import torch  # noqa: F401  # Once, for all the workers.

    with multiprocessing.get_context("fork").Pool() as pool:
        pool.map(run_once, [it for case in CASES for it in get_steps(*case).values()], 1)
    for name, n in CASES:
        steps = {mode: make_step(*job) for mode, job in get_steps(name, n).items()}
        results = {mode: [it.detach().float() for it in step()] for mode, step in steps.items()}
        errors = [
            float((ours - theirs).abs().max() / theirs.abs().max())
            for mode in MODES
            for ours, theirs in zip(results[mode], results["stock"])
        ]
        times = device_times([steps])
        for kernel, padded in times["padded"].items():
            share = n / (n + -n % 16)
            ratios = [f"{mode} {times[mode][kernel] / padded / share:.2f}" for mode in MODES]
            print(
                f"{kernel:32}{n:6}{padded:5.0f} µs ",
                *ratios,
                f"error {max(errors):.0e}",
                flush=True,
            )


if __name__ == "__main__":
    main()
