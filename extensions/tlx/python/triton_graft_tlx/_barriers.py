"""mbarriers, named barriers and fences."""

import dataclasses
from typing import Any

import triton.language as tl

from triton_graft.language import Builder, Composite, CompositeType, builtin

from ._emit import condition, constant, describe, emit, integer, one_of, pick

_BARRIER_BYTES = 8
_MAX_ARRIVALS = 2**15 - 1

mbarrier_type = CompositeType


@dataclasses.dataclass(frozen=True)
class mbarrier(Composite):
    """`num` barriers in shared memory, or, if `num` is 0, one of them."""

    address: tl.tensor
    num: int
    is_warp_barrier: bool
    #: The program of the cluster that has it, after `remote_view`.
    rank: tl.tensor | None = None

    @builtin
    def __getitem__(self, builder: Builder, index: Any) -> "mbarrier":
        address = pick(builder, self.address, index, _BARRIER_BYTES, self.num or 1)
        return dataclasses.replace(self, address=address, num=0)


def _one_barrier(name: str, value: Any) -> mbarrier:
    if not isinstance(value, mbarrier):
        raise TypeError(f"{name} must be a barrier from tlx.alloc_barriers, not {describe(value)}")
    if value.num > 1:
        raise TypeError(f"{name} is {value.num} barriers; choose one, as in barriers[0]")
    return value


def local_barrier(name: str, value: Any) -> mbarrier:
    if _one_barrier(name, value).rank is not None:
        raise TypeError("only barrier_arrive can take another program's barrier")
    return value


def _allocate(builder: Builder, count: Any, arrivals: int, per_warp: bool) -> mbarrier:
    count = constant("num_barriers", count, most=1024)
    arrivals = constant("the number of arrivals", arrivals, most=_MAX_ARRIVALS)
    address = emit(
        builder, "alloc_barriers", [], tl.int32, count=count, arrivals=arrivals, per_warp=per_warp
    )
    return mbarrier(address, count, per_warp)


@builtin
def alloc_barriers(builder: Builder, num_barriers: Any, arrive_count: Any = 1) -> mbarrier:
    """Barriers in phase 0. `arrive_count` arrivals of tasks complete a phase."""
    return _allocate(builder, num_barriers, arrive_count, per_warp=False)


@builtin
def alloc_warp_barrier(
    builder: Builder, num_barriers: Any, num_warps: Any = 1, num_arrivals: Any = 1
) -> mbarrier:
    """Barriers whose phase ends when `num_warps` warps have each arrived `num_arrivals` times."""
    arrivals = constant("num_warps", num_warps) * constant("num_arrivals", num_arrivals)
    return _allocate(builder, num_barriers, arrivals, per_warp=True)


@builtin
def remote_view(builder: Builder, local_allocated_buffer: Any, remote_cta_rank: Any) -> mbarrier:
    """The same barrier in another program of the cluster, for `barrier_arrive`."""
    rank = integer(builder, "remote_cta_rank", remote_cta_rank)
    return dataclasses.replace(
        local_barrier("the first argument", local_allocated_buffer), rank=rank
    )


@builtin
def barrier_wait(builder: Builder, bar: Any, phase: Any, pred: Any = None) -> None:
    """Waits until the barrier's phase of this parity is complete. On a new barrier, 1 passes."""
    address, phase = local_barrier("bar", bar).address, integer(builder, "phase", phase)
    emit(builder, "barrier_wait", [address, phase, condition(builder, "pred", pred)])


@builtin
def barrier_arrive(
    builder: Builder, bar: Any, arrive_count: Any = 1, remote_cta_rank: Any = None, pred: Any = None
) -> None:
    """The task arrives `arrive_count` times, here or in the program of rank `remote_cta_rank`."""
    barrier = _one_barrier("bar", bar)
    rank = barrier.rank if remote_cta_rank is None else remote_cta_rank
    operands = [barrier.address, condition(builder, "pred", pred)]
    operands += [] if rank is None else [integer(builder, "remote_cta_rank", rank)]
    count = constant("arrive_count", arrive_count, most=_MAX_ARRIVALS)
    emit(builder, "barrier_arrive", operands, count=count, per_warp=barrier.is_warp_barrier)


@builtin
def barrier_expect_bytes(builder: Builder, bar: Any, size: Any, pred: Any = None) -> None:
    """Arrives once, and makes the phase wait for `size` bytes of copies too."""
    if local_barrier("bar", bar).is_warp_barrier:
        raise TypeError("a copy's barrier must come from alloc_barriers, not alloc_warp_barrier")
    operands = [bar.address, integer(builder, "size", size), condition(builder, "pred", pred)]
    emit(builder, "barrier_expect", operands)


def _named(builder: Builder, bar: Any, threads: Any, waits: bool) -> None:
    operands = [integer(builder, "bar", bar), integer(builder, "arrive_count", threads)]
    emit(builder, "named_barrier", operands, waits=waits)


@builtin
def named_barrier_wait(builder: Builder, bar: Any, arrive_count: Any) -> None:
    """Arrives at barrier number `bar`, and waits until `arrive_count` threads have."""
    _named(builder, bar, arrive_count, waits=True)


@builtin
def named_barrier_arrive(builder: Builder, bar: Any, arrive_count: Any) -> None:
    """Arrives at barrier number `bar`, which opens at `arrive_count` threads, and goes on."""
    _named(builder, bar, arrive_count, waits=False)


@builtin
def cluster_barrier(builder: Builder) -> None:
    """Waits for the other programs of the cluster. It cannot be in a task."""
    emit(builder, "cluster_barrier")


@builtin
def fence(builder: Builder, scope: Any) -> None:
    """Orders memory for the whole "gpu" or "sys", or, with "async_shared", for copies and dots."""
    emit(builder, "fence", scope=one_of("scope", scope, "gpu", "sys", "async_shared"))


@builtin
def fence_async_shared(builder: Builder) -> None:
    """`fence("async_shared")`. The compiler adds this fence wherever it is needed."""
    emit(builder, "fence", scope="async_shared")


@builtin
def fence_mbarrier_init_cluster(builder: Builder) -> None:
    """Does nothing, since `alloc_barriers` has made its barriers visible to the cluster."""
