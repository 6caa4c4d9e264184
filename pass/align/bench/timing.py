"""What the benchmarks share: the modes that they compare, and the times of kernels on a GPU."""

import contextlib
import statistics

#: The extensions that are on, and align's options.
MODES = {
    "stock": ((), {}),
    "split": (("split",), {}),
    "both": (("split", "align"), {}),
    "reorder": (("split", "align"), {"reorder": True}),
    "always": (("split", "align"), {"always": True}),
}
DEFAULTS = {"reorder": False, "always": False}
LAUNCHES = 7


@contextlib.contextmanager
def switched_to(mode):
    import triton_graft
    import triton_graft_align
    import triton_graft_split  # noqa: F401

    on, options = MODES[mode]
    triton_graft_align.extension.configure(**DEFAULTS | options)
    with contextlib.ExitStack() as stack:
        for name in {"split", "align"} - set(on):
            stack.enter_context(triton_graft.disabled(name))
        yield


def profiler():
    import torch

    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])


def warm_up_profiler():
    import torch

    with profiler():
        torch.cuda.synchronize()


def device_times(rivalries):
    """For each key of each dict of calls, the median microseconds of each Triton kernel it runs.

    The calls of a dict take turns, each after a read that empties the L2 cache. The times are the
    profiler's, so a slow host does not add to them.
    """
    import torch

    filler, order = torch.zeros(2**25, device="cuda"), []
    with profiler() as profile:
        for calls in rivalries:
            for key, call in [*calls.items()] * LAUNCHES:
                filler.sum()
                torch.cuda._sleep(1)  # Its kernel marks where a call begins.
                call()
                order.append(key)
        torch.cuda.synchronize()
    events = [
        it for it in profile.profiler.kineto_results.events() if it.device_type().name == "CUDA"
    ]
    runs = []
    for event in sorted(events, key=lambda it: it.start_ns()):
        if "spin_kernel" in event.name():
            runs.append({})
        elif runs and event.name().isidentifier():  # Those of C++ have signatures.
            runs[-1][event.name()] = runs[-1].get(event.name(), 0) + event.duration_ns() / 1000
    samples = {}
    for key, run in zip(order, runs, strict=True):
        for name, time in run.items():
            samples.setdefault(key, {}).setdefault(name, []).append(time)
    return {
        key: {name: statistics.median(each) for name, each in kernels.items()}
        for key, kernels in samples.items()
    }
