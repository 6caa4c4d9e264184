"""Random pipelines: a right one gives right results, and each fault in it is reported.

`GRAFT_TLX_SEEDS=200 pytest -k pipelines` tries more of them.
"""

import os
import random

import numpy as np
import pytest
import triton
import triton.language as tl
from cpu_testing import descriptor, numbers, on_cpu  # noqa: F401

import triton_graft_cpu as cpu
import triton_graft_tlx as tlx

pytestmark = pytest.mark.usefixtures("on_cpu")

FILLS = "descriptor", "multicast", "group", "store"
USES = "load", "dot", "store"
# The first five are the producer's.
(
    NO_EMPTY_WAIT,
    WRONG_EMPTY_PHASE,
    EARLY_SIGNAL,
    TOO_MANY_BYTES,
    NO_SIGNAL,
    NO_FULL_WAIT,
    WRONG_FULL_PHASE,
    WRONG_SLOT,
    EARLY_RELEASE,
    NO_RELEASE,
    DOUBLE_RELEASE,
) = FAULTS = [tl.constexpr(number) for number in range(1, 12)]


@triton.jit
def dawdle(barrier, times):
    """Each arrival gives the other tasks a turn, and orders nothing."""
    for _ in range(times):
        tlx.barrier_arrive(barrier)


@triton.jit
def produce(x, source, tile, full, trip, fault, FILL: tl.constexpr):
    if FILL == "descriptor" or FILL == "multicast":
        size = 8192 + 16 * (fault == TOO_MANY_BYTES) - 4096 * (fault == EARLY_SIGNAL)
        tlx.barrier_expect_bytes(full, size, fault != NO_SIGNAL)
        if FILL == "descriptor":
            tlx.async_descriptor_load(source, tile, [trip * 64, 0], full)
        else:
            rank = tlx.cluster_cta_rank()
            half = tlx.local_slice(tile, [0, 0], [32, 64])
            if rank == 1:
                half = tlx.local_slice(tile, [32, 0], [32, 64])
            at = [trip * 64 + rank * 32, 0]
            tlx.async_descriptor_load(source, half, at, full, multicast_targets=[0, 1])
    else:
        pointers = x + trip * 4096 + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
        if FILL == "group":
            tlx.async_load(pointers, tile)
            tlx.async_load_commit_group()
        tlx.barrier_arrive(full, pred=fault == EARLY_SIGNAL)
        if FILL == "group":
            tlx.async_load_wait_group(0)
        else:
            tlx.local_store(tile, tl.load(pointers))
        tlx.barrier_arrive(full, pred=fault != EARLY_SIGNAL and fault != NO_SIGNAL)


@triton.jit
def release(empty, pred, PROGRAMS: tl.constexpr):
    for rank in tl.static_range(PROGRAMS):
        tlx.barrier_arrive(empty, remote_cta_rank=rank, pred=pred)


@triton.jit
def consume(out, row, tile, empty, fault, USE: tl.constexpr, PROGRAMS: tl.constexpr):
    if USE == "dot":
        identity = (tl.arange(0, 64)[:, None] == tl.arange(0, 64)[None, :]).to(tl.float16)
        product = tlx.async_dot(identity, tile)
    elif USE == "store":
        tlx.async_descriptor_store(out, tile, [row, 0])
    release(empty, fault == EARLY_RELEASE, PROGRAMS)
    if USE == "dot":
        out.store([row, 0], tlx.async_dot_wait(0, product).to(tl.float16))
    elif USE == "store":
        tlx.async_descriptor_store_wait(0, read_only=True)
    else:
        out.store([row, 0], tlx.local_load(tile))
    release(empty, fault != EARLY_RELEASE and fault != NO_RELEASE, PROGRAMS)
    release(empty, fault == DOUBLE_RELEASE, PROGRAMS)


@triton.jit
def pipeline(
    x,
    source,
    out,
    sizes,
    faults,
    delays,
    FILL: tl.constexpr,
    USE: tl.constexpr,
    CONSUMERS: tl.constexpr,
    PER_WARP: tl.constexpr,
    PROGRAMS: tl.constexpr,
):
    """`faults` and `delays` have an entry for each task and trip. The producer is task 0."""
    stages, trips = tl.load(sizes), tl.load(sizes + 1)
    program = tlx.cluster_cta_rank()
    tiles = tlx.local_alloc((64, 64), tl.float16, 4)
    full = tlx.alloc_barriers(4)
    if PER_WARP:
        empty = tlx.alloc_warp_barrier(4, num_warps=4, num_arrivals=CONSUMERS * PROGRAMS)
    else:
        empty = tlx.alloc_barriers(4, CONSUMERS * PROGRAMS)
    idle = tlx.alloc_barriers(1 + CONSUMERS)
    with tlx.async_tasks():
        with tlx.async_task("default"):
            for trip in range(trips):
                entry = program * (1 + CONSUMERS) * trips + trip
                fault, slot = tl.load(faults + entry), trip % stages
                dawdle(idle[0], tl.load(delays + entry))
                phase = trip // stages + 1 + (fault == WRONG_EMPTY_PHASE)
                tlx.barrier_wait(empty[slot], phase & 1, fault != NO_EMPTY_WAIT)
                produce(x, source, tiles[slot], full[slot], trip, fault, FILL)
        with tlx.async_task(num_warps=4, replicate=CONSUMERS):
            task = 1 + tlx.async_task_replica_id()
            for trip in range(trips):
                entry = (program * (1 + CONSUMERS) + task) * trips + trip
                fault, slot = tl.load(faults + entry), trip % stages
                dawdle(idle[task], tl.load(delays + entry))
                phase = trip // stages + (fault == WRONG_FULL_PHASE)
                tlx.barrier_wait(full[slot], phase & 1, fault != NO_FULL_WAIT)
                tile = tiles[(slot + (fault == WRONG_SLOT)) % stages]
                consume(out, entry * 64, tile, empty[slot], fault, USE, PROGRAMS)


class Pipeline:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fill, self.use = FILLS[seed % 4], USES[seed % 3]
        self.consumers, self.per_warp = self.random.randint(1, 3), self.random.random() < 0.5
        self.programs = 2 if self.fill == "multicast" else 1

    def draw_sizes(self, least_stages=1):
        self.stages = self.random.randint(least_stages, 4)
        self.trips = self.stages + self.random.randint(1, 6)
        self.faults = np.zeros((self.programs, 1 + self.consumers, self.trips), np.int32)

    def plant(self, fault):
        """Chooses a task and a trip where `fault` matters."""
        self.draw_sizes(least_stages=2 if fault is WRONG_SLOT else 1)
        first = self.stages if fault is NO_EMPTY_WAIT else 0
        needs_reuse = fault.value >= WRONG_SLOT.value
        trip = self.random.randrange(first, self.trips - self.stages * needs_reuse)
        task = 0 if fault.value <= NO_SIGNAL.value else self.random.randint(1, self.consumers)
        self.faults[self.random.randrange(self.programs), task, trip] = fault.value

    def is_right(self, checked, may_dawdle=True):
        x = numbers((self.trips * 64, 64), np.float16)
        out = np.zeros((*self.faults.shape[:2], *x.shape), np.float16)
        delays = [self.random.choice((0, 0, 1, 9)) * may_dawdle for _ in self.faults.flat]
        pipeline[(self.programs,)](
            x,
            descriptor(x, (64 // self.programs, 64)),
            descriptor(out.reshape(-1, 64), (64, 64)),
            np.int32([self.stages, self.trips]),
            self.faults,
            np.int32(delays),
            *(self.fill, self.use, self.consumers, self.per_warp, self.programs),
            ctas_per_cga=(self.programs, 1, 1),
            cpu_check=checked,
        )
        return (out[:, 1:] == x).all()


SEEDS = range(int(os.environ.get("GRAFT_TLX_SEEDS", "6")))


@pytest.mark.parametrize("seed", SEEDS)
def test_right_pipelines_pass_in_any_schedule(seed):
    case = Pipeline(seed)
    for _ in range(10):
        case.draw_sizes()
        assert case.is_right(checked=True)
        assert case.is_right(checked=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_checked_mode_reports_each_fault_in_any_schedule(seed):
    case = Pipeline(seed)
    for fault in FAULTS * 6:
        if fault is TOO_MANY_BYTES and case.fill in ("group", "store"):
            continue
        case.plant(fault)
        with pytest.raises(cpu.KernelError, match=r"test_cpu_pipelines\.py:\d+: in pipeline"):
            case.is_right(checked=True)
            pytest.fail(f"{case.stages} stages: nothing was reported for {case.faults}")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_consumer_that_does_not_wait_is_never_lucky(seed):
    case = Pipeline(seed)
    case.fill, case.programs = ("descriptor", 1) if seed % 4 > 1 else (case.fill, case.programs)
    for _ in range(10):
        case.plant(NO_FULL_WAIT)
        try:
            assert not case.is_right(checked=False, may_dawdle=False), case.faults
        except cpu.KernelError as error:
            assert "in pipeline" in str(error)
