"""What must hold of rows whose elements change threads."""

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft

pytestmark = pytest.mark.filterwarnings("ignore::triton_graft_cpu.OffsetWrapWarning")


@triton.jit
def rms_norm(X, W, Out, n, BLOCK: tl.constexpr):
    first, lane = tl.program_id(0) * n, tl.arange(0, BLOCK)
    x = tl.load(X + first + lane, lane < n, other=0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(x * x, 0) / n)
    tl.store(Out + first + lane, x * scale * tl.load(W + lane, lane < n), lane < n)


@triton.jit
def softmax(X, W, Out, n, BLOCK: tl.constexpr):
    first, lane, total = tl.program_id(0) * n, tl.arange(0, BLOCK // 2), 0.0
    for start in range(0, n, BLOCK // 2):
        x = tl.load(X + first + start + lane, start + lane < n, other=-100)
        total += tl.sum(tl.exp(x.to(tl.float32)), 0)
    for start in range(0, n, BLOCK // 2):
        x = tl.load(X + first + start + lane, start + lane < n)
        tl.store(Out + first + start + lane, tl.exp(x.to(tl.float32)) / total, start + lane < n)


@triton.jit
def blend(X, W, Out, n, BLOCK: tl.constexpr):
    """Either product could be fused into the sum."""
    first, lane = tl.program_id(0) * n, tl.arange(0, BLOCK)
    w = tl.load(W + lane, lane < n).to(tl.float32)
    x = tl.load(X + first + lane, lane < n).to(tl.float32)
    tl.store(Out + first + lane, 0.3 * x - (1 / n) * w, lane < n)


@pytest.mark.parametrize("n", [3001, 3002, 3000])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("kernel", [rms_norm, softmax, blend], ids=["rms_norm", "softmax", "blend"])
def test_a_row_gives_the_same_bits_wherever_it_is(kernel, dtype, n, launch, configure):
    configure(always=True)
    row, weights = np.random.default_rng(n).normal(size=(2, n)).astype(dtype)
    results = []
    for offset in 0, 1, 2, 4:
        x = np.concatenate([np.zeros(offset, dtype), np.tile(row, 9)])
        out = np.zeros_like(x)
        launch(kernel, 9, [x, weights, out], n, 4096, offsets=[offset, 0, offset])
        results.extend(out[offset:].reshape(9, n))
    np.testing.assert_array_equal(results, [results[0]] * len(results))
    with triton_graft.disabled("align"):
        launch(kernel, 1, [row, weights, out], n, 4096)
    np.testing.assert_allclose(results[0], out[:n], 2e-3, 1e-7)


@triton.jit
def read_back(X, Scratch, Out, n, BLOCK: tl.constexpr):
    """It counts on each element staying with one thread, as Inductor's kernels do."""
    first, lane = tl.program_id(0) * n, tl.arange(0, BLOCK)
    total = tl.zeros([BLOCK], tl.int16)
    for _ in range(50):
        tl.store(Scratch + first + lane, tl.load(X + first + lane, lane < n) + 1, lane < n)
        total += tl.load(Scratch + first + lane, lane < n)
        tl.store(X + first + lane, total & 7, lane < n)
    tl.store(Out + first + lane, total, lane < n)


@pytest.mark.parametrize("n", [2001, 2004])
def test_what_is_stored_is_read_back(n, launch, configure, remarks):
    configure(always=True)
    x = np.random.default_rng(0).integers(0, 8, 64 * n).astype(np.int16)
    expected, step = np.zeros_like(x), x
    for _ in range(50):
        expected += step + 1
        step = expected & 7
    out = np.zeros_like(x)
    compiled = launch(read_back, 64, [x, np.zeros_like(x), out], n, 2048, num_warps=8)
    assert remarks(compiled)
    np.testing.assert_array_equal(out, expected)


@triton.jit(do_not_specialize=["first", "limit"])
def fill_from(Out, first, limit, BLOCK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    tl.store(Out + lane, lane + 1, first + lane < limit)


@pytest.mark.parametrize("first", [0, 2**31 - 1000, 2**31 - 100])
def test_a_mask_that_wraps_within_the_row(first, launch, configure, remarks):
    configure(always=True)
    out, lane = np.zeros(513, np.int16), np.arange(512)
    compiled = launch(fill_from, 1, [out], first, first + 77, 512, offsets=[1], num_warps=1)
    assert any(each.startswith("peeled") for each in remarks(compiled))
    np.testing.assert_array_equal(
        out[1:], (lane + 1) * ((first + lane).astype(np.int32) < first + 77)
    )


@triton.jit
def copy_rows(X, Out, stride, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * stride + tl.arange(0, BLOCK)
    tl.store(Out + at, tl.load(X + at, tl.arange(0, BLOCK) < n), tl.arange(0, BLOCK) < n)


def test_each_size_gets_a_version_that_is_right_for_it(launch, configure, remarks):
    configure(always=True, check=True, peel=False)
    for stride, n, offset in (24, 24, 0), (20, 20, 0), (24, 24, 2), (22, 21, 0), (24, 24, 0):
        x, out = np.arange(offset + 5 * stride, dtype=np.int16), np.zeros(5 * stride, np.int16)
        compiled = launch(copy_rows, 5, [x, out], stride, n, 256, offsets=[offset, 0], num_warps=1)
        expected = x[offset:].reshape(5, stride) * (np.arange(stride) < n)
        np.testing.assert_array_equal(out.reshape(5, stride), expected)
        assert f"argument 2 is a multiple of {stride & -stride}" in remarks(compiled)


@triton.jit
def advance_late(X, Out, n, BLOCK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    first, second = Out + lane, Out + n + lane
    for _ in range(3):
        x = tl.load(X + lane, lane < n, other=-100)
        tl.store(first, x, lane < n)
        tl.store(second, x + tl.max(x, 0), lane < n)
        first += 2 * n
        second += 2 * n


def test_steps_that_are_computed_after_their_use(launch, configure, remarks):
    configure(always=True)
    x, out = np.arange(-90, -13, dtype=np.int16), np.zeros(6 * 77, np.int16)
    compiled = launch(advance_late, 1, [x, out], 77, 256, num_warps=1)
    assert any(each.startswith("peeled") for each in remarks(compiled))
    np.testing.assert_array_equal(out, np.tile([*x, *x - 14], 3))


@triton.jit
def shift_down(X, n, BLOCK: tl.constexpr):
    """With 128 threads, stock Triton has one thread read an element and then overwrite it."""
    at, lane = tl.program_id(0) * (n + 128) + tl.arange(0, BLOCK), tl.arange(0, BLOCK)
    tl.store(X + at, tl.load(X + at + 128, lane < n), lane < n)


def test_a_store_waits_for_loads_of_other_lanes(launch, configure, remarks):
    configure(always=True)
    x = np.random.default_rng(0).integers(0, 999, (500, 2129)).astype(np.int16)
    expected = x[:, 128:].copy()
    compiled = launch(shift_down, 500, [x.reshape(-1)], 2001, 2048)
    assert any(each.startswith("peeled") for each in remarks(compiled))
    np.testing.assert_array_equal(x[:, :2001], expected)


@triton.jit
def band(X, Out, n, BLOCK: tl.constexpr):
    """Told that `n` is even, Triton up to 3.6 would take the start of each row for even."""
    row, lane = tl.arange(0, 16), tl.arange(0, BLOCK)[None, :]
    tl.store(Out + row[:, None] * BLOCK + lane, tl.load(X + (row * n + row)[:, None] + lane))


def test_no_hint_is_given_that_triton_would_misread(launch, configure, remarks):
    configure(always=True, peel=False)
    x, out = np.arange(16 * 1001, dtype=np.int16), np.zeros(16 * 128, np.int16)
    compiled = launch(band, 1, [x, out], 1000, 128)
    assert not any(each.startswith("argument 2") for each in remarks(compiled))
    np.testing.assert_array_equal(out.reshape(16, 128), x.reshape(16, 1001)[:, :128])


@triton.jit(debug=True)
def checked_sum(X, Y, Out, n, room, BLOCK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    x = tl.load(X + lane, lane < n)
    tl.device_assert(n <= room, "too long")
    tl.store(Out + lane, x + tl.load(Y + lane, lane < n), lane < n)


def test_a_load_stays_behind_the_assertion_that_guards_it(configure):
    configure(always=True)
    x, short = np.zeros(101, np.int16), np.zeros(9, np.int16)
    with pytest.raises(Exception, match="too long"):
        checked_sum[(1,)](x, short, x.copy(), 101, 9, 128, cpu_check=True)
