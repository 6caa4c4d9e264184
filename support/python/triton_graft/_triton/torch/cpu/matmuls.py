"""Takes matrix products from PyTorch's libraries where a kernel is known to be quicker."""

import functools
from typing import Any

import torch
import triton
from torch._inductor import config, lowering
from torch._inductor.kernel.mm_common import mm_args
from torch._inductor.select_algorithm import SymbolicGridFn, TritonTemplate
from torch._inductor.virtualized import V

from ...._patch import Patch
from . import back_end
from .graph import is_ours, size_of, wanted_programs
from .operators import FLOATS, lower_with

aten = torch.ops.aten


#: In multiplications. A smaller product takes longer to compile than it is likely to save.
_LEAST_WORK = 1 << 22
_BLOCKS = (128, 128), (64, 128), (128, 64), (64, 64), (32, 64), (16, 64)
_DEPTH = 32

_SOURCE = """
{{def_kernel("A", "B")}}
    M = {{size("A", 0)}}
    N = {{size("B", 1)}}
    K = {{size("A", 1)}}
    column_blocks = (N + BLOCK_N - 1) // BLOCK_N
    program = tl.program_id(0).to(INDEX_DTYPE)
    rows = (program // column_blocks * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    columns = (program % column_blocks * BLOCK_N + tl.arange(0, BLOCK_N))[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        depth = start + tl.arange(0, BLOCK_K).to(INDEX_DTYPE)
        a = A + rows * {{stride("A", 0)}} + depth[None, :] * {{stride("A", 1)}}
        b = B + depth[:, None] * {{stride("B", 0)}} + columns * {{stride("B", 1)}}
        left = tl.load(a, (rows < M) & (depth[None, :] < K), 0.0)
        right = tl.load(b, (depth[:, None] < K) & (columns < N), 0.0)
        total = tl.dot(left, right, total)
    mask = (rows < M) & (columns < N)
    {{store_output(("rows", "columns"), "total", "mask", val_shape=("BLOCK_M", "BLOCK_N"))}}
"""


@SymbolicGridFn
def _grid(m: Any, n: Any, meta: dict[str, int], *, cdiv: Any) -> tuple[Any, int, int]:
    return cdiv(m, meta["BLOCK_M"]) * cdiv(n, meta["BLOCK_N"]), 1, 1


@functools.cache
def _template() -> Any:
    return TritonTemplate("graft_mm", _grid, _SOURCE)


def _choose_blocks(m: int, n: int) -> tuple[int, int] | None:
    """The largest that give every thread work. The library can also divide the depth."""
    for rows, columns in _BLOCKS:
        is_full = 4 * m > 3 * rows and 4 * n > 3 * columns
        if is_full and 2 * triton.cdiv(m, rows) * triton.cdiv(n, columns) >= wanted_programs():
            return rows, columns
    return None


def _matrix_times_matrix(left: Any, right: Any, blocks: tuple[int, int]) -> Any:
    *_, layout, left, right = mm_args(left, right)
    sizes = {"BLOCK_M": blocks[0], "BLOCK_N": blocks[1], "BLOCK_K": _DEPTH}
    return _template().generate((left, right), layout, 1, 4, **sizes).output_node()


def _row_times_matrix(row: Any, matrix: Any) -> Any:
    """As a reduction in fp32, which shares a kernel with the operators around it."""
    for operand in (row, matrix):
        operand.realize()
    row, matrix = (lowering.to_dtype(each, torch.float32) for each in (row, matrix))
    return lowering.sum_(lowering.mul(row, lowering.permute(matrix, [1, 0])), [1])


def _product(left: Any, right: Any) -> Any:
    """In fp32, or None if it is left to the library."""
    dtype, sizes = left.get_dtype(), V.graph.sizevars
    if not is_ours(left.get_device()) or dtype not in FLOATS or dtype != right.get_dtype():
        return None
    if config.max_autotune or config.max_autotune_gemm:
        return None
    (m, k), n = left.get_size(), right.get_size()[1]
    if not all(sizes.statically_known_gt(size, 0) for size in (m, n, k)):
        return None
    if sizes.statically_known_equals(m, 1):
        return lowering.unsqueeze(_row_times_matrix(left, right), 0)
    is_large = size_of(m * n * k) >= _LEAST_WORK
    # At a lower precision, oneDNN multiplies in bf16.
    is_exact = torch.backends.mkldnn.matmul.fp32_precision != "bf16"
    is_slow = torch.backends.mkl.is_available() and back_end.target.beats_mkl()
    if dtype == torch.float32 and is_large and is_exact and is_slow:
        if blocks := _choose_blocks(size_of(m), size_of(n)):
            return _matrix_times_matrix(left, right, blocks)
    return None


def _mm(usual: Any, left: Any, right: Any, *args: Any, **kwargs: Any) -> Any:
    if args or kwargs or (product := _product(left, right)) is None:
        return usual(left, right, *args, **kwargs)
    return lowering.to_dtype(product, left.get_dtype())


def _addmm(usual: Any, bias: Any, left: Any, right: Any, **kwargs: Any) -> Any:
    if any(value != 1 for value in kwargs.values()) or (product := _product(left, right)) is None:
        return usual(bias, left, right, **kwargs)
    return lowering.to_dtype(lowering.add(product, bias), left.get_dtype())


def install(patch: Patch) -> None:
    lower_with(patch, aten.mm.default, _mm)
    lower_with(patch, aten.addmm.default, _addmm)
