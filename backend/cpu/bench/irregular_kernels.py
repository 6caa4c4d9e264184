"""Kernels whose addresses come from data or from a flat index, written as for a GPU."""

import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from case import CASES, Case, case


@triton.jit
def index_add_kernel(ids_ptr, x_ptr, table_ptr, n, width, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    j = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    ids = tl.load(ids_ptr + i, mask=i < n, other=0)
    mask = (i < n) & (j < width)
    tl.atomic_add(table_ptr + ids * width + j, tl.load(x_ptr + i * width + j, mask=mask), mask=mask)


def index_add(dtype, tolerance, width, rows, scale):
    def ours(ids, x):
        table = torch.zeros(50_000, width, dtype=dtype)
        grid = (triton.cdiv(len(ids), rows), triton.cdiv(width, 128))
        index_add_kernel[grid](ids, x, table, *x.shape, ROWS=rows, BLOCK=128)
        return table

    def eager(ids, x):
        return torch.zeros(50_000, width, dtype=dtype).index_add_(0, ids, x)

    ids = torch.randint(50_000, (int(100_003 * scale),))
    return Case(ours, eager, (ids, torch.randn(len(ids), width).to(dtype)), tolerance)


CASES["index_add"] = functools.partial(index_add, torch.float32, 1e-4, 120, 1)
CASES["index_add_bf16"] = functools.partial(index_add, torch.bfloat16, 2e-2, 200, 16)


@triton.jit
def scatter_kernel(ids_ptr, x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    ids = tl.load(ids_ptr + i, mask=i < n, other=0)
    tl.atomic_add(out_ptr + ids, tl.load(x_ptr + i, mask=i < n), mask=i < n)


@case
def scatter_add(scale):
    def ours(ids, x):
        out = torch.zeros(1_000_000)
        scatter_kernel[(triton.cdiv(len(x), 1024),)](ids, x, out, len(x), BLOCK=1024)
        return out

    ids = torch.randint(1_000_000, (int(3_000_017 * scale),))
    inputs = ids, torch.randn(len(ids))
    return Case(ours, lambda ids, x: torch.zeros(1_000_000).scatter_add_(0, ids, x), inputs)


@triton.jit
def permute_kernel(x_ptr, out_ptr, n, n1, n2, n3, s0, s1, s2, s3, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    i3, i2, i1, i0 = i % n3, i // n3 % n2, i // (n3 * n2) % n1, i // (n3 * n2 * n1)
    x = tl.load(x_ptr + i0 * s0 + i1 * s1 + i2 * s2 + i3 * s3, mask=i < n)
    tl.store(out_ptr + i, x, mask=i < n)


def permute(shape, order, scale):
    def ours(x):
        view = x.permute(order)
        out, n = torch.empty(view.shape), x.numel()
        grid = (triton.cdiv(n, 1024),)
        permute_kernel[grid](view, out, n, *view.shape[1:], *view.stride(), BLOCK=1024)
        return out

    x = torch.randn(int(shape[0] * scale), *shape[1:])
    return Case(ours, lambda x: x.permute(order).contiguous(), (x,), tolerance=0)


CASES["permute_heads"] = functools.partial(permute, (32, 12, 500, 24), (0, 2, 1, 3))
CASES["permute_channels"] = functools.partial(permute, (64, 20, 57, 57), (0, 2, 3, 1))


@triton.jit
def pad_kernel(x_ptr, out_ptr, n, SIDE: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    column, row = i % (SIDE + 2) - 1, i // (SIDE + 2) % (SIDE + 2) - 1
    image = i // ((SIDE + 2) * (SIDE + 2))
    inside = (column >= 0) & (column < SIDE) & (row >= 0) & (row < SIDE) & (i < n)
    x = tl.load(x_ptr + (image * SIDE + row) * SIDE + column, mask=inside, other=0)
    tl.store(out_ptr + i, x, mask=i < n)


@case
def pad(scale):
    def ours(x):
        out = torch.empty(len(x), 30, 30)
        pad_kernel[(triton.cdiv(out.numel(), 1024),)](x, out, out.numel(), SIDE=28, BLOCK=1024)
        return out

    x = torch.randn(int(5001 * scale), 28, 28)
    return Case(ours, lambda x: F.pad(x, (1, 1, 1, 1)), (x,), tolerance=0)


@triton.jit
def embedding_bag_kernel(ids_ptr, offsets_ptr, table_ptr, out_ptr, width, BLOCK: tl.constexpr):
    bag, j = tl.program_id(0), tl.arange(0, BLOCK)
    total = tl.zeros([BLOCK], tl.float32)
    for k in range(tl.load(offsets_ptr + bag), tl.load(offsets_ptr + bag + 1)):
        total += tl.load(table_ptr + tl.load(ids_ptr + k) * width + j, mask=j < width, other=0)
    tl.store(out_ptr + bag * width + j, total, mask=j < width)


@case
def embedding_bag(scale):
    def ours(ids, offsets, table):
        out = torch.empty(len(offsets) - 1, table.shape[1])
        embedding_bag_kernel[(len(out),)](ids, offsets, table, out, table.shape[1], BLOCK=128)
        return out

    def eager(ids, offsets, table):
        return F.embedding_bag(ids, table, offsets, mode="sum", include_last_offset=True)

    offsets = F.pad(torch.randint(1, 60, (int(8001 * scale),)).cumsum(0), (1, 0))
    ids = torch.randint(200_000, (int(offsets[-1]),))
    return Case(ours, eager, (ids, offsets, torch.randn(200_000, 100)))
