"""Holds `standard` against eager PyTorch, under torch.compile, CUDA graphs and AOTInductor.

Each case has a process of its own, so one that fails stops no other. `--device cpu` runs those that
need no GPU on the CPU back end.
"""

import argparse
import gc
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import torch._inductor.config
import triton
import triton.language as tl
from torch._dynamo.utils import counters

from triton_graft import program

#: The first is the example, and promises more than the next ones keep.
LENGTHS = [1000, 1002, 1001, 1004, 1024, 1000, 333]
TOLERANCES = {torch.float32: 1e-4, torch.float16: 2e-2}


@triton.autotune([triton.Config({"BLOCK": size}) for size in (512, 1024)], key=[])
@triton.jit
def center_rows(X, Y, n, BLOCK: tl.constexpr):
    X += tl.program_id(0) * n
    Y += tl.program_id(0) * n
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        total += tl.load(X + at, at < n, other=0.0).to(tl.float32)
    mean = tl.sum(total) / n
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.store(Y + at, tl.load(X + at, at < n) - mean, at < n)


@torch.library.triton_op("graft_test::center", mutates_args=())
def center(x: torch.Tensor) -> torch.Tensor:
    x = x.contiguous()
    y, n = torch.empty_like(x), x.shape[-1]
    torch.library.wrap_triton(center_rows)[(x.numel() // n,)](x, y, n)
    return y


center.register_autograd(lambda context, gradient: center(gradient))


def center_eagerly(x):
    return x - x.mean(-1, keepdim=True)


class Model(torch.nn.Module):
    """Of (batch, channel, length). Each row's length is the dynamic size."""

    def __init__(self, center):
        super().__init__()
        self.center = center
        self.scale = torch.nn.Parameter(torch.linspace(0.5, 1.5, 24)[:, None])
        self.mix = torch.nn.Parameter(torch.linspace(-3, 3, 24 * 24).sin().view(24, 24) / 4)

    def forward(self, x):
        h = self.center(torch.nn.functional.silu(x * self.scale))
        h = self.mix @ h
        return h.softmax(-1) * x.shape[-1] * torch.sigmoid(h) + x


def make_input(batch, length, dtype):
    return torch.randn(batch, 24, length, device=DEVICE, dtype=dtype)


def compare(found, expected, what):
    error = ((found.double() - expected).abs().max() / expected.abs().max()).item()
    print(f"{what}: off by {error:.1e}", flush=True)
    assert error < TOLERANCES[found.dtype], what


def check_steps(function, dtype, lengths, repeats=1, trains=True):
    reference = Model(center_eagerly).to(DEVICE, dtype).double()
    for index, length in enumerate(lengths):
        for _ in range(repeats):
            x = make_input(6 + index % 3, length, dtype).requires_grad_(trains)
            exact = x.detach().double().requires_grad_(trains)
            found, expected = function(x), reference(exact)
            compare(found, expected, f"output {tuple(x.shape)}")
            if trains:
                weights = torch.randn_like(x)
                (ours,) = torch.autograd.grad(found, x, weights)
                (theirs,) = torch.autograd.grad(expected, exact, weights.double())
                compare(ours, theirs, "gradient")


def count_versions():
    """How many kernels test facts, how many of those are static, and their other versions."""
    from triton_graft._triton.dispatch import Dispatcher
    from triton_graft._triton.torch.static import StaticDispatcher

    found = [each for each in gc.get_objects() if type(each) in (Dispatcher, StaticDispatcher)]
    static = sum(type(each) is StaticDispatcher for each in found)
    counts = len(found), static, sum(len(each._versions) for each in found)
    print("{} kernels test facts, {} are static; {} other versions".format(*counts), flush=True)
    return counts


def compiled_model(dtype, **settings):
    return torch.compile(Model(center).to(DEVICE, dtype), dynamic=True, fullgraph=True, **settings)


def dynamic(dtype=torch.float32):
    model = compiled_model(dtype)
    check_steps(model, dtype, LENGTHS[:1])
    _, static, at_first = count_versions()
    check_steps(model, dtype, LENGTHS)
    assert count_versions()[2] > 0, "no size needed another version"
    assert at_first == 0, "the example's own sizes needed another version"
    assert static or DEVICE == "cpu", "no kernel kept the static launcher"


def dynamic_half():
    # Hand-written kernels are static too, which they are not by default.
    torch._inductor.config.static_launch_user_defined_triton_kernels = True
    dynamic(torch.float16)


def cached_graph():
    """After `dynamic`. Its kernels come from the cache, made for an example that this run lacks."""
    check_steps(compiled_model(torch.float32), torch.float32, LENGTHS[2:] + LENGTHS[:2])
    count_versions()
    assert counters["inductor"]["fxgraph_cache_hit"], "the graph was not in the cache"


def cuda_graphs():
    model = compiled_model(torch.float32, mode="reduce-overhead")
    check_steps(model, torch.float32, LENGTHS[:3] * 2, repeats=3)
    assert not counters["inductor"]["cudagraph_skips"], "Inductor made no CUDA graphs"


def captured_launches():
    for length in LENGTHS:
        x = make_input(7, length, torch.float16)
        y, graph = torch.empty_like(x), torch.cuda.CUDAGraph()
        center_rows[(7 * 24,)](x, y, length)
        with torch.cuda.graph(graph):
            center_rows[(7 * 24,)](x, y, length)
        x.normal_()
        graph.replay()
        compare(y, center_eagerly(x.double()), f"replay {length}")
    assert sys.modules["triton_graft_launch"].count(), "launch repeated no launch"


def eager():
    check_steps(Model(center).to(DEVICE), torch.float32, LENGTHS, repeats=2)


def ahead_of_time():
    free, example = torch.export.Dim.DYNAMIC, make_input(8, LENGTHS[0], torch.float16)
    model = Model(center).to(DEVICE, torch.float16)
    with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
        exported = torch.export.export(model, (example,), dynamic_shapes=[{0: free, 2: free}])
        path = torch._inductor.aoti_compile_and_package(exported, package_path=f"{folder}/m.pt2")
        check_steps(torch._inductor.aoti_load_package(path), torch.float16, LENGTHS, trains=False)


#: Those of one row run in turn, and share their caches.
CASES = [
    ("dynamic", "cached_graph"),
    ("dynamic_half",),
    ("eager",),
    ("cuda_graphs",),
    ("captured_launches",),
    ("ahead_of_time",),
]
NEED_A_GPU = {"cuda_graphs", "captured_launches", "ahead_of_time"}


def run_row(names, options):
    """Returns the names of those that fail."""
    failed, deadline = [], time.monotonic() + options.timeout
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        variables = program.environment("standard", *["cpu"] * (options.device == "cpu"))
        variables |= {"TRITON_CACHE_DIR": f"{folder}/triton", "TORCHINDUCTOR_CACHE_DIR": folder}
        variables.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "3")
        for name in names:
            began, log = time.monotonic(), Path(options.logs or folder, f"{name}.log")
            command = [sys.executable, __file__, "--device", options.device, "--child", name]
            with log.open("w") as file:
                process = subprocess.Popen(
                    command, env=variables, stdout=file, stderr=file, start_new_session=True
                )
            try:
                verdict = "FAILED" if process.wait(deadline - began) else "passed"
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                verdict = "TIMED OUT"
            lines = log.read_text().splitlines()
            shown = (
                [it for it in lines if "test facts" in it] if verdict == "passed" else lines[-8:]
            )
            heading = f"{name}: {verdict} in {time.monotonic() - began:.0f} s"
            print("\n    ".join([heading, *(it[:200] for it in shown)]), flush=True)
            failed += [name] * (verdict != "passed")
    return failed


def main():
    global DEVICE
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--only", nargs="+", choices=[name for row in CASES for name in row])
    parser.add_argument("--logs", type=Path, help="a folder for each case's output")
    parser.add_argument("--timeout", type=float, default=300, help="in seconds")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    DEVICE = options.device
    if options.child:
        torch.manual_seed(0)
        if DEVICE == "cpu":
            torch._inductor.config.cpu_backend = "triton"
            sys.modules["triton_graft_align"].extension.configure(always=True)
        return globals()[options.child]()
    if options.logs:
        options.logs.mkdir(parents=True, exist_ok=True)
    every = {name for row in CASES for name in row} - (NEED_A_GPU if DEVICE == "cpu" else set())
    rows = [[name for name in row if name in (options.only or every)] for row in CASES]
    with ThreadPoolExecutor(len(rows)) as pool:
        failed = [name for row in pool.map(run_row, rows, [options] * len(rows)) for name in row]
    return f"failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main())
