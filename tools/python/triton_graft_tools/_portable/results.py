"""Tasks that run a recorded launch in an environment, for `graft compare`."""

from typing import Any

import numpy as np

from . import kernels, replay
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


def time(trace: str, launch: str, attempt: int) -> Record:
    return replay.time_on_gpu(*_prepare(trace, launch))
