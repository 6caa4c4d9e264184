"""Times the kernels that `record_models.py` recorded, with and without the extensions, on a GPU.

Each kernel goes through Inductor's own launcher. It runs on random data, with a cold L2 cache, and
its fastest configuration counts. Workers compile side by side, and then take turns to time.
"""

import argparse
import functools
import json
import math
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from timing import MODES, device_times, switched_to, warm_up_profiler

WORKERS = min(len(os.sched_getaffinity(0)), 16)


def make_arguments(launch):
    import torch

    torch.manual_seed(0)
    storages, arguments = {}, []
    for each in launch["arguments"]:
        if isinstance(each, dict):
            dtype = getattr(torch, each["dtype"])
            if each["storage"] not in storages:
                data = torch.empty(each["bytes"] // dtype.itemsize, dtype=dtype, device="cuda")
                least, most = each["limits"] or (0.5, 1.5)
                if dtype.is_floating_point:
                    data.uniform_(least, most)
                else:
                    data.random_(least, min(most + 1, 2**63 - 1))
                storages[each["storage"]] = data
            each = storages[each["storage"]].view(dtype).as_strided(*each["view"])
        arguments.append(each)
    return arguments, list(storages.values())


def compile_kernel(launch, mode, arguments):
    """Its launchers, and the seconds until each has run once."""
    import torch
    from torch._inductor.async_compile import AsyncCompile
    from torch.utils._triton import triton_hash_with_backend

    with switched_to(mode):
        # By this hash, a kernel's source says which extensions it is for.
        source = re.sub(r"(?<=backend_hash': ')\w+", triton_hash_with_backend(), launch["source"])
        start = time.perf_counter()
        tuner = AsyncCompile().triton(launch["name"], source, "cuda")
        for launcher in tuner.launchers:
            launcher(*arguments, stream=torch.cuda.current_stream().cuda_stream)
        return tuner.launchers, time.perf_counter() - start


def difference(ours, theirs):
    """The largest, relative to the largest element."""
    import torch

    found = [0.0]
    for a, b in zip(ours, theirs):
        if not torch.equal(a, b):
            a, b = a.float().nan_to_num(0, 0, 0), b.float().nan_to_num(0, 0, 0)
            found.append(float((a - b).abs().max() / b.abs().max()))
    return max(found)


def prepare(launch, modes):
    launchers, expected = {}, None
    launch.update(seconds={}, differs={}, microseconds={})
    for mode in modes:
        arguments, _ = make_arguments(launch)
        launchers[mode], launch["seconds"][mode] = compile_kernel(launch, mode, arguments)
        arguments, storages = make_arguments(launch)
        launchers[mode][0](*arguments, stream=0)
        expected = expected or storages
        launch["differs"][mode] = difference(storages, expected)
    return launchers


def measure(launches, launchers):
    def calls():
        for index, launch in enumerate(launches):
            arguments, _ = make_arguments(launch)
            yield {
                (index, mode, config): functools.partial(launcher, *arguments, stream=0)
                for mode, each in launchers[index].items()
                for config, launcher in enumerate(each)
            }

    for (index, mode, _), kernels in device_times(calls()).items():
        best = launches[index]["microseconds"]
        best[mode] = min(best.get(mode, math.inf), sum(kernels.values()))


def work(jobs, modes, compiled, turn, results):
    launches, launchers, measured = [], [], None
    try:
        try:
            for launch in iter(jobs.get, None):
                launchers.append(prepare(launch, modes))
                launches.append(launch)
            warm_up_profiler()
        finally:
            compiled.wait()
        with turn:
            measure(launches, launchers)
        measured = [{**each, "source": None} for each in launches]
    finally:
        results.put(measured)


def count_bytes(launch):
    """As if the kernel moved each of its tensors once."""
    sizes = {"bool": 1, "int8": 1, "bfloat16": 2, "int64": 8}
    tensors = [each for each in launch["arguments"] if isinstance(each, dict)]
    return sum(math.prod(each["view"][0]) * sizes.get(each["dtype"], 4) for each in tensors)


def report(launches, modes):
    def total(model, mode, what="microseconds"):
        own = [each for each in launches if each["model"] == model]
        return sum(it[what][mode] * (it["count"] if what == "microseconds" else 1) for it in own)

    models = sorted({each["model"] for each in launches})
    for model in models:
        gains = [f"{it} {total(model, 'stock') / total(model, it):.3f}x" for it in modes[1:]]
        compiling = total(model, "both", "seconds") / total(model, "stock", "seconds")
        print(f"{model:16}{total(model, 'stock'):7.0f} µs ", *gains, f"compile {compiling:.2f}x")
    for shapes in "static", "dynamic":
        own = [each for each in models if each.endswith(shapes)]
        for mode in modes[1:] if own else ():
            gain = statistics.geometric_mean(total(it, "stock") / total(it, mode) for it in own)
            print(f"{shapes} shapes, {mode}: {gain:.3f}x")
    for model in models:
        if (static := model.replace("dynamic", "static")) != model and static in models:
            ratios = [f"{it} {total(model, it) / total(static, it):.3f}" for it in modes]
            print(f"{model} over static:", *ratios)
    for title, ratio in {
        "time": lambda it: it["microseconds"]["both"] / it["microseconds"]["stock"],
        "compile time": lambda it: it["seconds"]["both"] / it["seconds"]["stock"],
        "difference": lambda it: it["differs"]["both"],
    }.items():
        print(f"greatest {title}:", [f"{it:.3g}" for it in sorted(map(ratio, launches))[-8:]])
    print("the longest kernels, with the TB/s of each mode:")
    for each in sorted(launches, key=lambda it: -it["count"] * it["microseconds"]["stock"])[:12]:
        speeds = [f"{count_bytes(each) / each['microseconds'][it] / 1e6:.2f}" for it in modes]
        print(
            f"{each['model']:16}{each['microseconds']['stock']:5.0f} µs", *speeds, each["name"][:60]
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=["split", "both"])
    parser.add_argument("--least-bytes", type=int, default=0, help="leave out smaller kernels")
    parser.add_argument("--output", type=Path, help="for each kernel's figures, as JSON")
    options = parser.parse_args()
    modes = ["stock", *options.modes]
    cache = tempfile.TemporaryDirectory()
    os.environ.update(
        TORCHINDUCTOR_CACHE_DIR=cache.name,
        TRITON_CACHE_DIR=cache.name,
        TORCHINDUCTOR_COMPILE_THREADS="1",
    )
    context = multiprocessing.get_context("spawn")
    jobs, results = context.Queue(), context.Queue()
    for path in sorted(options.folder.glob("*.json")):
        for index, launch in enumerate(json.loads(path.read_text())):
            if count_bytes(launch) >= options.least_bytes:
                jobs.put({**launch, "model": path.stem, "index": index})
    shared = jobs, modes, context.Barrier(WORKERS), context.Lock(), results
    for _ in range(WORKERS):
        jobs.put(None)
        context.Process(target=work, args=shared, daemon=True).start()
    shares = [results.get() for _ in range(WORKERS)]
    launches = [each for share in shares for each in share or ()]
    if options.output:
        options.output.write_text(json.dumps(launches))
    if None in shares:
        sys.exit("a worker failed")
    report(launches, modes)


if __name__ == "__main__":
    main()
