"""Times torch.compile's kernels on ragged shapes, and Liger's if it is installed, on a GPU."""

import functools
import gc
import importlib.util
import os
import statistics
import sys
import tempfile

import torch
import torch.nn.functional as F
import triton

import triton_graft
import triton_graft_split  # noqa: F401

cache = tempfile.TemporaryDirectory()
os.environ.update(TORCHINDUCTOR_COMPILE_THREADS="1", TRITON_CACHE_DIR=cache.name)
random = functools.partial(torch.randn, device="cuda", dtype=torch.bfloat16)


def compiled_cases():
    x, y, w = random(4099, 5003), random(4099, 5003), random(5003)
    wide, labels = random(1024, 50257), torch.randint(50257, (1024,), device="cuda")
    padded = random(1024, 50272)[:, :50257]
    functions = {
        "gelu * y": (lambda a, b: F.gelu(a) * b, x, y),
        "bias + relu": (lambda a, b: F.relu(a + b), x, w),
        "small add": (lambda a, b: a + b, random(10007), random(10007)),
        "transpose add": (lambda a, b: a.T + b, x, random(5003, 4099)),
        "layer norm": (lambda a, b: F.layer_norm(a, b.shape, b), x, w),
        "column sum": (lambda a: a.sum(0), x),
        "softmax": (lambda a: a.softmax(-1), wide),
        "softmax, padded rows": (lambda a: a.softmax(-1), padded),
        "cross entropy": (F.cross_entropy, wide, labels),
    }
    for name, (function, *args) in functions.items():
        yield f"compile: {name}", functools.partial(torch.compile(function, dynamic=False), *args)
    yield "compile: dynamic silu", functools.partial(torch.compile(F.silu, dynamic=True), x)


def liger_cases():
    from liger_kernel.ops import cross_entropy, geglu, kl_div, rms_norm, swiglu

    x, w = random(4096, 5003), random(5003)
    yield "liger: rms norm", lambda: rms_norm.rms_norm_forward(x, w, 1e-6, 0.0, "llama", None)
    yield "liger: swiglu", lambda: swiglu.swiglu_forward(x, x)
    yield "liger: geglu", lambda: geglu.geglu_forward(x, x)
    loss = cross_entropy.LigerCrossEntropyFunction.apply
    for n in (50257, 128256):
        p = random(1024, n).float().log_softmax(-1)
        labels = torch.randint(n, (1024,), device="cuda")
        yield f"liger: kl div {n}", lambda p=p: kl_div.kldiv_forward_triton(p, p, True, "sum", 1e-9)
        yield f"liger: cross entropy {n}", lambda p=p, labels=labels: loss(p, labels, None)


class CompileClock:
    """Adds up the time that Triton spends compiling, and counts the kernels that were split."""

    def __init__(self):
        self.reset()
        triton.knobs.compilation.listener = self.note

    def reset(self):
        self.seconds, self.split = 0.0, 0

    def note(self, *, metadata, times, cache_hit, **rest):
        self.seconds += 0 if cache_hit else times.total / 1e6
        remarks = metadata.get("graft", {}).get("diagnostics", [])
        self.split += any(each["message"].startswith("split") for each in remarks)


def device_time(run):
    """The time of the kernels alone, since some of these functions wait for the host."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(20):
            run()
        torch.cuda.synchronize()
    times = {}
    for event in profile.events():
        times.setdefault(event.name, []).append(event.device_time)
    return sum(statistics.median(each) * len(each) for each in times.values())


def measure(run, clock):
    gc.collect()  # Or the profiler's garbage is collected on the compiler's time.
    clock.reset()
    run()
    return clock.seconds, clock.split, min(device_time(run) for _ in range(2))


def main():
    clock = CompileClock()
    cases = list(compiled_cases())
    if importlib.util.find_spec("liger_kernel"):
        cases += liger_cases()
    for name, run in cases:
        if not name.startswith(tuple(sys.argv[1:]) or ""):
            continue
        with triton_graft.disabled("split"):
            stock_compile, _, stock = measure(run, clock)
        split_compile, count, split = measure(run, clock)
        print(
            f"{name:32} kernels split {count}   time {split / stock:5.3f}x"
            f"   compile time {split_compile / stock_compile:4.2f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()
