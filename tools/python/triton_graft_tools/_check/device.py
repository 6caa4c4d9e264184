"""Builds and runs a launch on the GPU, in a worker that may not survive it."""

from typing import Any

import triton_graft
from triton_graft import launches

from .._portable import kernels, replay, worker
from .._portable.trace import Record, digest
from .reference import Reference
from .steering import as_variant


def build(reference: Reference, variant: Record, target: Record) -> Any:
    with as_variant(variant, reference.kernel["extensions"]):
        options = variant.get("options", {})
        return kernels.build(reference.trace, reference.kernel, target, reference.text, **options)


def describe(compiled: Any) -> Record:
    """What a search for the culprit starts from."""
    binary = digest(compiled.asm.get("cubin") or compiled.asm["hsaco"])
    passes = triton_graft.kernel_data(compiled, "tools").get("passes", [])
    return {"binary": binary, "passes": passes}


def run(reference: Reference, compiled: Any) -> list[Any]:
    """If the launch itself fails, hangs or ends the process, the task's result is `on_device`."""
    if "tt.int_to_ptr" in compiled.asm.get("ttir", compiled.asm["ttgir"]):
        reference.require_valid_accesses()
    with triton_graft.disabled("cpu"), launches.unexamined():
        memory = replay.DeviceMemory(reference.launch, reference.before)
        launcher = compiled[tuple(reference.launch["grid"])]
        worker.note(on_device=True, **describe(compiled))
        launcher(*memory.arguments)
        contents = memory.contents()
        worker.note(on_device=False)
    return contents
