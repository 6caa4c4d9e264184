"""Times a kernel library's first training step from an empty cache, with and without tune.

It needs a GPU and fla-core. Each step runs in a process of its own, one after another.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODES = ["default", "imported", "background", "stock"]
#: Stock Triton with the kernels that "default" compiled. It chooses as "stock" does, but sooner.
CHOICES = "choices"


def make_step(operation):
    import torch
    from fla.ops.delta_rule import chunk_delta_rule
    from fla.ops.gla import chunk_gla

    def tensor(*shape):
        return torch.randn(*shape, device="cuda", dtype=torch.bfloat16).div(12)

    torch.manual_seed(0)
    q, k, v = (tensor(1, 1021, 8, 128).requires_grad_() for _ in range(3))
    if operation == "delta_rule":
        function, last = chunk_delta_rule, tensor(1, 1021, 8).sigmoid().requires_grad_()
    else:
        function, last = chunk_gla, (-tensor(1, 1021, 8, 128).abs()).requires_grad_()

    def step():
        output = function(q, k, v, last)[0]
        results = [output, *torch.autograd.grad(output.sum(), (q, k, v, last))]
        torch.cuda.synchronize()
        return results

    return step


def follow_tuners():
    """Each autotuner's first launch, and the configuration that it ran."""
    from triton.runtime import Autotuner

    stock, first = Autotuner.run, {}

    def run(tuner, *args, **kwargs):
        kernel = stock(tuner, *args, **kwargs)
        first.setdefault(tuner.base_fn.__name__, (tuner, args, kwargs, tuner.best_config))
        return kernel

    Autotuner.run = run
    return first


def slowdown(tuner, args, kwargs, ours, theirs):
    """The time of one configuration over another's, with a cold L2 cache, taking turns.

    `do_bench` would not do: for a kernel of a few microseconds, it times the host's launch.
    """
    import torch

    if str(ours) == str(theirs):
        return 1.0
    filler, events = torch.empty(2**26, dtype=torch.int32, device="cuda"), ([], [])
    for _ in range(10):
        torch.cuda._sleep(20_000_000)  # The host gets ahead of the device, and stays ahead.
        for side, config in [*enumerate((ours, theirs))] * 10:
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            filler.zero_()
            start.record()
            tuner.fn.run(*args, **{**kwargs, **config.all_kwargs()})
            end.record()
            events[side].append((start, end))
        torch.cuda.synchronize()
    first, second = (statistics.median(a.elapsed_time(b) for a, b in each) for each in events)
    return first / second


def child(operation, mode, folder):
    import torch

    if mode not in ("stock", CHOICES):
        import triton_graft_tune

        triton_graft_tune.extension.configure(background=mode == "background")
    step = make_step(operation)
    tuners, cache = follow_tuners(), Path(os.environ["TRITON_CACHE_DIR"])
    before = len(list(cache.glob("*/*.cubin")))
    start = time.perf_counter()
    results = step()
    report = {"seconds": time.perf_counter() - start}
    report["compiled"] = len(list(cache.glob("*/*.cubin"))) - before
    torch.save(results, folder / f"{mode}.pt")
    if mode == "background":
        triton_graft_tune.wait()
        step()
        report["settled"] = time.perf_counter() - start
    if mode == "default":
        chosen = {name: str(each[3]) for name, each in tuners.items()}
        (folder / "chosen.json").write_text(json.dumps(chosen))
    if mode in ("stock", CHOICES) and (folder / "chosen.json").exists():
        report["slowdowns"] = {}
        for name, text in json.loads((folder / "chosen.json").read_text()).items():
            tuner, args, kwargs, theirs = tuners[name]
            ours = next(each for each in tuner.configs if str(each) == text)
            report["slowdowns"][name] = round(slowdown(tuner, args, kwargs, ours, theirs), 3)
    (folder / f"{mode}.json").write_text(json.dumps(report))


def session_memory(session):
    """In bytes, counting each page that processes share once."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            if os.getsid(int(process.name)) == session:
                words = (process / "smaps_rollup").read_text().split("\nPss:")[1].split()
                total += int(words[0]) * 1024
    return total


def run(operation, mode, folder):
    def with_cache(name):
        return {**os.environ, "TRITON_CACHE_DIR": str(folder / name)}

    if mode == "imported":
        for cache, action in ("default", "export"), ("imported", "import"):
            command = [sys.executable, "-m", "triton_graft", "cache", action, folder / "cache.zip"]
            subprocess.run(command, env=with_cache(cache), check=True)
    command = [sys.executable, __file__, operation, "--modes", mode, "--child", folder]
    environment = with_cache("default" if mode == CHOICES else mode)
    process, peak = subprocess.Popen(command, env=environment, start_new_session=True), 0
    while process.poll() is None:
        peak = max(peak, session_memory(process.pid))
        time.sleep(0.25)
    if process.returncode:
        sys.exit(f"the step failed in the mode {mode}")
    return {**json.loads((folder / f"{mode}.json").read_text()), "peak GiB": peak / 2**30}


def largest_difference(folder, mode):
    """From stock Triton's output and gradients, relative to their largest element."""
    import torch

    ours, theirs = (torch.load(folder / f"{it}.pt", map_location="cpu") for it in (mode, "stock"))
    return max(((a - b).abs().max() / b.abs().max()).item() for a, b in zip(ours, theirs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operation", choices=["delta_rule", "gla"])
    parser.add_argument("--modes", nargs="+", choices=[*MODES, CHOICES], default=MODES)
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        child(options.operation, options.modes[0], options.child)
        return
    with tempfile.TemporaryDirectory() as name:
        reports = {}
        for mode in options.modes:
            reports[mode] = run(options.operation, mode, Path(name))
            print(mode, reports[mode], flush=True)
        for mode, report in reports.items():
            if "stock" in reports and mode != "stock":
                sooner = reports["stock"]["seconds"] / report["seconds"]
                difference = largest_difference(Path(name), mode)
                print(f"{mode}: {sooner:.1f}x sooner; results differ by {difference:.1e}")


if __name__ == "__main__":
    main()
