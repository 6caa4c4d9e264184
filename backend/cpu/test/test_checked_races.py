"""Checked mode finds the accesses that nothing orders, between programs and within one."""

import re
import runpy
import warnings

import numpy as np
import pytest
import triton
import triton.language as tl
from elementwise import define_kernel

from triton_graft_cpu import OutOfBoundsError, RaceError, RaceWarning

pytestmark = pytest.mark.filterwarnings("ignore::triton_graft_cpu.OffsetWrapWarning")


def finds_race(body, programs=1, **options):
    """Runs `body` on `x`, whose elements all differ, and on the zeros `flags` and `out`."""
    kernel = define_kernel(
        "@triton.jit\n"
        "def kernel(x, flags, out):\n"
        "    p, n, i = tl.program_id(0), tl.num_programs(0), tl.arange(0, 512)\n"
        + "".join(f"    {line}\n" for line in body.split("\n"))
    )
    x, flags = np.arange(1, 8193, dtype=np.int32), np.zeros(64, np.int32)
    try:
        kernel[(programs,)](x, flags, np.zeros_like(x), cpu_check=True, **options)
    except RaceError as error:
        return str(error)
    return None


def locked(take="", give="tl.atomic_xchg(flags, 0)", lock="flags"):
    return (
        f"while tl.atomic_cas({lock}, 0, 1{take}) == 1:\n    pass\n"
        f"tl.store(x, tl.load(x) + 1)\n{give}"
    )


def chained(wait, signal):
    return (
        f"if p > 0:\n    while {wait} == 0:\n        pass\n"
        "    tl.store(out + p, tl.load(x + p - 1) + tl.load(x))\n"
        f"tl.store(x + p, -p - 1)\n{signal}"
    )


def last_one_sums(sem):
    return (
        f"tl.store(x + p, -1)\nif tl.atomic_add(flags, 1, sem='{sem}') == n - 1:\n"
        "    tl.store(out, tl.sum(tl.load(x + i, i < n, 0)))\n    tl.store(flags, 0)"
    )


BETWEEN_PROGRAMS = {
    False: [
        "tl.store(x + p * 512 + i, tl.load(x + p * 512 + i) + 1)",
        "tl.store(x + p + 16, tl.load(x) + tl.load(x + p + 16))",
        "tl.store(x, 7)\ntl.store(out + p, tl.load(x))",
        "tl.store(out + p, tl.load(x + 1 - p % 2))\ntl.store(x + p, p + 1)",
        "tl.atomic_add(x + i, p)\ntl.store(x + 512 + p, 0)",
        "old, done = tl.load(x), False\nwhile not done:\n"
        "    seen = tl.atomic_cas(x, old, old * 3)\n    old, done = seen, seen == old",
        locked(),
        locked(", sem='acquire'", "tl.atomic_xchg(flags, 0, sem='release')"),
        chained("tl.atomic_add(flags + p - 1, 0)", "tl.atomic_xchg(flags + p, 1)"),
        chained("tl.load(flags + p - 1, volatile=True)", "tl.store(flags + p, 1)"),
        last_one_sums("acq_rel"),
        "tl.store(x + p, -1)\ntl.atomic_add(flags, 1)\nwhile tl.atomic_add(flags, 0) < n:\n"
        "    pass\ntl.store(out + p, tl.load(x + n - 1 - p))",
    ],
    True: [
        "tl.store(x + p, tl.load(x + p + 1))",
        "tl.store(x + p + 1, tl.load(x + p))",
        "tl.store(out + p, tl.load(x))\nif p == n - 1:\n    tl.store(x, 0)",
        "if p == 0:\n    tl.store(out, 0)\ntl.atomic_add(out, 1)",
        "tl.atomic_add(out, 1)\nif p == n - 1:\n    tl.store(out, 0)",
        "tl.atomic_add(x, 1)\ntl.store(out + p, tl.load(x))",
        # The atomics order nothing, since no program looks at their results.
        "tl.atomic_add(flags, 1)\ntl.store(x, p)\ntl.atomic_add(flags, 1)",
        locked(", sem='relaxed'"),
        locked(", scope='cta'"),
        locked(give="tl.atomic_xchg(flags, 0, sem='relaxed')"),
        locked(give="tl.store(flags, 0)"),
        locked(give="tl.atomic_xchg(flags + p % 2, 0)", lock="flags + p % 2"),
        "tl.atomic_xchg(flags + p, 1)\n" + chained("tl.atomic_add(flags + p - 1, 0)", "pass"),
        last_one_sums("relaxed"),
    ],
}


def cases(table):
    return [(body, races) for races, bodies in table.items() for body in bodies]


@pytest.mark.parametrize(("body", "races"), cases(BETWEEN_PROGRAMS))
def test_between_programs(body, races):
    assert bool(finds_race(body, 8, num_warps=1)) == races


@pytest.mark.parametrize("barrier", [False, True])
def test_a_lock_is_released_only_once_all_warps_have_stored(barrier):
    body = locked().replace("tl.store(x, tl.load(x) + 1)", "tl.store(x + i, tl.load(x + i) + 1)")
    body = body.replace("tl.atomic_xchg", "tl.debug_barrier()\n" * barrier + "tl.atomic_xchg")
    assert not finds_race(body, 4, num_warps=1)
    message = finds_race(body, 4)
    # From 3.9, Triton puts a barrier before a release by itself.
    is_safe = barrier or tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 9)
    assert not message if is_safe else "may release before its thread" in message


def test_a_race_names_both_accesses():
    body = "if p == 0:\n    tl.store(x + i, 0)\nelse:\n    tl.store(out, tl.load(x + 9))"
    message = finds_race(body, 2)
    assert re.search(r"offset 9 of argument 'x'.* program \([01], 0, 0\)", message)
    assert "in lane 9" in message
    store, load = sorted(map(int, re.findall(r"\.py:(\d+)", message)))
    assert load == store + 2


@triton.jit(do_not_specialize=["read", "read_step", "write", "write_step", "spacing"])
def shuffle(source, target, read, read_step, write, write_step, spacing):
    p, i = tl.program_id(0), tl.arange(0, 16)
    values = tl.load(source + read + p * spacing + i * read_step)
    tl.store(target + write + p * spacing + i * write_step, tl.where(values < 0, 0, p + 1))


@pytest.mark.parametrize("dtype", [np.int8, np.int32])
def test_races_are_exactly_the_overlaps_of_aliased_arguments(dtype):
    random, verdicts = np.random.default_rng(0), set()
    for _ in range(300):
        programs, spacing = int(random.integers(2, 6)), int(random.choice([1, 16, 17, 50, 700]))
        read, write = map(int, 6000 + random.integers(-40, 40, 2))
        steps = [int(each) for each in random.choice([1, 1, -1, 2, 3, -7, 300], 2)]
        loads, stores = (
            [set(start + p * spacing + np.arange(16) * step) for p in range(programs)]
            for start, step in zip((read, write), steps)
        )
        races = any(
            stores[p] & (loads[q] | stores[q])
            for p in range(programs)
            for q in range(programs)
            if p != q
        )
        memory = np.zeros(16000, dtype)
        arguments = memory, memory[:], read, steps[0], write, steps[1], spacing
        verdicts.add(races)
        if races:
            with pytest.raises(RaceError):
                shuffle[(programs,)](*arguments, cpu_check="-threads")
        else:
            shuffle[(programs,)](*arguments, cpu_check="-threads")
            assert all((memory[list(stores[p])] == p + 1).all() for p in range(programs))
    assert verdicts == {False, True}


@triton.jit
def scatter(places, values, out):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    where = tl.load(places + i)
    tl.store(out + where, tl.load(values + i), where >= 0)


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_a_scatter_races_only_where_two_lanes_write_different_values(dtype):
    random = np.random.default_rng(0)
    for _ in range(100):
        places, out = random.integers(-1, 3000, 1024), np.zeros(3000, dtype)
        values = (places % 100 + 1).astype(dtype)
        scatter[(8,)](places, values, out, cpu_check=True)
        np.testing.assert_array_equal(np.flatnonzero(out), np.unique(places[places >= 0]))
        # Each warp has 32 neighbouring lanes.
        one, other = random.choice(32, 2, replace=False) * 32 + random.integers(0, 32, 2)
        places[[one, other]], values[[one, other]] = 7, (8, 101)
        with pytest.raises(RaceError, match="offset 7 of argument 'out'"):
            scatter[(8,)](places, values, out, cpu_check=True)


REVERSE = "tl.store(x + i, -i)\n{}\ntl.store(out + i, tl.load(x + 511 - i))"
RELAY = (
    "for t in range(4):\n    v = tl.load(x + t * 512 + 511 - i)\n    {}\n"
    "    tl.store(x + t * 512 + 512 + i, v)\n    {}"
)
SUM = "tl.store(flags, tl.sum(i * tl.load(out + 600)))"
WITHIN_A_PROGRAM = {
    False: [
        "tl.store(x + i, tl.load(x + i) * 2)",
        "for t in range(n + 2):\n    tl.store(x + i, tl.load(x + i) * 2)",
        "tl.store(x, tl.load(x) + 1)",
        "tl.store(x + i // 2, i // 2)",
        REVERSE.format("tl.debug_barrier()"),
        # A reduction across warps has barriers of its own.
        REVERSE.format(SUM),
        RELAY.format("pass", SUM),
    ],
    True: [
        REVERSE.format("pass"),
        REVERSE.format("if p > 0:\n    tl.store(flags, 1)"),
        RELAY.format(SUM, "pass"),
        "tl.store(x + i * 2, tl.load(x + i * 2 + 2))",
        "tl.store(x + i % 64, i)",
        # An aligned array gives each thread four neighbours here, and one lane of 128 after it.
        "tl.store(x + i, -i)\nj = tl.arange(0, 128)\ntl.store(out + j, tl.load(x + j))",
        "tl.store(out + i, 0)\ntl.atomic_add(out + 511 - i, 1, sem='relaxed')",
        # Every warp loads the count, and the first may have stored it by then.
        "c = tl.load(x)\ntl.store(x, c + 1)\ntl.store(out + c + i, 1)",
    ],
}


@pytest.mark.parametrize(("body", "races"), cases(WITHIN_A_PROGRAM))
def test_within_a_program(body, races):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RaceWarning)
        message = finds_race(body)
    assert bool(message) == races
    assert not races or "race between threads: on cuda:90, thread" in message


def test_a_race_is_found_in_a_kernel_that_was_cached_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    source = (
        "import triton\nimport triton.language as tl\n@triton.jit\ndef kernel(x, out):\n"
        "    i = tl.arange(0, 512)\n    tl.store(x + i, i)\n"
        "    tl.store(out + i, tl.load(x + 511 - i))\n"
    )
    # With other checks, the kernel is compiled again for the CPU, and not for the GPU.
    for name, checks in ("first.py", "-wraps"), ("moved.py", True):
        (tmp_path / name).write_text(source)
        kernel = runpy.run_path(str(tmp_path / name))["kernel"]
        with pytest.raises(RaceError, match="race between threads"):
            kernel[(1,)](np.zeros(512, np.int32), np.zeros(512, np.int32), cpu_check=checks)


def test_threads_of_one_warp_get_a_warning():
    with pytest.warns(RaceWarning, match="in one warp"):
        assert not finds_race(REVERSE.format("pass"), num_warps=1)


def test_two_lanes_of_one_store_get_a_warning_even_in_one_thread():
    with pytest.warns(RaceWarning, match=r"thread (\d+) in lane \d+ and thread \1 in lane"):
        assert not finds_race("tl.store(out + tl.load(x + i) % 256, i)", num_warps=1)


@triton.jit
def fill_each(table, n, other):
    target = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(target + tl.arange(0, 64), 1.0, tl.arange(0, 64) < n)


@pytest.mark.parametrize("is_argument", [False, True])
def test_a_loaded_pointer_is_held_to_its_tensor(is_argument):
    memory = np.zeros((4, 40), np.float32)
    rows = [memory[1], memory[2, :30]]
    table = np.array([row.ctypes.data for row in rows])
    other = rows[1] if is_argument else table
    fill_each[(2,)](table, 30, other, cpu_check=True)
    assert memory.sum() == 60
    name = "argument 'other'" if is_argument else "the tensor whose address was loaded"
    with pytest.raises(OutOfBoundsError, match=rf"offset 30 of {name} \(shape \(30,\)"):
        fill_each[(2,)](table, 31, other, cpu_check=True)
    assert not memory[2, 30:].any()


def test_a_loaded_pointer_may_point_into_a_tensor_or_at_other_memory():
    memory, foreign = np.zeros(50, np.float32), bytearray(256)
    address = np.frombuffer(foreign, np.float32).ctypes.data
    table = np.array([memory.ctypes.data + 40, address])
    fill_each[(2,)](table, 40, table, cpu_check=True)
    assert memory.sum() == 40 and np.frombuffer(foreign, np.float32).sum() == 40
    with pytest.raises(OutOfBoundsError, match="offset 50 of"):
        fill_each[(1,)](table, 41, table, cpu_check=True)
    with pytest.raises(OutOfBoundsError, match="in none of the tensors"):
        fill_each[(1,)](np.array([1 << 40]), 1, table, cpu_check=True)
