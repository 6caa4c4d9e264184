"""What the launcher's matrix products may leave out, put off and keep, and what they may not."""

import os
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401

RANDOM = np.random.default_rng(0)
HERE = Path(__file__).parent
FLAGS = Path("/proc/cpuinfo").read_text().split()
N = tl.constexpr(32)


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """Each program then finds what the one before has packed."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def matrices(count, dtype=np.float16):
    return RANDOM.integers(-2, 3, (count, 32, 32)).astype(dtype)


@triton.jit
def square(x):
    return x + tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]


@triton.jit
def replace_between_dots(a, b, alias, new, out, HOW: tl.constexpr):
    for turn in range(3):
        tl.store(square(out + turn * N * N), tl.dot(tl.load(square(a)), tl.load(square(b))))
        block = tl.load(square(new + turn * N * N))
        if HOW == "block":
            tl.store(square(alias), block)
        elif HOW == "scatter":
            tl.store(alias + (tl.arange(0, N * N) + tl.load(a).to(tl.int32) * 0), tl.ravel(block))
        elif HOW == "scalar":
            for i in range(N * N):
                tl.store(alias + i, tl.load(new + turn * N * N + i))
        else:
            tl.atomic_add(square(alias), block - tl.load(square(b)))
        tl.debug_barrier()


@pytest.mark.parametrize("how", ["block", "scatter", "scalar", "atomic"])
def test_a_factor_that_the_program_has_replaced_is_packed_again(how):
    (a, b), new, out = matrices(2), matrices(3), matrices(3, np.float32)
    expected = a @ np.stack([b, *new[:2]])
    replace_between_dots[(1,)](a, b, b, new, out, how)
    np.testing.assert_array_equal(out, expected)


@triton.jit
def replace_within_loop(a, b, new, out):
    total = tl.zeros((N, N), tl.float32)
    for turn in range(3):
        total += tl.dot(tl.load(square(a + turn * N * N)), tl.load(square(b)))
        tl.debug_barrier()
        tl.store(square(b), tl.load(square(new + turn * N * N)))
        tl.debug_barrier()
    tl.store(square(out), total)


def test_a_product_that_is_put_off_has_the_factors_of_each_trip():
    a, (b,), new, (out,) = matrices(3), matrices(1), matrices(3), matrices(1, np.float32)
    expected = (a @ np.stack([b, *new[:2]])).sum(0)
    replace_within_loop[(1,)](a, b, new, out)
    np.testing.assert_array_equal(out, expected)


@triton.jit
def take_turns(a, b, turn):
    while tl.atomic_add(turn, 0) != tl.program_id(0):
        pass
    product = tl.dot(tl.load(square(a)), tl.load(square(b)))
    tl.store(square(b), product % 3)
    tl.debug_barrier()
    tl.atomic_add(turn, 1)


def test_a_factor_that_another_program_has_handed_on_is_packed_again():
    a, b = matrices(2)
    for _ in range(2):
        expected = np.fmod(a @ np.fmod(a @ np.fmod(a @ b, 3), 3), 3)
        take_turns[(3,)](a, b, np.zeros(1, np.int32))
        np.testing.assert_array_equal(b, expected)


@triton.jit
def first_rows(a, b, out, m, USE: tl.constexpr):
    i = tl.arange(0, N)[:, None]
    x, y = tl.load(square(a)), tl.load(square(b))
    product = tl.dot(x, y)
    if USE == "along rows":
        product -= tl.max(product, 1)[:, None]
    elif USE == "along columns":
        product -= tl.max(product, 0)[None, :]
    elif USE == "scan":
        product = tl.cumsum(product, 0, reverse=True)
    elif USE == "transposed":
        product = tl.trans(product)
    elif USE == "left":
        product = tl.dot(product.to(x.dtype), y)
    elif USE == "right":
        product = tl.dot(y, product.to(x.dtype))
    elif USE == "two masks":
        tl.store(square(out), product, i == N - 2)
    tl.store(square(out), product, i < m)


@pytest.mark.parametrize(
    "use, expect, trimmed",
    [
        ("along rows", lambda p, b: p - p.max(1, keepdims=True), ["left"]),
        ("along columns", lambda p, b: p - p.max(0), []),
        ("scan", lambda p, b: p[::-1].cumsum(0)[::-1], []),
        ("transposed", lambda p, b: p.T, ["right"]),
        ("left", lambda p, b: p @ b, ["left", "left"]),
        ("right", lambda p, b: b @ p, ["left"]),
        ("two masks", lambda p, b: p, ["left"]),
    ],
)
def test_only_what_reaches_no_store_is_left_out(use, expect, trimmed):
    (a, b), out = matrices(2), np.zeros((32, 32), np.float32)
    kernel = first_rows[(1,)](a, b, out, 3, use)
    stored = [0, 1, 2, *[30] * (use == "two masks")]
    np.testing.assert_array_equal(out[stored], expect(a @ b.astype(np.float32), b)[stored])
    lines = kernel.asm["loops"].splitlines()
    assert [line.split()[0] for line in lines if line.endswith(", trimmed")] == trimmed


@triton.jit
def described(a, b, out, m, n):
    product = tl.dot(tl.load(square(a)), tl.load(square(b)))
    tl.make_tensor_descriptor(out, [m, n], [N, 1], [N, N]).store([0, 0], product)


@pytest.mark.only_if(hasattr(tl, "make_tensor_descriptor"), reason="needs tensor descriptors")
def test_what_a_descriptor_does_not_store_is_left_out():
    (a, b), out = matrices(2), np.zeros((32, 32), np.float32)
    kernel = described[(1,)](a, b, out, 3, 20)
    np.testing.assert_array_equal(out, np.pad((a @ b)[:3, :20], [(0, 29), (0, 12)]))
    assert kernel.asm["loops"].count(", trimmed") == 2


@triton.jit
def split_depth(a, b, out, m, K: tl.constexpr):
    i, j = tl.arange(0, N)[:, None], tl.program_id(0) * N + tl.arange(0, N)
    total = tl.zeros((N, N), tl.float32)
    for start in range(tl.program_id(1) * N, K, tl.num_programs(1) * N):
        d = start + tl.arange(0, N)[None, :]
        x = tl.load(a + i * K + d, i < m, 0.0)
        total += tl.dot(x, tl.trans(tl.load(b + j[:, None] * K + d)))
    tl.atomic_add(out + i * tl.num_programs(0) * N + j[None, :], total, i < m)


@pytest.mark.parametrize("rows", [1, 8, 9])
def test_programs_that_split_the_depth(rows):
    a, b = (RANDOM.integers(-2, 3, (n, 2400)).astype(np.float16) for n in (rows, 160))
    split_depth[5, 3](a, b, out := np.zeros((rows, 160), np.float32), rows, 2400)
    np.testing.assert_array_equal(out, a.astype(np.float32) @ b.T)


@triton.jit
def store_a_trip_later(a, b, out):
    last = tl.zeros((N, N), tl.float32)
    for turn in range(2):
        product = tl.dot(tl.load(square(a)), tl.load(square(b)))
        tl.store(square(out), last, tl.arange(0, N)[:, None] < turn * N)
        last = product


def test_a_mask_of_one_trip_does_not_trim_what_the_next_stores():
    (a, b), (out,) = matrices(2), matrices(1, np.float32)
    store_a_trip_later[(1,)](a, b, out)
    np.testing.assert_array_equal(out, a @ b)


@triton.jit
def looked_up(a, starts, b, out):
    j = tl.arange(0, N)
    x = tl.load(a + (tl.load(starts + j)[:, None] + j[None, :]), j[None, :] < 16)
    tl.store(square(out), tl.dot(x, tl.load(square(b))))


def test_a_line_whose_offsets_wrap_is_not_read_as_neighbours():
    memory = np.zeros(2**32 + 64, np.int8)
    (b,), (out,) = matrices(1, np.int8), matrices(1, np.int32)
    memory[:8], memory[2**32 - 8 : 2**32], memory[2**32 :] = 1, 2, 3
    starts = np.full(32, 2**31 - 8, np.int32)
    looked_up[(1,)](memory[2**31 :], starts, b, out)
    np.testing.assert_array_equal(out[0], np.repeat([2, 1, 0, 0], 8) @ b)


@triton.jit
def plain(a, b, out, WIDEN: tl.constexpr):
    x, y = tl.load(square(a)), tl.load(square(b))
    tl.store(square(out), tl.dot(x.to(tl.float32), y.to(tl.float32)) if WIDEN else tl.dot(x, y))


@pytest.mark.parametrize("widen, exact", [(True, False), (False, True)])
def test_subnormal_numbers_are_kept_when_that_is_asked_for(widen, exact):
    a, b = (np.full((32, 32), x, ml_dtypes.bfloat16) for x in (2.0**-130, 2.0**100))
    plain[(1,)](a, b, out := np.zeros((32, 32), np.float32), widen, cpu_exact_dots=exact)
    assert (out == 2.0**-25).all()


@pytest.mark.only_if("avx512_bf16" in FLAGS, reason="needs a processor with AVX512-BF16")
def test_amx_on_a_model_of_its_instructions(tmp_path):
    compiler, model = f"{os.environ['GRAFT_MLIR_ROOT']}/bin/clang++", tmp_path / "amx_model.so"
    flags = ["-O2", "-mfma", "-shared", "-fPIC", "-static-libstdc++"]
    subprocess.run([compiler, *flags, HERE / "amx_model.cpp", "-o", model], check=True)
    command = [sys.executable, "-m", "random_kernels", "0", "20", "--products", "--workers=1"]
    variables = {**os.environ, "LD_PRELOAD": str(model)}
    result = subprocess.run(command, cwd=HERE, env=variables, capture_output=True, text=True)
    assert result.stdout.startswith("20 of 20 kernels are right"), result.stdout + result.stderr
