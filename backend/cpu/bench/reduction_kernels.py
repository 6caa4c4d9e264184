"""Kernels that reduce or scan, written as for a GPU."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from case import Case, case


def by_rows(kernel, x, *others):
    """One program for each row of `x`, with a block that holds the whole row."""
    rows, columns = x.shape
    kernel[(rows,)](x, *others, columns, BLOCK=triton.next_power_of_2(columns), num_warps=8)
    return others[-1]


@triton.jit
def softmax_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + j
    x = tl.load(x_ptr + at, mask=j < n, other=-float("inf"))
    e = tl.exp(x - tl.max(x, 0))
    tl.store(out_ptr + at, e / tl.sum(e, 0), mask=j < n)


@case
def softmax(scale):
    return Case(
        lambda x: by_rows(softmax_kernel, x, torch.empty_like(x)),
        lambda x: torch.softmax(x, 1),
        (torch.randn(int(4096 * scale), 1823),),
    )


@triton.jit
def rms_norm_kernel(x_ptr, w_ptr, out_ptr, n, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + j
    x = tl.load(x_ptr + at, mask=j < n, other=0).to(tl.float32)
    y = x * tl.rsqrt(tl.sum(x * x, 0) / n + 1e-6)
    tl.store(out_ptr + at, y * tl.load(w_ptr + j, mask=j < n), mask=j < n)


@case
def rms_norm_bf16(scale):
    return Case(
        lambda x, w: by_rows(rms_norm_kernel, x, w, torch.empty_like(x)),
        lambda x, w: F.rms_norm(x, w.shape, w, 1e-6),
        (torch.randn(int(2048 * scale), 5120).bfloat16(), torch.randn(5120).bfloat16()),
        tolerance=2e-2,
    )


@triton.jit
def layer_norm_kernel(x_ptr, w_ptr, b_ptr, out_ptr, n, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + j
    x = tl.load(x_ptr + at, mask=j < n, other=0)
    centred = tl.where(j < n, x - tl.sum(x, 0) / n, 0)
    y = centred * tl.rsqrt(tl.sum(centred * centred, 0) / n + 1e-5)
    w, b = tl.load(w_ptr + j, mask=j < n), tl.load(b_ptr + j, mask=j < n)
    tl.store(out_ptr + at, y * w + b, mask=j < n)


@case
def layer_norm(scale):
    return Case(
        lambda x, w, b: by_rows(layer_norm_kernel, x, w, b, torch.empty_like(x)),
        lambda x, w, b: F.layer_norm(x, w.shape, w, b),
        (torch.randn(int(3000 * scale), 3000), torch.randn(3000), torch.randn(3000)),
    )


@triton.jit
def layer_norm_backward_kernel(
    dy_ptr, x_ptr, w_ptr, mean_ptr, rstd_ptr, dx_ptr, dw_ptr, db_ptr, m, n, BLOCK: tl.constexpr
):
    j = tl.arange(0, BLOCK)
    w = tl.load(w_ptr + j, mask=j < n, other=0)
    dw, db = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    share = tl.cdiv(m, tl.num_programs(0))
    first = tl.program_id(0) * share
    for row in range(first, tl.minimum(first + share, m)):
        dy = tl.load(dy_ptr + row * n + j, mask=j < n, other=0)
        rstd = tl.load(rstd_ptr + row)
        x = (tl.load(x_ptr + row * n + j, mask=j < n, other=0) - tl.load(mean_ptr + row)) * rstd
        g = w * dy
        dx = (g - (x * (tl.sum(x * g, 0) / n) + tl.sum(g, 0) / n)) * rstd
        tl.store(dx_ptr + row * n + j, dx, mask=j < n)
        dw += dy * x
        db += dy
    tl.store(dw_ptr + tl.program_id(0) * n + j, dw, mask=j < n)
    tl.store(db_ptr + tl.program_id(0) * n + j, db, mask=j < n)


@case
def layer_norm_backward(scale):
    def ours(dy, x, w, mean, rstd):
        dx, (dw, db) = torch.empty_like(x), torch.empty(2, 64, len(w))
        layer_norm_backward_kernel[(64,)](dy, x, w, mean, rstd, dx, dw, db, *x.shape, BLOCK=4096)
        return dx, dw.sum(0), db.sum(0)

    def eager(dy, x, w, mean, rstd):
        backward = torch.ops.aten.native_layer_norm_backward
        return backward(dy, x, w.shape, mean, rstd, w, w, [True] * 3)

    dy, x = torch.randn(2, int(2048 * scale), 3000)
    w = torch.randn(3000)
    _, mean, rstd = torch.native_layer_norm(x, w.shape, w, w, 1e-5)
    return Case(ours, eager, (dy, x, w, mean, rstd))


@triton.jit
def cross_entropy_kernel(x_ptr, target_ptr, loss_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    x_ptr += row * n
    largest, total = -float("inf"), 0.0
    for start in range(0, n, BLOCK):
        j = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + j, mask=j < n, other=-float("inf"))
        new = tl.maximum(largest, tl.max(x, 0))
        total = total * tl.exp(largest - new) + tl.sum(tl.exp(x - new), 0)
        largest = new
    tl.store(loss_ptr + row, largest + tl.log(total) - tl.load(x_ptr + tl.load(target_ptr + row)))


@case
def cross_entropy(scale):
    def ours(x, target):
        loss = torch.empty(len(x))
        cross_entropy_kernel[(len(x),)](x, target, loss, x.shape[1], BLOCK=32768, num_warps=32)
        return loss

    x = torch.randn(int(256 * scale), 50257)
    target = torch.randint(50257, (len(x),))
    return Case(ours, lambda x, target: F.cross_entropy(x, target, reduction="none"), (x, target))


@triton.jit
def row_kernel(x_ptr, out_ptr, OP: tl.constexpr, n, BLOCK: tl.constexpr):
    row, j = tl.program_id(0), tl.arange(0, BLOCK)
    if OP == "argmax":
        x = tl.load(x_ptr + row * n + j, mask=j < n, other=-float("inf"))
        tl.store(out_ptr + row, tl.argmax(x, 0))
    else:
        x = tl.load(x_ptr + row * n + j, mask=j < n, other=0)
        if OP == "sum":
            tl.store(out_ptr + row, tl.sum(x, 0))
        else:
            tl.store(out_ptr + row * n + j, tl.cumsum(x, 0), mask=j < n)


def along_rows(operation, x, out):
    by_rows(row_kernel, x, out, operation)
    return out


@case
def row_sum(scale):
    return Case(
        lambda x: along_rows("sum", x, torch.empty(len(x))),
        lambda x: x.sum(1),
        (torch.randn(int(8192 * scale), 3001),),
        streaming=True,
    )


@case
def argmax(scale):
    return Case(
        lambda x: along_rows("argmax", x, torch.empty(len(x), dtype=torch.int64)),
        lambda x: x.argmax(1),
        (torch.randn(int(2048 * scale), 4001),),
        tolerance=0,
    )


@case
def cumsum(scale):
    return Case(
        lambda x: along_rows("cumsum", x, torch.empty_like(x)),
        lambda x: x.cumsum(1),
        (torch.randn(int(4096 * scale), 2000),),
    )


@triton.jit
def sort_kernel(x_ptr, BLOCK: tl.constexpr):
    """Only its compilation is timed."""
    at = x_ptr + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(at, tl.sort(tl.load(at)))


@triton.jit
def column_sum_kernel(x_ptr, out_ptr, m, n, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    j = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros([ROWS, BLOCK], tl.float32)
    for start in range(0, m, ROWS):
        i = start + tl.arange(0, ROWS)[:, None]
        total += tl.load(x_ptr + i * n + j[None, :], mask=(i < m) & (j[None, :] < n), other=0)
    tl.store(out_ptr + j, tl.sum(total, 0), mask=j < n)


@case
def column_sum(scale):
    def ours(x):
        out = torch.empty(x.shape[1])
        column_sum_kernel[(triton.cdiv(len(out), 128),)](x, out, *x.shape, ROWS=32, BLOCK=128)
        return out

    return Case(ours, lambda x: x.sum(0), (torch.randn(int(3001 * scale), 4000),))
