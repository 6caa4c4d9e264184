"""Measures whole models under torch.compile: `cpu_backend="triton"` against Inductor's C++."""

import argparse
import concurrent.futures
import functools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from model_cases import MODELS, Setting, Step
from run import keep_freed_memory, once

import triton_graft_cpu

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
CASES = [f"{model}-{dtype}" for model in MODELS for dtype in DTYPES]
BACK_ENDS = ("triton", "cpp")
#: Of the distance from eager's results, over their norm. Rounding alone moves a ResNet's gradients
#: further, as it switches ReLUs, so Inductor's C++ is the yardstick too.
TOLERANCE = 1e-2
LIBRARY_OP = re.compile(r"mm$|conv|attention|linear")


def build(case: str, back_end: str, options: argparse.Namespace) -> Step:
    model, dtype = case.split("-")
    torch.manual_seed(0)
    settings = {"cpu_backend": back_end, "cpp_wrapper": options.cpp_wrapper}
    wrap = functools.partial(torch.compile, options=settings, dynamic=False)
    setting = Setting(DTYPES[dtype], options.short)
    return MODELS[model](setting, (lambda function: function) if back_end == "eager" else wrap)


def seconds_to_compile(step: Step) -> float:
    """An optimizer's second step is another graph than its first."""
    return once(step) + once(step) - 2 * once(step)


def compile_apart(case: str, back_end: str, folder: Path) -> float:
    """In a process of its own, with empty caches, which are then added to this process's."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, *sys.argv, f"--cache={scratch}", "--compile", case, back_end]
        seconds = float(subprocess.check_output(command).split()[-1])
        subprocess.run(["cp", "-rn", f"{scratch}/.", folder], check=False)
    return seconds


def distance(results: list[torch.Tensor], expected: list[torch.Tensor]) -> float:
    got, wanted = (torch.cat([x.double().flatten() for x in xs]) for xs in (results, expected))
    return float((got - wanted).norm() / wanted.norm())


def take_turns(steps: dict[str, Step], seconds: float) -> dict[str, float]:
    """The median time of each. A turn's first step, which finds cold caches, does not count."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline or len(times["cpp"]) < 5:
        for name, step in steps.items():
            step()
            end = time.perf_counter() + 0.05
            times[name] += [once(step)]
            while time.perf_counter() < end:
                times[name] += [once(step)]
    return {name: statistics.median(each) for name, each in times.items()}


def library_share(step: Step) -> float:
    """How much of a step goes to matmuls, convolutions and attention in PyTorch's libraries."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        seconds = sum(once(step) for _ in range(3))

    def is_library(event: Any) -> bool:
        return event is not None and "::" in event.name and bool(LIBRARY_OP.search(event.name))

    outermost = [e for e in profile.events() if is_library(e) and not is_library(e.cpu_parent)]
    return sum(event.cpu_time_total for event in outermost) / 1e6 / seconds


def measure(case: str, options: argparse.Namespace) -> dict[str, float]:
    torch.compiler.reset()
    steps = {name: build(case, name, options) for name in (*BACK_ENDS, "eager")}
    launches = triton_graft_cpu.launch_count()
    results = {name: step() for name, step in steps.items()}
    assert triton_graft_cpu.launch_count() > launches
    row = {f"{name} error": distance(results[name], results["eager"]) for name in BACK_ENDS}
    assert row["triton error"] < max(TOLERANCE, 3 * row["cpp error"]), row
    # This loss depends on the optimizer's update.
    assert distance(steps["triton"]()[:1], steps["eager"]()[:1]) < 0.03
    row |= take_turns(steps, options.seconds)
    return row | {"library share": library_share(steps["cpp"])}


def describe(case: str, row: dict[str, float]) -> str:
    ours = row["triton"]
    parts = [
        f"{case:17}{ours * 1e3:8.2f} ms",
        f"{row['cpp'] / ours:.2f}x C++",
        f"{row['eager'] / ours:.2f}x eager",
        f"libraries {row['library share']:.0%} of C++'s time",
        f"error {row['triton error']:.0e} (C++ {row['cpp error']:.0e})",
    ]
    if "triton compile" in row:
        parts.append(f"compile {row['triton compile']:.1f} s (C++ {row['cpp compile']:.1f} s)")
    return "  ".join(parts)


def run(options: argparse.Namespace, cache: Path) -> None:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache)
    os.environ["TRITON_CACHE_DIR"] = str(cache / "triton")
    if options.compile:
        print(seconds_to_compile(build(*options.compile, options)))
        return
    report: dict[str, dict[str, float]] = {case: {} for case in options.cases}
    if not options.cache:
        jobs = [(case, back_end) for case in options.cases for back_end in BACK_ENDS]
        with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
            times = pool.map(lambda job: compile_apart(*job, cache), jobs)
            for (case, back_end), seconds in zip(jobs, times, strict=True):
                report[case][f"{back_end} compile"] = seconds
    print(f"PyTorch {torch.__version__}, {triton_graft_cpu.num_threads()} threads")
    options.out.mkdir(parents=True, exist_ok=True)
    for case, row in report.items():
        row |= measure(case, options)
        print(describe(case, row), flush=True)
        (options.out / "models.json").write_text(json.dumps(report, indent=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--short", action="store_true", help="use fewer layers")
    parser.add_argument("--cpp-wrapper", action="store_true", help="for both back ends")
    parser.add_argument("--seconds", type=float, default=8, help="spent timing each case")
    parser.add_argument("--jobs", type=int, default=1, help="cold compilations at a time")
    parser.add_argument("--cache", type=Path, help="keep caches here, and time no compilation")
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="for JSON")
    parser.add_argument("--compile", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        run(options, (options.cache or Path(scratch)).resolve())


if __name__ == "__main__":
    main()
