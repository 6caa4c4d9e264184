"""Tasks: parts of a kernel that run side by side, each on warps of its own."""

import contextlib
import contextvars
import dataclasses
from collections.abc import Iterator
from typing import Any

import triton.language as tl

from triton_graft.language import Body, Builder, block, builtin

from ._emit import constant, emit

_MAX_WARPS = 32


@dataclasses.dataclass(frozen=True)
class _Replica:
    number: int
    #: The calls that led to its `with`. A function that it calls is compiled once for all replicas.
    depth: int


_replica: contextvars.ContextVar[_Replica | None] = contextvars.ContextVar("replica", default=None)


@contextlib.contextmanager
def _compiling(replica: _Replica) -> Iterator[None]:
    token = _replica.set(replica)
    try:
        yield
    finally:
        _replica.reset(token)


@block
def async_tasks(builder: Builder, body: Body, **hints: Any) -> None:
    """Runs the tasks in its body side by side, and ends when they all have.

    TLX's `hints`, such as `exclusive`, change nothing.
    """
    emit(builder, "tasks", regions=[body.region("tlx.yield")])


@block
def async_task(
    builder: Builder,
    body: Body,
    name: Any = None,
    *,
    num_warps: Any = None,
    registers: Any = None,
    num_regs: Any = None,
    replicate: Any = 1,
    warp_group_start_id: Any = None,
) -> None:
    """A task on `num_warps` more warps, or, if `name` is "default", on the kernel's own.

    It runs `replicate` times over, and each thread has `registers`, also spelled `num_regs`.
    What it assigns to variables is its own, and is gone after the block.
    """
    if name not in (None, "default"):
        raise ValueError(f'a task is "default" or has no name, and this one is {name!r}')
    own = builder.options.num_warps
    warps = own if num_warps is None else constant("num_warps", num_warps, most=_MAX_WARPS)
    if warps & (warps - 1):
        raise ValueError(f"num_warps is {warps}; it must be a power of two")
    budget = registers if num_regs is None else num_regs
    budget = 0 if budget is None else constant("a task's register budget", budget, 24, 256)
    for replica in range(constant("replicate", replicate, most=_MAX_WARPS)):
        with _compiling(_Replica(replica, len(builder.lines))):
            region = body.region("tlx.yield")
        facts: dict[str, Any] = {"warps": warps, "registers": budget, "replica": replica}
        emit(builder, "task", regions=[region], is_default=bool(name) and replica == 0, **facts)


@builtin
def async_task_replica_id(builder: Builder) -> Any:
    """Which replica of its task this is, from 0. In the task's own body it is a constexpr."""
    replica = _replica.get()
    if replica and replica.depth == len(builder.lines):
        return tl.constexpr(replica.number)
    return emit(builder, "replica_id", [], tl.int32)
