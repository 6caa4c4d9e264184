"""Matrix products and attention, written as for a GPU."""

import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from case import CASES, Case, case


@triton.jit
def matmul_kernel(
    a_ptr, b_ptr, c_ptr, m, n, k, stride_am, stride_ak, stride_bk, stride_bn,
    SUM: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    per_group = GROUP * tl.cdiv(n, BN)
    first = tl.program_id(0) // per_group * GROUP
    height = tl.minimum(tl.cdiv(m, BM) - first, GROUP)
    inside = tl.program_id(0) % per_group
    i = (first + inside % height) * BM + tl.arange(0, BM)
    j = inside // height * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    a_ptrs = a_ptr + (i % m)[:, None] * stride_am + depth[None, :] * stride_ak
    b_ptrs = b_ptr + depth[:, None] * stride_bk + (j % n)[None, :] * stride_bn
    total = tl.zeros([BM, BN], SUM)
    for step in range(tl.cdiv(k, BK)):
        a = tl.load(a_ptrs, mask=depth[None, :] < k - step * BK, other=0)
        b = tl.load(b_ptrs, mask=depth[:, None] < k - step * BK, other=0)
        total = tl.dot(a, b, total, out_dtype=SUM)
        a_ptrs += BK * stride_ak
        b_ptrs += BK * stride_bk
    tl.store(c_ptr + i[:, None] * n + j[None, :], total, mask=(i[:, None] < m) & (j[None, :] < n))


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    is_integer = a.dtype == torch.int8
    c = torch.empty(m, n, dtype=torch.int32 if is_integer else a.dtype)
    matmul_kernel[(triton.cdiv(m, 128) * triton.cdiv(n, 128),)](
        a, b, c, m, n, k, *a.stride(), *b.stride(),
        SUM=tl.int32 if is_integer else tl.float32, BM=128, BN=128, BK=32, GROUP=8,
    )  # fmt: skip
    return c


def matmul_case(order, dtype, m, n, k, scale):
    def operand(rows, columns, letter):
        x = (30 * torch.randn(rows, columns)).clamp(-127, 127).to(dtype)
        return x if letter == "n" else x.t().contiguous().t()

    m = int(m * scale)
    inputs = operand(m, k, order[0]), operand(k, n, order[1])
    eager = torch._int_mm if dtype == torch.int8 else torch.mm
    tolerance = {torch.int8: 0, torch.bfloat16: 2e-2, torch.float32: 1e-4}[dtype]
    return Case(matmul, eager, inputs, tolerance, flops=2 * m * n * k)


for name, arguments in {
    "matmul_1024": ("nn", torch.float32, 1024, 1024, 1024),
    "matmul_2048": ("nn", torch.float32, 2048, 2048, 2048),
    "matmul_nt": ("nt", torch.float32, 1100, 1200, 1030),
    "matmul_tn": ("tn", torch.float32, 1100, 1200, 1030),
    "matmul_tt": ("tt", torch.float32, 1100, 1200, 1030),
    "matmul_bf16": ("nt", torch.bfloat16, 512, 1000, 1024),
    "matmul_bf16_2048": ("nn", torch.bfloat16, 2048, 2048, 2048),
    "matmul_bf16_ragged": ("nn", torch.bfloat16, 1100, 1200, 1030),
    "matmul_int8": ("nt", torch.int8, 512, 1000, 1024),
    "matmul_int8_2048": ("nn", torch.int8, 2048, 2048, 2048),
    "matmul_int8_ragged": ("nt", torch.int8, 1100, 1200, 1030),
}.items():
    CASES[name] = functools.partial(matmul_case, *arguments)


@triton.jit
def linear_kernel(
    x_ptr, w_ptr, bias_ptr, out_ptr, m, n, k, stride_wn, stride_wk,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    i, j = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros([BM, BN], tl.int32 if x_ptr.dtype.element_ty == tl.int8 else tl.float32)
    for start in range(0, k, BK):
        d = start + tl.arange(0, BK)
        x = tl.load(x_ptr + i[:, None] * k + d[None, :], (i[:, None] < m) & (d[None, :] < k), 0)
        at = w_ptr + j[:, None] * stride_wn + d[None, :] * stride_wk
        total += tl.dot(x, tl.trans(tl.load(at, (j[:, None] < n) & (d[None, :] < k), 0)))
    if bias_ptr is not None:
        total += tl.load(bias_ptr + j, j < n)[None, :]
    tl.store(out_ptr + i[:, None] * n + j[None, :], total, (i[:, None] < m) & (j[None, :] < n))


def linear_case(dtype, m, n, k, scale, by_rows=True):
    def ours(x, w, bias=None):
        out = torch.empty(m, len(w), dtype=torch.int32 if dtype == torch.int8 else dtype)
        height = 16 if m <= 16 else 64
        grid = triton.cdiv(m, height), triton.cdiv(len(w), 64)
        linear_kernel[grid](x, w, bias, out, m, *w.shape, *w.stride(), BM=height, BN=64, BK=64)
        return out

    n = int(n * scale)
    x, w, bias = ((30 * torch.randn(*shape)).to(dtype) for shape in [(m, k), (n, k), (n,)])
    w = w if by_rows else w.t().contiguous().t()
    if dtype == torch.int8:
        return Case(ours, lambda x, w: torch._int_mm(x, w.t()), (x, w), 0, flops=2 * m * n * k)
    tolerance = 1e-4 if dtype == torch.float32 else 2e-2
    return Case(ours, F.linear, (x, w, bias), tolerance, flops=2 * m * n * k)


for name, arguments in {
    "linear_bf16": (torch.bfloat16, 1000, 3072, 1024),
    "linear_bf16_1_row": (torch.bfloat16, 1, 4096, 4096),
    "linear_bf16_4_rows": (torch.bfloat16, 4, 4096, 2048),
    "linear_bf16_8_rows": (torch.bfloat16, 8, 5000, 2000),
    "linear_fp32_1_row": (torch.float32, 1, 4096, 2048),
    "linear_fp32_8_rows": (torch.float32, 8, 4096, 2048),
    "linear_int8_4_rows": (torch.int8, 4, 4096, 4096),
}.items():
    CASES[name] = functools.partial(linear_case, *arguments)
for name, arguments in {
    "matmul_bf16_2_rows": (torch.bfloat16, 2, 4096, 2048),
    "matmul_fp32_4_rows": (torch.float32, 4, 3000, 2048),
}.items():
    CASES[name] = functools.partial(linear_case, *arguments, by_rows=False)


@triton.jit
def matvec_kernel(w_ptr, scale_ptr, x_ptr, out_ptr, m, k, ROWS: tl.constexpr, GROUP: tl.constexpr):
    i = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    total = tl.zeros([ROWS], tl.float32)
    for group in range(k // GROUP):
        j = group * GROUP + tl.arange(0, GROUP)
        w = tl.load(w_ptr + i[:, None] * k + j[None, :], mask=i[:, None] < m, other=0)
        scale = tl.load(scale_ptr + i * (k // GROUP) + group, mask=i < m, other=0)
        total += tl.sum(w.to(tl.float32) * tl.load(x_ptr + j)[None, :], 1) * scale
    tl.store(out_ptr + i, total, mask=i < m)


@case
def dequantised_matvec(scale):
    def ours(w, scales, x):
        out = torch.empty(len(w))
        matvec_kernel[(triton.cdiv(len(w), 16),)](w, scales, x, out, *w.shape, ROWS=16, GROUP=128)
        return out

    def eager(w, scales, x):
        return (w.view(len(w), -1, 128) * scales[..., None]).flatten(1) @ x

    w = torch.randint(-127, 128, (int(4100 * scale), 4096), dtype=torch.int8)
    return Case(ours, eager, (w, torch.rand(len(w), 32), torch.randn(4096)), flops=2 * w.numel())


@triton.jit
def attention_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, n, scale, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr
):
    head = tl.program_id(1) * n * D
    i, d = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, D)
    q = tl.load(q_ptr + head + i[:, None] * D + d[None, :], mask=i[:, None] < n, other=0)
    largest = tl.full([BM], -float("inf"), tl.float32)
    total, out = tl.zeros([BM], tl.float32), tl.zeros([BM, D], tl.float32)
    for start in range(0, tl.minimum((tl.program_id(0) + 1) * BM, n), BN):
        j = start + tl.arange(0, BN)
        at = head + j[:, None] * D + d[None, :]
        scores = tl.dot(q, tl.trans(tl.load(k_ptr + at, mask=j[:, None] < n, other=0)))
        scores = tl.where(i[:, None] >= j[None, :], scores * (scale * 1.44269504), -float("inf"))
        new = tl.maximum(largest, tl.max(scores, 1))
        p, decay = tl.exp2(scores - new[:, None]), tl.exp2(largest - new)
        total = total * decay + tl.sum(p, 1)
        v = tl.load(v_ptr + at, mask=j[:, None] < n, other=0)
        out = tl.dot(p.to(v.dtype), v, out * decay[:, None])
        largest = new
    at = head + i[:, None] * D + d[None, :]
    tl.store(out_ptr + at, out / total[:, None], mask=i[:, None] < n)


@case
def causal_attention(scale, dtype=torch.float32):
    def ours(q, k, v):
        _, heads, n, d = q.shape
        out = torch.empty_like(q)
        attention_kernel[triton.cdiv(n, 128), heads](q, k, v, out, n, d**-0.5, d, BM=128, BN=64)
        return out

    inputs = torch.randn(3, 1, int(16 * scale), 1000, 64).to(dtype).unbind()
    eager = functools.partial(F.scaled_dot_product_attention, is_causal=True)
    tolerance = 1e-4 if dtype == torch.float32 else 2e-2
    return Case(ours, eager, inputs, tolerance, flops=2 * 1000 * inputs[0].numel())


CASES["causal_attention_bf16"] = functools.partial(causal_attention, dtype=torch.bfloat16)


@triton.jit
def decode_kernel(q_ptr, k_ptr, v_ptr, out_ptr, n, scale, D: tl.constexpr, BN: tl.constexpr):
    head, d = tl.program_id(0), tl.arange(0, D)
    q = tl.load(q_ptr + head * D + d) * scale
    largest, total, out = -float("inf"), 0.0, tl.zeros([D], tl.float32)
    for start in range(0, n, BN):
        j = start + tl.arange(0, BN)
        at = (head * n + j[:, None]) * D + d[None, :]
        scores = tl.sum(tl.load(k_ptr + at, mask=j[:, None] < n, other=0) * q[None, :], 1)
        scores = tl.where(j < n, scores, -float("inf"))
        new = tl.maximum(largest, tl.max(scores, 0))
        p, decay = tl.exp(scores - new), tl.exp(largest - new)
        total = total * decay + tl.sum(p, 0)
        out = out * decay + tl.sum(
            p[:, None] * tl.load(v_ptr + at, mask=j[:, None] < n, other=0), 0
        )
        largest = new
    tl.store(out_ptr + head * D + d, out / total)


@case
def decode_attention(scale):
    def ours(q, k, v):
        _, heads, n, d = k.shape
        out = torch.empty_like(q)
        decode_kernel[(heads,)](q, k, v, out, n, d**-0.5, d, BN=64)
        return out

    k, v = torch.randn(2, 1, int(32 * scale), 2001, 128)
    q = torch.randn(1, k.shape[1], 1, 128)
    return Case(ours, F.scaled_dot_product_attention, (q, k, v), flops=4 * k.numel())
