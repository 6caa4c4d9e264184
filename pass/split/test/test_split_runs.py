"""Runs kernels with and without the pass on the CPU, and compares the bits."""

import importlib.util
import itertools
import random

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft
import triton_graft_cpu  # noqa: F401
import triton_graft_split

INT_MAX = 2**31 - 1
EDGES = [-INT_MAX - 1, -INT_MAX + 20, -9, -1, 0, 1, 7, 8, 33, 64, INT_MAX - 70, INT_MAX]


@pytest.fixture(params=[False, True], ids=["by-default", "always"])
def always(request):
    triton_graft_split.extension.configure(always=request.param)
    yield
    triton_graft_split.extension.configure(always=False)


def was_split(compiled):
    remarks = getattr(compiled.metadata, "graft", {}).get("diagnostics", [])
    return any(r["extension"] == "split" and r["message"].startswith("split") for r in remarks)


def compare(kernel, cases, grid=(1,), size=4096):
    def run_all():
        results = []
        for case in cases:
            source, out = np.arange(size, dtype=np.int32) * 7 + 1, np.zeros(size, np.int32)
            compiled = kernel[grid](source, out, *case)
            results.append(out)
        return results, compiled

    with triton_graft.disabled("split"):
        expected, stock = run_all()
    actual, compiled = run_all()
    for case, one, other in zip(cases, expected, actual):
        np.testing.assert_array_equal(other, one, err_msg=f"{case}\n{kernel.src}")
    assert not was_split(stock)
    return was_split(compiled)


TEMPLATE = """
import triton
import triton.language as tl

@triton.jit(do_not_specialize=["lo", "hi", "step", "a", "b"])
def kernel(X, Out, lo: tl.{counter}, hi: tl.{counter}, step: tl.int32, a: tl.int32, b: tl.int32):
    j = tl.arange(0, 8)
    total = tl.zeros([8], tl.int32)
    carried = j + b
    p = X + j
    q = Out + 8 + j
    for i in range({bounds}):
        keep = {mask}
        total = total * 3 + tl.load(p, keep, other=-5) + tl.where({other_mask}, 1, j)
        tl.store(q, total, keep)
        if {condition}:
            total += 11
        else:
            total ^= i.to(tl.int32)
        p += 8
        q += 8
        carried += 3
    tl.store(Out + j, total)
"""


def random_comparison(rng, lanes):
    moving = ["i", "i * 2", "a - i", "i + b", "-3 * i", "i * a"]
    left = rng.choice(moving)
    if lanes:
        left = rng.choice(
            [f"{left} + j", f"{left} - 2 * j", "carried", f"({left}).to(tl.int64) + j"]
        )
    right = rng.choice(["a", "b", "hi", "5", "a + b", "lo", "hi - 1"])
    if rng.random() < 0.2:
        left, right = f"({left}).to(tl.uint32)", f"({right} + 0 * a).to(tl.uint32)"
    if rng.random() < 0.4:
        left, right = right, left
    relation = rng.choice(["<", "<=", ">", ">="] + ([] if lanes else ["==", "!="]))
    return f"({left} {relation} {right})"


def random_mask(rng):
    first, second = random_comparison(rng, True), random_comparison(rng, True)
    return rng.choice([first, first, f"{first} & {second}", f"{first} | {second}", f"~{first}"])


def random_cases(rng, bounds, wide):
    for _ in range(150):
        lo = rng.choice([0, 0, rng.randint(-40, 40), INT_MAX - 200, -INT_MAX + 90])
        if wide and rng.random() < 0.3:
            lo = rng.choice([2**40, -(2**55), 2**62])
        hi = lo + rng.randint(-10, 80)
        near = [int(np.int64(lo + rng.randint(-20, 100)).astype(np.int32)) for _ in range(4)]
        a, b = (rng.choice([*near, rng.randint(-4, 60), rng.choice(EDGES)]) for _ in range(2))
        if bounds.startswith("hi"):
            lo, hi = min(lo, hi), hi
        yield lo, hi, rng.randint(1, 9), a, b


@pytest.mark.parametrize("seed", range(8))
def test_random_loops_keep_their_results(seed, always, tmp_path):
    rng = random.Random(seed)
    bounds = ["lo, hi", "lo, hi, 8", "lo, hi, step", "hi, lo, -3"][seed % 4]
    wide = seed % 3 == 2
    path = tmp_path / "generated.py"
    path.write_text(
        TEMPLATE.format(
            counter="int64" if wide else "int32",
            bounds=bounds,
            mask=random_mask(rng),
            other_mask=random_mask(rng),
            condition=random_comparison(rng, False),
        )
    )
    spec = importlib.util.spec_from_file_location("generated", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert compare(module.kernel, list(random_cases(rng, bounds, wide)))


@triton.jit(do_not_specialize=["n", "window"])
def sliding_window(X, Out, n, window):
    rows = tl.program_id(0) * 8 + tl.arange(0, 8)
    total = tl.zeros([8, 4], tl.int32)
    for _ in range(2):
        for start in range(0, n, 4):
            keys = start + tl.arange(0, 4)[None, :]
            visible = (keys <= rows[:, None]) & (keys > rows[:, None] - window) & (keys < n)
            total = total * 5 + tl.load(X + keys + 0 * rows[:, None], visible, other=2)
    tl.store(Out + rows, tl.sum(total, 1))


def test_sliding_window_in_a_nested_loop(always):
    cases = list(itertools.product([0, 3, 64, 67], [-3, 0, 1, 13, 40, INT_MAX, -INT_MAX]))
    assert compare(sliding_window, cases, grid=(9,))


@triton.jit(do_not_specialize=["n", "shift"])
def by_program(X, Out, n, shift):
    at = tl.program_id(0) * 32 + tl.arange(0, 32)
    inside = at + shift < n
    x = tl.load(X + at, inside, other=-1)
    tl.atomic_add(Out + 1024 + at, x, inside)
    tl.store(Out + at, x * 2, inside)
    tl.store(Out + 2048 + tl.program_id(0), tl.sum(x))


def test_full_blocks_and_wrapping_offsets(always):
    assert compare(by_program, list(itertools.product(EDGES + [100, 256], EDGES)), grid=(8,))
