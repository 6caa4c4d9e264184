"""One unmodified kernel: faster on a GPU with `split`, or on the CPU where there is no GPU."""

import importlib.util
import time

import numpy as np
import triton
import triton.language as tl

import triton_graft

ROWS, COLUMNS, PITCH = 2048, 20001, 20016


@triton.jit
def normalize(X, Y, n, pitch, BLOCK: tl.constexpr):
    X += tl.program_id(0) * pitch
    Y += tl.program_id(0) * pitch
    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        x = tl.load(X + at, at < n, other=0.0).to(tl.float32)
        squares += x * x
    scale = tl.rsqrt(tl.sum(squares) / n)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.store(Y + at, tl.load(X + at, at < n) * scale, at < n)


def launch(x, y):
    normalize[(ROWS,)](x, y, COLUMNS, PITCH, BLOCK=2048)


def with_numpy(x):
    x = x[:, :COLUMNS]
    return x / np.sqrt(np.mean(x * x, axis=1, keepdims=True))


def milliseconds(function):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def on_cpu(x):
    import triton_graft_cpu  # noqa: F401

    y = np.zeros_like(x)
    ours, numpy = milliseconds(lambda: launch(x, y)), milliseconds(lambda: with_numpy(x))
    np.testing.assert_allclose(y[:, :COLUMNS], with_numpy(x), rtol=1e-5)
    print(f"CPU: the result matches NumPy's. Graft {ours:.1f} ms, NumPy {numpy:.1f} ms")


def on_gpu(x):
    import torch

    import triton_graft_split  # noqa: F401

    half = torch.from_numpy(x).cuda().half()
    y, stock_y = torch.zeros_like(half), torch.zeros_like(half)
    ours = triton.testing.do_bench(lambda: launch(half, y))
    with triton_graft.disabled("split"):
        stock = triton.testing.do_bench(lambda: launch(half, stock_y))
    assert torch.equal(y, stock_y)
    np.testing.assert_allclose(y[:, :COLUMNS].cpu(), with_numpy(x), rtol=1e-2, atol=1e-3)
    print(f"GPU: the bits match stock Triton's. With split {ours:.3f} ms, stock {stock:.3f} ms")


def has_gpu():
    return importlib.util.find_spec("torch") and __import__("torch").cuda.is_available()


if __name__ == "__main__":
    data = np.random.default_rng(0).standard_normal((ROWS, PITCH), dtype=np.float32)
    (on_gpu if has_gpu() else on_cpu)(data)
