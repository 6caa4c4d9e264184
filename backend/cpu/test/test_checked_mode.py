"""GRAFT_CPU_CHECK=1 finds each kind of fault, and accuses no correct kernel."""

import numpy as np
import pytest
import triton
import triton.language as tl
from elementwise import define_kernel

from triton_graft_cpu import GpuLimitWarning, OffsetWrapWarning, OutOfBoundsError, RaceError

pytestmark = pytest.mark.filterwarnings("ignore::triton_graft_cpu.OffsetWrapWarning")


@pytest.fixture(autouse=True)
def checked(monkeypatch):
    monkeypatch.setenv("GRAFT_CPU_CHECK", "1")


@triton.jit(do_not_specialize=["start", "step", "n"])
def copy(source, target, start, step, n):
    i = tl.program_id(0) * 16 + tl.arange(0, 16)
    x = tl.load(source + start + i * step, mask=i < n)
    tl.store(target + i, x, mask=i < n)


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def test_load_past_the_end_names_line_program_and_argument():
    line = copy.fn.__code__.co_firstlineno + 3
    message = rf"test_checked_mode.py:{line}: .*\(2, 0, 0\).*load at offset 40 of argument 'source'"
    with pytest.raises(OutOfBoundsError, match=message):
        copy[(3,)](floats(40), floats(48), 0, 1, 41)


def test_store_past_the_end_is_stopped_before_it_happens():
    memory = np.zeros(64, np.float32)
    with pytest.raises(OutOfBoundsError, match="store at offset 40 of argument 'target'"):
        copy[(3,)](floats(48), memory[:40], 0, 1, 48)
    assert not memory[40:].any()


@pytest.mark.parametrize(
    ("view", "start", "step", "n", "bad_offset"),
    [
        (floats(40), 0, 1, 40, None),
        (floats(40), -1, 1, 5, -1),
        (floats(40), 2**30, 1, 5, 2**30),
        (floats(40)[::-1], 0, -1, 40, None),
        (floats(40)[::-1], 0, 1, 2, 1),
        (floats(8, 10)[:, :6], 3, 10, 8, None),
        (floats(8, 10)[:, :6], 10, 1, 7, 16),
        (floats(8, 10).T, 0, 1, 48, None),
        (floats(4, 4, 4)[:, :2, :2], 1, 4, 3, 9),
        (floats(0), 0, 1, 1, 0),
    ],
)
def test_bounds_follow_the_view(view, start, step, n, bad_offset):
    target = np.full(48, -1, np.float32)
    if bad_offset is None:
        copy[(3,)](view, target, start, step, n)
        assert (target[:n] >= 0).all()
    else:
        with pytest.raises(OutOfBoundsError, match=f"offset {bad_offset} of"):
            copy[(3,)](view, target, start, step, n)


def test_whole_vectors_are_judged_as_their_elements_are():
    random, memory = np.random.default_rng(0), floats(4, 20, 60)
    verdicts = set()
    for _ in range(400):
        view = memory[tuple(slice(0, random.integers(n - 3, n + 1), random.integers(1, 4))
                            for n in memory.shape)]  # fmt: skip
        start = int(random.choice(view.ravel()))
        step = int(random.choice(view.strides) // view.itemsize * random.choice([1, 1, 2, -1]))
        offsets = start + step * np.arange(16)
        strays = offsets[~np.isin(offsets, view)]
        verdicts.add(strays.size == 0)
        if strays.size:
            with pytest.raises(OutOfBoundsError, match=f"offset {strays[0]} of"):
                copy[(1,)](view, floats(16), start, step, 16)
        else:
            copy[(1,)](view, target := floats(16), start, step, 16)
            np.testing.assert_array_equal(target, offsets)
    assert verdicts == {False, True}


def test_the_switch_is_read_at_each_launch(monkeypatch):
    arguments = (floats(48)[:40], floats(48), 0, 1, 48)
    for off in ("", "0", "false", "No", " OFF "):
        monkeypatch.setenv("GRAFT_CPU_CHECK", off)
        copy[(3,)](*arguments)
    with pytest.raises(OutOfBoundsError):
        copy[(3,)](*arguments, cpu_check=True)
    monkeypatch.setenv("GRAFT_CPU_CHECK", "1")
    with pytest.raises(OutOfBoundsError):
        copy[(3,)](*arguments)


def test_atomics_are_bounded():
    @triton.jit
    def kernel(counts):
        tl.atomic_add(counts + tl.arange(0, 8), 1)

    with pytest.raises(OutOfBoundsError, match="atomic access at offset 7 of argument 'counts'"):
        kernel[(1,)](np.zeros(7, np.int32))


@triton.jit(do_not_specialize=["spacing", "step", "salt"])
def overlap(out, spacing, step, salt):
    i = tl.program_id(0) * spacing + tl.arange(0, 16) * step
    tl.store(out + i, i + salt * tl.program_id(0))


@pytest.mark.parametrize("dtype", [np.int8, np.int32])
@pytest.mark.parametrize(
    ("spacing", "step", "salt", "races"),
    [(16, 1, 1, False), (15, 1, 1, True), (15, 1, 0, False), (1, 40, 1, False), (1, 39, 1, True)],
)
def test_races(dtype, spacing, step, salt, races):
    out = np.zeros(1000, dtype)
    if races:
        with pytest.raises(RaceError, match=r"programs \(\d+, 0, 0\) and .* of argument 'out'"):
            overlap[(40,)](out, spacing, step, salt)
    else:
        overlap[(40,)](out, spacing, step, salt)
        assert out[15 * step] == np.int64(15 * step).astype(dtype)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int64])
def test_races_are_exactly_the_overlaps(dtype):
    random = np.random.default_rng(0)
    for _ in range(300):
        programs, spacing = int(random.integers(2, 30)), int(random.integers(-90, 90))
        step = int(random.choice([1, 1, -1, 2, 3, -7, 600]))
        offsets = np.arange(programs)[:, None] * spacing + np.arange(16) * step
        memory = np.zeros(np.ptp(offsets) + 1, dtype)
        # A bare address has no bounds, so offsets may be negative.
        address = memory[-offsets.min() :].ctypes.data
        kernel = overlap.warmup(memory, 0, 0, 0, grid=(1,))[programs, 1, 1]
        if len(np.unique(offsets)) < offsets.size:
            with pytest.raises(RaceError):
                kernel(address, spacing, step, 1)
        else:
            kernel(address, spacing, step, 1)
            values = (offsets + np.arange(programs)[:, None]).astype(dtype)
            np.testing.assert_array_equal(memory[offsets - offsets.min()], values)


def test_writes_under_a_lock_are_no_race():
    @triton.jit
    def kernel(lock, total):
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
        tl.store(total, tl.load(total) + 1)
        tl.atomic_xchg(lock, 0)

    total = np.zeros(1, np.int32)
    kernel[(500,)](np.zeros(1, np.int32), total)
    assert total[0] == 500


def test_offset_in_32_bits_warns_with_the_size_that_wraps(recwarn):
    @triton.jit
    def kernel(x, stride, WIDE: tl.constexpr):
        row = tl.program_id(0).to(tl.int64) if WIDE else tl.program_id(0)
        tl.store(x + row * stride + tl.arange(0, 4), 0.0)

    kernel[(2,)](floats(2, 4096), 4096, True)
    assert not [each for each in recwarn if each.category is OffsetWrapWarning]
    with pytest.warns(OffsetWrapWarning, match=r"'x'.*program 524288.*2147483648 .*\(8 GiB\)"):
        kernel[(2,)](floats(2, 4096), 4096, False)


#: Each sets `p` to `a` if `first` is true, and to `b` if not.
CHOICES = {
    "where": "p = tl.where(first, a, b)",
    "where on blocks": "p = tl.where((i >= 0) == first, a + i * 0, b + i * 0)",
    "if": "p = b\n    if first:\n        p = a",
    "for": "p, q = a + i * 0, b + i * 0\n    for _ in range(3 - first):\n        p, q = q, p",
    "while": "p, q, k = a, b, first + 0\n    while k < 3:\n        p, q, k = q, p, k + 1",
    "return": "p = choose(a, b, first)",
    "join": "p, _ = tl.split(tl.where(first, tl.join(a + i * 0, b + i * 0), b))",
    "integer": "p = (tl.where(first, a, b).to(tl.int64) + 8).to(a.dtype) - 2",
    "integers": "p = tl.where(first, a.to(tl.int64), b.to(tl.int64) & ~3).to(a.dtype)",
    "integer loop": "k = b.to(tl.int64) - 4\n    for _ in range(1 - which):\n"
    "        k = a.to(tl.int64) - 4\n    p = (4 + k).to(a.dtype)",
}
CHOOSE = """
@triton.jit
def choose(a, b, first):
    if first:
        return a
    return b
"""


def through(choice, access):
    return define_kernel(
        f"{CHOOSE}\n@triton.jit(do_not_specialize=['which', 'start', 'n'])\n"
        "def kernel(a, b, which, start, n):\n"
        "    i, first = tl.arange(0, 32), which == 0\n"
        f"    {choice}\n"
        f"    {access}\n"
    )


@pytest.mark.parametrize("choice", CHOICES)
def test_a_chosen_pointer_is_held_to_the_tensor_that_it_came_from(choice):
    kernel = through(CHOICES[choice], "tl.store(p + start + i, 1.0, i < n)")
    for which, name in enumerate("ab"):
        memory = np.zeros((2, 40), np.float32)
        kernel[(1,)](*memory, which, 20, 20)
        assert memory[which, 20:].all() and memory.sum() == 20
        # This one lands in the other tensor.
        start, stray = (9, 40) if name == "a" else (-1, -1)
        with pytest.raises(OutOfBoundsError, match=f"store at offset {stray} of argument '{name}'"):
            kernel[(1,)](*memory, which, start, 32)
        assert not memory[1 - which].any()


@pytest.mark.parametrize(
    "kind, access",
    [
        ("store", "tl.store(p + start, 1.0)"),
        ("load", "tl.store(b, tl.load(p + start))"),
        ("atomic access", "tl.atomic_add(p + start, 1.0)"),
    ],
)
def test_a_pointer_keeps_its_bounds_through_an_integer(kind, access):
    kernel = through("p = (a.to(tl.int64) + n * 4).to(a.dtype)", access)
    kernel[(1,)](*floats(2, 40), 0, 9, 30)
    with pytest.raises(OutOfBoundsError, match=f"{kind} at offset 40 of argument 'a'"):
        kernel[(1,)](*floats(2, 40), 0, 10, 30)


@pytest.mark.parametrize(
    "move",
    [
        "x + (y - x)",
        "y - x + x",
        "x + (y - x) // 4 * 4",
        "x ^ x ^ y",
        "y + (x + 8 - x) - 8",
        "x - tl.load(table) + tl.load(table + 1)",
        "x + (tl.load(table + 1) - tl.load(table))",
        "tl.max(tl.where(tl.arange(0, 2) == 0, y, 0), 0)",
        "tl.where(x != y, tl.load(table + 1), x)",
    ],
)
def test_an_address_that_arithmetic_moves_to_another_tensor_is_no_fault(move):
    kernel = define_kernel(
        "@triton.jit\n"
        "def kernel(a, b, table):\n"
        "    x, y = a.to(tl.int64), b.to(tl.int64)\n"
        f"    tl.store(({move}).to(a.dtype) + tl.arange(0, 8), 1.0)\n"
    )
    a, b = np.zeros((2, 8), np.float32)
    kernel[(1,)](a, b, np.array([a.ctypes.data, b.ctypes.data]))
    assert b.all() and not a.any()


@triton.jit
def gram(a, out, K: tl.constexpr):
    i = tl.arange(0, 16)
    x = tl.load(a + i[:, None] * K + tl.arange(0, K)[None, :])
    if tl.program_id(1) == 0:
        tl.store(out + i[:, None] * 16 + i[None, :], tl.dot(x, tl.trans(x)))


@pytest.mark.parametrize(
    ("rows", "depth", "warps", "message"),
    [
        (1, 4, 4, r"a dot with \(M, N, K\) = \(16, 16, 4\)"),
        (1, 16, 3, "num_warps=3"),
        (65536, 16, 4, r"the grid \(1, 65536, 1\)"),
    ],
)
def test_a_launch_that_a_gpu_would_refuse_gets_a_warning(rows, depth, warps, message, recwarn):
    a, out = np.ones((16, 16), np.float16), np.zeros((16, 16), np.float32)
    gram[(1, min(rows, 65535))](a, out, 16)
    assert GpuLimitWarning not in [each.category for each in recwarn]
    with pytest.warns(GpuLimitWarning, match=rf"test_checked_mode.py:\d+: .*refuse {message}"):
        gram[(1, rows)](a, out, depth, num_warps=warps)
    assert (out == depth).all()
