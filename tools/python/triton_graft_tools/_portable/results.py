"""Tasks that run a recorded launch in an environment, for `graft compare`."""

from typing import Any

import numpy as np

from . import kernels, outlines, passes, replay
from .trace import Record, Trace, digest

_REPEATS = 3


def _prepare(trace: str, launch: str, **options: Any) -> tuple[Any, Record, list[Any]]:
    opened = Trace(trace)
    record = opened.read("launches", launch)
    compiled = kernels.build(opened, opened.read("kernels", record["kernel"]), None, **options)
    if "int_to_ptr" in compiled.asm.get("ttir", ""):
        raise ValueError("it may use memory that was not recorded")
    return compiled, record, [opened.buffer(each["before"]) for each in record["buffers"]]


def run(trace: str, launch: str, on_gpu: bool, keep: str = "") -> Record:
    """The distinct `outcomes` of a few runs. The last is saved as `keep`, if given."""
    compiled, record, before = _prepare(
        trace, launch, **({} if on_gpu else {"enable_fp_fusion": False})
    )
    memory = replay.DeviceMemory if on_gpu else replay.HostMemory
    outcomes = set()
    for _ in range(_REPEATS if on_gpu else 1):
        after = replay.run(compiled, record, memory(record, before))
        outcomes.add(digest([digest(each) for each in after]))
    if keep:
        np.savez(keep, *after)
    return {"outcomes": sorted(outcomes)}


def run_closely(trace: str, launch: str, on_gpu: bool, without: str = "", keep: str = "") -> Record:
    """As `run`, less one pass. It also gives the kernel's `outlines` and the `passes` that ran.

    This changes Triton for good, and needs TRITON_ALWAYS_COMPILE.
    """
    seen: Record = {"outlines": [], "passes": []}
    outlines.watch(lambda function, outline: seen["outlines"].append(outline))
    passes.watch(seen["passes"].append, without)
    return {**run(trace, launch, on_gpu, keep), **seen}


def time(trace: str, launch: str, attempt: int) -> Record:
    return replay.time_on_gpu(*_prepare(trace, launch))
