"""After a tuned launch, memory is as one launch of the chosen configuration leaves it."""

import gc
import random
import threading
import weakref

import numpy as np
import pytest
import triton
import triton.language as tl
from kernels import blocks, by_table, increment, launched, over, tuned

import triton_graft
from triton_graft import GraftWarning, features, launches
from triton_graft_tune import _backup, _memory


def zeros(device, *shape, dtype=np.int32):
    return device.put(np.zeros(shape, dtype))


def test_an_update_in_place_happens_once(device):
    x = zeros(device, 300)
    with launched() as seen:
        tuned(increment)[over(300)](x, 300)
    assert set(seen) == {16, 32} and len(seen) > 4
    assert (device.get(x) == 1).all()


def test_without_tune_it_is_repeated():
    x = np.zeros(300, np.int32)
    with triton_graft.disabled("tune"):
        tuned(increment)[over(300)](x, 300)
    assert (x > 1).all()


@triton.jit
def append(count, items, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    place = tl.atomic_add(count + i * 0, 1, i < n)
    tl.store(items + place, 1, i < n)


def test_every_trial_starts_from_the_same_state(device):
    count, items = zeros(device, 1), zeros(device, 50)
    before = []

    def note(launch):
        before.append(int(device.get(count)[0]))
        launch.run()

    with launches.watch(note):
        tuned(append)[over(50)](count, items, 50)
    assert set(before) == {0}
    assert device.get(count)[0] == 50 and (device.get(items) == 1).all()


@triton.jit
def partial_sums(x, sums, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(sums + tl.program_id(0), tl.sum(tl.load(x + i, i < n, 0)))


def test_a_loser_leaves_nothing_in_an_output(device):
    x, sums = device.put(np.ones(256, np.int32)), zeros(device, 16)
    times = iter([2.0, 1.0])
    kernel = tuned(partial_sums, blocks(16, 128), do_bench=lambda f, quantiles: f() or next(times))
    kernel[over(256)](x, sums, 256)
    assert device.get(sums).tolist() == [128, 128] + [0] * 14


@triton.jit
def add_one(source, target, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + i, tl.load(source + i, i < n) + 1, i < n)


def test_an_output_that_is_also_the_input(device):
    x = zeros(device, 64)
    tuned(add_one)[over(64)](x, target=x[:], n=64)
    assert (device.get(x) == 1).all()


def test_inputs_are_not_copied(device, monkeypatch):
    copied, stock = [], _backup._copy_on
    monkeypatch.setattr(_backup, "_copy_on", lambda on, it: copied.append(len(it)) or stock(on, it))
    tuned(add_one)[over(64)](zeros(device, 1000), zeros(device, 64), 64)
    assert copied == [4 * 64]


@triton.jit(noinline=True)
def bump(p):
    tl.atomic_add(p, 1)


@triton.jit
def roundabout(a, b, pair, c, n, BLOCK: tl.constexpr):
    p = a
    for step in range(n):
        bump(p)
        if step == 0:
            p = b
    bump(pair[1] + tl.load(pair[0]))
    q = (c.to(tl.int64) + 4).to(tl.pointer_type(tl.int32))
    tl.store(q, tl.load(q) + BLOCK * 0 + 1)


def test_writes_through_helpers_loops_tuples_and_casts(device):
    a, b, zero, item, c = (zeros(device, 2) for _ in range(5))
    tuned(roundabout)[(1,)](a, b, (zero, item), c, 3)
    assert [device.get(it).tolist() for it in (a, b, item, c)] == [[1, 0], [2, 0], [1, 0], [0, 1]]


@triton.jit
def in_assembly(x, n, BLOCK: tl.constexpr):
    address = (x + tl.arange(0, BLOCK)).to(tl.int64)
    text: tl.constexpr = "atom.global.add.s32 $0, [$1], 1;"
    tl.inline_asm_elementwise(text, "=r,l", [address], tl.int32, is_pure=False, pack=1)


@pytest.mark.gpu
def test_a_write_in_inline_assembly():
    import torch

    x = torch.zeros(256, dtype=torch.int32, device="cuda")
    with triton_graft.disabled("cpu"):
        (kernel := tuned(in_assembly, blocks(128, 256)))[(1,)](x, 1)
    assert x.max() == 1 and x.sum() == kernel.best_config.kwargs["BLOCK"]


@pytest.mark.only_if(features.has("host_descriptors"), reason="this Triton has no host descriptors")
def test_a_descriptor_whose_block_a_hook_sets(device):
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def through(desc, n, BLOCK: tl.constexpr):
        at = [tl.program_id(0) * BLOCK, 0]
        desc.store(at, desc.load(at) + 1)

    def set_block(named):
        named["desc"].block_shape = [named["BLOCK"], 32]

    x = zeros(device, 64, 32, dtype=np.float32)
    kernel = tuned(through, blocks(16, 32, pre_hook=set_block))
    kernel[over(64)](TensorDescriptor.from_tensor(x, [1, 32]), 64)
    assert (device.get(x) == 1).all()


@triton.jit
def strided(x, rows, columns, row_step, column_step, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    p = x + tl.program_id(0) * row_step + j * column_step
    tl.store(p, tl.load(p, j < columns) * 3 + 1, j < columns)


def test_random_views(device, configure, monkeypatch):
    configure(remember=False)
    monkeypatch.setattr(_memory, "_PIECE_BYTES", 24)
    kernel, rng = tuned(strided, key=()), random.Random(0)
    for _ in range(12):
        expected = np.arange(9 * 15, dtype=np.int32).reshape(9, 15)
        whole, steps = (
            device.put(expected),
            [2, 3] + [-1, -2] * isinstance(device.put(0), np.ndarray),
        )
        part = tuple(slice(rng.randrange(2, 5), None, rng.choice(steps)) for _ in range(2))
        view, wanted = whole[part], expected[part]
        if rng.random() < 0.5:
            view, wanted = view.T, wanted.T
        kernel.cache.clear()
        kernel[(wanted.shape[0],)](view, *wanted.shape, *(it // 4 for it in wanted.strides))
        wanted[...] = wanted * 3 + 1
        assert (device.get(whole) == expected).all()


def test_a_kernel_that_writes_past_its_view(device):
    x = zeros(device, 100)
    tuned(increment)[over(80)](x[10:11], 80)
    assert device.get(x).tolist() == [0] * 10 + [1] * 80 + [0] * 10


def test_what_others_write_beside_a_view_stays(device):
    x, count = zeros(device, 100), []

    def write_beside(launch):
        launch.run()
        count.append(1)
        x[64:] += 1

    with launches.watch(write_beside):
        tuned(increment)[over(64)](x[:64], 64)
    assert device.get(x).tolist() == [1] * 64 + [len(count)] * 36


def test_threads_on_parts_of_one_array():
    x, kernel = np.zeros((4, 64), np.int32), tuned(increment)
    launch = lambda row: kernel[over(61 + row % 2)](x[row], 61 + row % 2)  # noqa: E731
    threads = [threading.Thread(target=launch, args=(row,)) for row in range(4)]
    for action in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            action(thread)
    assert x.max() == 1 and x.sum(1).tolist() == [61, 62, 61, 62]


def test_tensors_behind_a_table_of_pointers(device, recwarn):
    groups = [zeros(device, 10) for _ in range(3)]
    table = device.put([device.address(each) for each in groups])
    with launched() as seen:
        tuned(by_table)[(3,)](table, 10)
    assert set(seen) == {16, 32} and not recwarn.list
    assert all((device.get(each) == 1).all() for each in groups)


@pytest.mark.parametrize("without_ir", "01")
def test_an_address_that_belongs_to_no_tensor_is_launched_once(cache, monkeypatch, without_ir):
    import ctypes

    monkeypatch.setenv("TRITON_STORE_BINARY_ONLY", without_ir)
    memory = (ctypes.c_int32 * 1000)()
    table = np.array([ctypes.addressof(memory)])
    with pytest.warns(GraftWarning, match=r"not tuned.* (line \d+|if it) writes to an address"):
        tuned(by_table)[(1,)](table, 10)
    assert memory[:11] == [1] * 10 + [0]
    assert not list(cache.glob("*/*.tuned.graft"))


def test_an_argument_of_unknown_size_is_launched_once():
    class Pointer:
        dtype = tl.int32

        def data_ptr(self):
            return x.ctypes.data

    x = np.zeros(40, np.int32)
    with pytest.warns(GraftWarning, match="writes to x, and the size of a Pointer is not known"):
        tuned(increment)[over(40)](Pointer(), 40)
    assert (x == 1).all()


def test_with_no_room_anywhere_there_is_one_launch(device, monkeypatch):
    monkeypatch.setattr(_backup, "room_on", lambda device: 0)
    x = zeros(device, 40)
    with pytest.warns(GraftWarning, match="no room for a copy of 160 bytes"), launched() as seen:
        tuned(increment)[over(40)](x, 40)
    assert seen == [16] and (device.get(x) == 1).all()


@pytest.mark.gpu
def test_a_full_device_keeps_its_copy_on_the_host():
    import torch

    with triton_graft.disabled("cpu"):
        x = torch.zeros(n := 100 << 20, dtype=torch.int32, device="cuda")
        torch.cuda.empty_cache()
        filler = torch.empty(
            torch.cuda.mem_get_info()[0] - (350 << 20), dtype=torch.int8, device="cuda"
        )
        with launched() as seen:
            tuned(increment, blocks(1024, 4096))[over(n)](x, n)
        del filler
        torch.cuda.empty_cache()
    assert set(seen) == {1024, 4096} and x.min() == x.max() == 1


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interruption_puts_everything_back(device, error):
    x, seen = zeros(device, 40), []

    def interrupt(launch):
        launch.run()
        if seen.append(1) or len(seen) == 3:
            raise error

    with launches.watch(interrupt), pytest.raises(error):
        tuned(increment)[over(40)](x, 40)
    assert not device.get(x).any()


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interruption_of_the_first_trial_of_a_write_past_a_view(device, error):
    x, errors = zeros(device, 100), [error]

    def interrupt(launch):
        launch.run()
        if errors:
            raise errors.pop()

    with launches.watch(interrupt), pytest.raises(error):
        tuned(increment)[over(80)](x[10:11], 80)
    assert not device.get(x).any()


def test_a_cache_without_ir(device, monkeypatch):
    monkeypatch.setenv("TRITON_STORE_BINARY_ONLY", "1")
    x = zeros(device, 40)
    tuned(increment)[over(40)](x, 40)
    assert (device.get(x) == 1).all()


def test_a_read_only_array_is_still_refused():
    x = np.zeros(40, np.int32)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        tuned(increment)[over(40)](x, 40)


@triton.jit
def clear(scratch):
    tl.store(scratch, 0)


def test_a_heuristic_that_launches_another_kernel(device):
    x, scratch, other = zeros(device, 64), zeros(device, 1), triton.jit(clear.fn)
    counted = triton.heuristics({"n": lambda _: other[(1,)](scratch) and 64})
    triton.autotune(blocks(16, 32), [])(counted(triton.jit(increment.fn)))[over(64)](x)
    assert (device.get(x) == 1).all()


def test_a_write_past_a_view_that_is_no_argument(device):
    x = zeros(device, 64)
    given = triton.heuristics({"x": lambda _: x[:1]})
    triton.autotune(blocks(16, 32), [])(given(triton.jit(increment.fn)))[over(64)](n=64)
    assert (device.get(x) == 1).all()


def test_a_write_past_a_view_of_a_buffer():
    memory = bytearray(256)
    tuned(increment)[over(64)](np.frombuffer(memory, np.int32, count=1), 64)
    assert (np.frombuffer(memory, np.int32) == 1).all()


def test_a_table_of_pointers_and_a_cache_without_ir(device, monkeypatch):
    monkeypatch.setenv("TRITON_STORE_BINARY_ONLY", "1")
    groups = [zeros(device, 10)]
    tuned(by_table)[(1,)](device.put([device.address(groups[0])]), 10)
    assert (device.get(groups[0]) == 1).all()


def test_no_cycle_holds_an_argument():
    x = np.zeros(40)
    held, kernel = weakref.ref(x), tuned(increment)
    gc.disable()
    try:
        kernel[over(40)](x, 40)
        del x
        assert held() is None
    finally:
        gc.enable()
