"""Kernels that touch each element once, written as for a GPU."""

import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from case import CASES, Case, case


@triton.jit
def add_kernel(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = i < n
    tl.store(out_ptr + i, tl.load(x_ptr + i, mask=mask) + tl.load(y_ptr + i, mask=mask), mask=mask)


@triton.jit
def gelu_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n)
    tl.store(out_ptr + i, 0.5 * x * (1 + tl.erf(x * 0.7071067811865476)), mask=i < n)


@triton.jit
def dropout_kernel(x_ptr, out_ptr, p, seed, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n)
    tl.store(out_ptr + i, tl.where(tl.rand(seed, i) > p, x / (1 - p), 0.0), mask=i < n)


def elementwise(kernel, tensors, *scalars):
    out = torch.empty_like(tensors[0])
    kernel[(triton.cdiv(out.numel(), 1024),)](*tensors, out, *scalars, out.numel(), BLOCK=1024)
    return out


@case
def add(scale):
    x, y = torch.randn(2, int(12_000_017 * scale))
    return Case(lambda x, y: elementwise(add_kernel, [x, y]), torch.add, (x, y), streaming=True)


@case
def gelu(scale):
    x = torch.randn(int(8_000_009 * scale))
    return Case(lambda x: elementwise(gelu_kernel, [x]), F.gelu, (x,))


@case
def dropout(scale):
    def ours(x):
        return elementwise(dropout_kernel, [x], 0.25, 123)

    def expected(x):
        kept = ours(x) != 0
        assert abs(kept.float().mean() - 0.75) < 0.01
        return kept * x / 0.75

    x = torch.randn(int(4_000_037 * scale))
    return Case(ours, lambda x: F.dropout(x, 0.25), (x,), expected=expected)


@triton.jit
def swiglu_kernel(gate_ptr, up_ptr, out_ptr, stride, columns, BLOCK: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * stride
    j = tl.arange(0, BLOCK)
    gate = tl.load(gate_ptr + start + j, mask=j < columns, other=0).to(tl.float32)
    up = tl.load(up_ptr + start + j, mask=j < columns, other=0)
    tl.store(out_ptr + start + j, (gate * tl.sigmoid(gate)).to(up.dtype) * up, mask=j < columns)


def swiglu(dtype, tolerance, scale):
    def ours(gate, up):
        out = torch.empty_like(gate)
        rows, columns = gate.shape
        block = triton.next_power_of_2(columns)
        swiglu_kernel[(rows,)](gate, up, out, gate.stride(0), columns, BLOCK=block, num_warps=16)
        return out

    inputs = torch.randn(2, int(768 * scale), 11008).to(dtype).unbind()
    return Case(ours, lambda gate, up: F.silu(gate) * up, inputs, tolerance)


CASES["swiglu_fp32"] = functools.partial(swiglu, torch.float32, 1e-4)
CASES["swiglu_bf16"] = functools.partial(swiglu, torch.bfloat16, 2e-2)


@triton.jit
def rotary_kernel(x_ptr, cos_ptr, sin_ptr, out_ptr, heads, HEADS: tl.constexpr, HALF: tl.constexpr):
    token = tl.program_id(0)
    head, j = tl.arange(0, HEADS)[:, None], tl.arange(0, HALF)[None, :]
    cos, sin = tl.load(cos_ptr + token * HALF + j), tl.load(sin_ptr + token * HALF + j)
    even = (token * heads + head) * 2 * HALF + 2 * j
    a, b = tl.load(x_ptr + even, mask=head < heads), tl.load(x_ptr + even + 1, mask=head < heads)
    tl.store(out_ptr + even, a * cos - b * sin, mask=head < heads)
    tl.store(out_ptr + even + 1, a * sin + b * cos, mask=head < heads)


@case
def rotary_interleaved(scale):
    def ours(x, cos, sin):
        out = torch.empty_like(x)
        rotary_kernel[(len(x),)](x, cos, sin, out, x.shape[1], HEADS=32, HALF=64)
        return out

    def eager(x, cos, sin):
        a, b = x[..., 0::2], x[..., 1::2]
        return torch.stack([a * cos - b * sin, a * sin + b * cos], -1).flatten(-2)

    angle = torch.randn(int(3001 * scale), 1, 64)
    return Case(ours, eager, (torch.randn(len(angle), 28, 128), angle.cos(), angle.sin()))


@triton.jit
def copy_kernel(x_ptr, out_ptr, m, n, stride_m, stride_n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    j = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    mask = (i < m) & (j < n)
    tl.store(
        out_ptr + i * n + j, tl.load(x_ptr + i * stride_m + j * stride_n, mask=mask), mask=mask
    )


def contiguous(x):
    out = torch.empty(x.shape)
    grid = tuple(triton.cdiv(size, 64) for size in x.shape)
    copy_kernel[grid](x, out, *x.shape, *x.stride(), BLOCK=64)
    return out


@case
def transpose(scale):
    x = torch.randn(3001, int(2900 * scale))
    return Case(lambda x: contiguous(x.t()), lambda x: x.t().contiguous(), (x,))


@case
def strided_copy(scale):
    x = torch.randn(int(2000 * scale), 6001)
    return Case(lambda x: contiguous(x[:, ::3]), lambda x: x[:, ::3].contiguous(), (x,))


@triton.jit
def embedding_kernel(
    ids_ptr, table_ptr, out_ptr, n, width, ROWS: tl.constexpr, BLOCK: tl.constexpr
):
    i = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    j = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    ids = tl.load(ids_ptr + i, mask=i < n, other=0)
    mask = (i[:, None] < n) & (j < width)
    rows = tl.load(table_ptr + ids[:, None] * width + j, mask=mask)
    tl.store(out_ptr + i[:, None] * width + j, rows, mask=mask)


@case
def embedding(scale):
    def ours(ids, table):
        out = torch.empty(len(ids), table.shape[1])
        grid = (triton.cdiv(len(ids), 32), triton.cdiv(table.shape[1], 256))
        embedding_kernel[grid](ids, table, out, *out.shape, ROWS=32, BLOCK=256)
        return out

    ids = torch.randint(20_000, (int(10_001 * scale),))
    return Case(ours, F.embedding, (ids, torch.randn(20_000, 1000)))
