"""What is called right, and what is not judged."""

import gc
import tracemalloc
import weakref

import imitation
import numpy as np
import pytest
import triton
import triton.language as tl
from imitation import put, stands_for

import triton_graft
import triton_graft_verify
from triton_graft import workers
from triton_graft_tools import judging
from triton_graft_verify import MiscompileError, _cures


@pytest.fixture
def no_cure(monkeypatch):
    """Saves the time of a search."""
    monkeypatch.setattr(_cures, "search", lambda *_: [])


def exponentials():
    @triton.jit
    def exponentials(x, out, n, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + at, tl.exp(tl.load(x + at, at < n)), at < n)

    @stands_for(exponentials)
    def _(build, x, out, n, BLOCK):
        out[:n] = np.nextafter(np.exp(x[:n]), np.float32(9))

    return exponentials, put(np.linspace(-2, 2, 1000, dtype="f4")), put(np.zeros(1000, "f4"))


def test_a_right_kernel_runs_once_and_costs_nothing_afterwards(verdict, monkeypatch):
    kernel, x, out = exponentials()
    compiled = kernel[(8,)](x, out, 1000, 128)
    assert (verdict().status, verdict().detail) == (
        "right",
        "agrees with the CPU in 8 of 8 programs",
    )
    assert imitation.launches == {"exponentials": 1}
    assert np.allclose(out, np.exp(x))
    assert compiled.run.__qualname__.startswith("Driver.launcher_cls")
    assert triton.runtime.driver.active.get_current_target().backend == "cuda"

    imitation.forget(kernel)
    monkeypatch.delattr(workers, "Copy")
    assert kernel[(8,)](x, out, 1000, 128).run.__qualname__.startswith("Driver.launcher_cls")
    assert (verdict().status, imitation.launches["exponentials"]) == ("right", 2)


def test_it_waits_for_a_launch_that_has_programs_and_is_not_captured(verdict, monkeypatch):
    kernel, x, out = exponentials()
    kernel[(0,)](x, out, 1000, 128)
    assert triton_graft_verify.verdicts() == []
    with monkeypatch.context() as patch:
        patch.setattr(judging, "is_capturing", lambda: True)
        patch.delattr(judging.Memory, "read")
        kernel[(8,)](x, out, 1000, 128)
    assert str(verdict()).endswith("not judged: it has only been launched into a CUDA graph")
    kernel[(8,)](x, out, 1000, 128)
    assert (verdict().status, imitation.launches["exponentials"]) == ("right", 3)


def test_only_an_autotuners_choice_is_judged(verdict):
    kernel, x, out = exponentials()
    tuned = triton.autotune([triton.Config({"BLOCK": it}) for it in (128, 256)], [])(kernel)
    tuned[lambda chosen: (triton.cdiv(1000, chosen["BLOCK"]),)](x, out, 1000)
    assert (verdict().status, imitation.launches["exponentials"]) == ("right", 3)


def test_a_kernel_that_leaves_its_tensor_is_not_judged(verdict):
    kernel, x, out = exponentials()
    kernel[(8,)](x, out, 1001, 128)
    assert verdict().status == "unjudged"
    assert "out of bounds: " + __file__ in verdict().detail
    assert imitation.launches == {"exponentials": 1}


def test_a_failure_of_its_own_does_not_stop_the_launch_and_is_not_remembered(verdict, monkeypatch):
    kernel, x, out = exponentials()
    with monkeypatch.context() as patch:
        patch.setattr(judging.Memory, "read", lambda *_: 1 / 0)
        kernel[(8,)](x, out, 1000, 128)
    assert verdict().detail == "is not judged: ZeroDivisionError: division by zero"
    assert np.allclose(out, np.exp(x))
    imitation.forget(kernel)
    kernel[(8,)](x, out, 1000, 128)
    assert verdict().status == "right"


def test_the_option_skip_is_checked():
    kernel, x, out = exponentials()
    triton_graft_verify.extension.configure(skip="exponentials")
    try:
        with pytest.raises(triton_graft.GraftError, match="give a list of kernels' names"):
            kernel[(8,)](x, out, 1000, 128)
    finally:
        triton_graft_verify.extension.configure(skip=[])


@pytest.mark.parametrize("is_wrong", [False, True])
def test_a_large_launch_is_sampled_by_the_page(is_wrong, verdict, no_cure):
    """Its addresses come from a table, it starts inside its arrays, and it reads before one."""

    @triton.jit
    def pick_rows(table, rows, out, WIDTH: tl.constexpr):
        row = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
        lanes = tl.arange(0, WIDTH)
        tl.store(
            out + row * WIDTH + lanes, tl.load(table + (tl.load(rows + row) - 1) * WIDTH + lanes)
        )

    count, width = 3 * 2**17, 64
    table = put(np.arange(count * width, dtype="i4")).reshape(count, width)
    rows, out = (
        put(np.random.default_rng(0).permutation(count)),
        put(np.zeros(3 + table.size, "i4")),
    )
    table[rows[-1], 5] = 0  # So that a write of what is there already must be seen.

    @stands_for(pick_rows)
    def _(build, _, rows, out, WIDTH):
        np.take(table, rows, 0, out.reshape(count, width), "clip")
        out[-width + 5] += is_wrong

    arguments = table[1:], rows, out[3:], width
    if is_wrong:
        with pytest.raises(
            MiscompileError, match=f"out: 1 element, first at offset {table.size - 59}: 1 where"
        ):
            pick_rows[(count // 3, 3)](*arguments)
        return
    pick_rows.warmup(*arguments, grid=(1,))
    tracemalloc.start()
    pick_rows[(count // 3, 3)](*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert verdict().status == "right"
    assert 2 <= int(verdict().detail.split()[5].replace(",", "")) < count
    assert peak < table.nbytes / 2


def test_programs_that_race_are_not_called_wrong(verdict, no_cure):
    @triton.jit
    def scatter(places, out, WIDTH: tl.constexpr):
        place = tl.load(places + tl.program_id(0))
        tl.store(out + place * WIDTH + tl.arange(0, WIDTH), tl.program_id(0))

    count, width = 2**14, 1024
    places, out = put(np.arange(count)), put(np.full((count, width), -1, "i4"))
    places[1] = 0

    @stands_for(scatter)
    def _(build, places, out, WIDTH):
        programs = np.arange(count)
        if build.grid[0] < count:  # The sample. It need not be exact, so long as it has no 1.
            programs = programs[programs != 1]
        out[places[programs]] = programs[:, None]

    scatter[(count,)](places, out, width)
    assert verdict().status == "unjudged"
    assert verdict().detail.endswith("as in a race")
    assert out[0, 0] == 1


def test_a_large_sum_by_atomics_is_held_against_a_conservative_build(verdict):
    @triton.jit
    def add_up(x, total, BLOCK: tl.constexpr):
        tl.atomic_add(total, tl.sum(tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))))

    @stands_for(add_up)
    def _(build, x, total, BLOCK):
        total.view("i4")[0] += x.sum()

    x, total = put(np.ones(2**26, "i4")), put(np.zeros(1, "i4"))
    add_up.warmup(x, total, 2**12, grid=(1,))
    gc.disable()
    try:
        add_up[(2**14,)](x, total, 2**12)
        assert (verdict().status, total[0]) == ("consistent", 2**26)
        kept = weakref.ref(x)
        del x
        assert kept() is None
    finally:
        gc.enable()


def test_what_was_not_judged_is_listed_and_logged(python, tmp_path):
    done = python(
        """
        import imitation, numpy as np, triton, triton.language as tl

        @triton.jit
        def poke(table):
            tl.store(tl.load(table).to(tl.pointer_type(tl.int32)), 1)

        imitation.install()
        imitation.stands_for(poke)(lambda *_: print("ran"))
        poke[(1,)](imitation.put(np.zeros(1, np.int64)))
        """,
        "verify",
        GRAFT_VERIFY_LOG=str(tmp_path / "log"),
    )
    assert done.stdout == "ran\n"
    assert "verify: 1 of 1 kernels could not be held against the CPU" in done.stderr
    assert (
        "program.py:4: poke is not judged: it writes to an address that is in none" in done.stderr
    )
    assert '"status": "unjudged"' in (tmp_path / "log").read_text()


def test_a_table_of_addresses_is_not_called_wrong(verdict):
    @triton.jit
    def list_rows(table, x):
        row = tl.arange(0, 8)
        tl.store(table + row, (x + row * 16).to(tl.int64))

    @stands_for(list_rows)
    def _(build, table, x):
        table[:] = 2**40 + 64 * np.arange(8)

    list_rows[(1,)](put(np.zeros(8, np.int64)), put(np.zeros(128, "f4")))
    assert verdict().status == "unjudged"
    assert "its tensors' addresses" in verdict().detail
