"""Kernels in the style of Triton's tutorials: their results, their loops and their scratch."""

import numpy as np
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401

RANDOM = np.random.default_rng(0)


def count_nests(kernel):
    return sum(line.startswith("for ") for line in kernel.asm["loops"].splitlines())


@triton.jit
def dropout(x, out, n, seed, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    kept = tl.where(tl.rand(seed, i) > 0.25, tl.load(x + i, mask=i < n) / 0.75, 0.0)
    tl.store(out + i, kept, mask=i < n)


def test_an_elementwise_kernel_is_one_loop():
    x, out = np.full(10_001, 3, np.float32), np.zeros(10_001, np.float32)
    kernel = dropout[(10,)](x, out, len(x), 123, 1024)
    assert set(out) == {0, 4} and abs(out.mean() - 3) < 0.1
    assert count_nests(kernel) == 1


@triton.jit
def philox(out):
    zero = tl.zeros((8,), tl.uint32)
    words = tl.philox(0, zero, zero, zero, zero)
    for k in tl.static_range(4):
        tl.store(out + k * 8 + tl.arange(0, 8), words[k])


def test_random_bits_are_those_of_the_published_generator():
    philox[(1,)](out := np.zeros((4, 8), np.uint32))
    assert out[:, 7].tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * n + j, mask=j < n, other=-float("inf"))
    e = tl.exp(row - tl.max(row, 0))
    tl.store(out + tl.program_id(0) * n + j, e / tl.sum(e, 0), mask=j < n)


def test_code_does_not_grow_with_the_block():
    sizes = []
    for n, block in [(781, 1024), (50_257, 65_536), (600_001, 2**20)]:
        x = RANDOM.standard_normal((3, n), np.float32)
        kernel = softmax[(3,)](x, out := np.zeros_like(x), n, block)
        e = np.exp(x.astype(float))
        np.testing.assert_allclose(out, e / e.sum(1, keepdims=True), rtol=2e-5)
        assert count_nests(kernel) == 3
        assert kernel.metadata.scratch_bytes < 4 * block + 8192
        sizes.append(len(kernel.asm["obj"]))
    assert max(sizes) < 1.5 * min(sizes)


@triton.jit
def attention(q, k, v, out, n, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    i, d = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, D)
    rows = tl.load(q + i[:, None] * D + d[None, :], mask=i[:, None] < n)
    top, total = tl.full((BM,), -1e30, tl.float32), tl.zeros((BM,), tl.float32)
    result = tl.zeros((BM, D), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BM, BN):
        j = start + tl.arange(0, BN)
        keys = tl.load(k + j[None, :] * D + d[:, None], mask=j[None, :] < n, other=0.0)
        scores = tl.where(i[:, None] >= j[None, :], tl.dot(rows, keys), -float("inf"))
        new = tl.maximum(top, tl.max(scores, 1))
        p, decay = tl.exp(scores - new[:, None]), tl.exp(top - new)
        values = tl.load(v + j[:, None] * D + d[None, :], mask=j[:, None] < n, other=0.0)
        result = tl.dot(p.to(tl.float16), values, result * decay[:, None])
        top, total = new, total * decay + tl.sum(p, 1)
    tl.store(out + i[:, None] * D + d[None, :], result / total[:, None], mask=i[:, None] < n)


def test_causal_attention():
    q, k, v = (RANDOM.standard_normal((3, 150, 32)) / 2).astype(np.float16)
    kernel = attention[(3,)](q, k, v, out := np.zeros((150, 32), np.float32), 150, 32, 64, 32)
    p = np.tril(np.exp(q.astype(float) @ k.T))
    np.testing.assert_allclose(out, p @ v / p.sum(1, keepdims=True), atol=2e-3)
    assert "general" not in kernel.asm["loops"]


@triton.jit
def column_statistics(x, out, rows):
    columns = tl.arange(0, 32)
    total, last = tl.zeros((32, 8), tl.float32), tl.zeros((32, 8), tl.float32)
    for first in range(0, rows, 8):
        row = first + tl.arange(0, 8)[None, :]
        block = tl.load(x + columns[:, None] + row * 32, row < rows, other=0.0)
        if first == 0:  # noqa: SIM108
            total = block
        else:
            total += block * last
        last = block
    tl.store(out + columns, tl.sum(total, 1))


def test_an_accumulator_lies_as_its_loads_do():
    x, out = RANDOM.integers(-9, 9, (45, 32)).astype(np.float32), np.zeros(32, np.float32)
    kernel = column_statistics[(1,)](x, out, len(x))
    assert np.array_equal(out, x[:8].sum(0) + (x[8:] * x[:-8]).sum(0))
    assert "transpose" not in kernel.asm["loops"]
