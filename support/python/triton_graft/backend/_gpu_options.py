"""Launch options that tune a kernel for a GPU. Other back ends accept and ignore them."""

import dataclasses
import functools

from triton.backends import backends

# Kernels pass these whether or not the installed release still knows them.
_TUNING = (
    "instruction_sched_variant",
    "kpack",
    "launch_pdl",
    "matrix_instr_nonkdim",
    "maxnreg",
    "num_buffers_warp_spec",
    "num_consumer_groups",
    "num_ctas",
    "num_stages",
    "num_warps",
    "reg_dec_producer",
    "reg_inc_consumer",
    "schedule_hint",
    "waves_per_eu",
)


def is_tuning(name: str) -> bool:
    """Whether the option changes only how fast a GPU runs the kernel."""
    return name in _TUNING


@functools.cache
def names() -> tuple[str, ...]:
    """Every option of the installed release's GPU back ends."""
    found = set(_TUNING)
    for backend, class_name in (("nvidia", "CUDAOptions"), ("amd", "HIPOptions")):
        if backend in backends:
            # On 3.3 the registered class comes from a module that cannot be imported.
            options = backends[backend].compiler.parse_options.__globals__.get(class_name)
            if options is not None:
                found.update(field.name for field in dataclasses.fields(options))
    return tuple(sorted(found))
