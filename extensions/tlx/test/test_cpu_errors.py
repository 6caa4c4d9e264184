"""What the CPU says of a kernel that would hang a GPU, or give garbage there."""

import signal

import numpy as np
import pytest
import triton
import triton.language as tl
from cpu_testing import both_modes, descriptor, line, numbers, on_cpu  # noqa: F401

import triton_graft_cpu as cpu
import triton_graft_tlx as tlx

pytestmark = pytest.mark.usefixtures("on_cpu")


def fails(error, kernel, *arguments, grid=(1,), checked=True, **options):
    """The error's message, with the comment that marks a line in place of the line."""
    with pytest.raises(error) as caught:
        kernel[grid](*arguments, cpu_check=checked, **options)
    assert caught.type is error
    message = str(caught.value)
    for text in kernel.src.splitlines():
        if mark := text.partition("  # ")[2]:
            message = message.replace(line(kernel, mark), f"<{mark}>")
    return message


@both_modes
def test_a_deadlock_lists_each_task(checked):
    @triton.jit
    def kernel():
        barriers = tlx.alloc_barriers(3, 2)  # barriers
        with tlx.async_tasks():  # tasks
            with tlx.async_task(num_warps=4, replicate=2):  # pair
                own = barriers[1 + tlx.async_task_replica_id()]
                tlx.barrier_arrive(own, 2)
                tlx.barrier_arrive(barriers[1], pred=tlx.async_task_replica_id() == 0)
                tlx.barrier_wait(own, 1)  # wait
            with tlx.async_task(num_warps=2):  # lone
                tlx.named_barrier_wait(9, 96)  # named
            with tlx.async_task(num_warps=1):  # brief
                tlx.barrier_arrive(barriers[0])

    first, *tasks = fails(cpu.DeadlockError, kernel, checked=checked).split("\n  ")
    assert first == "<wait>: in kernel, program (0, 0, 0): deadlock: no task can go on"
    assert tasks == [
        "the default task waits at <tasks> for the end of async_tasks, "
        "which is in round 0 with 2 of 5 tasks",
        *(
            f"replica {replica} of the task at <pair> waits at <wait> for a phase of parity 1 "
            f"to end at barrier {1 + replica} (allocated at <barriers>), "
            f"which is in phase 1 with {1 - replica} of 2 arrivals"
            for replica in (0, 1)
        ),
        "replica 0 of the task at <lone> waits at <named> for named barrier 9, "
        "which is in round 0 with 64 of 96 threads",
        "replica 0 of the task at <brief> has ended",
    ]


def test_a_deadlock_in_a_cluster_names_the_programs():
    @triton.jit
    def kernel(stuck):
        barrier = tlx.alloc_barriers(1)
        tlx.barrier_wait(barrier, 0, tl.program_id(0) == stuck)  # wait
        tlx.cluster_barrier()  # cluster

    message = fails(cpu.DeadlockError, kernel, 5, grid=(8,), ctas_per_cga=(2, 1, 1))
    assert message.startswith("<wait>: in kernel, program (5, 0, 0): deadlock")
    assert "program (4, 0, 0) waits at <cluster> for the cluster's barrier" in message
    assert "program (5, 0, 0) waits at <wait> for a phase of parity 0" in message
    kernel[(8,)](9, ctas_per_cga=(2, 1, 1), cpu_check=True)


@triton.jit(do_not_specialize=["tile", "barrier", "rank", "is_used"])
def indexed(tile, barrier, rank, is_used):
    tiles = tlx.local_alloc((16, 64), tl.float16, 3)  # tiles
    barriers = tlx.alloc_barriers(2)  # barriers
    chosen = tlx.local_slice(tiles[tile], [8, 0], [8, 64])  # choose tile
    own = barriers[barrier]  # choose barrier
    if is_used:
        tlx.local_store(chosen, tl.zeros((8, 64), tl.float16))  # store
    tlx.barrier_arrive(own, remote_cta_rank=rank, pred=is_used)  # arrive


@both_modes
@pytest.mark.parametrize(
    ("indices", "start", "end"),
    [
        ((3, 0, 0), "<store>", "buffer index 3 from <choose tile> is not in 0 to 2"),
        ((-1, 0, 0), "<store>", "buffer index -1 from <choose tile> is not in 0 to 2"),
        ((2**21, 0, 0), "<store>", "(allocated at <tiles>)"),
        ((0, 2, 0), "<arrive>", "barrier index 2 from <choose barrier> is not in 0 to 1"),
        ((0, 0, 1), "<arrive>", "the rank 1 is not in 0 to 0"),
        ((0, 0, -1), "<arrive>", "the rank -1 is not in 0 to 0"),
    ],
)
def test_an_index_out_of_range_is_an_error_only_if_used(indices, start, end, checked):
    indexed[(1,)](*indices, 0, cpu_check=checked)
    message = fails(cpu.OutOfBoundsError, indexed, *indices, 1, checked=checked)
    assert message.startswith(start) and end in message


@triton.jit(do_not_specialize=["size", "column", "awaits"])
def two_loads(x, size, column, awaits):
    tiles = tlx.local_alloc((8, 16), tl.float32, 2)
    barrier = tlx.alloc_barriers(1)
    tlx.barrier_expect_bytes(barrier, size)  # expect
    for i in range(2):
        tlx.async_descriptor_load(x, tiles[i], [0, column], barrier)  # copy
    tlx.barrier_wait(barrier, 0, awaits)  # wait


@both_modes
def test_a_wrong_byte_count(checked):
    x = descriptor(numbers((8, 16), np.float32), (8, 16))
    two_loads[(1,)](x, 1024, 0, 1, cpu_check=checked)
    for size, error in (512, cpu.KernelError), (1008, cpu.KernelError), (1040, cpu.DeadlockError):
        message = fails(error, two_loads, x, size, 0, 1, checked=checked)
        assert "wrong byte count" in message
        assert (
            f"{size} bytes are expected (at <expect>), and copies bring 1024 (at <copy>)" in message
        )
    assert "not -16" in fails(cpu.KernelError, two_loads, x, -16, 0, 1, checked=checked)


def test_a_copy_that_outlives_its_program():
    x = descriptor(numbers((8, 16), np.float32), (8, 16))
    message = fails(cpu.RaceError, two_loads, x, 1024, 0, 0)
    assert (
        message.startswith("<copy>") and "the program ends before this copy is awaited" in message
    )


def test_a_misaligned_offset():
    x = descriptor(numbers((8, 16), np.float32), (8, 16))
    message = fails(cpu.KernelError, two_loads, x, 1024, 2, 1, checked=False)
    assert message.startswith("<copy>") and "the last offset must be a multiple of 16" in message


def test_a_descriptor_that_is_larger_than_its_tensor():
    x = descriptor(numbers((4, 16), np.float32), (8, 16))
    x.shape = [8, 16]
    message = fails(cpu.OutOfBoundsError, two_loads, x, 1024, 0, 1)
    assert message.startswith("<copy>") and "load at offset 64 of argument 'x'" in message


@triton.jit(do_not_specialize=["size", "offset"])
def bulk_store(out, size, offset):
    tile = tlx.local_alloc((8,), tl.int32, 1)
    tlx.local_store(tile, tl.full((8,), tl.program_id(0), tl.int32))
    tlx.async_store(out + offset, tile, size)  # store


@pytest.mark.parametrize(
    ("size", "offset", "programs", "error", "words"),
    [
        (48, 0, 1, cpu.OutOfBoundsError, "the copy has 48 bytes, and its buffer has 32"),
        (24, 0, 1, cpu.KernelError, "size must be a multiple of 16"),
        (16, 1, 1, cpu.KernelError, "pointer must be a multiple of 16"),
        (32, 12, 1, cpu.OutOfBoundsError, "store at offset 16 of argument 'out'"),
        (32, 0, 2, cpu.RaceError, "write different values"),
    ],
)
def test_bad_bulk_stores(size, offset, programs, error, words):
    message = fails(error, bulk_store, np.zeros(16, np.int32), size, offset, grid=(programs,))
    assert message.startswith("<store>") and words in message


def test_a_store_to_a_read_only_array():
    out = np.zeros(16, np.int32)
    out.flags.writeable = False
    assert "read-only, but <store> can write" in fails(ValueError, bulk_store, out, 32, 0)


@triton.jit(do_not_specialize=["first", "second"])
def one_after_another(x, out, first, second):
    """Two accesses to one buffer, with no wait between them."""
    pointers = x + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tile = tlx.local_alloc((16, 16), tl.float16, 2)[1]  # tiles
    barrier = tlx.alloc_barriers(1, 8)
    block, total = tl.load(pointers), tl.zeros((64, 16), tl.float32)
    if first != 0:
        tlx.local_store(tile, block)
    for turn in range(2):
        access = first if turn == 0 else second
        if access == 1:
            tlx.async_load(pointers, tile)  # group
        elif access == 2:
            tlx.async_descriptor_load(out, tile, [0, 0], barrier)  # descriptor
        elif access == 3:
            tlx.local_store(tile, block)  # write
        elif access == 4:
            block = tlx.local_load(tile)  # read
        elif access == 5:
            total = tlx.async_dot(tl.zeros((64, 16), tl.float16), tile, total)  # dot
        elif access == 6:
            tlx.async_descriptor_store(out, tile, [0, 0])  # store
    tl.store(x, tl.sum(tlx.async_dot_wait(0, total)) + tl.sum(block))


ACCESSES = {"group": 1, "descriptor": 2, "write": 3, "read": 4, "dot": 5, "store": 6}


def two_accesses(first, second):
    x = numbers((16, 16), np.float16)
    return x, descriptor(x.copy(), (16, 16)), ACCESSES.get(first, 0), ACCESSES[second]


@pytest.mark.parametrize("second", ACCESSES)
@pytest.mark.parametrize("first", ["group", "descriptor"])
def test_a_buffer_is_used_before_its_copy_is_awaited(first, second):
    message = fails(cpu.RaceError, one_after_another, *two_accesses(first, second))
    verb = "read" if ACCESSES[second] > 3 else "overwritten"
    assert message.startswith(f"<{second}>") and message.endswith(f"the copy at <{first}>")
    assert f"buffer 1 (allocated at <tiles>) is {verb} before its copy is awaited" in message


@both_modes
@pytest.mark.parametrize("second", ["group", "descriptor", "write"])
@pytest.mark.parametrize("first", ["dot", "store"])
def test_a_buffer_is_overwritten_while_in_use(first, second, checked):
    arguments = two_accesses(first, second)
    message = fails(cpu.RaceError, one_after_another, *arguments, checked=checked)
    assert message.startswith(f"<{second}>")
    assert f"is overwritten while in use by the {first} at <{first}>" in message


@pytest.mark.parametrize("reader", ["read", "dot", "store"])
def test_a_buffer_is_read_before_anything_wrote_it(reader):
    message = fails(cpu.RaceError, one_after_another, *two_accesses(None, reader))
    assert message.startswith(f"<{reader}>")
    assert "buffer 1 (allocated at <tiles>) is read before anything has written it" in message
    for other in "write", "read", "dot", "store":
        one_after_another[(1,)](*two_accesses(other, reader), cpu_check=True)


@pytest.mark.parametrize("reader_is_late", [0, 9])
def test_a_race_between_tasks_is_found_in_either_order(reader_is_late):
    @triton.jit(do_not_specialize=["delay", "row"])
    def kernel(out, delay, row):
        tile = tlx.local_alloc((16, 128), tl.float16, 1)[0]
        idle = tlx.alloc_barriers(1)
        tlx.local_store(tile, tl.zeros((16, 128), tl.float16))
        with tlx.async_tasks():
            with tlx.async_task("default"):
                for _ in range(delay):
                    tlx.barrier_arrive(idle)
                top = tlx.local_slice(tile, [0, 0], [8, 128])
                tl.store(out, tl.sum(tlx.local_load(top)))  # read
            with tlx.async_task(num_warps=1):  # writer
                part = tlx.local_slice(tile, [0, 64], [8, 64])
                if row == 8:
                    part = tlx.local_slice(tile, [8, 0], [8, 64])
                tlx.local_store(part, tl.full((8, 64), 1, tl.float16))  # write

    out = np.ones(1, np.float16)
    kernel[(1,)](out, reader_is_late, 8, cpu_check=True)
    assert out[0] == 0
    message = fails(cpu.RaceError, kernel, out, reader_is_late, 0)
    assert message.startswith("<read>" if reader_is_late else "<write>")
    assert "the read at <read> (by the default task)" in message
    assert "the write at <write> (by replica 0 of the task at <writer>)" in message


@both_modes
def test_too_many_arrivals_at_once(checked):
    @triton.jit
    def kernel():
        barrier = tlx.alloc_warp_barrier(1, num_warps=6)
        for _ in range(2):
            tlx.barrier_arrive(barrier)  # arrive

    message = fails(cpu.KernelError, kernel, checked=checked)
    assert message.startswith("<arrive>") and "too many arrivals: 4 more" in message
    assert message.endswith("in phase 0 with 4 of 6 arrivals")


def test_a_barrier_that_counts_too_few_tasks():
    @triton.jit
    def kernel():
        barrier = tlx.alloc_barriers(1)
        with tlx.async_tasks():
            with tlx.async_task(num_warps=1):
                tlx.barrier_arrive(barrier)  # first
            with tlx.async_task(num_warps=1):
                tlx.barrier_arrive(barrier)  # second

    kernel[(1,)](cpu_check=False)
    message = fails(cpu.RaceError, kernel)
    assert message.startswith("<second>") and "too many arrivals" in message
    assert "wait for the arrival at <first>" in message


@pytest.mark.parametrize("delay", [0, 9])
def test_a_wait_that_only_this_schedule_serves(delay):
    """The producer can run three phases ahead, and a parity tells only two apart."""

    @triton.jit(do_not_specialize=["delay"])
    def kernel(delay):
        barrier, idle = tlx.alloc_barriers(1), tlx.alloc_barriers(1)
        with tlx.async_tasks():
            with tlx.async_task("default"):
                for _ in range(delay):
                    tlx.barrier_arrive(idle)
                tlx.barrier_wait(barrier, 0)  # wait
            with tlx.async_task(num_warps=1):
                for _ in range(3):
                    tlx.barrier_arrive(barrier)  # arrive

    kernel[(1,)](delay, cpu_check=False)
    message = fails(cpu.RaceError, kernel, delay)
    assert message.startswith("<wait>") and "the arrival at <arrive>" in message
    assert ("may pass too soon" if delay else "may miss its phase") in message


@pytest.mark.parametrize(
    ("number", "threads", "error", "words"),
    [
        (16, 256, cpu.OutOfBoundsError, "named barrier 16 is not in 0 to 15"),
        (9, 100, cpu.KernelError, "100 must be a positive multiple of 32"),
        (9, 128, cpu.KernelError, "counts on 128 threads, unlike the arrival at <first>"),
        (10, 64, cpu.KernelError, "too many arrivals: 128 more at named barrier 10"),
    ],
)
def test_bad_named_barriers(number, threads, error, words):
    @triton.jit(do_not_specialize=["number", "threads"])
    def kernel(number, threads):
        with tlx.async_tasks():
            with tlx.async_task("default"):
                tlx.named_barrier_arrive(9, 256)  # first
            with tlx.async_task(num_warps=4):
                tlx.named_barrier_wait(number, threads)  # second

    kernel[(1,)](9, 256, cpu_check=True)
    message = fails(error, kernel, number, threads)
    assert message.startswith("<second>") and words in message


@pytest.mark.parametrize("rank", [0, 1])
def test_an_arrival_at_a_barrier_that_another_programs_task_allocates(rank):
    @triton.jit(do_not_specialize=["rank"])
    def kernel(rank):
        with tlx.async_tasks():
            with tlx.async_task(num_warps=1):
                barrier = tlx.alloc_barriers(1)  # barriers
                is_other = tlx.cluster_cta_rank() != rank
                tlx.barrier_arrive(barrier, remote_cta_rank=rank, pred=is_other)  # arrive

    with pytest.raises(cpu.KernelError, match="may not exist yet|has not yet made") as caught:
        kernel[(2,)](rank, ctas_per_cga=(2, 1, 1), cpu_check=True)
    assert str(caught.value).startswith(line(kernel, "arrive"))
    assert line(kernel, "barriers") in str(caught.value)


def test_a_tasks_assertion_stops_the_tasks_that_wait():
    @triton.jit
    def kernel(x):
        barrier = tlx.alloc_barriers(1)
        with tlx.async_tasks():
            with tlx.async_task("default"):
                tlx.barrier_wait(barrier, 0)
            with tlx.async_task(num_warps=1):
                tl.device_assert(tl.load(x + tl.program_id(0)) == 0, "not zero")  # assert
                tlx.barrier_arrive(barrier)

    launch = {"grid": (4,), "ctas_per_cga": (2, 1, 1), "debug": True}
    message = fails(cpu.DeviceAssertionError, kernel, np.int32([0, 0, 0, 1]), **launch)
    assert message.startswith("<assert>: in kernel, program (3, 0, 0)")
    message = fails(cpu.OutOfBoundsError, kernel, np.int32([0, 0, 0]), **launch)
    assert "load at offset 3 of argument 'x'" in message
    kernel[launch.pop("grid")](np.zeros(4, np.int32), **launch)


@both_modes
def test_a_signal_stops_tasks_that_pass_a_turn_for_ever(checked):
    @triton.jit
    def kernel(trips):
        turns = tlx.alloc_barriers(2)
        with tlx.async_tasks():
            with tlx.async_task("default"):
                for trip in range(trips):
                    tlx.barrier_arrive(turns[0])
                    tlx.barrier_wait(turns[1], (trip % 2).to(tl.int32))
            with tlx.async_task(num_warps=4):
                for trip in range(trips):
                    tlx.barrier_wait(turns[0], (trip % 2).to(tl.int32))
                    tlx.barrier_arrive(turns[1])

    def stop_once_seen(*_):
        if cpu.running_kernels():
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise TimeoutError

    previous = signal.signal(signal.SIGVTALRM, stop_once_seen)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05, 0.05)
    try:
        with pytest.raises(TimeoutError) as caught:
            kernel[(3,)](2**62, cpu_check=checked)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert f"of the loop at {__file__}:" in caught.value.__notes__[0]
    kernel[(3,)](100, cpu_check=checked)
