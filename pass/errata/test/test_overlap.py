"""A pipelined load and a store through another argument: only launches where they meet pay."""

import random
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import triton
import triton.language as tl
from cases import HOPPER
from reproducers.pipeline_load_past_store import through_another
from triton.compiler import ASTSource

import triton_graft
import triton_graft_cpu
import triton_graft_errata
from triton_graft import backend, kernel_data

ID = "pipeline-load-past-store"


class Tensor:
    """As much of one of PyTorch's as a launch looks at."""

    def __init__(self, allocation, offset=0, dtype="int32"):
        self.dtype, self.data_ptr = dtype, lambda: (allocation << 20) + offset
        storage = SimpleNamespace(data_ptr=lambda: allocation << 20, nbytes=lambda: 1 << 20)
        self.untyped_storage = lambda: storage


class PretendedHopper(backend.Driver):
    """Notes the kernels that are launched."""

    name, _device = "cuda", 7

    def __init__(self):
        self.launched = []

    def get_current_target(self):
        return HOPPER

    def make_launcher(self, parameters, metadata):
        return lambda *arguments: self.launched.append(SimpleNamespace(metadata=metadata))


@pytest.fixture
def launched():
    with backend.Backend(driver := PretendedHopper()).active():
        yield driver.launched


def cured(kernels):
    return [ID in kernel_data(each, "errata") for each in kernels]


@triton.jit
def persistent(C, A, B, tiles, k):
    cell = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    for tile in tl.range(tiles, flatten=True):
        total = tl.zeros((64, 64), tl.float32)
        for step in range(k):
            a = tl.load(A + (tile * k + step) * 4096 + cell)
            total += tl.dot(a, tl.load(B + step * 4096 + cell))
        tl.store(C + tile * 4096 + cell, total.to(tl.float16))


def test_only_launches_that_share_memory_get_the_cure(launched):
    kernel = through_another[(1,)](Tensor(1), Tensor(2), 8)
    through_another[(1,)](Tensor(1), Tensor(1, 2048), 8)
    through_another[(1,)](Tensor(2), Tensor(1), 8)
    assert cured(launched) == [False, True, False]
    with triton_graft.disabled("errata"):
        stock = through_another[(1,)](Tensor(1), Tensor(2), 8)
    assert kernel.asm["ptx"] == stock.asm["ptx"]
    assert "cp.async" in stock.asm["ptx"]


def test_arguments_that_are_only_read_may_share_memory(launched):
    first, second = Tensor(1, dtype="float16"), Tensor(2, dtype="float16")
    persistent[(1,)](first, second, second, 8, 8)
    persistent[(1,)](first, second, first, 8, 8)
    assert cured(launched) == [False, True]


def test_a_binary_compiled_ahead_is_safe_and_hands_over_other_launches(launched):
    signature = {"C": "*fp16", "A": "*fp16", "B": "*fp16", "tiles": "i32", "k": "i32"}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(3)}
    kernel = triton.compile(ASTSource(persistent, signature, attrs=aligned), HOPPER)
    # The nest is not flattened, and its inner loop, which stores nothing, is still pipelined.
    assert (kernel.asm["ttgir"].count("scf.for"), "cp.async" in kernel.asm["ptx"]) == (2, True)
    kernel[1, 1, 1](Tensor(1), Tensor(2), Tensor(3), 8, 8)
    kernel[1, 1, 1](Tensor(1), Tensor(1), Tensor(3), 8, 8)
    kernel[1, 1, 1](1 << 20, 2 << 20, 3 << 20, 8, 8)
    assert cured(launched) == [False, True, True]


@triton.jit
def through_a_table(table, source, n):
    lanes = tl.arange(0, 512)
    target = tl.load(table).to(tl.pointer_type(tl.int32))
    for row in tl.range(n, num_stages=4):
        tl.store(target + (row + 1) * 512 + lanes, tl.load(source + row * 512 + lanes) + 3)


def test_a_loaded_pointer_may_be_anywhere(launched):
    through_a_table[(1,)](Tensor(1, dtype="int64"), Tensor(2), 8)
    assert cured(launched) == [True]


@triton.jit
def strided(
    flag, source, target, first, end, step, row, column, advance, other_row, CARRY: tl.constexpr
):
    rows, columns = tl.arange(0, 2)[:, None], tl.arange(0, 4)[None, :]
    at = target + rows * other_row + columns
    for trip in tl.range(first, end, step, num_stages=3):
        value = tl.load(source + rows * row + columns * column + trip * advance)
        tl.store(at if CARRY else at + trip * 3, value.to(tl.int16))
        if CARRY:
            at += 3


def with_the_test_stored(kernel, constants, folder):
    """The kernel after the cure, with its loops taken out and their test stored in `flag`."""
    types = {"flag": "*i32", "source": "*i32", "target": "*i16"}
    types |= dict.fromkeys(constants, "constexpr")
    signature = {name: types.get(name, "i32") for name in kernel.arg_names}
    with triton_graft.disabled():
        ir = triton.compile(ASTSource(kernel, signature, constants), HOPPER).asm["ttir"]
    plugin = Path(triton_graft_errata.__file__).with_name("liberrata.so")
    ir = triton_graft.run_passes(ir, f"errata{{ids={ID}}}", plugins=[plugin])
    assert re.findall(r"tt.num_stages = (\d)", ir) == ["3", "1"]
    flag = re.search(r"tt.func public @\w+\((%\w+)", ir)[1]
    store = (
        rf"%apart = arith.extui \1 : i1 to i32\ntt.store {flag}, %apart : !tt.ptr<i32>\ntt.return"
    )
    path = folder / "kernel.ttir"
    path.write_text(re.sub(r"(?s)(?:%\w+ = )?scf.if (%\w+).*tt.return", store, ir))
    return triton.compile(str(path))


@pytest.mark.parametrize("carry", [False, True])
def test_the_kernel_finds_out_whether_views_of_one_allocation_meet(carry, tmp_path):
    choose, answers = random.Random(0), []
    with triton_graft_cpu.active():
        kernel = with_the_test_stored(strided, {"CARRY": carry}, tmp_path)
        for _ in range(3000):
            first, step = choose.randint(-6, 6), choose.randint(1, 3)
            trips = np.arange(first, end := first + choose.randint(1, 9), step)
            strides = [choose.choice([choose.randint(-9, 9)] * 9 + [2**31 - 5]) for _ in range(4)]
            source, target = (2**40 + 4 * choose.randint(-60, 60) for _ in range(2))
            flag = np.zeros(1, np.int32)
            kernel[1, 1, 1](flag, source, target, first, end, step, *strides)

            row, column, advance, other_row = np.array(strides, np.int32)
            rows, columns, trip = (
                each.astype(np.int32) for each in np.ix_(range(2), range(4), trips)
            )
            moved = 3 * ((trip - first) // step if carry else trip)
            terms = rows * row, columns * column, trip * advance
            read = source + 4 * sum(term.astype(np.int64) for term in terms)
            written = target + 2 * ((rows * other_row).astype(np.int64) + columns + moved)
            are_apart = read.max() + 3 < written.min() or written.max() + 1 < read.min()
            assert are_apart or not flag[0]
            assert flag[0] == are_apart or max(strides) > 9
            answers.append(bool(flag[0]))
    assert 500 < sum(answers) < 2500


@triton.jit
def in_place(flag, source, trips, row, column, advance):
    rows, columns = tl.arange(0, 2)[:, None], tl.arange(0, 4)[None, :]
    for trip in tl.range(trips, num_stages=3):
        at = source + rows * row + columns * column + trip * advance
        tl.store(at, tl.load(at) + 1)


def test_the_kernel_finds_out_whether_a_tile_in_place_meets_itself(tmp_path):
    choose = random.Random(0)
    with triton_graft_cpu.active():
        kernel = with_the_test_stored(in_place, {}, tmp_path)

        def is_pipelined(*strides):
            flag = np.zeros(1, np.int32)
            kernel[1, 1, 1](flag, 2**40, 8, *strides)
            return flag[0]

        for strides in (4, 1, 8), (32, 1, 4), (1, 2, -8), (0, 1, 4), (8, 32, 1):
            assert is_pipelined(*strides)
        for _ in range(3000):
            row, column, advance = strides = [choose.randint(-14, 14) for _ in range(3)]
            tile = {i * row + j * column for i in range(2) for j in range(4)}
            if any(cell + ahead * advance in tile for cell in tile for ahead in (1, 2)):
                assert not is_pipelined(*strides)


@pytest.mark.gpu
def test_views_of_one_allocation_on_the_gpu():
    import torch

    rows = torch.zeros(18, 512, dtype=torch.int32, device="cuda")
    through_another[(1,)](rows[0], rows[0], 8)
    through_another[(1,)](rows[9:], rows[:9], 8)
    assert rows[:, 0].tolist() == [*range(0, 27, 3), 0, *range(3, 27, 3)]
