"""What the parts ask about the graph that Inductor is compiling."""

from typing import Any

from torch._inductor import config
from torch._inductor.virtualized import V

from . import back_end

#: A package may run on more cores than built it.
_FEWEST_THREADS = 8


def is_ours(device: Any) -> bool:
    """Whether Inductor writes Triton kernels for this device, and it is the CPU."""
    return config.cpu_backend == "triton" and getattr(device, "type", None) == "cpu"


def is_writing_ours() -> bool:
    return is_ours(getattr(V.graph, "current_device", None))


def is_on_cpu(graph: Any) -> bool:
    """Whether it uses no other device."""
    return bool(graph.device_types <= {"cpu", "meta"})


def wanted_programs() -> int:
    """How many keep every thread busy, though some finish early."""
    return 2 * max(back_end.target.thread_count(), _FEWEST_THREADS)


def size_of(expression: Any) -> int:
    """Its value for the example inputs, or a guess if it depends on data."""
    sizes = V.graph.sizevars
    hint = getattr(sizes, "optimization_hint", None) or sizes.size_hint
    return int(hint(expression, fallback=config.unbacked_symint_fallback))
