"""What the pretended card says about itself."""

import functools
import os
import re
import uuid
from types import SimpleNamespace

from triton_graft import GraftError, cards, system

from .. import _launcher

NAME = "Graft CPU"
VARIABLE = "GRAFT_CUDA_CAPABILITY"
_MEMORY = "GRAFT_CUDA_MEMORY"
# An A100's: bf16 is there, and no library reaches for Hopper's special instructions.
_DEFAULT = 80
#: For each capability, a multiprocessor's threads.
CAPABILITIES = {70: 2048, 75: 1024, 80: 2048, 86: 1536, 89: 1536, 90: 2048, 100: 2048, 120: 1536}


def capability() -> int:
    text = os.environ.get(VARIABLE, "").strip() or str(_DEFAULT)
    for known in CAPABILITIES:
        if text in (str(known), f"{known // 10}.{known % 10}"):
            return known
    raise GraftError(f"{VARIABLE} is {text!r}; choose from {', '.join(map(str, CAPABILITIES))}")


@functools.cache
def total_memory() -> int:
    """By default it leaves a quarter of what is free to the host's tensors and the compilers."""
    if not (text := os.environ.get(_MEMORY, "").strip()):
        return system.free_memory() * 3 // 4 >> 20 << 20
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", text):
        raise GraftError(f"{_MEMORY} is {text!r}; give a number of GiB, such as 16 or 0.5")
    return int(float(text) * 2**30)


class Properties(SimpleNamespace):
    """In the place of `torch.cuda._CudaDeviceProperties`, which Dynamo takes for a constant."""


def properties(device: object = None) -> Properties:
    """As `torch.cuda.get_device_properties` gives them."""
    major, minor = divmod(capability(), 10)
    shared, threads = cards.shared_memory(capability()) or 0, CAPABILITIES[capability()]
    return Properties(
        name=NAME,
        gcnArchName=NAME,
        major=major,
        minor=minor,
        multi_processor_count=_launcher.thread_count(),
        max_threads_per_multi_processor=threads,
        max_threads_per_block=1024,
        regs_per_multiprocessor=65536,
        shared_memory_per_block=48 * 1024,
        shared_memory_per_block_optin=shared,
        # From Ampere on, the driver keeps one KiB for itself.
        shared_memory_per_multiprocessor=shared + 1024 * (major >= 8),
        total_memory=total_memory(),
        warp_size=32,
        # Benchmarks clear this much before each run.
        L2_cache_size=1024 * 1024,
        clock_rate=1_000_000,
        memory_clock_rate=1_000_000,
        memory_bus_width=64,
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid=uuid.UUID(int=0),
        pci_bus_id=0,
        pci_device_id=0,
        pci_domain_id=0,
        xcc_count=None,
    )
