"""Times rotary embedding on a GPU, written with slices and with two loads."""

import statistics

import torch
import triton
import triton.language as tl
from triton.testing import do_bench

import triton_graft_tile as tile


@triton.jit
def rotary(X, Cos, Sin, Out, HEADS: tl.constexpr, D: tl.constexpr, SLICED: tl.constexpr):
    token = tl.program_id(0).to(tl.int64)
    half = tl.arange(0, D // 2)[None, :]
    cos, sin = tl.load(Cos + token * (D // 2) + half), tl.load(Sin + token * (D // 2) + half)
    heads = token * HEADS * D + tl.arange(0, HEADS)[:, None] * D
    if SLICED:
        at = heads + tl.arange(0, D)[None, :]
        x = tl.load(X + at).to(tl.float32)
        low, high = x[:, : D // 2], x[:, D // 2 :]
        tl.store(Out + at, tile.concat([low * cos - high * sin, high * cos + low * sin], 1))
    else:
        low = tl.load(X + heads + half).to(tl.float32)
        high = tl.load(X + heads + half + D // 2).to(tl.float32)
        tl.store(Out + heads + half, low * cos - high * sin)
        tl.store(Out + heads + half + D // 2, high * cos + low * sin)


def measure(x, cos, sin, sliced):
    out = torch.empty_like(x)

    def launch():
        rotary[(len(x),)](x, cos, sin, out, *x.shape[1:], sliced)

    return statistics.median(do_bench(launch, rep=30) for _ in range(5)), out


if __name__ == "__main__":
    for d in (64, 128):
        x = torch.randn(16384, 32, d, device="cuda", dtype=torch.float16)
        angles = torch.rand(16384, d // 2, device="cuda")
        (usual, expected), (ours, out) = (measure(x, angles.cos(), angles.sin(), s) for s in (0, 1))
        torch.testing.assert_close(out, expected)
        print(f"d={d}: slices take {ours / usual:.3f}x the time")
