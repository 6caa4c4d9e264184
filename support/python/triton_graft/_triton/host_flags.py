"""What the host is told of the installed Triton, and of a kernel's launch."""

from collections.abc import Iterator
from typing import Any

from .._model import facts
from .._model.parameters import Leaf
from .._model.progress import Progress
from . import spelling


def argument_counts(leaves: list[Leaf], total: int) -> list[int]:
    """How many of the IR's arguments each parameter has; nothing if that cannot be told."""
    ranks = [leaf.parameter.descriptor_rank for leaf in leaves]
    # A descriptor brings a size and a stride for each dimension.
    counts = [1 + 2 * rank for rank in ranks]
    if sum(counts) == total:
        return counts
    # Lowered to a pointer, it has them twice, and as many flags as the release gives each.
    surplus, descriptors = total - sum(counts) - 2 * sum(ranks), sum(map(bool, ranks))
    if not descriptors or surplus < 0 or surplus % descriptors:
        return []
    return [1 + 4 * rank + surplus // descriptors if rank else 1 for rank in ranks]


def _facts(progress: Progress, module: Any) -> Iterator[str]:
    job, hidden = progress.job, progress.metadata.get("graft", {}).get("hidden", ())
    total = module.get_function(progress.kernel).get_num_args() - len(hidden)
    counts = argument_counts(job.leaves, total)
    for index, (_, bits, code) in enumerate(zip(counts, job.asked_bits, job.facts.codes)):
        place = f"--fact={sum(counts[:index])}:{index}"
        if bits & facts.DIVISIBILITY:
            yield f"{place}:divisibility:{code & facts.DIVISIBILITY}"
        if bits & facts.LARGE:
            yield f"{place}:large:{int(bool(code & facts.LARGE))}"


def for_module(progress: Progress, module: Any) -> list[str]:
    return [spelling.export_flag(), *(_facts(progress, module) if progress.job.leaves else ())]
