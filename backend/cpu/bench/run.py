"""Measures the CPU back end against PyTorch eager, Inductor's C++ and Triton's interpreter."""

import argparse
import ctypes
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import dot_kernels  # noqa: F401
import irregular_kernels  # noqa: F401
import reduction_kernels
import streaming_kernels
import torch
import triton
from case import CASES, Case

import triton_graft_cpu

PARTS = ("kernels", "inductor", "checked", "threads", "launch", "blocks", "growth", "interpreter")
TUTORIALS = (
    "add",
    "softmax",
    "matmul_1024",
    "dropout",
    "layer_norm",
    "layer_norm_backward",
    "causal_attention",
)
INTERPRETER_SCALE = 0.25
TURNS = 5
Call = Callable[[], Any]


def once(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(calls: dict[str, Call], seconds: float) -> dict[str, float]:
    """The best time of each call. They take turns, so that noise falls on all of them."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(TURNS):
        for name, call in calls.items():
            deadline = time.perf_counter() + seconds / TURNS
            best[name] = min(best[name], once(call))
            while time.perf_counter() < deadline:
                best[name] = min(best[name], once(call))
    return best


def tensors_of(result: Any) -> list[torch.Tensor]:
    return [result] if isinstance(result, torch.Tensor) else list(result)


def check(name: str, case: Case) -> None:
    expected = tensors_of((case.expected or case.eager)(*case.inputs))
    for got, wanted in zip(tensors_of(case.ours(*case.inputs)), expected, strict=True):
        limit = case.tolerance * wanted.abs().max().item()
        torch.testing.assert_close(got, wanted, rtol=0, atol=limit, msg=lambda m: f"{name}: {m}")


def bind(case: Case) -> Call:
    return functools.partial(case.ours, *case.inputs)


def measure_kernel(name: str, parts: list[str], seconds: float) -> dict[str, float]:
    case = CASES[name](1)
    calls = {"ours": bind(case), "eager": functools.partial(case.eager, *case.inputs)}
    first_call = once(calls["ours"])
    check(name, case)
    if "inductor" in parts:
        torch.compiler.reset()
        compiled = torch.compile(lambda *inputs: case.eager(*inputs), dynamic=False)
        calls["inductor"] = functools.partial(compiled, *case.inputs)
        calls["inductor"]()
    moved = sum(tensor.nbytes for tensor in [*case.inputs, *tensors_of(calls["ours"]())])
    if case.streaming:
        calls["copy"] = torch.ones(moved // 8).clone
    result = race(calls, seconds)
    if "checked" in parts:
        with mock.patch.dict(os.environ, GRAFT_CPU_CHECK="1"):
            result |= race({"checked": calls["ours"]}, seconds)
    return result | {"compile": first_call - result["ours"], "bytes": moved, "flops": case.flops}


def measure_machine(seconds: float) -> dict[str, Any]:
    x, a = torch.ones(2**25), torch.randn(2048, 2048)
    times = race({"copy": functools.partial(x.clone().copy_, x), "sgemm": lambda: a @ a}, seconds)
    return {
        "processor": triton.runtime.driver.active.get_current_target().arch,
        "threads": triton_graft_cpu.num_threads(),
        "triton": triton.__version__,
        "torch": str(torch.__version__),
        "copy_gb_per_s": 2 * x.nbytes / times["copy"] / 1e9,
        "sgemm_gflops": 2 * 2048**3 / times["sgemm"] / 1e9,
    }


def measure_threads(seconds: float) -> dict[str, float]:
    def on(threads: int, call: Call) -> Call:
        return lambda: (torch.set_num_threads(threads), call())

    threads, result = torch.get_num_threads(), {}
    for name in ("matmul_2048", "causal_attention", "dropout"):
        case = CASES[name](1)
        eager = functools.partial(case.eager, *case.inputs)
        for who, call in {"ours": bind(case), "eager's": eager}.items():
            times = race({"one": on(1, call), "all": on(threads, call)}, seconds)
            result[f"{name}, {who} on {threads} threads over one"] = times["one"] / times["all"]
    torch.set_num_threads(threads)
    return result


def measure_launch(seconds: float) -> dict[str, float]:
    x = torch.ones(16)
    arguments = (x, x, x.clone(), 16, 16)
    through_triton = streaming_kernels.add_kernel[(1,)]
    kernel = through_triton(*arguments)
    protocol = (1, 1, 1, 0, kernel.function, kernel.packed_metadata, None, None, None)
    calls = {
        "launcher alone, us": functools.partial(kernel.run, *protocol, *arguments),
        "with Triton's dispatch, us": functools.partial(through_triton, *arguments),
    }
    batches = {
        name: lambda call=call: [call() for _ in range(1000)] for name, call in calls.items()
    }
    return {name: batch * 1000 for name, batch in race(batches, seconds).items()}


def measure_blocks(seconds: float) -> dict[str, float]:
    x, result = torch.ones(1), {}
    for block in (1024, 65536):
        kernel = reduction_kernels.softmax_kernel
        warm_up = functools.partial(kernel.warmup, x, x, 999, BLOCK=block, grid=(1,))
        result[f"softmax at block {block}, s to compile"] = once(warm_up)
        result[f"softmax at block {block}, bytes of scratch"] = warm_up().metadata.scratch_bytes
    sort = functools.partial(reduction_kernels.sort_kernel.warmup, x, BLOCK=4096, grid=(1,))
    return result | {"sort of 4096, s to compile": once(sort)}


def measure_growth(seconds: float) -> dict[str, float]:
    result = {}
    for name in ("softmax", "layer_norm_backward"):
        times = race({str(scale): bind(CASES[name](scale)) for scale in (1, 10)}, seconds)
        result[f"{name}, time at 10x the size"] = times["10"] / times["1"]
    return result


def measure_interpreter(seconds: float) -> dict[str, float]:
    command = [sys.executable, __file__, "--time-once"]
    output = subprocess.check_output(command, env={**os.environ, "TRITON_INTERPRET": "1"})
    result = {}
    for name, slow in json.loads(output).items():
        ours = race({"ours": bind(CASES[name](INTERPRETER_SCALE))}, seconds)["ours"]
        result[f"{name}, speed over the interpreter"] = slow / ours
    return result | {"geometric mean": statistics.geometric_mean(result.values())}


def summarise(kernels: dict[str, dict[str, float]]) -> dict[str, float]:
    result = {}
    for peer in ("eager", "inductor", "copy"):
        if ratios := [row[peer] / row["ours"] for row in kernels.values() if peer in row]:
            result[f"speed over {peer}, geometric mean"] = statistics.geometric_mean(ratios)
            result[f"speed over {peer}, least"] = min(ratios)
    if costs := [row["checked"] / row["ours"] for row in kernels.values() if "checked" in row]:
        result["slowdown when checked, most"] = max(costs)
    compiles = [row["compile"] for row in kernels.values()]
    return result | {
        "compile s, median": statistics.median(compiles),
        "compile s, most": max(compiles),
    }


def describe(name: str, row: dict[str, float]) -> str:
    ours = row["ours"]
    rate = f"{(row['flops'] or row['bytes']) / ours / 1e9:6.1f} {'GF' if row['flops'] else 'GB'}/s"
    peers = [
        f"{row[peer] / ours:5.2f}x {peer}" for peer in ("eager", "inductor", "copy") if peer in row
    ]
    checked = [f"checked {row['checked'] / ours:.1f}x slower"] if "checked" in row else []
    return "  ".join(
        [
            f"{name:20}{ours * 1e3:8.2f} ms",
            rate,
            f"compile {row['compile']:.2f} s",
            *peers,
            *checked,
        ]
    )


def draw(report: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    kernels, machine = report["kernels"], report["machine"]
    figure = Figure(figsize=(7, 1.2 + 0.28 * len(kernels)), layout="constrained")
    axes = figure.subplots()
    for peer, label, marker in (("eager", "PyTorch eager", "o"), ("inductor", "Inductor C++", "D")):
        ratios = {name: row[peer] / row["ours"] for name, row in kernels.items() if peer in row}
        if ratios:
            axes.plot(list(ratios.values()), list(ratios), marker, label=label)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel("Graft's speed over the peer's (right of the line is faster)")
    axes.set_title(f"{machine['processor']}, {machine['threads']} threads")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)


def keep_freed_memory() -> None:
    """Otherwise page faults on each new output would be most of everyone's time."""
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(mmap_max, 0)
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def measure(options: argparse.Namespace) -> dict[str, Any]:
    report = {"machine": measure_machine(options.seconds)}
    print(report["machine"])
    # The first compilation of a process also hashes all of Triton.
    streaming_kernels.add_kernel.warmup(*[torch.ones(1)] * 3, 2, BLOCK=2, grid=(1,))
    others = {
        "threads": measure_threads,
        "launch": measure_launch,
        "blocks": measure_blocks,
        "growth": measure_growth,
        "interpreter": measure_interpreter,
    }
    if "kernels" in options.parts:
        kernels = report["kernels"] = {}
        for name in options.kernels:
            kernels[name] = measure_kernel(name, options.parts, options.seconds)
            print(describe(name, kernels[name]), flush=True)
        others = {"summary": lambda seconds: summarise(kernels), **others}
    for part, function in others.items():
        if part in ("summary", *options.parts):
            report[part] = function(options.seconds)
            for label, value in report[part].items():
                print(f"{value:12.2f}  {label}", flush=True)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", nargs="+", choices=CASES, default=CASES, metavar="NAME")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seconds", type=float, default=0.3, help="spent timing each call")
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="for JSON and chart")
    parser.add_argument("--time-once", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    keep_freed_memory()
    warnings.simplefilter("ignore", triton_graft_cpu.OffsetWrapWarning)
    torch.manual_seed(0)
    if options.time_once:
        print(json.dumps({name: once(bind(CASES[name](INTERPRETER_SCALE))) for name in TUTORIALS}))
        return
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        report = measure(options)
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "cpu.json").write_text(json.dumps(report, indent=1))
    if "kernels" in report:
        draw(report, options.out / "cpu.svg")


if __name__ == "__main__":
    main()
