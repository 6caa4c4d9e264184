"""Chooses the block sizes of Inductor's own kernels.

Inductor's candidates are a GPU's, and it times several. Here a block is a loop, which is quick if
it is long in the direction in which memory is contiguous. That direction is known from the
kernel's addresses, so one choice is enough.
"""

import contextvars
import dataclasses
import math
from typing import Any

from torch._inductor.codegen.triton import TritonKernel
from torch._inductor.runtime.hints import TRITON_MAX_BLOCK
from torch._inductor.virtualized import V

from ...._patch import Patch
from .graph import is_writing_ours, size_of, wanted_programs

#: In elements. A program of the least size costs about as much to start as to run.
_PROGRAM_SIZES = 256, 8192
#: Each side of a block that is read in one direction and written in another.
_TRANSPOSED = 32
#: The partial results of a reduction along memory, which stay in registers.
LANES = 128
#: The block of a reduction across memory.
ROWS = 8
FEWEST_COLUMNS, _MOST_COLUMNS = 64, 512
_VECTOR = 16

_blocks: contextvars.ContextVar[dict[str, int] | None] = contextvars.ContextVar(
    "blocks", default=None
)


@dataclasses.dataclass
class Axis:
    name: str
    size: int
    #: Addresses are evenly spaced for this long.
    run: int
    is_reduced: bool
    #: How many of the elements that the kernel moves are contiguous along this axis.
    contiguous: int = 0
    block: int = 1

    def fit(self, most: int) -> None:
        """Takes the largest block, up to `most`, that leaves few lanes idle."""
        limit = TRITON_MAX_BLOCK.get(self.name.removesuffix("BLOCK"), 1024)
        block = min(_floor(most), limit, _floor(2 * self.size - 1))
        while block > _VECTOR and -self.size % block > self.size // 4:
            block //= 2
        self.block = block


def _floor(number: int) -> int:
    """The power of two below, or 1."""
    return 1 << max(number, 1).bit_length() - 1


def _axes_of(kernel: Any) -> list[Axis]:
    trees = [
        tree for tree in kernel.range_trees if kernel.inside_reduction or not tree.is_reduction
    ]
    sizes = [max(size_of(tree.numel), 1) for tree in trees]
    axes = [
        Axis(f"{tree.prefix.upper()}BLOCK", size, size, tree.is_reduction)
        for tree, size in zip(trees, sizes, strict=True)
    ]
    entries = kernel.range_tree_nodes
    for index in vars(kernel).get("_graft_indices", ()):
        symbols = [symbol for symbol in index.free_symbols if symbol in entries]
        strides = dict(zip(symbols, V.graph.sizevars.stride_hints(index, symbols), strict=True))
        moved = math.prod(size_of(entries[symbol].length) for symbol in symbols)
        for tree, axis in zip(trees, axes, strict=True):
            first = [it for it in symbols if entries[it].root is tree and entries[it].divisor == 1]
            if abs(sum(strides[symbol] for symbol in first)) == 1:
                axis.contiguous += moved
                axis.run = min(axis.run, *(size_of(entries[symbol].length) for symbol in first))
    return axes


def _choose(axes: list[Axis], is_persistent: bool) -> None:
    least, most = _PROGRAM_SIZES
    total = math.prod(axis.size for axis in axes)
    budget = min(max(total // (2 * wanted_programs()), least), most)
    # Among equals the last axis wins, which is the one that vectors lie along by default.
    main, *others = sorted(axes, key=lambda axis: axis.contiguous)[::-1]
    kept = [axis for axis in (main, *others) if not axis.is_reduced]
    reduced = [axis for axis in (main, *others) if axis.is_reduced]
    whole = math.prod(axis.size for axis in reduced) if is_persistent else 1
    if not reduced:
        if others and 8 * others[0].contiguous > main.contiguous:
            others[0].fit(_TRANSPOSED)
            main.fit(2 * _TRANSPOSED)
            kept = others[1:]
            budget //= main.block * others[0].block
    elif main.is_reduced:
        main.fit(LANES)
        budget = budget // whole if is_persistent else 1
        if others and not others[0].is_reduced and 2 * others[0].contiguous > main.contiguous:
            budget = max(budget, _VECTOR)
    else:
        programs = math.prod(axis.size for axis in kept) // wanted_programs()
        limits = max(main.run, _VECTOR), max(programs, FEWEST_COLUMNS), max(most // whole, _VECTOR)
        main.fit(min(_MOST_COLUMNS, *limits))
        reduced[0].fit(ROWS)
        kept = []
    for axis in kept:
        axis.fit(budget)
        budget //= axis.block


def blocks_of_kernel() -> dict[str, int] | None:
    """For the kernel whose source is being written, if it is a plain loop or reduction."""
    return _blocks.get()


def _write_kernel(stock: Any, kernel: Any, *args: Any, **kwargs: Any) -> Any:
    blocks = None
    if type(kernel) is TritonKernel and is_writing_ours() and not _has_own_blocks(kernel):
        axes = _axes_of(kernel)
        _choose(axes, kernel.persistent_reduction)
        is_whole = kernel.persistent_reduction
        blocks = {axis.name: axis.block for axis in axes if not (axis.is_reduced and is_whole)}
    token = _blocks.set(blocks)
    try:
        return stock(kernel, *args, **kwargs)
    finally:
        _blocks.reset(token)


def _has_own_blocks(kernel: Any) -> bool:
    kinds = (
        "fixed_config",
        "no_x_dim",
        "cooperative_reduction",
        "mix_order_reduction",
        "is_native_matmul",
        "tma_min_block_sizes",
        "min_xblock",
        "min_rblock",
    )
    return any(getattr(kernel, kind, None) for kind in kinds)


def _note_access(stock: Any, kernel: Any, name: str, index: Any, *args: Any, **kwargs: Any) -> Any:
    if is_writing_ours():
        vars(kernel).setdefault("_graft_indices", []).append(index)
    return stock(kernel, name, index, *args, **kwargs)


def install(patch: Patch) -> None:
    patch.wrap(TritonKernel, "codegen_kernel", _write_kernel)
    for access in ("load", "store"):
        patch.wrap(TritonKernel, access, _note_access)
